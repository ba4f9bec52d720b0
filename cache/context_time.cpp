// QueueState's part in planning in time: overdue Workloads, expected run times and Reservations.
#include <algorithm>

#include "cache/context.h"

namespace berth::cache {
namespace {

// The run time that is assumed where neither a history nor a limit says anything.
constexpr Duration run_time_of_the_unknown = std::chrono::hours{1};

}  // namespace

void QueueState::advance_to(Time now) {
  now_ = std::max(now_, now);
  while (!to_be_overdue_.empty() && to_be_overdue_.begin()->first <= now_)
    reaccount(workloads_.at(to_be_overdue_.begin()->second));
}

bool QueueState::will_be_overtaken(const WorkloadInfo& overdue, Time by) const {
  return std::ranges::any_of(overdue_late_, [&](const WorkloadInfo* other) {
    const Accounting& its = other->accounting;
    return its.cluster_queue == overdue.accounting.cluster_queue && its.order < overdue.accounting.order &&
           its.queued.value().overdue_at <= by;
  });
}

std::optional<Time> QueueState::next_overdue() const {
  return to_be_overdue_.empty() ? std::nullopt : std::optional(to_be_overdue_.begin()->first);
}

double QueueState::expected_cost(const WorkloadInfo& info) const {
  const float share = info.accounting.queued.value().share;
  if (share == 0) return 0;
  const api::ClusterQueue& queue = *catalog_.cluster_queues.named(info.accounting.cluster_queue);
  const std::optional<Duration> run = run_times_.expected(info, time_left_in(queue, *info.workload));
  return share * std::max(1.0, in_seconds(run.value_or(run_time_of_the_unknown)));
}

void QueueState::learn(const WorkloadInfo& info, const EndedRun& run, bool is_news) {
  if (!run_times_.learn(info, run, is_news)) return;
  const api::ObjectKey local_queue = local_queue_of(*info.workload);
  stale_.run_times.push_back(local_queue);
  const api::ClusterQueue* queue =
      catalog_.cluster_queues.named(catalog_.local_queues.find(local_queue)->spec.cluster_queue);
  if (queue == nullptr || !queue->spec.terms.short_first) return;
  pending_.reorder(queue->meta.key.name, [&](const WorkloadInfo& other) {
    return other.accounting.local_queue == local_queue ? std::optional(expected_cost(other)) : std::nullopt;
  });
}

void QueueState::set_expected_start(const api::ObjectKey& workload, std::optional<Time> start) {
  const auto found = workloads_.find(workload);
  if (found != workloads_.end() && std::exchange(found->second.expected_start, start) != start)
    stale_.workloads.push_back(workload);
}

void QueueState::follow(const api::Reservation* before, const api::Reservation* after) {
  if (before != nullptr && after != nullptr && before->meta.generation == after->meta.generation &&
      before->spec == after->spec)
    return;
  if (after == nullptr) reservation_statuses_.erase(before->meta.key.name);
  ++reservation_edits_;
}

const api::Reservation::Status* QueueState::reservation_status(const Name& reservation) const {
  const auto found = reservation_statuses_.find(reservation);
  return found == reservation_statuses_.end() ? nullptr : &found->second;
}

void QueueState::set_reservation_status(const Name& reservation, api::Reservation::Status status) {
  api::Reservation::Status& known = reservation_statuses_[reservation];
  if (known == status) return;
  known = std::move(status);
  stale_.reservations.push_back(reservation);
}

void QueueState::retry_all() {
  ++quota_.forecast_generation_;
  pending_.activate_all({});
}

}  // namespace berth::cache
