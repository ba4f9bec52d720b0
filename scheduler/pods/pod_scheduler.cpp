#include "scheduler/pods/pod_scheduler.h"

#include <algorithm>
#include <utility>

#include "api/core/pod_shape.h"
#include "scheduler/framework/capacity.h"
#include "scheduler/framework/node_search.h"
#include "scheduler/framework/relaxed_pod.h"
#include "scheduler/holds/hold_owners.h"
#include "scheduler/pods/native_gang.h"

namespace berth::scheduler {
namespace {

using cache::Cause;

// Empty unless the selector names exactly one node.
Name only_node_of(const std::optional<api::NodeSelector>& selector) {
  if (!selector || selector->terms.size() != 1) return {};
  for (const api::Requirement& rule : selector->terms.front().fields) {
    if (rule.op == api::Requirement::Operator::In && rule.values.size() == 1) return rule.values.front();
  }
  return {};
}

// The one node that the pod's affinity names, as that of a DaemonSet's pod does, or that its devices are on. Such pods
// are not searched for, since each would need a ranking of the nodes to itself.
Name only_node_of(const CycleState& cycle) {
  Name node = only_node_of(cycle.pod.rules().node_affinity);
  for (const cache::ClaimInfo* claim : cycle.devices.needs().allocated) {
    if (node.empty()) node = only_node_of(claim->latest_allocation()->nodes);
  }
  return node;
}

// Under kube-scheduler, a selector that fails on one node keeps the pod off them all. Call it after the search, which
// evaluates the selectors.
std::optional<PodScheduler::Failure> selector_failure(const Filters& filters) {
  const CycleState& cycle = filters.cycle_state();
  const auto has_failed = [](const cache::DeviceNeeds::Need& need) { return need.matcher->has_a_failing_selector(); };
  if (filters.pre_filter_error() || std::ranges::none_of(cycle.devices.needs().unallocated, has_failed))
    return std::nullopt;
  const NodeFilters<ResourceFilter> earlier(cycle.pod);
  for (const NodeInfo& node : cycle.nodes.cluster().nodes()) {
    const std::string error = node.node && earlier.check(node) == passes ? cycle.devices.selector_error(node) : "";
    if (error.empty()) continue;
    auto failure =
        PodScheduler::Failure::of({.kind = Cause::Kind::SelectorFailed, .detail = error}, waiting_reason::error);
    failure.retry_on = ClusterEvent::NodeChanged | ClusterEvent::Claims | ClusterEvent::PodAdded;
    return failure;
  }
  return std::nullopt;
}

}  // namespace

PodScheduler::Failure PodScheduler::Failure::of(Cause cause, std::string_view reason) {
  return {std::make_shared<cache::PendingReason>(std::move(cause)), reason};
}

void PodScheduler::schedule_unqueued(bool only_urgent) {
  constexpr auto lane = cache::SchedulingQueue::Lane::Unqueued;
  cache::SchedulingQueue& queue = nodes_.scheduling_queue();
  const auto has_more = [&] { return only_urgent ? queue.has_urgent() : queue.has_next(lane); };
  nodes_.activate_pods();
  if (!has_more()) return;
  const HoldsInForce in_force(nodes_.cluster(), pass_.holds);
  while (pass_.has_budget() && has_more() && !nodes_.has_gangs_to_repair())
    schedule(queue.pop(lane), pass_.handle.config.unqueued_scoring);
}

void PodScheduler::schedule(const api::PodPtr& pod, config::NodeScoring scoring) {
  ++pass_.effort;
  pass_.place_for(nodes_.gangs().find({pod->meta.key.ns, pod->workload}));
  if (!pod->rules().pod_group.empty() && NativeGang(pass_, *this, pod).schedule()) return;
  const api::PodPtr wary = obeying_reservations(pod, pass_.handle.reserved);
  cache::Cluster& cluster = nodes_.cluster();
  const auto failure_key = [&] { return mix_hash(api::shape_hash(*wary), cluster.devices().needs_of(*pod).hash()); };
  if (std::exchange(failed_at_, cluster.revision()) != cluster.revision() && !failures_.empty()) failures_.clear();
  if (!failures_.empty() && cluster.nominated_node(pod->meta.key) == nullptr) {
    if (const auto known = failures_.find(failure_key()); known != failures_.end())
      return mark_unschedulable(pod, known->second);
  }

  const Filters filters(nodes_, *wary);
  const NodeInfo* node = find_node(wary, filters, scoring);
  if (const auto failure = selector_failure(filters)) {
    pass_.effort += PodPass::effort_of_a_failure;
    return mark_unschedulable(pod, failures_[failure_key()] = *failure);
  }
  if (node != nullptr) return bind(pod, filters, *node);
  Failure failure = diagnose(wary, filters);
  preempt(pod, filters, failure);
  // A pod that has preempted before may be denied victims that others of its shape are not.
  if (failure.nominated_node.empty() && nodes_.scheduling_queue().preempting(pod->meta.key).rounds.count == 0)
    failures_[failure_key()] = failure;
  mark_unschedulable(pod, failure);
}

const NodeInfo* PodScheduler::find_node(const api::PodPtr& pod, const Filters& filters, config::NodeScoring scoring) {
  pass_.effort += PodPass::effort_of_a_search;
  const NodeInfo* nominated = nodes_.cluster().nominated_node(pod->meta.key);
  if (nominated != nullptr && fits_where_nominated(filters, *nominated)) return nominated;
  if (const Name name = only_node_of(filters.cycle_state()); !name.empty()) {
    const NodeInfo* node = nodes_.cluster().find(name);
    return node != nullptr && filters.check(*node) == passes ? node : nullptr;
  }
  NodeSearch search(pass_.handle.equivalence, pod, filters, scoring, usual_sample(nodes_.cluster().node_count()));
  const NodeInfo* best = search.best();
  const std::vector<Name> suspects = nodes_.failures().suspect_for({pod->meta.key.ns, pod->workload});
  if (best != nullptr && std::ranges::count(suspects, best->name) > 0) {
    for (const Name& name : suspects) {
      if (const NodeInfo* suspect = nodes_.cluster().find(name)) search.exclude(suspect->id);
    }
    if (const NodeInfo* sound = search.best()) best = sound;
  }
  pass_.effort += static_cast<int>(search.passed_over());
  return best;
}

// A preemptor has evicted for its room already, and does not yield it to a hold that has since moved onto the node.
bool PodScheduler::fits_where_nominated(const Filters& filters, const NodeInfo& node) const {
  const HoldsInForce none(nodes_.cluster());
  return filters.check(node) == passes;
}

PodScheduler::Failure PodScheduler::diagnose(const api::PodPtr& pod, const Filters& filters) {
  const auto node_count = static_cast<api::Amount>(nodes_.cluster().node_count());
  if (const auto& error = filters.pre_filter_error()) {
    Failure failure = Failure::of({.kind = Cause::Kind::PodRefused, .detail = error->message, .limit = node_count});
    failure.retry_on = error->retry_on;
    deallocate_claims(filters, /*one_is_in_the_way=*/false);
    return failure;
  }
  pass_.effort += PodPass::effort_of_a_failure;
  const Diagnosis diagnosis =
      NodeSearch(pass_.handle.equivalence, pod, filters, pass_.handle.config.unqueued_scoring).diagnose(Wording::Full);
  Failure failure =
      Failure::of({.kind = Cause::Kind::PodUnschedulable, .parts = diagnosis.causes(Diagnosis::Order::WithCounts)});
  failure.retry_on = diagnosis.retry_on();
  if (node_count > 0) failure.no_victims = diagnosis.no_victims();
  deallocate_claims(filters, diagnosis.has(ResourceClaimFilter::elsewhere));
  if (failure.retry_on.intersects(ClusterEvent::RoomFreed)) failure.lack = lack_of(pod, diagnosis);
  return failure;
}

// Equal for pods that fail for the same reasons, and that would fail even if they were relaxed. Empty if the pod might
// find room or victims where such another finds none.
std::optional<std::size_t> PodScheduler::lack_of(const api::PodPtr& pod, const Diagnosis& diagnosis) const {
  const cache::Cluster& cluster = nodes_.cluster();
  const bool outranks_any = cluster.has_unqueued_below(pod->priority) || cluster.has_queued_below(pod->priority);
  const bool stands_alone = pod->workload.empty() && pod->rules().pod_group.empty() && !pod->has_resource_claims();
  if (!stands_alone || (pod->may_preempt && outranks_any)) return std::nullopt;
  const RelaxedPod relaxed(pass_.handle, pod);
  if (!relaxed.open_nodes(pass_.handle.config.unqueued_scoring).empty()) return std::nullopt;
  return mix_hash(relaxed.key(), diagnosis.hash_of_reasons());
}

// For a pod that has no node. Frees the claims that an unfinished attempt has left reserved for the pod alone, or else
// one that may keep it off other nodes.
void PodScheduler::deallocate_claims(const Filters& filters, bool one_is_in_the_way) {
  const CycleState& cycle = filters.cycle_state();
  for (const cache::ClaimInfo* claim : cycle.devices.needs().allocated) {
    const auto is_the_pod = [&](const cache::ClaimInfo::Consumer& each) { return each.uid == cycle.pod.meta.uid; };
    if (claim->assumed || !std::ranges::all_of(claim->consumers, is_the_pod)) continue;
    const bool is_left_over = !claim->consumers.empty() && claim->stored->meta.has_finalizer(api::claim_finalizer);
    if (!is_left_over && !(one_is_in_the_way && claim->stored->allocation->nodes)) continue;
    one_is_in_the_way = false;
    pass_.decisions.deallocations.push_back(claim->stored);
  }
}

void PodScheduler::preempt(const api::PodPtr& pod, const Filters& filters, Failure& failure) {
  std::optional<Cause::Kind> barred = why_it_may_not_preempt(filters);
  if (barred || !awaits_victims(filters)) {
    const auto victims = !barred && pod->may_preempt ? choose_victims(filters) : std::nullopt;
    nodes_.nominate(pod, victims ? victims->node : nullptr);
    if (victims) evict(*victims, pod);
  }

  std::vector<Cause>& remarks = failure.why->remarks;
  if (const NodeInfo* node = nodes_.cluster().nominated_node(pod->meta.key)) {
    failure.nominated_node = node->name;
    return remarks.push_back({.kind = Cause::Kind::PodAwaitsVictims, .subject = node->name});
  }
  if (!failure.no_victims) return;
  if (!barred && !pod->may_preempt) barred = Cause::Kind::PodNeverPreempts;
  remarks.push_back(barred ? Cause{.kind = *barred} : *std::move(failure.no_victims));
  failure.has_a_last_resort = !barred && pod->workload.empty() && nodes_.cluster().has_queued_below(pod->priority);

  auto hold = nominee_in_the_way(filters);
  if (!hold && pod->workload.empty()) hold = placeholder_in_the_way(filters);
  if (!hold) return;
  remarks.push_back(std::move(hold->remark));
  failure.retry_on |= hold->outdated_by;
}

// Empty if the pod's earlier preemptions leave it free to wait for its victims, or to choose others.
std::optional<Cause::Kind> PodScheduler::why_it_may_not_preempt(const Filters& filters) {
  const api::Pod& pod = filters.cycle_state().pod;
  auto& [rounds, nomination, backoff_until] = nodes_.scheduling_queue().preempting(pod.meta.key);
  if (awaits_victims(filters) && nomination_stands(pod)) return std::nullopt;
  if (nomination.has_lapsed(pass_.timer_now(), pass_.handle.config.hold_timeout))
    return Cause::Kind::PodNominationLapsed;
  if (rounds.awaits_input(nodes_.inputs())) return Cause::Kind::PodRoundsUsedUp;
  nomination.stop();
  return std::nullopt;
}

// Applies `scheduler.holdTimeout` to the pod's nomination. Each victim that leaves brings the pod closer to starting.
bool PodScheduler::nomination_stands(const api::Pod& pod) {
  const double lacking = share_in_the_way(nodes_.cluster(), pod, *nodes_.cluster().nominated_node(pod.meta.key));
  cache::HoldTimer& timer = nodes_.scheduling_queue().preempting(pod.meta.key).nomination;
  return timer.note({.room = static_cast<float>(lacking)}, pass_.timer_now(), pass_.handle.config.hold_timeout);
}

void PodScheduler::evict(const NodeVictims& victims, const api::PodPtr& preemptor) {
  nomination_stands(*preemptor);
  nodes_.note_round(*preemptor, victims.victims);
  for (const api::PodPtr& victim : victims.victims) {
    // A victim that does not stop is chosen again once a nomination has lapsed.
    if (nodes_.is_assumed_evicted(*victim)) continue;
    nodes_.assume_evicted(*victim, nodes_.preemption_chains().of(*preemptor));
    pass_.decisions.evictions.push_back({victim, api::ref_of(*preemptor), victims.node->name});
  }
  // The preemptor may take the room that pods of lower priority were nominated for, so they must look again.
  for (const api::PodPtr& other : std::vector(victims.node->nominees)) {
    if (other->priority >= preemptor->priority || !nodes_.scheduling_queue().contains(other->meta.key)) continue;
    nodes_.nominate(other, nullptr);
    nodes_.scheduling_queue().activate(other->meta.key);
  }
}

void PodScheduler::bind(const api::PodPtr& pod, const Filters& filters, const NodeInfo& node,
                        const api::PodPtr& placeholder) {
  std::optional<cache::ClaimChoices> choices = filters.reserve(node, placeholder);
  if (!choices) {
    Failure failure = Failure::of({.kind = Cause::Kind::BindingFailed,
                                   .subject = node.name,
                                   .detail = "its claims could not all be allocated there"});
    failure.retry_on = cache::node_local_events | ClusterEvent::PodAdded;
    return mark_unschedulable(pod, failure);
  }
  nodes_.assume(pod, node.id, *choices);
  pass_.decisions.bindings.push_back({pod, node.name, *std::move(choices)});
}

void PodScheduler::mark_unschedulable(const api::PodPtr& pod, const Failure& failure) {
  const bool is_nominated = !failure.nominated_node.empty();
  const ClusterEvents victims_leaving = is_nominated ? ClusterEvents(ClusterEvent::RoomFreed) : ClusterEvents();
  nodes_.scheduling_queue().mark_unschedulable(pod->meta.key, failure.retry_on | victims_leaving,
                                               is_nominated ? std::nullopt : failure.lack);
  if (is_nominated) nodes_.scheduling_queue().note_nominated(pod->meta.key);
  if (failure.has_a_last_resort && pod->workload.empty()) pass_.last_resorts.push_back(pod);
  // While a pod has a gate, its condition is the API server's.
  if (!pod->gated) pass_.decisions.pending_pods.push_back({pod, failure.reason, failure.why, failure.nominated_node});
}

bool still_stands(const cache::NodeState& state, const Binding& binding) {
  const api::Pod& pod = *binding.pod;
  if (!pod.workload.empty() && !state.gangs().is_open({pod.meta.key.ns, pod.workload})) return false;
  const NodeInfo* node = state.cluster().find(binding.node);
  if (node == nullptr || Chain<CordonFilter, TaintFilter, NodeAffinityFilter>(pod).check(*node) != passes) return false;
  // The pod is counted on the node already.
  return std::ssize(node->pods) <= node->max_pods &&
         std::ranges::none_of(pod.requests, [&](const api::Resources::Entry& request) {
           return request.second > 0 && node->resource(request.first).free() < 0;
         });
}

}  // namespace berth::scheduler
