#include "scheduler/admission/shared_hints.h"

#include <algorithm>

#include "cache/quota/accounting.h"

namespace berth::scheduler {

std::optional<SharedHints> SharedHints::of(const AdmissionContext& context, const cache::RequeueHints& own) {
  // The room that a pod could gain by evicting others is not on the nodes that are open to it.
  const auto may_evict_pods = [&](const cache::CapacityHint& hint) {
    return hint.pod->may_preempt && context.nodes.cluster().has_unqueued_below(hint.pod->priority);
  };
  const bool awaits_more = own.on_any_quota_freed || !own.lent.empty() || own.awaits_pods_ready ||
                           own.may_move_others || own.sets_aside ||
                           own.events.intersects(cache::ClusterEvent::RoomFreed | cache::ClusterEvent::PodAdded);
  if (awaits_more || std::ranges::any_of(own.capacity, &cache::CapacityHint::minds_other_pods) ||
      std::ranges::any_of(own.capacity, may_evict_pods))
    return std::nullopt;
  return SharedHints(context, own);
}

SharedHints::SharedHints(const AdmissionContext& context, const cache::RequeueHints& own)
    : hints_{.events = own.events,
             .events_if_victims = own.events_if_victims,
             .blocked_by_hold = own.blocked_by_hold,
             .backfilling = own.backfilling,
             .may_be_guest = own.may_be_guest} {
  for (const cache::ClusterEvents events : {own.events, own.events_if_victims}) mix(events.bits());
  for (const bool flag : {own.blocked_by_hold, own.backfilling, own.may_be_guest}) mix(flag);
  // With these equal, no Workload has more victims or is bound by fewer holds than the oldest.
  if (own.blocked_by_hold || !own.preempts_for.empty()) mix(context.entry.accounting.order.priority);
  if (own.blocked_by_hold) {
    mix(own.is_starved);
    mix(cache::time_left_in(context.queue(), *context.entry.workload).value_or(Duration::max()).count());
  }
  add_quota(own);
  add_room(context, own);
}

void SharedHints::add_quota(const cache::RequeueHints& own) {
  const auto relaxed = [&](const api::FlavorResource& key, api::Total amount) {
    const api::Amount less = rounded_down(api::saturate(amount));
    mix(key);
    mix(less);
    return less;
  };
  for (const auto& [key, needed] : own.shortfalls) hints_.shortfalls.push_back({key, relaxed(key, needed)});
  hints_.preempts_for = own.preempts_for;
  for (cache::Usage& request : hints_.preempts_for) {
    mix(request.size());
    for (auto& [key, amount] : request) amount = relaxed(key, amount);
  }
}

void SharedHints::add_room(const AdmissionContext& context, const cache::RequeueHints& own) {
  for (const cache::CapacityHint& hint : own.capacity) {
    RelaxedPod pod(context.handle(), hint.pod);
    const auto is_known = [&](const RelaxedPod& other) {
      return other.key() == pod.key() && hints_.capacity[&other - pods_.data()].wanted == hint.wanted;
    };
    if (std::ranges::any_of(pods_, is_known)) continue;
    mix(pod.key());
    mix(hint.wanted);
    hints_.capacity.push_back({.pod = pod.pod(), .missing = hint.wanted, .wanted = hint.wanted});
    pods_.push_back(std::move(pod));
  }
}

cache::RequeueHints SharedHints::take(config::NodeScoring scoring) && {
  for (std::size_t i = 0; i < pods_.size(); ++i) {
    const std::vector<cache::NodeId> open = pods_[i].open_nodes(scoring);
    hints_.capacity[i].changed.assign(open.begin(), open.end());
  }
  return std::move(hints_);
}

}  // namespace berth::scheduler
