#pragma once

// The answers of Kueue's visibility API.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cache/context.h"

namespace berth::inspect {

// Positions count from 0.
struct PendingWorkload {
  cache::Ptr<api::Workload> workload;
  std::int32_t position_in_cluster_queue = 0;
  std::int32_t position_in_local_queue = 0;
};

struct PendingWorkloadOptions {
  // Throws BadQuestion.
  static PendingWorkloadOptions decode(const api::Query& query);

  std::int64_t offset = 0;
  std::int64_t limit = 1000;
};

// A `queue` with a namespace is a LocalQueue, and otherwise a ClusterQueue. Empty if there is no such queue.
std::optional<std::vector<PendingWorkload>> pending_workloads(const cache::QueueState& queues,
                                                              const api::ObjectKey& queue,
                                                              const PendingWorkloadOptions& options);

// A PendingWorkloadsSummary.
std::string as_json(std::span<const PendingWorkload> items, std::string_view api_version);

}  // namespace berth::inspect
