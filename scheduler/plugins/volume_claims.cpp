#include "scheduler/plugins/volume_claims.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

namespace berth::scheduler {
namespace {

// Of several default classes, the API server takes the newest, and then the first by name.
const api::StorageClass* default_class(const cache::Catalog& catalog) {
  const api::StorageClass* chosen = nullptr;
  for (const auto& [name, each] : catalog.all<api::StorageClass>()) {
    if (!each->is_default) continue;
    const bool better = chosen == nullptr ||
                        std::tie(chosen->meta.created, each->meta.key) < std::tie(each->meta.created, chosen->meta.key);
    if (better) chosen = each.get();
  }
  return chosen;
}

// Finds the volume's claim, PersistentVolume and class, whether or not they can be used.
PodClaim look_up(const api::Pod& pod, const api::ClaimedVolume& volume, const cache::Catalog& catalog) {
  if (volume.ephemeral && pod.is_template()) {
    const auto& name = volume.ephemeral->storage_class;
    return {.spec = &*volume.ephemeral,
            .storage_class = name ? catalog.find<api::StorageClass>(*name) : default_class(catalog)};
  }
  const auto* claim = catalog.find<api::PersistentVolumeClaim>(pod.claim_name(volume), pod.meta.key.ns);
  if (claim == nullptr) return {};
  return {.spec = &claim->spec,
          .claim = claim,
          .volume = catalog.find<api::PersistentVolume>(claim->volume),
          .storage_class = catalog.find<api::StorageClass>(claim->spec.storage_class.value_or(Name()))};
}

bool waits_for_consumer(const PodClaim& found) {
  return found.storage_class != nullptr && found.storage_class->waits_for_consumer;
}

// A StatefulSet that has run before needs no new volumes. Its existing ones differ from pod to pod: see ClaimSplit.
bool has_its_volumes(const api::Pod& pod, const api::ClaimedVolume& volume, const cache::Catalog& catalog) {
  const auto* first = catalog.find<api::PersistentVolumeClaim>(volume.first_claim, pod.meta.key.ns);
  return first != nullptr && first->bound;
}

// Empty if the claim can be used.
std::string_view problem_with(const PodClaim& found, const api::Pod& pod, bool ephemeral) {
  const api::PersistentVolumeClaim* claim = found.claim;
  if (claim == nullptr) return ephemeral ? "has not been created yet" : "not found";
  if (claim->lost) return "has lost its volume";
  if (claim->meta.deleted) return "is being deleted";
  if (ephemeral && (!claim->meta.controller || claim->meta.controller->uid != pod.meta.uid)) {
    return "was not created for this pod";
  }
  if (claim->bound) return found.volume == nullptr ? "is bound to a volume that does not exist" : "";
  return claim->volume.empty() && waits_for_consumer(found) ? "" : "is an unbound immediate claim";
}

}  // namespace

std::expected<std::vector<PodClaim>, PreFilterError> claims_of(const api::Pod& pod, const cache::Catalog& catalog) {
  std::vector<PodClaim> claims;
  for (const api::ClaimedVolume& volume : pod.rules().claims) {
    const PodClaim found = look_up(pod, volume, catalog);
    if (volume.ephemeral && pod.is_template()) {
      if (waits_for_consumer(found) && !has_its_volumes(pod, volume, catalog)) claims.push_back(found);
      continue;
    }
    if (const std::string_view problem = problem_with(found, pod, volume.ephemeral.has_value()); !problem.empty()) {
      return std::unexpected(
          PreFilterError{fmt::format("persistentvolumeclaim \"{}\" {}.", pod.claim_name(volume).str(), problem),
                         ClusterEvent::Storage});
    }
    if (std::ranges::find(claims, found.claim, &PodClaim::claim) == claims.end()) claims.push_back(found);
  }
  return claims;
}

std::int64_t ephemeral_volumes_of(const api::Pod& pod, const api::StorageClass& kind, const cache::Catalog& catalog) {
  return std::ranges::count_if(pod.rules().claims, [&](const api::ClaimedVolume& volume) {
    const PodClaim found = look_up(pod, volume, catalog);
    return volume.ephemeral && found.claim == nullptr && found.storage_class == &kind;
  });
}

std::vector<Attachment> attachments_of(const api::Pod& pod, const cache::Catalog& catalog) {
  std::vector<Attachment> attachments;
  for (const api::Disk& disk : pod.rules().disks) attachments.push_back({disk.driver, disk.id});
  for (const api::ClaimedVolume& volume : pod.rules().claims) {
    const PodClaim found = look_up(pod, volume, catalog);
    if (found.volume != nullptr) {
      if (const auto& disk = found.volume->disk) attachments.push_back({disk->driver, disk->id});
    } else if (found.storage_class != nullptr) {
      attachments.push_back(
          {found.storage_class->provisioner, found.claim == nullptr ? Name() : found.claim->meta.uid});
    }
  }
  return attachments;
}

}  // namespace berth::scheduler
