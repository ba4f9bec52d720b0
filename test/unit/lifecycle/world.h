#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include "lifecycle/job/job_action.h"

namespace berth::test {

// JSON in these tests is written with ' for ".
inline std::string json(std::string text) {
  std::ranges::replace(text, '\'', '"');
  return text;
}

// A batch/v1 Job as the API server has it.
struct StoredJob {
  std::int32_t count() const { return std::min(parallelism, completions); }
  std::int32_t remaining() const { return std::max(0, completions - done); }
  api::Job as_read() const;

  api::ObjectMeta meta;
  bool suspended = true;
  std::int32_t parallelism = 4;
  std::int32_t completions = 4;
  api::PodTemplate pod_template;
  std::optional<std::int32_t> min_parallelism;
  Name prebuilt_workload;
  Name gated_by;
  bool stopping = false;
  bool has_start_time = false;
  std::int32_t active = 0;
  std::int32_t ready = 0;
  std::int32_t done = 0;
  api::Startup startup;
  bool may_restart = false;
  std::optional<api::Ending> ending;
};

// One Job, its Workload and the queues, without an API server: each decided write is stored at once.
// It begins with the suspended Job `train`, of four pods of one CPU, in the queue `team`. That has 8 CPUs of the flavor
// `spot`, which selects nodes labelled pool=spot.
class World {
 public:
  explicit World(config::Configuration given = {});

  // Creates or replaces an object from its top-level fields. Only a LocalQueue gets a namespace.
  template <typename Object>
  void put(const std::string& name, const std::string& fields = "'spec': {}") {
    const std::string ns = std::is_same_v<Object, api::LocalQueue> ? "ml" : "";
    JsonParser parser;
    const std::string text = json("{'metadata': {'name': '" + name + "', 'namespace': '" + ns + "'}, " + fields + "}");
    auto object = std::make_shared<const Object>(Object::decode(parser.parse(text)));
    cache::Ptr<void>& stored = objects_[std::string(Object::kind.name) + "/" + name];
    queues.update(std::static_pointer_cast<const Object>(stored), object);
    stored = std::move(object);
  }
  // `more` is further fields of the spec, each followed by a comma.
  void put_cluster_queue(const std::string& more = "");
  void put_local_queue(const std::string& more = "");
  void require_check();

  // Berth's steps. Each is false if there was nothing to do.
  bool step_job();
  bool step_workload();
  // Admits at most `pods` pods, or as many as are needed.
  bool admit(std::optional<std::int32_t> pods = {});

  // What others do.
  bool run_job_controller();
  void answer_check(api::CheckState::State state);
  void evict(const Name& reason);
  void delete_workload();

  // Takes steps until none is left. It admits nothing, and pods neither start nor stop.
  void settle();
  // The same, and pods follow the Job.
  void settle_with_pods();
  // From a waiting Job to a running one.
  void run(std::optional<std::int32_t> pods = {});
  void pass(int seconds);

  lifecycle::JobAction next_action() const;
  // What `step_workload` would store.
  lifecycle::WorkloadProgress next_progress();
  // Such as `False/Pending`. Empty if the Workload lacks the condition.
  std::string condition(const Name& type) const;
  std::string message(const Name& type) const;
  // In whole CPUs.
  std::int64_t charged();

  config::Configuration config;
  cache::QueueState queues;
  Time now{std::chrono::hours{1}};
  StoredJob job;
  std::optional<api::Workload> workload;
  // False for a Workload that no job reports on.
  bool has_job = true;
  std::string room_lost;

  // What has happened, as words: the names of the Job's actions, and the reasons of the Workload's events.
  std::string actions;
  std::string events;
  std::optional<Time> due;
  // Whether the Workload's last write could have waited.
  bool only_informed = false;

 private:
  class Writer;

  // Shows the Context whatever has been done to `workload`.
  void publish();
  lifecycle::JobInputs inputs(const api::Job& read) const;

  std::map<std::string, cache::Ptr<void>> objects_;
  cache::Ptr<api::Workload> published_;
};

// Puts the World in some state. Rows of a table hold these.
using Edit = void (*)(World&);

}  // namespace berth::test
