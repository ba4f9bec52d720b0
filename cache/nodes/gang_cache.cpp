#include "cache/nodes/gang_cache.h"

#include <algorithm>

#include "api/core/pod_shape.h"
#include "api/kueue/conditions.h"

namespace berth::cache {
namespace {

constexpr std::size_t most_observed = 256;

GangPodSet& set_named(Gang& gang, const Name& name) {
  GangPodSet* set = gang.find(name);
  return set != nullptr ? *set : gang.pod_sets.emplace_back(name);
}

std::int32_t held(const GangPodSet& set) { return static_cast<std::int32_t>(set.placeholders.size()); }

}  // namespace

std::int32_t GangPodSet::missing() const { return std::max(0, count - live - terminating - held(*this)); }

api::Pod GangPodSet::generalize(api::Pod pod, const api::Pod& planned) const {
  if (subgroup_labels.empty()) return pod;
  api::Labels labels = planned.meta.labels;
  for (const Name& key : subgroup_labels) {
    if (!shape->meta.labels.contains(key)) labels.erase(key);
  }
  pod.meta.labels = std::move(labels);
  pod.node_selector = planned.node_selector;
  pod.rare = planned.rare;
  return pod;
}

GangPodSet* Gang::find(const Name& pod_set) {
  const auto found = std::ranges::find(pod_sets, pod_set, &GangPodSet::name);
  return found == pod_sets.end() ? nullptr : &*found;
}

const GangPodSet* Gang::set_of(const api::Pod& pod) const {
  if (const auto known = subgroup_of.find(pod.meta.key.name); known != subgroup_of.end())
    return &pod_sets[known->second];
  const auto found = std::ranges::find_if(pod_sets, [&](const GangPodSet& set) {
    return pod.is_template() ? set.shape.get() == &pod : set.name == pod.pod_set;
  });
  return found == pod_sets.end() ? nullptr : &*found;
}

void Gang::note_loss(const Name& node) {
  if (std::ranges::count(lost_nodes, node) == 0) lost_nodes.push_back(node);
}

bool Gang::lacks_room() const {
  return std::ranges::any_of(pod_sets, [](const GangPodSet& set) { return set.missing() > 0; });
}

bool Gang::misses_only_autoscaled_pods() const {
  return std::ranges::all_of(pod_sets, [](const GangPodSet& set) { return set.missing() == 0 || set.autoscaled; });
}

bool Gang::is_being_provisioned() const {
  return std::ranges::any_of(pod_sets, [](const GangPodSet& set) { return set.provisioning != Provisioning::None; });
}

bool Gang::lacks_provisioned_room() const {
  return std::ranges::any_of(
      pod_sets, [](const GangPodSet& set) { return set.provisioning != Provisioning::None && set.missing() > 0; });
}

bool Gang::has_started() const {
  return std::ranges::any_of(pod_sets, [](const GangPodSet& set) { return set.live > 0; });
}

Gang* GangCache::find(const api::ObjectKey& workload) {
  const auto found = gangs_.find(workload);
  return found != gangs_.end() && found->second.open ? &found->second : nullptr;
}

bool GangCache::is_open(const api::ObjectKey& workload) const {
  const auto found = gangs_.find(workload);
  return found != gangs_.end() && found->second.open;
}

const std::unordered_set<const Gang*>& GangCache::open_in(const Name& ns) const {
  static const std::unordered_set<const Gang*> none;
  const auto found = open_by_namespace_.find(ns);
  return found == open_by_namespace_.end() ? none : found->second;
}

std::vector<PodPlacement> GangCache::placements_of(const api::ObjectKey& workload) const {
  const auto found = gangs_.find(workload);
  if (found == gangs_.end()) return {};
  std::vector<PodPlacement> placements;
  for (const auto& [node, members] : found->second.members) {
    for (const api::PodPtr& pod : cluster_[node].pods) {
      const bool is_member = pod->workload == workload.name && pod->meta.key.ns == workload.ns && !pod->is_template();
      if (is_member && !cluster_[node].strands(*pod)) placements.push_back({pod, node});
    }
  }
  for (const GangPodSet& set : found->second.pod_sets) {
    for (const NodeId node : set.placeholders) placements.push_back({set.shape, node});
  }
  return placements;
}

bool GangCache::is_placed_member(const api::Pod& pod) const {
  const auto found = pod.workload.empty() ? gangs_.end() : gangs_.find({pod.meta.key.ns, pod.workload});
  return found != gangs_.end() && found->second.open && found->second.placed;
}

bool GangCache::holds_room_after(const api::Pod& pod) const {
  if (!is_placed_member(pod)) return false;
  const GangPodSet* set = gangs_.at({pod.meta.key.ns, pod.workload}).set_of(pod);
  return set != nullptr && set->live + held(*set) < set->count;
}

const api::PodPtr& GangCache::observed_shape(const api::PodPtr& declared) const {
  const auto found = std::ranges::find_if(observed_, [&](const ObservedPodSpec& observed) {
    return observed.workload == declared->workload && observed.declared_hash == api::shape_hash(*declared) &&
           observed.shape->rules().resource_claims == declared->rules().resource_claims;
  });
  return found == observed_.end() ? declared : found->shape;
}

void GangCache::remember_observed(const GangPodSet& set) {
  if (set.missing() == 0) return;
  api::Pod shape = set.generalize(*set.shape, *set.declared);
  if (api::shape_hash(shape) == set.first_hash) return;
  observed_.push_front({set.shape->workload, set.first_hash, std::make_shared<const api::Pod>(std::move(shape))});
  if (observed_.size() > most_observed) observed_.pop_back();
}

void GangCache::open(const GangSpec& spec, const Plan& plan) {
  const Gang* known = find(spec.workload);
  if (known != nullptr && (known->uid != spec.uid || known->placed != spec.placed)) close(spec.workload);
  const std::uint64_t revision = cluster_.revision();

  Gang& gang = gangs_[spec.workload];
  const bool opened = !std::exchange(gang.open, true);
  if (opened) {
    closed_.erase(&gang);
    open_by_namespace_[spec.workload.ns].insert(&gang);
    gang.workload = spec.workload;
    gang.uid = spec.uid;
    gang.reserved_at = spec.reserved_at;
    gang.placed = spec.placed;
    scheduling_queue_.activate_members(gang.workload);
  }
  gang.tenure = spec.tenure;
  if (!gang.placed) return;

  for (GangPodSet& set : gang.pod_sets) {
    if (std::ranges::find(spec.pod_sets, set.name, &PodSetShape::name) == spec.pod_sets.end()) set.count = 0;
    trim(set);
  }
  for (const PodSetShape& shape : spec.pod_sets) declare(gang, shape);
  const auto has_subgroups = [](const GangPodSet& set) { return !set.subgroup_labels.empty(); };
  if (std::ranges::any_of(gang.pod_sets, has_subgroups)) regroup(gang);
  add_placeholders(gang, plan);
  if (!plan.pod_sets.empty() && plan.revision != revision) {
    for (const GangPodSet& set : gang.pod_sets) to_recheck_.insert(set.placeholders.begin(), set.placeholders.end());
  }
  if (opened || !gang.lacks_room() || cluster_.revision() != revision) reindex(gang);
}

void GangCache::declare(Gang& gang, const PodSetShape& shape) {
  GangPodSet& set = set_named(gang, shape.name);
  const std::int32_t count = shape.provisioning == Provisioning::Requested ? 0 : std::max(0, shape.count);
  // An elastic job's next slice has the layout for its new pods.
  if (shape.topology && (!set.topology || (count > set.count && set.topology->stored != shape.topology->stored)))
    set.layout = shape.topology->stored;
  set.topology = shape.topology;
  set.subgroup_labels = shape.subgroup_labels;
  set.autoscaled = shape.autoscaled;
  set.provisioning = shape.provisioning;
  const std::size_t hash = api::shape_hash(*shape.pod);
  // Claims keep the specs that were charged for, whatever becomes of their templates.
  const bool reshaped = !set.shape || api::shape_hash(*set.declared) != hash ||
                        (set.declared->lacks_a_claim_template() && !shape.pod->lacks_a_claim_template());
  if (!reshaped && set.count == count) return;
  set.count = count;
  set.declared = shape.pod;
  if (!set.shape) set.first_hash = hash;
  trim(set);
  if (reshaped) reshape(gang, set, *observed_shape(shape.pod));
  scheduling_queue_.activate_members(gang.workload);
  queue_for_repair(gang);
}

void GangCache::set_autoscaled(const GangSpec& spec) {
  Gang& gang = gangs_.at(spec.workload);
  for (const PodSetShape& shape : spec.pod_sets) {
    if (GangPodSet* set = gang.find(shape.name)) set->autoscaled = shape.autoscaled;
  }
  if (gang.shortage) queue_for_repair(gang);
}

void GangCache::close(const api::ObjectKey& workload) {
  Gang* gang = find(workload);
  if (gang == nullptr) return;
  gang->open = false;
  closed_.insert(gang);
  const auto others = open_by_namespace_.find(workload.ns);
  others->second.erase(gang);
  if (others->second.empty()) open_by_namespace_.erase(others);
  for (GangPodSet& set : gang->pod_sets) {
    remember_observed(set);
    set.count = 0;
    trim(set);
    set.shape = set.declared = nullptr;
    set.topology = nullptr;
    set.layout = {};
    set.adopted.clear();
  }
  gang->learnt.clear();
  scheduling_queue_.activate_members(workload);
  reindex(*gang);
}

Plan GangCache::hand_over(const api::ObjectKey& workload) {
  const Gang* gang = find(workload);
  if (gang == nullptr) return {};
  Plan plan;
  for (const GangPodSet& set : gang->pod_sets) {
    std::vector<Name>& nodes = plan.pod_sets.emplace_back(set.name).nodes;
    for (const NodeId node : set.placeholders) nodes.push_back(cluster_[node].name);
  }
  close(workload);
  return plan;
}

void GangCache::add_placeholders(Gang& gang, const Plan& plan) {
  for (const Plan::PodSet& planned : plan.pod_sets) {
    GangPodSet* set = gang.find(planned.name);
    if (set == nullptr) continue;
    for (const Name& name : planned.nodes) {
      const NodeInfo* node = cluster_.find(name);
      if (node == nullptr || set->live + held(*set) >= set->count) continue;
      cluster_.add_pod(set->shape, node->id);
      set->placeholders.push_back(node->id);
      prefixes_.record(node->id, set->shape->rules().prefix);
      events_.add(ClusterEvent::PodAdded);
    }
  }
}

void GangCache::remove_placeholder(GangPodSet& set, NodeId node) {
  *std::find(set.placeholders.rbegin(), set.placeholders.rend(), node) = set.placeholders.back();
  set.placeholders.pop_back();
  cluster_.remove_pod(set.shape, node);
}

void GangCache::trim(GangPodSet& set) {
  while (!set.placeholders.empty() && set.live + held(set) > set.count) {
    events_.add(ClusterEvent::RoomFreed, set.placeholders.back());
    remove_placeholder(set, set.placeholders.back());
  }
}

void GangCache::reshape(const Gang& gang, GangPodSet& set, api::Pod pod) {
  pod.meta = {.key = {.ns = gang.workload.ns}, .labels = std::move(pod.meta.labels)};
  pod.workload = gang.workload.name;
  pod.pod_set = set.name.str().substr(0, set.name.str().find('/'));
  for (const auto& [key, value] : gang.learnt.empty() ? api::Labels() : pod.meta.labels) {
    if (const auto real = gang.learnt.find(value); real != gang.learnt.end()) pod.meta.labels[key] = real->second;
  }
  const api::PodPtr before = std::exchange(set.shape, std::make_shared<const api::Pod>(std::move(pod)));
  for (const NodeId node : set.placeholders) {
    cluster_.remove_pod(before, node);
    cluster_.add_pod(set.shape, node);
    to_recheck_.insert(node);
    events_.add(ClusterEvent::RoomFreed | ClusterEvent::AffinityChanged, node);
  }
}

bool GangCache::adopt_shape(Gang& gang, GangPodSet& set, const api::Pod& pod) {
  const std::size_t hash = api::shape_hash(pod);
  if (std::ranges::find(set.adopted, hash) != set.adopted.end()) return false;
  set.adopted.push_back(hash);
  reshape(gang, set, pod);
  reindex(gang);
  return true;
}

void GangCache::lose_placeholder(Gang& gang, GangPodSet& set, NodeId node) {
  gang.note_loss(cluster_[node].name);
  release_placeholder(gang, set, node);
}

void GangCache::release_placeholder(Gang& gang, GangPodSet& set, NodeId node) {
  remove_placeholder(set, node);
  events_.add(ClusterEvent::RoomFreed, node);
  reindex(gang);
}

void GangCache::release_placeholders(Gang& gang) {
  for (GangPodSet& set : gang.pod_sets) {
    while (!set.placeholders.empty()) release_placeholder(gang, set, set.placeholders.back());
  }
}

void GangCache::mark_for_recheck(NodeId node) {
  if (std::ranges::any_of(cluster_[node].pods, &api::Pod::is_template)) to_recheck_.insert(node);
}

std::optional<NodeId> GangCache::next_to_recheck() {
  if (to_recheck_.empty()) return std::nullopt;
  return to_recheck_.extract(to_recheck_.begin()).value();
}

}  // namespace berth::cache
