#pragma once

#include <map>
#include <set>
#include <string>

#include "test/simulation/checks/accounts.h"

namespace berth::simulation {

// Whatever Berth stops, evicts, finishes or deletes, the history must show a cause. Berth's view may be old, so a
// cause that has lately passed will do. Throws Violation.
class Causes {
 public:
  Causes(const Store& store, const Clock& clock) : store_(store), clock_(clock) {}

  void check(const Change& change);

 private:
  // A Workload or a pod that has waited, and so may have preempted another.
  struct Rival {
    // The extremes of a Workload's priority.
    int lowest = 0;
    int highest = 0;
    int pod_priority = 0;
    Duration last_waited{};
  };

  void note(const Change& change);
  void note_rival(const Object& object, int priority, int pod_priority);
  bool is_recent(std::optional<Duration> time) const;
  bool refuses_pods(const std::string& ns) const;
  bool has_rival_above(int pod_priority) const;

  void check_stop(const Job& job) const;
  void check_stop(const Pod& pod) const;
  void check_eviction(const Workload& workload) const;
  bool has_preemptor(const Workload& victim) const;
  void check_min_runtime(const Workload& was, const Workload& victim) const;
  void check_shrink(const Workload& slice);
  void check_finish(const Workload& workload) const;
  void check_deletion(const Workload& workload) const;

  const Store& store_;
  const Clock& clock_;
  // As each first was. Its policies never change.
  Quotas queues_;
  // These four are by UID.
  std::map<std::string, std::string> cluster_queues_;
  std::map<std::string, Rival> rivals_;
  std::map<std::string, Duration> reserved_at_;
  std::set<std::string> edited_jobs_;
  // The gangs that may have given up pods to a preemptor.
  std::set<std::string> shrunk_;
  // When a node last went, was cordoned or got another scheduler's pod, or Berth's plans died with its process.
  std::optional<Duration> room_at_risk_;
  // When a queue was last seen stopped.
  std::optional<Duration> queue_stopped_;
  // When a namespace last began or ceased to refuse pods.
  std::optional<Duration> policy_changed_;
  std::optional<Duration> reservation_changed_;
  std::string leader_;
};

}  // namespace berth::simulation
