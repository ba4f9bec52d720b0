#include "scheduler/gangs/own_claims.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <iterator>
#include <optional>

#include "api/core/pod_shape.h"

namespace berth::scheduler {
namespace {

using api::ClaimedVolume;
using Claims = std::vector<ClaimedVolume>;

api::Pod with_claims(api::Pod pod, Claims claims) {
  api::PodRules rules = pod.rules();
  rules.claims = std::move(claims);
  for (const ClaimedVolume& volume : rules.claims) rules.hash = mix_hash(rules.hash, volume.name.hash());
  pod.rare = std::make_shared<const api::PodRules>(std::move(rules));
  return pod;
}

// Such as `data-db-2` from `data-db-0`.
Name nth_claim(std::string_view first, std::int32_t n) {
  const std::string_view stem = first.substr(0, first.rfind('-') + 1);
  std::int32_t ordinal = 0;
  std::from_chars(first.begin() + stem.size(), first.end(), ordinal);
  return fmt::format("{}{}", stem, std::int64_t{ordinal} + n);
}

// One pod of the set whose claims are all bound.
struct BoundPod {
  Claims claims;
  std::vector<const api::PersistentVolume*> volumes;
  bool on_a_node = false;
};

std::optional<BoundPod> bound_pod(cache::NodeState& state, const api::Pod& shape, std::int32_t n) {
  BoundPod found{.claims = shape.rules().claims};
  for (ClaimedVolume& volume : found.claims) {
    if (volume.first_claim.empty()) continue;
    volume = {.name = nth_claim(volume.first_claim.str(), n)};
    const auto* claim = state.catalog().find<api::PersistentVolumeClaim>(volume.name, shape.meta.key.ns);
    const auto* bound =
        claim != nullptr && claim->bound ? state.catalog().find<api::PersistentVolume>(claim->volume) : nullptr;
    if (bound == nullptr) return std::nullopt;
    found.on_a_node |= state.cluster().is_claim_in_use(claim->meta.key);
    found.volumes.push_back(bound);
  }
  return found;
}

// The pods with bound claims that need a node: those whose volumes reach none of the gang's placeholders.
std::vector<BoundPod> bound_pods_to_place(cache::NodeState& state, const cache::PodSetShape& set) {
  cache::Gang* gang = state.gangs().find({set.pod->meta.key.ns, set.pod->workload});
  const cache::GangPodSet* held = gang == nullptr ? nullptr : gang->find(set.name);
  std::vector<cache::NodeId> placeholders = held == nullptr ? std::vector<cache::NodeId>() : held->placeholders;
  std::vector<BoundPod> unplaced;
  std::vector<BoundPod> placed;
  for (std::int32_t n = 0; n < std::max(set.count, held == nullptr ? 0 : held->count); ++n) {
    std::optional<BoundPod> pod = bound_pod(state, *set.pod, n);
    if (!pod || (pod->on_a_node && held != nullptr)) continue;
    const auto placeholder = std::ranges::find_if(placeholders, [&](cache::NodeId id) {
      const cache::NodeInfo& node = state.cluster()[id];
      return std::ranges::all_of(
          pod->volumes, [&](const auto* volume) { return volume->reaches(node.name, node.node->meta.labels); });
    });
    (placeholder == placeholders.end() ? unplaced : placed).push_back(*std::move(pod));
    if (placeholder != placeholders.end()) placeholders.erase(placeholder);
  }
  // If the whole set is planned again, its placeholders count for nothing.
  if (held != nullptr && set.count >= held->count) std::ranges::move(placed, std::back_inserter(unplaced));
  unplaced.resize(std::min(unplaced.size(), static_cast<std::size_t>(set.count)));
  return unplaced;
}

std::vector<cache::PodSetShape> split(cache::NodeState& state, const cache::PodSetShape& set) {
  std::vector<cache::PodSetShape> parts;
  const auto add = [&](Claims claims, std::int32_t count) {
    parts.push_back({.name = set.name,
                     .pod = std::make_shared<const api::Pod>(with_claims(*set.pod, std::move(claims))),
                     .count = count});
  };
  for (BoundPod& pod : bound_pods_to_place(state, set)) add(std::move(pod.claims), 1);
  Claims fresh = set.pod->rules().claims;
  for (ClaimedVolume& volume : fresh) volume.first_claim = {};
  if (std::ssize(parts) < set.count) add(std::move(fresh), set.count - static_cast<std::int32_t>(parts.size()));
  return parts;
}

}  // namespace

bool has_claim_templates(const api::Pod& pod) {
  return std::ranges::any_of(pod.rules().claims, [](const ClaimedVolume& each) { return !each.first_claim.empty(); });
}

ClaimSplit::ClaimSplit(cache::NodeState& state, std::span<const cache::PodSetShape> pod_sets) {
  for (const cache::PodSetShape& set : pod_sets) {
    if (set.topology || set.count <= 0 || !has_claim_templates(*set.pod)) {
      parts_.push_back(set);
    } else {
      std::ranges::move(split(state, set), std::back_inserter(parts_));
    }
    begins_.push_back(true);
    begins_.resize(parts_.size(), false);
  }
}

cache::Plan ClaimSplit::rejoin(cache::Plan plan) const {
  std::vector<cache::Plan::PodSet> joined;
  for (std::size_t part = 0; part < plan.pod_sets.size(); ++part) {
    if (begins_[part]) {
      joined.push_back(std::move(plan.pod_sets[part]));
    } else {
      std::ranges::move(plan.pod_sets[part].nodes, std::back_inserter(joined.back().nodes));
    }
  }
  plan.pod_sets = std::move(joined);
  return plan;
}

api::Pod with_claims_of(const api::Pod& shape, api::Pod pod) {
  pod = api::with_resource_claims(std::move(pod), shape.rules().resource_claims);
  if (pod.rules().claims.empty()) return pod;
  return with_claims(std::move(pod), shape.rules().claims);
}

}  // namespace berth::scheduler
