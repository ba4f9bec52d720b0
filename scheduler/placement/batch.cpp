#include "scheduler/placement/batch.h"

#include <fmt/core.h>

#include "scheduler/placement/node_search.h"
#include "scheduler/placement/preemption.h"

namespace berth::scheduler::placement {

namespace {

using Line = cache::WaitingPods::Line;

// Null unless its affinity names one, as that of a DaemonSet's pod does. No two of those would share a ranking.
const api::Name* only_node_of(const api::Pod& pod) {
  const api::NodeSelector* affinity = pod.required_node_affinity();
  if (affinity == nullptr || affinity->terms.size() != 1) return nullptr;
  for (const api::Requirement& rule : affinity->terms.front().fields) {
    if (rule.op == api::Requirement::Operator::In && rule.values.size() == 1) return &rule.values.front();
  }
  return nullptr;
}

}  // namespace

void Batch::place_unqueued() {
  state_.wake_pods();
  if (!state_.waiting().has_next(Line::Unqueued)) return;
  cache::Nominations kept(state_.cluster());
  kept.add(state_.kept_room());
  while (effort_ < budget && state_.waiting().has_next(Line::Unqueued) && !state_.has_unplanned_room()) {
    place(state_.waiting().next(Line::Unqueued), config_.unqueued_scoring);
  }
}

void Batch::place(const api::PodPtr& pod, config::NodeScoring scoring) {
  ++effort_;
  const cache::Cluster& cluster = state_.cluster();
  if (std::exchange(failed_at_, cluster.revision()) != cluster.revision() && !failures_.empty()) failures_.clear();
  const bool nominated = cluster.nominated_node(pod->meta.key) != nullptr;
  if (!nominated && !failures_.empty()) {
    if (const auto known = failures_.find(pod->shape_hash()); known != failures_.end()) {
      Failure failure = known->second;
      failure.notice.pod = pod;
      park(std::move(failure));
      return;
    }
  }

  const Filters filters(state_, *pod);
  if (const NodeInfo* node = find_node(pod, filters, scoring)) {
    bind(pod, filters, *node);
    return;
  }
  Failure failure = diagnose(pod, filters);
  preempt(filters, failure);
  if (failure.notice.nominated_node.empty()) failures_[pod->shape_hash()] = failure;
  park(std::move(failure));
}

const NodeInfo* Batch::find_node(const api::PodPtr& pod, const Filters& filters, config::NodeScoring scoring) {
  effort_ += effort_of_a_search;
  const NodeInfo* nominated = state_.cluster().nominated_node(pod->meta.key);
  if (nominated != nullptr && filters.check(*nominated) == passes) return nominated;
  if (const api::Name* name = only_node_of(*pod)) {
    const NodeInfo* node = state_.cluster().find(*name);
    return node != nullptr && filters.check(*node) == passes ? node : nullptr;
  }
  NodeSearch search(pod, filters, scoring, usual_sample(state_.cluster().node_count()));
  const NodeInfo* best = search.best();
  effort_ += static_cast<int>(search.passed_over());
  return best;
}

Batch::Failure Batch::diagnose(const api::PodPtr& pod, const Filters& filters) {
  const std::size_t nodes = state_.cluster().node_count();
  if (const auto& refusal = filters.refusal()) {
    return {{.pod = pod, .message = fmt::format("0/{} nodes are available: {}", nodes, refusal->message)},
            refusal->wake_on};
  }
  effort_ += effort_of_a_failure;
  const Diagnosis diagnosis = NodeSearch(pod, filters, config_.unqueued_scoring).diagnose(Wording::Full);
  return {{.pod = pod, .message = diagnosis.message(Diagnosis::Order::WithCounts)},
          diagnosis.wake_on(),
          nodes == 0 ? "" : diagnosis.no_victims_message()};
}

void Batch::preempt(const Filters& filters, Failure& failure) {
  Notice& notice = failure.notice;
  const api::PodPtr& pod = notice.pod;
  if (!awaits_victims(filters)) {
    const auto preemption = pod->may_preempt ? choose_victims(filters) : std::nullopt;
    state_.nominate(pod, preemption ? preemption->node : nullptr);
    if (preemption) evict(*preemption, pod);
  }
  if (const NodeInfo* node = state_.cluster().nominated_node(pod->meta.key)) {
    notice.nominated_node = node->name;
    notice.message += fmt::format(" preemption: pods of lower priority are leaving node {}.", node->name.str());
  } else if (!failure.no_victims.empty()) {
    notice.message +=
        " preemption: " + (pod->may_preempt ? failure.no_victims : "not eligible due to preemptionPolicy=Never.");
    failure.has_a_last_resort =
        pod->may_preempt && pod->workload.empty() && state_.cluster().has_queued_below(pod->priority);
  }
}

void Batch::evict(const Preemption& preemption, const api::PodPtr& preemptor) {
  for (const api::PodPtr& victim : preemption.victims) {
    state_.doom(*victim);
    decisions_.evictions.push_back({victim, api::ref_of(*preemptor), preemption.node->name});
  }
  // What lesser nominees were waiting for may now be taken.
  for (const api::PodPtr& other : std::vector(preemption.node->nominees)) {
    if (other->priority >= preemptor->priority || !state_.waiting().contains(other->meta.key)) continue;
    state_.nominate(other, nullptr);
    state_.waiting().wake(other->meta.key);
  }
}

void Batch::bind(const api::PodPtr& pod, const Filters& filters, const NodeInfo& node) {
  auto volumes = filters.wide().get<VolumeBindingFilter>().choose(node).value_or(std::vector<cache::VolumeChoice>());
  decisions_.bindings.push_back({pod, node.name, volumes});
  state_.assume(pod, node.id, std::move(volumes));
}

void Batch::park(Failure failure) {
  const Changes victims_leaving = failure.notice.nominated_node.empty() ? Changes() : Changes(Change::RoomFreed);
  state_.waiting().park(failure.notice.pod->meta.key, failure.wake_on | victims_leaving);
  if (failure.has_a_last_resort && failure.notice.pod->workload.empty()) state_.add_last_resort(failure.notice.pod);
  // While a pod has a gate, its condition is the API server's.
  if (!failure.notice.pod->gated) decisions_.notices.push_back(std::move(failure.notice));
}

bool still_stands(const cache::NodeState& state, const Binding& binding) {
  const api::Pod& pod = *binding.pod;
  if (!pod.workload.empty() && !state.rooms().is_open({pod.meta.key.ns, pod.workload})) return false;
  const NodeInfo* node = state.cluster().find(binding.node);
  if (node == nullptr || Chain<CordonFilter, TaintFilter, NodeAffinityFilter>(pod).check(*node) != passes) return false;
  // The pod is counted on the node already.
  return std::ssize(node->pods) <= node->most_pods &&
         std::ranges::none_of(pod.requests, [&](const api::Resources::Entry& request) {
           return request.second > 0 && node->stock(request.first).free() < 0;
         });
}

}  // namespace berth::scheduler::placement
