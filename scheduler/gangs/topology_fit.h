#pragma once

// Between a pod set's topology request and the flavors that it is given.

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

// For the last pod set of `admission`, which has all its flavors. Names the levels of its assignment if it is to be
// placed by a topology, and returns why these flavors will not do together.
std::optional<cache::Cause> choose_topology(const api::Workload& workload, api::Admission& admission,
                                            const cache::QueueCatalog& catalog);

// Null for an assignment that names no levels.
std::shared_ptr<const cache::TopologyNeed> topology_need(const api::PodSet& pod_set,
                                                         const api::PodSetAssignment& assignment,
                                                         const cache::QueueCatalog& catalog);

// Gives the assignments that name levels the plan's domains.
void lay_out(api::Admission& admission, const cache::Plan& plan, const cache::Cluster& cluster);

}  // namespace berth::scheduler
