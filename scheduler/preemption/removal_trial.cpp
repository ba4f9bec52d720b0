#include "scheduler/preemption/removal_trial.h"

#include <algorithm>
#include <unordered_set>

#include "scheduler/holds/hold_ledger.h"

namespace berth::scheduler {
namespace {

using cache::PodPlacement;
using cache::WorkloadInfo;
using UsageState = cache::Accounting::UsageState;

// When the pod should be gone and its room free. Empty if that is not going to happen. The pods of an evicted Workload
// count too, although their job has yet to delete them.
std::optional<Time> due_out(const api::Pod& pod, const SchedulingContext& context) {
  const api::ObjectKey workload{pod.meta.key.ns, pod.workload};
  const bool awaits_its_job = !pod.workload.empty() && !pod.meta.deleted && !context.nodes.gangs().is_open(workload);
  if (!awaits_its_job)
    return context.nodes.will_free_room(pod) ? std::optional(pod.meta.deleted.value_or(context.now)) : std::nullopt;
  const WorkloadInfo* entry = context.queues.owner_of(workload);
  if (entry == nullptr) return std::nullopt;
  if (const api::Condition* evicted = entry->workload->status.conditions.if_true(api::condition::evicted))
    return evicted->since;
  if (entry->accounting.usage_state != UsageState::Evicting) return std::nullopt;
  return entry->workload->meta.deleted.value_or(context.now);
}

}  // namespace

LeavingPods::LeavingPods(const SchedulingContext& context) {
  for (const cache::NodeId node : context.nodes.nodes_with_leaving_pods()) {
    for (const api::PodPtr& pod : context.nodes.cluster()[node].pods) {
      const std::optional<Time> due = due_out(*pod, context);
      if (!due) continue;
      const Time given_up = *due + context.config.scheduler.replan_timeout;
      (given_up < context.now ? overdue : leaving).push_back({pod, node});
      if (given_up >= context.now) next_overdue = earliest({next_overdue, given_up});
    }
  }
  // An object's times are whole seconds.
  if (next_overdue) *next_overdue += std::chrono::seconds{1};
}

RemovalTrial::RemovalTrial(const SchedulingContext& context, bool on_nodes)
    : context_(context), quota_(context.queues.quota().projected()) {
  if (!on_nodes) return;
  LeavingPods leaving_pods(context);
  leaving_ = std::move(leaving_pods.leaving);
  next_overdue_ = leaving_pods.next_overdue;
  pods_.emplace(context.nodes.cluster());
  take_off(leaving_);
  keep_charged(context.queues, leaving_pods.overdue);
}

RemovalTrial::~RemovalTrial() {
  for (const auto& [entry, record] : records_) nominate_all(record.withdrawn, context_.nodes.cluster());
}

// The projected quota assumes that every eviction ends, so a Workload with overdue pods must be charged again.
void RemovalTrial::keep_charged(const cache::QueueState& queues, std::span<const PodPlacement> overdue) {
  std::unordered_set<const WorkloadInfo*> charged;
  for (const auto& [pod, node] : overdue) {
    const WorkloadInfo* entry = queues.owner_of(*pod);
    if (entry == nullptr || entry->accounting.usage_state != UsageState::Evicting || entry->accounting.is_moving ||
        !charged.insert(entry).second)
      continue;
    quota_.charge(entry->accounting.cluster_queue, entry->accounting.usage);
  }
}

void RemovalTrial::take_off(std::span<const PodPlacement> pods) {
  for (const auto& [pod, node] : pods) pods_->remove_pod(pod, node);
}

void RemovalTrial::put_back(std::span<const PodPlacement> pods) {
  for (const auto& [pod, node] : pods) pods_->add_pod(pod, node);
}

// The record leaves out the Workload's leaving pods, which are off their nodes by now.
RemovalTrial::Removed& RemovalTrial::record_of(const WorkloadInfo& entry) {
  const auto [found, unknown] = records_.try_emplace(&entry);
  if (unknown && pods_) found->second.placements = context_.nodes.gangs().placements_of(entry.gang());
  return found->second;
}

std::span<const PodPlacement> RemovalTrial::placements_of(const WorkloadInfo& victim) {
  return record_of(victim).placements;
}

void RemovalTrial::evict(const WorkloadInfo& victim) {
  quota_.release(victim.accounting.cluster_queue, victim.accounting.usage);
  if (!pods_) return;
  record_of(victim).evicted = true;
  take_off(placements_of(victim));
  if (const Hold* hold = victim.nomination ? context_.holds.find(HoldKind::Preemptor, victim.key()) : nullptr)
    record_of(victim).withdrawn = withdraw_all(hold->nominees, context_.nodes.cluster());
}

void RemovalTrial::reprieve(const WorkloadInfo& victim) {
  quota_.charge(victim.accounting.cluster_queue, victim.accounting.usage);
  if (!pods_) return;
  record_of(victim).evicted = false;
  put_back(placements_of(victim));
  nominate_all(std::exchange(record_of(victim).withdrawn, {}), context_.nodes.cluster());
}

void RemovalTrial::shrink(const WorkloadInfo& victim, const Shrink& shrink) {
  quota_.release(victim.accounting.cluster_queue, freed_by(shrink, victim));
  if (pods_) take_off(shrink.given_up);
}

void RemovalTrial::reprieve(const WorkloadInfo& victim, const Shrink& shrink) {
  quota_.charge(victim.accounting.cluster_queue, freed_by(shrink, victim));
  if (pods_) put_back(shrink.given_up);
}

std::vector<PodPlacement> RemovalTrial::absent() const {
  std::vector<PodPlacement> all = leaving_;
  for (const auto& [entry, record] : records_) {
    if (record.evicted) all.insert(all.end(), record.placements.begin(), record.placements.end());
  }
  return all;
}

}  // namespace berth::scheduler
