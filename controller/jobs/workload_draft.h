#pragma once

// Making a Workload from pod templates, whatever kind of object they come from.

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/kueue/ranks.h"
#include "config/configuration.h"
#include "controller/runtime/step.h"
#include "lifecycle/job/job_action.h"

namespace berth::controller {

struct PodSetDraft {
  Name name;
  std::int32_t count = 1;
  std::optional<std::int32_t> min_count;
  // A PodTemplateSpec as JSON, which api::PodTemplate can read without a problem.
  std::string pod_template;
  // What the pods will have beyond the template's labels, so that planning sees them.
  api::Labels added_labels;
  api::Ranks ranks;
  // Those of the template's labels that the Workload leaves out.
  std::span<const std::string_view> dropped_labels{};
};

struct WorkloadDraft {
  Name name;
  // Its controller. The job's labels give the queue, the time limit and the labels to copy.
  api::Kind job_kind;
  const api::ObjectMeta& job;
  std::vector<PodSetDraft> pod_sets;
  lifecycle::Priority priority;
  api::Labels annotations;
};

// The value of `spec.podSets`. Each `topologyRequest` comes from the template's annotations and the ranks.
nlohmann::json encode_pod_sets(std::span<const PodSetDraft> pod_sets);
nlohmann::json encode_workload(const WorkloadDraft& draft, const config::Configuration& config);
// `basis` is best the job's UID, since its own controller changes its version just as the Workload is made.
Call create_call(const nlohmann::json& workload, std::string basis);

nlohmann::json owner_reference(const api::ObjectRef& owner, bool controls);
// The metadata that ties a Workload to its job: the owner, the finalizer and the label with the job's UID.
nlohmann::json owned_by(const api::ObjectRef& job);

// Those of a job's annotations that its Workload passes on to a provisioning check.
api::Labels provisioning_annotations(Json job);

}  // namespace berth::controller
