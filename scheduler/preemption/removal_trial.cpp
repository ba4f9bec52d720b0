#include "scheduler/preemption/removal_trial.h"

#include <algorithm>
#include <unordered_set>

namespace berth::scheduler {
namespace {

using cache::Footing;
using cache::WorkloadEntry;
using Tenure = cache::Filing::Tenure;

// When the pod should be gone. Empty for one that stays, or frees nothing since its place is held for a replacement.
std::optional<Time> due_out(const api::Pod& pod, const cache::QueueState& queues, cache::NodeState& nodes, Time now) {
  if (pod.workload.empty()) return !pod.meta.deleted && nodes.is_doomed(pod) ? now : pod.meta.deleted;
  const api::ObjectKey key{pod.meta.key.ns, pod.workload};
  if (cache::Gang* gang = nodes.rooms().find(key)) {
    const cache::HeldSet* set = gang->find(pod.pod_set);
    return set == nullptr || set->live + std::ssize(set->places) >= set->count ? pod.meta.deleted : std::nullopt;
  }
  const WorkloadEntry* entry = queues.find(key);
  if (pod.meta.deleted || entry == nullptr) return pod.meta.deleted;
  if (const api::Condition* evicted = entry->workload->status.conditions.if_true(api::condition::evicted)) {
    return evicted->since;
  }
  if (entry->filing.tenure != Tenure::Leaving) return std::nullopt;
  return entry->workload->meta.deleted.value_or(now);
}

}  // namespace

Leavers::Leavers(const cache::QueueState& queues, cache::NodeState& nodes, Time now, Duration patience) {
  for (const cache::NodeId node : nodes.nodes_with_leavers()) {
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

void seat_nominees(const cache::Claim& claim, cache::Cluster& cluster) {
  for (const cache::Nominee& nominee : claim.nominees) {
    if (const cache::NodeInfo* node = cluster.find(nominee.node)) cluster.nominate(nominee.pod, node->id);
  }
}

void unseat_nominees(const cache::Claim& claim, cache::Cluster& cluster) {
  for (const cache::Nominee& nominee : claim.nominees) cluster.clear_nomination(nominee.pod->meta.key);
}

Departures::Departures(cache::QueueState& queues, cache::NodeState* nodes, Time now, Duration patience)
    : nodes_(nodes), quota_(queues.outlook()) {
  if (nodes == nullptr) return;
  Leavers leavers(queues, *nodes, now, patience);
  leaving_ = std::move(leavers.leaving);
  next_overdue_ = leavers.next_overdue;
  pods_.emplace(nodes->cluster());
  take_off(leaving_);
  keep_charged(queues, leavers.overdue);
}

Departures::~Departures() {
  for (const cache::Claim* claim : withdrawn_) seat_nominees(*claim, nodes_->cluster());
}

// The outlook counts on every eviction to end.
void Departures::keep_charged(const cache::QueueState& queues, std::span<const Footing> overdue) {
  std::unordered_set<const WorkloadEntry*> charged;
  for (const auto& [pod, node] : overdue) {
    const WorkloadEntry* entry = queues.find({pod->meta.key.ns, pod->workload});
    if (entry == nullptr || entry->filing.tenure != Tenure::Leaving || !charged.insert(entry).second) continue;
    quota_.charge(entry->filing.cluster_queue, entry->filing.usage);
  }
}

void Departures::take_off(std::span<const Footing> pods) {
  for (const auto& [pod, node] : pods) pods_->remove_pod(pod, node);
}

void Departures::put_back(std::span<const Footing> pods) {
  for (const auto& [pod, node] : pods) pods_->add_pod(pod, node);
}

// Those of its pods that are leaving anyway are off their nodes by now.
Departures::Tenant& Departures::tenant_of(const WorkloadEntry& entry) {
  const auto [found, unknown] = tenants_.try_emplace(&entry);
  if (unknown && nodes_ != nullptr) found->second.footings = nodes_->rooms().footings_of(entry.workload->meta.key);
  return found->second;
}

std::span<const Footing> Departures::footings_of(const WorkloadEntry& tenant) { return tenant_of(tenant).footings; }

void Departures::evict(const WorkloadEntry& tenant) {
  quota_.release(tenant.filing.cluster_queue, tenant.filing.usage);
  if (nodes_ == nullptr) return;
  tenant_of(tenant).evicted = true;
  take_off(footings_of(tenant));
  if (!tenant.claim) return;
  unseat_nominees(*tenant.claim, nodes_->cluster());
  withdrawn_.push_back(tenant.claim.get());
}

void Departures::reprieve(const WorkloadEntry& tenant) {
  quota_.charge(tenant.filing.cluster_queue, tenant.filing.usage);
  if (nodes_ == nullptr) return;
  tenant_of(tenant).evicted = false;
  put_back(footings_of(tenant));
  if (!tenant.claim) return;
  seat_nominees(*tenant.claim, nodes_->cluster());
  std::erase(withdrawn_, tenant.claim.get());
}

std::vector<Footing> Departures::absent() const {
  std::vector<Footing> all = leaving_;
  for (const auto& [entry, tenant] : tenants_) {
    if (tenant.evicted) all.insert(all.end(), tenant.footings.begin(), tenant.footings.end());
  }
  return all;
}

}  // namespace berth::scheduler
