#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "cache/nodes/usual_shapes.h"

namespace berth::cache {

// Measures a node's *stranded* accelerators: the free ones that the cluster's usual shapes could not use there. The
// idea is that of fragmentation gradient descent (Weng et al., USENIX ATC 2023). There a shape strands what it cannot
// fit into at all. Here that counts for half, and the other half is what would be left over once the node was full of
// that shape.
//
// The usual shapes are taken afresh ever more rarely, since every node must then be ranked again.
class Fragmentation {
 public:
  explicit Fragmentation(Cluster& cluster) : cluster_(cluster) {}

  // For the pod sets of a gang that has opened.
  void note(std::span<const PodSetShape> pod_sets);
  // For a node whose labels, taints or devices have changed.
  void forget(NodeId node);

  // Grows whenever the usual shapes are taken afresh.
  std::uint64_t generation() const { return generation_; }
  // How much more would be stranded with the pod on the node, which must have room for it. 1 is as much as the largest
  // node has, and the result is negative where the pod uses what is stranded now.
  float growth(const NodeInfo& node, const api::Pod& pod, std::span<const AcceleratorRequest> requests);

 private:
  // A value for each usual shape of one accelerator.
  using Column = std::array<float, UsualShapes::most_usual>;
  // The free amount of an extended resource, or the free fraction of each device.
  using Bins = boost::container::small_vector<float, 16>;

  struct Room {
    float cpu = 0;
    float memory = 0;
    Bins bins;
  };

  // The part of one bin that each shape would take on some nodes. Zero for a shape that those nodes do not suit.
  struct Portions {
    bool operator==(const Portions&) const = default;

    Column size{};
    Column inverse{};
  };

  // The usual shapes of one accelerator, laid out so that the compiler can judge several at once.
  struct Table {
    // `kind` is an index into `portions`.
    float stranded(const Room& room, std::uint32_t kind);
    float measure(const Room& room, const Portions& on_node) const;

    Accelerator accelerator;
    // Matches every device of a DeviceClass. Null for an extended resource.
    ClaimMatcherPtr any_device;
    std::vector<UsualShapes::Shape> shapes;
    Column weight{};
    Column bins_per_pod{};
    Column pods_per_bin{};
    Column pods_per_cpu{};
    Column pods_per_byte{};
    // The most that any node has.
    float scale = 0;
    // Nodes of one kind share an entry. `portions_of` is by NodeId: an index plus one, or zero until it is needed.
    std::vector<Portions> portions;
    std::vector<std::uint32_t> portions_of;
    // Recent answers of `stranded`, by a hash of its arguments. Many nodes are in the same state, above all empty ones.
    std::array<std::pair<std::size_t, float>, 1024> answers{};
  };

  bool differs_from(std::span<const UsualShapes::Shape> shapes) const;
  void tabulate(std::vector<UsualShapes::Shape> shapes);
  Table& table_for(const Accelerator& accelerator);
  static std::uint32_t kind_of(const NodeInfo& node, Table& table);
  Room room_on(const NodeInfo& node, const Table& table);

  Cluster& cluster_;
  UsualShapes usual_;
  std::vector<Table> tables_;
  std::uint64_t generation_ = 0;
  std::size_t pods_noted_ = 0;
  std::size_t next_tabulation_ = 1;
};

}  // namespace berth::cache
