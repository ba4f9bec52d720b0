#include "scheduler/pods/gang_repair.h"

#include <algorithm>

#include <fmt/format.h>

#include "api/core/pod_shape.h"
#include "scheduler/gangs/fit_error.h"
#include "scheduler/gangs/planner.h"
#include "scheduler/pods/stages.h"
#include "scheduler/preemption/workload_preempts_pods.h"

namespace berth::scheduler {
namespace {

constexpr std::size_t most_named_nodes = 8;
// A controller that is still creating a gang's pods pauses for less than this.
constexpr Duration wait_for_more_pods = std::chrono::seconds{10};

std::string describe_lost_room(const cache::Gang& gang) {
  std::string cause = gang.shortage->cause.message();
  const std::span<const Name> lost = gang.lost_nodes;
  // After a restart, nobody knows which nodes were lost.
  if (lost.empty()) return cause;
  std::vector<std::string_view> named;
  for (const Name& node : lost.last(std::min(lost.size(), most_named_nodes))) named.push_back(node.str());
  const std::string rest = lost.size() > named.size() ? fmt::format(" and {} more", lost.size() - named.size()) : "";
  return fmt::format("It lost its room on {} {}{}, and has found no other: {}", lost.size() == 1 ? "node" : "nodes",
                     fmt::join(named, ", "), rest, cause);
}

cache::Shortage shortage_of(const cache::Gang& gang, const FitError& error, Instant now) {
  const auto is_local = [](const cache::GangPodSet& set) {
    return set.missing() == 0 || (!set.topology && is_judged_node_by_node(*set.shape));
  };
  // A pod that begins to terminate counts as a change of affinity. Its room is worth holding for a gang that has only
  // `scheduler.replanTimeout`. One that awaits nodes may gain part of its room on any node.
  return {.cause = error.cause,
          .retry_on = error.retry_on |
                      (gang.misses_only_autoscaled_pods() ? cache::node_local_events : ClusterEvent::AffinityChanged),
          .since = now,
          .node_by_node = std::ranges::all_of(gang.pod_sets, is_local)};
}

}  // namespace

Duration patience_with(const cache::Shortage& shortage, const config::SchedulerOptions& config) {
  return shortage.awaits_nodes ? std::max(config.hold_timeout, config.replan_timeout) : config.replan_timeout;
}

bool GangRepair::repair_next() {
  pass_.holds.end_needless_repairs(nodes_);
  if (const auto node = gangs_.next_to_recheck()) {
    recheck_placeholders(*node);
    return true;
  }
  cache::Gang* gang = gangs_.next_to_repair();
  if (gang == nullptr) return false;
  pass_.place_for(gang);
  const bool lacked_room = gang->lacks_room();
  resume_bindings(*gang);
  if (gang->lacks_room() || !lacked_room) plan_missing(*gang);
  return true;
}

// A restart can find a pod that has been given its devices, and is not bound. A plan would look for others for it.
void GangRepair::resume_bindings(const cache::Gang& gang) {
  const cache::DeviceCache& devices = nodes_.cluster().devices();
  if (devices.inventory.classes().empty()) return;
  PodScheduler pods(pass_);
  for (const api::PodPtr& pod : nodes_.scheduling_queue().members_of(gang.workload)) {
    if (devices.claims.of_consumer(pod->meta.uid).empty()) continue;
    const Filters filters(nodes_, *pod);
    if (const NodeInfo* node = pods.find_node(pod, filters, pass_.handle.config.queued_scoring))
      pods.bind(pod, filters, *node);
  }
}

// Where the node has too little for all its placeholders, the youngest gang loses its own first.
void GangRepair::recheck_placeholders(NodeId node) {
  pass_.effort += PodPass::effort_of_a_search;
  const NodeInfo& info = nodes_.cluster()[node];
  std::vector<std::pair<cache::Gang*, cache::GangPodSet*>> owners;
  for (const api::PodPtr& pod : info.pods) {
    if (!pod->is_template()) continue;
    cache::Gang* gang = gangs_.find({pod->meta.key.ns, pod->workload});
    const std::pair owner(gang, gang->set_of(*pod));
    if (std::ranges::find(owners, owner) == owners.end()) owners.push_back(owner);
  }
  std::ranges::sort(owners, std::greater{}, [](const auto& owner) {
    return std::tie(owner.first->reserved_at, owner.first->workload, owner.second->name);
  });
  for (const auto& [gang, set] : owners) {
    const api::PodPtr wary = api::avoiding(set->shape, nodes_.failures().barred_for(gang->workload));
    const Filters filters(nodes_, *wary);
    for (auto left = std::ranges::count(info.pods, set->shape); left > 0; --left) {
      if (filters.check_placeholder(set->shape, info) == passes) break;
      gangs_.lose_placeholder(*gang, *set, node);
    }
  }
  for (const auto& [gang, set] : owners) {
    if (!gang->lacks_room() && nodes_.failures().has_failed(gang->workload, info.name)) move_off(*gang, *set, node);
  }
}

// For a node on which the gang's pods start, but keep failing. The places stay unless other nodes will do.
void GangRepair::move_off(cache::Gang& gang, cache::GangPodSet& set, NodeId node) {
  pass_.effort += PodPass::effort_of_a_failure;
  pass_.place_for(&gang);
  const std::vector here(static_cast<std::size_t>(std::ranges::count(set.placeholders, node)),
                         nodes_.cluster()[node].name);
  for (std::size_t i = 0; i < here.size(); ++i) gangs_.release_placeholder(gang, set, node);
  RankAssignment ranks(nodes_, gang);
  RankAssignment::MissingRanks missing = ranks.beside_the_rest();
  const std::vector<Name> suspects = nodes_.failures().suspect_for(gang.workload);
  for (cache::PodSetShape& each : missing.pod_sets) each.pod = api::avoiding(each.pod, suspects);
  const auto plan = plan_pods(pass_.handle, missing.pod_sets, {}, Wording::None);
  if (!plan) return gangs_.record_plan(gang, {.pod_sets = {{set.name, here}}}, std::nullopt);
  ranks.follow(missing, *plan);
  gangs_.record_plan(gang, *plan, std::nullopt);
  report_layouts(gang);
}

// In the domains that the layout names, or else as near as may be.
GangRepair::MissingPods GangRepair::plan_all_missing(const RankAssignment& ranks) {
  if (auto laid_out = ranks.as_laid_out()) {
    if (auto plan = plan_pods(pass_.handle, laid_out->pod_sets)) return {*std::move(laid_out), std::move(plan)};
  }
  RankAssignment::MissingRanks beside = ranks.beside_the_rest();
  auto plan = plan_pods(pass_.handle, beside.pod_sets);
  return {std::move(beside), std::move(plan)};
}

bool GangRepair::complete(cache::Gang& gang) {
  pass_.place_for(&gang);
  RankAssignment ranks(nodes_, gang);
  const auto [missing, plan] = plan_all_missing(ranks);
  if (!plan) return false;
  ranks.follow(missing, *plan);
  gangs_.record_plan(gang, *plan, std::nullopt);
  report_layouts(gang);
  return true;
}

// A gang that cannot have all that it lacks keeps what there is, or new Workloads would take each node that frees.
void GangRepair::plan_missing(cache::Gang& gang) {
  pass_.effort += PodPass::effort_of_a_failure;
  if (const Hold* own = pass_.holds.find(HoldKind::Repair, gang.workload))
    withdraw_all(own->nominees, nodes_.cluster());
  RankAssignment ranks(nodes_, gang);
  auto [missing, whole] = plan_all_missing(ranks);
  if (!whole && can_move_whole(gang)) {
    gangs_.release_placeholders(gang);
    return plan_missing(gang);
  }

  std::optional<cache::Shortage> shortage;
  if (!whole) shortage = shortage_of(gang, whole.error(), pass_.now.monotonic);
  const cache::Plan plan = whole ? *std::move(whole) : plan_what_fits(pass_.handle, missing.pod_sets);
  ranks.follow(missing, plan);
  const auto awaited_nodes = gang.shortage ? std::optional(gang.shortage->awaits_nodes) : std::nullopt;
  gangs_.record_plan(gang, plan, std::move(shortage));
  if (gang.is_being_provisioned() && !gang.lacks_provisioned_room()) {
    pass_.decisions.provisioned.push_back(gang.workload);
    if (gang.shortage) report_layouts(gang);
  }
  if (gang.shortage) {
    const bool is_news = awaited_nodes != gang.shortage->awaits_nodes || gang.lost_nodes.size() > gang.lost_nodes_told;
    if (is_news) warn_of_shortage(gang);
    return hold_room_to_come(gang);
  }

  pass_.holds.end(HoldKind::Repair, gang.workload, nodes_);
  report_layouts(gang);
}

void GangRepair::report_layouts(const cache::Gang& gang) {
  for (const cache::GangPodSet& set : gang.pod_sets) {
    if (set.topology && set.missing() == 0 && set.layout != set.topology->stored)
      pass_.decisions.layouts.push_back({gang.workload, set.name, set.layout});
  }
}

// Until one of its pods runs, a gang is not tied to the placeholders that it has left.
bool GangRepair::can_move_whole(cache::Gang& gang) {
  const auto has_placeholders = [](const cache::GangPodSet& set) { return !set.placeholders.empty(); };
  if (!gang.members.empty() || std::ranges::none_of(gang.pod_sets, has_placeholders)) return false;
  cache::Trial trial(nodes_.cluster());
  std::vector<cache::PodSetShape> all;
  for (const cache::GangPodSet& set : gang.pod_sets) {
    for (const NodeId node : set.placeholders) trial.remove_pod(set.shape, node);
    if (set.shape) all.push_back({.name = set.name, .pod = set.shape, .count = set.count, .topology = set.topology});
  }
  return plan_pods(pass_.handle, all).has_value();
}

void GangRepair::hold_room_to_come(cache::Gang& gang) {
  std::vector<cache::PodPlacement> nominees = room_to_come(gang);
  if (nominees.empty() && pass_.holds.find(HoldKind::Repair, gang.workload) == nullptr) return;
  pass_.holds.put({.kind = HoldKind::Repair,
                   .owner = gang.workload,
                   .order = {.timestamp = gang.reserved_at, .uid = gang.uid},
                   .end = pass_.now.wall + time_left(*gang.shortage),
                   .nominees = std::move(nominees)},
                  nodes_);
}

void GangRepair::warn_of_shortage(cache::Gang& gang) {
  const cache::Shortage& shortage = *gang.shortage;
  gang.lost_nodes_told = gang.lost_nodes.size();
  if (gang.lacks_provisioned_room()) {
    return pass_.decisions.warnings.push_back(
        {gang.workload, "WaitingForNodes",
         "Its nodes have been ordered, and it starts once all its pods fit: " + shortage.cause.message()});
  }
  if (shortage.awaits_nodes && gang.lost_nodes.empty()) {
    return pass_.decisions.warnings.push_back(
        {gang.workload, "WaitingForNodes",
         "Its pods are bound once an autoscaler has added nodes for them all: " + shortage.cause.message()});
  }
  pass_.decisions.warnings.push_back(
      {gang.workload, "RoomLost",
       fmt::format("It will be requeued whole at {} unless all its pods have room by then. {}",
                   format_time(pass_.now.wall + time_left(shortage)), describe_lost_room(gang))});
}

// Where the gang's missing pods will fit once the leaving pods are gone. If that is nowhere, it evicts unqueued pods of
// lower priority, provided that all the missing pods then fit.
std::vector<cache::PodPlacement> GangRepair::room_to_come(cache::Gang& gang) {
  const std::vector<cache::PodSetShape> missing = RankAssignment(nodes_, gang).beside_the_rest().pod_sets;
  cache::Trial trial(nodes_.cluster());
  remove_what_will_free(nodes_, trial);
  cache::Plan plan;
  if (trial.steps() > 0) plan = plan_pods(pass_.handle, missing).value_or(plan);
  const bool preempts = plan.pod_sets.empty() && !gang.rounds.awaits_input(nodes_.inputs());
  if (auto preempting = preempts ? plan_preempting_pods(pass_.handle, missing) : std::nullopt) {
    if (!preempting->victims.empty()) gang.rounds.add(nodes_.inputs());
    preempt_pods(nodes_, preempting->victims, {api::Workload::kind, gang.workload, gang.uid}, {&gang.uid, 1},
                 pass_.decisions.evictions);
    plan = std::move(preempting->plan);
  }
  return nominees_for(HoldKind::Repair, gang.workload, nodes_, missing, plan);
}

Duration GangRepair::time_left(const cache::Shortage& shortage) const {
  return std::chrono::ceil<Duration>(shortage.since + patience_with(shortage, pass_.handle.config) -
                                     pass_.now.monotonic);
}

std::optional<Duration> GangRepair::end_waits() {
  std::optional<Duration> soonest;
  const auto due_in = [&](Duration left) { soonest = std::min(soonest.value_or(left), left); };
  for (cache::Gang* gang : gangs_.short_of_room()) {
    cache::Shortage& shortage = *gang->shortage;
    if (time_left(shortage) <= Duration{}) {
      pass_.decisions.lost_rooms.push_back({gang->workload, describe_lost_room(*gang), shortage.awaits_nodes});
      shortage.since = pass_.now.monotonic;
    }
    due_in(time_left(shortage));
    if (!shortage.last_turned_away) continue;
    if (const Instant due = *shortage.last_turned_away + wait_for_more_pods; due > pass_.now.monotonic) {
      due_in(std::chrono::ceil<Duration>(due - pass_.now.monotonic));
    } else {
      shortage.last_turned_away.reset();
      pass_.place_for(gang);
      start_in_stages_if_needed(pass_.handle, *gang);
    }
  }
  return soonest;
}

}  // namespace berth::scheduler
