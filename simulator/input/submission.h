#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "api/kueue/workload.h"
#include "cache/nodes/plan.h"
#include "cache/quota/catalog.h"
#include "config/configuration.h"
#include "simulator/input/object.h"
#include "simulator/result.h"

namespace berth::simulator {

// Work that starts and stops as one. A Deployment gives one for each replica, and a LeaderWorkerSet for each group.
struct Submission {
  void set_obstacle(std::string why, bool is_missing_class = false) {
    obstacle = std::move(why);
    lacks_priority_class = is_missing_class;
  }

  // The kind of the user's own object. A group of plain pods is a `PodGroup`.
  Name kind;
  api::ObjectKey key;
  // The LocalQueue. Empty for unqueued work.
  Name queue;
  // As the controller makes it, or as the input has it. Null for unqueued work, and with an obstacle.
  cache::Ptr<api::Workload> workload;
  // The pods of unqueued work: nameless, and with the API server's defaults.
  std::vector<cache::PodSetShape> pods;
  // Why the work gets neither a Workload nor pods.
  std::string obstacle;
  // The obstacle is a PriorityClass or WorkloadPriorityClass that the catalog lacks.
  bool lacks_priority_class = false;

  Duration submit_at{};
  // Empty if it runs for ever.
  std::optional<Duration> run_for;
  // The work's pods that the input shows on nodes.
  std::vector<api::PodPtr> residents;
  // A DaemonSet's pod, or a static one.
  bool is_part_of_a_node = false;

  // When the user's own object was created. The epoch unless it comes from a dump.
  Time created{};
  // The job's annotation keeps its pods from Berth's scheduler.
  bool declines_claim = false;
  // The job has ended, and the input lacks its Workload.
  bool ended_without_workload = false;
  // Set once the work has been rewound for a replay.
  std::optional<Record> recorded{};
};

// The cluster that work is submitted to.
struct Destination {
  const cache::QueueCatalog& catalog;
  const config::Configuration& config;
  // When what has no creation time is created.
  Time now;
  Name ns = "default";
  // For a training runtime that the input lacks. Optional.
  std::function<std::optional<std::string>(const api::ObjectKey&)> find_runtime{};
  // Whether queued work that has ended is wanted too, for a replay.
  bool keeps_ended = false;
};

// The work among the objects, in their order, as the webhooks and controllers would take it. Jobs, Workloads and pods
// that belong together are joined. What has ended is left out, unless `to` keeps it. Other kinds are left out with a
// note. Throws InputError for what would be refused.
std::vector<Submission> submissions_of(std::vector<Object> objects, const Destination& to, Notes& notes);
std::vector<Submission> submissions_of(std::vector<Manifest> manifests, const Destination& to, Notes& notes);

// With all the built-in frameworks enabled, as in the ConfigMap that Berth is installed with.
config::Configuration with_every_kind(config::Configuration config);

// Kubernetes is made for no more.
inline constexpr std::int64_t most_pods = 150'000;

}  // namespace berth::simulator
