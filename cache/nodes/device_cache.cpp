#include "cache/nodes/device_cache.h"

#include <algorithm>
#include <unordered_set>

namespace berth::cache {
namespace {

using Match = RequestMatcher::Match;

bool asks_only_for_counts(const api::DeviceClaim& claim) {
  return claim.constraints.empty() && std::ranges::all_of(claim.requests, [](const auto& alternatives) {
           return alternatives.size() == 1 && !alternatives.front().takes_all;
         });
}

}  // namespace

std::vector<DeviceClassUsage> DeviceCache::usage_by_class() {
  if (inventory.classes().empty()) return {};
  planned.settle();
  std::unordered_set<const api::Device*> held;
  for (const NodeInfo& node : nodes)
    planned.for_each_held(node.id, [&](const DeviceUse& use) { held.insert(&use.device()); });

  std::vector<DeviceClassUsage> all;
  for (const auto& [name, device_class] : inventory.classes()) {
    DeviceClassUsage& usage = all.emplace_back(name);
    const ClaimMatcherPtr claim = inventory.matcher_for(name, 1);
    const RequestMatcher& matcher = claim->requests.front().front();
    for (const auto& pool : inventory.pools()) {
      for (Slot slot = 0; slot < pool->size(); ++slot) {
        const Match match = matcher.test(*pool, slot);
        if (match != Match::Yes && match != Match::Tainted) continue;
        if (match == Match::Yes && pool->usage().room_for(slot, *matcher.request) > 0) {
          ++usage.free;
        } else if (pool->usage().is_used(slot)) {
          ++(held.contains(&(*pool)[slot]) ? usage.held : usage.allocated);
        } else {
          ++usage.unavailable;
        }
      }
    }
  }
  return all;
}

std::vector<DeviceCache::DeviceRef> DeviceCache::devices_of(const api::Pod& pod) const {
  std::vector<DeviceRef> devices;
  for (const ClaimInfo* claim : claims.of_consumer(pod.meta.uid)) {
    const api::AllocationPtr allocation = claim->latest_allocation();
    if (!allocation || claim->consumers.size() > 1) continue;
    for (const api::AllocatedDevice& device : allocation->devices) {
      const Pool* pool =
          device.admin_access || device.is_share ? nullptr : inventory.find_pool(device.driver, device.pool);
      if (const auto slot = pool == nullptr ? std::nullopt : pool->find(device.device))
        devices.push_back({pool, *slot});
    }
  }
  return devices;
}

std::vector<api::PodResourceClaim> DeviceCache::claims_beyond(const api::Pod& pod, std::vector<DeviceRef>& vacated) {
  std::vector<api::PodResourceClaim> entries = pod.rules().resource_claims;
  for (api::PodResourceClaim& entry : entries) {
    if (vacated.empty() || !entry.spec || !asks_only_for_counts(*entry.spec)) continue;
    const ClaimMatcherPtr claim = inventory.matcher_for(entry.spec);
    api::DeviceClaim rest;
    for (const std::vector<RequestMatcher>& alternatives : claim->requests) {
      api::DeviceRequest request = *alternatives.front().request;
      std::erase_if(vacated, [&](const DeviceRef& device) {
        const bool serves = request.count > 0 && alternatives.front().test(*device.pool, device.slot) == Match::Yes;
        request.count -= serves ? 1 : 0;
        return serves;
      });
      if (request.count > 0) rest.requests.push_back({std::move(request)});
    }
    entry.spec = api::intern(std::move(rest));
  }
  return entries;
}

}  // namespace berth::cache
