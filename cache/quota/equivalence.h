#pragma once

// Which waiting Workloads fit or fail alike, and so wait as one group.

#include <cstddef>

#include "cache/quota/accounting.h"

namespace berth::cache {

// For an entry that has its demand.
std::size_t shape_of(const WorkloadInfo& entry, bool by_topology, const QueueRules& rules);

// One that no other Workload has.
inline std::size_t unique_equivalence_hash(const api::Workload& workload) { return workload.meta.uid.hash(); }

// Whether its shape leaves out some pod's labels. Each Job's pods have a label of their own, which can matter only if
// their rules select pods, or if another pod's anti-affinity turns out to select them.
bool has_labels_outside_hash(const api::Workload& workload);

}  // namespace berth::cache
