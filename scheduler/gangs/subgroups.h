#pragma once

// Plans with the labels that a controller gives to pods as it makes them, and that no template can have: an index, or
// the name or key of a child Job. Where a rule tells pods of one pod set apart by them, the set is planned in
// subgroups.

#include <vector>

#include "api/kueue/workload.h"
#include "cache/nodes/plan.h"

namespace berth::scheduler {

// Adds `whole`, which is for `pod_set`, to `shapes`: with those labels and any rules of exclusive placement, and in as
// many subgroups as it needs.
void add_subgroups(const api::Workload& workload, const api::PodSet& pod_set, cache::PodSetShape whole,
                   std::vector<cache::PodSetShape>& shapes);

}  // namespace berth::scheduler
