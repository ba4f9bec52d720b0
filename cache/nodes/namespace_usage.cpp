#include "cache/nodes/namespace_usage.h"

namespace berth::cache {

void NamespaceUsage::count(const api::Pod& pod, int sign) {
  api::PodLoad& load = by_namespace_[pod.meta.key.ns];
  load.add(pod, sign);
  if (load.empty()) by_namespace_.erase(pod.meta.key.ns);
  if (pod.workload.empty()) return;

  const auto workload = by_workload_.try_emplace({pod.meta.key.ns, pod.workload}).first;
  std::int32_t& members = workload->second[pod.pod_set];
  members += sign;
  if (members == 0) workload->second.erase(pod.pod_set);
  if (workload->second.empty()) by_workload_.erase(workload);
}

const api::PodLoad& NamespaceUsage::in_namespace(const Name& ns) const {
  static const api::PodLoad none;
  const auto found = by_namespace_.find(ns);
  return found == by_namespace_.end() ? none : found->second;
}

std::int32_t NamespaceUsage::members(const api::ObjectKey& workload, const Name& pod_set) const {
  const auto found = by_workload_.find(workload);
  return found == by_workload_.end() ? 0 : found->second.get(pod_set);
}

bool NamespaceUsage::counts_alike(const api::Pod& before, const api::Pod& after) {
  return before.workload == after.workload && before.pod_set == after.pod_set && before.requests == after.requests &&
         before.limits == after.limits;
}

}  // namespace berth::cache
