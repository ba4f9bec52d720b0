#include "cache/devices/claim_cache.h"

#include <algorithm>

namespace berth::cache {
namespace {

using Consumer = ClaimInfo::Consumer;

Consumer* consumer_of(ClaimInfo& claim, const Name& uid) {
  const auto found = std::ranges::find(claim.consumers, uid, &Consumer::uid);
  return found == claim.consumers.end() ? nullptr : &*found;
}

void erase_consumers_if(ClaimInfo& claim, const auto& test) {
  claim.consumers.erase(std::ranges::remove_if(claim.consumers, test).begin(), claim.consumers.end());
}

bool are_same(const api::Allocation* left, const api::Allocation* right) {
  return left == right || (left != nullptr && right != nullptr && left->has_the_devices_of(*right));
}

// Empty unless the device is one of the pool's.
std::optional<Slot> slot_in(const Pool& pool, const api::AllocatedDevice& device) {
  return device.pool == pool.name() && device.driver == pool.driver() ? pool.find(device.device) : std::nullopt;
}

void count_in(PoolUsage& usage, const Pool& pool, const api::Allocation* allocation) {
  if (allocation == nullptr) return;
  for (const api::AllocatedDevice& device : allocation->devices) {
    if (const auto slot = slot_in(pool, device)) usage.add(*slot, device, 1);
  }
}

void follow_stored(ClaimInfo& info, const ResourceClaimPtr& claim) {
  const api::AllocationPtr before = info.stored_allocation();
  info.stored = claim;
  if (!claim) {
    info.consumers.clear();
    return info.assumed.reset();
  }

  // The allocation that a released claim still shows says nothing of the next one, unless an assumed pod has joined it.
  const auto has_joined = [&](const Consumer& each) { return each.is_assumed && claim->is_reserved_for(each.uid); };
  if (claim->allocation &&
      (!are_same(before.get(), claim->allocation.get()) || std::ranges::any_of(info.consumers, has_joined)))
    info.assumed.reset();
  erase_consumers_if(info, [&](const Consumer& each) {
    return (each.has_left || !each.is_assumed) && !claim->is_reserved_for(each.uid);
  });
  for (const api::ClaimConsumer& each : claim->reserved_for) {
    if (info.consumer(each.uid) == nullptr) info.consumers.push_back({each.uid});
  }
}

}  // namespace

// The claim controller leaves a named claim allocated if that lacks the finalizer.
bool ClaimInfo::is_released() const {
  if (consumers.empty() || !std::ranges::all_of(consumers, &Consumer::has_left)) return false;
  return assumed || !stored || !stored->pod_claim_name.empty() || stored->meta.has_finalizer(api::claim_finalizer);
}

const Consumer* ClaimInfo::consumer(const Name& uid) const {
  const auto found = std::ranges::find(consumers, uid, &Consumer::uid);
  return found == consumers.end() ? nullptr : &*found;
}

void ClaimCache::edit(const api::ObjectKey& key, PoolChanges& changes, const auto& change) {
  const auto entry = claims_.try_emplace(key, key).first;
  ClaimInfo& claim = entry->second;
  const api::AllocationPtr before = claim.allocation();
  index(claim, -1);
  change(claim);
  index(claim, 1);
  move_usage(before.get(), claim.allocation().get(), changes);
  if (!claim.stored && claim.consumers.empty()) claims_.erase(entry);
}

void ClaimCache::index(ClaimInfo& claim, int sign) {
  const auto note = [&](Index& index, const Name& name) {
    auto& claims = index[name];
    const auto found = std::ranges::find(claims, &claim);
    if (sign > 0 && found == claims.end()) claims.push_back(&claim);
    if (sign < 0 && found != claims.end()) claims.erase(found);
    if (claims.empty()) index.erase(name);
  };
  for (const Consumer& each : claim.consumers) note(by_consumer_, each.uid);
  for (const api::AllocationPtr& allocation : {claim.assumed, claim.stored_allocation()}) {
    if (!allocation) continue;
    for (const api::AllocatedDevice& device : allocation->devices) note(by_pool_, device.pool);
  }
}

void ClaimCache::move_usage(const api::Allocation* before, const api::Allocation* after, PoolChanges& changes) const {
  if (are_same(before, after)) return;
  const auto count = [&](const api::Allocation& allocation, int sign, auto& changed) {
    for (const api::AllocatedDevice& device : allocation.devices) {
      Pool* pool = inventory_.find_pool(device.driver, device.pool);
      const auto slot = pool == nullptr ? std::nullopt : pool->find(device.device);
      if (!slot) continue;
      pool->usage().add(*slot, device, sign);
      if (std::ranges::count(changed, pool) == 0) changed.push_back(pool);
    }
  };
  if (before != nullptr) count(*before, -1, changes.freed);
  if (after != nullptr) count(*after, 1, changes.taken);
}

PoolChanges ClaimCache::set(const api::ObjectKey& key, const ResourceClaimPtr& claim) {
  PoolChanges changes;
  edit(key, changes, [&](ClaimInfo& info) { follow_stored(info, claim); });
  if (!claim || !claim->is_for_extended_resources || claim->reserved_for.empty()) return changes;

  // For a pod that Berth has only steered to its node, the pod's own scheduler makes the claim, under another name.
  const std::span<ClaimInfo* const> all = of_consumer(claim->reserved_for.front().uid);
  if (const auto unmade = std::ranges::find_if(all, [](const ClaimInfo* each) { return !each->stored; });
      unmade != all.end())
    edit(api::ObjectKey((*unmade)->key), changes, [](ClaimInfo& info) { follow_stored(info, nullptr); });
  return changes;
}

PoolChanges ClaimCache::assume(const api::ObjectKey& key, const Name& pod_uid, const api::AllocationPtr& allocation) {
  PoolChanges changes;
  edit(key, changes, [&](ClaimInfo& claim) {
    if (allocation) claim.assumed = allocation;
    erase_consumers_if(claim, [&](const Consumer& each) { return each.uid == pod_uid; });
    claim.consumers.push_back({.uid = pod_uid, .is_assumed = true});
  });
  return changes;
}

PoolChanges ClaimCache::forget(const Name& pod_uid, bool waits_again) {
  PoolChanges changes;
  std::vector<api::ObjectKey> keys;
  for (const ClaimInfo* claim : of_consumer(pod_uid)) keys.push_back(claim->key);
  for (const api::ObjectKey& key : keys) {
    edit(key, changes, [&](ClaimInfo& claim) {
      *consumer_of(claim, pod_uid) = {.uid = pod_uid, .has_left = !waits_again};
      if (!claim.stored || !claim.stored->is_reserved_for(pod_uid))
        erase_consumers_if(claim, [&](const Consumer& each) { return each.uid == pod_uid; });
      if (std::ranges::none_of(claim.consumers, &Consumer::is_assumed)) claim.assumed.reset();
    });
  }
  return changes;
}

PoolChanges ClaimCache::set_on_node(const Name& pod_uid, bool is_on_node) {
  PoolChanges changes;
  for (ClaimInfo* claim : of_consumer(pod_uid)) {
    const api::AllocationPtr before = claim->allocation();
    consumer_of(*claim, pod_uid)->has_left = !is_on_node;
    move_usage(before.get(), claim->allocation().get(), changes);
  }
  return changes;
}

void ClaimCache::recount(Pool& pool) const {
  for (const ClaimInfo* claim : in_pool(pool)) count_in(pool.usage(), pool, claim->allocation().get());
}

const ClaimInfo* ClaimCache::find(const api::ObjectKey& key) const {
  const auto found = claims_.find(key);
  return found == claims_.end() ? nullptr : &found->second;
}

const ClaimInfo* ClaimCache::find_generated(const api::Pod& pod, const Name& entry) const {
  for (const auto& [key, claim] : claims_) {
    const api::ResourceClaim* stored = claim.stored.get();
    if (stored == nullptr || stored->pod_claim_name != entry || key.ns != pod.meta.key.ns) continue;
    if (stored->meta.controller && stored->meta.controller->uid == pod.meta.uid) return &claim;
  }
  return nullptr;
}

std::span<ClaimInfo* const> ClaimCache::of_consumer(const Name& pod_uid) const {
  const auto found = by_consumer_.empty() ? by_consumer_.end() : by_consumer_.find(pod_uid);
  return found == by_consumer_.end() ? std::span<ClaimInfo* const>()
                                     : std::span(found->second.data(), found->second.size());
}

std::span<ClaimInfo* const> ClaimCache::in_pool(const Pool& pool) const {
  const auto found = by_pool_.find(pool.name());
  return found == by_pool_.end() ? std::span<ClaimInfo* const>()
                                 : std::span(found->second.data(), found->second.size());
}

bool ClaimCache::is_assumed(const Name& pod_uid) const {
  return std::ranges::any_of(of_consumer(pod_uid),
                             [&](const ClaimInfo* claim) { return claim->consumer(pod_uid)->is_assumed; });
}

// Goes by stored allocations alone. An assumed one was chosen beside this, and is checked before it is written.
std::optional<ClaimCache::Clash> ClaimCache::clash_of(const api::ObjectKey& key,
                                                      const api::Allocation& allocation) const {
  std::optional<Clash> lesser;
  for (const api::AllocatedDevice& device : allocation.devices) {
    const Pool* pool = inventory_.find_pool(device.driver, device.pool);
    const auto slot = pool == nullptr ? std::nullopt : pool->find(device.device);
    if (!slot) lesser = lesser.value_or(Clash{Clash::Kind::Gone, &device});
    if (!slot || device.admin_access) continue;

    PoolUsage usage(*pool);
    count_in(usage, *pool, &allocation);
    const auto is_leaving = [](const ClaimInfo& other) { return other.is_released() || other.assumed; };
    for (const ClaimInfo* other : in_pool(*pool)) {
      if (other->key != key && !is_leaving(*other)) count_in(usage, *pool, other->stored_allocation().get());
    }
    if (usage.is_overdrawn(*slot)) return Clash{Clash::Kind::Taken, &device};
    for (const ClaimInfo* other : in_pool(*pool)) {
      if (lesser || other->key == key || !is_leaving(*other)) continue;
      count_in(usage, *pool, other->stored_allocation().get());
      if (usage.is_overdrawn(*slot)) lesser = Clash{Clash::Kind::Releasing, &device, other->key};
    }
  }
  return lesser;
}

}  // namespace berth::cache
