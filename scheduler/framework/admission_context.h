#pragma once

#include <algorithm>
#include <unordered_map>

#include "cache/context.h"
#include "cache/nodes/scheduler_cache.h"
#include "config/configuration.h"

namespace berth::scheduler {

// A Workload that stands in a line, and what it is judged against. Judging it leaves `queues` as it was.
struct AdmissionContext {
  using Spare = std::unordered_map<api::FlavorResource, api::Total>;

  const api::ClusterQueue& queue() const {
    return *queues.catalog().cluster_queues.named(entry.accounting.cluster_queue);
  }

  // The quota that it can have at once.
  api::Total available(const api::FlavorResource& key) const {
    const api::Total free = queues.available(entry.accounting.cluster_queue, key);
    return spare == nullptr || !spare->contains(key) ? free : std::min(free, spare->at(key));
  }

  const cache::WorkloadInfo& entry;
  cache::QueueState& queues;
  const config::Configuration& config;
  Time now;
  // False for one that may have only what is free, whatever its queue's policy.
  bool may_preempt = true;
  // For its victims' disruption budgets, which count even where it is judged by quota alone. Null in a forecast.
  const cache::NodeState* pods = nullptr;
  // If not null, what the bookings of others leave to it.
  const Spare* spare = nullptr;
};

}  // namespace berth::scheduler
