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
  cache::Cluster& cluster = context.nodes.cluster();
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
  for (const auto& [resource, sums] : context.equivalence.node_sums(cluster)) {
    api::Total& total = total_[resource] = sums.free;
    api::Total& largest = largest_[resource];
    std::map<api::Total, std::int32_t> held_by_free;
    for (const auto& [node, here] : taken) {
      const api::Total free = cluster[node].resource(resource).free();
      total -= here.get(resource);
      largest = std::max(largest, free - here.get(resource));
      ++held_by_free[free];
    }
    const auto unheld = std::ranges::find_if(sums.nodes_by_free,
                                             [&](const auto& each) { return each.second > held_by_free[each.first]; });
    if (unheld != sums.nodes_by_free.end()) largest = std::max(largest, unheld->first);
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
