#pragma once

#include <cstdint>
#include <expected>
#include <optional>
#include <set>

#include "cache/context.h"
#include "cache/nodes/scheduler_cache.h"
#include "config/configuration.h"
#include "scheduler/admission/backfill_check.h"
#include "scheduler/admission/backfill_policy.h"
#include "scheduler/admission/flavors.h"
#include "scheduler/admission/head_order.h"
#include "scheduler/admission/lent_quota_policy.h"
#include "scheduler/preemption/pod_preempts_workloads.h"

namespace berth::scheduler {

// Decides on one Workload at a time, so that its caller can let go of the locks in between.
class Admitter {
 public:
  enum class Outcome : std::uint8_t {
    // Its quota is assumed and its room is held.
    Admitted,
    // It is parked until its victims, or others that are leaving, have stopped.
    Preempting,
    Parked,
    // Now that it is known what it would borrow, another head goes first.
    Yielded,
    // Others get room before it is planned: admitted Workloads that have lost theirs, or pods that outrank its own.
    AwaitsReplanning,
    NothingToTry,
  };

  explicit Admitter(const config::Configuration& config, Clock clock = Clock::Real)
      : config_(config),
        clock_(clock),
        order_(config),
        deadlines_(config.scheduler, clock),
        reservations_(config, releases_, deadlines_),
        head_bookings_(config, reservations_, releases_, deadlines_, clock),
        last_resort_(config.scheduler) {}
  Admitter(const Admitter&) = delete;
  Admitter& operator=(const Admitter&) = delete;

  Outcome step(cache::QueueState& queues, cache::NodeState& nodes, Time now);
  // On a virtual clock: tells the waiting what a real one would have by now.
  void tell_all(cache::QueueState& queues, cache::NodeState& nodes, Time now);
  // The pods that its steps have chosen as victims. The caller must evict them.
  std::vector<PodEviction> take_evictions() { return std::exchange(evictions_, {}); }
  // When the time alone will next give it something to do.
  std::optional<Time> next_alarm(const cache::QueueState& queues) const;

 private:
  cache::NodeEvents hear_news(cache::QueueState& queues, cache::NodeState& nodes, Time now);
  bool has_hope(const AdmissionContext& context, cache::Inadmissibility& inadmissible,
                const cache::Cluster& cluster) const;
  BackfillCheck deference_of(const AdmissionContext& context, const cache::Inadmissibility& inadmissible) const;
  cache::PendingQueue::HopeTest hope_test(cache::QueueState& queues, const cache::NodeState& nodes, Time now) const;
  void wake_for_releases(cache::QueueState& queues, const cache::NodeState& nodes, Time now);
  void tell_stragglers(cache::QueueState& queues, Time now);
  void keep_up_bookings(cache::QueueState& queues, cache::NodeState& nodes, Time now);
  void gather_heads(cache::QueueState& queues, cache::NodeState& nodes, Time now);
  bool must_let_others_place(const AdmissionContext& context, cache::NodeState& nodes);
  std::expected<AssignmentResult, Outcome> judge(const AdmissionContext& context, cache::NodeState& nodes);

  void park(const AdmissionContext& context, cache::Inadmissibility inadmissible, cache::NodeState& nodes);
  std::optional<cache::Inadmissibility> reason_to_wait(const AdmissionContext& context, const Assignment& assignment,
                                                       cache::NodeState& nodes) const;
  Outcome carry_out(const AdmissionContext& context, AssignmentResult result, cache::NodeState& nodes);

  const config::Configuration& config_;
  Clock clock_;
  HeadOrder order_;
  LentQuotaPolicy blocked_heads_;
  Releases releases_;
  BookingDeadlines deadlines_;
  StarvationPolicy reservations_;
  BackfillPolicy head_bookings_;
  PodPreemptsWorkloads last_resort_;
  std::vector<PodEviction> evictions_;
  std::uint64_t easings_heard_ = 0;
  std::uint64_t inputs_heard_ = 0;
  bool pods_went_first_ = false;
  Time next_telling_{};
  // A queue that borrows more may have victims for those that wait in its tree. They look again once a burst of
  // admissions is over, not after each.
  std::set<Name> borrowers_;
};

// The parts of the Configuration that a QueueState needs.
cache::QueueRules queue_rules(const config::Configuration& config);

}  // namespace berth::scheduler
