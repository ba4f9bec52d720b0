#include "scheduler/pods/batch.h"

#include <fmt/core.h>

#include "scheduler/framework/capacity.h"
#include "scheduler/framework/node_search.h"
#include "scheduler/holds/hold_owners.h"
#include "scheduler/preemption/pod_preempts_pods.h"

namespace berth::scheduler {

namespace {

using Line = cache::SchedulingQueue::Lane;

constexpr std::string_view never_preempts = "not eligible due to preemptionPolicy=Never.";

// A HoldTimer needs only differences of time.
Time for_timers(Instant now) { return Time{std::chrono::floor<Duration>(now.time_since_epoch())}; }

// A preemptor has its room already, and owes nothing to a booking that has since moved onto what its victims freed.
bool fits_where_nominated(const Filters& filters, const NodeInfo& node) {
  cache::NodeState& state = filters.cycle_state().nodes;
  std::vector<api::PodPtr> booked;
  for (const cache::PodPlacement& kept :
       std::ranges::equal_range(state.kept_room(), node.id, {}, &cache::PodPlacement::node)) {
    if (state.cluster().clear_nomination(kept.pod->meta.key)) booked.push_back(kept.pod);
  }
  const bool fits = filters.check(node) == passes;
  for (const api::PodPtr& pod : booked) state.cluster().nominate(pod, node.id);
  return fits;
}

// Null unless its affinity names one, as that of a DaemonSet's pod does. No two of those would share a ranking.
const Name* only_node_of(const api::Pod& pod) {
  const api::NodeSelector* affinity = pod.required_node_affinity();
  if (affinity == nullptr || affinity->terms.size() != 1) return nullptr;
  for (const api::Requirement& rule : affinity->terms.front().fields) {
    if (rule.op == api::Requirement::Operator::In && rule.values.size() == 1) return &rule.values.front();
  }
  return nullptr;
}

}  // namespace

void Batch::place_unqueued() {
  place_unqueued_while([](cache::SchedulingQueue& waiting) { return waiting.has_next(Line::Unqueued); });
}

void Batch::place_unqueued_while(bool (*goes_on)(cache::SchedulingQueue&)) {
  state_.activate_pods();
  if (!goes_on(state_.scheduling_queue())) return;
  cache::Nominations kept(state_.cluster());
  kept.add(state_.kept_room());
  while (effort_ < budget && goes_on(state_.scheduling_queue()) && !state_.has_gangs_to_repair()) {
    place(state_.scheduling_queue().pop(Line::Unqueued), config_.unqueued_scoring);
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
  // A pod that has preempted may be refused what others of its shape are not.
  if (failure.notice.nominated_node.empty() && state_.scheduling_queue().preempting(pod->meta.key).rounds.count == 0)
    failures_[pod->shape_hash()] = failure;
  park(std::move(failure));
}

const NodeInfo* Batch::find_node(const api::PodPtr& pod, const Filters& filters, config::NodeScoring scoring) {
  effort_ += effort_of_a_search;
  const NodeInfo* nominated = state_.cluster().nominated_node(pod->meta.key);
  if (nominated != nullptr && fits_where_nominated(filters, *nominated)) return nominated;
  if (const Name* name = only_node_of(*pod)) {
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
  if (const auto& refusal = filters.pre_filter_error()) {
    return {{.pod = pod, .message = fmt::format("0/{} nodes are available: {}", nodes, refusal->message)},
            refusal->retry_on};
  }
  effort_ += effort_of_a_failure;
  const Diagnosis diagnosis = NodeSearch(pod, filters, config_.unqueued_scoring).diagnose(Wording::Full);
  return {{.pod = pod, .message = diagnosis.message(Diagnosis::Order::WithCounts)},
          diagnosis.retry_on(),
          nodes == 0 ? "" : diagnosis.no_victims_message()};
}

void Batch::preempt(const Filters& filters, Failure& failure) {
  PendingPod& notice = failure.notice;
  const api::PodPtr& pod = notice.pod;
  const std::string_view barred = why_it_may_not_preempt(filters);
  if (!barred.empty() || !awaits_victims(filters)) {
    const auto preemption = barred.empty() && pod->may_preempt ? choose_victims(filters) : std::nullopt;
    state_.nominate(pod, preemption ? preemption->node : nullptr);
    if (preemption) evict(*preemption, pod);
  }
  if (const NodeInfo* node = state_.cluster().nominated_node(pod->meta.key)) {
    notice.nominated_node = node->name;
    notice.message += fmt::format(" preemption: pods of lower priority are leaving node {}.", node->name.str());
  } else if (!failure.no_victims.empty()) {
    const std::string_view why = pod->may_preempt ? failure.no_victims : never_preempts;
    notice.message += fmt::format(" preemption: {}", barred.empty() ? why : barred);
    failure.has_a_last_resort =
        barred.empty() && pod->may_preempt && pod->workload.empty() && state_.cluster().has_queued_below(pod->priority);
    auto hold = nominee_in_the_way(filters);
    if (!hold && pod->workload.empty()) hold = placeholder_in_the_way(filters);
    if (!hold) return;
    notice.message += fmt::format(" {}.", hold->sentence);
    failure.retry_on |= hold->outdated_by;
  }
}

// Empty if its earlier preemptions leave it free to wait for its victims, or to choose others.
std::string_view Batch::why_it_may_not_preempt(const Filters& filters) {
  const api::Pod& pod = filters.cycle_state().pod;
  auto& [rounds, nomination, backoff_until] = state_.scheduling_queue().preempting(pod.meta.key);
  if (awaits_victims(filters) && nomination_stands(pod)) return {};
  if (nomination.has_lapsed(for_timers(now_), config_.hold_timeout))
    return "its victims did not stop within scheduler.holdTimeout, so nothing is kept for it for as long again.";
  if (rounds.awaits_input(state_.inputs()))
    return "it has evicted others again and again in vain, and stops until a node changes or a pod ends.";
  nomination.stop();
  return {};
}

// For a pod that has a nomination. Its victims' leaving is a gain.
bool Batch::nomination_stands(const api::Pod& pod) {
  const double lacking = share_in_the_way(pod, *state_.cluster().nominated_node(pod.meta.key));
  cache::HoldTimer& timer = state_.scheduling_queue().preempting(pod.meta.key).nomination;
  return timer.note({.room = static_cast<float>(lacking)}, for_timers(now_), config_.hold_timeout);
}

void Batch::evict(const NodeVictims& preemption, const api::PodPtr& preemptor) {
  nomination_stands(*preemptor);
  state_.note_round(*preemptor, preemption.victims);
  for (const api::PodPtr& victim : preemption.victims) {
    state_.assume_evicted(*victim, state_.preemption_chains().of(*preemptor));
    decisions_.evictions.push_back({victim, api::ref_of(*preemptor), preemption.node->name});
  }
  // What lesser nominees were waiting for may now be taken.
  for (const api::PodPtr& other : std::vector(preemption.node->nominees)) {
    if (other->priority >= preemptor->priority || !state_.scheduling_queue().contains(other->meta.key)) continue;
    state_.nominate(other, nullptr);
    state_.scheduling_queue().activate(other->meta.key);
  }
}

void Batch::bind(const api::PodPtr& pod, const Filters& filters, const NodeInfo& node) {
  auto volumes = filters.wide().get<VolumeBindingFilter>().choose(node).value_or(std::vector<cache::VolumeChoice>());
  decisions_.bindings.push_back({pod, node.name, volumes});
  state_.assume(pod, node.id, std::move(volumes));
}

void Batch::park(Failure failure) {
  const bool nominated = !failure.notice.nominated_node.empty();
  const ClusterEvents victims_leaving = nominated ? ClusterEvents(ClusterEvent::RoomFreed) : ClusterEvents();
  state_.scheduling_queue().mark_unschedulable(failure.notice.pod->meta.key, failure.retry_on | victims_leaving);
  if (nominated) state_.scheduling_queue().note_nominated(failure.notice.pod->meta.key);
  if (failure.has_a_last_resort && failure.notice.pod->workload.empty()) state_.add_last_resort(failure.notice.pod);
  // While a pod has a gate, its condition is the API server's.
  if (!failure.notice.pod->gated) decisions_.pending_pods.push_back(std::move(failure.notice));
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
