#include "scheduler/framework/filters.h"

#include <fmt/core.h>

#include "scheduler/plugins/volume_claims.h"

namespace berth::scheduler {
namespace {

constexpr Reason refused{"node(s) were not tried"};

Subject subject_of(cache::NodeState& state, const api::Pod& pod, std::optional<Refusal>& refusal) {
  Subject subject{.state = state, .pod = pod};
  if (!pod.problem.empty()) {
    refusal = {.message = fmt::format("Berth cannot read this pod: {}.", pod.problem.str())};
  } else if (pod.has_resource_claims()) {
    refusal = {.message = "Berth cannot allocate devices for resourceClaims: leave this pod to the default scheduler."};
  } else if (auto claims = claims_of(pod, state.catalog())) {
    subject.claims = *std::move(claims);
  } else {
    refusal = std::move(claims).error();
  }
  return subject;
}

}  // namespace

Filters::Filters(cache::NodeState& state, const api::Pod& pod)
    : subject_(subject_of(state, pod, refusal_)), local_(pod), wide_(subject_) {}

Rejection Filters::check_held(const NodeInfo& node) const {
  if (refusal_) return &refused;
  const Rejection rejection = local_.check(node);
  return rejection == passes ? wide_.check(node) : rejection;
}

Rejection Filters::check_place(const api::PodPtr& place, const NodeInfo& node) const {
  cache::Trial trial(subject_.state.cluster());
  trial.remove_pod(place, node.id);
  return check_held(node);
}

// Between Workloads, the priority of their pods counts for nothing.
bool Filters::leaves_room_for(const api::Pod& nominee) const {
  const api::Pod& pod = subject_.pod;
  const bool binds = nominee.priority >= pod.priority || (!nominee.workload.empty() && !pod.workload.empty());
  return binds && nominee.meta.key != pod.meta.key;
}

void Filters::add_nominees(const NodeInfo& node, cache::Trial& trial) const {
  for (const api::PodPtr& nominee : node.nominees) {
    if (leaves_room_for(*nominee)) trial.add_pod(nominee, node.id);
  }
}

// Without the nominees too, so that no affinity rests on a pod that may end up elsewhere.
Rejection Filters::check(const NodeInfo& node) const {
  const Rejection rejection = check_held(node);
  if (rejection != passes || node.nominees.empty()) return rejection;
  cache::Trial trial(subject_.state.cluster());
  add_nominees(node, trial);
  return check_held(node);
}

Rejection Filters::explain(const NodeInfo& node, Diagnosis& diagnosis) const {
  const Rejection rejection = local_.explain(node, diagnosis);
  return rejection == passes ? wide_.explain(node, diagnosis) : rejection;
}

}  // namespace berth::scheduler
