#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <unordered_map>
#include <vector>

#include "cache/devices/allocator.h"
#include "cache/devices/needs.h"
#include "cache/nodes/node_info.h"

namespace berth::cache {

// Holds specific devices for the pods on a node whose claims are not allocated: placeholders, and the pods of a Trial.
//
// No pod runs on a held device, so the choice stays open. Where a new claim cannot be served beside the held devices,
// all of that node's are chosen again together with it. So it does not matter in which order pods are planned.
//
// A claim that cannot have its devices is *unserved*, as a preemptor's is until its victims have gone. It then keeps
// others off every device of the node that it could use.
class PlannedDevices {
 public:
  // The tries that one search may take back.
  static constexpr std::int64_t most_steps = 20'000;

  explicit PlannedDevices(const std::vector<NodeInfo>& nodes) : nodes_(nodes) {}

  // The next four methods only take note. The devices are chosen by the next `settle`.
  void add(const api::Pod& pod, const DeviceNeeds& needs, NodeId node);
  void remove(const api::Pod& pod, NodeId node);
  // For when the usage of the node's devices has changed.
  void unsettle(NodeId node);
  void unsettle_all();
  // Call it before the node's pools change.
  void clear(NodeId node);
  // For a shared claim that has been allocated.
  void drop_shared(const api::ObjectKey& claim);

  // Gives up the held devices that claims have taken, and serves the unserved where it can.
  void settle() {
    if (!unsettled_.empty()) settle_nodes();
  }

  // The rest needs a `settle` first.

  // Devices for more claims on the node. Changes nothing: adding the claims makes the held devices move, if they must.
  SearchResult search(const NodeInfo& node, const ClaimList& claims, std::int64_t steps) const;
  ClaimList unserved_on(NodeId node) const;
  // Calls `visit(use)` for each device that is held on the node.
  void for_each_held(NodeId node, const auto& visit) const {
    for (const Entry& entry : on(node)) {
      for (const DeviceUse& use : entry.devices) visit(use);
    }
  }

  // A shared claim is planned once, on the node of its first pod.
  struct SharedClaim {
    NodeId node = 0;
    // Null while the claim is unserved.
    const DeviceUses* devices = nullptr;
  };
  std::optional<SharedClaim> find_shared(const api::ObjectKey& claim) const;

 private:
  // A planned claim. A shared claim has an entry without a pod, and each of its pods has an entry without a matcher.
  struct Entry {
    const api::Pod* pod = nullptr;
    Name need;
    ClaimMatcherPtr matcher;
    api::ObjectKey shared;
    bool is_served = false;
    DeviceUses devices;
  };
  using Entries = std::vector<Entry>;

  struct Shared {
    std::optional<NodeId> node;
    std::int32_t pods = 0;
  };

  std::span<const Entry> on(NodeId node) const;
  void erase(NodeId node, const Entry& entry);
  void settle_nodes();
  void serve(const NodeInfo& node, Entries& entries);
  // Searches for the served entries and `more` together. Their devices come first, in the order of `moved`.
  static SearchResult search_anew(const NodeInfo& node, std::span<const Entry> entries, const ClaimList& more,
                                  std::int64_t steps, std::vector<std::size_t>& moved);

  const std::vector<NodeInfo>& nodes_;
  boost::unordered_flat_map<NodeId, Entries> by_node_;
  std::unordered_map<api::ObjectKey, Shared> shared_;
  std::vector<NodeId> unsettled_;
};

}  // namespace berth::cache
