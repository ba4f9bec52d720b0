#include "scheduler/plugins/filters/volume_binding.h"

#include <algorithm>
#include <tuple>

#include "scheduler/plugins/volume_claims.h"

namespace berth::scheduler {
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

bool mounts(const api::Pod& pod, const Name& claim) {
  return std::ranges::any_of(
      pod.rules().claims, [&](const api::ClaimedVolume& volume) { return !volume.ephemeral && volume.name == claim; });
}

bool reaches(const api::PersistentVolume& volume, const NodeInfo& node) {
  return node.node && volume.reaches(node.name, node.node->meta.labels);
}

}  // namespace

VolumeBindingFilter::VolumeBindingFilter(const CycleState& cycle) : cycle_(cycle), claims_(cycle.claims) {
  for (const PodClaim& wanted : claims_) {
    if (wanted.volume == nullptr) unbound_.push_back(examine(wanted, cycle.nodes.catalog()));
  }
  for (UnboundClaim& each : unbound_) {
    const api::PersistentVolumeClaim* claim = each.wanted->claim;
    if (claim != nullptr && mounts(cycle.pod, claim->meta.key.name)) each.shared_as = claim->meta.key.name;
  }
  std::ranges::sort(unbound_, {},
                    [](const UnboundClaim& each) { return std::pair(each.wanted->spec->bytes, each.wanted); });
}

VolumeBindingFilter::UnboundClaim VolumeBindingFilter::examine(const PodClaim& wanted, const cache::Catalog& catalog) {
  const api::PersistentVolumeClaim* claim = wanted.claim;
  UnboundClaim unbound{.wanted = &wanted};
  if (claim != nullptr) {
    unbound.node = claim->selected_node.empty() ? catalog.assumed_node(claim->meta.key) : claim->selected_node;
    if (!unbound.node.empty()) return unbound;
  }

  for (const auto& [name, volume] : catalog.all<api::PersistentVolume>()) {
    if (!could_serve(*volume, wanted)) continue;
    const api::ObjectKey* assumed = catalog.assumed_claim(name);
    if (claim != nullptr && (volume->is_reserved_for(*claim) || (assumed != nullptr && *assumed == claim->meta.key))) {
      return {.wanted = &wanted, .volumes = {volume.get()}, .reserved = true};
    }
    if (assumed == nullptr && is_on_offer(*volume, *wanted.spec)) unbound.volumes.push_back(volume.get());
  }
  std::ranges::sort(unbound.volumes, {},
                    [](const api::PersistentVolume* volume) { return std::tie(volume->bytes, volume->meta.key); });

  const auto* driver = catalog.find<api::CsiDriver>(wanted.storage_class->provisioner);
  if (driver != nullptr && driver->publishes_capacity) {
    unbound.capacities = catalog.capacities_of(wanted.storage_class->meta.key.name);
  }
  return unbound;
}

bool VolumeBindingFilter::UnboundClaim::can_provision(const NodeInfo& where) const {
  if (!node.empty()) return node == where.name;
  const api::StorageClass& storage_class = *wanted->storage_class;
  const api::Labels& labels = where.node->meta.labels;
  if (reserved || storage_class.provisioner.empty()) return false;
  if (storage_class.allowed_topologies && !storage_class.allowed_topologies->matches(where.name, labels)) return false;
  return !capacities || std::ranges::any_of(*capacities, [&](const api::CsiStorageCapacity* capacity) {
    return capacity->largest_volume >= wanted->spec->bytes && capacity->nodes && capacity->nodes->matches(labels);
  });
}

FilterStatus VolumeBindingFilter::check(const NodeInfo& node) const {
  for (const PodClaim& each : claims_) {
    if (each.volume != nullptr && !reaches(*each.volume, node)) return &out_of_reach;
  }
  if (unbound_.empty()) return passes;
  if (!choose(node)) return &no_volume;
  const bool served = std::ranges::all_of(unbound_, [&](const UnboundClaim& each) {
    return each.shared_as.empty() ? has_a_volume_left(each, node) : reaches_the_shared_volume(each, node);
  });
  return served ? passes : &volumes_held;
}

const api::PersistentVolume* VolumeBindingFilter::UnboundClaim::first_reaching(const NodeInfo& where) const {
  const auto found =
      std::ranges::find_if(volumes, [&](const api::PersistentVolume* volume) { return reaches(*volume, where); });
  return found == volumes.end() ? nullptr : *found;
}

bool VolumeBindingFilter::starts_a_group() const {
  return std::ranges::any_of(
      unbound_, [](const UnboundClaim& each) { return !each.shared_as.empty() && each.volumes.size() > 1; });
}

bool VolumeBindingFilter::reaches_the_shared_volume(const UnboundClaim& each, const NodeInfo& node) const {
  const cache::Cluster& cluster = cycle_.nodes.cluster();
  return std::ranges::all_of(cluster.placeholders_with_claims(), [&](const auto& placeholders) {
    const auto& [pod, where] = placeholders.first;
    if (pod->meta.key.ns != cycle_.pod.meta.key.ns || !mounts(*pod, each.shared_as)) return true;
    const api::PersistentVolume* theirs = each.first_reaching(cluster[where]);
    return theirs == nullptr || reaches(*theirs, node);
  });
}

// Two nodes that one volume reaches are taken to draw on the same volumes.
bool VolumeBindingFilter::has_a_volume_left(const UnboundClaim& each, const NodeInfo& node) const {
  const cache::Cluster& cluster = cycle_.nodes.cluster();
  if (each.reserved || cluster.placeholders_with_claims().empty() || each.can_provision(node)) return true;
  const api::PersistentVolume& first = *each.first_reaching(node);
  const api::StorageClass& kind = *each.wanted->storage_class;
  std::int64_t wanted = std::ranges::count_if(
      unbound_, [&](const UnboundClaim& own) { return !own.reserved && own.wanted->storage_class == &kind; });
  for (const auto& [placeholder, count] : cluster.placeholders_with_claims()) {
    if (reaches(first, cluster[placeholder.second]))
      wanted += count * ephemeral_volumes_of(*placeholder.first, kind, cycle_.nodes.catalog());
  }
  return wanted <= std::ranges::count_if(each.volumes,
                                         [&](const api::PersistentVolume* volume) { return reaches(*volume, node); });
}

bool VolumeBindingFilter::reserve(const NodeInfo& node, cache::ClaimChoices& choices) const {
  const auto chosen = choose(node);
  if (chosen) choices.insert(choices.end(), chosen->begin(), chosen->end());
  return chosen.has_value();
}

std::optional<std::vector<cache::VolumeChoice>> VolumeBindingFilter::choose(const NodeInfo& node) const {
  std::vector<cache::VolumeChoice> choices;
  for (const UnboundClaim& each : unbound_) {
    const auto volume = std::ranges::find_if(each.volumes, [&](const api::PersistentVolume* candidate) {
      return reaches(*candidate, node) &&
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

}  // namespace berth::scheduler
