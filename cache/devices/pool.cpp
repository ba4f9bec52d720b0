#include "cache/devices/pool.h"

#include <algorithm>
#include <tuple>
#include <unordered_set>

namespace berth::cache {
namespace {

using api::Total;

// Stands for any number of shares, where they consume nothing.
constexpr std::int64_t countless = 1 << 15;

const api::NodeReach& reach_in(const api::ResourceSlice& slice, const api::Device& device) {
  return device.traits->reach ? *device.traits->reach : slice.reach;
}

// Calls `visit(reach)` for each device, and for each slice that has none.
void for_each_reach(std::span<const Pool::SlicePtr> slices, const auto& visit) {
  for (const Pool::SlicePtr& slice : slices) {
    if (slice->devices.empty() && slice->reach != api::NodeReach{}) visit(slice->reach);
    for (const api::Device& device : slice->devices) visit(reach_in(*slice, device));
  }
}

NameMap<NameMap<Total>> counters_of(std::span<const Pool::SlicePtr> slices) {
  NameMap<NameMap<Total>> all;
  for (const Pool::SlicePtr& slice : slices) {
    for (const api::CounterSet& set : slice->shared_counters) {
      for (const auto& [name, value] : set.counters) all[set.name][name] = value;
    }
  }
  return all;
}

// Whether `test(left, drawn)` holds for each counter that the device draws on. `left` is null if there is no such
// counter.
bool all_draws(const api::Device& device, const NameMap<NameMap<Total>>& counters, const auto& test) {
  return std::ranges::all_of(device.traits->consumes, [&](const api::CounterSet& draws) {
    const NameMap<Total>* set = counters.find(draws.name);
    return std::ranges::all_of(draws.counters, [&](const auto& draw) {
      return test(set == nullptr ? nullptr : set->find(draw.first), draw.second);
    });
  });
}

}  // namespace

PoolUsage::PoolUsage(const Pool& pool) : pool_(&pool), uses_(pool.size()) {
  for (Slot slot = 0; slot < pool.size() && !amounts_; ++slot) {
    const api::DeviceTraits& traits = *pool[slot].traits;
    if (traits.is_shareable || !traits.consumes.empty())
      amounts_ = std::make_unique<Amounts>(counters_of(pool.current_slices()));
  }
}

void PoolUsage::draw_counters(const api::DeviceTraits& traits, int sign) {
  for (const api::CounterSet& draws : traits.consumes) {
    NameMap<Total>& left = amounts_->counters_left[draws.name];
    for (const auto& [name, amount] : draws.counters) left[name] -= Total{amount} * sign;
  }
}

// A shareable device draws its counters once, however many shares it serves.
void PoolUsage::add(Slot slot, bool is_share, int sign, const auto& consumption_of) {
  const api::DeviceTraits& traits = *(*pool_)[slot].traits;
  Uses& uses = uses_[slot];
  const bool was_used = uses.all > 0;
  uses.all += sign;
  if (!is_share) uses.sole += sign;
  if (was_used != (uses.all > 0)) draw_counters(traits, sign);
  if (!is_share) return;
  std::vector<Total>& consumed = amounts_->consumed[slot];
  consumed.resize(traits.capacities.size());
  for (std::size_t i = 0; i < consumed.size(); ++i) consumed[i] += Total{consumption_of(traits.capacities[i])} * sign;
}

void PoolUsage::add(Slot slot, const api::DeviceRequest& request, int sign) {
  const api::DeviceTraits& traits = *(*pool_)[slot].traits;
  if (request.admin_access && !traits.is_shareable) return draw_counters(traits, sign);
  add(slot, traits.is_shareable, sign,
      [&](const api::DeviceCapacity& capacity) { return request.consumption_of(capacity).value_or(capacity.value); });
}

void PoolUsage::add(Slot slot, const api::AllocatedDevice& allocated, int sign) {
  if (allocated.admin_access) return;
  add(slot, allocated.is_share && (*pool_)[slot].traits->is_shareable, sign,
      [&](const api::DeviceCapacity& capacity) { return allocated.consumed.get(capacity.name); });
}

std::span<const Total> PoolUsage::consumed_of(Slot slot) const {
  const auto found = amounts_->consumed.find(slot);
  return found == amounts_->consumed.end() ? std::span<const Total>() : found->second;
}

std::int64_t PoolUsage::shares_beside(std::span<const Total> consumed, Slot slot,
                                      const api::DeviceRequest& request) const {
  const std::vector<api::DeviceCapacity>& capacities = (*pool_)[slot].traits->capacities;
  Total shares = countless;
  for (std::size_t i = 0; i < capacities.size(); ++i) {
    const api::Millis each = request.consumption_of(capacities[i]).value_or(capacities[i].value);
    if (each > 0) shares = std::min(shares, (capacities[i].value - (consumed.empty() ? 0 : consumed[i])) / each);
  }
  return static_cast<std::int64_t>(std::max<Total>(0, shares));
}

std::int64_t PoolUsage::room_for(Slot slot, const api::DeviceRequest& request) const {
  if (request.admin_access && !(*pool_)[slot].traits->is_shareable) return has_counters_for(slot) ? countless : 0;
  const Uses uses = uses_[slot];
  if (!amounts_) return uses.all == 0 ? 1 : 0;
  if (uses.sole > 0 || (uses.all == 0 && !has_counters_for(slot))) return 0;
  return (*pool_)[slot].traits->is_shareable ? shares_beside(consumed_of(slot), slot, request) : 1;
}

std::int64_t PoolUsage::room_if_unused(Slot slot, const api::DeviceRequest& request) const {
  if ((*pool_)[slot].traits->is_shareable) return shares_beside({}, slot, request);
  return request.admin_access ? countless : 1;
}

double PoolUsage::free_fraction(Slot slot) const {
  if (uses_[slot].all == 0) return has_counters_for(slot) ? 1 : 0;
  if (uses_[slot].sole > 0) return 0;
  const std::vector<api::DeviceCapacity>& capacities = (*pool_)[slot].traits->capacities;
  const std::span<const Total> consumed = consumed_of(slot);
  double used = 0;
  for (std::size_t i = 0; i < consumed.size(); ++i)
    used = std::max(used, capacities[i].fraction(api::saturate(consumed[i])));
  return std::max(0.0, 1 - used);
}

bool PoolUsage::has_counters_for(Slot slot) const {
  return !amounts_ || all_draws((*pool_)[slot], amounts_->counters_left,
                                [](const Total* left, api::Millis drawn) { return drawn <= *left; });
}

bool PoolUsage::is_overdrawn(Slot slot) const {
  if (uses_[slot].sole > 0 && uses_[slot].all > 1) return true;
  if (!amounts_) return false;
  const api::Device& device = (*pool_)[slot];
  const std::span<const Total> consumed = consumed_of(slot);
  for (std::size_t i = 0; i < consumed.size(); ++i) {
    if (consumed[i] > device.traits->capacities[i].value) return true;
  }
  return !all_draws(device, amounts_->counters_left,
                    [](const Total* left, api::Millis /*drawn*/) { return *left >= 0; });
}

void Pool::set(const Name& slice_name, SlicePtr slice) {
  const auto known = std::ranges::find(slices_, slice_name, [](const SlicePtr& each) { return each->meta.key.name; });
  if (known != slices_.end()) slices_.erase(known);
  if (slice) slices_.push_back(std::move(slice));
  std::ranges::sort(slices_, [](const SlicePtr& left, const SlicePtr& right) {
    return std::tie(right->generation, left->meta.key) < std::tie(left->generation, right->meta.key);
  });
  current_ = static_cast<std::uint32_t>(
      std::ranges::count_if(slices_, [&](const SlicePtr& each) { return each->generation == slices_[0]->generation; }));
  state_ = judge();

  std::optional<Name> node;
  for_each_reach(current_slices(), [&](const api::NodeReach& reach) {
    node = node.value_or(reach.node) == reach.node ? reach.node : Name();
  });
  only_node_ = node.value_or(Name());

  slots_.clear();
  has_binding_conditions_ = false;
  for (const SlicePtr& each : state_ == State::Usable ? current_slices() : std::span<const SlicePtr>()) {
    for (const api::Device& device : each->devices) {
      slots_.push_back({&device, &reach_in(*each, device)});
      has_binding_conditions_ |= !device.traits->binding_conditions.empty();
    }
  }
  usage_ = PoolUsage(*this);
}

Pool::State Pool::judge() const {
  if (current_ == 0 || current_ != slices_[0]->slice_count) return State::Incomplete;
  const NameMap<NameMap<Total>> counters = counters_of(current_slices());
  const auto exists = [](const Total* left, api::Millis /*drawn*/) { return left != nullptr; };
  std::unordered_set<Name> names;
  for (const SlicePtr& slice : current_slices()) {
    for (const api::Device& device : slice->devices) {
      if (!names.insert(device.name).second || !all_draws(device, counters, exists)) return State::Invalid;
    }
  }
  return State::Usable;
}

std::optional<Slot> Pool::find(const Name& device) const {
  for (Slot slot = 0; slot < size(); ++slot) {
    if (slots_[slot].device->name == device) return slot;
  }
  return std::nullopt;
}

bool Pool::reaches(const api::Node& node) const {
  if (!only_node_.empty()) return only_node_ == node.meta.key.name;
  bool reached = false;
  const api::NodeReach* last = nullptr;
  for_each_reach(current_slices(), [&](const api::NodeReach& reach) {
    if (!reached && std::exchange(last, &reach) != &reach)
      reached = reach.includes(node.meta.key.name, node.meta.labels);
  });
  return reached;
}

bool Pool::precedes(const Pool& other) const {
  return std::tie(has_binding_conditions_, driver_, name_) <
         std::tie(other.has_binding_conditions_, other.driver_, other.name_);
}

bool share_a_counter(const api::Device& one, const api::Device& other) {
  return std::ranges::any_of(one.traits->consumes, [&](const api::CounterSet& draws) {
    const auto same_set = std::ranges::find(other.traits->consumes, draws.name, &api::CounterSet::name);
    return same_set != other.traits->consumes.end() && std::ranges::any_of(draws.counters, [&](const auto& draw) {
             return same_set->counters.contains(draw.first);
           });
  });
}

}  // namespace berth::cache
