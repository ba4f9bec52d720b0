#pragma once

#include <expected>
#include <optional>
#include <vector>

#include "scheduler/gangs/planner.h"
#include "scheduler/gangs/rank_assignment.h"
#include "scheduler/pods/pod_scheduler.h"

namespace berth::scheduler {

// How long a gang may lack room before it is requeued. An autoscaler takes minutes, and requeueing would not hurry it.
Duration patience_with(const cache::Shortage& shortage, const config::SchedulerOptions& config);

// Keeps every admitted gang's room whole: it checks placeholders whose nodes have changed, and plans again for the pods
// that have neither a node nor a placeholder.
class GangRepair {
 public:
  explicit GangRepair(PodPass& pass) : pass_(pass), nodes_(pass.handle.nodes), gangs_(nodes_.gangs()) {}

  // Checks one node, or else plans for the oldest gang that lacks room. False if there is neither to do.
  bool repair_next();
  // Finds room for all the gang's missing pods without evicting any. If there is none, changes nothing and is false.
  bool complete(cache::Gang& gang);
  // Reports the gangs that have lacked room for too long, and lets those start that can only do so in stages. Returns
  // how soon either may be due again.
  std::optional<Duration> end_waits();

 private:
  struct MissingPods {
    RankAssignment::MissingRanks ranks;
    std::expected<cache::Plan, FitError> plan;
  };

  MissingPods plan_all_missing(const RankAssignment& ranks);
  void recheck_placeholders(NodeId node);
  void move_off(cache::Gang& gang, cache::GangPodSet& set, NodeId node);
  void resume_bindings(const cache::Gang& gang);
  void plan_missing(cache::Gang& gang);
  void report_layouts(const cache::Gang& gang);
  bool can_move_whole(cache::Gang& gang);
  void hold_room_to_come(cache::Gang& gang);
  void warn_of_shortage(cache::Gang& gang);
  std::vector<cache::PodPlacement> room_to_come(cache::Gang& gang);
  Duration time_left(const cache::Shortage& shortage) const;

  PodPass& pass_;
  cache::NodeState& nodes_;
  cache::GangCache& gangs_;
};

}  // namespace berth::scheduler
