#include "scheduler/gangs/fit_error.h"

#include <algorithm>

#include "scheduler/gangs/empty_nodes.h"
#include "scheduler/plugins/filters/pod_affinity.h"

namespace berth::scheduler {

namespace {

bool reaches_further(const api::AffinityTerm& term) {
  using enum api::AffinityTerm::Role;
  return term.role == Attracts || (term.role == Repels && term.topology_key != api::label::hostname);
}

}  // namespace

bool is_judged_node_by_node(const api::Pod& pod) {
  const api::PodRules& rules = pod.rules();
  return rules.claims.empty() && std::ranges::none_of(rules.spread, &api::SpreadConstraint::required) &&
         std::ranges::none_of(rules.affinity, reaches_further);
}

PodSetFitError PodSetFitError::refused(const cache::PodSetShape& set, const PreFilterError& refusal) {
  return {.set = &set,
          .cause = {.kind = cache::Cause::Kind::PodSetRefused, .subject = set.name, .detail = refusal.message},
          .retry_on = refusal.retry_on,
          .unresolvable = true};
}

PodSetFitError PodSetFitError::short_of(const cache::PodSetShape& set, std::int64_t fitted, cache::Cause cause,
                                        const Diagnosis& diagnosis) {
  PodSetFitError error = unworded(set, fitted, diagnosis);
  error.cause = std::move(cause);
  error.cause.subject = set.name;
  error.cause.needed = set.count;
  error.cause.free = fitted;
  error.cause.parts = diagnosis.causes(Diagnosis::Order::WithoutCounts);
  error.retry_on = diagnosis.retry_on();
  return error;
}

PodSetFitError PodSetFitError::unworded(const cache::PodSetShape& set, std::int64_t fitted,
                                        const Diagnosis& diagnosis) {
  const bool minds_only_its_rules = set.pod->rules().claims.empty() && !diagnosis.has(PodAffinityFilter::shunned) &&
                                    !diagnosis.retry_on().intersects(ClusterEvent::Claims);
  return {.set = &set,
          .fitted = fitted,
          .retry_on = diagnosis.retry_on() | cache::node_local_events,
          .node_by_node = minds_only_its_rules && is_judged_node_by_node(*set.pod),
          .node_by_node_but_for_selected = minds_only_its_rules};
}

void PodSetFitError::mark_short_of_room(std::int64_t most) {
  if (node_by_node || !node_by_node_but_for_selected ||
      std::ranges::any_of(set->pod->rules().affinity, reaches_further))
    return;
  fitted = most;
  node_by_node = true;
  retry_on = retry_on.without(ClusterEvent::PodAdded);
}

void PodSetFitError::mark_unresolvable(std::int64_t most) {
  unresolvable = true;
  retry_on = ClusterEvent::NodeChanged;
  if (!cause.has(cache::Cause::Kind::NoNodes)) cause.parts.push_back(too_few_nodes(most));
}

}  // namespace berth::scheduler
