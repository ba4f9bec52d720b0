#pragma once

// What `berth queues` reports.

#include <optional>
#include <string>
#include <vector>

#include "cache/quota/quota_tree.h"
#include "inspect/standing.h"

namespace berth::inspect {

class Survey;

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

  struct Work {
    ObjectName job;
    // Empty for a job that has got stuck before it had one.
    Name workload;
    Name local_queue;
    Name cluster_queue;
    std::int32_t priority = 0;
    Time since;
  };

  struct Waiter : Work {
    // From 1. Empty if the Workload is not queued, or the order is not known.
    std::optional<std::size_t> place{};
    Standing standing{};
    // For all its pods together.
    api::Resources asks{};
    std::optional<Time> starts_by{};
    std::optional<Time> expected_start{};
    std::optional<Duration> expected_run{};
  };

  // A Workload that holds quota.
  struct Holder : Work {
    // QuotaReserved, Admitted or Evicted: the last of these conditions that it has.
    Name state{};
    cache::Usage holds{};
    // By its time limit.
    std::optional<Time> ends{};
    std::optional<Time> expected_end{};
  };

  Time now;
  // Of the jobs and the LocalQueues. Empty for all.
  Name ns;
  std::vector<Branch> trees;
  std::vector<cache::Ptr<api::LocalQueue>> local_queues;
  // Empty if only some queues are shown, or the user may not see enough.
  std::vector<cache::DeviceClassUsage> devices;
  // By ClusterQueue, and there in queue order.
  std::vector<Waiter> waiters;
  // By ClusterQueue, and there by their ends.
  std::vector<Holder> holders;
  // Stopped at their time limits.
  std::vector<Work> out_of_time;
  // The Reservations that keep nodes, by their starts.
  std::vector<cache::Ptr<api::Reservation>> reservations;
  bool knows_waiters = true;
  std::size_t waiters_elsewhere = 0;
  std::size_t holders_elsewhere = 0;
  bool may_list_elsewhere = true;
  Caveats caveats;
};

// Which part of an Overview to show. An empty field leaves nothing out.
struct OverviewFilter {
  Name ns;
  // ClusterQueues and cohorts.
  std::vector<std::string> queues;
  std::vector<std::string> resources;
};

// The two halves of a Survey's Overview: all that the stored objects say, and the waiters, which take decisions.
Overview overview_as_stored(const ClusterSnapshot& cluster, scheduler::Snapshot& snapshot);
std::vector<Overview::Waiter> waiters_in(Survey& survey);

// Throws BadQuestion for a queue or a resource that there is not.
Overview narrowed(const Overview& whole, const OverviewFilter& filter, const Viewer& viewer);

}  // namespace berth::inspect
