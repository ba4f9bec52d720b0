#pragma once

// Works out each queue's status. Conditions that others wrote are kept.

#include "cache/context.h"
#include "config/configuration.h"

namespace berth::lifecycle {

api::QueueStatus status_of(const api::ClusterQueue& queue, const cache::QueueState& queues,
                           const config::Configuration& config, Time now);
api::QueueStatus status_of(const api::LocalQueue& queue, const cache::QueueState& queues,
                           const config::Configuration& config, Time now);
// A Cohort's status adds up all the ClusterQueues below it.
api::QueueStatus status_of(const api::Cohort& cohort, const cache::QueueState& queues,
                           const config::Configuration& config, Time now);

// Joins the sentences into one message.
std::string describe_unsupported(const std::vector<std::string>& sentences);

}  // namespace berth::lifecycle
