#include "scheduler/gangs/controller_labels.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>
#include <string>

#include "api/keys.h"
#include "api/kueue/pod_parent.h"
#include "cache/nodes/plan.h"

namespace berth::scheduler {
namespace {

namespace key {
const std::array<Name, 2> job_uid{"batch.kubernetes.io/controller-uid", "controller-uid"};
const std::array<Name, 2> job_name{"batch.kubernetes.io/job-name", "job-name"};
const Name pod_name = "statefulset.kubernetes.io/pod-name";
const Name job_set = "jobset.sigs.k8s.io/jobset-name";
const Name job = "jobset.sigs.k8s.io/job-key";
const Name job_priority = "jobset.sigs.k8s.io/priority";
const Name job_global_index = "jobset.sigs.k8s.io/job-global-index";
const Name job_group = "jobset.sigs.k8s.io/group-name";
const Name job_group_index = "jobset.sigs.k8s.io/job-group-index";
const Name group = "leaderworkerset.sigs.k8s.io/group-key";
const Name subgroup = "leaderworkerset.sigs.k8s.io/subgroup-key";
const Name subgroup_index = "leaderworkerset.sigs.k8s.io/subgroup-index";
}  // namespace key

// The pods with one value of `key` share a domain of `level`, which pods with another value stay out of. Returns the
// term that keeps those out.
api::AffinityTerm& make_exclusive(api::PodRules& rules, const Name& key, const Name& level) {
  using Role = api::AffinityTerm::Role;
  const api::LabelSelector labelled{{{key, api::Requirement::Operator::Exists, {}}}};
  rules.affinity.push_back(
      {.role = Role::Attracts, .topology_key = level, .selector = labelled, .match_label_keys = {key}});
  rules.affinity.push_back(
      {.role = Role::Repels, .topology_key = level, .selector = labelled, .mismatch_label_keys = {key}});
  return rules.affinity.back();
}

}  // namespace

bool ControllerLabels::is_job_set() const { return info_.labels.contains(key::job_set); }

bool ControllerLabels::is_leader_worker_set() const { return info_.labels.contains(api::label::lws_name); }

Name ControllerLabels::guess(std::string_view subject) const {
  return fmt::format("{}{}/{}", cache::guess_prefix, workload_.meta.uid.str(), subject);
}

api::Labels ControllerLabels::of_all() const {
  if (is_job_set()) return {{key::job, guess(pod_set_.name.str())}, {key::job_priority, std::to_string(priority_)}};
  if (is_leader_worker_set()) return {{key::group, guess("group")}};
  const auto& owner = workload_.meta.controller;
  if (!owner || owner->kind.str() != "Job") return {};
  return {{key::job_uid[0], owner->uid}, {key::job_uid[1], owner->uid}};
}

api::Labels ControllerLabels::of_pod(std::int32_t rank) const {
  const api::TopologyRequest& ranks = pod_set_.topology;
  const std::int32_t per_job = std::max(1, pod_set_.count / std::max(1, ranks.subgroups));
  const std::int32_t index = ranks.first_index + (rank % per_job);
  api::Labels labels = is_job_set() ? of_child_job(rank / per_job) : api::Labels();
  if (!ranks.subgroup_label.empty()) labels[ranks.subgroup_label] = std::to_string(rank / per_job);
  if (!ranks.index_label.empty()) labels[ranks.index_label] = std::to_string(index);
  if (const auto subgroup = subgroup_of(index)) {
    labels[key::subgroup_index] = std::to_string(*subgroup);
    labels[key::subgroup] = guess(fmt::format("subgroup/{}", *subgroup));
  }
  if (workload_.group && !is_leader_worker_set())
    labels[key::pod_name] = fmt::format("{}-{}", workload_.group->parent_name.str(), index);
  return labels;
}

api::Labels ControllerLabels::of_child_job(std::int32_t index) const {
  std::int64_t in_all = index;
  std::int64_t in_group = index;
  for (const api::PodSet& earlier : std::span(workload_.pod_sets.data(), &pod_set_)) {
    in_all += earlier.topology.subgroups;
    if (earlier.pod_template->info.labels.get(key::job_group) == info_.labels.get(key::job_group))
      in_group += earlier.topology.subgroups;
  }
  const std::string name = fmt::format("{}-{}-{}", info_.labels.get(key::job_set).str(), pod_set_.name.str(), index);
  api::Labels labels{{key::job, guess("key/" + name)},
                     {key::job_global_index, std::to_string(in_all)},
                     {key::job_group_index, std::to_string(in_group)}};
  for (const Name& each : key::job_name) labels[each] = name;
  for (const Name& each : key::job_uid) labels[each] = guess("uid/" + name);
  return labels;
}

std::optional<std::int32_t> ControllerLabels::subgroup_of(std::int32_t worker_index) const {
  const auto size = api::parse_positive(info_.annotations.get(api::annotation::lws_subgroup_size).str());
  if (!size) return std::nullopt;
  if (worker_index == 0) {
    const bool is_excluded = info_.annotations.get(api::annotation::lws_subgroup_policy).str() == "LeaderExcluded";
    return is_excluded ? std::nullopt : std::optional(0);
  }
  std::int64_t pods = 0;
  for (const api::PodSet& each : workload_.pod_sets) pods += each.count;
  // Where the workers alone divide evenly, the leader is one more in the first subgroup.
  return (pods % *size == 1 ? worker_index - 1 : worker_index) / *size;
}

void ControllerLabels::add_exclusive_terms(api::PodRules& rules) const {
  if (const Name* level = info_.annotations.find(api::annotation::job_set_exclusive);
      level != nullptr && is_job_set()) {
    // It holds across namespaces, but only among pods of one priority.
    api::AffinityTerm& apart = make_exclusive(rules, key::job, *level);
    apart.namespace_selector.emplace();
    apart.match_label_keys = {key::job_priority};
  }
  if (!is_leader_worker_set()) return;
  if (const Name* level = info_.annotations.find(api::annotation::lws_exclusive))
    make_exclusive(rules, key::group, *level);
  // A leader that shares the workers' pod set and is in no subgroup could not meet the rule.
  const Name* level = info_.annotations.find(api::annotation::lws_subgroup_exclusive);
  if (level != nullptr && subgroup_of(pod_set_.topology.first_index)) make_exclusive(rules, key::subgroup, *level);
}

}  // namespace berth::scheduler
