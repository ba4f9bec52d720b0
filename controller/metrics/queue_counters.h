#pragma once

#include <unordered_map>
#include <vector>

#include "api/kueue/gated_pod.h"
#include "api/kueue/workload.h"
#include "config/configuration.h"
#include "controller/metrics/series_set.h"

namespace berth::controller::metrics {

// Whether the configuration asks for this LocalQueue's metrics.
bool is_exposed(const api::LocalQueue& queue, const config::Metrics& config);

// The counters and histograms of each queue and cohort. A queue or cohort has them only while it exists.
class QueueCounters {
 public:
  // Users choose the names of priority classes, so a queue's series need a bound.
  static constexpr std::size_t max_series_per_queue = 500;

  explicit QueueCounters(config::Metrics config) : config_(std::move(config)) {}

  // A null `before` means added, and a null `after` deleted.
  void update(const api::ClusterQueue* before, const api::ClusterQueue* after);
  void update(const api::LocalQueue* before, const api::LocalQueue* after);
  void update(const api::Cohort* before, const api::Cohort* after);

  void count(const api::Workload& before, const api::Workload& after, Time now);
  void count_gate_removal(const api::GatedPod& pod, const api::Workload& workload, Time now);

  void copy_to(SeriesSet& series_set) const;

 private:
  struct Counts : SeriesSet {
    Counts() : SeriesSet(max_series_per_queue) {}
  };
  struct CountedQueue {
    Name cohort;
    Counts counts;
  };

  // Null for a ClusterQueue that does not exist.
  SeriesSet* series_set_of(const Name& cluster_queue);
  SeriesSet* series_set_of(const api::Admission* admission);
  // The nearest first.
  std::vector<Name> cohorts_above(const Name& cluster_queue) const;
  void forget_unnamed_cohorts();

  config::Metrics config_;
  std::unordered_map<Name, CountedQueue> cluster_queues_;
  std::unordered_map<api::ObjectKey, Counts> local_queues_;
  // The parent of each Cohort object. A cohort also exists without an object, for as long as it is named.
  std::unordered_map<Name, Name> parents_;
  std::unordered_map<Name, Counts> cohorts_;
};

}  // namespace berth::controller::metrics
