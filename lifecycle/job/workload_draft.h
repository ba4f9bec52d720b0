#pragma once

// Builds a Workload in JSON from pod templates, whatever kind of object they come from.

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/kueue/topology.h"
#include "config/configuration.h"
#include "lifecycle/job/job_action.h"

namespace berth::lifecycle {

struct PodSetDraft {
  Name name;
  std::int32_t count = 1;
  std::optional<std::int32_t> min_count;
  // A PodTemplateSpec as JSON, which api::PodTemplate can read without a problem.
  std::string pod_template;
  api::OperatorMarks marks;
  api::Ranks ranks;
  // The template's labels that the Workload leaves out.
  std::span<const std::string_view> dropped_labels{};
};

struct WorkloadDraft {
  Name name;
  // The job becomes the Workload's controller. Its labels give the queue, the time limit and the labels to copy.
  api::Kind job_kind;
  const api::ObjectMeta& job;
  std::vector<PodSetDraft> pod_sets;
  Priority priority;
  api::Labels annotations;
};

// The value of `spec.podSets`. Each `topologyRequest` comes from the template's annotations and the ranks.
nlohmann::json encode_pod_sets(std::span<const PodSetDraft> pod_sets);
nlohmann::json encode_workload(const WorkloadDraft& draft, const config::Configuration& config);

// The metadata that ties a Workload to its job: the owner, the finalizer and the label with the job's UID.
nlohmann::json owned_by(const api::ObjectRef& job);

// The job's annotations that its Workload gets: those for a provisioning check, and its terms.
api::Labels annotations_passed_on(Json job);

// The parts of one version of a job that its Workload needs and that api::Job does not keep.
struct JobSource {
  // `job` is what `json` decodes to.
  static JobSource of(const api::Job& job, Json json, const config::Features& features);

  std::string resource_version;
  std::vector<PodSetDraft> pod_sets;
  api::Labels annotations;
  std::vector<std::string> unsupported;
};

// The job's requests that Berth ignores. One sentence each, which starts with the field.
std::vector<std::string> unsupported_requests(const api::JobKind& kind, Json job);

nlohmann::json build_workload(const api::Job& job, const JobSource& source, const Priority& priority,
                              const config::Configuration& config);
// The slice that is to take over from `predecessor`. Its templates are the job's as they were before the admission.
nlohmann::json build_slice(const api::Job& job, const JobSource& source, const api::Workload& predecessor,
                           std::span<const std::int32_t> counts, const config::Configuration& config);

}  // namespace berth::lifecycle
