#pragma once

#include <boost/container/small_vector.hpp>
#include <string>

#include "cache/devices/claim_cache.h"

namespace berth::cache {

// A pod's claims as they stand, or those that a template's pods will have.
struct DeviceNeeds {
  // A claim that is yet to be allocated, or an extended resource that some nodes may have as devices.
  struct Need {
    ClaimMatcherPtr matcher;
    // The entry of the pod's `resourceClaims`, or else the extended resource.
    Name name;
    // Empty unless the claim exists.
    Name claim;
    // The pod names the claim, and other pods may too.
    bool is_shared = false;
    bool is_extended = false;
  };

  static DeviceNeeds of(const api::Pod& pod, DeviceInventory& inventory, const ClaimCache& claims);

  bool empty() const { return unallocated.empty() && allocated.empty() && problem.empty(); }
  // Equal for pods whose claims are alike, while the needs last. Zero if they are empty.
  std::size_t hash() const;

  boost::container::small_vector<Need, 2> unallocated;
  // The pointers last until the claims change.
  boost::container::small_vector<const ClaimInfo*, 1> allocated;
  // Why no node can take the pod, as a sentence.
  std::string problem;
};

}  // namespace berth::cache
