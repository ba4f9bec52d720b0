// Which Workloads QueueState accounts for again when one of the objects that govern them changes.
#include <algorithm>
#include <iterator>
#include <vector>

#include "cache/context.h"

namespace berth::cache {
namespace {

using api::ObjectKey;

// Whether the object came, went, began to be deleted or had its spec changed. Most updates are of status alone.
template <typename Object>
bool matters(const Object* before, const Object* after) {
  return !before || !after || before->spec != after->spec || before->meta.deleted != after->meta.deleted;
}

template <typename Object>
const ObjectKey& key_of(const Object* before, const Object* after) {
  return (after ? after : before)->meta.key;
}

}  // namespace

void QueueState::follow(const api::ResourceFlavor* before, const api::ResourceFlavor* after) {
  if (!matters(before, after)) return;
  update_active_conditions();
  update_autoscaled_flavors();
  retry_queues_with(key_of(before, after).name);
}

void QueueState::follow(const api::ClusterQueue* before, const api::ClusterQueue* after) {
  if (!matters(before, after)) return;
  const Name& name = key_of(before, after).name;
  ++reservation_edits_;
  before == nullptr ? quota_.add_queue(*after) : quota_.rebuild(catalog_);
  note_quota_edit();
  active_conditions_.erase(name);
  if (after != nullptr) active_conditions_[name] = active_condition_of(*after, catalog_, quota_.current());
  reaccount_cluster_queue(name);
}

void QueueState::follow(const api::LocalQueue* before, const api::LocalQueue* after) {
  if (!matters(before, after)) return;
  if (before != nullptr) {
    const auto listed = local_queues_of_.find(before->spec.cluster_queue);
    listed->second.erase(before->meta.key);
    if (listed->second.empty()) local_queues_of_.erase(listed);
  }
  if (after != nullptr) local_queues_of_[after->spec.cluster_queue].insert(after->meta.key);
  fair_sharing_.follow_local_queue(key_of(before, after));
  after != nullptr ? run_times_.open(after->meta.key, after->run_times) : run_times_.close(before->meta.key);
  reaccount_local_queue(key_of(before, after));
  const api::ObjectKey status{key_of(before, after).ns, api::ClusterAutoscalerStatus::only_name};
  if (catalog_.autoscaler_statuses.find(status) != nullptr) update_autoscaled_flavors();
}

void QueueState::follow(const api::Cohort* before, const api::Cohort* after) {
  if (!matters(before, after)) return;
  before == nullptr ? quota_.add_cohort(*after, catalog_) : quota_.rebuild(catalog_);
  note_quota_edit();
  // Only a cycle makes a cohort's queues inactive, and a new Cohort ends none.
  if (before != nullptr || quota_.current().leads_into_cycle(after->meta.key.name)) update_active_conditions();
}

void QueueState::follow(const api::AdmissionCheck* before, const api::AdmissionCheck* after) {
  if (matters(before, after)) update_active_conditions();
}

void QueueState::follow(const api::ProvisioningRequestConfig* before, const api::ProvisioningRequestConfig* after) {
  if (!matters(before, after)) return;
  for (const auto& [key, queue] : catalog_.cluster_queues) {
    if (!queue->spec.checks.empty()) retry_cluster_queue(key.name);
  }
}

void QueueState::follow(const api::Topology* before, const api::Topology* after) {
  if (!matters(before, after)) return;
  update_active_conditions();
  for (const auto& [key, queue] : catalog_.cluster_queues) {
    if (catalog_.has_topology(*queue)) retry_cluster_queue(key.name);
  }
}

void QueueState::follow(const api::RuntimeClass* before, const api::RuntimeClass* after) {
  if (!matters(before, after)) return;
  forget_demands([&](const api::Workload& workload) {
    return std::ranges::any_of(workload.pod_sets, [&](const api::PodSet& pod_set) {
      return pod_set.pod_template->runtime_class == key_of(before, after).name;
    });
  });
}

void QueueState::follow(const api::LimitRange* before, const api::LimitRange* after) {
  if (!matters(before, after)) return;
  forget_demands([&](const api::Workload& workload) { return workload.meta.key.ns == key_of(before, after).ns; });
}

void QueueState::follow(const api::ResourceClaimTemplate* before, const api::ResourceClaimTemplate* after) {
  if (!matters(before, after)) return;
  const ObjectKey& key = key_of(before, after);
  forget_demands([&](const api::Workload& workload) {
    return workload.meta.key.ns == key.ns && std::ranges::any_of(workload.pod_sets, [&](const api::PodSet& pod_set) {
             const auto& claims = pod_set.pod_template->pod.rules().resource_claims;
             return std::ranges::count(claims, key.name, &api::PodResourceClaim::template_name) > 0;
           });
  });
}

void QueueState::update(const Ptr<api::DeviceClass>& before, const Ptr<api::DeviceClass>& after) {
  if (catalog_.device_charges.set(key_of(before.get(), after.get()).name, after))
    forget_demands([](const api::Workload& /*workload*/) { return true; });
}

void QueueState::update(const Ptr<api::ResourceSlice>& before, const Ptr<api::ResourceSlice>& after) {
  if (catalog_.device_charges.set(key_of(before.get(), after.get()).name, after))
    forget_demands(&api::Workload::has_resource_claims);
}

void QueueState::follow(const api::Namespace* before, const api::Namespace* after) {
  if (before != nullptr && after != nullptr && before->meta.labels == after->meta.labels) return;
  for (const auto& [key, members] : by_local_queue_) {
    if (key.ns == key_of(before, after).name) reaccount_local_queue(key);
  }
}

void QueueState::follow(const api::ClusterAutoscalerStatus* before, const api::ClusterAutoscalerStatus* after) {
  if (before == nullptr || after == nullptr) update_autoscaled_flavors();
}

void QueueState::follow(const api::NodePool* before, const api::NodePool* after) {
  if (matters(before, after)) update_autoscaled_flavors();
}

void QueueState::update_autoscaled_flavors() {
  const std::set<Name> before = std::exchange(catalog_.autoscaled_flavors, catalog_.find_autoscaled_flavors());
  std::vector<Name> changed;
  std::ranges::set_symmetric_difference(before, catalog_.autoscaled_flavors, std::back_inserter(changed));
  for (const Name& flavor : changed) retry_queues_with(flavor);
  autoscaling_has_changed_ |= !changed.empty();
}

void QueueState::retry_queues_with(const Name& flavor) {
  for (const auto& [key, queue] : catalog_.cluster_queues) {
    if (std::ranges::count(queue->spec.flavors(), flavor) > 0) retry_cluster_queue(key.name);
  }
}

// No hint tells when a request comes within what its queue could ever have, or goes beyond that.
void QueueState::note_quota_edit() {
  history_.note_quota_edit();
  pending_.activate_all({});
}

void QueueState::update_active_conditions() {
  for (const auto& [key, queue] : catalog_.cluster_queues) {
    ActiveCondition now = active_condition_of(*queue, catalog_, quota_.current());
    ActiveCondition& known = active_conditions_.at(key.name);
    if (known == now) continue;
    known = std::move(now);
    // Only an active queue's Workloads can be preempted, so others may have new victims.
    quota_.note_freed(key.name);
    reaccount_cluster_queue(key.name);
  }
}

// The Workloads are accounted for again, since their equivalence depends on whether a flavor has a Topology.
void QueueState::retry_cluster_queue(const Name& queue) {
  quota_.note_freed(queue);
  reaccount_cluster_queue(queue);
  pending_.activate_all(queue);
}

// The Workloads that hold quota become stale too, since a queue that stops may evict them.
void QueueState::reaccount_local_queue(const ObjectKey& local_queue) {
  stale_.local_queues.insert(local_queue);
  const auto found = by_local_queue_.find(local_queue);
  if (found == by_local_queue_.end()) return;
  // The order must not depend on addresses, so that the same input leads to the same writes.
  std::vector<WorkloadInfo*> members(found->second.begin(), found->second.end());
  std::erase_if(members, [](const WorkloadInfo* info) { return info->workload->status.is_finished(); });
  std::ranges::sort(members, {}, [](const WorkloadInfo* info) { return info->key().name.hash(); });
  for (WorkloadInfo* info : members) {
    reaccount(*info);
    stale_.workloads.push_back(info->key());
  }
}

void QueueState::reaccount_cluster_queue(const Name& queue) {
  ++quota_.forecast_generation_;
  stale_.cluster_queues.insert(queue);
  if (const auto found = local_queues_of_.find(queue); found != local_queues_of_.end()) {
    for (const ObjectKey& local_queue : found->second) reaccount_local_queue(local_queue);
  }
  // The LocalQueue of a Workload that holds quota may be gone, or lead elsewhere by now.
  for (const auto& [order, info] : quota_.reserving(queue)) stale_.workloads.push_back(info->key());
}

// Each Workload leaves its queue and joins it again, since it may fit the nodes differently with an unchanged hash.
void QueueState::forget_demands(const std::function<bool(const api::Workload&)>& is_affected) {
  ++quota_.forecast_generation_;
  for (auto& [key, info] : workloads_) {
    if (!info.demand || !is_affected(*info.workload)) continue;
    info.demand.reset();
    if (info.assumed) continue;
    account(info, {});
    reaccount(info);
  }
}

}  // namespace berth::cache
