#include "cache/nodes/catalog.h"

#include <algorithm>

namespace berth::cache {

std::vector<const api::CsiStorageCapacity*> Catalog::capacities_of(const Name& storage_class) const {
  std::vector<const api::CsiStorageCapacity*> found;
  for (const auto& [ns, table] : std::get<ByNamespace<api::CsiStorageCapacity>>(tables_)) {
    for (const auto& [name, capacity] : table) {
      if (capacity->storage_class == storage_class) found.push_back(capacity.get());
    }
  }
  return found;
}

const std::vector<Name>& Catalog::attached_to(const Name& node) const {
  static const std::vector<Name> none;
  const auto found = attached_.find(node);
  return found == attached_.end() ? none : found->second;
}

void Catalog::move_attachment(const api::VolumeAttachment* before, const api::VolumeAttachment* after) {
  if (after != nullptr) attached_[after->node].push_back(after->volume);
  if (before == nullptr) return;
  std::vector<Name>& volumes = attached_[before->node];
  volumes.erase(std::ranges::find(volumes, before->volume));
  if (volumes.empty()) attached_.erase(before->node);
}

void Catalog::assume_volume(const api::ObjectKey& pod, const Name& node, const VolumeChoice& choice) {
  if (choice.volume.empty()) {
    assumed_nodes_.emplace(choice.claim, node);
  } else {
    assumed_claims_.emplace(choice.volume, choice.claim);
  }
  assumed_volumes_[pod].push_back(choice);
}

bool Catalog::forget_volumes(const api::ObjectKey& pod) {
  const auto entry = assumed_volumes_.extract(pod);
  if (entry.empty()) return false;
  for (const VolumeChoice& choice : entry.mapped()) {
    if (choice.volume.empty()) {
      assumed_nodes_.erase(assumed_nodes_.find(choice.claim));
    } else {
      assumed_claims_.erase(assumed_claims_.find(choice.volume));
    }
  }
  return true;
}

const api::ObjectKey* Catalog::assumed_claim(const Name& volume) const {
  const auto found = assumed_claims_.find(volume);
  return found == assumed_claims_.end() ? nullptr : &found->second;
}

Name Catalog::assumed_node(const api::ObjectKey& claim) const {
  const auto found = assumed_nodes_.find(claim);
  return found == assumed_nodes_.end() ? Name() : found->second;
}

}  // namespace berth::cache
