#pragma once

#include <memory>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "cache/nodes/claim_choice.h"
#include "cache/watched_kinds.h"

namespace berth::cache {

// The objects besides nodes and pods that placement reads, and the volume choices that are not yet stored.
class Catalog {
 public:
  template <typename T>
  using Table = std::unordered_map<Name, std::shared_ptr<const T>>;

  // A null `object` deletes the key.
  template <typename T>
  void set(const api::ObjectKey& key, std::shared_ptr<const T> object) {
    auto& namespaces = std::get<ByNamespace<T>>(tables_);
    Table<T>& table = namespaces[key.ns];
    if constexpr (std::is_same_v<T, api::VolumeAttachment>) move_attachment(table[key.name].get(), object.get());
    if (object) {
      table[key.name] = std::move(object);
    } else if (table.erase(key.name); table.empty()) {
      namespaces.erase(key.ns);
    }
  }

  // The objects in a namespace or, by default, the cluster-scoped ones. In no particular order.
  template <typename T>
  const Table<T>& all(const Name& ns = {}) const {
    static const Table<T> none;
    const auto& namespaces = std::get<ByNamespace<T>>(tables_);
    const auto found = namespaces.find(ns);
    return found == namespaces.end() ? none : found->second;
  }

  template <typename T>
  const T* find(const Name& name, const Name& ns = {}) const {
    const Table<T>& table = all<T>(ns);
    const auto found = table.find(name);
    return found == table.end() ? nullptr : found->second.get();
  }

  std::vector<const api::CsiStorageCapacity*> capacities_of(const Name& storage_class) const;
  // The PersistentVolumes that are attached to a node.
  const std::vector<Name>& attached_to(const Name& node) const;

  // Keeps a choice for an assumed pod, so that no other pod's claims take the same volume.
  void assume_volume(const api::ObjectKey& pod, const Name& node, const VolumeChoice& choice);
  // Returns whether any volumes were assumed for the pod.
  bool forget_volumes(const api::ObjectKey& pod);
  // The claim that a volume has been chosen for, or null.
  const api::ObjectKey* assumed_claim(const Name& volume) const;
  // The node that a claim's volume is to be provisioned for, or empty.
  Name assumed_node(const api::ObjectKey& claim) const;

 private:
  template <typename T>
  using ByNamespace = std::unordered_map<Name, Table<T>>;

  void move_attachment(const api::VolumeAttachment* before, const api::VolumeAttachment* after);

  PlacementKinds::Tuple<ByNamespace> tables_;
  std::unordered_map<Name, std::vector<Name>> attached_;
  std::unordered_map<api::ObjectKey, std::vector<VolumeChoice>> assumed_volumes_;
  // Multimaps, with an entry for each pod, since pods that share a claim make the same choice.
  std::unordered_multimap<Name, api::ObjectKey> assumed_claims_;
  std::unordered_multimap<api::ObjectKey, Name> assumed_nodes_;
};

}  // namespace berth::cache
