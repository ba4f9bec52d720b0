#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cache/nodes/scheduler_cache.h"

namespace berth::scheduler {

// Usage that a check of a namespace's ResourceQuotas may leave out.
struct ResourceQuotaCredit {
  // The pods and placeholders that will be gone.
  std::span<const cache::PodPlacement> departed;
  // A ResourceQuota's status still counts a pod for a moment after it has gone. Set this for a preemptor that has
  // already evicted for that quota, so that it does not evict again meanwhile.
  bool ignores_status = false;
};

// Compares unequal to an earlier one if the namespace's ResourceQuotas may now let other pods be created.
class ResourceQuotaState {
 public:
  ResourceQuotaState() = default;
  ResourceQuotaState(const cache::NodeState& state, const Name& ns);

  bool operator==(const ResourceQuotaState&) const = default;

 private:
  std::vector<std::shared_ptr<const api::ResourceQuota>> quotas_;
  // By ceiling.
  std::vector<api::Total> used_;
  std::size_t gangs_ = 0;
};

bool has_resource_quota(const cache::NodeState& state, const Name& ns);
// Whether a gang or a hold counts on pods in the namespace that do not exist yet.
bool awaits_pods(const cache::NodeState& state, const Name& ns);

// Why a ResourceQuota would refuse some of the Workload's pods, once the pods of all gangs and holds exist.
std::optional<cache::Cause> resource_quota_refusal(const cache::NodeState& state, const api::Workload& workload,
                                                   std::span<const cache::PodSetShape> pod_sets,
                                                   const ResourceQuotaCredit& credit = {});

}  // namespace berth::scheduler
