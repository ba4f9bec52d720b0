#pragma once

#include <boost/container/small_vector.hpp>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "api/core/node.h"
#include "api/core/resource_claim.h"

namespace berth::cache {

class Pool;
// The position of a device in its pool.
using Slot = std::uint32_t;

// How far a pool's devices, their capacities and its counters are used. Taking a use out again restores it exactly, and
// nothing stops it from being overdrawn: another scheduler may do that.
class PoolUsage {
 public:
  PoolUsage() = default;
  explicit PoolUsage(const Pool& pool);

  // A `sign` of 1 adds the use, and -1 takes it out again. As under kube-scheduler, a request for admin access needs
  // counters and capacity like any other, but uses nothing once it is allocated.
  void add(Slot slot, const api::DeviceRequest& request, int sign);
  void add(Slot slot, const api::AllocatedDevice& allocated, int sign);

  // How many more such requests the device can serve: 0 or 1, unless it is shareable.
  std::int64_t room_for(Slot slot, const api::DeviceRequest& request) const;
  // The same if nothing were in use.
  std::int64_t room_if_unused(Slot slot, const api::DeviceRequest& request) const;
  // How much of the device is left, from 0 to 1, going by its scarcest capacity.
  double free_fraction(Slot slot) const;
  bool is_used(Slot slot) const { return uses_[slot].all > 0; }
  // For a device in use: whether it is given twice, or more is drawn than there is of its capacities or counters.
  bool is_overdrawn(Slot slot) const;
  // Whether the counters allow a first use of the device.
  bool has_counters_for(Slot slot) const;

 private:
  struct Uses {
    std::uint16_t all = 0;
    // The uses that take the whole device.
    std::uint16_t sole = 0;
  };

  // Only partitions and shares need it.
  struct Amounts {
    NameMap<NameMap<api::Total>> counters_left;
    // In the order of the device's capacities.
    std::map<Slot, std::vector<api::Total>> consumed;
  };

  void add(Slot slot, bool is_share, int sign, const auto& consumption_of);
  void draw_counters(const api::DeviceTraits& traits, int sign);
  std::int64_t shares_beside(std::span<const api::Total> consumed, Slot slot, const api::DeviceRequest& request) const;
  std::span<const api::Total> consumed_of(Slot slot) const;

  const Pool* pool_ = nullptr;
  boost::container::small_vector<Uses, 8> uses_;
  std::unique_ptr<Amounts> amounts_;
};

// The devices that one driver publishes under one pool name, in one slice or several.
class Pool {
 public:
  using SlicePtr = std::shared_ptr<const api::ResourceSlice>;

  enum class State : std::uint8_t {
    Usable,
    // The slices of the newest generation do not number `resourceSliceCount`.
    Incomplete,
    // A device's name repeats, or it draws on a counter that does not exist.
    Invalid,
  };

  Pool(Name driver, Name name) : driver_(std::move(driver)), name_(std::move(name)) {}
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  // A null `slice` deletes. Afterwards nothing is in use, and every Slot is void.
  void set(const Name& slice_name, SlicePtr slice);

  const Name& driver() const { return driver_; }
  const Name& name() const { return name_; }
  State state() const { return state_; }
  bool has_slices() const { return !slices_.empty(); }
  // The slices of the newest generation, by name.
  std::span<const SlicePtr> current_slices() const { return {slices_.data(), current_}; }

  // Zero unless the pool is usable.
  Slot size() const { return static_cast<Slot>(slots_.size()); }
  const api::Device& operator[](Slot slot) const { return *slots_[slot].device; }
  const api::NodeReach& reach_of(Slot slot) const { return *slots_[slot].reach; }
  std::optional<Slot> find(const Name& device) const;

  // Empty unless all its devices belong to one node.
  const Name& only_node() const { return only_node_; }
  bool reaches(const api::Node& node) const;
  // For a node that the pool reaches.
  bool reaches(const api::Node& node, Slot slot) const {
    return !only_node_.empty() || reach_of(slot).includes(node.meta.key.name, node.meta.labels);
  }
  // The order in which pools are searched: by driver and name, but those whose devices make a pod wait last.
  bool precedes(const Pool& other) const;

  PoolUsage& usage() { return usage_; }
  const PoolUsage& usage() const { return usage_; }

 private:
  struct Entry {
    const api::Device* device;
    const api::NodeReach* reach;
  };

  State judge() const;

  Name driver_;
  Name name_;
  // The newest generation first.
  boost::container::small_vector<SlicePtr, 1> slices_;
  std::uint32_t current_ = 0;
  State state_ = State::Incomplete;
  bool has_binding_conditions_ = false;
  Name only_node_;
  std::vector<Entry> slots_;
  PoolUsage usage_;
};

// Whether two devices of one pool draw on the same counter, so that using one can rule out the other.
bool share_a_counter(const api::Device& one, const api::Device& other);

}  // namespace berth::cache
