#include "scheduler/snapshot.h"

#include <algorithm>

#include "scheduler/admission/admitter.h"
#include "scheduler/gangs/planned_pods.h"
#include "scheduler/pods/batch.h"

namespace berth::scheduler {

Snapshot::Snapshot(const config::Configuration& configuration) : config(configuration), queues(queue_rules(config)) {}

void Snapshot::add(const cache::Ptr<api::Namespace>& ns) {
  queues.update(nullptr, ns);
  nodes.set_namespace(ns->meta.key.name, ns->meta.labels);
}

Decisions Snapshot::restore(Time now) {
  for (const api::PodPtr& pod : std::exchange(pods_, {})) {
    nodes.count_pod(nullptr, pod.get());
    if (const api::PodPtr bound = as_bound(pod)) nodes.set_pod(bound);
  }
  for (const cache::Ptr<api::Workload>& workload : std::exchange(workloads_, {})) {
    queues.update(nullptr, workload);
    sync_placeholders(workload->meta.key, queues, nodes, now);
  }
  Decisions all;
  while (nodes.has_gangs_to_repair()) {
    Batch batch(nodes, config.scheduler, Instant());
    batch.serve_rooms();
    Decisions made = batch.take_decisions();
    std::ranges::move(made.evictions, std::back_inserter(all.evictions));
    std::ranges::move(made.layouts, std::back_inserter(all.layouts));
    if (!batch.did_anything()) break;
  }
  return all;
}

api::PodPtr as_bound(const api::PodPtr& pod) {
  if (!pod->node_name.empty()) return pod;
  if (pod->ungated_to.empty()) return nullptr;
  auto bound = std::make_shared<api::Pod>(*pod);
  bound->node_name = pod->ungated_to;
  return bound;
}

}  // namespace berth::scheduler
