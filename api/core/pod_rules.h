#pragma once

// The parts of a pod's spec that most pods leave out.

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "api/core/declared_features.h"
#include "api/core/resource_claim.h"
#include "api/core/storage.h"
#include "api/node_selection.h"

namespace berth::api {

struct PreferredNodes {
  std::int32_t weight = 0;
  NodeSelectorTerm term;

  bool operator==(const PreferredNodes&) const = default;
};

// One term of inter-pod affinity or anti-affinity.
struct AffinityTerm {
  enum class Role : std::uint8_t { Attracts, Repels, Prefers };

  Role role = Role::Attracts;
  // The weight of a preference: negative for anti-affinity.
  std::int32_t weight = 0;
  Name topology_key;
  // Matches no pod when absent.
  std::optional<LabelSelector> selector;
  // With neither of these, the namespace of the term's own pod.
  std::vector<Name> namespaces;
  std::optional<LabelSelector> namespace_selector;
  // Only in a template: the API server writes them into a real pod's selector.
  std::vector<Name> match_label_keys;
  std::vector<Name> mismatch_label_keys;

  bool operator==(const AffinityTerm&) const = default;
};

struct SpreadConstraint {
  bool required = true;
  Name topology_key;
  std::int32_t max_skew = 1;
  std::int32_t min_domains = 1;
  bool honor_node_affinity = true;
  bool honor_taints = false;
  std::optional<LabelSelector> selector;
  std::vector<Name> match_label_keys;
};

struct HostPort {
  // Empty for every address.
  Name address;
  Name protocol;
  std::int32_t port = 0;

  bool clashes_with(const HostPort& other) const;
  bool operator==(const HostPort&) const = default;
};

struct ClaimedVolume {
  // The claim's name, or an ephemeral volume's own.
  Name name;
  // Set for a generic ephemeral volume.
  std::optional<ClaimSpec> ephemeral;
  // Set where an ephemeral volume stands for a StatefulSet's claim template: the claim of the set's first pod.
  Name first_claim;
};

// The Reservations whose nodes a pod must keep off, and those of which its node must be in one if there are any.
struct ReservationRule {
  bool empty() const { return off.empty() && within.empty(); }
  bool operator==(const ReservationRule&) const = default;

  std::vector<Name> off;
  std::vector<Name> within;
};

struct PodRules {
  std::optional<NodeSelector> node_affinity;
  std::vector<PreferredNodes> preferred_nodes;
  std::vector<AffinityTerm> affinity;
  std::vector<SpreadConstraint> spread;
  std::vector<HostPort> ports;
  std::vector<ClaimedVolume> claims;
  // The disks that the pod names directly, without a claim.
  std::vector<Disk> disks;
  std::vector<PodResourceClaim> resource_claims;
  // One hash for each leading run of the segments of `berth.dev/prefix`, shortest first.
  std::vector<std::size_t> prefix;
  // Why the prefix is ignored.
  Name prefix_problem;
  // The native PodGroup, in the pod's namespace.
  Name pod_group;
  // Nodes that have lately failed such pods. No part of a spec: the scheduler adds them to a copy.
  std::vector<Name> avoided_nodes;
  // No part of a spec either. Null for most pods.
  std::shared_ptr<const ReservationRule> reservations;
  DeclaredFeatures features = 0;
  // The pod names a gang by the alpha API of Kubernetes 1.35, which PodGroups have replaced.
  bool workload_ref = false;
  // A hash of all the fields above, but for what the pod's status says of its `resource_claims`.
  std::size_t hash = 0;
};

// From a pod or a template. Empty when it has none of these parts. Throws DecodeError.
// Of a `bound` pod, only what bears on other pods is read.
std::optional<PodRules> decode_pod_rules(Json pod, bool bound);

}  // namespace berth::api
