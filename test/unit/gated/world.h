#pragma once

#include <map>
#include <optional>
#include <string>

#include "lifecycle/podgroup/group_plan.h"

namespace berth::test {

// JSON in these tests is written with ' for ".
std::string json(std::string text);
// Valid until the next call.
Json parse(std::string text);

// Each string but the name holds members of a JSON object, each followed by a comma.
struct PodSketch {
  std::string name;
  int cpus = 1;
  std::string annotations{};
  std::string labels{};
  std::string spec{};
  std::string queue = "team";
};

// One group of gated pods and its Workload, without an API server: each decided write is stored at once, and the
// garbage collector never lags. The queues `team` and `other` have the flavor `spot`, which selects pool=spot.
class World {
 public:
  explicit World(lifecycle::GroupKind kind, int size = 1);

  // As the webhook leaves it.
  void add(const PodSketch& sketch);
  // For a set: creates or replaces its StatefulSet.
  void put_stateful_set(int replicas, int cpus = 1, const std::string& queue = "team");
  void put_parent(const api::ParentType& type, const std::string& object);

  // Berth's steps. Each is false if there was nothing to do.
  bool step_group();
  // Does the chore at that place, modulo their number.
  bool step_chore(std::size_t which = 0);
  bool step_workload();
  bool admit();

  // What others do.
  bool step_kubelet();
  void end(const Name& pod, api::GatedPod::Phase phase);
  void remove(const Name& pod);
  void evict();
  void delete_workload();

  // Takes all steps but `admit` until none is left. Pods start and stop only with `kubelet`.
  void settle(bool kubelet = true);
  void run();

  lifecycle::GroupPlan plan() const;
  // Such as `a:running b:gated! c:deleted`, where `!` marks a pod without a finalizer in a group that uses them.
  std::string pod_states() const;
  // Such as `False/Pending`. Empty if there is no such condition.
  std::string condition(const Name& type) const;
  std::string warning() const;
  // In whole CPUs: what the Workload is charged, and what its pods use that have started and are not over.
  std::int64_t charged();
  std::int64_t used() const;

  config::Configuration config;
  Time now{std::chrono::hours{1}};
  std::map<Name, api::GatedPod> pods;
  std::optional<api::PodParent> parent;
  std::optional<api::Workload> workload;
  // As it was created.
  std::string workload_json;
  // Pods whose start may yet be stored.
  std::vector<Name> in_flight;
  // By pod: why the API server keeps refusing writes to it.
  NameMap<Name> refusals;
  // The phase in which `step_kubelet` leaves a deleted pod.
  api::GatedPod::Phase stops_as = api::GatedPod::Phase::Failed;

 private:
  class Writer;

  template <typename Object>
  void put(const std::string& metadata, const std::string& spec);
  lifecycle::GroupInputs inputs() const;
  void publish();
  void collect_garbage();

  lifecycle::GroupKind kind_;
  int size_;
  cache::QueueState queues_;
  std::map<Name, std::string> sources_;
  std::string parent_json_;
  Name lone_uid_;
  int serial_ = 0;
  cache::Ptr<api::Workload> published_;
};

}  // namespace berth::test
