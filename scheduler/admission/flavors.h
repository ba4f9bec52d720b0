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
  // The highest of any of its resources.
  int borrow_level = 0;
  // Empty unless the nodes were asked.
  cache::Plan plan;
  // Set unless it can start at once: it must wait for these to go, and for those that are leaving already.
  std::optional<std::vector<Victim>> victims;
  // The unqueued pods that must go too.
  std::vector<cache::PodPlacement> pod_victims;
};

struct AssignmentResult {
  bool can_start() const { return assignment && !assignment->victims; }

  std::optional<Assignment> assignment;
  // Why it cannot start at once.
  cache::Inadmissibility inadmissible;
};

struct FlavorQuery {
  enum class QuotaScope : std::uint8_t {
    // Only what is free.
    Free,
    // Also what victims would free.
    WithPreemption,
    // Whatever the queue could claim as its own, whoever has it now.
    Entitled,
    // What is free in the outlook, even if it is still in use.
    Projected,
    // Whatever the queue could have if nobody else had any.
    IfAlone,
    // The same, and the nodes are taken to be empty too. It makes no plan.
    OnEmptyNodes,
  };

  QuotaScope scope = QuotaScope::Free;
  // For each pod set.
  std::span<const std::int32_t> counts;
  // False to go by quota alone.
  bool on_nodes = false;
  // If not null, no other flavors than these.
  const api::Admission* pinned = nullptr;
  // The trial that the state is in, if any.
  const RemovalTrial* removal = nullptr;
};

// Chooses a flavor for each resource group of each pod set, in the order that the queue's `flavorFungibility` gives.
// An earlier choice is revised when a later one has no quota or no room.
AssignmentResult search_flavors(const AdmissionContext& context, const FlavorQuery& query);

// The queue's, unless the feature gate is off.
api::Fungibility fungibility_of(const AdmissionContext& context);

}  // namespace berth::scheduler
