#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "scheduler/preemption/victims.h"

namespace berth::scheduler {

struct Assignment {
  bool evicts() const { return (victims && !victims->empty()) || !pod_victims.empty(); }

  api::Admission admission;
  // The highest borrow level of any requested resource.
  int borrow_level = 0;
  // Empty for an assignment by quota alone.
  cache::Plan plan;
  // Unset if the Workload can start at once. Otherwise it waits for these victims, and for what is leaving already.
  std::optional<std::vector<Victim>> victims;
  // The unqueued pods that must go too.
  std::vector<cache::PodPlacement> pod_victims;
  // The new nodes of the victims that are moved, in the order of `victims`. Empty if they are not.
  std::vector<cache::Plan> moves;
  // The owners of the held room that the Workload would start in.
  std::vector<Name> hosts;
};

struct AssignmentResult {
  bool can_start() const { return assignment && !assignment->victims; }

  std::optional<Assignment> assignment;
  // Why the Workload cannot start at once.
  cache::Inadmissibility inadmissible;
};

struct FlavorQuery {
  enum class QuotaScope : std::uint8_t {
    // Only what is free.
    Free,
    // Also what victims would free.
    WithPreemption,
    // The quota that the queue could reclaim as its own, whoever has it now.
    Entitled,
    // The quota that is free in the projected tree, even if it is still in use.
    Projected,
    // The quota that the queue could have if its tree were idle.
    IfAlone,
    // Like IfAlone, and the nodes are taken to be empty too. No plan is made.
    OnEmptyNodes,
  };

  QuotaScope scope = QuotaScope::Free;
  // The number of pods of each pod set.
  std::span<const std::int32_t> counts;
  // False to go by quota alone.
  bool on_nodes = false;
  // If not null, only this admission's flavors are tried.
  const api::Admission* pinned = nullptr;
  // The trial that is under way, or null.
  const RemovalTrial* removal = nullptr;
  // When the Workload would start, which decides the Reservations that it must keep off. Empty for now.
  std::optional<Time> start{};
};

// Chooses a flavor for each resource group of each pod set, in the order that the queue's `flavorFungibility` gives.
// An earlier choice is revised when a later one has no quota or no room.
AssignmentResult search_flavors(const AdmissionContext& context, const FlavorQuery& query);

// The queue's `flavorFungibility`, or the default if the feature gate is off.
api::Fungibility fungibility_of(const AdmissionContext& context);

}  // namespace berth::scheduler
