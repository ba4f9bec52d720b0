#include "scheduler/preemption/preemption_dry_run.h"

#include <algorithm>
#include <iterator>
#include <tuple>

#include "scheduler/gangs/fit_error.h"
#include "scheduler/gangs/resource_quota.h"
#include "scheduler/holds/hold_ledger.h"
#include "scheduler/preemption/workload_preempts_pods.h"

namespace berth::scheduler {
namespace {

using cache::WorkloadInfo;

// Counting the room on all nodes once costs about as much as planning so many pods a few times.
constexpr std::int32_t large_pod_set = 64;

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
      home_(*context.quota.projected),
      removal_(context, !pod_sets.empty()),
      charged_(context.queues.quota().projected()) {
  charged_.charge(home_.name, request);
}

void PreemptionDryRun::evict(const WorkloadInfo& victim) {
  ++effort_;
  note_change(victim);
  const auto part = shrinks_.find(&victim);
  part != shrinks_.end() && part->second ? removal_.shrink(victim, *part->second) : removal_.evict(victim);
}

void PreemptionDryRun::reprieve(const WorkloadInfo& victim) {
  note_change(victim);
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
  planned_nodes_.clear();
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

bool PreemptionDryRun::may_have_room() {
  return std::ranges::all_of(counts_,
                             [&](auto& each) { return each.first.take(context_.nodes.cluster()) >= each.second; });
}

bool PreemptionDryRun::has_room() {
  if (pod_sets_.empty() || (!planned_nodes_.empty() && changed_since_.empty() && !selected_.have_changed()))
    return true;
  if (!may_have_room()) return false;
  ++effort_;
  auto planned = check_room(context_, pod_sets_, &removal_, Wording::None);
  if (planned) {
    keep_plan(std::move(*planned));
  } else {
    no_room_ = std::move(planned.error());
    wanted_changes_ |= no_room_.retry_on;
    if (no_room_.rival) rival_ = no_room_.rival;
    for (const cache::PodSetShape& set : counts_.empty() ? pod_sets_ : std::span<const cache::PodSetShape>()) {
      if (set.count >= large_pod_set && !set.autoscaled)
        counts_.emplace_back(RoomCount(context_.nodes.gangs().observed_shape(set.pod)), set.count);
    }
  }
  return planned.has_value();
}

int PreemptionDryRun::borrow_level() const {
  int level = 0;
  for (const auto& [key, amount] : request_) {
    const cache::Account* account = home_.find(key);
    while (account->borrowed() > 0) account = account->parent;
    level = std::max(level, account->node->height);
  }
  return level;
}

std::vector<Name> PreemptionDryRun::short_on_nodes() const {
  cache::Cluster& cluster = context_.nodes.cluster();
  std::vector<Name> resources;
  for (const cache::PodSetShape& shape : pod_sets_) {
    const cache::DeviceFit devices(cluster.devices(), *shape.pod);
    std::ranges::move(context_.equivalence.class_of(shape.pod, devices)->shortages.take(cluster, *shape.pod),
                      std::back_inserter(resources));
    if (!devices.allocates()) continue;
    for (const cache::NodeInfo& node : cluster.nodes()) {
      if (node.node && api::has_all(node.node->meta.labels, shape.pod->node_selector))
        add_binding_devices(devices, node, context_.queues.rules().resources, resources);
    }
  }
  return resources;
}

std::vector<NodeId> PreemptionDryRun::nodes_of(const WorkloadInfo& victim) {
  const Hold* hold = victim.nomination ? context_.holds.find(HoldKind::Preemptor, victim.key()) : nullptr;
  std::vector<NodeId> nodes;
  for (const auto& [pod, node] : hold != nullptr ? hold->nominees : removal_.placements_of(victim))
    nodes.push_back(node);
  return nodes;
}

// Whether the last plan could be wrong once the Workload is evicted or reprieved.
bool PreemptionDryRun::bears_on_the_plan(const WorkloadInfo& victim) {
  return victim.nomination || std::ranges::any_of(removal_.placements_of(victim), [&](const cache::PodPlacement& each) {
           return planned_nodes_.contains(each.node) || !each.pod->rules().affinity.empty();
         });
}

void PreemptionDryRun::note_change(const WorkloadInfo& victim) {
  if (!planned_nodes_.empty() && bears_on_the_plan(victim) && changed_since_.erase(&victim) == 0)
    changed_since_.insert(&victim);
}

// A plan can be reused only if nothing but its own nodes and the pods that it selects decides whether it is right.
void PreemptionDryRun::keep_plan(cache::Plan plan) {
  plan_ = std::move(plan);
  planned_nodes_.clear();
  changed_since_.clear();
  const auto is_local = [](const cache::PodSetShape& set) { return !set.pod->has_claims() && !set.autoscaled; };
  if (!std::ranges::all_of(pod_sets_, is_local) || has_resource_quota(context_.nodes, context_.entry.key().ns) ||
      !shrinks_.empty())
    return;
  selected_ = {};
  for (const cache::PodSetShape& set : pod_sets_) {
    if (!is_judged_node_by_node(*set.pod)) Filters(context_.nodes, *set.pod).watch(selected_);
  }
  for (const cache::Plan::PodSet& set : plan_.pod_sets) {
    for (const Name& name : set.nodes) {
      const cache::NodeInfo& node = *context_.nodes.cluster().find(name);
      if (!node.pools.empty()) return planned_nodes_.clear();
      planned_nodes_.insert(node.id);
    }
  }
}

}  // namespace berth::scheduler
