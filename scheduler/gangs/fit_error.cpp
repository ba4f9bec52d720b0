#include "scheduler/gangs/fit_error.h"

#include <fmt/core.h>

#include <algorithm>

#include "scheduler/gangs/empty_nodes.h"
#include "scheduler/plugins/filters/pod_affinity.h"

namespace berth::scheduler {

bool is_judged_node_by_node(const api::Pod& pod) {
  using enum api::AffinityTerm::Role;
  const api::PodRules& rules = pod.rules();
  const auto reaches_further = [](const api::AffinityTerm& term) {
    return term.role == Attracts || (term.role == Repels && term.topology_key != api::label::hostname);
  };
  return rules.claims.empty() && std::ranges::none_of(rules.spread, &api::SpreadConstraint::required) &&
         std::ranges::none_of(rules.affinity, reaches_further);
}

Miss Miss::refused(const cache::PodSetShape& set, const Refusal& refusal) {
  return {.set = &set,
          .message = fmt::format("pod set {}: {}", set.name.str(), refusal.message),
          .wake_on = refusal.wake_on,
          .hopeless = true};
}

Miss Miss::short_of(const cache::PodSetShape& set, std::int64_t fitted, std::string_view how_many,
                    const Diagnosis& diagnosis) {
  Miss miss = unworded(set, fitted, diagnosis);
  miss.message = fmt::format("pod set {}: {}. For the next one, {}", set.name.str(), how_many,
                             diagnosis.message(Diagnosis::Order::WithoutCounts));
  miss.wake_on = diagnosis.wake_on();
  return miss;
}

Miss Miss::unworded(const cache::PodSetShape& set, std::int64_t fitted, const Diagnosis& diagnosis) {
  return {.set = &set,
          .fitted = fitted,
          .wake_on = diagnosis.wake_on() | cache::local_changes,
          .node_by_node = is_judged_node_by_node(*set.pod) && !diagnosis.has(PodAffinityFilter::shunned)};
}

void Miss::mark_hopeless(std::int64_t most) {
  hopeless = true;
  wake_on = Change::Node;
  if (message.ends_with('.')) message += ' ' + describe_too_few(most);
}

}  // namespace berth::scheduler
