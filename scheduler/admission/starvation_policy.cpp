#include "scheduler/admission/starvation_policy.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "scheduler/admission/shared_hints.h"
#include "scheduler/holds/hold_ledger.h"
#include "scheduler/holds/hold_limits.h"

namespace berth::scheduler {
namespace {

using QuotaScope = FlavorQuery::QuotaScope;

constexpr Duration forecast_retry_interval = std::chrono::minutes{1};
// Every hold is made and checked around the others, and idles nodes. Overdue Workloads get theirs all the same.
constexpr std::size_t most_holds = 16;

// After a restart, and for a Workload that got its reason from an equivalent one, the stored condition has the time.
Time lacks_room_since(const AdmissionContext& context) {
  const cache::WorkloadInfo& entry = context.entry;
  if (entry.lacks_room_since) return *entry.lacks_room_since;
  const api::Condition* stored = entry.workload->status.conditions.if_false(api::condition::quota_reserved);
  const bool was_queued = stored != nullptr && api::reason::is_in_line(stored->reason);
  return was_queued && entry.lacked_room ? stored->since : context.now;
}

// Null unless the Workload is still queued at that position, and is no preemptor.
const cache::WorkloadInfo* still_waiting(const api::ObjectKey& key, const cache::QueueOrder& order,
                                         const cache::QueueState& queues) {
  const cache::WorkloadInfo* entry = queues.find(key);
  const bool waits = entry != nullptr && entry->accounting.queued && entry->accounting.order == order;
  return waits && !entry->nomination ? entry : nullptr;
}

bool is_overdue(const AdmissionContext& context) { return context.entry.accounting.queued.value().is_overdue; }

bool is_any_end_known(const AdmissionContext& context) {
  const cache::QuotaCache& quota = context.queues.quota();
  return !quota.endings().empty() || !quota.evicting().empty() || !quota.guests_of(context.entry).empty() ||
         context.holds.count(HoldKind::Reservation) > 0 || !context.nodes.nodes_with_leaving_pods().empty();
}

bool has_quota_for(const cache::Usage& usage, const AdmissionContext& context) {
  return std::ranges::all_of(usage, [&](const auto& charge) {
    api::Total needed = 0;
    for (const auto& [key, amount] : usage) needed += key == charge.first ? amount : 0;
    return needed == 0 || needed <= context.available(charge.first);
  });
}

std::vector<cache::Cause> remarks_on(const Hold* hold, const AdmissionContext& context) {
  if (hold == nullptr) return {};
  std::vector<cache::Cause> remarks = start_estimate_of(*hold, context);
  remarks.insert(remarks.begin(),
                 {.kind = is_overdue(context) ? cache::Cause::Kind::IsOverdue : cache::Cause::Kind::HasHold});
  return remarks;
}

}  // namespace

// One look at all the starved Workloads, in their order.
class StarvationPolicy::Pass {
 public:
  // Whether `serve` would do nothing. Most starved Workloads are passed over here, without being loaded from memory.
  bool passes_over(const Starved& starved, const SchedulingContext& context) const {
    if (starved.forecast.hold() != nullptr || starved.has_lapsed) return false;
    return starved.retry_at > context.now || is_one_too_many(starved, context.holds) || is_served(starved.queue) ||
           still_lacks_quota(starved, context);
  }

  void serve(const AdmissionContext& context, Starved& starved) {
    const bool has_turn =
        starved.retry_at <= context.now && !is_served(context.queue_name()) && context.may_start_next();
    if (!has_turn && starved.forecast.hold() == nullptr && !starved.has_lapsed) return;
    if (!has_turn || !renew(context, starved)) remake(context, starved, has_turn);

    if (const Hold* hold = starved.forecast.hold()) earlier_.push_back(hold);
    if (starved.has_lapsed && context.may_start_next()) lapsed_in_.push_back(context.queue_name());
  }

 private:
  bool is_served(const Name& queue) const {
    return std::ranges::count(lapsed_in_, queue) > 0 || std::ranges::count(earlier_, queue, &Hold::queue) > 0;
  }

  // A Workload may always take over the hold of one behind it in its queue.
  static bool is_one_too_many(const Starved& starved, const HoldLedger& holds) {
    return holds.count(HoldKind::Starved) >= most_holds && !starved.is_overdue &&
           std::ranges::count(holds.all(HoldKind::Starved), starved.queue, &Hold::queue) == 0;
  }

  bool still_lacks_quota(const Starved& starved, const SchedulingContext& context) const {
    cache::QuotaCache& quota = context.queues.quota();
    // Time limits may give the Workload a start after those of the earlier holds.
    if (starved.shortfalls.empty() || (starved.lacks_beside_holds && !quota.endings().empty())) return false;
    const cache::QueueQuota own = quota.of(starved.queue);
    return std::ranges::none_of(starved.shortfalls, [&](const cache::Shortfall& shortfall) {
      if (!cache::any_made_up({&shortfall, 1}, own)) return false;
      cache::QuotaTrial started(quota.projected());
      for (const Hold* hold : starved.lacks_beside_holds ? earlier_ : std::span<const Hold* const>())
        started.charge(hold->queue, hold->quota, &shortfall.key);
      return cache::any_made_up({&shortfall, 1}, own);
    });
  }

  bool renew(const AdmissionContext& context, Starved& starved) {
    if (starved.knew_no_end && !context.queues.quota().endings().empty()) return false;
    const Hold* hold = starved.forecast.hold();
    return hold != nullptr && (hold->start || is_overdue(context) || has_quota_for(hold->quota, context)) &&
           starved.forecast.renew(context, earlier_);
  }

  void remake(const AdmissionContext& context, Starved& starved, bool has_turn) {
    using Update = CachedForecast::Update;
    const bool had_hold = starved.forecast.hold() != nullptr;
    const bool is_due = starved.retry_at <= context.now;
    if (!has_turn && had_hold) starved.forecast.end(context);
    const Update update = has_turn ? starved.forecast.replace(forecast(context, starved), context) : Update::Replaced;
    if (update == Update::Kept) {
      starved.retry_at = {};
    } else if (update == Update::Lapsed) {
      starved.retry_at = context.now + forecast_retry_interval;
      starved.has_lapsed = true;
      context.queues.set_start_estimate(starved.key, {lapse_of(context)});
    } else if (const bool had_lapsed = is_due && std::exchange(starved.has_lapsed, false);
               had_lapsed || had_hold || starved.forecast.hold() != nullptr) {
      context.queues.set_start_estimate(starved.key, remarks_on(starved.forecast.hold(), context));
    }
  }

  // Unless it is overdue, a Workload with a hold may lack quota only because that is in use by Workloads that will end
  // before the hold's start.
  std::optional<Forecast> forecast(const AdmissionContext& context, Starved& starved) {
    const Hold* last = starved.forecast.hold();
    const bool needs_quota = !is_overdue(context);
    Forecaster forecaster(context, HoldKind::Starved);
    // Returns whether the Workload lacks quota.
    const auto check_quota = [&](bool beside_holds) {
      const auto lack = needs_quota ? forecaster.lack_of_quota() : std::nullopt;
      starved.shortfalls = relaxed(lack.value_or(std::vector<cache::Shortfall>()), context.entry);
      starved.lacks_beside_holds = beside_holds;
      starved.may_fail_alone = lack ? any_made_up(starved.shortfalls, context) : beside_holds;
      return lack.has_value();
    };
    const bool lacks_quota = check_quota(false);
    if (lacks_quota && last == nullptr) return std::nullopt;

    const OwnersStarted started(context, earlier_);
    starved.knew_no_end = !is_any_end_known(context);
    std::optional<Forecast> found = starved.knew_no_end ? std::nullopt : forecaster.by_time_limits();
    if (found || lacks_quota) return found;
    found = forecaster.open_ended(needs_quota ? QuotaScope::Free : QuotaScope::IfAlone, last);
    if (found) return found;
    starved.retry_at = context.now + forecast_retry_interval;
    check_quota(true);
    return std::nullopt;
  }

  // The holds that this pass has kept or made so far.
  std::vector<const Hold*> earlier_;
  // The ClusterQueues whose hold has lapsed. The next Workload does not get one, or the queue would always have one.
  std::vector<Name> lapsed_in_;
};

Contender StarvationPolicy::contender(const AdmissionContext& context) const {
  return {.entry = context.entry,
          .queues = context.queues,
          .reclaims = context.queue().spec.preemption.reclaim,
          .is_starved = starved_.contains(context.entry.accounting.order)};
}

void StarvationPolicy::note_lacks_room(const AdmissionContext& context, cache::RequeueHints& hints) {
  const Time since = lacks_room_since(context);
  context.queues.note_lacks_room(context.entry.key(), since);
  if (const Time due = since + context.config.scheduler.reserve_after; due > context.now) return hints.retry_by(due);
  list(context, hints);
}

void StarvationPolicy::list(const AdmissionContext& context, cache::RequeueHints& hints) {
  const cache::QueueOrder& order = context.entry.accounting.order;
  // From now on the holds of the starved Workloads behind this one do not bind it, so it is worth another try.
  if (!starved_.contains(order) && hints.blocked_by_hold) hints.retry_by(context.now);
  // In a StrictFIFO queue only the head gets a hold, and that need not be the oldest.
  const bool is_like_others = hints.is_too_large && !is_overdue(context) && !context.queue().spec.strict_fifo;
  const std::size_t likeness = is_like_others
                                   ? mix_hash(ListKeys(hints, context, true).by_rights, context.queue_name().hash())
                                   : order.uid.hash();
  Starved& listed = starved_.put(order, likeness, {.key = context.entry.key(), .forecast = {deadlines_, true}});
  listed.queue = context.queue_name();
  listed.shortfalls.clear();
  listed.is_overdue = is_overdue(context);
  const auto is_ahead = [&](const Hold& hold) { return hold.queue == context.queue_name() && hold.order <= order; };
  outdated_ |= listed.retry_at <= context.now && std::ranges::none_of(context.holds.all(HoldKind::Starved), is_ahead);
}

// PodAdded is ignored: a pod that Berth binds respects the holds, and a later pass finds any other.
void StarvationPolicy::note_events(cache::ClusterEvents events, bool quota_freed) {
  outdated_ |= quota_freed || !events.without(cache::ClusterEvent::PodAdded).empty();
  if (events.intersects(cache::ClusterEvent::NodeChanged)) retry_all();
  for (Starved* starved : events.empty() ? std::span<Starved*>() : with_holds_) starved->forecast.note_events(events);
}

void StarvationPolicy::note_admitted(const cache::QueueOrder& order) {
  // An entry with a hold stays until the next pass has ended that.
  if (const Starved* starved = starved_.find(order); starved != nullptr && starved->forecast.hold() == nullptr)
    starved_.erase(order);
}

void StarvationPolicy::note_preemptor_started() {
  for (const auto& [order, starved] : starved_.in_view()) {
    if (!starved->is_overdue) continue;
    starved->retry_at = {};
    outdated_ = true;
  }
}

void StarvationPolicy::retry_all() {
  for (const auto& [order, starved] : starved_.in_view()) starved->retry_at = {};
}

void StarvationPolicy::note_dirty(const Name& queue, const SchedulingContext& context) {
  const auto holds = context.holds.all(HoldKind::Starved);
  const auto hold = std::ranges::find(holds, queue, &Hold::queue);
  if (hold == holds.end()) return;
  const cache::WorkloadInfo* entry = still_waiting((*hold).owner, (*hold).order, context.queues);
  if (entry != nullptr && entry->accounting.cluster_queue == queue &&
      AdmissionContext{context, *entry}.may_start_next())
    return;
  outdated_ = true;
  retry_all();
}

void StarvationPolicy::drop_those_that_left(const SchedulingContext& context) {
  for (Starved* starved : std::exchange(with_holds_, {})) {
    if (still_waiting(starved->key, starved->forecast.hold()->order, context.queues) != nullptr) continue;
    context.queues.set_start_estimate(starved->key, {});
    starved->forecast.end(context);
    // The hold's room may be what another Workload's forecast lacked.
    retry_all();
  }
  // A pass sees most of the others leave. Looking for the rest costs a step for each pass.
  if (++passes_since_sweep_ < starved_.size()) return;
  passes_since_sweep_ = 0;
  starved_.erase_if([&](const cache::QueueOrder& order, const Starved& starved) {
    return still_waiting(starved.key, order, context.queues) == nullptr;
  });
}

bool StarvationPolicy::update_holds(const SchedulingContext& context) {
  const bool is_for_all = std::exchange(outdated_, false);
  const bool is_for_holds = std::exchange(has_outdated_holds_, false) && !with_holds_.empty();
  if ((!is_for_all && !is_for_holds) || starved_.size() == 0) return false;
  const std::uint64_t generation = context.holds.generation();
  // Needless holds end first, so that no forecast is made around them.
  drop_those_that_left(context);

  Pass pass;
  for (auto next = starved_.in_view().begin(); next != starved_.in_view().end();) {
    const auto& [order, starved] = *next;
    const bool is_due = is_for_all || starved->forecast.hold() != nullptr || starved->has_lapsed ||
                        context.holds.generation() != generation;
    const bool is_served = is_due && !pass.passes_over(*starved, context);
    const cache::WorkloadInfo* entry = is_served ? still_waiting(starved->key, order, context.queues) : nullptr;
    if (entry != nullptr) pass.serve({context, *entry}, *starved);
    if (is_served && (entry == nullptr || starved->may_fail_alone)) starved_.show_next(order);
    if (starved->forecast.hold() != nullptr) with_holds_.push_back(starved);
    ++next;
    if (is_served && entry == nullptr) starved_.erase(order);
  }
  return context.holds.generation() != generation;
}

}  // namespace berth::scheduler
