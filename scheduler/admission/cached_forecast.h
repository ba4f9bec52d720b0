#pragma once

#include <optional>
#include <span>
#include <vector>

#include "scheduler/admission/forecast.h"
#include "scheduler/gangs/resource_quota.h"

namespace berth::scheduler {

// When time alone will next change a hold that rests on a forecast.
class ForecastDeadlines {
 public:
  ForecastDeadlines(const config::SchedulerOptions& config, Clock clock)
      : config_(config), clock_(clock), timeout_(config.hold_timeout) {}

  void note_end(Time time) { end_ = std::min(end_, time); }
  // Notes when a hold that has lapsed will stand again.
  void note_resumption(Time time) { resumption_ = std::min(resumption_, time); }
  // Whether a deadline has passed. If so, all forecasts must be looked at again, and note their deadlines anew.
  bool take_due(Time now);
  std::optional<Time> next_alarm() const;

 private:
  const config::SchedulerOptions& config_;
  Clock clock_;
  // The `holdTimeout` that the deadlines were worked out with. A reload may change it.
  Duration timeout_;
  Time end_ = Time::max();
  Time resumption_ = Time::max();
};

// One Workload's forecast, and the hold in the ledger that rests on it. Most changes can make a forecast neither wrong
// nor earlier, and checking that costs far less than making it again.
class CachedForecast {
 public:
  enum class Update : std::uint8_t {
    // The hold is the new forecast's, or there is none.
    Replaced,
    // The old hold stays, for up to `scheduler.replanTimeout`, since the new forecast is worse only while one of the
    // hold's nodes is cordoned or not ready.
    Kept,
    // The owner has come no closer to starting for `scheduler.holdTimeout`, so there is no hold.
    Lapsed,
  };

  // `may_lapse` is false for a forecast that only informs its user, and binds nobody yet.
  CachedForecast(ForecastDeadlines& deadlines, bool may_lapse) : deadlines_(deadlines), may_lapse_(may_lapse) {}

  const Hold* hold() const { return hold_; }
  bool may_lapse() const { return may_lapse_; }
  void let_lapse() { may_lapse_ = true; }
  void note_events(cache::ClusterEvents events);
  // Brings the hold up to date. False if there is no hold, or the forecast must be made again. `earlier` are the holds
  // that the forecast had to respect.
  bool renew(const AdmissionContext& context, std::span<const Hold* const> earlier);
  // Call after `renew` has failed, and once the forecaster's trials are over.
  Update replace(std::optional<Forecast> fresh, const AdmissionContext& context);
  void end(const SchedulingContext& context);

 private:
  bool stands(Hold& hold, const AdmissionContext& context);
  bool outlasts(const std::optional<Forecast>& fresh, const AdmissionContext& context);
  bool renew_quota(const AdmissionContext& context, std::span<const Hold* const> earlier);
  bool renew_room(const AdmissionContext& context, std::span<const Hold* const> earlier);
  // Whether the hold can stay as it is on a node that has changed. Updates the room that must stay free there.
  bool renew_on(cache::NodeId node, const AdmissionContext& context, std::span<const Hold* const> earlier);
  // The last moment at which a start would be sooner than the hold's.
  Time just_before() const;

  ForecastDeadlines& deadlines_;
  bool may_lapse_;
  Hold* hold_ = nullptr;

  // The state that the forecast was made on, and the changes since.
  struct Basis {
    cache::RequeueHints sooner;
    Time good_until;
    std::size_t equivalence_hash = 0;
    std::uint64_t generation = 0;
    // A hint for each pod set. A hold without a start should move to any room that frees.
    std::vector<cache::CapacityHint> any_room;
    // How many changes to nodes have not been held against `sooner` and `any_room` yet.
    std::size_t changes_unweighed = 0;
    std::size_t own_nodes_changed = 0;
    // Some node has changed in itself, and not only in its pods.
    bool has_other_nodes = false;
    cache::SelectedPods selected;
    ResourceQuotaState resource_quotas;
    cache::NodeChangeLog::Reader reader;
    bool is_outdated = false;
    // Since when the hold has been kept although one of its nodes is unusable.
    std::optional<Time> kept_since;
  } basis_;
};

}  // namespace berth::scheduler
