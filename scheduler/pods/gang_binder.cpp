#include "scheduler/pods/gang_binder.h"

#include <algorithm>

#include "api/core/pod_shape.h"
#include "scheduler/gangs/own_claims.h"
#include "scheduler/gangs/rank_assignment.h"

namespace berth::scheduler {
namespace {

using cache::Cause;
using Failure = PodScheduler::Failure;

Failure gang_lacks_room(const api::Pod& pod, const cache::Shortage& shortage) {
  return Failure::of({.kind = Cause::Kind::WorkloadLacksRoom, .subject = pod.workload, .parts = {shortage.cause}});
}

Failure behind_predecessor(const api::Pod& pod) {
  return Failure::of({.kind = Cause::Kind::PredecessorTerminating, .subject = pod.workload},
                     waiting_reason::predecessor);
}

// Whether the placeholder for the pod's rank is about to be held again. Taking another rank's would tear a slice apart.
bool awaits_its_rank(const cache::GangPodSet& set, const api::Pod& pod, const cache::Cluster& cluster) {
  if (!set.topology || set.topology->request.slices.empty() || (set.terminating == 0 && set.missing() == 0))
    return false;
  const auto domain = RankDomain::of(set, pod);
  return domain && std::ranges::none_of(set.placeholders, [&](NodeId node) { return domain->is_on(cluster[node]); });
}

// With `claimQueuedPods` off, `simulate` places kube-scheduler's pods too, and kube-scheduler does not pack.
config::NodeScoring scoring_for(const api::Pod& pod, const config::SchedulerOptions& config) {
  return config.claim_queued_pods || pod.scheduler_name == config.name ? config.queued_scoring
                                                                       : config.unqueued_scoring;
}

}  // namespace

bool GangBinder::bind_next() {
  const api::PodPtr pod = nodes_.scheduling_queue().pop(cache::SchedulingQueue::Lane::Members);
  const auto wait = [&](const Failure& failure) {
    pods_.mark_unschedulable(pod, failure);
    return false;
  };
  ++pass_.effort;
  cache::Gang* gang = nodes_.gangs().find({pod->meta.key.ns, pod->workload});
  if (gang == nullptr)
    return wait(
        Failure::of({.kind = Cause::Kind::WorkloadLacksQuota, .subject = pod->workload}, waiting_reason::admission));
  if (!gang->placed) {
    pods_.schedule(pod, scoring_for(*pod, pass_.handle.config));
    return false;
  }
  // A gang starts whole.
  if (gang->shortage && !gang->has_started()) return wait(gang_lacks_room(*pod, *gang->shortage));

  const Filters filters(nodes_, *pod);
  cache::GangPodSet* set = gang->find(pod->pod_set);
  if (set != nullptr && !set->placeholders.empty() && !filters.pre_filter_error()) {
    if (api::asks_for_more(*pod, *set->shape) && adopt_shape(*gang, *set, pod)) return false;
    if (awaits_its_rank(*set, *pod, nodes_.cluster())) return wait(behind_predecessor(*pod));
    if (take_placeholder(*set, pod, filters)) return true;
    if (adopt_shape(*gang, *set, pod)) return false;
    for (const NodeId node : set->placeholders) nodes_.gangs().mark_for_recheck(node);
  }
  bind_elsewhere(*gang, set, pod, filters);
  return false;
}

// Has the pod set planned again for pods like this real one, which then gets another turn.
bool GangBinder::adopt_shape(cache::Gang& gang, cache::GangPodSet& set, const api::PodPtr& pod) {
  if (!nodes_.gangs().adopt_shape(gang, set, with_claims_of(*set.shape, *pod))) return false;
  nodes_.scheduling_queue().activate(pod->meta.key);
  return true;
}

bool GangBinder::take_placeholder(const cache::GangPodSet& set, const api::PodPtr& pod, const Filters& filters) {
  pass_.effort += PodPass::effort_of_a_search;
  const cache::Cluster& cluster = nodes_.cluster();
  const auto will_do = [&](NodeId node) { return filters.check_placeholder(set.shape, cluster[node]) == passes; };
  const auto none = set.placeholders.rend();
  auto found = none;
  if (const auto domain = RankDomain::of(set, *pod)) {
    found = std::find_if(set.placeholders.rbegin(), none,
                         [&](NodeId node) { return domain->is_on(cluster[node]) && will_do(node); });
  }
  if (found == none) found = std::find_if(set.placeholders.rbegin(), none, will_do);
  if (found == none) return false;
  pods_.bind(pod, filters, cluster[*found]);
  return true;
}

// For a pod that no placeholder will do for. `set` is null if the gang has no pod set of that name.
void GangBinder::bind_elsewhere(const cache::Gang& gang, const cache::GangPodSet* set, const api::PodPtr& pod,
                                const Filters& filters) {
  const bool none_is_left = set != nullptr && set->placeholders.empty() && !filters.pre_filter_error();
  if (none_is_left && set->missing() > 0 && gang.shortage)
    return pods_.mark_unschedulable(pod, gang_lacks_room(*pod, *gang.shortage));
  const bool is_confined = set != nullptr && set->topology && set->topology->request.is_strict();
  if (const NodeInfo* node = is_confined ? nullptr : pods_.find_node(pod, filters, pass_.handle.config.queued_scoring))
    return pods_.bind(pod, filters, *node);

  Failure failure = pods_.diagnose(pod, filters);
  const ClusterEvents retry_on = failure.retry_on;
  if (none_is_left && set->live < set->count) {
    failure = behind_predecessor(*pod);
  } else if (is_confined && !filters.pre_filter_error()) {
    failure = Failure::of({.kind = Cause::Kind::NoPlaceholderInTopology, .subject = pod->workload});
  }
  failure.retry_on = retry_on;
  pods_.mark_unschedulable(pod, failure);
}

}  // namespace berth::scheduler
