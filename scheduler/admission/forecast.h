// When and where a pending Workload can start.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "scheduler/admission/flavors.h"
#include "scheduler/holds/hold.h"

namespace berth::scheduler {

// The quota that will be free for the Workload by that time: by time limits, and by evicting its guests.
FreedQuota freed_by(Time time, const AdmissionContext& context);

inline bool is_guest_of(const cache::WorkloadInfo& host, const cache::WorkloadInfo& entry) {
  return std::ranges::count(entry.accounting.hosts, host.workload->meta.uid) > 0;
}

// The part of a hold's `merged_pods` that must stay free now, if the `vacating` pods will have left in time. Both are
// sorted by node. The earlier holds must be in force.
std::vector<cache::PodPlacement> beyond_vacated(std::span<const cache::PodPlacement> held,
                                                std::span<const cache::PodPlacement> vacating, cache::Cluster& cluster);

struct Forecast {
  // The quota and room that the Workload will need when it starts.
  Hold hold;
  // The changes that could let the Workload start sooner.
  cache::RequeueHints sooner;
  // When the forecast must be made again, even if nothing changes.
  Time good_until = Time::max();
};

// Forecasts for the fewest pods that the Workload allows, and leaves the caches as it found them.
class Forecaster {
 public:
  explicit Forecaster(const AdmissionContext& context, HoldKind kind = HoldKind::BackfillHead);

  // The quota that the Workload lacks now, or nothing if it has enough.
  std::optional<std::vector<cache::Shortfall>> lack_of_quota() const;
  // False if the queue could never have the quota, or empty nodes would be too few. Far cheaper than a forecast.
  bool is_feasible() const;
  // The earliest start that the time limits of running Workloads make certain. Empty if they make none.
  std::optional<Forecast> by_time_limits();
  // A forecast without a start, which takes the free room and then the room that is nearest to being free. Empty if the
  // Workload would not fit even without everything that ends by itself or that it could evict. The nodes of its
  // `earlier` hold, unless that is null, come first, since they may have drained for it.
  std::optional<Forecast> open_ended(FlavorQuery::QuotaScope quota, const Hold* earlier);
  // How many pods the trials have moved.
  std::size_t effort() const { return effort_; }

 private:
  class Timeline;

  AssignmentResult search(FlavorQuery::QuotaScope scope, bool on_nodes, const RemovalTrial* removal = nullptr) const;
  std::optional<Forecast> by_time_limits_from_start();
  std::optional<Assignment> search_in_time(bool on_nodes, const RemovalTrial* removal);
  Forecast forecast_for(const Assignment& assignment, const RemovalTrial* removal,
                        std::span<const cache::PodPlacement> absent, bool has_start) const;

  const AdmissionContext& context_;
  HoldKind kind_;
  // False for a Workload that is admitted on quota alone.
  bool on_nodes_;
  std::vector<std::int32_t> counts_;
  // The earliest start that the searches are about, which decides the Reservations in their way.
  Time start_;
  // The quota or room that was lacking at the latest time that turned out to be too early.
  cache::RequeueHints too_early_;
  std::size_t effort_ = 0;
};

// The remark on when the hold's owner will start. None if there is no time to promise.
std::vector<cache::Cause> start_estimate_of(const Hold& hold, const AdmissionContext& owner);

}  // namespace berth::scheduler
