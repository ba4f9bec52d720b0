#include "controller/metrics/gauges.h"

#include <algorithm>
#include <set>

#include "controller/metrics/own.h"
#include "scheduler/framework/decisions.h"

namespace berth::controller::metrics {
namespace {

namespace waiting_reason = scheduler::waiting_reason;

const Name gated = "SchedulingGated";
const Name untried = "Untried";
const std::array<Name, 4> stated_reasons{waiting_reason::unschedulable, waiting_reason::admission,
                                         waiting_reason::predecessor, waiting_reason::error};

// Others may write any reason into a pod's status.
const Name& reason_of(const api::Pod& pod) {
  if (pod.gated) return gated;
  return std::ranges::find(stated_reasons, pod.waiting_reason) == stated_reasons.end() ? untried : pod.waiting_reason;
}

// Sums are kept exact until the end, so that ten pods of 100m make 1.
struct Holding {
  void add(const cache::Gang& gang) {
    if (gang.lacks_room()) ++lacking;
    for (const cache::GangPodSet& set : gang.pod_sets) {
      if (set.placeholders.empty()) continue;
      places += set.placeholders.size();
      for (const auto& [resource, amount] : set.shape->requests) {
        resources[resource] += api::Total{amount} * set.placeholders.size();
      }
    }
  }

  std::int32_t lacking = 0;
  std::size_t places = 0;
  NameMap<api::Total> resources;
};

}  // namespace

void read_room(const cache::QueueState& queues, const cache::NodeState& nodes, const scheduler::HoldLedger& holds,
               SeriesSet& series_set) {
  std::unordered_map<Name, Holding> holdings;
  for (const auto& [key, gang] : nodes.gangs().all()) {
    const cache::WorkloadInfo* entry = gang.open && gang.placed ? queues.find(key) : nullptr;
    if (entry != nullptr) holdings[entry->accounting.cluster_queue].add(gang);
  }
  for (const auto& [key, queue] : queues.catalog().cluster_queues) {
    const Holding& holding = holdings[key.name];
    series_set.set(own::held_pods, {key.name}, static_cast<double>(holding.places));
    series_set.set(own::lacking_room, {key.name}, holding.lacking);
    for (const auto& [resource, total] : holding.resources) {
      series_set.set(own::held_resources, {key.name, resource}, cache::in_whole_units(resource, total));
    }
  }
  std::set<cache::NodeId> kept;
  for (const scheduler::Hold& hold : holds.all(scheduler::HoldKind::Starved)) {
    for (const cache::PodPlacement& nominee : hold.nominees) kept.insert(nominee.node);
  }
  series_set.set(own::kept_nodes, {}, static_cast<double>(kept.size()));
}

void clear_pending_pods(SeriesSet& series_set) {
  for (const Name& reason : stated_reasons) series_set.set(own::pending_pods, {reason}, 0);
  for (const Name& reason : {gated, untried}) series_set.set(own::pending_pods, {reason}, 0);
}

void count_if_pending(const api::Pod& pod, const Name& scheduler_name, SeriesSet& series_set) {
  if (!pod.node_name.empty() || pod.scheduler_name != scheduler_name || pod.meta.deleted) return;
  series_set.add(own::pending_pods, {reason_of(pod)});
}

}  // namespace berth::controller::metrics
