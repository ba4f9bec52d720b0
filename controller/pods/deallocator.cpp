#include "controller/pods/deallocator.h"

#include "controller/pods/claim_requests.h"

namespace berth::controller::pods {
namespace {

// Whether the scheduler has since put a pod on a node with the claim as it is.
bool is_wanted(const cache::SchedulerCache& cache, const api::ObjectKey& claim) {
  const cache::SchedulerCache::View state(cache);
  const cache::ClaimInfo* info = state->cluster().devices().claims.find(claim);
  return info != nullptr && std::ranges::any_of(info->consumers, &cache::ClaimInfo::Consumer::is_assumed);
}

}  // namespace

Deallocator::Deallocator(ControllerContext& ctx, NodeEventHandlers& handlers)
    : handlers_(handlers),
      reconciler_(ctx, "deallocation of claim", 1, [this](const auto& key) { return reconcile(key); }) {
  handlers.resource_claims.on_change([this](const auto& before, const auto& /*after*/) {
    if (before && decided_.contains(before->meta.key)) reconciler_.add(before->meta.key);
  });
}

void Deallocator::add(cache::ResourceClaimPtr claim) {
  const api::ObjectKey key = claim->meta.key;
  if (!is_under_way(*claim)) decided_[key] = {std::move(claim)};
  reconciler_.add(key);
}

bool Deallocator::is_under_way(const api::ResourceClaim& claim) const {
  const auto found = decided_.find(claim.meta.key);
  return found != decided_.end() && found->second.stage == Deallocation::Stage::Sent &&
         found->second.claim->meta.resource_version == claim.meta.resource_version;
}

ReconcileResult Deallocator::reconcile(const api::ObjectKey& key) {
  const auto found = decided_.find(key);
  if (found == decided_.end()) return {};
  auto& [claim, stage] = found->second;
  const cache::ResourceClaimPtr stored = handlers_.resource_claims.get(key);
  const bool has_changed = !stored || stored->meta.resource_version != claim->meta.resource_version;
  if (has_changed || (stage != Deallocation::Stage::Sent && is_wanted(handlers_.cache(), key))) {
    decided_.erase(found);
    return {};
  }
  if (stage == Deallocation::Stage::Decided && !claim->reserved_for.empty()) return {.call = check_pod(claim)};
  stage = Deallocation::Stage::Sent;
  return {.call = ApiCall{.request = requests::deallocate_claim(*claim), .basis = claim->meta.resource_version}};
}

// A bind whose reply was lost may have been stored, though the watch does not show it yet.
ApiCall Deallocator::check_pod(const cache::ResourceClaimPtr& claim) {
  return fetch_call(api::Pod::kind, {claim->meta.key.ns, claim->reserved_for.front().name}, [this, claim](Json pod) {
    const auto found = decided_.find(claim->meta.key);
    if (found == decided_.end() || found->second.claim != claim) return;
    const bool is_unbound = pod && pod["spec"]["nodeName"].text().empty();
    is_unbound ? void(found->second.stage = Deallocation::Stage::PodIsUnbound) : void(decided_.erase(found));
  });
}

}  // namespace berth::controller::pods
