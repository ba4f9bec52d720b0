#include "cache/nodes/namespace_usage.h"

#include <fmt/core.h>

#include "api/keys.h"
#include "api/kueue/pod_parent.h"

namespace berth::cache {
namespace {

void add_load(auto& loads, const auto& key, const api::Pod& pod, int sign) {
  api::PodLoad& load = loads[key];
  load.add(pod, sign);
  if (load.empty()) loads.erase(key);
}

const api::PodLoad& load_of(const auto& loads, const auto& key) {
  static const api::PodLoad none;
  const auto found = loads.find(key);
  return found == loads.end() ? none : found->second;
}

// Empty unless the pod is a StatefulSet's, and is gated. A gated pod does not name its Workload yet.
Name gated_parent_of(const api::Pod& pod) {
  const auto& owner = pod.meta.controller;
  if (!pod.gated || !owner || !owner->is(api::parent_type::stateful_set.kind)) return {};
  const Name set = pod.meta.labels.get(api::label::lws_name);
  return set.empty() ? owner->name : fmt::format("{}/{}", set.str(), pod.meta.labels.get(api::label::lws_group).str());
}

}  // namespace

void NamespaceUsage::count(const api::Pod& pod, int sign) {
  const Name& ns = pod.meta.key.ns;
  add_load(by_namespace_, ns, pod, sign);
  if (const Name parent = gated_parent_of(pod); !parent.empty())
    add_load(gated_, api::ObjectKey{ns, parent}, pod, sign);
  if (pod.workload.empty()) return;

  const auto workload = by_workload_.try_emplace({pod.meta.key.ns, pod.workload}).first;
  std::int32_t& members = workload->second[pod.pod_set];
  members += sign;
  if (members == 0) workload->second.erase(pod.pod_set);
  if (workload->second.empty()) by_workload_.erase(workload);
}

const api::PodLoad& NamespaceUsage::in_namespace(const Name& ns) const { return load_of(by_namespace_, ns); }

const api::PodLoad& NamespaceUsage::gated_for(const api::Workload& workload) const {
  api::ObjectKey key{workload.meta.key.ns, {}};
  if (const auto& group = workload.group) {
    const bool has_groups =
        api::parent_type::of_annotation(group->parent_type.str()) == &api::parent_type::leader_worker_set;
    key.name = has_groups ? fmt::format("{}/{}", group->parent_name.str(), group->index) : group->parent_name;
  }
  return load_of(gated_, key);
}

std::int32_t NamespaceUsage::members(const api::ObjectKey& workload, const Name& pod_set) const {
  const auto found = by_workload_.find(workload);
  return found == by_workload_.end() ? 0 : found->second.get(pod_set);
}

bool NamespaceUsage::counts_alike(const api::Pod& before, const api::Pod& after) {
  return before.workload == after.workload && before.pod_set == after.pod_set && before.requests == after.requests &&
         before.limits == after.limits && before.scopes == after.scopes &&
         gated_parent_of(before) == gated_parent_of(after);
}

}  // namespace berth::cache
