// Keeps the Workloads of an elastic job in step with its size.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "api/kinds/job.h"
#include "api/kueue/workload.h"
#include "lifecycle/job/job_action.h"

namespace berth::lifecycle {

// A job's Workloads, sorted by the part that each plays. A job that is not elastic should own only one.
struct OwnedWorkloads {
  // Of several that are not slices, the job keeps the one that it runs under, or else the oldest.
  static OwnedWorkloads sort(const api::Job& job, std::span<const api::Workload* const> all);

  // The one that the job runs under, or waits with. Null if there is none.
  const api::Workload* current = nullptr;
  // The slice that is to take over from `current`, or null.
  const api::Workload* growth = nullptr;
  // A Workload to delete, or null: a duplicate, or the oldest of many slices that were replaced.
  const api::Workload* needless = nullptr;
};

// The rest is for a job whose Workload is a slice, and matches it in all but counts.

// The next write that gives the job's slices its present size. Empty if they have it.
std::optional<JobAction> resize(const JobInputs& inputs);

// Whether the only pods that are not ready are those that the job has no quota for yet.
bool lacks_only_growth(const JobInputs& inputs);

}  // namespace berth::lifecycle
