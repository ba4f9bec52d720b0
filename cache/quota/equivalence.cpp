#include "cache/quota/equivalence.h"

#include <algorithm>
#include <bit>

#include "api/core/pod_shape.h"

namespace berth::cache {
namespace {

void mix_topology(const api::TopologyRequest& request, const auto& mix) {
  mix(request.mode);
  mix(request.level);
  mix(request.group);
  for (const api::TopologyRequest::Slices& slices : request.slices) {
    mix(slices.level);
    mix(slices.size);
  }
}

void mix_requirements(const api::ResourceRequirements& asked, const auto& mix) {
  for (const api::Quantities* side : {&asked.requests, &asked.limits}) {
    mix(side->size());
    for (const auto& [resource, quantity] : *side) {
      mix(resource);
      mix(api::to_amount(resource, quantity));
    }
  }
}

// Hashes the template without its labels, and the fields from which the API server will work out its defaults.
void mix_template(const api::PodTemplate& pod, const auto& mix) {
  mix(api::fit_hash(pod.pod));
  mix(pod.pod.scopes.terminating);
  for (const Name& name : {pod.pod.scheduler_name, pod.priority_class, pod.runtime_class}) mix(name);
  for (const api::ContainerResources& container : pod.resources.containers) {
    mix(container.role);
    mix_requirements(container.resources, mix);
  }
  mix_requirements(pod.resources.pod_level, mix);
  mix_requirements({.requests = pod.resources.overhead}, mix);
  for (const auto& [key, value] : pod.info.node_selector) {
    mix(key);
    mix(value);
  }
}

// Such a Workload may be planned by its real pods in place of its template. See GangCache::observed_shape.
bool lost_its_room(const api::Workload& workload) {
  const api::Condition* evicted = workload.status.conditions.if_true(api::condition::evicted);
  return evicted != nullptr && evicted->reason == api::reason::node_failures;
}

auto mixing_into(std::size_t& hash) {
  return [&hash]<typename Value>(const Value& value) { hash = mix_hash(hash, std::hash<Value>{}(value)); };
}

void mix_pod_set(const api::PodSet& pod_set, const api::Workload& workload, const auto& mix) {
  mix(pod_set.name);
  mix(workload.needed(pod_set));
  mix(pod_set.min_count.value_or(workload.slice ? -2 : -1));
  mix_topology(pod_set.topology, mix);
}

void mix_rounded(const api::Resources& amounts, const auto& mix) {
  for (const auto& [resource, amount] : amounts) {
    mix(resource);
    mix(rounded_down(amount));
  }
}

}  // namespace

// CPU is counted in thousandths, and whole cores are to stay as they are.
api::Amount rounded_down(api::Amount amount) {
  constexpr int bits_kept = 4;
  if (amount <= 0 || amount == api::uncountable) return amount;
  const api::Amount unit = amount % 1000 == 0 ? 1000 : 1;
  const auto units = static_cast<std::uint64_t>(amount / unit);
  const int dropped = std::max(0, static_cast<int>(std::bit_width(units)) - bits_kept);
  return static_cast<api::Amount>(units >> dropped << dropped) * unit;
}

std::size_t equivalence_hash_of(const WorkloadInfo& entry, const Accounting::Queued& queued,
                                const api::ClusterQueue& queue, bool by_topology, const QueueRules& rules) {
  const api::Workload& workload = *entry.workload;
  // Growth that is resized as it waits must be tried anew.
  if (entry.growth) return mix_hash(unique_equivalence_hash(workload), workload.meta.generation);
  if (entry.nomination || (entry.evictions && entry.evictions->is_limiting()) || lost_its_room(workload))
    return unique_equivalence_hash(workload);
  // The time limit decides whether the Workload may use what is held for another.
  auto combined = static_cast<std::size_t>(time_left_in(queue, workload).value_or(Duration::max()).count());
  const auto mix = mixing_into(combined);
  // A group shares its reason, and that has names only from the group's own namespace.
  mix(workload.meta.key.ns);
  const bool opportunistic = is_opportunistic(workload, &queue);
  mix((queued.is_overdue ? 1 : 0) + (opportunistic ? 2 : 0));
  // Where the expected run time counts, a group must have only one.
  if (queued.share > 0 || opportunistic) {
    mix(local_queue_of(workload));
    mix(entry.likeness.stem);
    mix(entry.likeness.size);
    mix(entry.likeness.limit);
  }
  for (std::size_t i = 0; i < workload.pod_sets.size(); ++i) {
    const api::PodSet& pod_set = workload.pod_sets[i];
    const api::PodTemplate& pod = *pod_set.pod_template;
    mix_pod_set(pod_set, workload, mix);
    mix(pod.node_selection_hash);
    for (const auto& [resource, amount] : entry.demand.value().per_pod[i]) {
      mix(resource);
      mix(amount);
    }
    if (!by_topology && !names_berth(pod_set, rules)) continue;
    mix(workload.has_pods_to_come());
    mix(entry.preview ? entry.preview->hash() : 0);
    // If any pod set selects pods, it may select another pod set's, so every template is compared by identity.
    has_labels_outside_hash(workload) ? mix_template(pod, mix) : mix(&pod);
  }
  return combined;
}

std::size_t relaxed_hash_of(const WorkloadInfo& entry, const QueueCatalog& catalog) {
  const api::Workload& workload = *entry.workload;
  if (entry.nomination || entry.growth || lost_its_room(workload)) return unique_equivalence_hash(workload);
  std::size_t combined = entry.preview ? entry.preview->hash() : 0;
  const auto mix = mixing_into(combined);
  for (std::size_t i = 0; i < workload.pod_sets.size(); ++i) {
    const api::PodTemplate& source = *workload.pod_sets[i].pod_template;
    const api::Pod& pod = source.pod;
    mix_pod_set(workload.pod_sets[i], workload, mix);
    mix_rounded(entry.demand.value().per_pod[i], mix);
    mix_rounded(pod.requests, mix);
    mix(api::node_choice_hash(pod, source.info.node_selector, source.info.tolerations));
    for (const Name& name : {pod.scheduler_name, source.priority_class, source.runtime_class}) mix(name);
    mix(pod.priority);
    mix(pod.may_preempt);
    // Claims and default requests come from the namespace's own objects.
    if (pod.has_claims()) mix(pod.rules().hash);
    if (pod.has_claims() || !catalog.limit_ranges_in(workload.meta.key.ns).empty()) mix(workload.meta.key.ns);
  }
  return combined;
}

bool has_labels_outside_hash(const api::Workload& workload) {
  return std::ranges::none_of(workload.pod_sets,
                              [](const api::PodSet& set) { return set.pod_template->selects_pods(); });
}

}  // namespace berth::cache
