#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "scheduler/framework/decisions.h"
#include "scheduler/framework/filters.h"
#include "scheduler/holds/hold_ledger.h"
#include "scheduler/preemption/pod_preempts_pods.h"

namespace berth::scheduler {

// The time, by both clocks. Only differences of the monotonic one mean anything.
struct Now {
  Time wall;
  Instant monotonic;
};

// The state of one pass over pods and gangs, under the cache lock. The budget allows a few milliseconds.
struct PodPass {
  // Effort is counted in units of about a microsecond.
  static constexpr int budget = 4096;
  static constexpr int effort_of_a_search = 16;
  static constexpr int effort_of_a_failure = 256;

  bool has_budget() const { return effort < budget; }
  // A HoldTimer needs only differences of time, so it is given the monotonic clock.
  Time timer_now() const { return Time{std::chrono::floor<Duration>(now.monotonic.time_since_epoch())}; }

  // Has `handle` keep the gang's pods, or else an unqueued pod, off the nodes that Reservations close to them.
  void place_for(const cache::Gang* gang) {
    handle.reserved = holds.reserved_for(gang != nullptr ? gang->tenure : cache::Tenure(), now.wall);
  }

  Handle handle;
  HoldLedger& holds;
  Now now;
  // Collects the unqueued pods that no pod can make room for, and a whole Workload might.
  std::vector<api::PodPtr>& last_resorts;
  Decisions decisions{};
  int effort = 0;
};

// Finds a node for one pod at a time, and preempts pods for it, as kube-scheduler does.
class PodScheduler {
 public:
  // Why a pod has found no node.
  struct Failure {
    static Failure of(cache::Cause cause, std::string_view reason = waiting_reason::unschedulable);

    // Shared by the pods of one shape.
    std::shared_ptr<cache::PendingReason> why;
    std::string_view reason;
    ClusterEvents retry_on{};
    Name nominated_node{};
    // The remark to add should preemption fail too. Empty where preemption is beside the point.
    std::optional<cache::Cause> no_victims{};
    // Whether a whole Workload might be evicted for the pod.
    bool has_a_last_resort = false;
    // As for SchedulingQueue::mark_unschedulable.
    std::optional<std::size_t> lack{};
  };

  explicit PodScheduler(PodPass& pass) : pass_(pass), nodes_(pass.handle.nodes) {}

  // Tries the waiting pods of no Workload, or only the urgent ones. Gangs that have lost room come before both.
  void schedule_unqueued(bool only_urgent);
  // Binds the pod, or preempts for it, or marks it unschedulable.
  void schedule(const api::PodPtr& pod, config::NodeScoring scoring);

  // The steps of `schedule`, for a caller that does not preempt.
  const NodeInfo* find_node(const api::PodPtr& pod, const Filters& filters, config::NodeScoring scoring);
  // `placeholder` is the template whose place the pod takes, if it takes one.
  void bind(const api::PodPtr& pod, const Filters& filters, const NodeInfo& node,
            const api::PodPtr& placeholder = nullptr);
  Failure diagnose(const api::PodPtr& pod, const Filters& filters);
  void mark_unschedulable(const api::PodPtr& pod, const Failure& failure);

 private:
  bool fits_where_nominated(const Filters& filters, const NodeInfo& node) const;
  std::optional<std::size_t> lack_of(const api::PodPtr& pod, const Diagnosis& diagnosis) const;
  void deallocate_claims(const Filters& filters, bool one_is_in_the_way);
  void preempt(const api::PodPtr& pod, const Filters& filters, Failure& failure);
  std::optional<cache::Cause::Kind> why_it_may_not_preempt(const Filters& filters);
  bool nomination_stands(const api::Pod& pod);
  void evict(const NodeVictims& victims, const api::PodPtr& preemptor);

  PodPass& pass_;
  cache::NodeState& nodes_;
  // Set while unqueued pods are tried.
  // Failures by the hash of the shape and the claims. Valid while the cluster's revision stays at `failed_at_`.
  std::unordered_map<std::size_t, Failure> failures_;
  std::uint64_t failed_at_ = 0;
};

// Whether a binding that has not been sent yet is still right: its node is there, would have the pod and has not been
// overcommitted meanwhile, and the pod's Workload holds quota.
bool still_stands(const cache::NodeState& state, const Binding& binding);

}  // namespace berth::scheduler
