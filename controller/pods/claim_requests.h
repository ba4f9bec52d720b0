// The writes to ResourceClaims. Each names a resourceVersion or a UID, or creates under a fixed name.
#pragma once

#include "api/core/pod.h"
#include "client/api_server.h"

namespace berth::controller::pods::requests {

// Adds the finalizer.
client::Request protect_claim(const api::ResourceClaim& claim);
// `consumers` become the whole of `reservedFor`.
client::Request allocate_claim(const api::ResourceClaim& claim, const api::Allocation& allocation,
                               std::span<const api::ClaimConsumer> consumers, Time now);
client::Request reserve_claim(const api::ResourceClaim& claim, std::span<const api::ClaimConsumer> consumers);
client::Request deallocate_claim(const api::ResourceClaim& claim);

// The claim for a pod's extended resources, with its finalizer, and the entry for it in the pod's status.
client::Request create_claim(const Name& name, const api::ExtendedResourceClaim& claim, const api::Pod& pod);
client::Request name_extended_claim(const api::Pod& pod, const Name& name, const api::ExtendedResourceClaim& claim);

}  // namespace berth::controller::pods::requests
