#pragma once

#include <boost/container/small_vector.hpp>
#include <unordered_map>

#include "api/core/pod.h"
#include "cache/devices/inventory.h"

namespace berth::cache {

using ResourceClaimPtr = std::shared_ptr<const api::ResourceClaim>;

// The pools whose usage a change has lowered, and raised.
struct PoolChanges {
  boost::container::small_vector<Pool*, 2> freed;
  boost::container::small_vector<Pool*, 2> taken;
};

// One ResourceClaim, stored or only assumed.
struct ClaimInfo {
  struct Consumer {
    Name uid;
    // The scheduler has put the pod on a node, and the pod may yet be found waiting again.
    bool is_assumed = false;
    bool has_left = false;
  };

  // Whether all its pods have left their nodes, so that Kubernetes' claim controller is about to deallocate it.
  bool is_released() const;
  // The allocation that counts. Null for a released claim.
  api::AllocationPtr allocation() const { return is_released() ? nullptr : latest_allocation(); }
  api::AllocationPtr latest_allocation() const { return assumed ? assumed : stored_allocation(); }
  api::AllocationPtr stored_allocation() const { return stored ? stored->allocation : nullptr; }
  const Consumer* consumer(const Name& uid) const;

  api::ObjectKey key;
  // Null for a claim that the scheduler has yet to create, or that it only simulates.
  ResourceClaimPtr stored;
  // Decided, and not yet seen stored.
  api::AllocationPtr assumed;
  boost::container::small_vector<Consumer, 1> consumers;
};

// Every claim, and its part in the pools' usage. A claim's devices count as free from the moment that its last pod
// leaves its node, in a Trial too. Kubernetes frees them a moment later, which a binding waits for.
class ClaimCache {
 public:
  // Why an allocation may not be written, or used.
  struct Clash {
    enum class Kind : std::uint8_t {
      // Another claim has the device, and is released.
      Releasing,
      Taken,
      // The device is no longer on offer.
      Gone,
    };

    Kind kind = Kind::Taken;
    const api::AllocatedDevice* device = nullptr;
    // The released claim.
    api::ObjectKey holder{};
  };

  explicit ClaimCache(const DeviceInventory& inventory) : inventory_(inventory) {}

  // A null `claim` deletes.
  PoolChanges set(const api::ObjectKey& key, const ResourceClaimPtr& claim);
  // Adds the pod to the claim's consumers. `allocation` is null if the claim has one already.
  PoolChanges assume(const api::ObjectKey& key, const Name& pod_uid, const api::AllocationPtr& allocation);
  // Drops what was assumed for the pod, which either `waits_again` or is gone.
  PoolChanges forget(const Name& pod_uid, bool waits_again);
  // For a pod that is bound or assumed.
  PoolChanges set_on_node(const Name& pod_uid, bool is_on_node);
  // Counts the claims again in a pool whose slices have changed.
  void recount(Pool& pool) const;

  // Null for an unknown claim.
  const ClaimInfo* find(const api::ObjectKey& key) const;
  // The claim that was made for this entry of the pod's `resourceClaims`. Looks at every claim.
  const ClaimInfo* find_generated(const api::Pod& pod, const Name& entry) const;
  // The claims that are reserved for the pod, or assumed to be.
  std::span<ClaimInfo* const> of_consumer(const Name& pod_uid) const;
  bool is_assumed(const Name& pod_uid) const;
  // Empty if the other claims leave room for the devices. Held devices do not count, since they can move.
  std::optional<Clash> clash_of(const api::ObjectKey& key, const api::Allocation& allocation) const;

 private:
  using Index = std::unordered_map<Name, boost::container::small_vector<ClaimInfo*, 1>>;

  void edit(const api::ObjectKey& key, PoolChanges& changes, const auto& change);
  void index(ClaimInfo& claim, int sign);
  void move_usage(const api::Allocation* before, const api::Allocation* after, PoolChanges& changes) const;
  std::span<ClaimInfo* const> in_pool(const Pool& pool) const;

  const DeviceInventory& inventory_;
  std::unordered_map<api::ObjectKey, ClaimInfo> claims_;
  Index by_consumer_;
  // By the name of each pool that the stored or the assumed allocation has a device of, whatever its driver.
  Index by_pool_;
};

}  // namespace berth::cache
