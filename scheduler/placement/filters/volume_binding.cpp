#include "scheduler/placement/filters/volume_binding.h"

#include <algorithm>
#include <tuple>

namespace berth::scheduler::placement {
namespace {

bool could_serve(const api::PersistentVolume& volume, const PodClaim& wanted) {
  return volume.storage_class == wanted.storage_class->meta.key.name && !volume.meta.deleted &&
         volume.bytes >= wanted.spec->bytes && volume.block == wanted.spec->block &&
         volume.attributes_class == wanted.spec->attributes_class;
}

bool is_on_offer(const api::PersistentVolume& volume, const api::ClaimSpec& spec) {
  return volume.available && volume.claim.name.empty() &&
         (volume.access_modes & spec.access_modes) == spec.access_modes &&
         (!spec.selector || spec.selector->matches(volume.meta.labels));
}

}  // namespace

VolumeBindingFilter::VolumeBindingFilter(const Subject& subject) : claims_(subject.claims) {
  for (const PodClaim& wanted : claims_) {
    if (wanted.volume == nullptr) waiting_.push_back(survey(wanted, subject.state.catalog()));
  }
  std::ranges::sort(waiting_, {}, [](const Waiting& each) { return std::pair(each.wanted->spec->bytes, each.wanted); });
}

VolumeBindingFilter::Waiting VolumeBindingFilter::survey(const PodClaim& wanted, const cache::Catalog& catalog) {
  const api::PersistentVolumeClaim* claim = wanted.claim;
  Waiting waiting{.wanted = &wanted};
  if (claim != nullptr) {
    waiting.node = claim->selected_node.empty() ? catalog.promised_node(claim->meta.key) : claim->selected_node;
    if (!waiting.node.empty()) return waiting;
  }

  for (const auto& [name, volume] : catalog.all<api::PersistentVolume>()) {
    if (!could_serve(*volume, wanted)) continue;
    const api::ObjectKey* promised = catalog.promised_claim(name);
    if (claim != nullptr &&
        (volume->is_reserved_for(*claim) || (promised != nullptr && *promised == claim->meta.key))) {
      return {.wanted = &wanted, .volumes = {volume.get()}, .reserved = true};
    }
    if (promised == nullptr && is_on_offer(*volume, *wanted.spec)) waiting.volumes.push_back(volume.get());
  }
  std::ranges::sort(waiting.volumes, {},
                    [](const api::PersistentVolume* volume) { return std::tie(volume->bytes, volume->meta.key); });

  const auto* driver = catalog.find<api::CsiDriver>(wanted.storage_class->provisioner);
  if (driver != nullptr && driver->publishes_capacity) {
    waiting.capacities = catalog.capacities_of(wanted.storage_class->meta.key.name);
  }
  return waiting;
}

bool VolumeBindingFilter::Waiting::can_provision(const NodeInfo& where) const {
  if (!node.empty()) return node == where.name;
  const api::StorageClass& storage_class = *wanted->storage_class;
  const api::Labels& labels = where.node->meta.labels;
  if (reserved || storage_class.provisioner.empty()) return false;
  if (storage_class.allowed_topologies && !storage_class.allowed_topologies->matches(where.name, labels)) return false;
  return !capacities || std::ranges::any_of(*capacities, [&](const api::CsiStorageCapacity* capacity) {
    return capacity->largest_volume >= wanted->spec->bytes && capacity->nodes && capacity->nodes->matches(labels);
  });
}

Rejection VolumeBindingFilter::check(const NodeInfo& node) const {
  for (const PodClaim& each : claims_) {
    if (each.volume != nullptr && !each.volume->reaches(node.name, node.node->meta.labels)) return &out_of_reach;
  }
  return waiting_.empty() || choose(node) ? passes : &no_volume;
}

std::optional<std::vector<cache::VolumeChoice>> VolumeBindingFilter::choose(const NodeInfo& node) const {
  std::vector<cache::VolumeChoice> choices;
  for (const Waiting& each : waiting_) {
    const auto volume = std::ranges::find_if(each.volumes, [&](const api::PersistentVolume* candidate) {
      return candidate->reaches(node.name, node.node->meta.labels) &&
             std::ranges::find(choices, candidate->meta.key.name, &cache::VolumeChoice::volume) == choices.end();
    });
    const bool found = volume != each.volumes.end();
    if (!found && !each.can_provision(node)) return std::nullopt;
    cache::VolumeChoice& choice = choices.emplace_back();
    if (found) choice.volume = (*volume)->meta.key.name;
    if (const api::PersistentVolumeClaim* claim = each.wanted->claim) {
      choice.claim = claim->meta.key;
      choice.claim_uid = claim->meta.uid;
    }
  }
  return choices;
}

}  // namespace berth::scheduler::placement
