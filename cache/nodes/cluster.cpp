#include "cache/nodes/cluster.h"

#include <algorithm>
#include <utility>

namespace berth::cache {
namespace {

bool same_domains(const api::Node* before, const api::Node* after) {
  return before != nullptr && after != nullptr && before->meta.labels == after->meta.labels &&
         before->taints == after->taints;
}

}  // namespace

const NodeInfo* Cluster::find(const Name& name) const {
  const auto found = ids_.find(name);
  return found == ids_.end() || !nodes_[found->second].node ? nullptr : &nodes_[found->second];
}

NodeId Cluster::id_for(const Name& name) {
  if (const auto found = ids_.find(name); found != ids_.end()) return found->second;
  if (free_ids_.empty()) {
    free_ids_.push_back(static_cast<NodeId>(nodes_.size()));
    nodes_.emplace_back();
  }
  const NodeId id = free_ids_.back();
  free_ids_.pop_back();
  nodes_[id] = {.id = id, .name = name};
  return ids_[name] = id;
}

void Cluster::release(NodeId id) {
  NodeInfo& info = nodes_[id];
  if (info.node || !info.pods.empty()) return;
  ids_.erase(info.name);
  info = {.id = id};
  free_ids_.push_back(id);
}

void Cluster::set_node(NodeId id, std::shared_ptr<const api::Node> node) {
  NodeInfo& info = nodes_[id];
  const bool regrouped = !same_domains(info.node.get(), node.get());
  if (regrouped) {
    affinity_.forget_counts();
    domain_trees_.clear();
    for (const api::PodPtr& pod : info.pods) affinity_.count(*pod, info, -1);
  }
  if (node) count_features(*node, 1);
  if (info.node) count_features(*info.node, -1);
  const bool affects_devices = regrouped || info.node->allocatable != node->allocatable;
  info.node = std::move(node);
  if (regrouped) find_pools(info);
  set_allocatable(info);
  if (affects_devices) plan_devices_again(info);
  if (regrouped) {
    for (const api::PodPtr& pod : info.pods) affinity_.count(*pod, info, 1);
  }
  if (!info.node) {
    info.reservations.clear();
    for (const api::PodPtr& nominee : std::exchange(info.nominees, {})) nominations_.erase(nominee->meta.key);
  }
  touch(id);
}

void Cluster::set_allocatable(NodeInfo& info) {
  for (NodeResource& amounts : info.resources) amounts.allocatable = 0;
  info.max_pods = 0;
  if (!info.node) return;
  info.resources.reserve(info.node->allocatable.size());
  for (const auto& [name, amount] : info.node->allocatable) {
    if (amount > 0) info.amounts_of(name).allocatable = amount;
  }
  info.max_pods = info.node->allocatable.get(api::resource::pods);
  if (!info.pools.empty()) add_extended_resources(info);
}

void Cluster::count_features(const api::Node& node, std::int32_t nodes) {
  node_count_ += nodes;
  for (const api::Taint& taint : node.taints) {
    if (taint.effect == api::TaintEffect::PreferNoSchedule) soft_taints_ += nodes;
  }
  for (const auto& [name, amount] : node.allocatable) {
    if (amount > 0 && api::is_extended_resource(name)) extended_resources_ += nodes;
  }
  for (const auto& [image, bytes] : node.images) adjust(image_holders_, image, nodes);
}

void Cluster::set_reserved(NodeId id, const Name& reservation, bool is_reserved) {
  std::erase(nodes_[id].reservations, reservation);
  if (is_reserved) nodes_[id].reservations.push_back(reservation);
  touch(id);
}

void Cluster::add_pod(api::PodPtr pod, NodeId id) {
  NodeInfo& node = nodes_[id];
  charge(*pod, node, 1);
  for (const api::HostPort& port : pod->rules().ports) node.ports.push_back(port);
  if (pod->has_resource_claims() || !node.pools.empty()) count_devices(*pod, node, 1);
  node.pods.push_back(std::move(pod));
}

bool Cluster::remove_pod(const api::PodPtr& pod, NodeId id) {
  NodeInfo& node = nodes_[id];
  const auto found = std::find(node.pods.rbegin(), node.pods.rend(), pod);
  if (found == node.pods.rend()) return false;
  charge(*pod, node, -1);
  for (const api::HostPort& port : pod->rules().ports) node.ports.erase(std::ranges::find(node.ports, port));
  if (pod->has_resource_claims() || !node.pools.empty()) count_devices(*pod, node, -1);
  std::swap(*found, node.pods.back());
  node.pods.pop_back();
  return true;
}

void Cluster::charge(const api::Pod& pod, NodeInfo& node, std::int32_t pods) {
  for (const auto& [name, amount] : pod.requests) node.amounts_of(name).requested += api::Total{amount} * pods;
  node.further_slots += pod.requests.get(api::resource::pods) * pods;
  node.scored_cpu += api::Total{pod.scored_cpu} * pods;
  node.scored_memory += api::Total{pod.scored_memory} * pods;
  if (!pod.problem.empty()) node.unreadable_pods += pods;
  if (pod.meta.deleted) {
    node.terminating_pods += pods;
    if (node.terminating_pods > 0) {
      with_terminating_pods_.insert(node.id);
    } else {
      with_terminating_pods_.erase(node.id);
    }
  }
  adjust(pod.workload.empty() ? unqueued_priorities_ : queued_priorities_, pod.priority, pods);
  for (const api::ClaimedVolume& volume : pod.rules().claims) {
    if (!volume.ephemeral) adjust(claim_users_, {pod.meta.key.ns, volume.name}, pods);
  }
  if (pod.is_template() && !pod.rules().claims.empty()) adjust(placeholders_with_claims_, {&pod, node.id}, pods);
  affinity_.count(pod, node, pods);
  touch(node.id);
}

void Cluster::nominate(const api::PodPtr& pod, NodeId id) {
  clear_nomination(pod->meta.key);
  nominations_[pod->meta.key] = id;
  nodes_[id].nominees.push_back(pod);
  ++revision_;
}

bool Cluster::clear_nomination(const api::ObjectKey& pod) {
  const auto entry = nominations_.extract(pod);
  if (entry.empty()) return false;
  std::erase_if(nodes_[entry.mapped()].nominees, [&](const api::PodPtr& nominee) { return nominee->meta.key == pod; });
  ++revision_;
  return true;
}

const NodeInfo* Cluster::nominated_node(const api::ObjectKey& pod) const {
  const auto found = nominations_.find(pod);
  return found == nominations_.end() ? nullptr : &nodes_[found->second];
}

const DomainTree& Cluster::domains(const std::vector<Name>& levels) {
  const auto known = std::ranges::find(domain_trees_, levels, &DomainTree::levels);
  return known != domain_trees_.end() ? *known : domain_trees_.emplace_back(levels, nodes_);
}

bool Cluster::has_unqueued_below(std::int32_t priority) const {
  return !unqueued_priorities_.empty() && unqueued_priorities_.begin()->first < priority;
}

bool Cluster::has_queued_below(std::int32_t priority) const {
  return !queued_priorities_.empty() && queued_priorities_.begin()->first < priority;
}

std::int32_t Cluster::nodes_with_image(const Name& image) const {
  const auto found = image_holders_.find(image);
  return found == image_holders_.end() ? 0 : found->second;
}

void Cluster::touch(NodeId id) {
  ++revision_;
  mark_changed(id);
}

Trial::~Trial() {
  rewind(0);
  cluster_.revision_ = revision_;
  cluster_.change_log_.end_trial();
}

void Trial::rewind(std::size_t steps) {
  for (; steps_.size() > steps; steps_.pop_back()) {
    Step& step = steps_.back();
    if (step.added) {
      cluster_.remove_pod(step.pod, step.node);
    } else {
      cluster_.add_pod(std::move(step.pod), step.node);
    }
  }
}

void Trial::add_pod(const api::PodPtr& pod, NodeId node) {
  steps_.push_back({pod, node, true});
  cluster_.add_pod(pod, node);
}

void Trial::remove_pod(const api::PodPtr& pod, NodeId node) {
  Step step{pod, node, false};
  if (cluster_.remove_pod(step.pod, node)) steps_.push_back(std::move(step));
}

}  // namespace berth::cache
