#include "api/core/extended_resource_claim.h"

#include <fmt/core.h>

#include <algorithm>

namespace berth::api {

std::vector<ExtendedRequest> extended_requests_of(const PodResources& pod) {
  std::vector<ExtendedRequest> requests;
  for (const ContainerResources& container : pod.containers) {
    for (const auto& [resource, quantity] : container.resources.requests) {
      if (is_extended_resource(resource) && quantity > Quantity{})
        requests.push_back({container.name, resource, quantity.units(), container.role});
    }
  }
  return requests;
}

// Goes from the last container to the first, so that an init container finds the requests that it can use.
void ExtendedResourceClaim::add(const Name& resource, const Name& device_class, Amount total,
                                std::span<const ExtendedRequest> containers) {
  const std::size_t first = requests.size();
  const auto add_request = [&](Amount count) {
    const Name name = fmt::format("request-{}", requests.size());
    requests.push_back({.name = name, .parent = name, .device_class = device_class, .count = count});
    return name;
  };
  const auto is_init = [](const ExtendedRequest& each) { return each.role == ContainerResources::Role::Init; };
  Amount rest = total;
  for (const ExtendedRequest& each : containers) rest -= each.resource == resource && !is_init(each) ? each.count : 0;
  if (rest > 0) add_request(rest);

  for (auto each = containers.rbegin(); each != containers.rend(); ++each) {
    if (each->resource != resource) continue;
    if (!is_init(*each)) {
      mappings.push_back({each->container, resource, add_request(each->count)});
      continue;
    }
    Amount lacking = each->count;
    for (std::size_t i = first; i < requests.size() && lacking > 0; lacking -= requests[i++].count)
      mappings.push_back({each->container, resource, requests[i].name});
  }
}

DeviceClaimPtr ExtendedResourceClaim::spec() const {
  DeviceClaim claim;
  for (const DeviceRequest& request : requests) claim.requests.push_back({request});
  return intern(std::move(claim));
}

Name ExtendedResourceClaim::name_for(const ObjectMeta& pod) const {
  constexpr std::size_t longest_stem = 200;
  std::size_t hash = pod.uid.hash();
  for (const DeviceRequest& request : requests)
    hash = mix_hash(mix_hash(hash, request.device_class.hash()), static_cast<std::size_t>(request.count));
  std::string_view stem = pod.key.name.str().substr(0, longest_stem);
  if (stem.ends_with('.')) stem.remove_suffix(1);
  return fmt::format("{}-extended-resources-{:08x}", stem, static_cast<std::uint32_t>(hash));
}

}  // namespace berth::api
