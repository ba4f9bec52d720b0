// How GangCache matches real pods with the subgroups that were planned for them. Subgroups of one pod set are alike but
// for their labels, so one that has no pod can serve any.
#include <algorithm>
#include <tuple>

#include "api/core/pod_shape.h"
#include "cache/nodes/gang_cache.h"

namespace berth::cache {
namespace {

bool is_a_guess(const Name& value) { return value.str().starts_with(guess_prefix); }

// How many labels the pod shares with the subgroup. Negative if it belongs to another.
std::int32_t likeness(const GangPodSet& set, const api::Pod& pod) {
  std::int32_t shared = 0;
  for (const Name& key : set.subgroup_labels) {
    const Name* planned = set.shape->meta.labels.find(key);
    const Name* real = pod.meta.labels.find(key);
    if (planned == nullptr || real == nullptr) continue;
    if (*planned != *real && !is_a_guess(*planned)) return -1;
    shared += *planned == *real ? 1 : 0;
  }
  return shared;
}

// Null if the pod's pod set is not planned by subgroups.
GangPodSet* closest_subgroup(Gang& gang, const api::Pod& pod) {
  const auto rank = [&](const GangPodSet& set) { return std::pair(likeness(set, pod), set.count - set.live); };
  GangPodSet* best = nullptr;
  for (GangPodSet& set : gang.pod_sets) {
    if (set.subgroup_labels.empty() || set.count == 0 || set.shape->pod_set != pod.pod_set) continue;
    if (best == nullptr || rank(set) > rank(*best)) best = &set;
  }
  return best;
}

// A template that has lost such a label would not match its own rule.
bool selects_on(const api::Pod& pod, const Name& key) {
  return std::ranges::any_of(pod.rules().affinity, [&](const api::AffinityTerm& term) {
    return term.selector && std::ranges::count(term.selector->requirements, key, &api::Requirement::key) > 0;
  });
}

}  // namespace

GangPodSet* GangCache::set_for(Gang& gang, const api::Pod& pod) {
  GangPodSet* set = closest_subgroup(gang, pod);
  if (set == nullptr) return gang.find(pod.pod_set);
  if (set->live == 0) learn_labels(gang, *set, pod);
  return set;
}

void GangCache::learn_labels(Gang& gang, GangPodSet& set, const api::Pod& pod) {
  api::Pod shape = *set.shape;
  for (const Name& key : set.subgroup_labels) {
    if (!shape.meta.labels.contains(key)) continue;
    if (const Name* real = pod.meta.labels.find(key)) {
      shape.meta.labels[key] = *real;
    } else if (!selects_on(shape, key)) {
      shape.meta.labels.erase(key);
    }
  }
  // Two waiting pods could otherwise take the subgroup from each other for ever.
  const std::size_t hash = api::shape_hash(shape);
  if (shape.meta.labels == set.shape->meta.labels || std::ranges::count(set.adopted, hash) > 0) return;
  set.adopted.push_back(hash);

  for (const auto& [key, value] : shape.meta.labels) {
    if (const Name guess = set.shape->meta.labels.get(key); guess != value && is_a_guess(guess))
      gang.learnt[guess] = value;
  }
  reshape(gang, set, std::move(shape));
  const auto is_outdated = [&](const api::Labels::Entry& label) { return gang.learnt.contains(label.second); };
  for (GangPodSet& other : gang.pod_sets) {
    if (other.shape && std::ranges::any_of(other.shape->meta.labels, is_outdated)) reshape(gang, other, *other.shape);
  }
}

// After the subgroups have been declared anew. The members that a subgroup's labels name get it first.
void GangCache::regroup(Gang& gang) {
  std::vector<api::PodPtr> members;
  for (PodPlacement& each : placements_of(gang.workload)) {
    if (!each.pod->is_template()) members.push_back(std::move(each.pod));
  }
  for (const api::PodPtr& member : members) strike_off(gang, *member);
  std::ranges::sort(members, {}, [&](const api::PodPtr& member) {
    const GangPodSet* set = closest_subgroup(gang, *member);
    return std::tuple(set == nullptr || likeness(*set, *member) <= 0, member->meta.deleted, member->meta.key.name);
  });
  for (const api::PodPtr& member : members) enrol(gang, *member);
  for (GangPodSet& set : gang.pod_sets) trim(set);
}

}  // namespace berth::cache
