#include "scheduler/preemption/preemption_dry_run.h"

#include <algorithm>
#include <limits>

#include "scheduler/preemption/workload_preempts_pods.h"

namespace berth::scheduler {
namespace {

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

Future::Future(const Applicant& applicant, const cache::Usage& request, const RoomNeed* room)
    : applicant_(applicant),
      request_(request),
      room_(room != nullptr && !room->pod_sets.empty() ? room : nullptr),
      home_(*applicant.queues.outlook().queue(applicant.entry.filing.cluster_queue)),
      departures_(applicant.queues, room_ != nullptr ? &room_->nodes : nullptr, applicant.now,
                  applicant.config.scheduler.replan_timeout),
      charged_(applicant.queues.outlook()) {
  charged_.charge(home_.name, request);
}

bool Future::displace_pods() {
  if (no_room_.hopeless) return false;
  displaced_ = displaceable_pods(room_->nodes, room_->pod_sets);
  departures_.take_off(displaced_);
  return !displaced_.empty();
}

std::optional<std::vector<cache::Footing>> Future::spare_pods() {
  if (displaced_.empty()) return displaced_;
  departures_.put_back(displaced_);
  displaced_.clear();
  if (has_room()) return displaced_;
  auto displacement = plan_displacing(room_->nodes, room_->pod_sets, applicant_.config.scheduler);
  if (!displacement) return std::nullopt;
  plan_ = std::move(displacement->plan);
  return std::move(displacement->victims);
}

bool Future::has_quota(bool may_borrow) const {
  return std::ranges::all_of(request_, [&](const auto& charge) {
    const cache::Account& account = *home_.find(charge.first);
    return account.available() >= 0 && (may_borrow || account.usage <= account.nominal);
  });
}

bool Future::has_room() {
  if (room_ == nullptr) return true;
  auto planned = check_room(applicant_, *room_, &departures_);
  if (planned) {
    plan_ = std::move(*planned);
  } else {
    no_room_ = std::move(planned.error());
    wanted_changes_ |= no_room_.wake_on;
    if (no_room_.rival) rival_ = no_room_.rival;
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

std::optional<std::uint32_t> Future::site_of(const WorkloadEntry& tenant) {
  const std::span<const cache::Footing> footings = departures_.footings_of(tenant);
  if (footings.empty()) return std::nullopt;
  for (const cache::PodSetShape& shape : room_->pod_sets) {
    if (!shape.topology || !shape.topology->request.is_strict()) continue;
    const api::TopologyRequest& request = shape.topology->request;
    const bool as_a_whole = request.mode == api::TopologyRequest::Mode::Required;
    const cache::DomainTree& tree = room_->nodes.cluster().domains(shape.topology->levels);
    const std::uint32_t depth = tree.depth_of(as_a_whole ? request.level : request.slices.front().level).value_or(0);
    return tree.leaf_of(footings.front().node).transform([&](auto leaf) { return tree.ancestor(leaf, depth); });
  }
  return footings.front().node;
}

}  // namespace berth::scheduler
