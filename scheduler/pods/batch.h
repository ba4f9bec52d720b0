#pragma once

#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "cache/nodes/scheduler_cache.h"
#include "config/configuration.h"
#include "scheduler/framework/decisions.h"

namespace berth::scheduler {

class Filters;
struct NodeVictims;

// The scheduler's work on pods and rooms during one hold of the cache lock. It stops after a few milliseconds' worth.
class Batch {
 public:
  Batch(cache::NodeState& state, const config::Scheduler& config, Instant now)
      : state_(state), config_(config), now_(now) {}

  // Checks doubted places, plans missing room, oldest first, and then tries the Workloads' waiting pods and the
  // unqueued pods that are urgent.
  void serve_rooms();
  // Tries the other waiting pods, unless room is yet to be planned.
  void place_unqueued();
  // Reports the rooms that have been short for too long. Returns how soon the next one will have been.
  std::optional<Duration> report_lost_rooms();

  bool did_anything() const { return effort_ > 0; }
  Decisions take_decisions() { return std::move(decisions_); }

 private:
  struct Failure {
    PendingPod notice;
    cache::ClusterEvents retry_on{};
    // What to add should preemption fail too. Empty where it is beside the point.
    std::string no_victims{};
    // Whether a whole Workload might give way to it.
    bool has_a_last_resort = false;
  };

  // In units of about a microsecond.
  static constexpr int budget = 4096;
  static constexpr int effort_of_a_search = 16;
  static constexpr int effort_of_a_failure = 256;

  // batch.cpp: single pods.
  // For as long as `goes_on` returns true.
  void place_unqueued_while(bool (*goes_on)(cache::SchedulingQueue&));
  void place(const api::PodPtr& pod, config::NodeScoring scoring);
  const cache::NodeInfo* find_node(const api::PodPtr& pod, const Filters& filters, config::NodeScoring scoring);
  Failure diagnose(const api::PodPtr& pod, const Filters& filters);
  void preempt(const Filters& filters, Failure& failure);
  std::string_view why_it_may_not_preempt(const Filters& filters);
  bool nomination_stands(const api::Pod& pod);
  void evict(const NodeVictims& preemption, const api::PodPtr& preemptor);
  void bind(const api::PodPtr& pod, const Filters& filters, const cache::NodeInfo& node);
  void park(Failure failure);

  // held_room.cpp: rooms.
  bool repair_one();
  void recheck_placeholders(cache::NodeId node);
  void plan_missing(cache::Gang& gang);
  bool can_move_whole(cache::Gang& gang);
  std::vector<cache::PodPlacement> room_to_come(cache::Gang& gang);
  void warn_of_shortage(cache::Gang& gang);
  void report_layouts(const cache::Gang& gang);

  // members.cpp: their pods.
  // Returns whether the pod took a held place.
  bool serve_member(const api::PodPtr& pod);
  bool reshape(cache::Gang& gang, cache::GangPodSet& set, const api::PodPtr& pod);
  bool take_placeholder(const cache::GangPodSet& set, const api::PodPtr& pod, const Filters& filters);
  void serve_without_placeholder(const cache::Gang& gang, const cache::GangPodSet* set, const api::PodPtr& pod,
                                 const Filters& filters);

  cache::NodeState& state_;
  const config::Scheduler& config_;
  Instant now_;
  Decisions decisions_;
  int effort_ = 0;
  // By shape, for as long as the cluster stays at `failed_at_`.
  std::unordered_map<std::size_t, Failure> failures_;
  std::uint64_t failed_at_ = 0;
};

// Whether a binding that has not been sent yet is still right: its node is there, would have it and has not been
// overbooked meanwhile, and its Workload holds quota.
bool still_stands(const cache::NodeState& state, const Binding& binding);

}  // namespace berth::scheduler
