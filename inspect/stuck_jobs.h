#pragma once

// The jobs that are meant for a queue and have no Workload, such as one whose priority class is mistyped.

#include <optional>
#include <string>
#include <vector>

#include "inspect/overview.h"

namespace berth::inspect {

// Lists the ClusterSnapshot's `gated_pods` and, `with_jobs`, its `jobs`. An empty `ns` stands for every namespace.
void read_stuck_jobs(const api::ClusterReader& reader, const Name& ns, bool with_jobs, ClusterSnapshot& cluster);

// A group of pods is one job, under the name of its oldest pod or of its StatefulSet or LeaderWorkerSet.
std::vector<Overview::Waiter> stuck_jobs_in(const ClusterSnapshot& cluster, const cache::QueueCatalog& catalog);

// Why a queued job, or a gated pod, has no Workload.
Standing why_no_workload(const api::Job& job, const ClusterSnapshot& cluster, const cache::QueueCatalog& catalog);
Standing why_no_workload(const api::GatedPod& pod, const ClusterSnapshot& cluster, const cache::QueueCatalog& catalog);
// For when nothing is wrong with it.
Standing no_workload_yet();

// A training runtime. Unset if the user may not read it.
std::optional<std::string> read_runtime(const api::ObjectKey& key, const api::ClusterReader& reader);

}  // namespace berth::inspect
