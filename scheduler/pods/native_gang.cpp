#include "scheduler/pods/native_gang.h"

#include <algorithm>
#include <tuple>
#include <unordered_map>
#include <unordered_set>

#include "api/core/pod_shape.h"
#include "scheduler/preemption/workload_preempts_pods.h"

namespace berth::scheduler {
namespace {

using cache::Cause;
using cache::PodPlacement;

const api::PodGroup* pod_group_of(const api::Pod& pod, const cache::NodeState& nodes) {
  const Name& name = pod.rules().pod_group;
  return name.empty() ? nullptr : nodes.catalog().find<api::PodGroup>(name, pod.meta.key.ns);
}

// Null for a group that may lie anywhere.
std::shared_ptr<const cache::TopologyNeed> one_domain_for(const api::PodGroup& group,
                                                          std::span<const PodPlacement> placed,
                                                          const cache::Cluster& cluster) {
  if (group.topology_key.empty()) return nullptr;
  const Name& name = group.meta.key.name;
  cache::TopologyNeed need{
      .name = name,
      .levels = {group.topology_key},
      .request = {.mode = api::TopologyRequest::Mode::Required, .level = group.topology_key, .group = name}};
  for (const auto& [pod, node] : placed) {
    if (cluster[node].domain(group.topology_key) != nullptr) need.anchor = {.node = node, .depth = 1};
  }
  return std::make_shared<const cache::TopologyNeed>(std::move(need));
}

}  // namespace

NativeGang::NativeGang(PodPass& pass, PodScheduler& pods, const api::PodPtr& pod)
    : pass_(pass), pods_(pods), nodes_(pass.handle.nodes), pod_(pod), group_(pod_group_of(*pod, nodes_)) {
  if (group_ == nullptr) return;
  std::tie(placed_, waiting_) = nodes_.pods_of_group(group_->meta.key);
  std::erase_if(placed_, [&](const PodPlacement& each) { return nodes_.is_leaving(*each.pod); });
  std::erase_if(waiting_, [&](const api::PodPtr& each) {
    return !each->workload.empty() && !nodes_.gangs().is_open({each->meta.key.ns, each->workload});
  });
  pass_.effort += static_cast<int>(placed_.size() + waiting_.size()) / PodPass::effort_of_a_search;
}

// How many pods must get a node at once.
std::size_t NativeGang::lacking() const {
  return static_cast<std::size_t>(std::max<std::int64_t>(1, group_->min_count - std::ssize(placed_)));
}

std::optional<PodScheduler::Failure> NativeGang::why_incomplete() const {
  const Name& name = pod_->rules().pod_group;
  if (name.empty() || (group_ != nullptr && waiting_.size() >= lacking())) return std::nullopt;
  auto failure =
      PodScheduler::Failure::of(group_ == nullptr ? Cause{.kind = Cause::Kind::PodGroupMissing, .subject = name}
                                                  : Cause{.kind = Cause::Kind::PodGroupIncomplete,
                                                          .subject = name,
                                                          .needed = group_->min_count,
                                                          .free = std::ssize(placed_) + std::ssize(waiting_)},
                                waiting_reason::pod_group);
  // The pod that completes the group plans for the unqueued ones. The others learn of it when it is bound.
  failure.retry_on = pod_->workload.empty() ? ClusterEvent::PodGroup : ClusterEvent::PodGroup | ClusterEvent::PodAdded;
  return failure;
}

bool NativeGang::schedule() {
  if (const auto failure = why_incomplete()) {
    pods_.mark_unschedulable(pod_, *failure);
    return true;
  }
  if (lacking() == 1 && group_->topology_key.empty()) return false;
  // Once enough pods have nodes, one that does not fit must not hold up the others.
  if (lacking() == 1) waiting_ = {pod_};
  pass_.effort += PodPass::effort_of_a_failure;
  cache::Cluster& cluster = nodes_.cluster();
  std::vector<PodPlacement> nominated;
  for (const api::PodPtr& pod : waiting_) {
    if (const NodeInfo* node = cluster.nominated_node(pod->meta.key)) nominated.push_back({pod, node->id});
  }

  // The room that is kept for the pods is theirs to plan with.
  withdraw_all(nominated, cluster);
  const Batch fewest = batch_of(std::span(waiting_).first(lacking()));
  const auto found = find_nodes(fewest);
  const std::vector<PodPlacement> nominees = found ? std::vector<PodPlacement>() : make_room(fewest, nominated);
  nominate_all(nominated, cluster);
  if (!found) {
    wait(found.error(), nominees);
    return true;
  }
  // All the pods are on their nodes meanwhile, so that none takes the devices that a later one needs.
  for (const auto& [pod, node] : *found) cluster.add_pod(pod, node);
  for (const auto& [pod, node] : *found) {
    cluster.remove_pod(pod, node);
    pods_.bind(pod, Filters(nodes_, *pod), cluster[node]);
  }
  for (const api::PodPtr& pod : waiting_) nodes_.scheduling_queue().activate(pod->meta.key);
  return true;
}

NativeGang::Batch NativeGang::batch_of(std::span<const api::PodPtr> pods) const {
  const auto topology = one_domain_for(*group_, placed_, nodes_.cluster());
  // Each pod of an Indexed Job has a label of its own, which matters only to a rule that selects pods.
  const bool reads_labels = std::ranges::any_of(
      pods, [](const api::PodPtr& pod) { return !pod->rules().affinity.empty() || !pod->rules().spread.empty(); });
  Batch batch;
  std::unordered_map<std::size_t, std::size_t> by_hash;
  for (const api::PodPtr& pod : pods) {
    const std::size_t hash = mix_hash(reads_labels ? api::shape_hash(*pod) : api::fit_hash(*pod),
                                      nodes_.cluster().devices().needs_of(*pod).hash());
    const auto [entry, is_new] = by_hash.try_emplace(hash, batch.pods.size());
    if (is_new) {
      batch.pod_sets.push_back({.name = pod->meta.key.name, .pod = pod, .topology = topology});
      batch.pods.emplace_back();
    }
    ++batch.pod_sets[entry->second].count;
    batch.pods[entry->second].push_back(pod);
  }
  return batch;
}

std::vector<PodPlacement> NativeGang::Batch::on_nodes(const cache::Plan& plan, const cache::Cluster& cluster) const {
  std::vector<PodPlacement> placements;
  for (std::size_t set = 0; set < plan.pod_sets.size(); ++set) {
    const std::vector<Name>& nodes = plan.pod_sets[set].nodes;
    for (std::size_t i = 0; i < nodes.size(); ++i) placements.push_back({pods[set][i], cluster.find(nodes[i])->id});
  }
  return placements;
}

// For all the waiting pods, or else for as many as fit, provided that those are enough.
std::expected<std::vector<PodPlacement>, FitError> NativeGang::find_nodes(const Batch& fewest) {
  const cache::Cluster& cluster = nodes_.cluster();
  if (waiting_.size() > lacking()) {
    const Batch all = batch_of(waiting_);
    const auto whole = plan_pods(pass_.handle, all.pod_sets, {}, Wording::None);
    std::vector<PodPlacement> some = all.on_nodes(whole ? *whole : plan_what_fits(pass_.handle, all.pod_sets), cluster);
    if (some.size() >= lacking()) return some;
  }
  auto plan = plan_pods(pass_.handle, fewest.pod_sets);
  if (!plan) return std::unexpected(std::move(plan).error());
  return fewest.on_nodes(*plan, cluster);
}

// Where the pods will fit once the leaving pods are gone. If that is nowhere, it evicts unqueued pods of lower
// priority, provided that enough of the group then fits. The first pod keeps the group's record of preemptions.
std::vector<PodPlacement> NativeGang::make_room(const Batch& fewest, std::span<const PodPlacement> nominated) {
  const api::Pod& first = *waiting_.front();
  cache::Cluster& cluster = nodes_.cluster();
  auto& [rounds, nomination, backoff_until] = nodes_.scheduling_queue().preempting(first.meta.key);
  const Duration timeout = pass_.handle.config.hold_timeout;
  if (!first.may_preempt || nomination.has_lapsed(pass_.timer_now(), timeout)) return {};

  cache::Trial trial(cluster);
  remove_what_will_free(nodes_, trial);
  if (!nominated.empty() && trial.steps() > 0) {
    cache::Plan kept;
    for (const cache::PodSetShape& set : fewest.pod_sets) {
      std::vector<Name>& nodes = kept.pod_sets.emplace_back(set.name).nodes;
      for (const PodPlacement& each : nominated) nodes.push_back(cluster[each.node].name);
    }
    if (const auto plan = plan_pods(pass_.handle, fewest.pod_sets, kept, Wording::None))
      return fewest.on_nodes(*plan, cluster);
  }
  const auto preempting =
      rounds.awaits_input(nodes_.inputs()) ? std::nullopt : plan_preempting_pods(pass_.handle, fewest.pod_sets);
  if (!preempting) return {};
  if (!preempting->victims.empty()) rounds.add(nodes_.inputs());
  nomination.stop();
  nomination.note({}, pass_.timer_now(), timeout);
  preempt_pods(nodes_, preempting->victims, api::ref_of(first), nodes_.preemption_chains().of(first),
               pass_.decisions.evictions);
  return fewest.on_nodes(preempting->plan, cluster);
}

void NativeGang::wait(const FitError& error, std::span<const PodPlacement> nominees) {
  auto failure = PodScheduler::Failure::of({.kind = Cause::Kind::PodGroupLacksRoom,
                                            .subject = group_->meta.key.name,
                                            .needed = static_cast<api::Amount>(lacking()),
                                            .parts = {error.cause}});
  failure.retry_on = error.retry_on | ClusterEvent::PodGroup;
  std::unordered_map<Name, const NodeInfo*> kept;
  for (const auto& [pod, node] : nominees) kept[pod->meta.key.name] = &nodes_.cluster()[node];
  for (const api::PodPtr& pod : waiting_) {
    const NodeInfo* node = kept[pod->meta.key.name];
    nodes_.nominate(pod, node);
    failure.nominated_node = node != nullptr ? node->name : Name();
    pods_.mark_unschedulable(pod, failure);
  }
}

void evict_whole_groups(cache::NodeState& nodes, std::vector<PodEviction>& evictions) {
  std::unordered_set<const api::PodGroup*> seen;
  for (std::size_t i = 0; i < evictions.size(); ++i) {
    const api::PodGroup* group = pod_group_of(*evictions[i].victim, nodes);
    if (group == nullptr || !group->is_disrupted_whole || !seen.insert(group).second) continue;
    std::vector<PodPlacement> rest = nodes.pods_of_group(group->meta.key).first;
    std::erase_if(rest,
                  [&](const PodPlacement& each) { return nodes.is_leaving(*each.pod) || !each.pod->workload.empty(); });
    const api::ObjectRef preemptor = evictions[i].preemptor;
    preempt_pods(nodes, rest, preemptor, {}, evictions);
  }
}

}  // namespace berth::scheduler
