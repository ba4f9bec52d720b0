// How QueueState follows changes to the objects around the Workloads.

#include <algorithm>

#include "cache/context.h"

namespace berth::cache {
namespace {

using api::ObjectKey;

// Whether the object came, went, began to be deleted or had its spec changed. Most updates are of status alone.
template <typename Object>
bool matters(const Ptr<Object>& before, const Ptr<Object>& after) {
  return !before || !after || before->spec != after->spec || before->meta.deleted != after->meta.deleted;
}

template <typename Object>
const ObjectKey& key_of(const Ptr<Object>& before, const Ptr<Object>& after) {
  return (after ? after : before)->meta.key;
}

}  // namespace

void QueueState::update(const Ptr<api::ResourceFlavor>& before, const Ptr<api::ResourceFlavor>& after) {
  catalog_.flavors.update(before, after);
  if (!matters(before, after)) return;
  review_activities();
  for (const auto& [key, queue] : catalog_.cluster_queues) {
    if (std::ranges::count(queue->spec.flavors(), key_of(before, after).name) > 0) review_line(key.name);
  }
}

void QueueState::update(const Ptr<api::ClusterQueue>& before, const Ptr<api::ClusterQueue>& after) {
  catalog_.cluster_queues.update(before, after);
  if (!matters(before, after)) return;
  const Name& name = key_of(before, after).name;
  rebuild_quota();
  cluster_queues_[name].active_condition =
      after ? std::optional(active_condition_of(*after, catalog_, quota_)) : std::nullopt;
  review_members_of_cluster_queue(name);
  wake_all_in(name);
  if (!after && cluster_queue_counts(name) == QueueCounts{}) cluster_queues_.erase(name);
}

void QueueState::update(const Ptr<api::LocalQueue>& before, const Ptr<api::LocalQueue>& after) {
  catalog_.local_queues.update(before, after);
  if (!matters(before, after)) return;
  const ObjectKey& key = key_of(before, after);
  if (ledger_ && after) ledger_->open(key, after->status.consumption);
  if (ledger_ && !after) ledger_->close(key);
  review_members(key);
  usage_changed(key);
}

void QueueState::update(const Ptr<api::Cohort>& before, const Ptr<api::Cohort>& after) {
  catalog_.cohorts.update(before, after);
  if (!matters(before, after)) return;
  rebuild_quota();
  review_activities();
}

void QueueState::update(const Ptr<api::AdmissionCheck>& before, const Ptr<api::AdmissionCheck>& after) {
  catalog_.checks.update(before, after);
  if (matters(before, after)) review_activities();
}

void QueueState::update(const Ptr<api::Topology>& before, const Ptr<api::Topology>& after) {
  catalog_.topologies.update(before, after);
  if (!matters(before, after)) return;
  review_activities();
  for (const auto& [key, queue] : catalog_.cluster_queues) {
    if (catalog_.has_topology(*queue)) review_line(key.name);
  }
}

void QueueState::update(const Ptr<api::WorkloadPriorityClass>& before, const Ptr<api::WorkloadPriorityClass>& after) {
  catalog_.workload_priority_classes.update(before, after);
}

void QueueState::update(const Ptr<api::PriorityClass>& before, const Ptr<api::PriorityClass>& after) {
  catalog_.priority_classes.update(before, after);
}

void QueueState::update(const Ptr<api::RuntimeClass>& before, const Ptr<api::RuntimeClass>& after) {
  catalog_.runtime_classes.update(before, after);
  if (!matters(before, after)) return;
  forget_demands([&](const api::Workload& workload) {
    return std::ranges::any_of(workload.pod_sets, [&](const api::PodSet& pod_set) {
      return pod_set.pod_template->runtime_class == key_of(before, after).name;
    });
  });
}

void QueueState::update(const Ptr<api::LimitRange>& before, const Ptr<api::LimitRange>& after) {
  catalog_.update_limit_range(before, after);
  if (!matters(before, after)) return;
  forget_demands([&](const api::Workload& workload) { return workload.meta.key.ns == key_of(before, after).ns; });
}

void QueueState::update(const Ptr<api::Namespace>& before, const Ptr<api::Namespace>& after) {
  catalog_.namespaces.update(before, after);
  if (before && after && before->meta.labels == after->meta.labels) return;
  for (const auto& [key, queue] : local_queues_) {
    if (key.ns == key_of(before, after).name) review_members(key);
  }
}

// Any tree may have gained quota, whether from the object that changed or from one that left it for another.
void QueueState::rebuild_quota() {
  history_.note_quota_edit();
  ++upheavals_;
  quota_.rebuild(catalog_);
  outlook_.rebuild(catalog_);
  for (const auto& [name, queue] : cluster_queues_) {
    if (!queue.lanes.empty()) note_quota_freed(name);
  }
}

void QueueState::review_activities() {
  for (const auto& [key, queue] : catalog_.cluster_queues) {
    ActiveCondition now = active_condition_of(*queue, catalog_, quota_);
    std::optional<ActiveCondition>& known = cluster_queues_.at(key.name).active_condition;
    if (known == now) continue;
    known = std::move(now);
    // Only an active queue's Workloads can be preempted.
    note_quota_freed(key.name);
    review_members_of_cluster_queue(key.name);
  }
}

// Whether a flavor has a Topology bears on the shapes, too.
void QueueState::review_line(const Name& queue) {
  note_quota_freed(queue);
  review_members_of_cluster_queue(queue);
  wake_all_in(queue);
}

// Holders are news too: a queue that stops may take their quota back.
void QueueState::review_members(const ObjectKey& local_queue) {
  events_.local_queues.insert(local_queue);
  const auto found = local_queues_.find(local_queue);
  if (found == local_queues_.end()) return;
  // In an order that does not depend on addresses, so that the same input leads to the same writes.
  std::vector<WorkloadInfo*> members(found->second.members.begin(), found->second.members.end());
  std::erase_if(members, [](const WorkloadInfo* entry) { return entry->workload->status.is_finished(); });
  std::ranges::sort(members, {}, [](const WorkloadInfo* entry) { return entry->workload->meta.key.name.hash(); });
  for (WorkloadInfo* entry : members) {
    reaccount(*entry);
    events_.workloads.push_back(entry->workload->meta.key);
  }
}

void QueueState::review_members_of_cluster_queue(const Name& queue) {
  ++upheavals_;
  events_.cluster_queues.insert(queue);
  for (const auto& [key, local] : catalog_.local_queues) {
    if (local->spec.cluster_queue == queue) review_members(key);
  }
  // A holder's LocalQueue may be gone, or lead elsewhere by now.
  for (const auto& [rank, entry] : reserving(queue)) events_.workloads.push_back(entry->workload->meta.key);
}

// The Workload leaves its line and joins it again, since even an unchanged shape may now fit the nodes differently.
void QueueState::forget_demands(const std::function<bool(const api::Workload&)>& affected) {
  ++upheavals_;
  for (auto& [key, entry] : workloads_) {
    if (!entry.demand || !affected(*entry.workload)) continue;
    entry.demand.reset();
    if (entry.assumed) continue;
    account(entry, {});
    reaccount(entry);
  }
}

}  // namespace berth::cache
