// How QueueState keeps the ledger of admission fair sharing.

#include "cache/context.h"

namespace berth::cache {

using api::ObjectKey;

// For the whole request, even if only part of it is admitted.
void QueueState::charge_penalty(const WorkloadInfo& entry) {
  const ObjectKey& lane = entry.accounting.queued.value().local_queue;
  if (!ledger_ || lane.name.empty()) return;
  const api::Workload& workload = *entry.workload;
  const api::ClusterQueue& queue = *catalog_.cluster_queues.named(entry.accounting.cluster_queue);
  UsageLedger::Amounts request;
  for (std::size_t i = 0; i < workload.pod_sets.size(); ++i) {
    for (const auto& [resource, amount] : entry.demand.value().per_pod[i]) {
      if (!queue.spec.covers(resource)) continue;
      request[resource] += in_whole_units(resource, api::Total{amount} * workload.needed(workload.pod_sets[i]));
    }
  }
  ledger_->charge_penalty(lane, workload.meta.key.name, request);
}

// A Workload that is evicted before it is admitted keeps its penalty: it will be back.
void QueueState::follow_penalty(const WorkloadInfo& entry) {
  if (!ledger_ || entry.assumed) return;
  const api::Workload& workload = *entry.workload;
  const api::WorkloadStatus& status = workload.status;
  const ObjectKey queue = local_queue_of(workload);
  if (entry.accounting.phase == Accounting::Phase::Admitted) {
    const Time admitted = status.conditions.find(api::condition::admitted)->since;
    if (ledger_->settle_penalty(queue, workload.meta.key.name, running_in(queue), admitted)) usage_changed(queue);
  } else if (status.is_finished() || (status.reservation() == nullptr && (!workload.active || !status.is_evicted()))) {
    drop_penalty(workload);
  }
}

void QueueState::drop_penalty(const api::Workload& workload) {
  const ObjectKey queue = local_queue_of(workload);
  if (ledger_ && ledger_->drop_penalty(queue, workload.meta.key.name)) usage_changed(queue);
}

std::optional<Time> QueueState::sample_usage(const ObjectKey& local_queue, Time now) {
  if (!ledger_) return std::nullopt;
  if (const auto due = ledger_->next_sample(local_queue); due && *due <= now) {
    ledger_->sample(local_queue, running_in(local_queue), now);
    usage_changed(local_queue);
  }
  return ledger_->next_sample(local_queue);
}

void QueueState::reload_usage(Time now) {
  if (!ledger_) return;
  for (const auto& [key, queue] : catalog_.local_queues) {
    ledger_->close(key);
    ledger_->open(key, queue->status.consumption);
    usage_changed(key);
    sample_usage(key, now);
  }
}

void QueueState::usage_changed(const ObjectKey& local_queue) {
  const api::LocalQueue* queue = catalog_.local_queues.find(local_queue);
  if (!ledger_ || queue == nullptr) return;
  events_.local_queues.insert(local_queue);
  stirred_.insert(queue->spec.cluster_queue);
}

UsageLedger::Amounts QueueState::running_in(const ObjectKey& local_queue) const {
  UsageLedger::Amounts running;
  for (const auto& [key, total] : local_queue_counts(local_queue).usage)
    running[key.resource] += in_whole_units(key.resource, total);
  return running;
}

double QueueState::past_usage(const ObjectKey& local_queue) const {
  const api::LocalQueue* queue = catalog_.local_queues.find(local_queue);
  return ledger_ ? ledger_->usage(local_queue, queue == nullptr ? 1 : queue->spec.weight) : 0;
}

std::optional<api::Consumption> QueueState::consumption(const ObjectKey& local_queue) const {
  return ledger_ ? ledger_->consumption(local_queue) : std::nullopt;
}

}  // namespace berth::cache
