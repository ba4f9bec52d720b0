#include "cache/devices/allocation.h"

#include <algorithm>

namespace berth::cache {
namespace {

void add_requirements(std::vector<api::Requirement>& to, const std::vector<api::Requirement>& more) {
  for (const api::Requirement& each : more) {
    if (std::ranges::count(to, each) == 0) to.push_back(each);
  }
}

// The nodes from which all the devices can be used. Empty for every node.
std::optional<api::NodeSelector> nodes_of(std::span<const DeviceUse> devices, const Name& node) {
  api::NodeSelectorTerm term;
  for (const DeviceUse& use : devices) {
    const api::NodeReach& reach = use.pool->reach_of(use.slot);
    if (!reach.node.empty() || use.device().traits->binds_to_node)
      return api::NodeSelector{{{.fields = {{.key = "metadata.name", .values = {node}}}}}};
    // The API server allows a device's selector only one term.
    if (!reach.selector || reach.selector->terms.empty()) continue;
    add_requirements(term.labels, reach.selector->terms.front().labels);
    add_requirements(term.fields, reach.selector->terms.front().fields);
  }
  return term == api::NodeSelectorTerm{} ? std::nullopt : std::optional(api::NodeSelector{{std::move(term)}});
}

api::AllocatedDevice result_of(const DeviceUse& use) {
  const api::DeviceRequest& request = *use.matcher->request;
  const api::Device& device = use.device();
  api::AllocatedDevice result{.request = request.name,
                              .driver = use.pool->driver(),
                              .pool = use.pool->name(),
                              .device = device.name,
                              .admin_access = request.admin_access,
                              .is_share = device.traits->is_shareable,
                              .traits = device.traits};
  if (!result.is_share) return result;
  for (const api::DeviceCapacity& capacity : device.traits->capacities)
    result.consumed[capacity.name] = request.consumption_of(capacity).value_or(capacity.value);
  return result;
}

// Each class's entries once, with the requests that use the class.
std::vector<api::DeviceConfig> class_config_of(std::span<const DeviceUse> devices) {
  std::vector<std::pair<const api::DeviceClass*, std::vector<Name>>> users;
  for (const DeviceUse& use : devices) {
    const Name& request = use.matcher->request->name;
    const api::DeviceClass* used = use.matcher->device_class.get();
    auto entry = std::ranges::find(users, used, [](const auto& each) { return each.first; });
    if (entry == users.end()) entry = users.insert(entry, {used, {}});
    if (std::ranges::count(entry->second, request) == 0) entry->second.push_back(request);
  }
  std::vector<api::DeviceConfig> config;
  for (const auto& [device_class, requests] : users) {
    for (const std::string& opaque : device_class->spec.config) config.push_back({requests, opaque});
  }
  return config;
}

}  // namespace

api::Allocation allocation_of(const api::DeviceClaim& claim, std::span<const DeviceUse> devices, const Name& node) {
  api::Allocation allocation{.nodes = nodes_of(devices, node)};
  for (const DeviceUse& use : devices) allocation.devices.push_back(result_of(use));
  allocation.class_config = class_config_of(devices);
  for (const api::DeviceConfig& entry : claim.config) {
    const auto is_for = [&](const DeviceUse& use) { return use.matcher->request->is_among(entry.requests); };
    if (entry.requests.empty() || std::ranges::any_of(devices, is_for)) allocation.claim_config.push_back(entry);
  }
  return allocation;
}

}  // namespace berth::cache
