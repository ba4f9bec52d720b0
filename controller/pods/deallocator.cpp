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

Deallocator::Deallocator(ControllerContext& ctx, const NodeEventHandlers& handlers)
    : handlers_(handlers),
      reconciler_(ctx, "deallocation of claim", 1, [this](const auto& key) { return reconcile(key); }) {}

void Deallocator::add(cache::ResourceClaimPtr claim) {
  const api::ObjectKey key = claim->meta.key;
  decided_[key] = std::move(claim);
  reconciler_.add(key);
}

ReconcileResult Deallocator::reconcile(const api::ObjectKey& key) {
  const auto decided = decided_.find(key);
  if (decided == decided_.end()) return {};
  const cache::ResourceClaimPtr claim = handlers_.resource_claims.get(key);
  if (claim == decided->second && !is_wanted(handlers_.cache(), key))
    return {.call = ApiCall{.request = requests::deallocate_claim(*claim), .basis = claim->meta.resource_version}};
  decided_.erase(decided);
  return {};
}

}  // namespace berth::controller::pods
