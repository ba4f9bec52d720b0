#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <unordered_map>

#include "cache/quota/quota_cache.h"
#include "cache/quota/usage_ledger.h"

namespace berth::cache {

// Keeps the UsageLedger in step with LocalQueues and their Workloads. Does nothing while the feature is off.
class AdmissionFairSharing {
 public:
  // A change of past usage makes the LocalQueue's status `stale`, and its ClusterQueue `dirty`.
  AdmissionFairSharing(const std::optional<api::UsageRules>& rules, const QueueCatalog& catalog,
                       const QuotaCache& quota, std::set<Name>& dirty, StaleStatuses& stale)
      : ledger_(rules), catalog_(catalog), quota_(quota), dirty_(dirty), stale_(stale) {}

  // Samples past usage if a sample is due. Returns when the next is due, or nothing for an unknown LocalQueue.
  std::optional<Time> sample(const api::ObjectKey& local_queue, Time now);
  // Forgets all past usage and penalties, and goes on from what the LocalQueues have stored.
  void reload(Time now);
  // Weighted. The LocalQueue with less past usage is served first.
  double past_usage(const api::ObjectKey& local_queue) const;
  // The same for a LocalQueue that exists, as a value that stays current.
  std::shared_ptr<const double> current_past_usage(const api::ObjectKey& local_queue) const {
    return past_usages_.at(local_queue);
  }
  // Grows with every change to any past usage.
  std::uint64_t changes() const { return changes_; }
  std::optional<api::Consumption> consumption(const api::ObjectKey& local_queue) const;

 private:
  friend class QueueState;

  void follow_local_queue(const api::ObjectKey& key);
  void charge_penalty(const WorkloadInfo& info);
  void follow_penalty(const WorkloadInfo& info);
  void drop_penalty(const api::Workload& workload);
  void weigh(const api::LocalQueue& queue);
  void note_change(const api::ObjectKey& local_queue);
  UsageLedger::Amounts running_in(const api::ObjectKey& local_queue) const;

  std::optional<UsageLedger> ledger_;
  std::unordered_map<api::ObjectKey, std::shared_ptr<double>> past_usages_;
  std::uint64_t changes_ = 0;
  const QueueCatalog& catalog_;
  const QuotaCache& quota_;
  std::set<Name>& dirty_;
  StaleStatuses& stale_;
};

}  // namespace berth::cache
