#pragma once

#include <optional>

#include "lifecycle/workload/workload_progress.h"

namespace berth::lifecycle {

// The event that says what the Workload waits for by its stored status: quota, or admission checks. Empty if neither.
std::optional<Notice> waiting_notice(const cache::WorkloadInfo& entry, const cache::QueueState& queues);

}  // namespace berth::lifecycle
