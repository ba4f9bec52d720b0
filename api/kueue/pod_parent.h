#pragma once

// The kinds that cannot be suspended, and are queued through their pods instead.

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "api/kueue/pod_template.h"
#include "api/meta.h"

namespace berth::api {

struct ParentType {
  // As a Workload's annotation has it: `apps/v1, Kind=StatefulSet`.
  std::string annotation() const;

  Kind kind;
  // In `integrations.frameworks`, and in its pods' `pod-suspending-parent` annotation.
  std::string_view framework;
  // The label that numbers the pods of a group.
  std::string_view index_label;
};

namespace parent_type {
inline constexpr ParentType deployment{{"apps/v1", "Deployment", "deployments"}, "deployment", ""};
inline constexpr ParentType stateful_set{
    {"apps/v1", "StatefulSet", "statefulsets"}, "statefulset", "apps.kubernetes.io/pod-index"};
inline constexpr ParentType leader_worker_set{{"leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "leaderworkersets"},
                                              "leaderworkerset.x-k8s.io/leaderworkerset",
                                              "leaderworkerset.sigs.k8s.io/worker-index"};
inline constexpr std::array all{&deployment, &stateful_set, &leader_worker_set};

// These functions return null if no parent type matches.
const ParentType* of_framework(std::string_view framework);
const ParentType* of_kind(std::string_view kind);
const ParentType* of_annotation(std::string_view annotation);
}  // namespace parent_type

namespace pod_set_name {
inline const Name main = "main";
inline const Name leader = "leader";
inline const Name worker = "worker";
}  // namespace pod_set_name

// One of a parent's pod templates, as it is found in the object.
struct ParentTemplate {
  // Such as `spec.template`.
  std::string_view path;
  Json json;
  Name pod_set;
  // In each group.
  std::int32_t count = 0;
};

// Throws DecodeError.
std::vector<ParentTemplate> templates_of(const ParentType& type, Json object);

struct PodParent {
  struct ParentPodSet {
    Name name;
    std::int32_t count = 0;
    // Never null.
    std::shared_ptr<const PodTemplate> pod;
  };

  // What cannot be read goes into `problem`.
  static PodParent decode(const ParentType& type, Json json);

  ObjectRef ref() const { return {type->kind, meta.key, meta.uid}; }
  // The name that Kueue gives to the Workload of that group.
  Name workload_name(std::int32_t index) const;
  // For one pod set of that group.
  OperatorMarks marks(std::int32_t index, const Name& pod_set) const;
  // Whether its pods are gated on its behalf.
  bool gates_pods() const { return gated_for == type->framework; }

  const ParentType* type = nullptr;
  ObjectMeta meta;
  // The framework that its templates name. A LeaderWorkerSet's StatefulSets name the LeaderWorkerSet's.
  std::string gated_for;
  Name gated_by;
  // How many Workloads it has, each with these pod sets. A Deployment has none: each of its pods has its own.
  std::int32_t groups = 0;
  std::vector<ParentPodSet> roles;
  // The annotations of exclusive placement that a LeaderWorkerSet's pods get.
  Labels placement;
  Name problem;
};

}  // namespace berth::api
