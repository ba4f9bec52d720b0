#pragma once

#include "scheduler/pods/pod_scheduler.h"

namespace berth::scheduler {

// Binds the pods of admitted Workloads, each on one of its gang's placeholders if it can.
class GangBinder {
 public:
  GangBinder(PodPass& pass, PodScheduler& pods) : pass_(pass), nodes_(pass.handle.nodes), pods_(pods) {}

  bool has_next() const { return nodes_.scheduling_queue().has_next(cache::SchedulingQueue::Lane::Members); }
  // Tries the next pod. Returns whether it took a placeholder.
  bool bind_next();

 private:
  bool adopt_shape(cache::Gang& gang, cache::GangPodSet& set, const api::PodPtr& pod, bool with_its_rules = false);
  bool take_placeholder(const cache::GangPodSet& set, const api::PodPtr& pod, const Filters& filters);
  bool bind_anywhere(const cache::GangPodSet* set, const api::PodPtr& pod, const Filters& filters);
  void bind_elsewhere(const cache::Gang& gang, const cache::GangPodSet* set, const api::PodPtr& pod,
                      const Filters& filters);

  PodPass& pass_;
  cache::NodeState& nodes_;
  PodScheduler& pods_;
};

}  // namespace berth::scheduler
