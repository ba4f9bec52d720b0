#pragma once

#include <cstdint>
#include <expected>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "api/kinds/job.h"
#include "cache/quota/catalog.h"
#include "config/configuration.h"
#include "lifecycle/workload/workload_progress.h"

namespace berth::lifecycle {

struct Priority {
  std::optional<api::PriorityClassRef> source;
  std::int32_t value = 0;
};

// From the WorkloadPriorityClass that a job's labels name, else its pods' PriorityClass, else the cluster's default.
// The error names a class that is missing.
std::expected<Priority, std::string> priority_of(const api::Labels& labels, const Name& pod_class,
                                                 const cache::QueueCatalog& catalog);

namespace job_action {

struct Nothing {};
// Nothing can be done until somebody else acts.
struct Wait {
  std::string why;
  std::string_view reason = "Pending";
  bool lacks_priority_class = false;
};

struct Restore {
  // One for each pod set.
  std::vector<api::PodSetInfo> pods;
  // Set when a reduced parallelism is to be undone.
  std::optional<std::int32_t> parallelism;
};
// Stopping a batch/v1 Job takes three writes, since the API server lets its template change only after the first two.
// Any other kind is restored as it is suspended.
struct Suspend {
  std::string why;
  std::optional<Restore> restore{};
};
struct ClearStartTime {};

struct Start {
  std::vector<api::PodSetInfo> pods;
  // Set when the job was admitted in part.
  std::optional<std::int32_t> parallelism;
  Name cluster_queue;
};

struct CreateWorkload {
  Priority priority;
};
// Gives a waiting Workload the job's present pods and time limit. It keeps its age.
struct ReshapeWorkload {};
// Gives a Workload the job's present queue, priority or gates. Only those that are set change.
struct RelabelWorkload {
  std::optional<Name> queue;
  std::optional<Priority> priority;
  std::optional<Name> gated_by;
};
struct AdoptWorkload {};
// It does not stand for the job, and cannot be made to.
struct DeleteWorkload {};

// A child has nothing to restore, and whoever made it resumes it.
struct SuspendChild {};

}  // namespace job_action

using JobAction = std::variant<job_action::Nothing, job_action::Wait, job_action::Suspend, job_action::ClearStartTime,
                               job_action::Restore, job_action::Start, job_action::CreateWorkload,
                               job_action::ReshapeWorkload, job_action::RelabelWorkload, job_action::AdoptWorkload,
                               job_action::DeleteWorkload, job_action::SuspendChild>;

struct JobInputs {
  const api::Job& job;
  // The one that it owns, or else the prebuilt one that it names, or null.
  const api::Workload* workload;
  const cache::QueueCatalog& catalog;
  const config::Configuration& config;
};

// What of a job's metadata its Workload follows.
struct JobMetadata {
  const api::Labels& labels;
  Name gated_by;
  bool prebuilt = false;
};

// The name that the job's Workload has, or would have.
Name workload_name_of(const api::Job& job);

// Whether a job of an enabled kind may run only with Berth's leave.
bool is_queued(const api::Job& job, const cache::QueueCatalog& catalog, const config::Configuration& config);

// The next write that brings a job and its Workload into line.
JobAction next_action(const JobInputs& inputs);

// RelabelWorkload, Wait for a class that is missing, or Nothing.
JobAction relabel(const JobMetadata& job, const api::Workload& workload, const cache::QueueCatalog& catalog);

// A child descends from a queued job. It gets no Workload, and may run only while its ancestor's is admitted.
JobAction next_action_of_child(const api::Job& child, bool ancestor_admitted);

// For a job that owns the Workload.
JobReport report_on(const JobInputs& inputs);

// For a job that has lost its admission and still runs: when it ought to have stopped.
std::optional<Time> stop_deadline(const JobInputs& inputs);

// The `minCount` of the Workload's pod set.
std::optional<std::int32_t> min_count_of(const api::JobPodSet& pods, const config::Features& features);

}  // namespace berth::lifecycle
