#pragma once

// What a pod set asks of a flavor's Topology, and what it is given.

#include <cstdint>
#include <optional>
#include <vector>

#include "api/labels.h"
#include "base/json.h"
#include "base/name.h"

namespace berth::api {

// The annotations with which a pod template asks for a topology.
namespace topology_key {
inline constexpr std::string_view required = "kueue.x-k8s.io/podset-required-topology";
inline constexpr std::string_view preferred = "kueue.x-k8s.io/podset-preferred-topology";
inline constexpr std::string_view unconstrained = "kueue.x-k8s.io/podset-unconstrained-topology";
inline constexpr std::string_view group = "kueue.x-k8s.io/podset-group-name";
inline constexpr std::string_view slice_level = "kueue.x-k8s.io/podset-slice-required-topology";
inline constexpr std::string_view slice_size = "kueue.x-k8s.io/podset-slice-size";
inline constexpr std::string_view slice_layers = "kueue.x-k8s.io/podset-slice-required-topology-constraints";
inline constexpr std::string_view index_offset = "kueue.x-k8s.io/pod-index-offset";
}  // namespace topology_key

struct TopologyRequest {
  static TopologyRequest decode(Json json, const Labels& template_annotations);

  enum class Mode : std::uint8_t { Unstated, Unconstrained, Preferred, Required };

  // Each run of `size` ranks is in one domain of `level`.
  struct Slices {
    Name level;
    std::int32_t size = 1;

    bool operator==(const Slices&) const = default;
  };

  bool is_stated() const { return mode != Mode::Unstated || !slices.empty(); }
  // Whether some placements are wrong, and not merely worse.
  bool is_strict() const { return mode == Mode::Required || !slices.empty(); }
  // A pod's position among the `count` of its pod set. Empty if its labels give none.
  std::optional<std::int32_t> rank_of(const Labels& pod, std::int32_t count) const;
  bool operator==(const TopologyRequest&) const = default;

  Mode mode = Mode::Unstated;
  // The index of the first pod.
  std::int32_t first_index = 0;
  std::int32_t subgroups = 0;
  // What is preferred or required.
  Name level;
  // The widest first.
  std::vector<Slices> slices;
  // The pod sets of one group share a domain of `level`.
  Name group;
  Name index_label;
  Name subgroup_label;
};

// Where a pod set's pods go, in the order of their ranks.
struct TopologyAssignment {
  static TopologyAssignment decode(Json json);

  struct Domain {
    // For each level.
    std::vector<Name> values;
    std::int32_t pods = 0;

    bool operator==(const Domain&) const = default;
  };

  // Without domains. Where the narrowest level is the hostname, it lists no other.
  static TopologyAssignment over(const std::vector<Name>& topology_levels);

  // Empty for a level that the node lacks.
  std::vector<Name> values_of(const Labels& node) const;
  // Gives the next rank to this domain.
  void append(std::vector<Name> values);
  // Gives the next ranks to the domains that `other` has for `count` of its own, starting at rank `from`.
  void append_from(const TopologyAssignment& other, std::int32_t from, std::int32_t count);
  // Null if there are not so many pods.
  const Domain* domain_of(std::int32_t rank) const;
  bool operator==(const TopologyAssignment&) const = default;

  // Empty for a pod set that is placed without regard to topology.
  std::vector<Name> levels;
  std::vector<Domain> domains;
};

// The labels by which an operator numbers the pods of one pod set. Any may be empty.
struct Ranks {
  Name pod_index_label;
  // For pods that come in equal groups, such as the Jobs of a JobSet.
  Name sub_group_index_label;
  std::optional<std::int32_t> sub_group_count;
};

}  // namespace berth::api
