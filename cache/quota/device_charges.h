#pragma once

#include <expected>
#include <map>
#include <string>
#include <unordered_map>

#include "api/core/pod.h"
#include "cache/devices/inventory.h"

namespace berth::cache {

// The quota that devices cost, by the Configuration's `resources.deviceClassMappings`, whether or not any are free.
class DeviceCharges {
 public:
  // The error is words that follow the name of the claim or its template.
  using Charge = std::expected<api::Resources, std::string>;

  explicit DeviceCharges(std::vector<api::DeviceClassMapping> mappings = {}) : mappings_(std::move(mappings)) {}

  // A null object deletes. Each returns whether any charge may have changed.
  bool set(const Name& name, DeviceClassPtr device_class);
  bool set(const Name& name, Pool::SlicePtr slice);

  const Charge& of(const api::DeviceClaimPtr& claim) const;
  // Moves each request for an extended resource that a mapped class stands for to the mapping's resource, in `moved`.
  // Returns why one of them cannot be counted, or nothing.
  std::string take_extended(api::Quantities& requests, api::Resources& moved) const;

 private:
  Charge work_out(const api::DeviceClaimPtr& claim) const;
  // The most that a device which suits the request costs by one of the mapping's sources. Empty if no device suits.
  std::optional<api::Total> dearest_device(const api::DeviceClassMapping& mapping, const RequestMatcher& matcher) const;

  std::vector<api::DeviceClassMapping> mappings_;
  // Has only the slices of the drivers that a source names. Looking up devices compiles and remembers selectors.
  mutable DeviceInventory inventory_;
  mutable std::unordered_map<Name, DeviceSelector> source_selectors_;
  mutable std::unordered_map<api::DeviceClaimPtr, Charge> charges_;
  mutable bool has_dropped_charges_ = false;
};

}  // namespace berth::cache
