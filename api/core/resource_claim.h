// The claims that pods make on Dynamic Resource Allocation, and their allocations.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/core/devices.h"

namespace berth::api {

// Keeps an allocated claim until Kubernetes' claim controller has released it.
inline const Name claim_finalizer = "resource.kubernetes.io/delete-protection";

namespace annotation {
inline constexpr std::string_view pod_claim_name = "resource.kubernetes.io/pod-claim-name";
inline constexpr std::string_view extended_resource_claim = "resource.kubernetes.io/extended-resource-claim";
}  // namespace annotation

// The API server's limits.
inline constexpr std::int64_t most_devices_per_claim = 32;
inline constexpr std::size_t most_consumers_per_claim = 256;

// A request's `exactly`, or one entry of its `firstAvailable`.
struct DeviceRequest {
  // Whether one of `names` is this request's, or that of the request whose entry it is. No names stand for all.
  bool is_among(std::span<const Name> names) const;
  // The amount that a share takes of the capacity. Empty if its request policy forbids what is asked.
  std::optional<Millis> consumption_of(const DeviceCapacity& of) const;
  bool operator==(const DeviceRequest&) const = default;

  // As an allocation names it: `gpu`, or `gpu/large` for an entry.
  Name name;
  // `gpu` in both cases.
  Name parent;
  Name device_class;
  std::vector<Name> selectors;
  std::int64_t count = 1;
  // `allocationMode: All`, under which `count` means nothing.
  bool takes_all = false;
  bool admin_access = false;
  std::vector<Toleration> tolerations;
  NameMap<Millis> capacity;
};

struct DeviceConstraint {
  bool operator==(const DeviceConstraint&) const = default;

  std::vector<Name> requests;
  Name attribute;
  // `distinctAttribute`, as opposed to `matchAttribute`.
  bool is_distinct = false;
};

// Settings for a driver, which Berth only passes on.
struct DeviceConfig {
  bool operator==(const DeviceConfig&) const = default;

  std::vector<Name> requests;
  // JSON.
  std::string opaque;
};

// The `devices` of a claim's spec.
struct DeviceClaim {
  // Each request as its alternatives, the most wanted first. One with `exactly` has a single one.
  using Requests = std::vector<std::vector<DeviceRequest>>;

  // Null for an unknown name.
  const DeviceRequest* find(const Name& request) const;
  bool operator==(const DeviceClaim&) const = default;

  Requests requests;
  std::vector<DeviceConstraint> constraints;
  std::vector<DeviceConfig> config;
  // Why the claim is never to be allocated, as words that follow its name. An allocation that it has still counts.
  Name problem;
};

// Equal specs share one copy, so the pointer identifies the content.
using DeviceClaimPtr = std::shared_ptr<const DeviceClaim>;
DeviceClaimPtr intern(DeviceClaim claim);

// One entry of an allocation's `results`.
struct AllocatedDevice {
  bool is_same_as(const AllocatedDevice& other) const;

  Name request;
  Name driver;
  Name pool;
  Name device;
  bool admin_access = false;
  bool is_share = false;
  NameMap<Millis> consumed;
  // Null unless Berth has just chosen the device, and is yet to write what its traits call for.
  std::shared_ptr<const DeviceTraits> traits;
};

struct Allocation {
  bool has_the_devices_of(const Allocation& other) const;
  bool reaches(const Name& node, const Labels& labels) const { return !nodes || nodes->matches(node, labels); }

  std::vector<AllocatedDevice> devices;
  std::optional<NodeSelector> nodes;
  // Empty in an allocation that was read: only drivers need them.
  std::vector<DeviceConfig> class_config;
  std::vector<DeviceConfig> claim_config;
};

using AllocationPtr = std::shared_ptr<const Allocation>;

// An entry of `reservedFor`.
struct ClaimConsumer {
  Name api_group;
  Name resource;
  Name name;
  Name uid;
};

struct ResourceClaim {
  static constexpr Kind kind{resource_api_version, "ResourceClaim", "resourceclaims"};
  static ResourceClaim decode(Json json);

  bool is_reserved_for(const Name& uid) const;

  ObjectMeta meta;
  DeviceClaimPtr spec;
  // For a claim that was made from a template: the entry of its pod's `resourceClaims`.
  Name pod_claim_name;
  // A scheduler made it, for its pod's extended resources.
  bool is_for_extended_resources = false;

  // Null while it has none.
  AllocationPtr allocation;
  std::optional<Time> allocated_at;
  bool allocation_has_config = false;
  std::vector<ClaimConsumer> reserved_for;
  // A binding condition that some device has yet to meet, and a failure condition that some device has met.
  Name awaited_condition;
  Name failure_condition;
};

struct ResourceClaimTemplate {
  static constexpr Kind kind{resource_api_version, "ResourceClaimTemplate", "resourceclaimtemplates"};
  static ResourceClaimTemplate decode(Json json);

  ObjectMeta meta;
  DeviceClaimPtr spec;
};

// An entry of a pod's `resourceClaims`.
struct PodResourceClaim {
  bool operator==(const PodResourceClaim&) const = default;

  Name name;
  // Empty for an entry that names its claim.
  Name template_name;
  // For a template's claim, empty until the pod's status names it.
  Name claim;
  // The pod's status has an entry for it. With no `claim` there, none is needed.
  bool has_status = false;
  // Set for a pod that does not exist, and so has no claims: the spec of the template.
  DeviceClaimPtr spec;
};

// From a pod or a template.
std::vector<PodResourceClaim> decode_pod_resource_claims(Json pod);

}  // namespace berth::api
