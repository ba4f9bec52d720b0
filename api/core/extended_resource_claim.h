// The claim that a scheduler makes for a pod whose extended resources, such as nvidia.com/gpu, come from devices.
#pragma once

#include <vector>

#include "api/core/resource_claim.h"
#include "api/pod_resources.h"

namespace berth::api {

// One container's request for one extended resource.
struct ExtendedRequest {
  Name container;
  Name resource;
  Amount count = 0;
  ContainerResources::Role role = ContainerResources::Role::App;
};

// In the order of the containers.
std::vector<ExtendedRequest> extended_requests_of(const PodResources& pod);

struct ExtendedResourceClaim {
  // An entry of the pod's `status.extendedResourceClaimStatus.requestMappings`.
  struct Mapping {
    Name container;
    Name resource;
    Name request;
  };

  // Adds requests for `total` devices, the pod's peak: one for each container that keeps running, and one for any rest.
  // An init container has ended before those after it start, and so uses their requests.
  void add(const Name& resource, const Name& device_class, Amount total, std::span<const ExtendedRequest> containers);
  DeviceClaimPtr spec() const;
  // The same for the same pod and requests, so that creating the claim is safe to repeat.
  Name name_for(const ObjectMeta& pod) const;

  std::vector<DeviceRequest> requests;
  std::vector<Mapping> mappings;
};

}  // namespace berth::api
