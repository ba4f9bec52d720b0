#pragma once

// The room that the nodes would have if no pod were on them.

#include <cstdint>
#include <string>

#include "cache/nodes/scheduler_cache.h"

namespace berth::scheduler {

// An upper bound on how many of the pod set's pods empty nodes would hold, within its required topology. Counting stops
// once all the pods fit, which is usually after a few nodes.
std::int64_t most_on_empty_nodes(cache::NodeState& state, const cache::PodSetShape& set);
// The same for a pod set with a Topology, counting only the nodes in that.
std::int64_t most_on_empty_domains(cache::NodeState& state, const cache::PodSetShape& set);

// The cause for a pod set of which empty nodes would hold only `most` pods.
cache::Cause too_few_nodes(std::int64_t most);

}  // namespace berth::scheduler
