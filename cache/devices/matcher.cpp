#include "cache/devices/matcher.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

namespace berth::cache {
namespace {

// On a device that is not shareable, a request for capacity is only a minimum.
bool has_the_capacity(const api::DeviceTraits& traits, const api::DeviceRequest& request) {
  return std::ranges::all_of(request.capacity, [&](const NameMap<api::Millis>::Entry& asked) {
    const auto capacity = std::ranges::find_if(traits.capacities, [&](const api::DeviceCapacity& each) {
      return each.name == asked.first || each.qualified_name == asked.first;
    });
    if (capacity == traits.capacities.end()) return false;
    const std::optional<api::Millis> consumed = capacity->consumed_by(&asked.second);
    return consumed && *consumed <= capacity->value;
  });
}

}  // namespace

RequestMatcher::Match RequestMatcher::test(const Pool& pool, Slot slot) const {
  if (!device_class) return Match::No;
  const api::Device& device = pool[slot];
  for (const std::shared_ptr<DeviceSelector>& selector : selectors) {
    const DeviceSelector::Verdict& verdict = selector->test(device);
    if (!verdict.selects) return verdict.error.empty() ? Match::No : Match::Failed;
  }
  if (!has_the_capacity(*device.traits, *request)) return Match::No;
  for (const api::Taint& taint : device.traits->taints) {
    if (!api::is_tolerated(taint, request->tolerations)) return Match::Tainted;
  }
  for (const auto& rule : *taint_rules) {
    if (rule->selects(pool.name(), device) && !api::is_tolerated(rule->taint.value(), request->tolerations))
      return Match::Tainted;
  }
  return Match::Yes;
}

Name RequestMatcher::error_on(const api::Device& device) const {
  for (const std::shared_ptr<DeviceSelector>& selector : selectors) {
    if (const DeviceSelector::Verdict& verdict = selector->test(device); !verdict.selects) return verdict.error;
  }
  return {};
}

std::string ClaimMatcher::problem() const {
  if (!spec->problem.empty()) return spec->problem.string();
  api::Total fewest = 0;
  for (const std::vector<RequestMatcher>& alternatives : requests) {
    api::Amount least = api::uncountable;
    for (const RequestMatcher& each : alternatives) {
      const api::DeviceRequest& request = *each.request;
      if (!each.device_class) {
        return fmt::format("asks in request {} for DeviceClass {}, which does not exist", request.name.str(),
                           request.device_class.str());
      }
      least = std::min(least, request.takes_all ? 1 : request.count);
    }
    fewest += least;
  }
  if (fewest <= api::most_devices_per_claim) return {};
  return fmt::format("asks for {} devices, and a claim holds at most {}", fewest, api::most_devices_per_claim);
}

bool ClaimMatcher::has_a_failing_selector() const {
  return std::ranges::any_of(requests | std::views::join, [](const RequestMatcher& each) {
    return std::ranges::any_of(each.selectors, &DeviceSelector::has_failed);
  });
}

const Pool* NodeDevices::first_unusable() const {
  const auto found = std::ranges::find_if(pools, [](const Pool* pool) { return pool->state() != Pool::State::Usable; });
  return found == pools.end() ? nullptr : *found;
}

}  // namespace berth::cache
