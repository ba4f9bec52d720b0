#include "simulator/input/more_nodes.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "api/core/devices.h"
#include "api/core/node.h"
#include "api/core/storage.h"
#include "base/text.h"
#include "simulator/input/load_cluster.h"

namespace berth::simulator {
namespace {

// Kubernetes is made for no more.
constexpr std::int32_t most_added_nodes = 5000;

// The node that the object is part of, or that it is. Empty for any other object.
Name node_behind(const Object& object, JsonParser& parser) {
  const Manifest& manifest = object.manifest;
  if (manifest.is(api::Node::kind) || manifest.is(api::CsiNode::kind)) return object.key.name;
  const bool is_a_part = manifest.is(api::ResourceSlice::kind) ||
                         (manifest.is(api::Pod::kind) && api::is_part_of_a_node(object.controller));
  return is_a_part ? object.reading([&] { return parser.parse(manifest.json)["spec"]["nodeName"].name(); }) : Name();
}

// Memory is left out, since it differs by a few pages between machines of one make.
struct SortOfNode {
  auto operator<=>(const SortOfNode&) const = default;

  std::map<Name, api::Amount> devices;
  bool has_slices = false;
  api::Amount cpu = 0;
};

Name commonest_node(const std::vector<Object>& objects) {
  JsonParser parser;
  std::unordered_set<Name> with_slices;
  for (const Object& object : objects) {
    if (object.manifest.is(api::ResourceSlice::kind)) with_slices.insert(node_behind(object, parser));
  }
  std::map<SortOfNode, std::vector<Name>> sorts;
  Notes told_when_loaded;
  for (const Object& object : objects) {
    if (!object.manifest.is(api::Node::kind)) continue;
    const auto node =
        object.reading([&] { return api::Node::decode(parser.parse(as_stored(object, told_when_loaded))); });
    SortOfNode sort{.has_slices = with_slices.contains(object.key.name),
                    .cpu = node.allocatable.get(api::resource::cpu)};
    for (const auto& [resource, amount] : node.allocatable) {
      if (api::is_extended_resource(resource) && amount > 0) sort.devices[resource] = amount;
    }
    sorts[sort].push_back(object.key.name);
  }
  if (sorts.empty()) throw InputError("--add-nodes: the input has no Node to copy");
  const auto rank = [](const auto& sort) {
    return std::pair(sort.first.has_slices || !sort.first.devices.empty(), sort.second.size());
  };
  return std::ranges::max_element(sorts, {}, rank)->second.front();
}

// A new node is neither cordoned nor down, whatever its model is.
void make_new(nlohmann::json& node, const Name& model, const Name& name) {
  nlohmann::json& labels = *node["metadata"].emplace("labels", nlohmann::json::object()).first;
  for (nlohmann::json& value : labels) {
    if (value == model.str()) value = name.str();
  }
  labels[api::label::hostname.str()] = name.str();
  nlohmann::json& spec = *node.emplace("spec", nlohmann::json::object()).first;
  spec.erase("unschedulable");
  nlohmann::json taints = nlohmann::json::array();
  for (const nlohmann::json& taint : spec["taints"]) {
    if (!taint.value("key", "").starts_with("node.kubernetes.io/")) taints.push_back(taint);
  }
  spec["taints"] = std::move(taints);
}

Object copy_for(const Name& node, const Object& part, const Name& model) {
  const Manifest& manifest = part.manifest;
  if (manifest.is(api::CsiNode::kind)) return renamed(part, node);
  const bool is_node = manifest.is(api::Node::kind);
  Object copy = part;
  rewrite(copy, [&](nlohmann::json& value) {
    if (is_node) return make_new(value, model, node);
    value["spec"]["nodeName"] = node.str();
    if (!manifest.is(api::ResourceSlice::kind)) return;
    nlohmann::json& pool = value["spec"]["pool"];
    pool["name"] = fmt::format("{}-{}", pool.value("name", ""), node.str());
  });
  return renamed(std::move(copy), is_node ? node : Name(fmt::format("{}-{}", part.key.name.str(), node.str())));
}

// The allocatable resources of one flavor's nodes.
struct FlavorRoom {
  struct Sum {
    double nodes = 0;
    std::unordered_map<Name, double> resources;
  };

  api::Amount raised(const Name& resource, api::Amount quota) const {
    const auto had = before.resources.find(resource);
    const auto brought = added.resources.find(resource);
    const auto amount = static_cast<double>(quota);
    double more = 0;
    if (had == before.resources.end()) {
      // Nodes do not list what is charged for DRA devices or by a transformation.
      more = before.nodes > 0 ? amount * added.nodes / before.nodes : 0;
    } else if (brought != added.resources.end()) {
      more = brought->second * std::min(1.0, amount / had->second);
    }
    return api::saturate(quota + static_cast<api::Total>(std::round(more)));
  }

  Sum before;
  Sum added;
};

FlavorRoom room_of(const api::ResourceFlavor& flavor, const cache::Cluster& cluster,
                   const std::unordered_set<Name>& added) {
  FlavorRoom room;
  for (const cache::NodeInfo& info : cluster.nodes()) {
    if (!info.node || !api::has_all(info.node->meta.labels, flavor.spec.node_labels)) continue;
    FlavorRoom::Sum& sum = added.contains(info.name) ? room.added : room.before;
    ++sum.nodes;
    for (const auto& [resource, amount] : info.node->allocatable) {
      if (amount > 0) sum.resources[resource] += static_cast<double>(amount);
    }
  }
  return room;
}

void raise_limits(api::QuotaLimits& quota, const FlavorRoom& room) {
  const auto raised = [&](api::Amount amount) { return room.raised(quota.resource, amount); };
  quota.nominal = raised(quota.nominal);
  quota.borrowing_limit = quota.borrowing_limit.transform(raised);
  quota.lending_limit = quota.lending_limit.transform(raised);
}

}  // namespace

MoreNodes MoreNodes::parse(std::string_view text) {
  const std::string_view number = text.substr(0, text.find(':'));
  MoreNodes parsed{.like = text.substr(std::min(number.size() + 1, text.size()))};
  const auto [end, error] = std::from_chars(number.begin(), number.end(), parsed.count);
  if (end != number.end() || parsed.count < 1 || parsed.count > most_added_nodes || text.ends_with(':')) {
    throw InputError(
        fmt::format("--add-nodes {}: must be a number from 1 to {}, or that and a node to copy, as in 8:gpu-1", text,
                    most_added_nodes));
  }
  return parsed;
}

std::string MoreNodes::add_to(std::vector<Object>& objects, std::unordered_set<Name>& added) const {
  const Name model = like.empty() ? commonest_node(objects) : like;
  JsonParser parser;
  std::vector<Object> parts;
  std::unordered_set<Name> names;
  for (const Object& object : objects) {
    if (object.manifest.is(api::Node::kind)) names.insert(object.key.name);
    if (node_behind(object, parser) == model) parts.push_back(object);
  }
  if (!names.contains(model)) throw InputError(fmt::format("--add-nodes: the input has no Node {}", model.str()));

  for (std::int32_t made = 0, number = 1; made < count; ++number) {
    const Name name = fmt::format("{}-new-{}", model.str(), number);
    if (names.contains(name)) continue;
    for (const Object& part : parts) objects.push_back(copy_for(name, part, model));
    added.insert(name);
    ++made;
  }
  std::ranges::sort(objects, comes_before);
  return fmt::format("{} like {}", counted(count, "more node"), model.str());
}

void raise_quotas(scheduler::Snapshot& cluster, const std::unordered_set<Name>& added) {
  const cache::QueueCatalog& catalog = cluster.queues.catalog();
  std::unordered_map<Name, FlavorRoom> rooms;
  for (const auto& [key, flavor] : catalog.flavors) rooms[key.name] = room_of(*flavor, cluster.nodes.cluster(), added);
  const auto raise_all = [&](auto& spec) {
    for (api::ResourceGroup& group : spec.groups) {
      for (auto& [flavor, quotas] : group.flavors) {
        for (api::QuotaLimits& quota : quotas) raise_limits(quota, rooms[flavor]);
      }
    }
  };
  for (const auto& [key, queue] : cache::Table(catalog.cluster_queues)) edit_spec(cluster.queues, queue, raise_all);
  for (const auto& [key, cohort] : cache::Table(catalog.cohorts)) edit_spec(cluster.queues, cohort, raise_all);
}

}  // namespace berth::simulator
