#include "scheduler/gangs/subgroups.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "scheduler/framework/capacity.h"
#include "scheduler/gangs/controller_labels.h"
#include "scheduler/gangs/own_claims.h"

namespace berth::scheduler {
namespace {

using api::AffinityTerm;
using api::Labels;

// Each subgroup costs a search of its own. A pod set that needs more is planned without the rules that divide it.
constexpr std::size_t most_subgroups = 512;

// What the required rules of a Workload's pods read of other pods' labels.
class LabelsRead {
 public:
  void add(const api::PodRules& rules) {
    for (const AffinityTerm& term : rules.affinity) {
      if (term.role == AffinityTerm::Role::Prefers) continue;
      add(term.selector, term.match_label_keys);
      add({}, term.mismatch_label_keys);
    }
    for (const api::SpreadConstraint& constraint : rules.spread) {
      if (constraint.required) add(constraint.selector, constraint.match_label_keys);
    }
  }

  bool empty() const { return any_value_.empty() && named_.empty(); }
  bool reads(const Name& key, const Name& value) const {
    return any_value_.contains(key) || named_.contains({key, value});
  }
  bool reads_any_of(const Labels& labels) const {
    const auto is_named = [&](const auto& named) { return labels.contains(named.first); };
    return std::ranges::any_of(any_value_, [&](const Name& key) { return labels.contains(key); }) ||
           std::ranges::any_of(named_, is_named);
  }
  // The keys whose values a rule compares with those of its own pod.
  const std::set<Name>& compared() const { return compared_; }

 private:
  void add(const std::optional<api::LabelSelector>& selector, const std::vector<Name>& compared) {
    compared_.insert(compared.begin(), compared.end());
    any_value_.insert(compared.begin(), compared.end());
    if (!selector) return;
    for (const api::Requirement& requirement : selector->requirements) {
      if (requirement.values.empty()) any_value_.insert(requirement.key);
      for (const Name& value : requirement.values) named_.emplace(requirement.key, value);
    }
  }

  std::set<Name> compared_;
  std::set<Name> any_value_;
  std::set<std::pair<Name, Name>> named_;
};

// A run of pods that the rules cannot tell apart.
struct Subgroup {
  Labels labels;
  std::int32_t count = 0;
};

// Empty if there would be too many.
std::vector<Subgroup> subgroups_of(const ControllerLabels& controller, const LabelsRead& read, std::int32_t count) {
  // The last pod has every key that any has.
  if (!read.reads_any_of(controller.of_pod(count - 1))) return {{.count = count}};
  std::vector<Subgroup> runs;
  for (std::int32_t rank = 0; rank < count && runs.size() <= most_subgroups; ++rank) {
    Labels labels;
    for (const auto& [key, value] : controller.of_pod(rank)) {
      if (read.reads(key, value)) labels[key] = value;
    }
    if (runs.empty() || runs.back().labels != labels) runs.push_back({std::move(labels)});
    ++runs.back().count;
  }
  return runs.size() <= most_subgroups ? runs : std::vector<Subgroup>();
}

bool compares_any(const std::vector<Name>& compared, const Labels& labels) {
  return std::ranges::any_of(compared, [&](const Name& key) { return labels.contains(key); });
}

// Leaves it to the real pods to meet the rules that compare one of these labels.
void drop_rules_comparing(const Labels& labels, api::PodRules& rules) {
  std::erase_if(rules.affinity, [&](const AffinityTerm& term) {
    return compares_any(term.match_label_keys, labels) || compares_any(term.mismatch_label_keys, labels);
  });
  std::erase_if(rules.spread, [&](const auto& spread) { return compares_any(spread.match_label_keys, labels); });
}

void set_rules(api::Pod& pod, api::PodRules rules) {
  for (const AffinityTerm& term : rules.affinity) rules.hash = mix_hash(rules.hash, term.topology_key.hash());
  pod.rare = std::make_shared<const api::PodRules>(std::move(rules));
}

void add_labels(Labels& into, const Labels& labels, std::vector<Name>& keys) {
  for (const auto& [key, value] : labels) {
    into[key] = value;
    if (std::ranges::count(keys, key) == 0) keys.push_back(key);
  }
}

bool has_rules(const api::PodSet& pod_set) { return pod_set.pod_template->selects_pods(); }

}  // namespace

void add_subgroups(const api::Workload& workload, const api::PodSet& pod_set, cache::PodSetShape whole,
                   std::vector<cache::PodSetShape>& shapes) {
  const ControllerLabels controller(workload, pod_set, whole.pod->priority);
  const bool matters = controller.may_be_exclusive() || std::ranges::any_of(workload.pod_sets, has_rules);
  if (!matters || !workload.has_pods_to_come()) return shapes.push_back(std::move(whole));

  api::Pod pod = *whole.pod;
  api::PodRules rules = pod.rules();
  controller.add_exclusive_terms(rules);
  LabelsRead read;
  read.add(rules);
  for (const api::PodSet& other : workload.pod_sets) read.add(other.pod_template->pod.rules());

  // The keys that real pods have to settle.
  std::vector<Name> keys;
  for (const auto& [key, value] : controller.of_all()) {
    pod.meta.labels[key] = value;
    if (value.str().starts_with(cache::guess_prefix)) keys.push_back(key);
  }
  if (read.empty() || whole.count <= 0) {
    whole.pod = std::make_shared<const api::Pod>(std::move(pod));
    return shapes.push_back(std::move(whole));
  }

  // A rule that compares a label which nobody is known to add most likely knows better.
  const Labels first = controller.of_pod(0);
  for (const Name& key : read.compared()) {
    if (!pod.meta.labels.contains(key) && !first.contains(key))
      add_labels(pod.meta.labels, {{key, controller.guess(key.str())}}, keys);
  }
  std::vector<Subgroup> subgroups = subgroups_of(controller, read, std::min(whole.count, largest_pod_set));
  // A topology assignment and a StatefulSet's claims each go by the ranks of a whole pod set.
  const bool is_indivisible = whole.topology || has_claim_templates(pod) || whole.count > largest_pod_set;
  if (subgroups.empty() || (is_indivisible && subgroups.size() > 1)) {
    drop_rules_comparing(first, rules);
    for (const auto& [key, value] : first) {
      pod.meta.labels.erase(key);
      keys.push_back(key);
    }
    subgroups = {{.count = whole.count}};
  }
  if (rules.affinity != pod.rules().affinity || rules.spread.size() != pod.rules().spread.size())
    set_rules(pod, std::move(rules));

  const bool is_divided = subgroups.size() > 1;
  const std::size_t begin = shapes.size();
  for (const Subgroup& subgroup : subgroups) {
    auto own = std::make_shared<api::Pod>(pod);
    add_labels(own->meta.labels, subgroup.labels, keys);
    shapes.push_back({.name = is_divided ? fmt::format("{}/{}", whole.name.str(), shapes.size() - begin) : whole.name,
                      .pod = std::move(own),
                      .count = is_divided ? subgroup.count : whole.count,
                      .topology = whole.topology,
                      .autoscaled = whole.autoscaled,
                      .provisioning = whole.provisioning});
  }
  for (cache::PodSetShape& shape : std::span(shapes).subspan(begin)) shape.subgroup_labels = keys;
}

}  // namespace berth::scheduler
