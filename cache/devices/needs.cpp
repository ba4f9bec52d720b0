#include "cache/devices/needs.h"

#include <fmt/core.h>

#include <algorithm>

namespace berth::cache {
namespace {

using api::PodResourceClaim;

// Each step returns the problem that it has found, if any.
class Resolver {
 public:
  Resolver(const api::Pod& pod, DeviceInventory& inventory, const ClaimCache& claims, DeviceNeeds& needs)
      : pod_(pod), inventory_(inventory), claims_(claims), needs_(needs) {}

  std::string add(const PodResourceClaim& entry) {
    if (entry.spec)
      return add_unallocated("ResourceClaimTemplate", entry.template_name, entry.spec, {.name = entry.name});
    if (entry.template_name.empty())
      return add_claim(entry, entry.claim, claims_.find({pod_.meta.key.ns, entry.claim}));
    if (pod_.is_template()) return fmt::format("ResourceClaimTemplate {} doesn't exist.", entry.template_name.str());
    if (entry.has_status)
      return entry.claim.empty() ? "" : add_claim(entry, entry.claim, claims_.find({pod_.meta.key.ns, entry.claim}));

    // The claim controller can drop one entry from the status as it writes another.
    const bool may_be_lost = std::ranges::any_of(pod_.rules().resource_claims, &PodResourceClaim::has_status);
    if (const ClaimInfo* found = may_be_lost ? claims_.find_generated(pod_, entry.name) : nullptr)
      return add_claim(entry, found->key.name, found);
    return fmt::format("its claim {} has not been created from ResourceClaimTemplate {}, which may be missing.",
                       entry.name.str(), entry.template_name.str());
  }

  void add_extended_resources() {
    for (const ClaimInfo* claim : claims_.of_consumer(pod_.meta.uid)) {
      if (claim->stored && claim->stored->is_for_extended_resources && claim->allocation())
        needs_.allocated.push_back(claim);
    }
    for (const auto& [resource, amount] : pod_.requests) {
      const Name* device_class = amount > 0 ? inventory_.extended_resources().find(resource) : nullptr;
      if (device_class != nullptr)
        needs_.unallocated.push_back({inventory_.matcher_for(*device_class, amount), resource, {}, false, true});
    }
  }

 private:
  std::string add_claim(const PodResourceClaim& entry, const Name& name, const ClaimInfo* claim) {
    const auto is = [&](std::string_view problem) { return fmt::format("ResourceClaim {} {}.", name.str(), problem); };
    if (claim == nullptr || !claim->stored) return is("doesn't exist");
    const api::ObjectMeta& meta = claim->stored->meta;
    const bool is_shared = entry.template_name.empty();
    if (meta.deleted) return is("is being deleted");
    if (!is_shared && (!meta.controller || meta.controller->uid != pod_.meta.uid))
      return is("was not created for this pod");
    if (std::ranges::count(needs_.allocated, claim) + std::ranges::count(needs_.unallocated, name, &Need::claim) > 0)
      return {};
    if (!claim->allocation())
      return add_unallocated("ResourceClaim", name, claim->stored->spec,
                             {.name = entry.name, .claim = name, .is_shared = is_shared});
    if (claim->consumers.size() >= api::most_consumers_per_claim && claim->consumer(pod_.meta.uid) == nullptr)
      return is(fmt::format("is reserved for {} pods, which is as many as it can be", api::most_consumers_per_claim));
    needs_.allocated.push_back(claim);
    return {};
  }

  using Need = DeviceNeeds::Need;

  std::string add_unallocated(std::string_view kind, const Name& name, const api::DeviceClaimPtr& spec, Need need) {
    need.matcher = inventory_.matcher_for(spec);
    if (const std::string problem = need.matcher->problem(); !problem.empty())
      return fmt::format("{} {} {}.", kind, name.str(), problem);
    needs_.unallocated.push_back(std::move(need));
    return {};
  }

  const api::Pod& pod_;
  DeviceInventory& inventory_;
  const ClaimCache& claims_;
  DeviceNeeds& needs_;
};

}  // namespace

DeviceNeeds DeviceNeeds::of(const api::Pod& pod, DeviceInventory& inventory, const ClaimCache& claims) {
  DeviceNeeds needs;
  Resolver resolver(pod, inventory, claims, needs);
  for (const PodResourceClaim& entry : pod.rules().resource_claims) {
    if (std::string problem = resolver.add(entry); needs.problem.empty()) needs.problem = std::move(problem);
  }
  if (!inventory.extended_resources().empty()) resolver.add_extended_resources();
  return needs;
}

std::size_t DeviceNeeds::hash() const {
  std::size_t hash = problem.empty() ? 0 : std::hash<std::string>{}(problem);
  for (const Need& need : unallocated)
    hash = mix_hash(mix_hash(hash, std::hash<ClaimMatcherPtr>{}(need.matcher)), need.is_shared ? need.claim.hash() : 0);
  for (const ClaimInfo* claim : allocated) hash = mix_hash(hash, claim->key.name.hash());
  return hash;
}

}  // namespace berth::cache
