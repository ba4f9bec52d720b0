// The state that the steps of a scheduling cycle share. A context is valid only while both locks are held.
#pragma once

#include <algorithm>
#include <optional>

#include <boost/unordered/unordered_flat_map.hpp>

#include "cache/context.h"
#include "scheduler/framework/equivalence_cache.h"

namespace berth::scheduler {

class HoldLedger;

// On a virtual clock deciding takes no time, and nobody reads a pending reason until the end.
enum class Clock : std::uint8_t { Real, Virtual };

struct SchedulingContext {
  Handle handle() const { return {nodes, equivalence, config.scheduler}; }

  cache::QueueState& queues;
  cache::NodeState& nodes;
  EquivalenceCache& equivalence;
  HoldLedger& holds;
  const config::Configuration& config;
  Time now;
};

// Adds the pending Workload that is being judged. Judging a Workload leaves the caches as they were.
struct AdmissionContext : SchedulingContext {
  // By the queue's accounts in the projected tree.
  using Spare = boost::unordered_flat_map<const cache::Account*, api::Total>;

  const Name& queue_name() const { return entry.accounting.cluster_queue; }
  const api::ClusterQueue& queue() const { return *cluster_queue; }
  // In a StrictFIFO queue, a Workload behind the first is tried only to backfill, or as a preemptor.
  bool may_start_next() const { return !queue().spec.strict_fifo || queues.pending().first(queue_name()) == &entry; }
  // The quota that the Workload can have at once.
  api::Total available(const api::FlavorResource& key) const {
    const api::Total free = quota.available(key);
    if (spare == nullptr) return free;
    const auto left = spare->find(quota.projected->find(key));
    return left == spare->end() ? free : std::min(free, left->second);
  }

  Handle handle() const {
    return {nodes, equivalence, config.scheduler, reserved != nullptr ? *reserved : ReservedNodes()};
  }

  const cache::WorkloadInfo& entry;
  // False for a Workload that may have only what is free, whatever its queue's policy.
  bool may_preempt = true;
  // Whether the result will be carried out. Only then do disruption budgets and waiting pods count, since both will
  // have changed by the time that a forecast is about.
  bool is_decision = false;
  // The Workload has the right to preempt, but its searches for victims pause. See SearchPacer.
  bool is_paused = false;
  // If not null, the quota that other Workloads' holds leave to this one.
  const Spare* spare = nullptr;
  // Where Reservations let the Workload go. Null until a search has worked that out for the start that it is about.
  const ReservedNodes* reserved = nullptr;
  // Both are looked up once, since nearly every step needs them.
  const api::ClusterQueue* cluster_queue = queues.catalog().cluster_queues.named(queue_name());
  cache::QueueQuota quota = queues.quota().of(queue_name());
};

}  // namespace berth::scheduler
