// How a Batch gives a Workload's pods the places that are held for them.

#include <fmt/core.h>

#include <algorithm>

#include "scheduler/framework/filters.h"
#include "scheduler/gangs/own_claims.h"
#include "scheduler/gangs/rank_assignment.h"
#include "scheduler/pods/batch.h"

namespace berth::scheduler {
namespace {

// Whether a real pod may not fit where its template does. What it always gains, such as labels, is no mismatch.
bool asks_for_more(const api::Pod& pod, const api::Pod& shape) {
  const api::PodRules& real = pod.rules();
  const api::PodRules& planned = shape.rules();
  const auto grew = [&](const api::Resources::Entry& request) {
    return request.second > shape.requests.get(request.first);
  };
  return std::ranges::any_of(pod.requests, grew) || !api::has_all(shape.node_selector, pod.node_selector) ||
         real.node_affinity != planned.node_affinity || real.ports != planned.ports ||
         real.affinity.size() > planned.affinity.size() || real.spread.size() > planned.spread.size() ||
         real.disks.size() > planned.disks.size();
}

PendingPod short_of_room(const api::PodPtr& pod, const cache::Shortage& shortage) {
  return {.pod = pod, .message = fmt::format("Workload {} lacks room: {}", pod->workload.str(), shortage.message)};
}

PendingPod awaiting(const api::PodPtr& pod, std::string_view reason, const std::string& message) {
  return {.pod = pod, .reason = reason, .message = message};
}

PendingPod behind_predecessor(const api::PodPtr& pod) {
  return awaiting(pod, waiting_reason::predecessor,
                  fmt::format("A terminating pod of Workload {} is still in its place.", pod->workload.str()));
}

// Another rank's place would tear its slice apart, and its own is about to be held again.
bool awaits_its_rank(const cache::GangPodSet& set, const api::Pod& pod, const cache::Cluster& cluster) {
  if (!set.topology || set.topology->request.slices.empty() || (set.terminating == 0 && set.missing() == 0))
    return false;
  const auto slot = RankDomain::of(set, pod);
  return slot && std::ranges::none_of(set.placeholders, [&](NodeId node) { return slot->is_on(cluster[node]); });
}

}  // namespace

bool Batch::serve_member(const api::PodPtr& pod) {
  ++effort_;
  cache::Gang* gang = state_.gangs().find({pod->meta.key.ns, pod->workload});
  if (gang == nullptr) {
    park({awaiting(pod, waiting_reason::admission, fmt::format("Workload {} holds no quota.", pod->workload.str()))});
    return false;
  }
  if (!gang->placed) {
    place(pod, config_.queued_scoring);
    return false;
  }
  // A gang starts whole.
  if (gang->shortage && !gang->has_started()) {
    park({short_of_room(pod, *gang->shortage)});
    return false;
  }

  const Filters filters(state_, *pod);
  cache::GangPodSet* set = gang->find(pod->pod_set);
  if (set != nullptr && !set->placeholders.empty() && !filters.pre_filter_error()) {
    if (asks_for_more(*pod, *set->shape) && reshape(*gang, *set, pod)) return false;
    if (awaits_its_rank(*set, *pod, state_.cluster())) {
      park({behind_predecessor(pod)});
      return false;
    }
    if (take_placeholder(*set, pod, filters)) return true;
    if (reshape(*gang, *set, pod)) return false;
    for (const NodeId node : set->placeholders) state_.gangs().mark_for_recheck(node);
  }
  serve_without_placeholder(*gang, set, pod, filters);
  return false;
}

// The pod gets another turn once the room has been planned again.
bool Batch::reshape(cache::Gang& gang, cache::GangPodSet& set, const api::PodPtr& pod) {
  if (!state_.gangs().adopt_shape(gang, set, with_claims_of(*set.shape, *pod))) return false;
  state_.scheduling_queue().activate(pod->meta.key);
  return true;
}

bool Batch::take_placeholder(const cache::GangPodSet& set, const api::PodPtr& pod, const Filters& filters) {
  effort_ += effort_of_a_search;
  const cache::Cluster& cluster = state_.cluster();
  const auto will_do = [&](NodeId node) { return filters.check_placeholder(set.shape, cluster[node]) == passes; };
  auto place = set.placeholders.rend();
  if (const auto slot = RankDomain::of(set, *pod)) {
    place = std::find_if(set.placeholders.rbegin(), place,
                         [&](NodeId node) { return slot->is_on(cluster[node]) && will_do(node); });
  }
  if (place == set.placeholders.rend()) place = std::find_if(set.placeholders.rbegin(), place, will_do);
  if (place == set.placeholders.rend()) return false;
  bind(pod, filters, cluster[*place]);
  return true;
}

void Batch::serve_without_placeholder(const cache::Gang& gang, const cache::GangPodSet* set, const api::PodPtr& pod,
                                      const Filters& filters) {
  const bool placeless = set != nullptr && set->placeholders.empty() && !filters.pre_filter_error();
  if (placeless && set->missing() > 0 && gang.shortage) {
    park({short_of_room(pod, *gang.shortage)});
    return;
  }
  const bool confined = set != nullptr && set->topology && set->topology->request.is_strict();
  if (const NodeInfo* node = confined ? nullptr : find_node(pod, filters, config_.queued_scoring)) {
    bind(pod, filters, *node);
    return;
  }
  Failure failure = diagnose(pod, filters);
  if (confined && !filters.pre_filter_error()) {
    failure.notice.message = fmt::format(
        "Workload {} holds no place within its required topology that would take this pod.", pod->workload.str());
  }
  if (placeless && set->live < set->count) failure.notice = behind_predecessor(pod);
  park(std::move(failure));
}

}  // namespace berth::scheduler
