#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "scheduler/plugins/plugin.h"

namespace berth::scheduler {

// The pod's preferred affinity and anti-affinity, and the terms of existing pods that select it.
class PreferredPodScore {
 public:
  static constexpr std::int64_t weight = 2;

  explicit PreferredPodScore(const CycleState& cycle) : pod_(cycle.pod), cluster_(cycle.nodes.cluster()) {
    for (const api::AffinityTerm& term : pod_.rules().affinity) {
      if (term.role != Role::Prefers) continue;
      const auto matcher = cache::PodMatcher::of(term, pod_);
      if (matcher) own_.push_back({term.weight, cluster_.topology_counts({{*matcher}, term.topology_key})});
    }
  }

  bool applies() const { return !pulls().empty(); }
  // No node is ideal while any pod attracts this one, since another node may have more such pods around it.
  bool is_ideal(const NodeInfo& node) const {
    return std::ranges::all_of(
        pulls(), [&](const Pull& pull) { return pull.weight > 0 ? pull.pods->empty() : pull.pods->around(node) == 0; });
  }

  void score(FeasibleNodes nodes, Scores scores) const {
    for (const Pull& pull : pulls()) {
      for (std::size_t i = 0; i < nodes.size(); ++i) scores[i] += pull.weight * pull.pods->around(*nodes[i]);
    }
    const auto [least, most] = std::ranges::minmax(scores);
    for (std::int64_t& each : scores) each = most == least ? 0 : full_score * (each - least) / (most - least);
  }

 private:
  using Role = api::AffinityTerm::Role;
  struct Pull {
    std::int64_t weight;
    std::shared_ptr<const cache::TopologyCounts> pods;
  };

  // Pods that are added during a plan may bring terms of their own.
  const std::vector<Pull>& pulls() const {
    const cache::AffinityIndex& index = cluster_.affinity();
    if (std::exchange(terms_version_, index.terms_version()) == index.terms_version()) return pulls_;
    pulls_ = own_;
    for (const cache::ExistingTerm& term : index.terms_selecting(pod_)) {
      if (term.role != Role::Repels) pulls_.push_back({term.role == Role::Attracts ? 1 : term.weight, term.owners});
    }
    return pulls_;
  }

  const api::Pod& pod_;
  cache::Cluster& cluster_;
  std::vector<Pull> own_;
  mutable std::vector<Pull> pulls_;
  mutable std::optional<std::uint64_t> terms_version_;
};

}  // namespace berth::scheduler
