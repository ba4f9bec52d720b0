#pragma once

#include <expected>
#include <span>
#include <vector>

#include "config/configuration.h"
#include "scheduler/framework/equivalence_cache.h"
#include "scheduler/gangs/fit_error.h"

namespace berth::scheduler {

// Pod sets that are planned as one: a pod set group, or a single pod set.
using PodSetGroup = std::vector<const cache::PodSetShape*>;

// Adds to `trial` the pods of a group whose pod sets have a topology, and returns each set's nodes in the order of its
// ranks. The group gets the tightest domain that holds it, unless another has more `favoured` nodes. See
// DomainFill::preference for LeastFragmented.
std::expected<std::vector<std::vector<NodeId>>, PodSetFitError> place_in_domains(const Handle& handle,
                                                                                 const PodSetGroup& group,
                                                                                 const cache::Plan& favoured,
                                                                                 config::NodeScoring scoring,
                                                                                 Wording wording, cache::Trial& trial);

// Whether the set asks nothing of its topology, and has preferences that the scorers serve better than packing does.
bool is_better_scored(const cache::PodSetShape& set);

}  // namespace berth::scheduler
