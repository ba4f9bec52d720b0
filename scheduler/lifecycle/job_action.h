#pragma once

#include <cstdint>
#include <expected>
#include <optional>
#include <string>
#include <variant>

#include "api/kueue/job.h"
#include "cache/queues/catalog.h"
#include "config/configuration.h"
#include "scheduler/lifecycle/workload_progress.h"

namespace berth::scheduler {

struct Priority {
  std::optional<api::PriorityClassRef> source;
  std::int32_t value = 0;
};

// From the WorkloadPriorityClass that a job's labels name, else its pods' PriorityClass, else the cluster's default.
// The error names a class that is missing.
std::expected<Priority, std::string> priority_of(const api::Labels& labels, const api::Name& pod_class,
                                                 const cache::QueueCatalog& catalog);

namespace job_action {

struct Nothing {};
// Nothing can be done until somebody else acts.
struct Wait {
  std::string why;
};

// Stopping takes three writes, since the API server lets a template change only after the first two.
struct Suspend {
  std::string why;
};
struct ClearStartTime {};
struct Restore {
  api::Amendable pod;
  // Set when a reduced parallelism is to be undone.
  std::optional<std::int32_t> parallelism;
};

struct Start {
  api::Amendable pod;
  // Set when the Job was admitted in part.
  std::optional<std::int32_t> parallelism;
  api::Name cluster_queue;
};

struct CreateWorkload {
  Priority priority;
};
// Gives a waiting Workload the Job's present pods and time limit. It keeps its age.
struct ReshapeWorkload {};
// Gives a Workload the Job's present queue, priority or gates. Only those that are set change.
struct RelabelWorkload {
  std::optional<api::Name> queue;
  std::optional<Priority> priority;
  std::optional<api::Name> gated_by;
};
struct AdoptWorkload {};
// It does not stand for the Job, and cannot be made to.
struct DeleteWorkload {};

// A child Job has nothing to restore, and whoever made it resumes it.
struct SuspendChild {};

}  // namespace job_action

using JobAction = std::variant<job_action::Nothing, job_action::Wait, job_action::Suspend, job_action::ClearStartTime,
                               job_action::Restore, job_action::Start, job_action::CreateWorkload,
                               job_action::ReshapeWorkload, job_action::RelabelWorkload, job_action::AdoptWorkload,
                               job_action::DeleteWorkload, job_action::SuspendChild>;

struct JobSituation {
  const api::Job& job;
  // The one that it owns, or else the prebuilt one that it names, or null.
  const api::Workload* workload;
  const cache::QueueCatalog& catalog;
  const config::Configuration& config;
};

// Whether the Job may run only with Berth's leave.
bool is_queued(const api::Job& job, const cache::QueueCatalog& catalog, const config::Configuration& config);

// The next write that brings a Job and its Workload into line.
JobAction next_action(const JobSituation& situation);

// A child is a Job that names no queue and descends from a queued Job. It gets no Workload, and may run only while its
// ancestor's is admitted. `ancestors` is null if there is none.
bool lets_children_run(const api::Workload* ancestors);
JobAction next_action_of_child(const api::Job& child, const api::Workload* ancestors);

// For a Job that owns the Workload.
JobReport report_on(const JobSituation& situation);

// The `minCount` of the Job's pod set.
std::optional<std::int32_t> min_count_of(const api::Job& job, const config::Features& features);

}  // namespace berth::scheduler
