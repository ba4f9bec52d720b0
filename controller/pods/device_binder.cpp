#include "controller/pods/device_binder.h"

#include <fmt/core.h>

#include "controller/pods/claim_protobuf.h"
#include "controller/pods/claim_requests.h"

namespace berth::controller::pods {
namespace {

using Clash = cache::ClaimCache::Clash;

const PreBindStep::Waiting for_the_watch{"its own change to be seen"};

struct Assumption {
  // False once the claim has been deleted under it.
  bool stands = false;
  // Null once the stored claim has an allocation that counts.
  api::AllocationPtr allocation;
};

Assumption assumption_in(const cache::SchedulerCache& cache, const api::ObjectKey& claim, const api::Pod& pod) {
  const cache::SchedulerCache::View state(cache);
  const cache::ClaimInfo* info = state->cluster().devices().claims.find(claim);
  if (info == nullptr || info->consumer(pod.meta.uid) == nullptr) return {};
  return {true, info->assumed};
}

std::vector<api::ClaimConsumer> consumers_without(const api::ResourceClaim& claim, const api::Pod& pod) {
  std::vector<api::ClaimConsumer> consumers = claim.reserved_for;
  std::erase_if(consumers, [&](const api::ClaimConsumer& each) { return each.uid == pod.meta.uid; });
  return consumers;
}

std::vector<api::ClaimConsumer> consumers_with(const api::ResourceClaim& claim, const api::Pod& pod) {
  std::vector<api::ClaimConsumer> consumers = consumers_without(claim, pod);
  consumers.push_back({.resource = api::Pod::kind.plural, .name = pod.meta.key.name, .uid = pod.meta.uid});
  return consumers;
}

PreBindStep::Failed failed_anywhere(std::string why) { return {.why = std::move(why), .blames_node = false}; }

}  // namespace

PreBindStep::Progress DeviceBinder::next() {
  if (!refusal_.empty()) return failed_anywhere("could not be written: " + refusal_);
  const auto [stands, assumed] = assumption_in(handlers_.cache(), choice_.claim, *pod_);
  const auto claim = handlers_.resource_claims.get(choice_.claim);
  if (!stands || (claim && claim->meta.deleted)) return failed_anywhere("was deleted");
  if (written_at_ == (claim ? claim->meta.resource_version : "")) return for_the_watch;
  if (!claim) return write(requests::create_claim(choice_.claim.name, *choice_.extended, *pod_), "");

  if (deallocator_.is_under_way(*claim)) return Waiting{"its deallocation"};
  if (assumed && claim->allocation) return Waiting{"its last pods to release it"};
  if (assumed) return allocate(*claim, *assumed);
  if (!claim->allocation) return failed_anywhere("was deallocated");
  const auto node = handlers_.nodes.get({.name = node_});
  if (node && !claim->allocation->reaches(node_, node->meta.labels))
    return failed_anywhere("was allocated for other nodes");
  if (!claim->is_reserved_for(pod_->meta.uid)) return reserve(*claim, consumers_with(*claim, *pod_));
  return finish(*claim);
}

// A write of the status cannot add the finalizer.
PreBindStep::Progress DeviceBinder::allocate(const api::ResourceClaim& claim, const api::Allocation& allocation) {
  if (auto obstacle = check_devices(allocation, /*is_stored=*/false)) return *std::move(obstacle);
  if (!claim.meta.has_finalizer(api::claim_finalizer)) return protect(claim);
  return write(requests::allocate_claim(claim, allocation, consumers_with(claim, *pod_), ctx_.loop.wall_time()),
               claim.meta.resource_version);
}

ApiCall DeviceBinder::protect(const api::ResourceClaim& claim) {
  const std::string& version = claim.meta.resource_version;
  if (claim.spec->config.empty()) return write(requests::protect_claim(claim), version);
  if (auto read = read_protobuf(claim)) return *std::move(read);
  return write(protobuf::protect_claim(claim, protobuf_), version);
}

ApiCall DeviceBinder::reserve(const api::ResourceClaim& claim, std::span<const api::ClaimConsumer> consumers) {
  const std::string& version = claim.meta.resource_version;
  if (!claim.allocation_has_config) return write(requests::reserve_claim(claim, consumers), version);
  if (auto read = read_protobuf(claim)) return *std::move(read);
  return write(protobuf::reserve_claim(claim, protobuf_, consumers), version);
}

PreBindStep::Progress DeviceBinder::finish(const api::ResourceClaim& claim) {
  // Other pods may be running on a shared claim's devices already, so those are no longer this pod's to give up.
  const bool is_its_own = claim.reserved_for.size() == 1 || choice_.allocation;
  if (auto obstacle = is_its_own ? check_devices(*claim.allocation, /*is_stored=*/true) : std::nullopt)
    return *std::move(obstacle);
  if (!claim.failure_condition.empty())
    return failed_anywhere(fmt::format("has a device with the failure condition {}", claim.failure_condition.str()));
  if (!claim.awaited_condition.empty()) {
    const std::string condition = fmt::format("the binding condition {}", claim.awaited_condition.str());
    if (!claim.allocated_at || ctx_.loop.wall_time() < *claim.allocated_at + timeout) return Waiting{condition};
    return failed_anywhere(fmt::format("waited {} for {}", format_duration(timeout), condition));
  }
  if (!choice_.extended || has_told_the_pod_) return Done{};

  ApiCall call = write(requests::name_extended_claim(*pod_, choice_.claim.name, *choice_.extended), "");
  call.then = [this, then = std::move(call.then)](const client::Response& response) {
    then(response);
    has_told_the_pod_ = response.outcome() == client::Outcome::Done;
  };
  return call;
}

// A device may leave its slice once it is allocated, as when it is attached to the node.
std::optional<PreBindStep::Progress> DeviceBinder::check_devices(const api::Allocation& allocation, bool is_stored) {
  const cache::SchedulerCache::View state(handlers_.cache());
  const std::optional<Clash> clash = state->cluster().devices().claims.clash_of(choice_.claim, allocation);
  if (!clash || (is_stored && clash->kind == Clash::Kind::Gone)) return std::nullopt;
  const api::AllocatedDevice& lost = *clash->device;
  const std::string device = fmt::format("device {}/{}/{}", lost.driver.str(), lost.pool.str(), lost.device.str());
  if (clash->kind == Clash::Kind::Releasing) return await_release(clash->holder, device);
  return failed_anywhere(
      fmt::format("cannot have {}, which {}", device,
                  clash->kind == Clash::Kind::Gone ? "is no longer on offer" : "another claim has taken"));
}

// The claim controller of Kubernetes 1.34 releases the claim for a pod's extended resources only once the pod is
// deleted.
PreBindStep::Progress DeviceBinder::await_release(const api::ObjectKey& holder, const std::string& device) {
  const auto claim = handlers_.resource_claims.get(holder);
  if (claim && claim->is_for_extended_resources && written_at_ != claim->meta.resource_version)
    return write(requests::deallocate_claim(*claim), claim->meta.resource_version);
  return Waiting{device + " to be released", holder};
}

PreBindStep::Progress DeviceBinder::undo() {
  const auto claim = handlers_.resource_claims.get(choice_.claim);
  // The refusal that ended the attempt is past. A further one ends the undoing, and leaves the claim to the next
  // attempt.
  if (!std::exchange(is_undoing_, true)) refusal_.clear();
  if (!claim || !refusal_.empty()) return Done{};
  if (written_at_ == claim->meta.resource_version) return for_the_watch;
  if (claim->is_reserved_for(pod_->meta.uid)) {
    // A claim without the finalizer was allocated by no scheduler, and is to stay so.
    const bool stays = claim->reserved_for.size() > 1 || !claim->meta.has_finalizer(api::claim_finalizer);
    return stays ? reserve(*claim, consumers_without(*claim, *pod_))
                 : write(requests::deallocate_claim(*claim), claim->meta.resource_version);
  }
  if (!choice_.extended || claim->meta.deleted) return Done{};
  return write(delete_call(api::ref_of(*claim)).request, claim->meta.resource_version);
}

std::optional<ApiCall> DeviceBinder::read_protobuf(const api::ResourceClaim& claim) {
  const std::string& version = claim.meta.resource_version;
  if (protobuf_version_ == version) return std::nullopt;
  return ApiCall{.request = protobuf::get_claim(claim),
                 .basis = version,
                 .then = [this, alive = shared_from_this(), version](const client::Response& response) {
                   if (response.outcome() == client::Outcome::Refused) refusal_ = response.describe();
                   if (response.outcome() != client::Outcome::Done) return;
                   protobuf_ = response.body;
                   protobuf_version_ = version;
                 }};
}

ApiCall DeviceBinder::write(client::Request request, const std::string& basis) {
  return {.request = std::move(request),
          .basis = basis.empty() ? pod_->meta.uid.string() : basis,
          .then = [this, alive = shared_from_this(), basis](const client::Response& response) {
            if (response.outcome() == client::Outcome::Done) written_at_ = basis;
            if (response.outcome() == client::Outcome::Refused) refusal_ = response.describe();
          }};
}

}  // namespace berth::controller::pods
