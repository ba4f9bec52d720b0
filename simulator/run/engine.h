#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "lifecycle/workload/workload_progress.h"
#include "scheduler/snapshot.h"
#include "simulator/input/submission.h"
#include "simulator/result.h"
#include "simulator/run/headway.h"
#include "simulator/run/simulated_pods.h"
#include "simulator/run/usage_log.h"

namespace berth::simulator {

// The clock, and the loop that the daemon's threads make between them. It decides nothing: it carries out at once what
// the Scheduler and the Workloads' life cycle decide.
class Engine {
 public:
  // `cluster` has all but the work.
  Engine(scheduler::Snapshot& cluster, std::vector<Submission> work, const Period& period);

  // One job for each submission, in their order, and no totals.
  SimulationResult run(const std::function<void(const Progress&)>& on_progress) &&;

 private:
  struct SimulatedJob {
    // `work.workload` is the stored Workload, and null again once the job has finished.
    Submission work;
    JobOutcome outcome;
    bool is_running = false;
    // False if the job starts whether or not the input's nodes have room.
    bool needs_nodes = true;
    std::optional<Time> finish_at;
    std::optional<Time> review_at;
    // How long its present run had lasted when the input was saved.
    Duration head_start{};
    Headway::Streak timeouts;
    Headway::Streak evictions;
    std::string room_lost;
    NameMap<api::TopologyAssignment> layouts;
  };

  // What falls due at one moment is done in this order, and before anything is decided.
  enum class Due : std::uint8_t { Finish, Submit, Review, Sample };
  struct Timer {
    Time time;
    Due due = Due::Finish;
    // A job's index or, for a sample, a LocalQueue's.
    std::size_t index = 0;

    auto operator<=>(const Timer&) const = default;
  };

  // engine.cpp: the clock and the loop.
  Duration elapsed() const { return now_ - start_; }
  void set_timer(std::optional<Time>& slot, std::optional<Time> time, Due due, std::size_t job);
  bool can_change_anything(const Timer& timer) const;
  bool usage_has_settled() const;
  bool is_at_rest() const;
  Time next_moment() const;
  bool may_go_on();
  void fire(const Timer& timer);
  void settle();
  bool review_all();
  void carry_out(scheduler::Decisions decisions);
  void note_stale(const cache::StaleStatuses& stale);
  void note_reservation(const Name& name);
  SimulationResult conclude();

  // engine_jobs.cpp: one piece of work.
  void submit(std::size_t index);
  void store(SimulatedJob& job, cache::Ptr<api::Workload> workload);
  void review(std::size_t index);
  bool advance(std::size_t index);
  void follow_workload(std::size_t index);
  void create_pods(std::size_t index);
  void start_if_ready(std::size_t index);
  void stop(std::size_t index, const Name& eviction);
  void count_eviction(SimulatedJob& job, const Name& reason);
  void finish(std::size_t index);
  void close_record(std::size_t index);
  std::string why_not_running(const SimulatedJob& job) const;

  scheduler::Snapshot& cluster_;
  SimulatedPods pods_;
  UsageLog usage_;
  Headway headway_;
  std::vector<SimulatedJob> jobs_;
  std::unordered_map<api::ObjectKey, std::size_t> by_workload_;
  std::vector<api::ObjectKey> local_queues_;
  std::map<Name, ReservationOutcome> reservations_;
  std::set<Timer> timers_;
  std::set<std::size_t> to_review_;
  // When time alone will next give the Scheduler something to do.
  Time next_alarm_ = Time::max();
  Time start_;
  // The time that the work's state is from.
  Time as_of_;
  Time now_;
  Duration last_event_{};
  Progress progress_;
  std::string cut_short_;
};

}  // namespace berth::simulator
