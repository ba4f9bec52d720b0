#pragma once

// What `berth queues` reports.

#include <optional>
#include <string>
#include <vector>

#include "cache/quota/quota_tree.h"
#include "inspect/standing.h"

namespace berth::inspect {

struct Overview {
  // At a cohort, the quota and the use are those of all that is below it, and its own quota.
  struct Quota {
    api::FlavorResource key;
    api::Total nominal = 0;
    api::Total used = 0;
    api::Total borrowed = 0;
    std::optional<api::Amount> borrowing_limit;
    std::optional<api::Amount> lending_limit;
  };

  // A ClusterQueue or a cohort.
  struct Branch {
    Name name;
    bool is_cohort = false;
    Name parent;
    // Empty for a cohort.
    std::string order;
    // Why it admits nothing. Empty if it does.
    std::string problem;
    std::int32_t reserving = 0;
    std::int32_t pending = 0;
    double weight = 1;
    // Empty unless it has a parent.
    std::optional<cache::Share> share;
    std::vector<Quota> quotas;
    std::vector<Branch> children;
  };

  struct Waiter {
    ObjectName job;
    Name workload;
    Name local_queue;
    Name cluster_queue;
    // From 1. Empty if the Workload is not queued, or the order is not known.
    std::optional<std::size_t> place;
    std::int32_t priority = 0;
    Time since;
    Standing standing;
  };

  Time now;
  // Of the waiters and the LocalQueues. Empty for all.
  Name ns;
  std::vector<Branch> trees;
  std::vector<cache::Ptr<api::LocalQueue>> local_queues;
  // Empty if only some queues are shown, or the user may not see enough.
  std::vector<cache::DeviceClassUsage> devices;
  // By ClusterQueue, and there in queue order.
  std::vector<Waiter> waiters;
  // Stopped at their time limits.
  std::vector<ObjectName> out_of_time;
  // The Reservations that keep nodes, by their starts.
  std::vector<cache::Ptr<api::Reservation>> reservations;
  bool knows_waiters = true;
  std::size_t waiters_elsewhere = 0;
  Caveats caveats;
};

// If there are `names`, only those ClusterQueues and cohorts. Throws for a name that is neither.
Overview overview_of(const ClusterSnapshot& cluster, const Name& ns, std::span<const std::string> names);

}  // namespace berth::inspect
