#include "cache/quota/catalog.h"

#include <algorithm>

namespace berth::cache {

api::Labels implied_labels(const Name& ns) { return {{"kubernetes.io/metadata.name", ns}}; }

bool QueueCatalog::namespace_matches(const api::LabelSelector& selector, const Name& ns) const {
  const api::Namespace* found = namespaces.named(ns);
  return found != nullptr ? selector.matches(found->meta.labels) : selector.matches(implied_labels(ns));
}

api::LimitRanges QueueCatalog::limit_ranges_in(const Name& ns) const {
  const auto found = limit_ranges.find(ns);
  return found == limit_ranges.end() ? api::LimitRanges{} : found->second;
}

void QueueCatalog::update(const Ptr<api::LimitRange>& before, const Ptr<api::LimitRange>& after) {
  const api::ObjectKey& key = (after ? after : before)->meta.key;
  auto& ranges = limit_ranges[key.ns];
  std::erase_if(ranges, [&](const auto& range) { return range->meta.key == key; });
  if (after) {
    ranges.insert(std::ranges::find_if(ranges, [&](const auto& range) { return key < range->meta.key; }), after);
  }
  if (ranges.empty()) limit_ranges.erase(key.ns);
}

const api::PriorityClass* QueueCatalog::priority_class_of(const api::PodTemplate& pod) const {
  if (!pod.priority_class.empty()) return priority_classes.named(pod.priority_class);
  const api::PriorityClass* lowest = nullptr;
  for (const auto& [key, candidate] : priority_classes) {
    if (candidate->global_default && (lowest == nullptr || candidate->value < lowest->value)) lowest = candidate.get();
  }
  return lowest;
}

std::vector<api::PodResourceClaim> QueueCatalog::claims_to_come(const api::Pod& pod, const Name& ns) const {
  std::vector<api::PodResourceClaim> claims = pod.rules().resource_claims;
  for (api::PodResourceClaim& claim : claims) {
    if (const api::ResourceClaimTemplate* source = claim_templates.find({ns, claim.template_name}))
      claim.spec = source->spec;
  }
  return claims;
}

const api::Topology* QueueCatalog::topology_of(const Name& flavor) const {
  const api::ResourceFlavor* object = flavors.named(flavor);
  return object == nullptr || object->spec.topology.empty() ? nullptr : topologies.named(object->spec.topology);
}

bool QueueCatalog::has_topology(const api::ClusterQueue& queue) const {
  return std::ranges::any_of(queue.spec.groups, [&](const api::ResourceGroup& group) {
    return std::ranges::any_of(group.flavors,
                               [&](const api::FlavorQuota& quota) { return topology_of(quota.flavor) != nullptr; });
  });
}

bool QueueCatalog::provisions(const Name& check, const api::PodTemplate& pod) const {
  const api::AdmissionCheck* found = checks.named(check);
  if (found == nullptr || !found->spec.provisions) return false;
  const api::ProvisioningRequestConfig* config = provisioning_configs.named(found->spec.provisioning_config);
  return config == nullptr || config->spec.manages(pod);
}

std::set<Name> QueueCatalog::find_autoscaled_flavors() const {
  // A team could make a ConfigMap of that name in its own namespace, so one beside a LocalQueue is not believed.
  const bool has_cluster_autoscaler = std::ranges::any_of(autoscaler_statuses, [&](const auto& status) {
    const auto is_beside_it = [&](const auto& queue) { return queue.first.ns == status.first.ns; };
    return status.first.ns.str() == "kube-system" || std::ranges::none_of(local_queues, is_beside_it);
  });
  std::set<Name> found;
  for (const auto& [key, flavor] : flavors) {
    const auto could_serve = [&](const auto& pool) { return pool.second->could_provide(flavor->spec.node_labels); };
    if (flavor->spec.autoscaled.value_or(has_cluster_autoscaler || std::ranges::any_of(node_pools, could_serve)))
      found.insert(key.name);
  }
  return found;
}

}  // namespace berth::cache
