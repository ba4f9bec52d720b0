#include "cache/devices/inventory.h"

#include <algorithm>

namespace berth::cache {
namespace {

// So many matchers are kept for specs that nothing uses at the moment.
constexpr std::size_t spare_matchers = 256;

}  // namespace

// A slice cannot change its driver or pool.
Pool* DeviceInventory::pool_of(const Name& slice_name, const api::ResourceSlice* slice) {
  if (const auto known = by_slice_.find(slice_name); known != by_slice_.end()) return known->second;
  if (slice == nullptr) return nullptr;
  std::unique_ptr<Pool>& pool = pools_[{slice->driver, slice->pool}];
  if (!pool) pool = std::make_unique<Pool>(slice->driver, slice->pool);
  return pool.get();
}

void DeviceInventory::set_slice(Pool& pool, const Name& slice_name, Pool::SlicePtr slice) {
  slice ? void(by_slice_[slice_name] = &pool) : void(by_slice_.erase(slice_name));
  pool.set(slice_name, std::move(slice));
  const bool was_remote = std::erase(remote_pools_, &pool) > 0;
  const bool is_remote = pool.size() > 0 && pool.only_node().empty();
  if (is_remote) remote_pools_.push_back(&pool);
  if (is_remote || was_remote) wants_remote_devices_.clear();

  // As nodes come and go, verdicts on their devices would pile up.
  if (++slice_changes_ <= (2 * by_slice_.size()) + spare_matchers) return;
  slice_changes_ = 0;
  for (const auto& [expression, selector] : selectors_) selector->forget();
}

void DeviceInventory::drop_if_empty(Pool& pool) {
  if (!pool.has_slices()) pools_.erase(PoolKey{pool.driver(), pool.name()});
}

bool DeviceInventory::set_class(const Name& name, DeviceClassPtr device_class) {
  const auto known = classes_.find(name);
  if (device_class && known != classes_.end() && known->second->spec == device_class->spec) return false;
  device_class ? void(classes_[name] = std::move(device_class)) : void(classes_.erase(name));

  extended_resources_ = {};
  for (const auto& [class_name, each] : classes_) {
    extended_resources_[each->implicit_resource()] = class_name;
    if (each->spec.extended_resource.empty()) continue;
    Name& owner = extended_resources_[each->spec.extended_resource];
    if (owner.empty() || each->outranks(*classes_.at(owner))) owner = class_name;
  }
  for (const auto& [spec, matcher] : matchers_) bind(*matcher);
  wants_remote_devices_.clear();
  return true;
}

bool DeviceInventory::set_taint_rule(const Name& name, std::shared_ptr<const api::DeviceTaintRule> rule) {
  const auto is_it = [&](const auto& each) { return each->meta.key.name == name; };
  const auto known = std::ranges::find_if(taint_rules_, is_it);
  // The controller manager keeps writing a rule's status.
  if (rule && known != taint_rules_.end() && (*known)->meta.generation == rule->meta.generation) return false;
  std::erase_if(taint_rules_, is_it);
  if (rule) taint_rules_.push_back(std::move(rule));
  wants_remote_devices_.clear();
  return true;
}

Pool* DeviceInventory::find_pool(const Name& driver, const Name& name) const {
  const auto found = pools_.find({driver, name});
  return found == pools_.end() ? nullptr : found->second.get();
}

ClaimMatcherPtr DeviceInventory::matcher_for(const api::DeviceClaimPtr& spec) {
  if (const auto known = matchers_.find(spec.get()); known != matchers_.end()) return known->second;
  auto matcher = std::make_shared<ClaimMatcher>(spec);
  for (const std::vector<api::DeviceRequest>& alternatives : spec->requests) {
    std::vector<RequestMatcher>& matchers = matcher->requests.emplace_back();
    for (const api::DeviceRequest& each : alternatives)
      matchers.push_back({.request = &each, .taint_rules = &taint_rules_});
  }
  bind(*matcher);
  matchers_[spec.get()] = matcher;
  if (matchers_.size() > sweep_at_ + spare_matchers) drop_unused_matchers();
  return matcher;
}

ClaimMatcherPtr DeviceInventory::matcher_for(const Name& device_class, api::Amount count) {
  api::DeviceClaimPtr& spec = plain_claims_[{device_class, count}];
  if (!spec) spec = api::intern({.requests = {{{.device_class = device_class, .count = count}}}});
  return matcher_for(api::DeviceClaimPtr(spec));
}

void DeviceInventory::bind(ClaimMatcher& claim) {
  for (RequestMatcher& each : claim.requests | std::views::join) {
    const auto found = classes_.find(each.request->device_class);
    each.device_class = found == classes_.end() ? nullptr : found->second;
    each.selectors.clear();
    if (!each.device_class) continue;
    for (const std::vector<Name>* expressions : {&each.device_class->spec.selectors, &each.request->selectors}) {
      for (const Name& expression : *expressions) {
        std::shared_ptr<DeviceSelector>& selector = selectors_[expression];
        if (!selector) selector = std::make_shared<DeviceSelector>(expression);
        each.selectors.push_back(selector);
      }
    }
  }
}

void DeviceInventory::drop_unused_matchers() {
  plain_claims_.clear();
  wants_remote_devices_.clear();
  erase_if(matchers_, [](const auto& entry) { return entry.second.use_count() == 1; });
  std::erase_if(selectors_, [](const auto& entry) { return entry.second.use_count() == 1; });
  sweep_at_ = 2 * matchers_.size();
}

bool DeviceInventory::has_remote_devices_for(const ClaimMatcher& claim) {
  if (remote_pools_.empty()) return false;
  const auto [entry, is_new] = wants_remote_devices_.try_emplace(&claim);
  for (const Pool* pool : is_new ? remote_pools_ : std::span<const Pool* const>()) {
    for (Slot slot = 0; slot < pool->size() && !entry->second; ++slot) {
      entry->second = std::ranges::any_of(claim.requests | std::views::join, [&](const RequestMatcher& each) {
        return each.test(*pool, slot) == RequestMatcher::Match::Yes;
      });
    }
  }
  return entry->second;
}

}  // namespace berth::cache
