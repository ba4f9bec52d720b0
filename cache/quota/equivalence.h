#pragma once

// Which waiting Workloads fit or fail alike, and so wait as one group, and which nearly do.

#include <cstddef>

#include "cache/quota/accounting.h"

namespace berth::cache {

// `entry.demand` must be set.
std::size_t equivalence_hash_of(const WorkloadInfo& entry, const Accounting::Queued& queued,
                                const api::ClusterQueue& queue, bool by_topology, const QueueRules& rules);

// At most an eighth less. Amounts that differ a little, as those that a program works out do, become equal.
api::Amount rounded_down(api::Amount amount);

// Equal for a ClusterQueue's Workloads that suit the same flavors and nodes, and ask for the same once their pods'
// requests are rounded down. Their namespaces may differ, and the pods that their affinity and spread select.
std::size_t relaxed_hash_of(const WorkloadInfo& entry, const QueueCatalog& catalog);

inline std::size_t unique_equivalence_hash(const api::Workload& workload) { return workload.meta.uid.hash(); }

// Whether the equivalence hash leaves out the pods' labels. Each Job's pods have a label of their own, which matters
// only if their affinity or spread selects pods, or if another pod's anti-affinity turns out to select them.
bool has_labels_outside_hash(const api::Workload& workload);

}  // namespace berth::cache
