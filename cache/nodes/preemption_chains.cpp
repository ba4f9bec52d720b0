#include "cache/nodes/preemption_chains.h"

#include <algorithm>
#include <utility>

#include "cache/preemption_rounds.h"

namespace berth::cache {
namespace {

// Without a limit, the record of a victim that is never replaced would stay for ever.
constexpr std::size_t most_lineages = 1024;
constexpr std::ptrdiff_t longest_chain = 64;

std::size_t lineage_of(const api::Pod& pod) {
  std::size_t hash = mix_hash(pod.meta.key.ns.hash(), pod.priority);
  for (const auto& [resource, amount] : pod.requests) hash = mix_hash(mix_hash(hash, resource.hash()), amount);
  return hash;
}

}  // namespace

void extend_chain(std::vector<Name>& chain, std::span<const Name> nearer) {
  std::erase_if(chain, [&](const Name& cause) { return std::ranges::count(nearer, cause) > 0; });
  chain.insert(chain.end(), nearer.begin(), nearer.end());
  if (std::ssize(chain) > longest_chain) chain.erase(chain.begin(), chain.end() - longest_chain);
}

void PodPreemptionChains::note(const api::Pod& victim, std::span<const Name> chain) {
  if (chain.empty() || !victim.workload.empty()) return;
  // Copied, since `chain` may point into this table.
  const std::vector<Name> copy(chain.begin(), chain.end());
  if (by_lineage_.size() >= most_lineages) by_lineage_.clear();
  Lineage& lineage = by_lineage_[lineage_of(victim)];
  if (std::exchange(lineage.has_preempted, false)) ++lineage.setbacks;
  lineage.started = victim.started;
  extend_chain(lineage.chain, copy);
}

std::span<const Name> PodPreemptionChains::of(const api::Pod& pod) const {
  const auto found = by_lineage_.find(lineage_of(pod));
  return found == by_lineage_.end() ? std::span<const Name>() : found->second.chain;
}

Duration PodPreemptionChains::backoff_of(const api::Pod& pod, Time now) {
  const auto found = by_lineage_.find(lineage_of(pod));
  if (found == by_lineage_.end()) return {};
  Lineage& lineage = found->second;
  if (lineage.started < now - worthwhile_run) lineage.setbacks = 0;
  return backoff_after(lineage.setbacks);
}

void PodPreemptionChains::note_bound(const api::Pod& pod, bool has_preempted) {
  const auto found =
      by_lineage_.empty() || !pod.workload.empty() ? by_lineage_.end() : by_lineage_.find(lineage_of(pod));
  if (found == by_lineage_.end()) return;
  if (has_preempted) {
    found->second.has_preempted = true;
  } else {
    by_lineage_.erase(found);
  }
}

}  // namespace berth::cache
