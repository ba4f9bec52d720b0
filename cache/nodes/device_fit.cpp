#include "cache/nodes/device_fit.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "cache/devices/allocation.h"

namespace berth::cache {
namespace {

using Match = RequestMatcher::Match;

constexpr int most_costly_searches = 4;

bool is_extended(const ClaimInfo* claim) { return claim->stored->is_for_extended_resources; }

std::span<const DeviceUse> devices_for(std::size_t claim, const SearchResult& found) {
  return std::ranges::equal_range(std::span(found.devices.data(), found.devices.size()), claim, {}, &DeviceUse::claim);
}

// Of a request's alternatives, the first that the node can serve counts, or else the first that it ever could.
void merge_alternative(std::optional<RequestCount>& best, RequestCount next) {
  const auto standing = [](const RequestCount& each) {
    return std::pair(each.free >= each.needed, !each.is_beyond_the_node());
  };
  if (best) {
    if (standing(next) > standing(*best)) std::swap(next, *best);
    best->copies += next.copies;
    best->copies_if_empty += next.copies_if_empty;
  } else {
    best = std::move(next);
  }
}

}  // namespace

DeviceFit::DeviceFit(DeviceCache& cache, const api::Pod& pod) : cache_(cache), pod_(pod), needs_(cache.needs_of(pod)) {
  for (const Need& need : needs_.unallocated)
    is_local_ &= !need.is_shared && !cache.inventory.has_remote_devices_for(*need.matcher);
  has_extended_claim_ = std::ranges::any_of(needs_.allocated, is_extended);
  is_local_ &= !has_extended_claim_;
}

std::optional<PlannedDevices::SharedClaim> DeviceFit::planned_as(const Need& need) const {
  if (!need.is_shared) return std::nullopt;
  cache_.planned.settle();
  return cache_.planned.find_shared({pod_.meta.key.ns, need.claim});
}

bool DeviceFit::is_to_allocate(const Need& need, const NodeInfo& node) const {
  return need.is_extended ? !has_extended_claim_ && node.has_as_devices(need.name) : !planned_as(need);
}

ClaimList DeviceFit::claims_on(const NodeInfo& node) const {
  ClaimList claims;
  for (const Need& need : needs_.unallocated) {
    if (is_to_allocate(need, node)) claims.push_back(need.matcher.get());
  }
  return claims;
}

bool DeviceFit::reaches(const NodeInfo& node) const {
  const api::Labels& labels = node.node->meta.labels;
  const auto is_usable = [&](const ClaimInfo* claim) { return claim->latest_allocation()->reaches(node.name, labels); };
  return std::ranges::all_of(needs_.allocated, is_usable) &&
         std::ranges::all_of(needs_.unallocated, [&](const Need& need) {
           const auto shared = planned_as(need);
           if (!shared) return true;
           if (shared->devices == nullptr) return false;
           const std::span devices(shared->devices->data(), shared->devices->size());
           return allocation_of({}, devices, cache_.nodes[shared->node].name).reaches(node.name, labels);
         });
}

SearchResult DeviceFit::search(const NodeInfo& node, const ClaimList& claims) const {
  if (claims.empty()) return {.outcome = SearchResult::Outcome::Found};
  cache_.planned.settle();
  const bool is_frugal = costly_searches_ >= most_costly_searches;
  SearchResult found =
      cache_.planned.search(node, claims, is_frugal ? SearchResult::few_steps : PlannedDevices::most_steps);
  if (found.is_costly && !found) ++costly_searches_;
  return found;
}

// Null if the node has none of the pod's extended resources as devices.
std::shared_ptr<const api::ExtendedResourceClaim> DeviceFit::extended_claim_on(const NodeInfo& node) const {
  api::ExtendedResourceClaim claim;
  for (const Need& need : needs_.unallocated) {
    if (!need.is_extended || !node.has_as_devices(need.name)) continue;
    const api::DeviceRequest& whole = need.matcher->spec->requests.front().front();
    claim.add(need.name, whole.device_class, whole.count, pod_.extended_requests);
  }
  return claim.requests.empty() ? nullptr : std::make_shared<const api::ExtendedResourceClaim>(std::move(claim));
}

// A pod that exists only in a simulation has no claims, so its choices get names that no real claim can have.
DeviceChoice DeviceFit::choice_for(const Need& need, std::span<const DeviceUse> devices, const NodeInfo& node) const {
  const api::ObjectKey& pod = pod_.meta.key;
  const api::ObjectKey key{
      pod.ns, need.claim.empty() ? Name(fmt::format("{}/{}", pod.name.str(), need.name.str())) : need.claim};
  return {
      .claim = key,
      .claim_uid = need.claim.empty() ? Name() : cache_.claims.find(key)->stored->meta.uid,
      .allocation = std::make_shared<const api::Allocation>(allocation_of(*need.matcher->spec, devices, node.name))};
}

bool DeviceFit::choose(const NodeInfo& node, ClaimChoices& choices) const {
  ClaimList claims;
  for (const Need& need : needs_.unallocated) {
    if (!need.is_extended && !planned_as(need)) claims.push_back(need.matcher.get());
  }
  const auto extended = extended_claim_on(node);
  const ClaimMatcherPtr to_create =
      extended && !has_extended_claim_ ? cache_.inventory.matcher_for(extended->spec()) : nullptr;
  if (to_create) claims.push_back(to_create.get());
  costly_searches_ = 0;
  const SearchResult found = search(node, claims);
  if (!found || !reaches(node)) return false;

  std::size_t next = 0;
  for (const Need& need : needs_.unallocated) {
    if (need.is_extended) continue;
    const auto shared = planned_as(need);
    const auto devices =
        shared ? std::span(shared->devices->data(), shared->devices->size()) : devices_for(next++, found);
    choices.emplace_back(choice_for(need, devices, node));
  }
  if (to_create) {
    auto allocation =
        std::make_shared<const api::Allocation>(allocation_of(*to_create->spec, devices_for(next, found), node.name));
    choices.emplace_back(
        DeviceChoice{{pod_.meta.key.ns, extended->name_for(pod_.meta)}, {}, std::move(allocation), extended});
  }
  for (const ClaimInfo* claim : needs_.allocated)
    choices.emplace_back(
        DeviceChoice{claim->key, claim->stored->meta.uid, claim->assumed, is_extended(claim) ? extended : nullptr});
  return true;
}

// The search stops at the first solution, and so never looks beyond a request's last device.
std::string DeviceFit::selector_error(const NodeInfo& node) const {
  const ClaimList claims = claims_on(node);
  const SearchResult found = search(node, claims);
  std::string error;
  for (const ClaimMatcher* claim : claims) {
    for (const RequestMatcher& matcher : claim->requests | std::views::join) {
      auto to_come = found ? std::ranges::count(found.devices, &matcher, &DeviceUse::matcher) : 1;
      node.devices().for_each([&](const Pool& pool, Slot slot) {
        if (to_come == 0 || !error.empty()) return;
        const auto is_it = [&](const DeviceUse& use) {
          return use.matcher == &matcher && &use.device() == &pool[slot];
        };
        to_come -= std::ranges::count_if(found.devices, is_it);
        if (pool.usage().room_for(slot, *matcher.request) == 0 || matcher.test(pool, slot) != Match::Failed) return;
        error = fmt::format("a selector of request {} fails on device {}/{}/{}: {}", matcher.request->name.str(),
                            pool.driver().str(), pool.name().str(), pool[slot].name.str(),
                            matcher.error_on(pool[slot]).str());
      });
    }
  }
  return error;
}

RequestCount DeviceFit::count(const NodeInfo& node, const RequestMatcher& matcher, const ClaimList& unserved) const {
  const api::DeviceRequest& request = *matcher.request;
  const NodeDevices devices = node.devices();
  RequestCount count{.matcher = &matcher};
  std::int64_t unused_others = 0;
  devices.for_each([&](const Pool& pool, Slot slot) {
    const Match match = matcher.test(pool, slot);
    if (match != Match::Yes) {
      count.tainted += match == Match::Tainted ? 1 : 0;
      if (match == Match::Failed) count.failing = &pool[slot];
      unused_others += pool.usage().is_used(slot) ? 0 : 1;
      return;
    }
    const auto wants_it = [&](const ClaimMatcher* claim) { return is_wanted_by(*claim, devices, pool, slot); };
    const std::int64_t room = std::ranges::any_of(unserved, wants_it) ? 0 : pool.usage().room_for(slot, request);
    ++count.suitable;
    count.free += room > 0 ? 1 : 0;
    count.copies += room;
    count.copies_if_empty += pool.usage().room_if_unused(slot, request);
  });
  // A held device may become free, if the claim that it is held for can move to one of the others.
  if (unused_others > 0 && unserved.empty()) {
    cache_.planned.for_each_held(node.id, [&](const DeviceUse& use) {
      if (use.matcher != &matcher && matcher.test(*use.pool, use.slot) == Match::Yes && unused_others-- > 0)
        ++count.copies;
    });
  }
  count.needed = request.takes_all ? std::max<std::int64_t>(1, count.suitable + count.tainted) : request.count;
  count.copies_if_empty = count.is_beyond_the_node() ? 0 : count.copies_if_empty / count.needed;
  count.copies = std::min(count.copies / count.needed, count.copies_if_empty);
  return count;
}

std::optional<RequestCount> DeviceFit::tightest(const NodeInfo& node) const {
  if (!allocates()) return std::nullopt;
  cache_.planned.settle();
  const ClaimList unserved = cache_.planned.unserved_on(node.id);
  const auto slack = [](const RequestCount& each) {
    return std::tuple(!each.is_beyond_the_node(), each.free >= each.needed, each.copies);
  };
  std::optional<RequestCount> tightest;
  for (const Need& need : needs_.unallocated) {
    for (const auto& alternatives :
         is_to_allocate(need, node) ? need.matcher->requests : std::span<const std::vector<RequestMatcher>>()) {
      std::optional<RequestCount> best;
      for (const RequestMatcher& matcher : alternatives) merge_alternative(best, count(node, matcher, unserved));
      RequestCount& counted = best.value();
      counted.name = need.is_extended ? need.name : counted.matcher->request->name;
      // All the pods that share a claim are served by one allocation.
      if (need.is_shared) {
        counted.copies *= std::int64_t{api::most_consumers_per_claim};
        counted.copies_if_empty *= std::int64_t{api::most_consumers_per_claim};
      }
      if (!tightest) tightest = counted;
      if (slack(counted) < slack(*tightest)) std::swap(counted, *tightest);
      tightest->copies = std::min(tightest->copies, counted.copies);
      tightest->copies_if_empty = std::min(tightest->copies_if_empty, counted.copies_if_empty);
    }
  }
  return tightest;
}

double DeviceFit::share_in_the_way(const NodeInfo& node, std::int64_t copies,
                                   std::span<const PodPlacement> absent) const {
  const std::optional<RequestCount> count = tightest(node);
  if (!count || count->suitable == 0) return count ? 1 : std::numeric_limits<double>::lowest();
  // Shares let a node serve more copies than it has free devices.
  std::int64_t lacking = (count->needed * copies) - std::max(count->free, count->needed * count->copies);
  for (const PodPlacement& each : absent) {
    lacking += std::ranges::count_if(cache_.devices_of(*each.pod), [&](const DeviceCache::DeviceRef& device) {
      return count->matcher->test(*device.pool, device.slot) == Match::Yes;
    });
  }
  return static_cast<double>(lacking) / static_cast<double>(count->suitable);
}

}  // namespace berth::cache
