// Why a Workload or a pod waits, as data. Every word that users read about it is in pending_reason.cpp.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/meta.h"
#include "api/resources.h"
#include "base/time.h"

namespace berth::cache {

// One fact about a wait. Its kind and names identify it. Its amounts change all the time, and are no part of that.
struct Cause {
  // The table in pending_reason.cpp shows which fields each kind uses.
  enum class Kind : std::uint8_t {
    // Text from elsewhere, such as a stored condition or the API server's refusal of a write.
    Quoted,

    // The Workload is kept out of its queue.
    AdmissionGated,
    LocalQueueMissing,
    LocalQueueInactive,
    ClusterQueueMissing,
    ClusterQueueInactive,
    CheckNotReady,
    NamespaceNotSelected,
    InvalidPodSet,
    DevicesUncounted,
    PodsRefused,
    TimeLimitTooLong,
    PredecessorNotRunning,

    // The Workload is queued, and cannot be admitted.
    NoFlavor,
    NoFlavorForFewestPods,
    BehindStrictHead,
    OthersNotReady,
    PreemptionBackoff,
    PreferredFlavorInUse,
    RoomLeftToPreemptor,
    QuotaHeldForHead,

    // The parts of NoFlavor: why one flavor will not do.
    InsufficientQuota,
    NoRoom,
    ResourceQuotaExceeded,
    ResourceQuotaUnstated,
    ExceedsQuota,
    Uncountable,
    ResourceNotCovered,
    TooFewNodes,
    UntoleratedTaint,
    NodeAffinityMismatch,
    FlavorsClash,
    FlavorNotKept,
    FlavorNeedsTopology,
    FlavorLacksTopology,
    FlavorLacksLevel,
    SliceLevelTooWide,
    InvalidSliceSize,
    GroupTopologiesDiffer,
    GroupFlavorsDiffer,
    NoTopologyFlavor,
    SeveralTopologyFlavors,

    // The parts of NoRoom: why a pod set does not fit.
    PodSetRefused,
    PodsDoNotFit,
    TooManyPods,
    TopologyDoesNotFit,
    // Why no more nodes are to come.
    NoAutoscalerSeen,
    TopologyNeedsNodes,

    // Why one pod fits on no node.
    NoNodes,
    NoNodeAvailable,
    NodesRejected,
    NodeShortage,
    DeviceShortage,
    NoNodeWouldHold,
    EmptyNodesTooFew,

    // A pod waits.
    PodUnschedulable,
    PodRefused,
    WorkloadLacksQuota,
    WorkloadLacksRoom,
    WorkloadAwaitsNodes,
    PredecessorTerminating,
    NoPlaceholderInTopology,
    BindingFailed,
    SelectorFailed,
    ClaimsDiffer,
    PodGroupMissing,
    PodGroupIncomplete,
    PodGroupLacksRoom,

    // Remarks on a pod's preemption.
    PodAwaitsVictims,
    PodHasNoVictims,
    PodNeverPreempts,
    PodNominationLapsed,
    PodRoundsUsedUp,

    // Remarks on a Workload's preemption.
    AwaitsVictims,
    AwaitsShrinking,
    AwaitsPodVictims,
    AwaitsStoppingWork,
    RoundsUsedUp,
    NextRoundLater,
    SparesItsPreemptor,
    RivalPod,

    // Remarks on holds, and on when the Workload can start.
    NeverFits,
    HeldOnNode,
    HeldForPreemptor,
    HeldForBackfillHead,
    HeldForStarved,
    HasHold,
    IsOverdue,
    HoldLapsed,
    StartsBy,
    ExpectedStart,
  };

  // Whether this cause or any of its parts is of that kind.
  bool has(Kind wanted) const;
  // Whether it says that the nodes would not do even if they were empty.
  bool is_beyond_the_nodes() const { return has(Kind::NoNodeWouldHold) || has(Kind::EmptyNodesTooFew); }
  // Less is closer to what the user can wait for or change: a flavor that could never serve comes last.
  int remoteness() const;
  // Ignores amounts, and the order of the parts.
  bool is_same_as(const Cause& other) const;
  std::string message() const;
  bool operator==(const Cause&) const = default;

  Kind kind = Kind::Quoted;
  Name resource{};
  Name flavor{};
  // Up to two names for the cause's message, such as a queue, a pod set or a hold's owner.
  Name subject{};
  Name object{};
  // Words that do not come from the table, such as a taint or a time.
  Name detail{};
  // Amounts of `resource`, or plain counts if that is empty.
  api::Amount needed = 0;
  api::Amount free = 0;
  api::Amount limit = 0;
  std::vector<Cause> parts{};
  // The `subject` is in another namespace than what waits, so the message leaves its name out.
  bool is_foreign = false;
};

// A cause that is about another Workload or pod, for something that waits in `ns`. `what` is the other's kind.
Cause cause_naming(Cause::Kind kind, const api::ObjectKey& other, const Name& ns, const Name& what = "Workload");

// The cause of a wait, and remarks on it. It becomes a Workload's `QuotaReserved` condition, or a pod's `PodScheduled`.
struct PendingReason {
  enum class Style : std::uint8_t {
    Full,
    // For a table's cell: without the cure, and without the words that every row would repeat.
    Brief,
    // Also without the count of nodes that each filter rejects, where a resource's amounts say more.
    Briefest,
  };

  // The `reason` of a Workload's condition.
  const Name& condition_reason() const;
  // The same with Kueue's feature gate `UnadmittedWorkloadsObservability`.
  const Name& fine_reason(bool is_queue_stopped) const;
  std::string message(Style style = Style::Full) const;
  // The remedy for a cause that no wait will end. Empty for any other.
  std::string_view cure() const;
  // Ignores amounts.
  bool is_same_as(const PendingReason& other) const;
  // Whether a stored message is this reason's, apart from its amounts.
  bool is_stated_by(std::string_view stored) const;
  bool is_beyond_the_nodes() const;
  // Whether the Workload would not start even if nothing else ran.
  bool is_hopeless() const;
  PendingReason with(const std::vector<Cause>& more) const;
  // For a reader who may see every namespace.
  PendingReason with_foreign_names() const;
  bool operator==(const PendingReason&) const = default;

  Cause cause;
  std::vector<Cause> remarks{};
};

// The Workloads of a PendingGroup share one reason.
using PendingReasonPtr = std::shared_ptr<const PendingReason>;

inline Cause quoted(const Name& text) { return {.detail = text}; }

inline PendingReasonPtr reason_for(Cause cause) { return std::make_shared<const PendingReason>(std::move(cause)); }

// Whether a stored message has a cause of that kind, going by the words with which such a cause begins.
bool mentions(std::string_view stored, Cause::Kind kind);

// The time that a stored message gives as the ExpectedStart, if it gives one.
std::optional<Time> expected_start_in(std::string_view stored);

// Joins two sentences, either of which may be empty.
std::string join_sentences(std::string_view first, std::string_view second);

}  // namespace berth::cache
