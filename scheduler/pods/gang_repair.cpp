// How a Batch keeps the Workloads' room whole.

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "api/kueue/workload.h"
#include "scheduler/framework/filters.h"
#include "scheduler/gangs/planner.h"
#include "scheduler/gangs/rank_assignment.h"
#include "scheduler/pods/batch.h"
#include "scheduler/preemption/workload_preempts_pods.h"

namespace berth::scheduler {

namespace {

using Line = cache::SchedulingQueue::Lane;

constexpr std::size_t most_named_nodes = 8;

// After a restart, nobody knows which nodes were lost.
std::string describe_shortage(const cache::Gang& gang) {
  const std::string& lack = gang.shortage.value().message;
  const std::span<const Name> lost = gang.lost_nodes;
  if (lost.empty()) return lack;
  std::vector<std::string_view> named;
  for (const Name& node : lost.last(std::min(lost.size(), most_named_nodes))) named.push_back(node.str());
  const std::string rest = lost.size() > named.size() ? fmt::format(" and {} more", lost.size() - named.size()) : "";
  return fmt::format("It lost its room on {} {}{}, and has found no other: {}", lost.size() == 1 ? "node" : "nodes",
                     fmt::join(named, ", "), rest, lack);
}

}  // namespace

void Batch::serve_rooms() {
  state_.activate_pods();
  // Each bind may be news to a stuck gang, which is planned again only after a run of pods that took their own places.
  bool in_a_run = false;
  while (effort_ < budget) {
    if (!in_a_run && repair_one()) continue;
    if (!state_.scheduling_queue().has_next(Line::Members)) break;
    in_a_run =
        serve_member(state_.scheduling_queue().pop(Line::Members)) && state_.scheduling_queue().has_next(Line::Members);
  }
  // Before any admission, or a Workload would be admitted only to be evicted by one of these.
  place_unqueued_while([](cache::SchedulingQueue& waiting) { return waiting.has_urgent(); });
}

bool Batch::repair_one() {
  if (const auto node = state_.gangs().next_to_recheck()) {
    recheck_placeholders(*node);
    return true;
  }
  cache::Gang* gang = state_.gangs().next_to_repair();
  if (gang != nullptr) plan_missing(*gang);
  return gang != nullptr;
}

// Where there is too little for all, the youngest Workload loses first.
void Batch::recheck_placeholders(NodeId node) {
  effort_ += effort_of_a_search;
  const NodeInfo& info = state_.cluster()[node];
  std::vector<std::pair<cache::Gang*, cache::GangPodSet*>> holders;
  for (const api::PodPtr& place : info.pods) {
    if (!place->is_template()) continue;
    cache::Gang* gang = state_.gangs().find({place->meta.key.ns, place->workload});
    const std::pair holder(gang, gang->find(place->pod_set));
    if (std::ranges::find(holders, holder) == holders.end()) holders.push_back(holder);
  }
  std::ranges::sort(holders, std::greater{}, [](const auto& holder) {
    return std::tie(holder.first->reserved_at, holder.first->workload, holder.second->name);
  });

  for (const auto& [gang, set] : holders) {
    const Filters filters(state_, *set->shape);
    for (auto places = std::ranges::count(info.pods, set->shape); places > 0; --places) {
      if (filters.check_placeholder(set->shape, info) == passes) break;
      state_.gangs().lose_placeholder(*gang, *set, node);
    }
  }
}

// A gang that cannot have all it lacks keeps what there is, or newcomers would take each node that frees.
void Batch::plan_missing(cache::Gang& gang) {
  effort_ += effort_of_a_failure;
  for (const cache::PodPlacement& own : gang.awaited) state_.cluster().clear_nomination(own.pod->meta.key);
  RankAssignment assignment(state_, gang);
  std::optional<RankAssignment::MissingRanks> missing_ranks = assignment.as_laid_out();
  std::expected<cache::Plan, FitError> whole;
  if (missing_ranks) whole = plan_pods(state_, missing_ranks->pod_sets, config_);
  if (!missing_ranks || !whole) {
    missing_ranks = assignment.beside_the_rest();
    whole = plan_pods(state_, missing_ranks->pod_sets, config_);
  }
  if (!whole && can_move_whole(gang)) {
    for (cache::GangPodSet& set : gang.pod_sets) {
      while (!set.placeholders.empty()) state_.gangs().release_placeholder(gang, set, set.placeholders.back());
    }
    return plan_missing(gang);
  }

  std::optional<cache::Shortage> shortage;
  // A pod that begins to stop is news too.
  if (!whole) shortage = {whole.error().message, whole.error().retry_on | ClusterEvent::AffinityChanged, now_};
  const cache::Plan plan = whole ? *std::move(whole) : plan_what_fits(state_, missing_ranks->pod_sets, config_);
  assignment.follow(*missing_ranks, plan);
  const bool was_short = gang.shortage.has_value();
  state_.gangs().record_plan(gang, plan, std::move(shortage));
  if (gang.shortage && (!was_short || gang.lost_nodes.size() > gang.lost_nodes_told)) warn_of_shortage(gang);
  state_.gangs().await(gang, gang.shortage ? room_to_come(gang) : std::vector<cache::PodPlacement>());
  if (!gang.shortage) report_layouts(gang);
}

// Until one of its pods runs, the places that it has left do not tie it down.
bool Batch::can_move_whole(cache::Gang& gang) {
  const auto has_places = [](const cache::GangPodSet& set) { return !set.placeholders.empty(); };
  if (!gang.members.empty() || std::ranges::none_of(gang.pod_sets, has_places)) return false;
  cache::Trial trial(state_.cluster());
  std::vector<cache::PodSetShape> all;
  for (const cache::GangPodSet& set : gang.pod_sets) {
    for (const NodeId node : set.placeholders) trial.remove_pod(set.shape, node);
    if (set.shape) all.push_back({set.name, set.shape, set.count, set.topology});
  }
  return plan_pods(state_, all, config_).has_value();
}

// Where the rest will fit once the leaving pods have left, and, if need be, lesser ones that it now evicts.
std::vector<cache::PodPlacement> Batch::room_to_come(cache::Gang& gang) {
  const std::vector<cache::PodSetShape> missing = RankAssignment(state_, gang).beside_the_rest().pod_sets;
  cache::Trial trial(state_.cluster());
  for (const NodeId node : state_.nodes_with_leaving_pods()) {
    for (const api::PodPtr& pod : std::vector(state_.cluster()[node].pods)) {
      const bool replaced = state_.gangs().is_placed_member(*pod);
      if (!replaced && (pod->meta.deleted || state_.is_assumed_evicted(*pod))) trial.remove_pod(pod, node);
    }
  }
  cache::Plan plan;
  if (trial.steps() > 0) plan = plan_pods(state_, missing, config_).value_or(plan);
  if (auto preempting = plan.pod_sets.empty() ? plan_preempting_pods(state_, missing, config_) : std::nullopt) {
    preempt_pods(state_, preempting->victims, {api::Workload::kind, gang.workload, gang.uid}, {&gang.uid, 1},
                 decisions_.evictions);
    plan = std::move(preempting->plan);
  }
  std::vector<cache::PodPlacement> nominees;
  for (auto& [pod, node] : stand_ins(state_, missing, plan)) nominees.push_back({std::move(pod), node});
  return nominees;
}

void Batch::warn_of_shortage(cache::Gang& gang) {
  gang.lost_nodes_told = gang.lost_nodes.size();
  const auto time_left = std::chrono::ceil<Duration>(gang.shortage.value().since + config_.replan_timeout - now_);
  state_.gangs().warn({gang.workload, describe_shortage(gang), time_left});
}

void Batch::report_layouts(const cache::Gang& gang) {
  for (const cache::GangPodSet& set : gang.pod_sets) {
    if (set.topology && set.layout != set.topology->stored)
      decisions_.layouts.push_back({gang.workload, set.name, set.layout});
  }
}

std::optional<Duration> Batch::report_lost_rooms() {
  std::optional<Duration> soonest;
  for (cache::Gang* gang : state_.gangs().short_of_room()) {
    std::optional<cache::Shortage>& shortage = gang->shortage;
    if (now_ - shortage->since >= config_.replan_timeout) {
      decisions_.lost_rooms.push_back({gang->workload, describe_shortage(*gang)});
      shortage->since = now_;
    }
    const auto left = std::chrono::ceil<Duration>(shortage->since + config_.replan_timeout - now_);
    soonest = std::min(soonest.value_or(left), left);
  }
  return soonest;
}

}  // namespace berth::scheduler
