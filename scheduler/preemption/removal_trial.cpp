#include "scheduler/preemption/removal_trial.h"

#include <algorithm>
#include <unordered_set>

namespace berth::scheduler {
namespace {

using cache::PodPlacement;
using cache::WorkloadInfo;
using UsageState = cache::Accounting::UsageState;

// When the pod should be gone. Empty for one that stays, or frees nothing since its place is held for a replacement.
std::optional<Time> due_out(const api::Pod& pod, const cache::QueueState& queues, cache::NodeState& nodes, Time now) {
  if (pod.workload.empty()) return !pod.meta.deleted && nodes.is_assumed_evicted(pod) ? now : pod.meta.deleted;
  const api::ObjectKey key{pod.meta.key.ns, pod.workload};
  if (cache::Gang* gang = nodes.gangs().find(key)) {
    const cache::GangPodSet* set = gang->find(pod.pod_set);
    return set == nullptr || set->live + std::ssize(set->placeholders) >= set->count ? pod.meta.deleted : std::nullopt;
  }
  const WorkloadInfo* entry = queues.find(key);
  if (pod.meta.deleted || entry == nullptr) return pod.meta.deleted;
  if (const api::Condition* evicted = entry->workload->status.conditions.if_true(api::condition::evicted)) {
    return evicted->since;
  }
  if (entry->accounting.usage_state != UsageState::Evicting) return std::nullopt;
  return entry->workload->meta.deleted.value_or(now);
}

}  // namespace

LeavingPods::LeavingPods(const cache::QueueState& queues, cache::NodeState& nodes, Time now, Duration patience) {
  for (const cache::NodeId node : nodes.nodes_with_leaving_pods()) {
    for (const api::PodPtr& pod : nodes.cluster()[node].pods) {
      const std::optional<Time> due = due_out(*pod, queues, nodes, now);
      if (!due) continue;
      const Time given_up = *due + patience;
      (given_up < now ? overdue : leaving).push_back({pod, node});
      if (given_up >= now) next_overdue = std::min(given_up, next_overdue.value_or(given_up));
    }
  }
  // An object's times are whole seconds.
  if (next_overdue) *next_overdue += std::chrono::seconds{1};
}

void seat_nominees(const cache::Nomination& claim, cache::Cluster& cluster) {
  for (const cache::Nominee& nominee : claim.nominees) {
    if (const cache::NodeInfo* node = cluster.find(nominee.node)) cluster.nominate(nominee.pod, node->id);
  }
}

void unseat_nominees(const cache::Nomination& claim, cache::Cluster& cluster) {
  for (const cache::Nominee& nominee : claim.nominees) cluster.clear_nomination(nominee.pod->meta.key);
}

RemovalTrial::RemovalTrial(cache::QueueState& queues, cache::NodeState* nodes, Time now, Duration patience)
    : nodes_(nodes), quota_(queues.projected_quota()) {
  if (nodes == nullptr) return;
  LeavingPods leaving_pods(queues, *nodes, now, patience);
  leaving_ = std::move(leaving_pods.leaving);
  next_overdue_ = leaving_pods.next_overdue;
  pods_.emplace(nodes->cluster());
  take_off(leaving_);
  keep_charged(queues, leaving_pods.overdue);
}

RemovalTrial::~RemovalTrial() {
  for (const cache::Nomination* claim : withdrawn_) seat_nominees(*claim, nodes_->cluster());
}

// The outlook counts on every eviction to end.
void RemovalTrial::keep_charged(const cache::QueueState& queues, std::span<const PodPlacement> overdue) {
  std::unordered_set<const WorkloadInfo*> charged;
  for (const auto& [pod, node] : overdue) {
    const WorkloadInfo* entry = queues.find({pod->meta.key.ns, pod->workload});
    if (entry == nullptr || entry->accounting.usage_state != UsageState::Evicting || !charged.insert(entry).second)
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

// Those of its pods that are leaving anyway are off their nodes by now.
RemovalTrial::Tenant& RemovalTrial::tenant_of(const WorkloadInfo& entry) {
  const auto [found, unknown] = tenants_.try_emplace(&entry);
  if (unknown && nodes_ != nullptr) found->second.placements = nodes_->gangs().placements_of(entry.workload->meta.key);
  return found->second;
}

std::span<const PodPlacement> RemovalTrial::placements_of(const WorkloadInfo& holder) {
  return tenant_of(holder).placements;
}

void RemovalTrial::evict(const WorkloadInfo& holder) {
  quota_.release(holder.accounting.cluster_queue, holder.accounting.usage);
  if (nodes_ == nullptr) return;
  tenant_of(holder).evicted = true;
  take_off(placements_of(holder));
  if (!holder.nomination) return;
  unseat_nominees(*holder.nomination, nodes_->cluster());
  withdrawn_.push_back(holder.nomination.get());
}

void RemovalTrial::reprieve(const WorkloadInfo& holder) {
  quota_.charge(holder.accounting.cluster_queue, holder.accounting.usage);
  if (nodes_ == nullptr) return;
  tenant_of(holder).evicted = false;
  put_back(placements_of(holder));
  if (!holder.nomination) return;
  seat_nominees(*holder.nomination, nodes_->cluster());
  std::erase(withdrawn_, holder.nomination.get());
}

std::vector<PodPlacement> RemovalTrial::absent() const {
  std::vector<PodPlacement> all = leaving_;
  for (const auto& [entry, holder] : tenants_) {
    if (holder.evicted) all.insert(all.end(), holder.placements.begin(), holder.placements.end());
  }
  return all;
}

}  // namespace berth::scheduler
