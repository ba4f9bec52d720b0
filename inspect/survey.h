#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "inspect/overview.h"
#include "scheduler/dry_run.h"

namespace berth::inspect {

// The daemon's decisions, made again on one moment of a cluster. It answers any number of questions, on one thread.
class Survey {
 public:
  // Decides nothing unless the ClusterSnapshot has the nodes and their pods.
  explicit Survey(ClusterSnapshot cluster);
  Survey(const Survey&) = delete;
  Survey& operator=(const Survey&) = delete;

  const ClusterSnapshot& cluster() const { return cluster_; }

  // The next three are as they were before any decision.
  const PendingByQueue& pending() const { return pending_; }
  // From 1. Empty for a Workload that is not queued, or if the order is not known.
  std::optional<std::size_t> position_of(const api::ObjectKey& workload) const;
  std::optional<Time> end_of(const api::ObjectKey& workload) const;

  // The state once nothing is left to decide. Callers change it only through trials.
  scheduler::Snapshot& settled() { return *settled_; }
  const scheduler::DryRun& dry_run() const { return dry_run_; }
  // Of every namespace.
  const Overview& overview();
  // When a waiting Workload starts, going by time limits.
  scheduler::DryRun::Estimate start_of(const api::ObjectKey& workload);

 private:
  ClusterSnapshot cluster_;
  std::unique_ptr<scheduler::Snapshot> settled_;
  PendingByQueue pending_;
  std::unordered_map<api::ObjectKey, std::size_t> positions_;
  std::unordered_map<api::ObjectKey, Time> ends_;
  Overview overview_;
  bool has_waiters_ = false;
  scheduler::DryRun dry_run_;
  // Running ahead cannot be undone, so it has a Snapshot of its own. Both are made on first use.
  std::unique_ptr<scheduler::Snapshot> future_;
  std::optional<scheduler::DryRun> run_ahead_;
};

// Until destroyed, takes back the survey's admission of this Workload, and those that followed it. The figures are then
// those that it was admitted on. Does nothing for a Workload that the survey has not admitted.
class BeforeAdmission {
 public:
  BeforeAdmission(Survey& survey, const api::ObjectKey& workload);
  BeforeAdmission(const BeforeAdmission&) = delete;
  BeforeAdmission& operator=(const BeforeAdmission&) = delete;
  ~BeforeAdmission();

 private:
  cache::Cluster& nodes_;
  cache::QuotaTrial current_;
  cache::QuotaTrial projected_;
  cache::Trial room_;
  std::vector<cache::PodPlacement> withdrawn_;
};

}  // namespace berth::inspect
