#include "scheduler/preemption/future.h"

#include <algorithm>
#include <limits>

#include "scheduler/placement/planner.h"

namespace berth::scheduler::preemption {
namespace {

using api::Name;
using api::Total;
using cache::WorkloadEntry;

// Adds the resources that limit how many such pods the node takes, where that is fewer than if it were empty.
void add_binding_resources(const api::Pod& pod, const cache::NodeInfo& node, std::vector<Name>& resources) {
  Total now = std::numeric_limits<api::Amount>::max();
  Total if_empty = now;
  const auto copies = [](Total stock, api::Amount request) { return std::max<Total>(0, stock) / request; };
  for (const auto& [resource, request] : pod.requests) {
    if (request <= 0) continue;
    now = std::min(now, copies(node.stock(resource).free(), request));
    if_empty = std::min(if_empty, copies(node.stock(resource).allocatable, request));
  }
  for (const auto& [resource, request] : pod.requests) {
    const bool binds = request > 0 && now < if_empty && copies(node.stock(resource).free(), request) == now;
    if (binds && std::ranges::count(resources, resource) == 0) resources.push_back(resource);
  }
}

}  // namespace

void seat_nominees(const cache::Claim& claim, cache::Cluster& cluster) {
  for (const cache::Nominee& nominee : claim.nominees) {
    if (const cache::NodeInfo* node = cluster.find(nominee.node)) cluster.nominate(nominee.pod, node->id);
  }
}

void unseat_nominees(const cache::Claim& claim, cache::Cluster& cluster) {
  for (const cache::Nominee& nominee : claim.nominees) cluster.clear_nomination(nominee.pod->meta.key);
}

Future::Future(const Applicant& applicant, const cache::Usage& request, const RoomNeed* room)
    : applicant_(applicant),
      request_(request),
      room_(room != nullptr && !room->pod_sets.empty() ? room : nullptr),
      home_(*applicant.queues.outlook().queue(applicant.entry.filing.cluster_queue)),
      quota_(applicant.queues.outlook()) {
  quota_.charge(home_.name, request);
  if (room_ != nullptr) clear_nodes();
}

Future::~Future() {
  for (const cache::Claim* claim : withdrawn_) seat_nominees(*claim, room_->nodes.cluster());
}

void Future::clear_nodes() {
  cache::Cluster& cluster = room_->nodes.cluster();
  std::vector<Footing> leaving;
  for (const cache::NodeInfo& node : cluster.nodes()) {
    for (const api::PodPtr& pod : node.pods) {
      if (is_leaving(*pod)) {
        leaving.push_back({pod, node.id});
      } else if (!pod->workload.empty()) {
        footings_[{pod->meta.key.ns, pod->workload}].push_back({pod, node.id});
      }
    }
  }
  pods_.emplace(cluster);
  for (const auto& [pod, node] : leaving) pods_->remove_pod(pod, node);
}

// A terminating pod frees nothing if its place is held for a replacement.
bool Future::is_leaving(const api::Pod& pod) const {
  if (pod.workload.empty()) return pod.meta.deleted || room_->nodes.is_doomed(pod);
  const api::ObjectKey key{pod.meta.key.ns, pod.workload};
  if (cache::Gang* gang = room_->nodes.rooms().find(key)) {
    if (!pod.meta.deleted) return false;
    const cache::HeldSet* set = gang->find(pod.pod_set);
    return set == nullptr || set->live + std::ssize(set->places) >= set->count;
  }
  const WorkloadEntry* entry = applicant_.queues.find(key);
  return pod.meta.deleted || (entry != nullptr && (entry->filing.tenure == cache::Filing::Tenure::Leaving ||
                                                   entry->workload->status.is_evicted()));
}

std::span<const Future::Footing> Future::footings_of(const WorkloadEntry& tenant) const {
  const auto found = footings_.find(tenant.workload->meta.key);
  return found == footings_.end() ? std::span<const Footing>() : found->second;
}

void Future::evict(const WorkloadEntry& victim) {
  quota_.release(victim.filing.cluster_queue, victim.filing.usage);
  if (!pods_) return;
  for (const auto& [pod, node] : footings_of(victim)) pods_->remove_pod(pod, node);
  if (!victim.claim) return;
  unseat_nominees(*victim.claim, room_->nodes.cluster());
  withdrawn_.push_back(victim.claim.get());
}

void Future::reprieve(const WorkloadEntry& victim) {
  quota_.charge(victim.filing.cluster_queue, victim.filing.usage);
  if (!pods_) return;
  for (const auto& [pod, node] : footings_of(victim)) pods_->add_pod(pod, node);
  if (!victim.claim) return;
  seat_nominees(*victim.claim, room_->nodes.cluster());
  std::erase(withdrawn_, victim.claim.get());
}

bool Future::has_quota(bool may_borrow) const {
  return std::ranges::all_of(request_, [&](const auto& charge) {
    const cache::Account& account = *home_.find(charge.first);
    return account.available() >= 0 && (may_borrow || account.usage <= account.nominal);
  });
}

bool Future::has_room() {
  if (room_ == nullptr) return true;
  auto planned = plan_pods(room_->nodes, room_->pod_sets, applicant_.config.scheduler);
  if (planned) {
    plan_ = std::move(*planned);
  } else {
    wanted_changes_ |= planned.error().wake_on;
  }
  return planned.has_value();
}

int Future::borrow_level() const {
  int level = 0;
  for (const auto& [key, amount] : request_) {
    const cache::Account* account = home_.find(key);
    while (account->borrowed() > 0) account = account->parent;
    level = std::max(level, account->height);
  }
  return level;
}

std::vector<Name> Future::short_on_nodes() const {
  std::vector<Name> resources;
  if (room_ == nullptr) return resources;
  for (const cache::PodSetShape& shape : room_->pod_sets) {
    for (const cache::NodeInfo& node : room_->nodes.cluster().nodes()) {
      if (node.node && api::has_all(node.node->meta.labels, shape.pod->node_selector)) {
        add_binding_resources(*shape.pod, node, resources);
      }
    }
  }
  return resources;
}

std::optional<cache::NodeId> Future::node_of(const WorkloadEntry& tenant) const {
  const std::span<const Footing> footings = footings_of(tenant);
  return footings.empty() ? std::nullopt : std::optional(footings.front().node);
}

}  // namespace berth::scheduler::preemption
