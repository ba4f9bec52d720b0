#include "cache/quota/quota_cache.h"

#include <algorithm>

namespace berth::cache {
namespace {

using Phase = Accounting::Phase;
using UsageState = Accounting::UsageState;

void add_to(QueueCounts::Totals& totals, const Usage& usage, int sign) {
  for (const auto& [key, amount] : usage) {
    api::Total& total = totals[key];
    total += api::Total{amount} * sign;
    if (total == 0) totals.erase(key);
  }
}

// Whether another Workload may now get quota, or find victims, that it could not before.
bool frees_quota(const Accounting& before, const Accounting& after) {
  if (before.usage.empty()) return false;
  const bool is_evicted = before.usage_state != UsageState::Evicting && after.usage_state == UsageState::Evicting;
  return is_evicted || before.usage != after.usage || before.surplus != after.surplus ||
         before.cluster_queue != after.cluster_queue || before.order.priority > after.order.priority ||
         before.ends != after.ends;
}

bool outdates_forecasts(const Accounting& before, const Accounting& after) {
  if (before.usage_state == UsageState::Preempting || after.usage_state == UsageState::Preempting) return true;
  if (before.is_moving || before.surplus != after.surplus) return true;
  return before.holds_quota() && after.holds_quota() &&
         (before.ends != after.ends || before.usage_state != after.usage_state);
}

}  // namespace

void QueueCounts::add(const Accounting& accounting, int sign) {
  if (accounting.phase == Phase::Pending) pending += sign;
  if (!accounting.holds_quota()) return;
  reserving += sign;
  add_to(reservation, accounting.usage, sign);
  if (accounting.endless) add_to(endless, accounting.usage, sign);
  if (accounting.phase != Phase::Admitted) return;
  admitted += sign;
  add_to(usage, accounting.usage, sign);
}

api::Total QueueQuota::available(const api::FlavorResource& key) const {
  const Account* now = current != nullptr ? current->find(key) : nullptr;
  const Account* later = projected != nullptr ? projected->find(key) : nullptr;
  return now == nullptr || later == nullptr ? 0 : std::min(now->available(), later->available());
}

const QuotaCache::ClusterQueueUsage& QuotaCache::find(const Name& queue) const {
  static const ClusterQueueUsage unused;
  const auto found = cluster_queues_.find(queue);
  return found == cluster_queues_.end() ? unused : found->second;
}

const QueueCounts& QuotaCache::local_queue_counts(const api::ObjectKey& queue) const {
  const auto found = local_queues_.find(queue);
  return found == local_queues_.end() ? find({}).counts : found->second;
}

const QuotaCache::WorkloadsInOrder& QuotaCache::guests_of(const WorkloadInfo& host) const {
  const auto found = guests_.find(host.workload->meta.uid);
  return found == guests_.end() ? find({}).reserving : found->second;
}

const QuotaCache::WorkloadsInOrder& QuotaCache::that_made_way_for(const WorkloadInfo& entry) const {
  const auto found = made_way_.find(entry.workload->meta.uid);
  return found == made_way_.end() ? find({}).reserving : found->second;
}

void QuotaCache::note_freed(const Name& queue) {
  ++freed_generation_;
  freed_.insert(queue);
}

void QuotaCache::note_freed_everywhere() {
  for (const auto& [name, queue] : cluster_queues_) {
    if (queue.counts.pending > 0) note_freed(name);
  }
}

// Any tree may have gained quota, even one whose objects are unchanged, since a borrower may have left it.
void QuotaCache::rebuild(const QueueCatalog& catalog) {
  ++forecast_generation_;
  current_.rebuild(catalog);
  projected_.rebuild(catalog);
  note_freed_everywhere();
}

void QuotaCache::add_queue(const api::ClusterQueue& queue) {
  ++forecast_generation_;
  current_.add_queue(queue);
  projected_.add_queue(queue);
  note_freed(queue.meta.key.name);
}

void QuotaCache::add_cohort(const api::Cohort& cohort, const QueueCatalog& catalog) {
  ++forecast_generation_;
  current_.add_cohort(cohort, catalog);
  projected_.add_cohort(cohort, catalog);
  note_freed_everywhere();
}

void QuotaCache::note_change(const Accounting& before, const Accounting& after) {
  if (frees_quota(before, after)) note_freed(before.cluster_queue);
  if (outdates_forecasts(before, after)) ++forecast_generation_;
}

void QuotaCache::index(const WorkloadInfo& info, int sign) {
  const Accounting& accounting = info.accounting;
  const auto update = [&](auto& entries, const auto& key) {
    sign > 0 ? void(entries.emplace(key, &info)) : void(entries.erase(key));
  };
  if (accounting.ends) update(endings_, std::pair(*accounting.ends, accounting.order));
  if (accounting.usage_state == UsageState::Evicting) update(evicting_, accounting.order);
  if (accounting.movable) update(movable_, accounting.order);
  const auto update_under = [&](auto& lists, const auto& key) {
    update(lists[key], accounting.order);
    if (lists[key].empty()) lists.erase(key);
  };
  for (const Name& host : accounting.hosts) update_under(guests_, host);
  if (!accounting.made_way_for.empty()) update_under(made_way_, accounting.made_way_for);
}

void QuotaCache::add(const WorkloadInfo& info, int sign) {
  const Accounting& accounting = info.accounting;
  if (accounting.pods_not_ready) pods_not_ready_ += sign;
  if (accounting.endless) endless_ += sign;
  QueueCounts& local = local_queues_[accounting.local_queue];
  local.add(accounting, sign);
  if (local == QueueCounts{}) local_queues_.erase(accounting.local_queue);
  if (accounting.cluster_queue.empty()) return;

  const bool is_preempting = accounting.usage_state == UsageState::Preempting;
  if (!is_preempting) current_.add(accounting.cluster_queue, accounting.usage, sign);
  if (!accounting.surplus.empty()) current_.add(accounting.cluster_queue, accounting.surplus, sign);
  if (accounting.usage_state != UsageState::Evicting || accounting.is_moving)
    projected_.add(accounting.cluster_queue, accounting.usage, sign);

  ClusterQueueUsage& queue = cluster_queues_[accounting.cluster_queue];
  queue.counts.add(accounting, sign);
  index(info, sign);
  if (is_preempting || (accounting.holds_quota() && accounting.usage_state == UsageState::Active))
    queue.evictable.add(info, sign);
  if (sign > 0) {
    if (accounting.holds_quota() || is_preempting) queue.reserving.emplace(accounting.order, &info);
    if (is_preempting) queue.preemptors.push_back(&info);
  } else {
    if (accounting.holds_quota() || is_preempting) queue.reserving.erase(accounting.order);
    std::erase(queue.preemptors, &info);
    if (queue.counts == QueueCounts{}) cluster_queues_.erase(accounting.cluster_queue);
  }
}

}  // namespace berth::cache
