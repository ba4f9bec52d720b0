#pragma once

// The inputs and results of filters and scorers. docs/placement.md says how to add a plugin.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cache/nodes/device_fit.h"
#include "cache/nodes/scheduler_cache.h"

namespace berth::scheduler {

using cache::ClusterEvent;
using cache::ClusterEvents;
using cache::NodeId;
using cache::NodeInfo;

// Why a filter rejects a node. Each reason is a constant of its filter, and is compared by address.
struct FilterReason {
  enum class Preemption : std::uint8_t { CannotHelp, MayHelp };

  // In a message, this text follows a count of nodes.
  std::string_view text;
  Preemption preemption = Preemption::CannotHelp;
  // The events that could help, besides NodeChanged, which always can.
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

// One of a pod's PersistentVolumeClaims, and the objects that it refers to.
struct PodClaim {
  const api::ClaimSpec* spec = nullptr;
  // Null for the ephemeral volume of a template.
  const api::PersistentVolumeClaim* claim = nullptr;
  // A usable claim has a volume, or else a class with the binding mode WaitForFirstConsumer.
  const api::PersistentVolume* volume = nullptr;
  const api::StorageClass* storage_class = nullptr;
};

// The pod that is being placed. Plugins live only while the cache lock is held, so only pods come and go meanwhile.
struct CycleState {
  cache::NodeState& nodes;
  const api::Pod& pod;
  std::vector<PodClaim> claims;
  cache::DeviceFit devices{nodes.cluster().devices(), pod};
};

// Nodes that passed every filter, and a score for each.
using FeasibleNodes = std::span<const NodeInfo* const>;
using Scores = std::span<std::int64_t>;

inline constexpr std::int64_t full_score = 100;

}  // namespace berth::scheduler
