#include "scheduler/holds/unheld_room.h"

#include <algorithm>

#include "scheduler/holds/hold_ledger.h"

namespace berth::scheduler {

RequestTotals total_requests_of(const api::Workload& workload) {
  RequestTotals sum;
  for (const api::PodSet& set : workload.pod_sets) {
    for (const auto& [resource, amount] : set.pod_template->pod.requests)
      sum[resource] += api::Total{amount} * workload.needed(set);
  }
  return sum;
}

UnheldRoom::UnheldRoom(const SchedulingContext& context) {
  const cache::Cluster& cluster = context.nodes.cluster();
  std::map<cache::NodeId, RequestTotals> taken;
  for (const HoldKind kind : {HoldKind::Preemptor, HoldKind::Starved, HoldKind::BackfillHead}) {
    for (const Hold& hold : context.holds.all(kind)) {
      for (const auto& [pod, node] : hold.nominees) {
        for (const auto& [resource, amount] : pod->requests) {
          const api::Total free = cluster[node].resource(resource).free() - taken[node].get(resource);
          const api::Total part = std::clamp<api::Total>(free, 0, amount);
          taken[node][resource] += part;
          held_[hold.owner][resource] += part;
        }
      }
    }
  }
  for (const cache::NodeInfo& node : cluster.nodes()) {
    const auto here = taken.find(node.id);
    for (const cache::NodeResource& each : node.resources) {
      const api::Total free = each.free() - (here == taken.end() ? 0 : here->second.get(each.name));
      if (free <= 0) continue;
      total_[each.name] += free;
      api::Total& largest = largest_[each.name];
      largest = std::max(largest, free);
    }
  }
}

bool UnheldRoom::may_add_up_to(const api::Workload& workload) const {
  const auto own = held_.find(workload.meta.key);
  return std::ranges::all_of(total_requests_of(workload), [&](const RequestTotals::Entry& request) {
    return request.second <= total_.get(request.first) + (own == held_.end() ? 0 : own->second.get(request.first));
  });
}

bool UnheldRoom::may_take_each_pod_of(const api::Workload& workload) const {
  return std::ranges::all_of(workload.pod_sets, [&](const api::PodSet& set) {
    const auto fits = [&](const auto& request) { return request.second <= largest_.get(request.first); };
    return workload.needed(set) == 0 || std::ranges::all_of(set.pod_template->pod.requests, fits);
  });
}

}  // namespace berth::scheduler
