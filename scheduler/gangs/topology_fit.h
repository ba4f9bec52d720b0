#pragma once

// Checks a pod set's topology request against its flavors.

#include <memory>
#include <optional>
#include <string>

#include "api/kueue/workload.h"
#include "cache/nodes/cluster.h"
#include "cache/nodes/plan.h"
#include "cache/pending_reason.h"
#include "cache/quota/catalog.h"

namespace berth::scheduler {

// Why the flavor, which is one of `group`, cannot serve the pod set's topology request, or its lack of one.
std::optional<cache::Cause> topology_mismatch(const api::PodSet& pod_set, const api::ResourceFlavor& flavor,
                                              const api::ResourceGroup& group, const api::ClusterQueue& queue,
                                              const cache::QueueCatalog& catalog);

// Call once the last pod set of `admission` has all its flavors. Sets the levels of its topology assignment, if it
// needs one. Returns why these flavors do not work together, if they do not.
std::optional<cache::Cause> choose_topology(const api::Workload& workload, api::Admission& admission,
                                            const cache::QueueCatalog& catalog);

// Null for an assignment without a topology.
std::shared_ptr<const cache::TopologyNeed> topology_need(const api::PodSet& pod_set,
                                                         const api::PodSetAssignment& assignment,
                                                         const cache::QueueCatalog& catalog);

// Fills each topology assignment that has levels with the domains of the planned nodes.
void lay_out(api::Admission& admission, const cache::Plan& plan, const cache::Cluster& cluster);

}  // namespace berth::scheduler
