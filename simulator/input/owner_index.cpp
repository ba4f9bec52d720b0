#include "simulator/input/owner_index.h"

#include "config/integrations.h"

namespace berth::simulator {

OwnerIndex::OwnerIndex(std::span<const Object> objects, const config::Configuration& config) : config_(config) {
  for (const Object& object : objects) {
    by_uid_.emplace(object.uid, &object);
    if (parent_type_of(object) == &api::parent_type::deployment) deployments_.emplace(object.key, &object);
  }
}

const api::JobKind* OwnerIndex::job_kind_of(const Object& object) const {
  return config::find_described_kind(config_, object.manifest.api_version.str(), object.manifest.kind.str());
}

const api::ParentType* OwnerIndex::parent_type_of(const Object& object) {
  const api::ParentType* type = api::parent_type::of_kind(object.manifest.kind.str());
  return type != nullptr && object.manifest.is(type->kind) ? type : nullptr;
}

// A dump need not have the ReplicaSets, which are named after their Deployments.
const Object* OwnerIndex::controller_of(const Object& object) const {
  if (!object.controller) return nullptr;
  if (const auto found = by_uid_.find(object.controller->uid); found != by_uid_.end()) return found->second;
  if (object.controller->kind.str() != "ReplicaSet") return nullptr;
  const std::string_view name = object.controller->name.str();
  const auto found = deployments_.find({object.key.ns, name.substr(0, name.rfind('-'))});
  return found == deployments_.end() ? nullptr : found->second;
}

const Object* OwnerIndex::head_of(const Object& object) const {
  // A longer chain of owners is taken for a circle.
  constexpr int deepest_nesting = 64;
  const Object* head = nullptr;
  const Object* owner = controller_of(object);
  for (int depth = 0; owner != nullptr; owner = controller_of(*owner)) {
    if (++depth == deepest_nesting) return nullptr;
    if (job_kind_of(*owner) != nullptr || parent_type_of(*owner) != nullptr) head = owner;
  }
  return head;
}

}  // namespace berth::simulator
