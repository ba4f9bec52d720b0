#pragma once

// What filters and scorers are made from, and what they answer. docs/placement.md says how to add one.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cache/nodes/scheduler_cache.h"

namespace berth::scheduler {

using cache::ClusterEvent;
using cache::ClusterEvents;
using cache::NodeId;
using cache::NodeInfo;

// Why a filter rejects a node. Each is a constant of its filter.
struct FilterReason {
  enum class Preemption : std::uint8_t { CannotHelp, MayHelp };

  // Follows a count of nodes.
  std::string_view text;
  Preemption preemption = Preemption::CannotHelp;
  // Besides a change of nodes, which can always help.
  ClusterEvents retry_on{};
};

using FilterStatus = const FilterReason*;
inline constexpr FilterStatus passes = nullptr;

constexpr bool preemption_may_help(FilterStatus rejection) {
  return rejection != passes && rejection->preemption == FilterReason::Preemption::MayHelp;
}

// Why no node at all can take a pod.
struct PreFilterError {
  std::string message;
  ClusterEvents retry_on{};
};

// One of a pod's claims, and what the Catalog has on it.
struct PodClaim {
  const api::ClaimSpec* spec = nullptr;
  // Null for the ephemeral volume of a template.
  const api::PersistentVolumeClaim* claim = nullptr;
  // It has one of these: a volume, or a class that waits for the pod to have a node.
  const api::PersistentVolume* volume = nullptr;
  const api::StorageClass* storage_class = nullptr;
};

// The pod that is being placed. Plugins live no longer than one hold of the cache lock, in which only pods come and go.
struct CycleState {
  cache::NodeState& nodes;
  const api::Pod& pod;
  std::vector<PodClaim> claims;
};

// Nodes that passed every filter, and a score for each.
using FeasibleNodes = std::span<const NodeInfo* const>;
using Scores = std::span<std::int64_t>;

inline constexpr std::int64_t full_score = 100;

}  // namespace berth::scheduler
