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

// The priority from the WorkloadPriorityClass that a job's labels name, else from the one called `default`, else from
// its pods' PriorityClass, else from the cluster's default class. The error names a class that is missing.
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
  // The original template of each pod set.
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
  // False for the first of two writes, where a job takes an admission only while it stays suspended.
  bool resumes = true;
};

struct CreateWorkload {
  Priority priority;
};
// Gives a pending Workload the job's present pod sets and time limit. The Workload keeps its place in the queue.
struct ReshapeWorkload {};
// Gives a Workload the job's present queue, priority, admission gates or terms. Only the fields that are set change.
struct RelabelWorkload {
  std::optional<Name> queue;
  std::optional<Priority> priority;
  std::optional<Name> gated_by;
  std::optional<api::JobTerms> terms{};
};
struct AdoptWorkload {};
// For a Workload that no longer matches its job, and cannot be updated to match.
struct DeleteWorkload {};

// The next three are for an elastic job. Each has a count for every pod set.
struct CreateSlice {
  std::vector<std::int32_t> counts;
};

struct ResizeSlice {
  const api::Workload* slice;
  std::vector<std::int32_t> counts;
};

// For growth that is no longer wanted.
struct DeleteSlice {
  const api::Workload* slice;
};

// Suspends a job that a queued job has made. The child's template needs no restoring, and its maker resumes it.
struct SuspendChild {};

}  // namespace job_action

using JobAction =
    std::variant<job_action::Nothing, job_action::Wait, job_action::Suspend, job_action::ClearStartTime,
                 job_action::Restore, job_action::Start, job_action::CreateWorkload, job_action::ReshapeWorkload,
                 job_action::RelabelWorkload, job_action::AdoptWorkload, job_action::DeleteWorkload,
                 job_action::CreateSlice, job_action::ResizeSlice, job_action::DeleteSlice, job_action::SuspendChild>;

struct JobInputs {
  const api::Job& job;
  // The Workload that the job owns, or else the prebuilt Workload that it names, or null.
  const api::Workload* workload;
  const cache::QueueCatalog& catalog;
  const config::Configuration& config;
  // Read only for a job that `leaves_children`: whether one of those may have pods.
  bool has_running_child = false;
  // The slice that is to take over from `workload`, or null.
  const api::Workload* growth = nullptr;
  // Read only for a job that `is_sized_by_children`: their pods, by pod set.
  NameMap<std::int32_t> sizes_of_children{};
};

// The parts of a job's metadata that its Workload is kept in step with.
struct JobMetadata {
  const api::Labels& labels;
  Name gated_by;
  bool prebuilt = false;
  // Empty for pods, whose Workload takes their terms only as it is made.
  std::optional<api::JobTerms> terms{};
};

// The name that the job's Workload has, or would have.
Name workload_name_of(const api::Job& job);
// A job can grow twice in one generation, so the name of a slice also depends on the one that it replaces.
Name slice_name_after(const api::Workload& predecessor, const api::Job& job);

// Whether a job of an enabled kind may run only once it is admitted.
bool is_queued(const api::Job& job, const cache::QueueCatalog& catalog, const config::Configuration& config);

// The next write that brings a job and its Workload into line.
JobAction next_action(const JobInputs& inputs);

// The update that the Workload needs to follow its job's metadata: RelabelWorkload, Wait if a priority class is
// missing, or Nothing.
JobAction relabel(const JobMetadata& job, const api::Workload& workload, const cache::QueueCatalog& catalog);

// A child is a job that descends from a queued job. A child gets no Workload, and may run only while its ancestor's
// Workload is admitted. `parent` is that ancestor if it made the child itself, and otherwise null.
JobAction next_action_of_child(const api::Job& child, bool ancestor_admitted, const api::Job* parent = nullptr);

// Whether a child may have pods that its ancestor's quota must cover.
bool is_running(const api::Job& child);

// The job must own `inputs.workload`.
JobReport report_on(const JobInputs& inputs);

// When a job that has lost its admission ought to have stopped. Empty unless such a job still runs.
std::optional<Time> stop_deadline(const JobInputs& inputs);

// The `minCount` of the Workload's pod set.
std::optional<std::int32_t> min_count_of(const api::JobPodSet& pods, const config::Features& features);

}  // namespace berth::lifecycle
