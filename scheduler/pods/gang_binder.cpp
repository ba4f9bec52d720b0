#include "scheduler/pods/gang_binder.h"

#include <algorithm>
#include <utility>

#include "api/core/pod_shape.h"
#include "scheduler/gangs/own_claims.h"
#include "scheduler/gangs/rank_assignment.h"
#include "scheduler/pods/native_gang.h"

namespace berth::scheduler {
namespace {

using cache::Cause;
using Failure = PodScheduler::Failure;

Failure gang_lacks_room(const api::Pod& pod, const cache::Shortage& shortage) {
  return Failure::of({.kind = shortage.awaits_nodes ? Cause::Kind::WorkloadAwaitsNodes : Cause::Kind::WorkloadLacksRoom,
                      .subject = pod.workload,
                      .parts = {shortage.cause}});
}

// A gang starts whole. While nodes are being added, so does a pod set that comes after the others.
bool must_await_the_rest(const cache::Gang& gang, const cache::GangPodSet* set) {
  if (!gang.shortage) return false;
  return !gang.has_started() || (gang.shortage->awaits_nodes && set != nullptr && set->live == 0 && set->missing() > 0);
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

bool outgrows(const api::Pod& pod, const cache::GangPodSet& set) {
  return set.subgroup_labels.empty() ? api::asks_for_more(pod, *set.shape)
                                     : api::asks_for_more(set.generalize(pod, *set.shape), *set.shape);
}

// The entry of the pod's `resourceClaims` whose claim is not the one that was planned and charged. Empty if there is
// none.
Name changed_claim(const cache::DeviceNeeds& real, const cache::GangPodSet* set) {
  if (set == nullptr || !set->shape) return {};
  const std::vector<api::PodResourceClaim>& planned = set->shape->rules().resource_claims;
  for (const cache::DeviceNeeds::Need& need : real.unallocated) {
    const auto entry = std::ranges::find(planned, need.name, &api::PodResourceClaim::name);
    if (entry != planned.end() && entry->spec && entry->spec->requests != need.matcher->spec->requests)
      return need.name;
  }
  return {};
}

bool is_confined(const cache::GangPodSet* set) {
  return set != nullptr && set->topology && set->topology->request.is_strict();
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
  pass_.place_for(gang);
  cache::GangPodSet* set = nodes_.gangs().set_for(*gang, *pod);
  // The room may be lacking only for the template, to which a webhook adds what the nodes call for.
  const bool is_short = gang->shortage && set != nullptr && set->missing() > 0;
  if (is_short && !api::further_tolerations(*pod, *set->shape).empty() && adopt_shape(*gang, *set, pod)) return false;
  if (must_await_the_rest(*gang, set) && !std::exchange(gang->shortage->starts_in_stages, false)) {
    if (gang->shortage->awaits_nodes) gang->shortage->last_turned_away = pass_.now.monotonic;
    return wait(gang_lacks_room(*pod, *gang->shortage));
  }
  if (!gang->has_started()) {
    if (const auto failure = NativeGang(pass_, pods_, pod).why_incomplete()) return wait(*failure);
  }

  const api::PodPtr wary = api::avoiding(pod, nodes_.failures().barred_for(gang->workload));
  const Filters filters(nodes_, *wary);
  if (const Name claim = changed_claim(filters.cycle_state().devices.needs(), set); !claim.empty()) {
    const Failure failure = Failure::of({.kind = Cause::Kind::ClaimsDiffer, .subject = pod->workload, .object = claim},
                                        waiting_reason::admission);
    pass_.decisions.lost_rooms.push_back({gang->workload, failure.why->message()});
    return wait(failure);
  }
  if (set != nullptr && !set->placeholders.empty() && !filters.pre_filter_error()) {
    if (outgrows(*pod, *set) && adopt_shape(*gang, *set, pod)) return false;
    if (awaits_its_rank(*set, *pod, nodes_.cluster())) return wait(behind_predecessor(*pod));
    if (take_placeholder(*set, pod, filters)) return true;
    // The rules of one pod of a subgroup may not suit the others, so there they are adopted only as a last resort.
    if (!set->subgroup_labels.empty() && bind_anywhere(set, wary, filters)) return false;
    if (adopt_shape(*gang, *set, pod, /*with_its_rules=*/true)) return false;
    for (const NodeId node : set->placeholders) nodes_.gangs().mark_for_recheck(node);
  }
  bind_elsewhere(*gang, set, wary, filters);
  return false;
}

// Has the pod set planned again for pods like this real one, which then gets another turn.
bool GangBinder::adopt_shape(cache::Gang& gang, cache::GangPodSet& set, const api::PodPtr& pod, bool with_its_rules) {
  const api::Pod shape = with_claims_of(*set.shape, with_its_rules ? *pod : set.generalize(*pod, *set.shape));
  if (!nodes_.gangs().adopt_shape(gang, set, shape)) return false;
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
  pods_.bind(pod, filters, cluster[*found], set.shape);
  return true;
}

bool GangBinder::bind_anywhere(const cache::GangPodSet* set, const api::PodPtr& pod, const Filters& filters) {
  if (is_confined(set)) return false;
  // Unlike a place that is held already, a new one must not be on a reserved node.
  const api::PodPtr wary = obeying_reservations(pod, pass_.handle.reserved);
  const NodeInfo* node = pods_.find_node(wary, Filters(nodes_, *wary), pass_.handle.config.queued_scoring);
  if (node != nullptr) pods_.bind(pod, filters, *node);
  return node != nullptr;
}

// For a pod that no placeholder will do for. `set` is null if the gang has no pod set of that name.
void GangBinder::bind_elsewhere(const cache::Gang& gang, const cache::GangPodSet* set, const api::PodPtr& pod,
                                const Filters& filters) {
  const bool none_is_left = set != nullptr && set->placeholders.empty() && !filters.pre_filter_error();
  if (none_is_left && set->missing() > 0 && gang.shortage)
    return pods_.mark_unschedulable(pod, gang_lacks_room(*pod, *gang.shortage));
  if (bind_anywhere(set, pod, filters)) return;

  const api::PodPtr wary = obeying_reservations(pod, pass_.handle.reserved);
  Failure failure = pods_.diagnose(wary, Filters(nodes_, *wary));
  const ClusterEvents retry_on = failure.retry_on;
  if (none_is_left && set->live < set->count) {
    failure = behind_predecessor(*pod);
  } else if (is_confined(set) && !filters.pre_filter_error()) {
    failure = Failure::of({.kind = Cause::Kind::NoPlaceholderInTopology, .subject = pod->workload});
  }
  failure.retry_on = retry_on;
  pods_.mark_unschedulable(pod, failure);
}

}  // namespace berth::scheduler
