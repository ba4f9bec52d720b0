#pragma once

#include <vector>

#include "cache/devices/claim_cache.h"
#include "cache/devices/inventory.h"
#include "cache/nodes/planned_devices.h"

namespace berth::cache {

// How the devices of one DeviceClass are used. A device may be in several classes.
struct DeviceClassUsage {
  Name device_class;
  std::int64_t allocated = 0;
  // For the pods of admitted Workloads.
  std::int64_t held = 0;
  // A shareable device counts as free while it has room for a default share.
  std::int64_t free = 0;
  // Tainted, or a partition whose counters others have used up.
  std::int64_t unavailable = 0;
};

// All that the Cluster knows of Dynamic Resource Allocation. Change it only through the Cluster.
struct DeviceCache {
  explicit DeviceCache(const std::vector<NodeInfo>& all_nodes) : nodes(all_nodes), planned(all_nodes) {}

  DeviceNeeds needs_of(const api::Pod& pod) { return DeviceNeeds::of(pod, inventory, claims); }
  // In the order of the classes' names.
  std::vector<DeviceClassUsage> usage_by_class();

  struct DeviceRef {
    const Pool* pool = nullptr;
    Slot slot = 0;
  };
  // The devices that the pod alone has, whether or not a Trial has taken it off its node. Shares are left out.
  std::vector<DeviceRef> devices_of(const api::Pod& pod) const;
  // For a pod that will start once the `vacated` devices are free: the claims that it has beyond those. Takes the
  // devices that it counts on out of the list. Leaves a claim as it is unless any devices that suit will do.
  std::vector<api::PodResourceClaim> claims_beyond(const api::Pod& pod, std::vector<DeviceRef>& vacated);

  const std::vector<NodeInfo>& nodes;
  DeviceInventory inventory;
  ClaimCache claims{inventory};
  PlannedDevices planned;
};

}  // namespace berth::cache
