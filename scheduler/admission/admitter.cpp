#include "scheduler/admission/admitter.h"

#include <algorithm>

#include "scheduler/admission/flavors.h"
#include "scheduler/admission/planned_pods.h"
#include "scheduler/placement/planner.h"

namespace berth::scheduler {

cache::QueueRules queue_rules(const config::Configuration& config) {
  return {
      .resources = config.resources,
      .scheduler_name = config.scheduler.name,
      .requeue_by_eviction_time = config.wait_for_pods_ready && config.wait_for_pods_ready->requeue_by_eviction_time};
}

Admitter::Outcome Admitter::step(cache::QueueState& queues, cache::NodeState& nodes, api::Time now) {
  for (const api::Name& queue : queues.take_stirred(nodes.take_changes())) {
    withdraw(queue);
    if (const cache::WorkloadEntry* head = queues.head(queue)) enter(*head, 0);
  }
  while (!contenders_.empty()) {
    const api::Name queue = contenders_.begin()->queue;
    if (const cache::WorkloadEntry* head = queues.head(queue)) return decide(*head, queues, nodes, now);
    withdraw(queue);
  }
  return Outcome::NothingToTry;
}

void Admitter::enter(const cache::WorkloadEntry& head, int borrow_level) {
  Contender contender{borrow_level, head.filing.place.value().rank, head.filing.cluster_queue};
  if (!config_.features.priority_sorting_within_cohort) contender.rank.priority = 0;
  withdraw(contender.queue);
  by_queue_[head.filing.cluster_queue] = contenders_.insert(std::move(contender)).first;
}

void Admitter::withdraw(const api::Name& queue) {
  if (const auto entered = by_queue_.extract(queue)) contenders_.erase(entered.mapped());
}

// Admitting or parking the head stirs its queue, whose next head enters at the next step.
Admitter::Outcome Admitter::decide(const cache::WorkloadEntry& head, cache::QueueState& queues, cache::NodeState& nodes,
                                   api::Time now) {
  const api::Workload& workload = *head.workload;
  const auto park = [&](cache::Blocker blocker) {
    queues.park(workload.meta.key, std::move(blocker));
    return Outcome::Parked;
  };

  // Quota alone first: it is far cheaper to ask than the nodes are.
  auto assignment = assign_flavors(head, queues, config_.features);
  if (!assignment) return park(std::move(assignment.error()));
  enter(head, assignment->borrow_level);
  if (contenders_.begin()->queue != head.filing.cluster_queue) return Outcome::Yielded;

  if (config_.wait_for_pods_ready && config_.wait_for_pods_ready->block_admission && queues.has_starters()) {
    return park({.wait = {"Waiting", "waiting for all admitted workloads to be in PodsReady condition"},
                 .behind_starters = true});
  }

  const auto is_ours = [&](const api::PodSet& pod_set) { return cache::names_berth(pod_set, queues.rules()); };
  if (std::ranges::any_of(workload.pod_sets, is_ours)) {
    if (nodes.has_unplanned_room()) return Outcome::AwaitsReplanning;
    assignment = assign_flavors(head, queues, config_.features, [&](const api::Admission& admission) {
      return plan_pods(nodes, pods_to_place(workload, admission, queues), config_.scheduler);
    });
    if (!assignment) return park(std::move(assignment.error()));
  }

  queues.assume(workload.meta.key, std::move(assignment->admission));
  settle_room(workload.meta.key, queues, nodes, now, assignment->plan);
  return Outcome::Admitted;
}

}  // namespace berth::scheduler
