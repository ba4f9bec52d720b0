#include "cache/nodes/scheduler_cache.h"

#include <algorithm>
#include <utility>

namespace berth::cache {
namespace {

bool filters_alike(const api::Node& before, const api::Node& after) {
  return before.unschedulable == after.unschedulable && before.meta.labels == after.meta.labels &&
         before.taints == after.taints && before.allocatable == after.allocatable && before.features == after.features;
}

bool same_membership(const api::Pod& before, const api::Pod& after) {
  return before.workload == after.workload && before.pod_set == after.pod_set;
}

}  // namespace

void NodeState::open_gang(const GangSpec& spec, const Plan& plan) {
  const bool is_new = !gangs_.is_open(spec.workload);
  gangs_.open(spec, plan);
  if (is_new) fragmentation_.note(spec.pod_sets);
}

// A Workload that is requeued for want of room stays barred, or it would go straight back to the same nodes.
void NodeState::close_gang(const api::ObjectKey& workload) {
  if (const Gang* gang = gangs_.find(workload); gang != nullptr && !gang->lacks_room()) failures_.forget(workload);
  gangs_.close(workload);
}

void NodeState::set_node(std::shared_ptr<const api::Node> node) {
  const NodeId id = cluster_.id_for(node->meta.key.name);
  const std::shared_ptr<const api::Node> before = cluster_[id].node;
  const bool matters = !before || !filters_alike(*before, *node);
  cluster_.set_node(id, std::move(node));
  if (!matters) return;
  ++inputs_;
  ++node_changes_;
  fragmentation_.forget(id);
  if (!before) {
    for (const api::PodPtr& pod : std::vector(cluster_[id].pods)) {
      gangs_.member_arrived(*pod, id);
      prefixes_.record(id, pod->rules().prefix);
    }
  } else if (before->is_down() != cluster_[id].node->is_down()) {
    gangs_.node_went_down_or_up(id);
  }
  gangs_.mark_for_recheck(id);
  events_.add(ClusterEvent::NodeChanged, id);
}

void NodeState::remove_node(const Name& name) {
  const NodeInfo* node = cluster_.find(name);
  if (node == nullptr) return;
  const NodeId id = node->id;
  for (const api::PodPtr& nominee : node->nominees) scheduling_queue_.activate(nominee->meta.key);
  ++node_changes_;
  gangs_.node_gone(id);
  prefixes_.purge(id);
  cluster_.set_node(id, nullptr);
  cluster_.release(id);
  events_.add(ClusterEvent::AffinityChanged);
}

void NodeState::set_reserved(const Name& node, const Name& reservation, bool is_reserved) {
  const NodeInfo* info = cluster_.find(node);
  if (info == nullptr) return;
  cluster_.set_reserved(info->id, reservation, is_reserved);
  if (!is_reserved) events_.add(ClusterEvent::NodeChanged, info->id);
}

void NodeState::set_namespace(const Name& name, const api::Labels& labels) {
  if (cluster_.affinity().set_namespace(name, labels)) events_.add(ClusterEvent::AffinityChanged);
}

void NodeState::set_pod(const api::PodPtr& pod) {
  const api::ObjectKey& key = pod->meta.key;
  const auto known = placed_.find(key);
  if (pod->node_name.empty()) {
    if (known == placed_.end()) set_waiting(pod);
    return;
  }

  catalog_.forget_volumes(key);
  if (known != placed_.end()) {
    PodPlacement& placed = known->second;
    const bool in_place = cluster_[placed.node].name == pod->node_name && same_membership(*placed.pod, *pod);
    if (in_place) return update(placed, pod);
    remove(known);
  }
  withhold(key);
  const NodeId node = cluster_.id_for(pod->node_name);
  add(pod, node);
  // Berth did not bind the pod, so it may have taken the room of a placeholder.
  gangs_.mark_for_recheck(node);
}

void NodeState::set_waiting(const api::PodPtr& pod) {
  const bool added = scheduling_queue_.add(pod);
  const NodeInfo* nominated = added ? cluster_.find(pod->nominated_node) : cluster_.nominated_node(pod->meta.key);
  if (nominated != nullptr) cluster_.nominate(pod, nominated->id);
}

void NodeState::withhold(const api::ObjectKey& key) {
  scheduling_queue_.erase(key);
  end_nomination(key);
}

void NodeState::end_nomination(const api::ObjectKey& pod) {
  const NodeInfo* node = cluster_.nominated_node(pod);
  if (node == nullptr) return;
  note_room_freed(node->id, true);
  cluster_.clear_nomination(pod);
}

void NodeState::count_pod(const api::Pod* before, const api::Pod* after) {
  if (before != nullptr) namespace_usage_.count(*before, -1);
  if (after != nullptr) namespace_usage_.count(*after, 1);
  const api::Pod& pod = after != nullptr ? *after : *before;
  const Name& ns = pod.meta.key.ns;
  if (const api::ObjectKey group{ns, pod.rules().pod_group}; !group.name.empty()) {
    std::set<Name>& names = by_pod_group_[group];
    after != nullptr ? void(names.insert(pod.meta.key.name)) : void(names.erase(pod.meta.key.name));
    if (names.empty()) by_pod_group_.erase(group);
  }
  if (!catalog_.all<api::ResourceQuota>(ns).empty()) events_.add_for_resource_quota(ns);
}

std::pair<std::vector<PodPlacement>, std::vector<api::PodPtr>> NodeState::pods_of_group(
    const api::ObjectKey& group) const {
  const auto names = by_pod_group_.find(group);
  if (names == by_pod_group_.end()) return {};
  std::vector<PodPlacement> placed;
  std::vector<api::PodPtr> waiting;
  for (const Name& name : names->second) {
    if (const auto known = placed_.find({group.ns, name}); known != placed_.end()) placed.push_back(known->second);
    if (api::PodPtr pod = scheduling_queue_.find({group.ns, name})) waiting.push_back(std::move(pod));
  }
  return {std::move(placed), std::move(waiting)};
}

NodeFailures::Verdict NodeState::note_failure(NodeFailure failure, Time now) {
  const NodeInfo* node = cluster_.find(failure.node);
  if (node == nullptr) return {};
  if (const Gang* gang = gangs_.find(failure.workload); gang == nullptr || !gang->placed) failure.workload = {};
  const NodeFailures::Verdict verdict = failures_.note(failure, now);
  if (verdict.moves) gangs_.mark_for_recheck(node->id);
  return verdict;
}

std::optional<Time> NodeState::expire_failures(Time now) {
  for (const Name& name : failures_.expire(now)) {
    if (const NodeInfo* node = cluster_.find(name)) events_.add(ClusterEvent::NodeChanged, node->id);
  }
  return failures_.next_expiry();
}

void NodeState::note_room_freed(NodeId node, bool to_gangs) {
  const ClusterEvents for_gangs = events_.for_gangs;
  events_.add(ClusterEvent::RoomFreed, node);
  cluster_.mark_changed(node);
  if (!to_gangs) events_.for_gangs = for_gangs;
}

void NodeState::remove_pod(const api::ObjectKey& key) {
  // A preemptor may be waiting because this pod would take the room of its victims.
  if (scheduling_queue_.contains(key)) events_.for_workloads.events |= ClusterEvent::AffinityChanged;
  withhold(key);
  const auto known = placed_.find(key);
  if (known == placed_.end()) return;
  const api::Pod& pod = *known->second.pod;
  const bool is_victim =
      pod.preempted || is_assumed_evicted(pod) || (!pod.workload.empty() && !gangs_.is_open({key.ns, pod.workload}));
  if (!is_victim) ++inputs_;
  remove(known);
}

void NodeState::add(const api::PodPtr& pod, NodeId node) {
  placed_[pod->meta.key] = {pod, node};
  cluster_.add_pod(pod, node);
  if (!cluster_[node].node) return;
  prefixes_.record(node, pod->rules().prefix);
  if (gangs_.member_arrived(*pod, node)) events_.add(ClusterEvent::RoomFreed, node);
  // Even a pod that replaces a placeholder may have new labels, which a pending pod's affinity may select.
  events_.add(ClusterEvent::PodAdded);
}

void NodeState::update(PodPlacement& placed, const api::PodPtr& pod) {
  const api::PodPtr before = std::exchange(placed.pod, pod);
  cluster_.add_pod(pod, placed.node);
  cluster_.remove_pod(before, placed.node);
  if (cluster_[placed.node].node) gangs_.member_changed(*before, *pod, placed.node);
  if (before->requests != pod->requests || before->problem != pod->problem) {
    events_.add(ClusterEvent::RoomFreed, placed.node);
    gangs_.mark_for_recheck(placed.node);
  }
  if (before->meta.labels != pod->meta.labels || before->meta.deleted.has_value() != pod->meta.deleted.has_value()) {
    events_.add(ClusterEvent::AffinityChanged);
  }
}

void NodeState::remove(PlacedPods::iterator entry, bool waits_again) {
  const auto [pod, node] = std::move(entry->second);
  placed_.erase(entry);
  assumed_evicted_.erase(pod->meta.key);
  eviction_refused_.erase(pod->meta.key);
  cluster_.remove_pod(pod, node);
  forget_choices(*pod, waits_again);
  if (cluster_[node].node && gangs_.member_left(*pod, node)) {
    // The placeholder that replaces the pod may be smaller, and has fewer labels.
    const bool shrank = cluster_[node].pods.back()->requests != pod->requests;
    if (shrank) events_.add(ClusterEvent::RoomFreed, node);
    events_.for_pods |= ClusterEvent::AffinityChanged;
    return;
  }
  cluster_.release(node);
  events_.add(ClusterEvent::RoomFreed, node);
}

bool NodeState::has_pods_to_try() const {
  return scheduling_queue_.has_next(SchedulingQueue::Lane::Members) ||
         scheduling_queue_.has_next(SchedulingQueue::Lane::Unqueued) || scheduling_queue_.could_help(events_.for_pods);
}

void NodeState::assume(const api::PodPtr& pod, NodeId node, const ClaimChoices& choices) {
  const api::ObjectKey& key = pod->meta.key;
  preemption_chains_.note_bound(*pod, cluster_.nominated_node(key) != nullptr);
  // On its nominated node the pod takes the room that was kept for it, so no RoomFreed event is due.
  if (cluster_.nominated_node(key) == &cluster_[node]) cluster_.clear_nomination(key);
  withhold(key);
  for (const auto& choice : choices) std::visit([&](const auto& each) { assume(*pod, cluster_[node], each); }, choice);
  add(pod, node);
}

void NodeState::forget(const api::Pod& pod) {
  const auto known = placed_.find(pod.meta.key);
  if (known == placed_.end()) return;
  const api::Pod& charged = *known->second.pod;
  if (charged.meta.uid == pod.meta.uid && charged.node_name.empty()) remove(known, /*waits_again=*/true);
}

void NodeState::nominate(const api::PodPtr& pod, const NodeInfo* node) {
  if (cluster_.nominated_node(pod->meta.key) == node) return;
  end_nomination(pod->meta.key);
  if (node != nullptr) cluster_.nominate(pod, node->id);
}

void NodeState::assume_evicted(const api::Pod& victim, std::span<const Name> chain) {
  assumed_evicted_.insert(victim.meta.key);
  preemption_chains_.note(victim, chain);
}

void NodeState::note_round(const api::Pod& preemptor, std::span<const api::PodPtr> victims) {
  const auto stays = [this](const api::PodPtr& victim) { return !is_leaving(*victim); };
  if (std::ranges::any_of(victims, stays)) scheduling_queue_.preempting(preemptor.meta.key).rounds.add(inputs_);
}

void NodeState::forget_eviction(const api::ObjectKey& victim) {
  if (assumed_evicted_.erase(victim) == 0) return;
  for (const api::PodPtr& nominee : cluster_[placed_.at(victim).node].nominees)
    scheduling_queue_.activate(nominee->meta.key);
}

void NodeState::note_eviction_refused(const api::ObjectKey& victim) {
  if (!placed_.contains(victim)) return;
  eviction_refused_.insert(victim);
  // The preemptor must look for other victims, which needs an event and a new round of preemption.
  ++inputs_;
  events_.add(ClusterEvent::NodeChanged, placed_.at(victim).node);
}

std::vector<NodeId> NodeState::nodes_with_leaving_pods() const {
  const std::set<NodeId>& terminating = cluster_.nodes_with_terminating_pods();
  std::vector<NodeId> nodes(terminating.begin(), terminating.end());
  for (const api::ObjectKey& victim : assumed_evicted_) nodes.push_back(placed_.at(victim).node);
  for (const Gang* gang : gangs_.closed_gangs()) {
    for (const auto& [node, members] : gang->members) nodes.push_back(node);
  }
  std::ranges::sort(nodes);
  nodes.erase(std::ranges::unique(nodes).begin(), nodes.end());
  return nodes;
}

}  // namespace berth::cache
