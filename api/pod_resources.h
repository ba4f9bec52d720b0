#pragma once

#include <cstdint>
#include <vector>

#include "api/resources.h"
#include "base/json.h"

namespace berth::api {

struct ResourceRequirements {
  Quantities requests;
  Quantities limits;

  bool operator==(const ResourceRequirements&) const = default;
};

ResourceRequirements decode_requirements(Json json);

struct ContainerResources {
  // A sidecar is an init container that keeps running.
  enum class Role : std::uint8_t { App, Init, Sidecar };

  Name name;
  Role role = Role::App;
  ResourceRequirements resources;

  bool operator==(const ContainerResources&) const = default;
};

// Everything in a pod spec that bears on what the pod takes from a node or a quota.
struct PodResources {
  // Init containers and sidecars in their declared order, then the app containers.
  std::vector<ContainerResources> containers;
  ResourceRequirements pod_level;
  Quantities overhead;

  bool operator==(const PodResources&) const = default;
};

PodResources decode_pod_resources(Json spec);

// The containers' peak demand over the pod's life, for `&ResourceRequirements::requests` or `::limits`.
Quantities containers_peak(const PodResources& pod, Quantities ResourceRequirements::* side);

// The containers' peak, replaced by pod-level requests where there are any, plus the overhead.
Quantities total_requests(const PodResources& pod);

// Only these may be asked for by the pod as a whole.
bool is_pod_level_resource(const Name& resource);

}  // namespace berth::api
