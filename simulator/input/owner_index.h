#pragma once

#include <span>
#include <unordered_map>

#include "api/kinds/job_kind.h"
#include "api/kueue/pod_parent.h"
#include "config/configuration.h"
#include "simulator/input/object.h"

namespace berth::simulator {

// What sort of work each object of the input is, and which is part of which.
class OwnerIndex {
 public:
  // Both arguments must outlive the index.
  OwnerIndex(std::span<const Object> objects, const config::Configuration& config);

  // These two methods return null for an object of any other kind.
  const api::JobKind* job_kind_of(const Object& object) const;
  static const api::ParentType* parent_type_of(const Object& object);

  // The topmost job, Deployment, StatefulSet or LeaderWorkerSet of the input that it descends from, or null.
  const Object* head_of(const Object& object) const;

 private:
  const Object* controller_of(const Object& object) const;

  const config::Configuration& config_;
  std::unordered_map<Name, const Object*> by_uid_;
  std::unordered_map<api::ObjectKey, const Object*> deployments_;
};

}  // namespace berth::simulator
