// The volumes and devices that the Reserve step chooses for a pod, and the PreBind step then writes.
#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "api/core/extended_resource_claim.h"

namespace berth::cache {

// The volume chosen for a PersistentVolumeClaim whose class has the binding mode WaitForFirstConsumer.
struct VolumeChoice {
  api::ObjectKey claim;
  Name claim_uid;
  // Empty if a volume is to be provisioned.
  Name volume;
};

// A ResourceClaim that is to be reserved for the pod.
struct DeviceChoice {
  api::ObjectKey claim;
  // Empty for a claim that does not exist yet.
  Name claim_uid;
  // Null if the stored claim is allocated already.
  api::AllocationPtr allocation;
  // Null unless the claim is for the pod's extended resources.
  std::shared_ptr<const api::ExtendedResourceClaim> extended;
};

using ClaimChoices = std::vector<std::variant<VolumeChoice, DeviceChoice>>;

}  // namespace berth::cache
