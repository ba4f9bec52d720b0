#pragma once

#include <optional>
#include <span>
#include <vector>

#include "scheduler/admission/forecast.h"

namespace berth::scheduler {

// When time alone will next change a hold that rests on a forecast.
class ForecastDeadlines {
 public:
  ForecastDeadlines(const config::SchedulerOptions& config, Clock clock)
      : config_(config), clock_(clock), timeout_(config.hold_timeout) {}

  void note_end(Time time) { end_ = std::min(end_, time); }
  // For a hold that has lapsed, and will stand again then.
  void note_resumption(Time time) { resumption_ = std::min(resumption_, time); }
  // Whether all forecasts must be looked at again. They then note their deadlines anew.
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

// One Workload's forecast, and the hold in the ledger that rests on it. Most changes can neither spoil a forecast nor
// better it, and checking that costs far less than making it again.
class CachedForecast {
 public:
  enum class Update : std::uint8_t {
    // The hold is the new forecast's, or there is none.
    Replaced,
    // The old hold stays, since the new forecast is worse only while one of its nodes is cordoned or not ready. That
    // lasts for `scheduler.replanTimeout`.
    Kept,
    // The new forecast's hold has come no closer to starting for too long, so there is none.
    Lapsed,
  };

  // A forecast that only informs its user, and binds nobody yet, does not lapse.
  CachedForecast(ForecastDeadlines& deadlines, bool may_lapse) : deadlines_(deadlines), may_lapse_(may_lapse) {}

  // Null if there is none.
  const Hold* hold() const { return hold_; }
  bool may_lapse() const { return may_lapse_; }
  void let_lapse() { may_lapse_ = true; }
  void note_events(cache::ClusterEvents events);
  // Brings the hold up to date. False if there is none, or the forecast must be made again. `earlier` are the holds
  // that it was made around.
  bool renew(const AdmissionContext& context, std::span<const Hold* const> earlier);
  // For when `renew` has failed. The forecast's trials must be over.
  Update replace(std::optional<Forecast> fresh, const AdmissionContext& context);
  void end(const SchedulingContext& context);

 private:
  bool stands(Hold& hold, const AdmissionContext& context);
  bool outlasts(const std::optional<Forecast>& fresh, const AdmissionContext& context);
  bool renew_quota(cache::QueueState& queues);
  bool renew_room(const AdmissionContext& context, std::span<const Hold* const> earlier);
  // The last moment at which a start would be sooner than the hold's.
  Time just_before() const;

  ForecastDeadlines& deadlines_;
  bool may_lapse_;
  Hold* hold_ = nullptr;

  // What the forecast was made on, and what has happened since.
  struct Basis {
    cache::RequeueHints sooner;
    Time good_until;
    std::size_t equivalence_hash = 0;
    std::uint64_t generation = 0;
    // A hold without a start would move to any room that frees.
    std::vector<cache::CapacityHint> any_room;
    cache::NodeChangeLog::Reader reader;
    bool is_spoilt = false;
    // Since when the hold has been kept in spite of a node's absence.
    std::optional<Time> kept_since;
  } basis_;
};

}  // namespace berth::scheduler
