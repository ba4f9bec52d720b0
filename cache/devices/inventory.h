#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <map>
#include <memory>
#include <ranges>
#include <unordered_map>

#include "cache/devices/matcher.h"

namespace berth::cache {

// The cluster's pools, DeviceClasses and taint rules, and a matcher for each claim spec in use.
class DeviceInventory {
 public:
  DeviceInventory() = default;
  DeviceInventory(const DeviceInventory&) = delete;
  DeviceInventory& operator=(const DeviceInventory&) = delete;

  // A change to a slice takes these three calls, so that the caller can let go of the pool's devices in between. A null
  // `slice` deletes. `pool_of` is null for the deletion of an unknown slice.
  Pool* pool_of(const Name& slice_name, const api::ResourceSlice* slice);
  void set_slice(Pool& pool, const Name& slice_name, Pool::SlicePtr slice);
  void drop_if_empty(Pool& pool);

  // A null object deletes. Both return whether anything changed that bears on which devices suit a request.
  bool set_class(const Name& name, DeviceClassPtr device_class);
  bool set_taint_rule(const Name& name, std::shared_ptr<const api::DeviceTaintRule> rule);

  // Null if it has no slices.
  Pool* find_pool(const Name& driver, const Name& name) const;
  // In no particular order.
  auto pools() const { return pools_ | std::views::values; }
  // By name.
  const std::map<Name, DeviceClassPtr>& classes() const { return classes_; }
  // The class of each extended resource that one stands for, by declaration or implicitly.
  const NameMap<Name>& extended_resources() const { return extended_resources_; }

  ClaimMatcherPtr matcher_for(const api::DeviceClaimPtr& spec);
  // For a claim of `count` devices of a class.
  ClaimMatcherPtr matcher_for(const Name& device_class, api::Amount count);
  // Whether a device that several nodes can use suits one of the claim's requests.
  bool has_remote_devices_for(const ClaimMatcher& claim);

 private:
  using PoolKey = std::pair<Name, Name>;
  struct PoolKeyHash {
    std::size_t operator()(const PoolKey& key) const { return mix_hash(key.first.hash(), key.second.hash()); }
  };

  void bind(ClaimMatcher& claim);
  void drop_unused_matchers();

  boost::unordered_flat_map<PoolKey, std::unique_ptr<Pool>, PoolKeyHash> pools_;
  boost::unordered_flat_map<Name, Pool*, std::hash<Name>> by_slice_;
  // The pools that are not one node's.
  std::vector<const Pool*> remote_pools_;
  std::unordered_map<const ClaimMatcher*, bool> wants_remote_devices_;
  std::size_t slice_changes_ = 0;

  std::map<Name, DeviceClassPtr> classes_;
  NameMap<Name> extended_resources_;
  TaintRules taint_rules_;

  boost::unordered_flat_map<const api::DeviceClaim*, std::shared_ptr<ClaimMatcher>> matchers_;
  std::map<std::pair<Name, api::Amount>, api::DeviceClaimPtr> plain_claims_;
  std::unordered_map<Name, std::shared_ptr<DeviceSelector>> selectors_;
  std::size_t sweep_at_ = 0;
};

}  // namespace berth::cache
