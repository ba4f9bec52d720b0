#pragma once

#include <cstdint>
#include <unordered_map>

#include "api/core/resource_quota.h"
#include "api/kueue/workload.h"

namespace berth::cache {

// The usage that ResourceQuotas count: pods that have not ended, bound or not, whoever schedules them.
class NamespaceUsage {
 public:
  // A `sign` of 1 adds the pod, and -1 takes it out again.
  void count(const api::Pod& pod, int sign);

  const api::PodLoad& in_namespace(const Name& ns) const;
  std::int32_t members(const api::ObjectKey& workload, const Name& pod_set) const;
  // The pods that a StatefulSet or a LeaderWorkerSet has made for the Workload, and that wait behind their gate.
  const api::PodLoad& gated_for(const api::Workload& workload) const;

  static bool counts_alike(const api::Pod& before, const api::Pod& after);

 private:
  std::unordered_map<Name, api::PodLoad> by_namespace_;
  std::unordered_map<api::ObjectKey, NameMap<std::int32_t>> by_workload_;
  // By the name of the StatefulSet, or of the LeaderWorkerSet and its group.
  std::unordered_map<api::ObjectKey, api::PodLoad> gated_;
};

}  // namespace berth::cache
