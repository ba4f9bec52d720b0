// The runtimes that a TrainJob's pod templates are made from.
#pragma once

#include <string>
#include <string_view>

#include "api/meta.h"

namespace berth::api {

// The entry of `runtimePatches` that has a TrainJob's admission, and the one that has its scheduler's name.
inline constexpr std::string_view admission_patch_manager = "kueue.x-k8s.io/manager";
inline constexpr std::string_view scheduler_patch_manager = "berth.dev/scheduler";
// Takes the place of a removed admission in the pods' metadata. Were that left empty, the operator's server-side apply
// would make it null, and the JobSet would be refused.
inline constexpr std::string_view stopped_label = "berth.dev/stopped";

// A ClusterTrainingRuntime or a TrainingRuntime, or else the JobSet that the operator has made from one. That JobSet
// outranks the runtime, since the operator keeps to what it first read, and its plugins may add to that.
struct TrainingRuntime {
  static constexpr Kind cluster_kind{"trainer.kubeflow.org/v1alpha1", "ClusterTrainingRuntime",
                                     "clustertrainingruntimes"};
  static constexpr Kind namespaced_kind{cluster_kind.api_version, "TrainingRuntime", "trainingruntimes"};
  static constexpr Kind job_set_kind{"jobset.x-k8s.io/v1alpha2", "JobSet", "jobsets"};
  static TrainingRuntime decode(Json json);
  // The runtime that a TrainJob in that namespace names. The key of a ClusterTrainingRuntime has no namespace.
  static ObjectKey named_by(Json job, const Name& ns);

  ObjectMeta meta;
  // As an api::Runtime. Empty for a JobSet that is no TrainJob's.
  std::string json;
};

}  // namespace berth::api
