#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "api/kueue/queues.h"
#include "cache/nodes/cluster_events.h"
#include "cache/nodes/plan.h"
#include "cache/nodes/topology_counts.h"
#include "cache/pending_reason.h"
#include "cache/quota/quota_tree.h"

namespace berth::cache {

// A flavor was rejected because less than `needed` of this quota was available.
struct Shortfall {
  api::FlavorResource key;
  api::Total needed = 0;

  bool operator==(const Shortfall&) const = default;
};

// `quota` is anything that says how much of a key is `available`.
bool any_made_up(std::span<const Shortfall> shortfalls, const auto& quota) {
  return std::ranges::any_of(shortfalls,
                             [&](const Shortfall& each) { return quota.available(each.key) >= each.needed; });
}

// Adds the nodes to those that each hint has yet to look at.
void note_changed(std::span<CapacityHint> hints, std::span<const NodeId> nodes);

// The changes that could let an inadmissible Workload start. An edit to its queue or flavors always could.
struct RequeueHints {
  void retry_by(Time time) { retry_at = std::min(time, retry_at.value_or(time)); }
  bool awaits_quota() const {
    return on_any_quota_freed || !preempts_for.empty() || !shortfalls.empty() || !lent.empty();
  }
  ClusterEvents awaited_events() const {
    return events | events_if_victims | (capacity.empty() && !may_move_others ? ClusterEvents() : node_local_events) |
           (selected.empty() ? ClusterEvents() : pod_events);
  }

  std::vector<Shortfall> shortfalls;
  ClusterEvents events;
  // These events help only while there may be victims for one of `preempts_for`.
  ClusterEvents events_if_victims;
  // A change to a single node helps only if it satisfies one of these.
  std::vector<CapacityHint> capacity;
  // The pods that those hints mind. Any change to them may help.
  SelectedPods selected;
  // Any quota that is freed in the Workload's tree may be enough.
  bool on_any_quota_freed = false;
  // The requests, or parts of them, for which no victims were found. Freed quota or a new borrower may change that.
  // With `blocked_by_hold`: the request that it would preempt for, if the hold's owner took what is free.
  std::vector<Usage> preempts_for;
  // The cost of the searches that found no victims, and the cluster's change count at the last. See SearchPacer.
  std::size_t effort_in_vain = 0;
  std::uint64_t searched_at = 0;
  // Until then, a try looks only for what is free.
  Time searches_from{};
  // Unless it is empty, the request for which there is quota, but only what is held for the head of another queue.
  Usage lent;
  // When time alone may change the result, as when a possible victim has had its minimum run time.
  std::optional<Time> retry_at;
  // The Workload that the pending reason names as a hold's owner. The reason is worked out again when that hold ends.
  std::optional<api::ObjectKey> hold_owner;
  // The Workload fits, but waits for other Workloads' pods to be ready.
  bool awaits_pods_ready = false;
  // In each flavor that suits it, the Workload has a shortfall or a capacity hint, and nothing of its own stops it. So
  // no Workload that is alike and no smaller could start either.
  bool is_too_large = false;
  // The Workload has quota, and lacks only room on the nodes.
  bool lacks_room = false;
  // The Workload fits, but only on what is held for another.
  bool blocked_by_hold = false;
  // The Workload was judged as starved, which frees it from the holds of younger ones.
  bool is_starved = false;
  // The Workload was judged as one that would pass its queue's blocked head.
  bool backfilling = false;
  // The Workload is opportunistic, so it is worth a try whenever it fits without the holds.
  bool may_be_guest = false;
  // The Workload has quota, so moving others may help it once enough is free on all the nodes together.
  bool may_move_others = false;
  // The Workload could never start, and is not to block its queue.
  bool sets_aside = false;
};

// Why a Workload could not be admitted, and what could change that.
struct Inadmissibility {
  PendingReason reason;
  RequeueHints hints;
};

}  // namespace berth::cache
