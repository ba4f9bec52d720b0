#include "cache/quota/device_charges.h"

#include <fmt/core.h>

#include <algorithm>

namespace berth::cache {
namespace {

using Mapping = api::DeviceClassMapping;

// Past so many, the charges that are remembered are dropped, since most are for templates that are gone.
constexpr std::size_t most_charges = 4096;

bool maps(const Mapping& mapping, const Name& device_class) {
  return std::ranges::count(mapping.device_classes, device_class) > 0;
}

// Empty if the device has no such counter or capacity.
std::optional<api::Total> cost_of(const api::Device& device, const Mapping::Source& source,
                                  const api::DeviceRequest& request) {
  std::optional<api::Total> cost;
  if (source.kind == Mapping::Source::Kind::Counter) {
    for (const api::CounterSet& draws : device.traits->consumes) {
      if (const api::Millis* drawn = draws.counters.find(source.name)) cost = cost.value_or(0) + *drawn;
    }
    return cost;
  }
  for (const api::DeviceCapacity& each : device.traits->capacities) {
    if (each.name != source.name && each.qualified_name != source.name) continue;
    // A device that cannot be shared is taken whole, however little the request needs of it.
    cost = device.traits->is_shareable ? request.consumption_of(each).value_or(each.value) : each.value;
  }
  return cost;
}

// Empty for a request whose devices can be counted.
std::string_view why_uncountable(const std::vector<api::DeviceRequest>& alternatives) {
  const api::DeviceRequest& request = alternatives.front();
  if (request.name != request.parent) return "firstAvailable";
  return request.takes_all ? "allocationMode All" : "";
}

}  // namespace

bool DeviceCharges::set(const Name& name, DeviceClassPtr device_class) {
  if (!inventory_.set_class(name, std::move(device_class)) || mappings_.empty()) return false;
  charges_.clear();
  return true;
}

bool DeviceCharges::set(const Name& name, Pool::SlicePtr slice) {
  const auto has_its_driver = [&](const Mapping& mapping) {
    return std::ranges::count(mapping.sources, slice->driver, &Mapping::Source::driver) > 0;
  };
  Pool* pool =
      slice && std::ranges::none_of(mappings_, has_its_driver) ? nullptr : inventory_.pool_of(name, slice.get());
  if (pool == nullptr) return false;
  inventory_.set_slice(*pool, name, std::move(slice));
  inventory_.drop_if_empty(*pool);

  bool has_changed = std::exchange(has_dropped_charges_, false);
  for (auto& [claim, charge] : charges_) {
    Charge now = work_out(claim);
    has_changed |= now != charge;
    charge = std::move(now);
  }
  return has_changed;
}

const DeviceCharges::Charge& DeviceCharges::of(const api::DeviceClaimPtr& claim) const {
  if (const auto known = charges_.find(claim); known != charges_.end()) return known->second;
  if (charges_.size() >= most_charges) {
    charges_.clear();
    has_dropped_charges_ = true;
  }
  return charges_[claim] = work_out(claim);
}

DeviceCharges::Charge DeviceCharges::work_out(const api::DeviceClaimPtr& claim) const {
  if (!claim->problem.empty()) return std::unexpected(claim->problem.string());
  NameMap<api::Total> totals;
  for (std::size_t index = 0; index < claim->requests.size(); ++index) {
    const api::DeviceRequest& request = claim->requests[index].front();
    const auto refuse = [&](std::string_view why) {
      return std::unexpected(fmt::format("asks in request {} for {}", request.parent.str(), why));
    };
    // Such a request takes no device from anybody, and only a namespace that an administrator has marked may make it.
    if (claim->requests[index].front().admin_access) continue;
    if (const std::string_view feature = why_uncountable(claim->requests[index]); !feature.empty())
      return refuse(fmt::format("{}, so the number of its devices is not known", feature));
    const auto has_the_class = [&](const Mapping& mapping) { return maps(mapping, request.device_class); };
    if (std::ranges::none_of(mappings_, has_the_class))
      return refuse(
          fmt::format("DeviceClass {}, which is not in resources.deviceClassMappings", request.device_class.str()));

    for (const Mapping& mapping : mappings_ | std::views::filter(has_the_class)) {
      const auto each = mapping.sources.empty()
                            ? std::optional<api::Total>(1000)
                            : dearest_device(mapping, inventory_.matcher_for(claim)->requests[index].front());
      if (!each) {
        return refuse(
            fmt::format("devices of DeviceClass {} that are charged by their {}, and no such device is published",
                        request.device_class.str(), mapping.sources.front().name.str()));
      }
      totals[mapping.resource] +=
          api::Total{api::to_amount(mapping.resource, Quantity::from_millis(*each))} * request.count;
      totals[mapping.resource] = api::saturate(totals[mapping.resource]);
    }
  }
  api::Resources charge;
  for (const auto& [resource, total] : totals) charge[resource] = api::saturate(total);
  return charge;
}

std::optional<api::Total> DeviceCharges::dearest_device(const Mapping& mapping, const RequestMatcher& matcher) const {
  std::optional<api::Total> most;
  for (const Mapping::Source& source : mapping.sources) {
    DeviceSelector* selector = source.selector.empty()
                                   ? nullptr
                                   : &source_selectors_.try_emplace(source.selector, source.selector).first->second;
    for (const std::unique_ptr<Pool>& pool : inventory_.pools()) {
      for (Slot slot = 0; slot < pool->size() && pool->driver() == source.driver; ++slot) {
        const RequestMatcher::Match match = matcher.test(*pool, slot);
        if (match != RequestMatcher::Match::Yes && match != RequestMatcher::Match::Tainted) continue;
        if (selector == nullptr || selector->test((*pool)[slot]).selects)
          most = std::max(most, cost_of((*pool)[slot], source, *matcher.request));
      }
    }
  }
  return most;
}

std::string DeviceCharges::take_extended(api::Quantities& requests, api::Resources& moved) const {
  if (mappings_.empty()) return {};
  for (const auto& [resource, device_class] : inventory_.extended_resources()) {
    const auto mapping = std::ranges::find_if(mappings_, [&](const Mapping& each) { return maps(each, device_class); });
    if (mapping == mappings_.end() || requests.get(resource) <= Quantity{}) continue;
    if (!mapping->sources.empty()) {
      return fmt::format(
          "{} stands for DeviceClass {}, whose devices are charged by their {}: ask for them through a "
          "ResourceClaimTemplate",
          resource.str(), device_class.str(), mapping->sources.front().name.str());
    }
    // Where the name stays the same, the request is like any other, and may be excluded or transformed.
    if (mapping->resource == resource) continue;
    moved[mapping->resource] = api::saturate(api::Total{moved.get(mapping->resource)} + requests.get(resource).units());
    requests.erase(resource);
  }
  return {};
}

}  // namespace berth::cache
