#include "scheduler/admission/shared_hints.h"

#include <algorithm>
#include <set>
#include <utility>

#include "cache/quota/accounting.h"
#include "cache/quota/equivalence.h"
#include "scheduler/framework/relaxed_pod.h"
#include "scheduler/holds/hold_ledger.h"

namespace berth::scheduler {
namespace {

// No Workload with the same relaxed hash asks for less of the resource, where this one asks for `amount`.
api::Amount least_alike(api::Total amount, const Name& resource, const cache::WorkloadInfo& entry) {
  for (std::size_t i = 0; i < entry.workload->pod_sets.size(); ++i) {
    const api::Amount per_pod = entry.demand.value().per_pod[i].get(resource);
    amount -= api::Total{per_pod - cache::rounded_down(per_pod)} * entry.asks_for(entry.workload->pod_sets[i]);
  }
  return api::saturate(std::max<api::Total>(0, amount));
}

std::vector<cache::CapacityHint> relaxed_capacity(std::span<const cache::CapacityHint> own,
                                                  const AdmissionContext& context) {
  std::vector<cache::CapacityHint> hints;
  std::set<std::pair<std::size_t, std::int64_t>> seen;
  for (const cache::CapacityHint& hint : own) {
    const RelaxedPod pod(context.handle(), hint.pod);
    if (!seen.emplace(pod.key(), hint.wanted).second) continue;
    const std::vector<cache::NodeId> open = pod.open_nodes(context.config.scheduler.queued_scoring);
    hints.push_back(
        {.pod = pod.pod(), .missing = hint.wanted, .wanted = hint.wanted, .changed = {open.begin(), open.end()}});
  }
  return hints;
}

}  // namespace

bool can_be_shared(const cache::RequeueHints& own, const AdmissionContext& context) {
  // The room that a pod could gain by evicting others is not on the nodes that are open to it.
  const auto may_evict_pods = [&](const cache::CapacityHint& hint) {
    return hint.pod->may_preempt && context.nodes.cluster().has_unqueued_below(hint.pod->priority);
  };
  const bool awaits_more = own.on_any_quota_freed || own.may_move_others || own.sets_aside ||
                           own.events.intersects(cache::ClusterEvent::RoomFreed | cache::ClusterEvent::PodAdded);
  return own.is_too_large && !awaits_more &&
         std::ranges::none_of(own.capacity, &cache::CapacityHint::minds_other_pods) &&
         std::ranges::none_of(own.capacity, may_evict_pods);
}

ListKeys::ListKeys(const cache::RequeueHints& own, const AdmissionContext& context, bool is_starved)
    : by_size(mix_hash(cache::relaxed_hash_of(context.entry, context.queues.catalog()), own.backfilling ? 1 : 0)),
      by_rights(by_size),
      needs_rights(own.blocked_by_hold || context.queue().spec.preemption.allows_any() ||
                   context.holds.count(HoldKind::Reservation) > 0) {
  const api::Workload& workload = *context.entry.workload;
  const auto mix = [this](auto value) { by_rights = mix_hash(by_rights, static_cast<std::size_t>(value)); };
  mix(context.entry.accounting.order.priority);
  mix(cache::time_left_in(context.queue(), workload).value_or(Duration::max()).count());
  mix(cache::is_opportunistic(workload, &context.queue()));
  mix(is_starved);
}

std::vector<cache::Shortfall> relaxed(std::vector<cache::Shortfall> own, const cache::WorkloadInfo& entry) {
  for (auto& [key, needed] : own) needed = least_alike(needed, key.resource, entry);
  return own;
}

cache::RequeueHints relaxed(const cache::RequeueHints& own, const AdmissionContext& context) {
  cache::RequeueHints hints{.shortfalls = relaxed(own.shortfalls, context.entry),
                            .events = own.events,
                            .events_if_victims = own.events_if_victims,
                            .capacity = relaxed_capacity(own.capacity, context),
                            .preempts_for = own.preempts_for,
                            .searches_from = own.searches_from,
                            .retry_at = own.retry_at,
                            .lacks_room = own.lacks_room,
                            .blocked_by_hold = own.blocked_by_hold,
                            .backfilling = own.backfilling,
                            .may_be_guest = own.may_be_guest};
  for (cache::Usage& request : hints.preempts_for) {
    for (auto& [key, amount] : request) amount = least_alike(amount, key.resource, context.entry);
  }
  return hints;
}

}  // namespace berth::scheduler
