#pragma once

#include <array>
#include <map>
#include <ranges>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "scheduler/framework/admission_context.h"
#include "scheduler/holds/hold.h"

namespace berth::scheduler {

// Every hold. A Workload has at most one of each kind. Holds are not stored: after a restart they are made again.
// The ledger changes only on the scheduling thread, under the cache lock.
class HoldLedger {
 public:
  // The quota and room that holds gave up since the last `take_releases`, for requeueing the Workloads that they bound.
  struct Releases {
    struct Released {
      std::vector<cache::NodeId> nodes;
      // The holds still keep the same quota, from the same time.
      bool only_moved = true;
    };

    // For the holds that ended or changed: by the ClusterQueue that they bound, or under an empty name for all.
    std::map<Name, Released> by_queue;
    // The ClusterQueues in whose trees less quota is held.
    std::vector<Name> quota;
    // The Workloads that no pending reason should name any longer.
    std::vector<api::ObjectKey> owners;
  };

  // Null if there is none. The pointer lasts until the hold ends.
  const Hold* find(HoldKind kind, const api::ObjectKey& owner) const;
  Hold* find(HoldKind kind, const api::ObjectKey& owner);
  // In the order of their owners.
  auto all(HoldKind kind) const { return std::views::values(by_kind(kind).in_order); }
  std::size_t count(HoldKind kind) const { return by_kind(kind).in_order.size(); }
  std::vector<const Hold*> binding(HoldKind kind, const Contender& contender) const;

  // Where the Reservations let work go that would start at that time.
  ReservedNodes reserved_for(const cache::Tenure& tenure, Time start) const;

  // Replaces the owner's hold of that kind, if it has one.
  Hold& put(Hold hold, cache::NodeState& nodes);
  void end(HoldKind kind, const api::ObjectKey& owner, cache::NodeState& nodes);
  // Other threads change the caches, and never the ledger. These two end the permanent holds that such a change has
  // left without a purpose, and so must run before any decision. The first needs only the cache lock.
  void end_needless_repairs(cache::NodeState& nodes);
  void end_needless(const SchedulingContext& context);

  Releases take_releases() { return std::exchange(releases_, {}); }
  // Grows whenever a hold that is not permanent begins, moves or ends.
  std::uint64_t generation() const { return generation_; }

 private:
  struct Holds {
    std::multimap<cache::QueueOrder, Hold> in_order;
    std::unordered_map<api::ObjectKey, decltype(in_order)::iterator> by_owner;
  };

  const Holds& by_kind(HoldKind kind) const { return holds_.at(std::to_underlying(kind)); }
  Holds& by_kind(HoldKind kind) { return holds_.at(std::to_underlying(kind)); }
  void end_if(HoldKind kind, cache::NodeState& nodes, const auto& is_needless);
  void move_permanent(const Hold* before, const Hold& after, cache::NodeState& nodes);
  static void move_reservation(const Hold* before, const Hold* after, cache::NodeState& nodes);
  void release(const Hold& hold, cache::NodeState& nodes);
  void release_room(const Hold& hold, std::span<const cache::NodeId> left, bool only_moved, cache::NodeState& nodes);
  void note_change(HoldKind kind, std::span<const cache::NodeId> changed, cache::NodeState& nodes);

  std::array<Holds, hold_kinds> holds_;
  Releases releases_;
  std::uint64_t generation_ = 0;
  // The Context's forecast generation when the preemptors were last checked.
  std::uint64_t preemptors_checked_at_ = 0;
};

// The tenure of a pending Workload if it started at that time, and where the Reservations would then let it go.
cache::Tenure tenure_from(Time start, const AdmissionContext& context);
inline ReservedNodes reserved_from(Time start, const AdmissionContext& context) {
  return context.holds.reserved_for(tenure_from(start, context), start);
}

// A made-up pod for each pod of a plan, named as no real pod can be. Its priority makes exactly those pods yield to it
// that the kind's HoldRule names.
std::vector<cache::PodPlacement> nominees_for(HoldKind kind, const api::ObjectKey& owner, const cache::NodeState& nodes,
                                              std::span<const cache::PodSetShape> pod_sets, const cache::Plan& plan);

// Where many alike pods follow each other on a node, one that asks for as much as all. It takes their pod slots by a
// request for `pods`.
std::vector<cache::PodPlacement> merged_by_node(std::span<const cache::PodPlacement> pods,
                                                const cache::NodeState& nodes);

// Takes nominees off their nodes, and returns those that were on one. Like `nominate_all`, raises no cluster event.
std::vector<cache::PodPlacement> withdraw_all(std::span<const cache::PodPlacement> nominees, cache::Cluster& cluster);
void nominate_all(std::span<const cache::PodPlacement> nominees, cache::Cluster& cluster);

// Until destroyed, makes the filters see these holds that are not permanent, and no others. They must not change.
class HoldsInForce {
 public:
  explicit HoldsInForce(cache::Cluster& cluster) : cluster_(cluster), outer_(std::exchange(cluster.held(), {})) {}
  // Starts with the holds that bind unqueued pods.
  HoldsInForce(cache::Cluster& cluster, const HoldLedger& for_unqueued_pods);
  HoldsInForce(const HoldsInForce&) = delete;
  HoldsInForce& operator=(const HoldsInForce&) = delete;
  ~HoldsInForce() { cluster_.held() = std::move(outer_); }

  // For a hold's `nominees`, or its `merged_pods`.
  void add(std::span<const cache::PodPlacement> nominees) { cluster_.held().push_back(nominees); }

 private:
  cache::Cluster& cluster_;
  cache::Cluster::HeldPods outer_;
};

// Until destroyed, makes the caches look as if the owners of these holds had started.
class OwnersStarted {
 public:
  OwnersStarted(const SchedulingContext& context, std::span<const Hold* const> holds);

 private:
  HoldsInForce room_;
  cache::QuotaTrial quota_;
};

// Until destroyed, makes the caches look as if this Workload had no Preemptor hold.
class HoldSetAside {
 public:
  explicit HoldSetAside(const AdmissionContext& context);
  HoldSetAside(const HoldSetAside&) = delete;
  HoldSetAside& operator=(const HoldSetAside&) = delete;
  ~HoldSetAside() { nominate_all(withdrawn_, cluster_); }

 private:
  cache::Cluster& cluster_;
  cache::QuotaTrial quota_;
  std::vector<cache::PodPlacement> withdrawn_;
};

}  // namespace berth::scheduler
