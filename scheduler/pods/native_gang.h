#pragma once

#include <optional>
#include <span>
#include <vector>

#include "scheduler/gangs/planner.h"
#include "scheduler/pods/pod_scheduler.h"

namespace berth::scheduler {

// The pods of one of Kubernetes' own PodGroups, which get their nodes at once or not at all. They exist already and
// need no quota, so nothing is held for them: a plan for them is carried out on the spot.
class NativeGang {
 public:
  // For the group of `pod`, which has been taken from the scheduling queue. The pod may have no group.
  NativeGang(PodPass& pass, PodScheduler& pods, const api::PodPtr& pod);

  // Why no pod may be bound yet: the PodGroup is missing, or too few of its pods exist.
  std::optional<PodScheduler::Failure> why_incomplete() const;
  // Binds the group's waiting pods, or preempts for them, or marks them unschedulable. Returns false, having done
  // nothing, if the pod may be scheduled on its own.
  bool schedule();

 private:
  // Some of the waiting pods, as pod sets for the planner.
  struct Batch {
    // Each pod with the node that the plan gives it.
    std::vector<cache::PodPlacement> on_nodes(const cache::Plan& plan, const cache::Cluster& cluster) const;

    std::vector<cache::PodSetShape> pod_sets;
    std::vector<std::vector<api::PodPtr>> pods;
  };

  std::size_t lacking() const;
  Batch batch_of(std::span<const api::PodPtr> pods) const;
  std::expected<std::vector<cache::PodPlacement>, FitError> find_nodes(const Batch& fewest);
  std::vector<cache::PodPlacement> make_room(const Batch& fewest, std::span<const cache::PodPlacement> nominated);
  void wait(const FitError& error, std::span<const cache::PodPlacement> nominees);

  PodPass& pass_;
  PodScheduler& pods_;
  cache::NodeState& nodes_;
  api::PodPtr pod_;
  const api::PodGroup* group_ = nullptr;
  std::vector<cache::PodPlacement> placed_;
  std::vector<api::PodPtr> waiting_;
};

// Adds the other pods of each victim whose PodGroup may be disrupted only as a whole.
void evict_whole_groups(cache::NodeState& nodes, std::vector<PodEviction>& evictions);

}  // namespace berth::scheduler
