#include "scheduler/snapshot.h"

#include <utility>

namespace berth::scheduler {

void Snapshot::restore(Time now) {
  for (const api::PodPtr& pod : std::exchange(pods_, {})) {
    nodes.count_pod(nullptr, pod.get());
    if (const api::PodPtr bound = as_bound(pod)) nodes.set_pod(bound);
  }
  for (const cache::Ptr<api::Workload>& workload : std::exchange(workloads_, {})) update(nullptr, workload, now);
  scheduler.repair_all_gangs({.wall = now}, [](const Decisions& /*decisions*/) { return true; });
}

cache::StaleStatuses Snapshot::update(const cache::Ptr<api::Workload>& before, const cache::Ptr<api::Workload>& after,
                                      Time now) {
  const auto store = [&](cache::QueueState& state) { state.update(before, after); };
  return scheduler.edit_workload((after ? after : before)->meta.key, now, store).stale;
}

api::PodPtr as_bound(const api::PodPtr& pod) {
  if (!pod->node_name.empty()) return pod;
  if (pod->ungated_to.empty()) return nullptr;
  auto bound = std::make_shared<api::Pod>(*pod);
  bound->node_name = pod->ungated_to;
  return bound;
}

}  // namespace berth::scheduler
