#pragma once

#include <cstdint>
#include <set>
#include <unordered_map>

#include "cache/nodes/scheduler_cache.h"
#include "cache/queues/context.h"
#include "config/configuration.h"

namespace berth::scheduler {

// Decides on one Workload at a time, so that its caller can let go of the locks in between. Among the heads of the
// ClusterQueues, the one that borrows least goes first, then the higher priority, then the earlier.
class Admitter {
 public:
  enum class Outcome : std::uint8_t {
    // Its quota is assumed and its room is held.
    Admitted,
    Parked,
    // It turned out to borrow, so another head goes first.
    Yielded,
    // Admitted Workloads have lost room, and get it back before any newcomer is planned.
    AwaitsReplanning,
    NothingToTry,
  };

  explicit Admitter(const config::Configuration& config) : config_(config) {}

  Outcome step(cache::QueueState& queues, cache::NodeState& nodes, api::Time now);

 private:
  struct Contender {
    // Taken to be 0 until the head has been tried.
    int borrow_level = 0;
    cache::Rank rank;
    api::Name queue;

    auto operator<=>(const Contender&) const = default;
  };

  void enter(const cache::WorkloadEntry& head, int borrow_level);
  void withdraw(const api::Name& queue);
  Outcome decide(const cache::WorkloadEntry& head, cache::QueueState& queues, cache::NodeState& nodes, api::Time now);

  const config::Configuration& config_;
  std::set<Contender> contenders_;
  std::unordered_map<api::Name, std::set<Contender>::iterator> by_queue_;
};

// The parts of the Configuration that a QueueState needs.
cache::QueueRules queue_rules(const config::Configuration& config);

}  // namespace berth::scheduler
