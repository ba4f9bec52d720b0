#include "cache/quota/admission_fair_sharing.h"

#include <algorithm>

namespace berth::cache {

using api::ObjectKey;

void AdmissionFairSharing::follow_local_queue(const ObjectKey& key) {
  if (!ledger_) return;
  const api::LocalQueue* queue = catalog_.local_queues.find(key);
  queue != nullptr ? ledger_->open(key, queue->status.consumption) : ledger_->close(key);
  if (queue == nullptr) past_usages_.erase(key);
  note_change(key);
}

// The penalty is for the whole request, even if only part of it is admitted.
void AdmissionFairSharing::charge_penalty(const WorkloadInfo& info) {
  const ObjectKey& local_queue = info.accounting.queued.value().local_queue;
  if (!ledger_ || local_queue.name.empty()) return;
  const api::Workload& workload = *info.workload;
  const api::ClusterQueue& queue = *catalog_.cluster_queues.named(info.accounting.cluster_queue);
  UsageLedger::Amounts request;
  for (std::size_t i = 0; i < workload.pod_sets.size(); ++i) {
    for (const auto& [resource, amount] : info.demand.value().per_pod[i]) {
      if (!queue.spec.covers(resource)) continue;
      request[resource] += in_whole_units(resource, api::Total{amount} * info.asks_for(workload.pod_sets[i]));
    }
  }
  ledger_->charge_penalty(local_queue, workload.meta.key.name, request);
  weigh(*catalog_.local_queues.find(local_queue));
}

// A Workload that is evicted before it is admitted keeps its penalty, since it will be requeued.
void AdmissionFairSharing::follow_penalty(const WorkloadInfo& info) {
  if (!ledger_ || info.assumed) return;
  const api::Workload& workload = *info.workload;
  const api::WorkloadStatus& status = workload.status;
  const ObjectKey queue = local_queue_of(workload);
  const bool counts_reservations = ledger_->rules().counts_reservations;
  if (counts_reservations ? info.accounting.holds_quota() : info.accounting.phase == Accounting::Phase::Admitted) {
    Time since = status.conditions.find(api::condition::quota_reserved)->since;
    // A slice is admitted as of its job's start, which may be long before its own reservation.
    if (!counts_reservations) since = std::max(since, status.conditions.find(api::condition::admitted)->since);
    if (ledger_->settle_penalty(queue, workload.meta.key.name, running_in(queue), since)) note_change(queue);
  } else if (status.is_finished() || (status.reservation() == nullptr && (!workload.active || !status.is_evicted()))) {
    drop_penalty(workload);
  }
}

void AdmissionFairSharing::drop_penalty(const api::Workload& workload) {
  const ObjectKey queue = local_queue_of(workload);
  if (ledger_ && ledger_->drop_penalty(queue, workload.meta.key.name)) note_change(queue);
}

std::optional<Time> AdmissionFairSharing::sample(const ObjectKey& local_queue, Time now) {
  if (!ledger_) return std::nullopt;
  if (const auto due = ledger_->next_sample(local_queue); due && *due <= now) {
    ledger_->sample(local_queue, running_in(local_queue), now);
    note_change(local_queue);
  }
  return ledger_->next_sample(local_queue);
}

void AdmissionFairSharing::reload(Time now) {
  if (!ledger_) return;
  for (const auto& [key, queue] : catalog_.local_queues) {
    ledger_->close(key);
    follow_local_queue(key);
    sample(key, now);
  }
}

void AdmissionFairSharing::weigh(const api::LocalQueue& queue) {
  std::shared_ptr<double>& usage = past_usages_[queue.meta.key];
  if (!usage) usage = std::make_shared<double>();
  *usage = ledger_.value().usage(queue.meta.key, queue.spec.weight);
  ++changes_;
}

void AdmissionFairSharing::note_change(const ObjectKey& local_queue) {
  const api::LocalQueue* queue = catalog_.local_queues.find(local_queue);
  if (queue == nullptr) return;
  weigh(*queue);
  stale_.local_queues.insert(local_queue);
  if (!queue->spec.cluster_queue.empty()) dirty_.insert(queue->spec.cluster_queue);
}

UsageLedger::Amounts AdmissionFairSharing::running_in(const ObjectKey& local_queue) const {
  UsageLedger::Amounts running;
  const QueueCounts& counts = quota_.local_queue_counts(local_queue);
  for (const auto& [key, total] : ledger_->rules().counts_reservations ? counts.reservation : counts.usage)
    running[key.resource] += in_whole_units(key.resource, total);
  return running;
}

double AdmissionFairSharing::past_usage(const ObjectKey& local_queue) const {
  const auto found = past_usages_.find(local_queue);
  return found == past_usages_.end() ? 0 : *found->second;
}

std::optional<api::Consumption> AdmissionFairSharing::consumption(const ObjectKey& local_queue) const {
  return ledger_ ? ledger_->consumption(local_queue) : std::nullopt;
}

}  // namespace berth::cache
