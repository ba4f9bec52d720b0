#include "scheduler/preemption/preemption_dry_run.h"

#include <algorithm>
#include <limits>
#include <tuple>

#include "scheduler/preemption/workload_preempts_pods.h"

namespace berth::scheduler {
namespace {

using api::Total;
using cache::WorkloadInfo;

// Adds the resources that limit how many such pods the node takes, where that is fewer than if it were empty.
void add_binding_resources(const api::Pod& pod, const cache::NodeInfo& node, std::vector<Name>& resources) {
  Total now = std::numeric_limits<api::Amount>::max();
  Total if_empty = now;
  const auto copies = [](Total amounts, api::Amount request) { return std::max<Total>(0, amounts) / request; };
  for (const auto& [resource, request] : pod.requests) {
    if (request <= 0) continue;
    now = std::min(now, copies(node.resource(resource).free(), request));
    if_empty = std::min(if_empty, copies(node.resource(resource).allocatable, request));
  }
  for (const auto& [resource, request] : pod.requests) {
    const bool is_limiting = request > 0 && now < if_empty && copies(node.resource(resource).free(), request) == now;
    if (is_limiting && std::ranges::count(resources, resource) == 0) resources.push_back(resource);
  }
}

// Adds the resources that are charged for the devices of which the node is short.
void add_binding_devices(const cache::DeviceFit& devices, const cache::NodeInfo& node, const api::ResourceRules& rules,
                         std::vector<Name>& resources) {
  const std::optional<cache::RequestCount> count = devices.tightest(node);
  if (!count || count->copies >= count->copies_if_empty) return;
  for (const api::DeviceClassMapping& mapping : rules.device_class_mappings) {
    if (std::ranges::count(mapping.device_classes, count->matcher->request->device_class) > 0 &&
        std::ranges::count(resources, mapping.resource) == 0)
      resources.push_back(mapping.resource);
  }
}

}  // namespace

PreemptionDryRun::PreemptionDryRun(const AdmissionContext& context, const cache::Usage& request,
                                   std::span<const cache::PodSetShape> pod_sets)
    : context_(context),
      request_(request),
      pod_sets_(pod_sets),
      home_(*context.queues.quota().projected().queue(context.entry.accounting.cluster_queue)),
      removal_(context, !pod_sets.empty()),
      charged_(context.queues.quota().projected()) {
  charged_.charge(home_.name, request);
}

void PreemptionDryRun::evict(const WorkloadInfo& victim) {
  const auto part = shrinks_.find(&victim);
  part != shrinks_.end() && part->second ? removal_.shrink(victim, *part->second) : removal_.evict(victim);
}

void PreemptionDryRun::reprieve(const WorkloadInfo& victim) {
  const auto part = shrinks_.find(&victim);
  part != shrinks_.end() && part->second ? removal_.reprieve(victim, *part->second) : removal_.reprieve(victim);
}

std::vector<api::PodPtr> PreemptionDryRun::pods_in_the_way() const {
  std::vector<cache::PodPlacement> evicted = removal_.absent();
  std::erase_if(evicted, [&](const cache::PodPlacement& each) { return context_.nodes.will_free_room(*each.pod); });
  // The oldest are the first to get their room back.
  std::ranges::sort(evicted, {}, [](const cache::PodPlacement& each) {
    return std::tuple(each.pod->is_template(), each.pod->meta.created, each.pod->meta.key, each.node);
  });
  return scheduler::pods_in_the_way(evicted, pod_sets_, plan_, context_.nodes.cluster());
}

bool PreemptionDryRun::remove_preemptible_pods() {
  if (no_room_.unresolvable) return false;
  pod_victims_ = preemptible_pods(context_.nodes, pod_sets_);
  removal_.take_off(pod_victims_);
  return !pod_victims_.empty();
}

std::optional<std::vector<cache::PodPlacement>> PreemptionDryRun::spare_pods() {
  if (pod_victims_.empty()) return pod_victims_;
  removal_.put_back(pod_victims_);
  pod_victims_.clear();
  if (has_room()) return pod_victims_;
  auto preempting = plan_preempting_pods(context_.handle(), pod_sets_);
  if (!preempting) return std::nullopt;
  plan_ = std::move(preempting->plan);
  return std::move(preempting->victims);
}

bool PreemptionDryRun::has_quota(bool may_borrow) const {
  return std::ranges::all_of(request_, [&](const auto& charge) {
    const cache::Account& account = *home_.find(charge.first);
    return account.available() >= 0 && (may_borrow || account.usage <= account.nominal);
  });
}

bool PreemptionDryRun::has_room() {
  if (pod_sets_.empty()) return true;
  auto planned = check_room(context_, pod_sets_, &removal_);
  if (planned) {
    plan_ = std::move(*planned);
  } else {
    no_room_ = std::move(planned.error());
    wanted_changes_ |= no_room_.retry_on;
    if (no_room_.rival) rival_ = no_room_.rival;
  }
  return planned.has_value();
}

int PreemptionDryRun::borrow_level() const {
  int level = 0;
  for (const auto& [key, amount] : request_) {
    const cache::Account* account = home_.find(key);
    while (account->borrowed() > 0) account = account->parent;
    level = std::max(level, account->height);
  }
  return level;
}

std::vector<Name> PreemptionDryRun::short_on_nodes() const {
  std::vector<Name> resources;

  for (const cache::PodSetShape& shape : pod_sets_) {
    const cache::DeviceFit devices(context_.nodes.cluster().devices(), *shape.pod);
    for (const cache::NodeInfo& node : context_.nodes.cluster().nodes()) {
      if (node.node && api::has_all(node.node->meta.labels, shape.pod->node_selector)) {
        add_binding_resources(*shape.pod, node, resources);
        add_binding_devices(devices, node, context_.queues.rules().resources, resources);
      }
    }
  }
  return resources;
}

std::optional<std::uint32_t> PreemptionDryRun::site_of(const WorkloadInfo& victim) {
  const std::span<const cache::PodPlacement> placements = removal_.placements_of(victim);
  if (placements.empty()) return std::nullopt;
  for (const cache::PodSetShape& shape : pod_sets_) {
    if (!shape.topology || !shape.topology->request.is_strict()) continue;
    const api::TopologyRequest& request = shape.topology->request;
    const bool as_a_whole = request.mode == api::TopologyRequest::Mode::Required;
    const cache::DomainTree& tree = context_.nodes.cluster().domains(shape.topology->levels);
    const std::uint32_t depth = tree.depth_of(as_a_whole ? request.level : request.slices.front().level).value_or(0);
    return tree.leaf_of(placements.front().node).transform([&](auto leaf) { return tree.ancestor(leaf, depth); });
  }
  return placements.front().node;
}

}  // namespace berth::scheduler
