#include "scheduler/admission/cached_forecast.h"

#include <algorithm>
#include <utility>

#include "scheduler/framework/capacity.h"
#include "scheduler/gangs/fit_error.h"
#include "scheduler/holds/hold_ledger.h"
#include "scheduler/holds/hold_limits.h"

namespace berth::scheduler {
namespace {

using HeldPods = cache::Cluster::HeldPods;

// Moving a hold to room that has freed means planning all its pods again, so a large one moves only now and then.
constexpr std::size_t pods_moved_at_once = 256;
constexpr std::size_t pods_moved_per_change = 16;

bool is_worth_planning_again(const Hold& hold, std::size_t changes) {
  return pods_moved_at_once + (changes * pods_moved_per_change) >= hold.pods.size();
}

// True when in doubt.
bool may_be_gone_by(Time time, const api::Pod& pod, const AdmissionContext& context) {
  if (context.nodes.is_leaving(pod)) return true;
  if (pod.workload.empty()) return false;
  const cache::WorkloadInfo* owner = context.queues.owner_of(pod);
  if (owner == nullptr || is_guest_of(context.entry, *owner)) return true;
  const cache::Accounting& accounting = owner->accounting;
  return !accounting.holds_quota() || accounting.usage_state != cache::Accounting::UsageState::Active ||
         (accounting.ends && *accounting.ends <= time);
}

HeldPods pods_of(std::span<const Hold* const> holds) {
  HeldPods pods;
  pods.reserve(holds.size() + 1);
  for (const Hold* hold : holds) pods.emplace_back(hold->pods);
  return pods;
}

// Whether nothing on the node can be in a pod's way, but for what other pods request.
bool goes_by_sums(const NodeInfo& node) {
  const auto has_affinity = [](const api::PodPtr& pod) { return !pod->rules().affinity.empty(); };
  return node.pools.empty() && node.nominees.empty() && node.reservations.empty() &&
         std::ranges::none_of(node.pods, has_affinity);
}

bool is_sure_to_end_by(Time time, const api::Pod& pod, const AdmissionContext& context) {
  const cache::WorkloadInfo* owner = context.queues.owner_of(pod);
  return owner != nullptr && !context.nodes.is_leaving(pod) && owner->accounting.ends &&
         *owner->accounting.ends <= time;
}

// `pods` share a node. Whether it is sure to have room for them beside those of earlier holds, without what `goes`.
bool would_fit_without(const auto& goes, std::span<const cache::PodPlacement> pods, const SchedulingContext& context,
                       std::span<const Hold* const> earlier) {
  cache::Cluster& cluster = context.nodes.cluster();
  const auto& [pod, node] = pods.front();
  const auto is_alike = [&](const cache::PodPlacement& other) { return other.pod->pod_set == pod->pod_set; };
  const bool is_plain =
      pod->rules().ports.empty() && pod->rules().affinity.empty() && cluster[node].unreadable_pods == 0;
  cache::CapacityHint hint{.pod = pod, .missing = std::ssize(pods), .changed = {node}};
  return is_plain && std::ranges::all_of(pods, is_alike) && may_fit(cluster, hint, {pods_of(earlier), goes});
}

}  // namespace

bool ForecastDeadlines::take_due(Time now) {
  if (std::exchange(timeout_, config_.hold_timeout) == config_.hold_timeout && now < std::min(end_, resumption_))
    return false;
  end_ = resumption_ = Time::max();
  return true;
}

// A virtual clock gets no alarm for a hold that stands again, or a simulation would never end. That matters only to the
// next decision and to the user.
std::optional<Time> ForecastDeadlines::next_alarm() const {
  const Time alarm = clock_ == Clock::Real ? std::min(end_, resumption_) : end_;
  return alarm == Time::max() ? std::nullopt : std::optional(alarm);
}

void CachedForecast::note_events(cache::ClusterEvents events) {
  basis_.is_outdated |= events.intersects(basis_.sooner.events);
  // A node's labels may have put it in another domain, which only a new plan can tell.
  basis_.has_other_nodes |= events.intersects(cache::ClusterEvent::NodeChanged);
}

bool CachedForecast::renew(const AdmissionContext& context, std::span<const Hold* const> earlier) {
  if (hold_ == nullptr || hold_->queue != context.queue_name()) return false;
  basis_.is_outdated = basis_.is_outdated || context.now >= basis_.good_until ||
                       context.queues.quota().forecast_generation() != basis_.generation ||
                       context.entry.accounting.queued.value().equivalence_hash != basis_.equivalence_hash ||
                       basis_.selected.have_changed() ||
                       basis_.resource_quotas != ResourceQuotaState(context.nodes, context.entry.key().ns) ||
                       !renew_room(context, earlier) || !renew_quota(context, earlier);
  return !basis_.is_outdated && stands(*hold_, context);
}

CachedForecast::Update CachedForecast::replace(std::optional<Forecast> fresh, const AdmissionContext& context) {
  if (hold_ != nullptr && outlasts(fresh, context)) return Update::Kept;
  if (!fresh || !stands(fresh->hold, context)) {
    end(context);
    return fresh ? Update::Lapsed : Update::Replaced;
  }
  hold_ = &context.holds.put(std::move(fresh->hold), context.nodes);
  basis_ = {.sooner = std::move(fresh->sooner),
            .good_until = fresh->good_until,
            .equivalence_hash = context.entry.accounting.queued.value().equivalence_hash,
            .generation = context.queues.quota().forecast_generation()};
  std::ignore = context.nodes.cluster().catch_up(basis_.reader);
  for (const auto& [pod, node] : hold_->pods) {
    const auto is_alike = [&](const cache::CapacityHint& hint) { return hint.pod->pod_set == pod->pod_set; };
    if (std::ranges::none_of(basis_.any_room, is_alike))
      basis_.any_room.push_back({.pod = pod, .minds_other_pods = !is_judged_node_by_node(*pod)});
  }
  basis_.selected = selected_for(basis_.any_room, context.nodes);
  basis_.resource_quotas = {context.nodes, context.entry.key().ns};
  return Update::Replaced;
}

void CachedForecast::end(const SchedulingContext& context) {
  if (const Hold* hold = std::exchange(hold_, nullptr)) context.holds.end(hold->kind, hold->owner, context.nodes);
  basis_ = {};
}

bool CachedForecast::stands(Hold& hold, const AdmissionContext& context) {
  if (!may_lapse_) return true;
  const bool is_standing = extend(hold, context);
  if (hold.start <= context.now) is_standing ? deadlines_.note_end(hold.end) : deadlines_.note_resumption(hold.end);
  return is_standing;
}

bool CachedForecast::outlasts(const std::optional<Forecast>& fresh, const AdmissionContext& context) {
  const cache::Cluster& cluster = context.nodes.cluster();
  const bool is_as_good = fresh && (!hold_->start || (fresh->hold.start && fresh->hold.start <= hold_->start));
  const auto is_out = [&](const cache::PodPlacement& each) {
    return cluster[each.node].node && !suits(*each.pod, cluster[each.node]);
  };
  if (is_as_good || context.entry.accounting.queued.value().equivalence_hash != basis_.equivalence_hash ||
      context.queue_name() != hold_->queue || std::ranges::none_of(hold_->pods, is_out))
    return false;
  basis_.kept_since = basis_.kept_since.value_or(context.now);
  Hold kept = *hold_;
  kept.end = *basis_.kept_since + context.config.scheduler.replan_timeout;
  if (kept.end <= context.now) return false;
  deadlines_.note_end(kept.end);
  // Work that ends early meanwhile must not be counted as freed twice, nor its room be left to others.
  if (kept.start) kept.freed = freed_by(*kept.start, context);
  kept.nominees = kept.merged_pods;
  context.holds.put(std::move(kept), context.nodes);
  return true;
}

Time CachedForecast::just_before() const { return hold_->start ? *hold_->start - Time::duration{1} : Time::max(); }

bool CachedForecast::renew_on(cache::NodeId node, const AdmissionContext& context,
                              std::span<const Hold* const> earlier) {
  const std::span<const cache::PodPlacement> here = on_node(hold_->pods, node);
  if (here.empty()) return true;
  const auto ends = [&](const api::Pod& pod) { return !is_endless(pod, context.queues); };
  if (!hold_->start) return would_fit_without(ends, here, context, earlier);

  cache::Cluster& cluster = context.nodes.cluster();
  const auto ends_in_time = [&](const api::Pod& pod) { return is_sure_to_end_by(*hold_->start, pod, context); };
  // A new plan may put the hold on other room that is yet to be vacated, and leave what has freed to others.
  if (is_worth_planning_again(*hold_, ++basis_.own_nodes_changed) || basis_.has_other_nodes ||
      !goes_by_sums(cluster[node]) || cluster.has_unqueued_below(here.front().pod->priority) ||
      !would_fit_without(ends_in_time, here, context, earlier))
    return false;
  std::vector<cache::PodPlacement> vacating;
  for (const api::PodPtr& pod : cluster[node].pods) {
    if (ends_in_time(*pod)) vacating.push_back({pod, node});
  }
  const OwnersStarted started(context, earlier);
  std::ranges::move(beyond_vacated(on_node(hold_->merged_pods, node), vacating, cluster),
                    std::ranges::lower_bound(hold_->nominees, node, {}, &cache::PodPlacement::node));
  return true;
}

bool CachedForecast::renew_room(const AdmissionContext& context, std::span<const Hold* const> earlier) {
  if (hold_->pods.empty() && basis_.sooner.capacity.empty()) return true;
  const auto changed = context.nodes.cluster().catch_up(basis_.reader);
  if (!changed) return false;
  if (changed->empty()) return true;

  if (!std::ranges::all_of(*changed, [&](cache::NodeId node) { return renew_on(node, context, earlier); }))
    return false;

  const auto would_fit_by = [&](Time time, std::vector<cache::CapacityHint>& hints, HeldPods held) {
    const Assumptions assumptions{std::move(held),
                                  [&](const api::Pod& pod) { return may_be_gone_by(time, pod, context); }};
    return any_may_fit(context.nodes.cluster(), hints, assumptions);
  };
  HeldPods held = pods_of(earlier);
  note_changed(basis_.sooner.capacity, *changed);
  if (!hold_->start) note_changed(basis_.any_room, *changed);
  basis_.changes_unweighed += changed->size();
  if (!is_worth_planning_again(*hold_, basis_.changes_unweighed)) return true;
  basis_.changes_unweighed = 0;
  if (would_fit_by(just_before(), basis_.sooner.capacity, held)) return false;
  if (hold_->start) return true;
  held.emplace_back(hold_->pods);
  return !would_fit_by(Time::min(), basis_.any_room, std::move(held));
}

bool CachedForecast::renew_quota(const AdmissionContext& context, std::span<const Hold* const> earlier) {
  cache::QuotaTree& projected = context.queues.quota().projected();
  cache::QuotaTrial taken_earlier(projected);
  for (const Hold* hold : earlier) taken_earlier.charge(hold->queue, hold->quota);
  if (!basis_.sooner.shortfalls.empty()) {
    cache::QuotaTrial sooner(projected);
    for (const auto& [queue, usage] : freed_by(just_before(), context)) sooner.release(queue, usage);
    if (any_made_up(basis_.sooner.shortfalls, *context.quota.projected)) return false;
  }

  if (hold_->start) hold_->freed = freed_by(*hold_->start, context);
  cache::QuotaTrial then(projected);
  for (const auto& [queue, usage] : hold_->freed) then.release(queue, usage);
  then.charge(hold_->queue, hold_->quota);
  bool borrows = false;
  for (const auto& [key, amount] : hold_->quota) {
    if (amount == 0) continue;
    const cache::Account& account = *projected.account(hold_->queue, key);
    if (hold_->start && account.available() < 0) return false;
    borrows |= account.borrowed() > 0;
  }
  return borrows == hold_->borrows();
}

}  // namespace berth::scheduler
