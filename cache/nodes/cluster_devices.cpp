// How the Cluster keeps its nodes and their pods in step with the DeviceCache.
#include <algorithm>

#include "cache/nodes/cluster.h"

namespace berth::cache {
namespace {

// Whether the pod's devices are those of its claims, as opposed to being planned.
bool is_placed(const api::Pod& pod, const ClaimCache& claims) {
  return !pod.meta.uid.empty() && (!pod.node_name.empty() || claims.is_assumed(pod.meta.uid));
}

void insert_in_order(std::vector<Pool*>& pools, Pool& pool) {
  pools.insert(std::ranges::find_if(pools, [&](const Pool* other) { return pool.precedes(*other); }), &pool);
}

}  // namespace

// Runs while a pod that is removed is still on the node, and before one that is added is.
void Cluster::count_devices(const api::Pod& pod, NodeInfo& node, std::int32_t pods) {
  if (!is_placed(pod, devices_.claims))
    return pods > 0 ? devices_.planned.add(pod, devices_.needs_of(pod), node.id)
                    : devices_.planned.remove(pod, node.id);

  // A new version of a pod is added before the old one is removed.
  const auto is_a_version = [&](const api::PodPtr& other) { return other->meta.uid == pod.meta.uid; };
  if (pods < 0 && std::ranges::count_if(node.pods, is_a_version) > 1) return;
  const PoolChanges changes = devices_.claims.set_on_node(pod.meta.uid, pods > 0);
  for (const Pool* pool : pods > 0 ? changes.taken : changes.freed)
    pool->only_node() == node.name ? devices_.planned.unsettle(node.id) : devices_.planned.unsettle_all();
}

std::vector<NodeId> Cluster::nodes_of(const Pool& pool) const {
  if (!pool.only_node().empty()) {
    const NodeInfo* node = find(pool.only_node());
    return node == nullptr ? std::vector<NodeId>() : std::vector{node->id};
  }
  std::vector<NodeId> reached;
  for (const NodeInfo& node : pool.has_slices() ? nodes() : std::span<const NodeInfo>()) {
    if (node.node && pool.reaches(*node.node)) reached.push_back(node.id);
  }
  return reached;
}

void Cluster::find_pools(NodeInfo& node) {
  node.pools.clear();
  if (!node.node) return;
  for (const std::unique_ptr<Pool>& pool : devices_.inventory.pools()) {
    if (pool->reaches(*node.node)) insert_in_order(node.pools, *pool);
  }
}

// A device plugin that serves the resource comes first. A tainted device counts, since a pod may still be using it.
void Cluster::add_extended_resources(NodeInfo& node) {
  for (const auto& [resource, device_class] : devices_.inventory.extended_resources()) {
    if (node.resource(resource).allocatable > 0) continue;
    const ClaimMatcherPtr claim = devices_.inventory.matcher_for(device_class, 1);
    const RequestMatcher& matcher = claim->requests.front().front();
    api::Amount uses = 0;
    node.devices().for_each([&](const Pool& pool, Slot slot) {
      const RequestMatcher::Match match = matcher.test(pool, slot);
      if (match == RequestMatcher::Match::Yes || match == RequestMatcher::Match::Tainted)
        uses += pool.usage().room_if_unused(slot, *matcher.request);
    });
    if (uses > 0) node.amounts_of(resource).allocatable = uses;
  }
}

void Cluster::plan_devices_again(NodeInfo& node) {
  devices_.planned.clear(node.id);
  if (!node.node) return;
  for (const api::PodPtr& pod : node.pods) {
    if (!is_placed(*pod, devices_.claims)) devices_.planned.add(*pod, devices_.needs_of(*pod), node.id);
  }
}

std::vector<NodeId> Cluster::set_slice(const Name& name, Pool::SlicePtr slice) {
  Pool* pool = devices_.inventory.pool_of(name, slice.get());
  if (pool == nullptr) return {};
  std::vector<NodeId> changed = nodes_of(*pool);
  for (const NodeId id : changed) {
    devices_.planned.clear(id);
    std::erase(nodes_[id].pools, pool);
  }
  devices_.inventory.set_slice(*pool, name, std::move(slice));
  devices_.claims.recount(*pool);
  for (const NodeId id : nodes_of(*pool)) {
    insert_in_order(nodes_[id].pools, *pool);
    changed.push_back(id);
  }
  devices_.inventory.drop_if_empty(*pool);

  std::ranges::sort(changed);
  changed.erase(std::ranges::unique(changed).begin(), changed.end());
  for (const NodeId id : changed) {
    set_allocatable(nodes_[id]);
    plan_devices_again(nodes_[id]);
    touch(id);
  }
  return changed;
}

std::vector<NodeId> Cluster::set_device_class(const Name& name, DeviceClassPtr device_class) {
  return devices_.inventory.set_class(name, std::move(device_class)) ? match_devices_again() : std::vector<NodeId>();
}

std::vector<NodeId> Cluster::set_taint_rule(const Name& name, std::shared_ptr<const api::DeviceTaintRule> rule) {
  return devices_.inventory.set_taint_rule(name, std::move(rule)) ? match_devices_again() : std::vector<NodeId>();
}

std::vector<NodeId> Cluster::match_devices_again() {
  std::vector<NodeId> changed;
  for (NodeInfo& node : nodes_) {
    if (node.pools.empty()) continue;
    set_allocatable(node);
    plan_devices_again(node);
    touch(node.id);
    changed.push_back(node.id);
  }
  return changed;
}

std::vector<NodeId> Cluster::note_usage_of(const Pool& pool) {
  std::vector<NodeId> reached = nodes_of(pool);
  for (const NodeId id : reached) {
    devices_.planned.unsettle(id);
    touch(id);
  }
  return reached;
}

}  // namespace berth::cache
