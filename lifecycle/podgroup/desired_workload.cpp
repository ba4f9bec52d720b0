#include "lifecycle/podgroup/desired_workload.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "api/keys.h"
#include "api/kinds/job.h"

namespace berth::lifecycle {
namespace {

using api::GatedPod;

constexpr std::size_t most_roles = 18;

std::unexpected<GroupError> malformed(std::string message) {
  return std::unexpected(GroupError{.message = std::move(message)});
}

std::string label_path(const Name& key) { return fmt::format("metadata.labels[{}]", key.str()); }
std::string annotation_path(const Name& key) { return fmt::format("metadata.annotations[{}]", key.str()); }

std::string disagreement(const GatedPod& one, const GatedPod& other, std::string_view path) {
  return fmt::format("{}: pods {} and {} of one group differ in it", path, one.meta.key.name.str(),
                     other.meta.key.name.str());
}

std::optional<std::string> problem_of_member(const GatedPod& pod, const GatedPod& first) {
  const auto in_pod = [&](std::string_view path, std::string_view problem) {
    return fmt::format("{}: in pod {} it must be {}", path, pod.meta.key.name.str(), problem);
  };
  if (!pod.problem.empty()) return fmt::format("pod {}: {}", pod.meta.key.name.str(), pod.problem.str());
  if (!pod.group_size) return in_pod(annotation_path(api::annotation::group_size), "a whole number above 0");
  if (!api::is_dns_label(pod.role.str())) return in_pod(annotation_path(api::annotation::role), "a DNS label");
  const Name* index = pod.meta.labels.find(api::label::group_pod_index);
  if (index != nullptr && index->str() != "0" &&
      api::parse_positive(index->str()).value_or(*pod.group_size) >= *pod.group_size) {
    return in_pod(label_path(api::label::group_pod_index), "a whole number below the group's size");
  }
  if (pod.group_size != first.group_size) return disagreement(first, pod, annotation_path(api::annotation::group_size));
  if (pod.queue() != first.queue()) return disagreement(first, pod, label_path(api::label::queue_name));
  return std::nullopt;
}

DesiredWorkload::DesiredPodSet modelled_on(const GatedPodPtr& pod, const Name& name) {
  return {.name = name, .count = 1, .model = pod, .labels = pod->meta.labels, .claims = pod->claims};
}

void widen(DesiredWorkload::DesiredPodSet& pod_set, const GatedPod& pod) {
  ++pod_set.count;
  api::Labels shared;
  for (const auto& [key, value] : pod_set.labels) {
    if (const Name* other = pod.meta.labels.find(key); other != nullptr && *other == value) shared[key] = value;
  }
  pod_set.labels = std::move(shared);
  std::erase_if(pod_set.claims, [&](const Name& claim) { return std::ranges::count(pod.claims, claim) == 0; });
}

// This function and the next add one pod to `desired`, and return what is wrong with the pod, if anything.

std::optional<std::string> add_to_role(DesiredWorkload& desired, const GatedPodPtr& pod) {
  const auto role = std::ranges::find(desired.pod_sets, pod->role, &DesiredWorkload::DesiredPodSet::name);
  if (role != desired.pod_sets.end()) {
    if (role->model->requests != pod->requests) {
      return disagreement(*role->model, *pod, "spec.containers[].resources.requests") + ", but have the same role";
    }
    widen(*role, *pod);
  } else if (desired.pod_sets.size() < most_roles) {
    desired.pod_sets.push_back(modelled_on(pod, pod->role));
  } else {
    return fmt::format("{}: a group's pods may have at most {} shapes", annotation_path(api::annotation::role),
                       most_roles);
  }
  return std::nullopt;
}

std::optional<std::string> add_terms(DesiredWorkload& desired, const GatedPod& pod, const std::vector<Name>& keys) {
  if (desired.gated_by.empty()) desired.gated_by = pod.gated_by;
  if (desired.pod_priority_class.empty()) desired.pod_priority_class = pod.priority_class;
  for (const Name& key : keys) {
    const Name* value = pod.meta.labels.find(key);
    if (value == nullptr) continue;
    if (const Name* known = desired.labels.find(key); known != nullptr && *known != *value) {
      return fmt::format("{}: pod {} differs in it from others of its group", label_path(key), pod.meta.key.name.str());
    }
    desired.labels[key] = *value;
  }
  return std::nullopt;
}

std::expected<DesiredWorkload, GroupError> gather(std::vector<GatedPodPtr> pods, const config::Configuration& config) {
  std::vector<Name> keys{api::label::queue_name, api::label::priority_class, api::label::max_exec_time};
  keys.insert(keys.end(), config.label_keys_to_copy.begin(), config.label_keys_to_copy.end());
  DesiredWorkload desired;
  for (const GatedPodPtr& pod : pods) {
    if (auto problem = add_to_role(desired, pod)) return malformed(std::move(*problem));
    if (auto problem = add_terms(desired, *pod, keys)) return malformed(std::move(*problem));
  }
  std::ranges::sort(desired.pod_sets, {}, &DesiredWorkload::DesiredPodSet::name);
  desired.pods = std::move(pods);
  return desired;
}

// For fast admission: the Workload is made from the first pod, and sized for the whole group.
std::expected<DesiredWorkload, GroupError> gather_ahead(std::vector<GatedPodPtr> pods,
                                                        const config::Configuration& config) {
  const GatedPodPtr first = pods.front();
  std::erase_if(pods, [&](const GatedPodPtr& pod) { return pod->role != first->role; });
  auto desired = gather(std::move(pods), config);
  if (!desired) return desired;
  DesiredWorkload::DesiredPodSet& only = desired->pod_sets.front();
  if (only.count == 1 && first->group_size > 1) only.claims.clear();
  only.count = first->group_size.value();
  return desired;
}

std::expected<DesiredWorkload, GroupError> of_plain_group(std::vector<GatedPodPtr> pods, const GroupInputs& in) {
  const GatedPod& first = *pods.front();
  const auto size = static_cast<std::size_t>(first.group_size.value_or(1));
  // Once the Workload exists, an excess pod is going to be deleted, so an error in that pod must not hold up the
  // others.
  if (in.workload != nullptr && pods.size() > size) pods.resize(size);
  for (const GatedPodPtr& pod : pods) {
    if (auto problem = problem_of_member(*pod, first)) return malformed(std::move(*problem));
  }
  if (pods.size() > size) pods.resize(size);
  if (first.fast_admission) return gather_ahead(std::move(pods), in.config);
  if (pods.size() == size) return gather(std::move(pods), in.config);
  return std::unexpected(
      GroupError{true, fmt::format("Pod group {} has {} of the {} pods that {} announces", first.group.str(),
                                   pods.size(), size, api::annotation::group_size.str())});
}

std::expected<DesiredWorkload, GroupError> of_lone_pod(const GatedPodPtr& pod) {
  if (!pod->problem.empty()) return malformed(pod->problem.string());
  return DesiredWorkload{.pod_sets = {modelled_on(pod, api::pod_set_name::main)},
                         .pods = {pod},
                         .labels = pod->meta.labels,
                         .gated_by = pod->gated_by,
                         .pod_priority_class = pod->priority_class};
}

std::expected<DesiredWorkload, GroupError> of_parent(const api::PodParent& parent) {
  if (!parent.problem.empty()) return malformed(parent.problem.string());
  DesiredWorkload desired{.labels = parent.meta.labels, .gated_by = parent.gated_by};
  for (const api::PodParent::ParentPodSet& role : parent.roles) {
    desired.pod_sets.push_back({.name = role.name, .count = role.count});
    if (desired.pod_priority_class.empty()) desired.pod_priority_class = role.pod->priority_class;
  }
  return desired;
}

Drift drift_of_template(const api::PodTemplate& wanted, const api::PodTemplate& queued) {
  const bool same_shape = wanted.pod.requests == queued.pod.requests &&
                          wanted.node_selection_hash == queued.node_selection_hash &&
                          wanted.pod.scheduler_name == queued.pod.scheduler_name;
  if (!same_shape) return Drift::Shape;
  return wanted.runs_the_same(queued) ? Drift::None : Drift::Details;
}

// Only a plan goes by the marks.
Drift drift_of_marks(const api::OperatorMarks& marks, const api::PodTemplate& own, const api::PodTemplate& queued,
                     const config::Configuration& config) {
  if (own.pod.scheduler_name != config.scheduler.name) return Drift::None;
  const auto is_withdrawn = [&](const Name& key) {
    return queued.info.annotations.contains(key) && !marks.annotations.contains(key) &&
           !own.info.annotations.contains(key);
  };
  const bool same = marks.are_in(queued.info) && !is_withdrawn(api::annotation::lws_exclusive) &&
                    !is_withdrawn(api::annotation::lws_subgroup_exclusive);
  return same ? Drift::None : Drift::Details;
}

// Node selectors are compared only for a lone pod, which may gain some while it is gated. In a group they are part of
// the role hash.
Drift drift_of_model(const GatedPod& model, const api::PodTemplate& queued, GroupKind kind) {
  const bool same_shape = model.requests == queued.pod.requests && model.scheduler_name == queued.pod.scheduler_name &&
                          (kind == GroupKind::Plain || model.node_selection_hash == queued.node_selection_hash);
  return same_shape ? Drift::None : Drift::Shape;
}

}  // namespace

std::expected<DesiredWorkload, GroupError> desired_workload_of(const GroupInputs& in, const GroupPods& group_pods) {
  if (in.kind == GroupKind::Set) return of_parent(*in.parent);
  std::vector<GatedPodPtr> pods;
  for (const GroupPod& member : group_pods.members()) {
    if (member.state == GroupPod::State::Gated) pods.push_back(member.pod);
  }
  if (pods.empty()) return std::unexpected(GroupError{.incomplete = true});
  return in.kind == GroupKind::Lone ? of_lone_pod(pods.front()) : of_plain_group(std::move(pods), in);
}

Drift drift_from(const DesiredWorkload& desired, const GroupInputs& in) {
  const api::Workload& workload = *in.workload;
  if (desired.pod_sets.size() != workload.pod_sets.size()) return Drift::Shape;
  const auto limit = api::parse_positive(desired.labels.get(api::label::max_exec_time).str());
  Drift drift = limit == workload.max_execution_seconds ? Drift::None : Drift::Extent;
  for (std::size_t i = 0; i < workload.pod_sets.size(); ++i) {
    const DesiredWorkload::DesiredPodSet& wanted = desired.pod_sets[i];
    const api::PodSet& queued = workload.pod_sets[i];
    if (wanted.count != queued.count) drift = std::max(drift, Drift::Extent);
    if (wanted.name != queued.name) return Drift::Shape;
    if (wanted.model) {
      drift = std::max(drift, drift_of_model(*wanted.model, *queued.pod_template, in.kind));
      continue;
    }
    const api::PodTemplate& own = *in.parent->roles[i].pod;
    drift = std::max({drift, drift_of_template(own, *queued.pod_template),
                      drift_of_marks(in.parent->marks(in.index, wanted.name), own, *queued.pod_template, in.config)});
  }
  return drift;
}

}  // namespace berth::lifecycle
