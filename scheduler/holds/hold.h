// A hold keeps quota or room for a Workload or a Reservation that does not use it yet. hold.cpp has the table of whom
// each kind binds.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "cache/context.h"
#include "cache/nodes/node_info.h"
#include "cache/nodes/plan.h"

namespace berth::scheduler {

enum class HoldKind : std::uint8_t {
  // For an admitted gang that has lost room: the room that leaving pods will free.
  Repair,
  // For a preemptor: what its victims will free.
  Preemptor,
  // For the head of a StrictFIFO queue: its own quota, which the cohort has lent to others, as it comes back.
  LentQuota,
  // For a Workload that has waited `scheduler.reserveAfter` for nodes alone: room, as it frees. For one that has
  // waited its queue's `max-wait`: quota too.
  Starved,
  // For a queue's blocked head: what it will need at its earliest start.
  BackfillHead,
  // For a Reservation: whole nodes, from its start to its end.
  Reservation,
};

inline constexpr std::size_t hold_kinds = 6;

// Quota, by ClusterQueue.
using FreedQuota = std::vector<std::pair<Name, cache::Usage>>;

struct Hold {
  bool borrows() const { return borrow_level > 0; }
  bool keeps_the_same_quota_as(const Hold& other) const;
  // The nodes of `pods`, each listed once.
  std::vector<cache::NodeId> nodes() const;
  // The `nodes` on which the other hold keeps something else, or nothing.
  std::vector<cache::NodeId> nodes_unlike(const Hold& other) const;

  HoldKind kind = HoldKind::Repair;
  api::ObjectKey owner;
  cache::QueueOrder order;
  // When the owner will start at the latest. Empty if it waits for something that has no time limit, and in the past if
  // it waits only for what is stopping.
  std::optional<Time> start;
  // When the hold lapses, unless its owner has started or come closer to starting by then.
  Time end = Time::max();

  Name queue;
  cache::Usage quota;
  int borrow_level = 0;
  // The quota that time limits will have freed by `start`.
  FreedQuota freed;

  // For a hold that rests on a forecast: a made-up pod for each of the owner's, sorted by node.
  std::vector<cache::PodPlacement> pods;
  // The same, with many that share a node merged into one, so that applying a hold takes a step for each node.
  std::vector<cache::PodPlacement> merged_pods;
  // Made-up pods for the room that must stay free now. Room that will have freed by `start` is left out.
  std::vector<cache::PodPlacement> nominees;

  // A preemptor's victims, which its pending reason and events report.
  struct Victims {
    std::int32_t workloads = 0;
    std::int32_t shrunk = 0;
    std::int32_t pods = 0;
    // The pods that did not stop in time, and have been reported.
    std::vector<api::ObjectKey> overdue;
  } victims;

  // The nodes that a Reservation keeps, and for whom. The hold's `start` and `end` are the Reservation's.
  struct Window {
    bool operator==(const Window&) const = default;

    // In the order of their names.
    std::vector<Name> nodes;
    // None for maintenance.
    std::vector<Name> cluster_queues;
    Duration lead_time{};
  } window;
};

// A pending Workload that wants what a hold may keep.
struct Contender {
  const cache::WorkloadInfo& entry;
  const cache::QueueState& queues;
  // Its queue's `reclaimWithinCohort`.
  api::PreemptionPolicy::Victims reclaims =
      queues.catalog().cluster_queues.named(entry.accounting.cluster_queue)->spec.preemption.reclaim;
  // When the Workload's time limit would end it if it were admitted now. Empty if that is not known.
  std::optional<Time> end;
  // The blocked head that the Workload would pass. Empty unless it is backfilling.
  api::ObjectKey passes;
  // The Workload has itself waited `scheduler.reserveAfter`.
  bool is_starved = false;
  // The Workload's position among the heads of its cohort. Only LentQuota holds use it.
  int borrow_level = 0;
  cache::QueueOrder head_order;
};

// Whom a kind of hold binds. The pods of admitted Workloads yield only to permanent holds.
struct HoldRule {
  enum class Pods : std::uint8_t { None, NoHigherPriority, All };

  // A permanent hold is part of the caches' live state, which is fastest, and so binds every other Workload.
  bool is_permanent() const { return workloads == nullptr; }

  bool (*workloads)(const Hold&, const Contender&) = nullptr;
  Pods unqueued_pods = Pods::None;
};

const HoldRule& rule_of(HoldKind kind);

// Whether a Reservation keeps off its nodes work that would start at that time.
bool closes_to(const Hold& reservation, const cache::Tenure& tenure, Time start);

// Whether the contender must leave alone what the hold keeps.
bool binds(const Hold& hold, const Contender& contender);

}  // namespace berth::scheduler
