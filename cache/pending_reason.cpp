#include "cache/pending_reason.h"

#include <algorithm>
#include <span>
#include <tuple>

#include <fmt/core.h>

#include "api/kueue/workload.h"
#include "base/text.h"

namespace berth::cache {
namespace {

using Style = PendingReason::Style;

// Stands for any amount while a message is compared with a stored one.
constexpr std::string_view any_amount{"\0", 1};
// A Job's only pod set. Its name tells a user nothing.
constexpr std::string_view usual_pod_set = "main";

// The wording of each kind. Many are Kueue's or kube-scheduler's, which users' tools match.
std::string_view pattern_of(Cause::Kind kind) {
  using enum Cause::Kind;
  // clang-format off
  switch (kind) {
    case Quoted: return "{detail}";
    case AdmissionGated: return "Admission is gated by: {detail}";
    case LocalQueueMissing: return "LocalQueue {subject} doesn't exist";
    case LocalQueueInactive: return "LocalQueue {subject} is inactive";
    case ClusterQueueMissing: return "ClusterQueue {subject} doesn't exist";
    case ClusterQueueInactive: return "ClusterQueue {subject} is inactive";
    case CheckNotReady: return "AdmissionCheck {subject} is in state {detail}";
    case NamespaceNotSelected: return "workload namespace doesn't match ClusterQueue selector: {subject} does not select namespace {object}";
    case InvalidPodSet: return "pod set {subject} cannot run: {detail}";
    case DevicesUncounted: return "the devices of pod set {subject} cannot be charged to quota: {detail}";
    case PodsRefused: return "The API server refuses the pods of pod set {subject}: {detail}";
    case TimeLimitTooLong: return "its time limit of {detail} is above {object}, the maximum of ClusterQueue {subject}";

    case PredecessorNotRunning: return "It adds to Workload {subject}, which is not running in ClusterQueue {object}";
    case NoFlavor: return "{no_flavor}{parts}";
    case NoFlavorForFewestPods: return "{no_flavor}{parts}, even with the fewest pods that it allows";
    case BehindStrictHead: return "ClusterQueue {subject} is StrictFIFO, and a Workload ahead of this one cannot start yet";
    case OthersNotReady: return "waiting for all admitted workloads to be in PodsReady condition";
    case PreemptionBackoff: return "It has been preempted again and again, so it is not admitted before {detail}";
    case PreferredFlavorInUse: return "The flavor that its ClusterQueue prefers is in use";
    case RoomLeftToPreemptor: return "The room that it left is kept for {other}";
    case QuotaHeldForHead: return "the unused quota for {resource} in flavor {flavor} is kept for {other}, the head of StrictFIFO ClusterQueue {object} ({needed} needed, {free} free)";
    case InsufficientQuota: return "insufficient unused quota for {resource} in flavor {flavor}, {missing} more needed ({needed} needed, {free} free)";
    case NoRoom: return "no room on the nodes{of_flavor}: {parts}";
    case ResourceQuotaExceeded: return "ResourceQuota {subject} would refuse some of its pods: insufficient {detail} ({needed} needed, {free} free)";
    case ResourceQuotaUnstated: return "ResourceQuota {subject} would refuse the pods of pod set {object}: each container must specify {detail}";
    case ExceedsQuota: return "insufficient quota for {resource} in flavor {flavor}, request > maximum capacity ({needed} needed, {limit} at most, {free} free)";
    case Uncountable: return "insufficient quota for {resource} in flavor {flavor}, the request is too large to count";
    case ResourceNotCovered: return "resource {resource} unavailable in ClusterQueue ({needed} needed, and {subject} has no quota for it)";
    case TooFewNodes: return "too few nodes{of_flavor}: {parts}";
    case UntoleratedTaint: return "untolerated taint {detail} in flavor {flavor}";
    case NodeAffinityMismatch: return "flavor {flavor} doesn't match node affinity";
    case FlavorsClash: return "flavors {subject} and {flavor} select different nodes";
    case FlavorNotKept: return "a job grows only in the flavor that it has, and the ClusterQueue no longer has that for {resource}";
    case FlavorNeedsTopology: return "Flavor \"{flavor}\" supports only TopologyAwareScheduling: to use it, annotate the pod template with kueue.x-k8s.io/podset-unconstrained-topology: \"true\"";
    case FlavorLacksTopology: return "Flavor \"{flavor}\" does not support TopologyAwareScheduling: to use it, remove the topology annotations from the pod template";
    case FlavorLacksLevel: return "Flavor \"{flavor}\" does not contain the requested level {subject} (topology \"{object}\" has {detail})";
    case SliceLevelTooWide: return "the slices' level {subject} is above level {object} in flavor {flavor}";
    case InvalidSliceSize: return "the size of the slices at level {subject} must be positive and divide the size above it";
    case GroupTopologiesDiffer: return "the pod sets of group {subject} ask for different topologies";
    case GroupFlavorsDiffer: return "the pod sets of group {subject} must share flavor {flavor}";
    case NoTopologyFlavor: return "no TAS flavor assigned: it asks for a topology, but for no resource of a flavor that has one";
    case SeveralTopologyFlavors: return "more than one TAS flavor assigned: {flavor}, {subject}";
    case PodSetRefused: return "{pod_set}{detail}";
    case PodsDoNotFit: return "{pod_set}{free} of {needed} pods fit{on_the_nodes}. {next_pod}";
    case TooManyPods: return "{pod_set}at most {free} of {needed} pods fit{on_the_nodes}. {next_pod}";
    case TopologyDoesNotFit: return "{pod_set}topology \"{object}\" allows to fit only {free} out of {needed} pod(s){detail}.{when_full}";
    case NoAutoscalerSeen: return "If an autoscaler would add nodes, annotate the ResourceFlavor with berth.dev/autoscaled=true.";
    case TopologyNeedsNodes: return "No nodes are asked of the autoscaler, which cannot promise a required topology.";
    case NoNodes: return "no nodes available to schedule pods";
    case NoNodeAvailable: return "0/{limit} nodes are available: {parts}.";
    case NodesRejected: return "{limit} {detail}";
    case NodeShortage: return "It needs {needed} {resource}, and the nodes that are short of it have at most {free} free.";
    case DeviceShortage: return "Request {subject} needs {needed} device(s) of class {object}, and the nodes that are short of them have at most {free} free.";
    case NoNodeWouldHold: return "No node could hold it, even if it were empty.";
    case EmptyNodesTooFew: return "It would not fit even on empty nodes, which would hold {limit} of its pods.";
    case PodUnschedulable: return "{parts}";
    case PodRefused: return "0/{limit} nodes are available: {detail}";
    case WorkloadLacksQuota: return "Workload {subject} holds no quota.";
    case WorkloadLacksRoom: return "Workload {subject} lacks room: {parts}";
    case WorkloadAwaitsNodes: return "Workload {subject} waits for an autoscaler to add nodes: {parts}";
    case PredecessorTerminating: return "A terminating pod of Workload {subject} is still in its place.";
    case NoPlaceholderInTopology: return "Workload {subject} holds no place within its required topology that would take this pod.";
    case BindingFailed: return "Binding to node {subject} failed: {detail}";
    case SelectorFailed: return "No node is tried, since {detail}";
    case ClaimsDiffer: return "The claim {object} of its pods asks for other devices than Workload {subject} was admitted with.";
    case PodGroupMissing: return "PodGroup {subject} doesn't exist.";
    case PodGroupIncomplete: return "PodGroup {subject} has {free} of the {needed} pods that must start together.";
    case PodGroupLacksRoom: return "PodGroup {subject} lacks room for the {needed} pod(s) that must start together: {parts}";
    case PodAwaitsVictims: return "preemption: pods of lower priority are leaving node {subject}.";
    case PodHasNoVictims: return "preemption: {parts}";
    case PodNeverPreempts: return "preemption: not eligible due to preemptionPolicy=Never.";
    case PodNominationLapsed: return "preemption: its victims did not stop within scheduler.holdTimeout, so nothing is kept for it for as long again.";
    case PodRoundsUsedUp: return "preemption: it has evicted others again and again in vain, and stops until a node changes or a pod ends.";
    case AwaitsVictims: return "Pending the preemption of {limit} workload(s)";
    case AwaitsShrinking: return "Pending the shrinking of {limit} elastic job(s)";
    case AwaitsPodVictims: return "Pending the preemption of {limit} pod(s) of lower priority";
    case AwaitsStoppingWork: return "Pending the end of work that is already stopping";
    case RoundsUsedUp: return "It has preempted again and again without getting to run, so it evicts nobody until other work arrives or ends";
    case NextRoundLater: return "It has preempted again and again without getting to run, so it evicts nobody before {detail}";
    case SparesItsPreemptor: return "It does not preempt {other}, which led to its own eviction";
    case RivalPod: return "{Other} outranks its pods, and would take the room that it could have";
    case NeverFits: return "Even with all the quota, Berth {parts}";
    case HeldOnNode: return "Room on node {object} is kept for {other}";
    case HeldForPreemptor: return "The rest is kept for {other}, which waits for its victims to stop";
    case HeldForBackfillHead: return "The rest is booked for {other}, the head of its ClusterQueue: only one whose time limit ends it before that starts may pass";
    case HeldForStarved: return "The rest is kept for {other}, which has waited long: only one whose time limit ends it before that starts may use it";
    case HasHold: return "Room is kept for it as it frees";
    case IsOverdue: return "It has waited its ClusterQueue's max-wait, so quota and room are kept for it as they free";
    case HoldLapsed: return "It came no closer to starting in {subject} (scheduler.holdTimeout), so nothing is kept for it until {detail}";
    case StartsBy: return "Going by the time limits of what runs now, it will start by {detail} at the latest";
    case ExpectedStart: return "It is expected to start around {detail}, which is an estimate and no promise";
  }
  // clang-format on
  return {};
}

std::string_view cure_of(Cause::Kind kind) {
  using enum Cause::Kind;
  // clang-format off
  switch (kind) {
    case LocalQueueMissing: return "Correct the label kueue.x-k8s.io/queue-name, or have that queue created";
    case ClusterQueueMissing: return "An administrator must create it, or point the LocalQueue at another";
    case NamespaceNotSelected: return "Use another queue, or have an administrator label the namespace";
    case TimeLimitTooLong: return "Lower the label kueue.x-k8s.io/max-exec-time-seconds, or the Job's activeDeadlineSeconds";
    case ExceedsQuota: return "Ask for less, or have the quota raised";
    case ResourceNotCovered: return "Drop that request, or have the resource added to the ClusterQueue";
    case UntoleratedTaint: return "Add a toleration for it to the pod template";
    case NodeAffinityMismatch: return "Change the pods' nodeSelector or node affinity, or use another queue";
    default: return {};
  }
  // clang-format on
}

// For NoFlavor, the first part: the hardest cause of the flavor that is closest to serving.
const Cause& decisive_part_of(const Cause& cause) {
  const bool lacks_a_flavor = cause.kind == Cause::Kind::NoFlavor || cause.kind == Cause::Kind::NoFlavorForFewestPods;
  return lacks_a_flavor && !cause.parts.empty() ? cause.parts.front() : cause;
}

std::string no_flavor_for(std::string_view pod_set) {
  return fmt::format("couldn't assign flavors to pod set {}: ", pod_set);
}

class Renderer {
 public:
  Renderer(Style style, bool hides_amounts) : style_(style), hides_amounts_(hides_amounts) {}

  std::string render(const PendingReason& reason) const {
    std::string text = join_sentences(render(reason.cause), style_ == Style::Full ? reason.cure() : "");
    for (const Cause& remark : reason.remarks) text = join_sentences(text, render(remark));
    return text;
  }

  std::string render(const Cause& cause) const {
    std::string text;
    std::string_view pattern = pattern_of(cause.kind);
    for (std::size_t open = pattern.find('{'); open != std::string_view::npos; open = pattern.find('{')) {
      const std::size_t close = pattern.find('}');
      text.append(pattern.substr(0, open)).append(field(cause, pattern.substr(open + 1, close - open - 1)));
      pattern.remove_prefix(close + 1);
    }
    text.append(pattern);
    if (cause.kind == Cause::Kind::Quoted && style_ != Style::Full && text.starts_with(no_flavor_for(usual_pod_set)))
      text.erase(0, no_flavor_for(usual_pod_set).size());
    return text;
  }

 private:
  std::string field(const Cause& cause, std::string_view name) const {
    const bool names_pod_set = style_ == Style::Full || cause.subject.str() != usual_pod_set;
    if (name == "resource") return cause.resource.string();
    if (name == "flavor") return cause.flavor.string();
    if (name == "subject") return cause.subject.string();
    if (name == "object") return cause.object.string();
    if (name == "detail") return cause.detail.string();
    if (name == "other") return other(cause);
    if (name == "Other") return capitalized(other(cause));
    if (name == "needed") return amount(cause, cause.needed);
    if (name == "free") return amount(cause, cause.free);
    if (name == "limit") return amount(cause, cause.limit);
    if (name == "missing") return amount(cause, cause.needed - cause.free);
    if (name == "of_flavor") return cause.flavor.empty() ? "" : " of flavor " + cause.flavor.string();
    if (name == "no_flavor") return names_pod_set ? no_flavor_for(cause.subject.str()) : "";
    if (name == "pod_set") return names_pod_set ? fmt::format("pod set {}: ", cause.subject.str()) : "";
    if (name == "on_the_nodes") return style_ == Style::Full ? " on the nodes" : "";
    if (name == "when_full") return when_full(cause.parts);
    if (name == "next_pod") return next_pod(cause.parts);
    return join(cause.parts, separator_within(cause.kind));
  }

  static std::string other(const Cause& cause) {
    return cause.is_foreign ? fmt::format("a {} of another namespace", cause.detail.str())
                            : fmt::format("{} {}", cause.detail.str(), cause.subject.str());
  }

  static std::string_view separator_within(Cause::Kind kind) {
    if (kind == Cause::Kind::NoFlavor || kind == Cause::Kind::NoFlavorForFewestPods) return "; ";
    return kind == Cause::Kind::NoNodeAvailable ? ", " : " ";
  }

  std::string amount(const Cause& cause, api::Amount value) const {
    if (hides_amounts_) return std::string(any_amount);
    return cause.resource.empty() ? std::to_string(value) : api::format_amount(cause.resource, value);
  }

  std::string next_pod(std::span<const Cause> parts) const {
    const auto shortage = std::ranges::find_if(parts, [](const Cause& part) {
      return part.kind == Cause::Kind::NodeShortage || part.kind == Cause::Kind::DeviceShortage;
    });
    if (style_ == Style::Briefest && shortage != parts.end()) return join({shortage, parts.end()}, " ");
    return "For the next one, " + join(parts, " ");
  }

  // A topology's counts are of the nodes once each has taken what it can, so they would contradict a table of nodes.
  std::string when_full(std::span<const Cause> parts) const {
    if (style_ != Style::Briefest) return " For the next one, with every node filled, " + join(parts, " ");
    const auto hopeless = std::ranges::find_if(parts, &Cause::is_beyond_the_nodes);
    return hopeless == parts.end() ? "" : " " + render(*hopeless);
  }

  std::string join(std::span<const Cause> parts, std::string_view separator) const {
    std::string text;
    for (const Cause& part : parts) {
      if (part.kind == Cause::Kind::NoAutoscalerSeen || part.kind == Cause::Kind::TopologyNeedsNodes) {
        if (style_ == Style::Full) text = join_sentences(text, render(part));
        continue;
      }
      if (style_ != Style::Full && separator == "; " && text.ends_with('.')) text.pop_back();
      text.append(text.empty() ? "" : separator).append(render(part));
    }
    return text;
  }

  Style style_;
  bool hides_amounts_;
};

bool are_same(const std::vector<Cause>& left, const std::vector<Cause>& right) {
  return std::ranges::is_permutation(left, right, &Cause::is_same_as);
}

// Removes an amount such as `3`, `1500m` or `2Gi` from the front of `text`. False if there is none.
bool skip_amount(std::string_view& text) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  text.remove_prefix(digits);
  text.remove_prefix(std::min(text.find_first_not_of("mkKMGTPEi"), text.size()));
  return digits > 0;
}

void show_foreign_names(Cause& cause) {
  cause.is_foreign = false;
  std::ranges::for_each(cause.parts, show_foreign_names);
}

}  // namespace

Cause cause_naming(Cause::Kind kind, const api::ObjectKey& other, const Name& ns, const Name& what) {
  return {.kind = kind, .subject = other.string(), .detail = what, .is_foreign = other.ns != ns};
}

bool Cause::has(Kind wanted) const {
  return kind == wanted || std::ranges::any_of(parts, [&](const Cause& part) { return part.has(wanted); });
}

int Cause::remoteness() const {
  using enum Kind;
  switch (kind) {
    case InsufficientQuota:
    case ResourceQuotaExceeded: return 0;
    case NoRoom: return is_beyond_the_nodes() ? 1 : 0;
    case UntoleratedTaint:
    case NodeAffinityMismatch:
    case FlavorsClash:
    case FlavorNeedsTopology:
    case FlavorLacksTopology: return 2;
    default: return 1;
  }
}

bool Cause::is_same_as(const Cause& other) const {
  const auto names = [](const Cause& cause) {
    return std::tie(cause.kind, cause.resource, cause.flavor, cause.subject, cause.object, cause.detail);
  };
  return names(*this) == names(other) && are_same(parts, other.parts);
}

std::string Cause::message() const { return Renderer(Style::Full, false).render(*this); }

const Name& PendingReason::condition_reason() const {
  static const Name waiting = "Waiting";
  using enum Cause::Kind;
  switch (cause.kind) {
    case AdmissionGated: return api::reason::admission_gated;
    case DevicesUncounted:
    case LocalQueueMissing:
    case LocalQueueInactive:
    case ClusterQueueMissing:
    case ClusterQueueInactive: return api::reason::inadmissible;
    case OthersNotReady: return waiting;
    default: return api::reason::pending;
  }
}

const Name& PendingReason::fine_reason(bool is_queue_stopped) const {
  static const Name waiting_for_pods_ready = "WaitingForPodsReady";
  using enum Cause::Kind;
  namespace reason = api::reason;
  const auto awaits_victims = [](const Cause& remark) {
    return remark.kind == AwaitsVictims || remark.kind == AwaitsShrinking || remark.kind == AwaitsPodVictims;
  };
  if (std::ranges::any_of(remarks, awaits_victims)) return reason::waiting_for_preempted_workloads;
  const Cause& decisive = decisive_part_of(cause);
  const bool lacks_a_flavor = &decisive != &cause;
  switch (decisive.kind) {
    case AdmissionGated: return reason::admission_gated;
    case LocalQueueInactive:
    case ClusterQueueInactive: return is_queue_stopped ? reason::suspended : reason::misconfigured;
    case LocalQueueMissing:
    case ClusterQueueMissing:
    case NamespaceNotSelected:
    case InvalidPodSet:
    case DevicesUncounted:
    case PodsRefused:
    case TimeLimitTooLong: return reason::misconfigured;
    case OthersNotReady: return waiting_for_pods_ready;
    case InsufficientQuota:
    case QuotaHeldForHead:
    case PreferredFlavorInUse: return reason::waiting_for_quota;
    case ExceedsQuota:
    case Uncountable: return reason::exceeds_max_quota;
    case CheckNotReady:
    case BehindStrictHead: return reason::pending_evaluation;
    // Kueue has no reason for a lack of room, unless that is within a topology.
    case NoRoom: return decisive.has(TopologyDoesNotFit) ? reason::topology_placement_failed : reason::pending;
    case TooFewNodes:
    case ResourceQuotaExceeded:
    case ResourceQuotaUnstated: return reason::pending;
    default: return lacks_a_flavor ? reason::no_matching_flavor : reason::pending;
  }
}

std::string PendingReason::message(Style style) const { return Renderer(style, false).render(*this); }

std::string_view PendingReason::cure() const { return cure_of(decisive_part_of(cause).kind); }

bool PendingReason::is_same_as(const PendingReason& other) const {
  return cause.is_same_as(other.cause) && are_same(remarks, other.remarks);
}

bool PendingReason::is_stated_by(std::string_view stored) const {
  for (const char letter : Renderer(Style::Full, true).render(*this)) {
    if (stored.starts_with(letter)) {
      stored.remove_prefix(1);
    } else if (letter != any_amount.front() || !skip_amount(stored)) {
      return false;
    }
  }
  return stored.empty();
}

bool PendingReason::is_beyond_the_nodes() const {
  return cause.is_beyond_the_nodes() || std::ranges::any_of(remarks, &Cause::is_beyond_the_nodes);
}

bool PendingReason::is_hopeless() const {
  const Cause& decisive = decisive_part_of(cause);
  return std::ranges::count(remarks, Cause::Kind::NeverFits, &Cause::kind) > 0 ||
         (&decisive != &cause && decisive.remoteness() > 0);
}

PendingReason PendingReason::with(const std::vector<Cause>& more) const {
  PendingReason longer = *this;
  longer.remarks.insert(longer.remarks.end(), more.begin(), more.end());
  return longer;
}

PendingReason PendingReason::with_foreign_names() const {
  PendingReason named = *this;
  show_foreign_names(named.cause);
  std::ranges::for_each(named.remarks, show_foreign_names);
  return named;
}

bool mentions(std::string_view stored, Cause::Kind kind) {
  const std::string_view pattern = pattern_of(kind);
  return stored.contains(pattern.substr(0, pattern.find('{')));
}

std::optional<Time> expected_start_in(std::string_view stored) {
  const std::string_view pattern = pattern_of(Cause::Kind::ExpectedStart);
  const std::string_view opening = pattern.substr(0, pattern.find('{'));
  if (!stored.contains(opening)) return std::nullopt;
  stored.remove_prefix(stored.find(opening) + opening.size());
  return parse_time(stored.substr(0, stored.find(',')));
}

std::string join_sentences(std::string_view first, std::string_view second) {
  const std::string_view joint = first.ends_with('.') ? " " : ". ";
  return fmt::format("{}{}{}", first, first.empty() || second.empty() ? "" : joint, second);
}

}  // namespace berth::cache
