#include "scheduler/admission/suitability.h"

#include <algorithm>

#include "api/core/pod_shape.h"

namespace berth::scheduler {
namespace {

// Tests only the label keys that the flavor sets. On any other key its nodes may well match.
bool matches_where_defined(const api::NodeSelectorTerm& term, const api::Labels& labels) {
  return std::ranges::all_of(
      term.labels, [&](const api::Requirement& rule) { return !labels.contains(rule.key) || rule.matches(labels); });
}

}  // namespace

std::optional<cache::Cause> mismatch(const api::PodTemplate& pod, const api::ResourceFlavor& flavor) {
  const Name& name = flavor.meta.key.name;
  for (const api::Taint& taint : flavor.spec.node_taints) {
    if (taint.effect != api::TaintEffect::PreferNoSchedule && !api::is_tolerated(taint, pod.info.tolerations) &&
        !api::is_tolerated(taint, flavor.spec.tolerations)) {
      return cache::Cause{.kind = cache::Cause::Kind::UntoleratedTaint, .flavor = name, .detail = taint.string()};
    }
  }
  const api::Labels& labels = flavor.spec.node_labels;
  const api::NodeSelector* affinity = pod.pod.required_node_affinity();
  const auto matches = [&](const api::NodeSelectorTerm& term) { return matches_where_defined(term, labels); };
  if (api::contradict(pod.info.node_selector, labels) ||
      (affinity != nullptr && !affinity->terms.empty() && std::ranges::none_of(affinity->terms, matches))) {
    return cache::Cause{.kind = cache::Cause::Kind::NodeAffinityMismatch, .flavor = name};
  }
  return std::nullopt;
}

std::optional<cache::Cause> clash(const api::ResourceFlavor& chosen, const api::ResourceFlavor& flavor) {
  if (!api::contradict(chosen.spec.node_labels, flavor.spec.node_labels)) return std::nullopt;
  return cache::Cause{
      .kind = cache::Cause::Kind::FlavorsClash, .flavor = flavor.meta.key.name, .subject = chosen.meta.key.name};
}

}  // namespace berth::scheduler
