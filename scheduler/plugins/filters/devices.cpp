#include "scheduler/plugins/filters/devices.h"

#include <algorithm>

namespace berth::scheduler {
namespace {

using cache::RequestCount;
using Outcome = cache::SearchResult::Outcome;

// Why the node could not serve the request even if no device were in use. Passes if it might.
FilterStatus why_never(const RequestCount& count, const NodeInfo& node) {
  if (!count.is_beyond_the_node() && !count.matcher->request->takes_all) return passes;
  if (count.failing != nullptr) return &DeviceFilter::selector_failed;
  if (const cache::Pool* pool = node.devices().first_unusable())
    return pool->state() == cache::Pool::State::Invalid ? &DeviceFilter::invalid_pool : &DeviceFilter::incomplete_pool;
  if (!count.is_beyond_the_node()) return passes;
  return count.suitable + count.tainted >= count.needed ? &DeviceFilter::tainted : &DeviceFilter::too_few;
}

FilterStatus search_on(const NodeInfo& node, const cache::DeviceFit& fit) {
  const Outcome outcome = fit.search(node).outcome;
  if (outcome != Outcome::Impossible) return outcome == Outcome::Found ? passes : &DeviceFilter::gave_up;
  const RequestCount count = fit.tightest(node).value();
  if (const FilterStatus never = why_never(count, node)) return never;
  return count.free < count.needed ? &DeviceFilter::insufficient : &DeviceFilter::unmet;
}

void add_shortage(const FilterReason& reason, const RequestCount& count, std::int64_t free, Diagnosis& diagnosis) {
  diagnosis.add_device_shortage(reason, count.name, count.matcher->request->device_class, count.needed, free);
}

// A shortage is told as `shortage`, which says what events to wait for.
void explain_rejection(FilterStatus rejection, const FilterReason& shortage, const NodeInfo& node,
                       const cache::DeviceFit& fit, Diagnosis& diagnosis) {
  const RequestCount count = fit.tightest(node).value();
  if (rejection == &DeviceFilter::insufficient || rejection == &DeviceFilter::too_few)
    return add_shortage(shortage, count, count.free, diagnosis);
  if (rejection == &DeviceFilter::selector_failed)
    return diagnosis.add(*rejection, count.matcher->error_on(*count.failing));
  if (rejection == &DeviceFilter::tainted) return diagnosis.add(*rejection, count.name);
  const bool blames_a_pool = rejection == &DeviceFilter::incomplete_pool || rejection == &DeviceFilter::invalid_pool;
  diagnosis.add(*rejection, blames_a_pool ? node.devices().first_unusable()->driver() : Name());
}

}  // namespace

FilterStatus DeviceFilter::check_devices(const NodeInfo& node) const {
  if (fit_.is_local()) return search_on(node, fit_);
  // A shared claim's plan can change without this node changing.
  if (std::ranges::any_of(fit_.needs().unallocated, &cache::DeviceNeeds::Need::is_shared)) return passes;
  const std::optional<RequestCount> count = fit_.tightest(node);
  return count && count->is_beyond_the_node() ? why_never(*count, node) : passes;
}

void DeviceFilter::explain(const NodeInfo& node, Diagnosis& diagnosis) const {
  if (const FilterStatus rejection = check(node)) explain_rejection(rejection, insufficient, node, fit_, diagnosis);
}

void DeviceFilter::explain_when_full(const NodeInfo& node, Diagnosis& diagnosis, std::int64_t copies) const {
  const std::optional<RequestCount> count = fit_.tightest(node);
  if (count && count->copies <= copies)
    add_shortage(insufficient, *count, std::max<std::int64_t>(0, count->free - (count->needed * copies)), diagnosis);
}

FilterStatus ResourceClaimFilter::check_claims(const NodeInfo& node) const {
  if (!fit_.reaches(node)) return &elsewhere;
  return fit_.is_local() ? passes : search_on(node, fit_);
}

void ResourceClaimFilter::explain(const NodeInfo& node, Diagnosis& diagnosis) const {
  const FilterStatus rejection = check(node);
  if (rejection == &elsewhere) return diagnosis.add(elsewhere);
  if (rejection != passes) explain_rejection(rejection, insufficient, node, fit_, diagnosis);
}

bool ResourceClaimFilter::starts_a_group() const {
  return std::ranges::any_of(fit_.needs().unallocated, &cache::DeviceNeeds::Need::is_shared);
}

}  // namespace berth::scheduler
