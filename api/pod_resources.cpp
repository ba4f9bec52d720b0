#include "api/pod_resources.h"

#include <algorithm>

namespace berth::api {
namespace {

using ContainerRole = ContainerResources::Role;

void add(Quantities& sum, const Quantities& more) {
  for (const auto& [name, quantity] : more) sum[name] += quantity;
}

void raise(Quantities& peak, const Quantities& other) {
  for (const auto& [name, quantity] : other) {
    Quantity& highest = peak[name];
    highest = std::max(highest, quantity);
  }
}

}  // namespace

ResourceRequirements decode_requirements(Json json) {
  return {decode_quantities(json["requests"]), decode_quantities(json["limits"])};
}

PodResources decode_pod_resources(Json spec) {
  PodResources pod{.pod_level = decode_requirements(spec["resources"]),
                   .overhead = decode_quantities(spec["overhead"])};
  for (const Json container : spec["initContainers"].items()) {
    const ContainerRole role =
        container["restartPolicy"].text() == "Always" ? ContainerRole::Sidecar : ContainerRole::Init;
    pod.containers.push_back({container["name"].name(), role, decode_requirements(container["resources"])});
  }
  for (const Json container : spec["containers"].items()) {
    pod.containers.push_back(
        {container["name"].name(), ContainerRole::App, decode_requirements(container["resources"])});
  }
  return pod;
}

Quantities containers_peak(const PodResources& pod, Quantities ResourceRequirements::* side) {
  Quantities running;
  Quantities starting;
  for (const ContainerResources& container : pod.containers) {
    if (container.role == ContainerRole::Init) {
      Quantities beside_sidecars = running;
      add(beside_sidecars, container.resources.*side);
      raise(starting, beside_sidecars);
    } else {
      add(running, container.resources.*side);
    }
  }
  raise(running, starting);
  return running;
}

Quantities total_requests(const PodResources& pod) {
  Quantities total = containers_peak(pod, &ResourceRequirements::requests);
  for (const auto& [name, quantity] : pod.pod_level.requests) {
    if (is_pod_level_resource(name)) total[name] = quantity;
  }
  add(total, pod.overhead);
  return total;
}

bool is_pod_level_resource(const Name& resource) {
  return resource == resource::cpu || resource == resource::memory || is_huge_pages(resource);
}

}  // namespace berth::api
