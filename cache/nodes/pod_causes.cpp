#include "cache/nodes/pod_causes.h"

namespace berth::cache {
namespace {

// A victim that nothing replaces is never forgotten otherwise.
constexpr std::size_t most_lineages = 1024;

std::size_t lineage_of(const api::Pod& pod) {
  std::size_t hash = api::mix_hash(pod.meta.key.ns.hash(), pod.priority);
  for (const auto& [resource, amount] : pod.requests)
    hash = api::mix_hash(api::mix_hash(hash, resource.hash()), amount);
  return hash;
}

}  // namespace

void PodCauses::note(const api::Pod& victim, std::span<const api::Name> causes) {
  if (causes.empty() || !victim.workload.empty()) return;
  std::vector<api::Name> copy(causes.begin(), causes.end());
  if (by_lineage_.size() >= most_lineages) by_lineage_.clear();
  by_lineage_[lineage_of(victim)] = std::move(copy);
}

std::span<const api::Name> PodCauses::of(const api::Pod& pod) const {
  const auto found = by_lineage_.find(lineage_of(pod));
  return found == by_lineage_.end() ? std::span<const api::Name>() : found->second;
}

void PodCauses::forget(const api::Pod& pod) {
  if (!by_lineage_.empty() && pod.workload.empty()) by_lineage_.erase(lineage_of(pod));
}

}  // namespace berth::cache
