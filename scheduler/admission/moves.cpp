#include "scheduler/admission/moves.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>
#include <ranges>
#include <unordered_set>

#include "scheduler/admission/assign.h"
#include "scheduler/framework/capacity.h"
#include "scheduler/framework/nearest_nodes.h"
#include "scheduler/gangs/fit_error.h"
#include "scheduler/gangs/planned_pods.h"
#include "scheduler/holds/hold_ledger.h"
#include "scheduler/holds/unheld_room.h"
#include "scheduler/preemption/disturbance.h"
#include "scheduler/preemption/least_victims.h"

namespace berth::scheduler {
namespace {

using cache::PodSetShape;
using cache::WorkloadInfo;

// A search starts again without a Workload that finds no other nodes.
constexpr int most_move_searches = 16;
// With more movable Workloads than this, a search has only those on twice as many nodes as it has pods, and a few more.
constexpr std::size_t most_movable_weighed = 256;
constexpr std::int64_t spare_sites = 16;

void sort_largest_first(Workloads& workloads) {
  std::ranges::sort(workloads, {}, [](const WorkloadInfo* entry) {
    return std::pair(-entry->likeness.size, entry->accounting.order);
  });
}

std::vector<PodSetShape> pods_of_mover(const WorkloadInfo& mover, const SchedulingContext& context) {
  return pods_to_place(*mover.workload, *mover.admission(), context.queues);
}

std::optional<cache::Plan> plan_move(const WorkloadInfo& mover, const SchedulingContext& context) {
  Handle handle = context.handle();
  handle.reserved = context.holds.reserved_for(tenure_of(mover.accounting), context.now);
  auto plan = plan_pods(handle, pods_of_mover(mover, context), {}, Wording::None);
  return plan ? std::optional(*std::move(plan)) : std::nullopt;
}

class MoveSearch {
 public:
  MoveSearch(const AdmissionContext& context, std::vector<PodSetShape> pod_sets, Workloads movable)
      : context_(context),
        cluster_(context.nodes.cluster()),
        pod_sets_(std::move(pod_sets)),
        removal_(context, true),
        candidates_(std::move(movable)) {
    for (const WorkloadInfo* entry : candidates_) {
      for (const auto& [pod, node] : removal_.placements_of(*entry)) {
        if (Workloads& here = by_node_[node]; here.empty() || here.back() != entry) here.push_back(entry);
      }
    }
  }

  std::optional<Assignment> run() && {
    for (int attempt = 0; attempt < most_move_searches; ++attempt) {
      const auto movers = least_victims(site_by_site(), std::bind_front(&MoveSearch::set_removed, this),
                                        [this] { return search().has_value(); });
      std::optional<Assignment> assignment = movers && !movers->empty() ? search() : std::nullopt;
      if (!assignment) break;
      const WorkloadInfo* stuck = find_new_nodes(*movers, *assignment);
      if (stuck == nullptr) return assignment;
      for (const WorkloadInfo* mover : *movers) set_removed(*mover, false);
      std::erase(candidates_, stuck);
      for (auto& [node, here] : by_node_) std::erase(here, stuck);
    }
    return std::nullopt;
  }

 private:
  // A mover keeps its quota, so only its pods go.
  void set_removed(const WorkloadInfo& entry, bool removed) {
    removed ? removal_.take_off(removal_.placements_of(entry)) : removal_.put_back(removal_.placements_of(entry));
  }

  std::optional<Assignment> search() const {
    return search_flavors(context_, {.counts = all_pods(context_), .on_nodes = true, .removal = &removal_}).assignment;
  }

  // The fewest on the node that must go before it takes one more of the pod: one if any will do, the cheapest first.
  Workloads in_the_way_on(const NodeInfo& node, const Capacity& capacity) {
    const Workloads& here = by_node_[node.id];
    const std::int64_t before = capacity.now(node);
    const auto has_gained = [&] { return capacity.now(node) > before; };
    const auto set = std::bind_front(&MoveSearch::set_removed, this);
    for (const WorkloadInfo* entry : here) {
      set(*entry, true);
      const bool will_do = has_gained();
      set(*entry, false);
      if (will_do) return {entry};
    }
    Workloads largest_first = here;
    sort_largest_first(largest_first);
    Workloads found =
        here.size() > 1 ? least_victims(largest_first, set, has_gained).value_or(Workloads()) : Workloads();
    for (const WorkloadInfo* entry : found) set(*entry, false);
    return found;
  }

  // The candidates, with those first that would gain a place for the fewest moves and the least lost work.
  Workloads site_by_site() {
    std::vector<std::tuple<std::size_t, double, NodeId, Workloads>> sites;
    for (const PodSetShape& set : pod_sets_) {
      const api::PodPtr pod = api::obeying(set.pod, reserved_from(context_.now, context_).allowed);
      const Filters filters(context_.nodes, *pod);
      const Capacity capacity(filters);
      for (const auto& [node, here] : by_node_) {
        Workloads movers = suits(*pod, cluster_[node]) ? in_the_way_on(cluster_[node], capacity) : Workloads();
        double lost = 0;
        for (const WorkloadInfo* entry : movers) lost += work_lost_by(*entry, context_);
        if (!movers.empty()) sites.emplace_back(movers.size(), lost, node, std::move(movers));
      }
    }
    std::ranges::sort(
        sites, {}, [](const auto& site) { return std::tie(std::get<0>(site), std::get<1>(site), std::get<2>(site)); });
    Workloads order;
    std::unordered_set<const WorkloadInfo*> listed;
    const auto list = [&](const Workloads& entries) {
      std::ranges::copy_if(entries, std::back_inserter(order),
                           [&](const WorkloadInfo* entry) { return listed.insert(entry).second; });
    };
    for (const auto& site : sites) list(std::get<Workloads>(site));
    list(candidates_);
    return order;
  }

  // Fills in the assignment's victims and moves. Returns a mover that cannot be moved, or null.
  const WorkloadInfo* find_new_nodes(Workloads movers, Assignment& assignment) {
    cache::Trial trial(cluster_);
    const auto occupy = [&](std::span<const PodSetShape> pod_sets, const cache::Plan& plan) {
      for (const auto& [pod, node] :
           nominees_for(HoldKind::Preemptor, context_.entry.key(), context_.nodes, pod_sets, plan))
        trial.add_pod(pod, node);
    };
    occupy(pods_to_place(*context_.entry.workload, assignment.admission, context_.queues), assignment.plan);
    // A mover takes nothing that is held for another, even for one that the waiter may pass.
    HoldsInForce held(cluster_);
    for (const HoldKind kind : {HoldKind::Starved, HoldKind::BackfillHead}) {
      for (const Hold& hold : context_.holds.all(kind)) {
        if (hold.owner != context_.entry.key()) held.add(hold.nominees);
      }
    }
    sort_largest_first(movers);
    DisruptionBudgets budgets(context_.nodes.catalog());
    assignment.victims.emplace();
    for (const WorkloadInfo* mover : movers) {
      std::optional<cache::Plan> plan = plan_move(*mover, context_);
      if (!plan || budgets.spend_all(removal_.placements_of(*mover))) return mover;
      occupy(pods_of_mover(*mover, context_), *plan);
      assignment.victims->push_back({mover, preempted::moved});
      assignment.moves.push_back(*std::move(plan));
    }
    return nullptr;
  }

  const AdmissionContext& context_;
  cache::Cluster& cluster_;
  std::vector<PodSetShape> pod_sets_;
  RemovalTrial removal_;
  // The movable Workloads, in all and by node. The cheapest come first.
  Workloads candidates_;
  std::map<NodeId, Workloads> by_node_;
};

bool may_move(const WorkloadInfo& entry, const AdmissionContext& context, const UnheldRoom& room,
              cache::RequeueHints& hints) {
  if (!entry.accounting.movable || entry.accounting.order.priority > context.entry.accounting.order.priority ||
      !room.may_take_each_pod_of(*entry.workload))
    return false;
  const cache::Gang* gang = context.nodes.gangs().find(entry.gang());
  const cache::ActiveCondition* queue = context.queues.active_condition(entry.accounting.cluster_queue);
  const api::LocalQueue* local_queue = context.queues.catalog().local_queues.find(entry.accounting.local_queue);
  // A mover must be sure of being admitted again, and a guest would carry its hosts' claim to other nodes.
  const bool comes_back = queue != nullptr && queue->active && local_queue != nullptr &&
                          entry.accounting.hosts.empty() && local_queue->spec.stop_policy == api::StopPolicy::None;
  return entry.workload->status.is_admitted() && comes_back && gang != nullptr && gang->placed && !gang->lacks_room() &&
         may_disturb(entry, context, hints);
}

// Adds those that `is_movable` on the nodes that are nearest to having room for the set's pods, until enough nodes
// would gain a place without them.
void add_nearest(const PodSetShape& set, const AdmissionContext& context, const auto& is_movable, Workloads& found,
                 cache::RequeueHints& hints) {
  cache::Cluster& cluster = context.nodes.cluster();
  const auto may_go = [&](const api::Pod& pod) {
    const WorkloadInfo* owner = context.queues.owner_of(pod);
    return owner != nullptr && is_movable(*owner);
  };
  NearestNodes nearest(context.handle(), set.pod);
  for (std::int64_t wanted = spare_sites + (std::int64_t{2} * set.count); wanted > 0;) {
    const std::optional<NodeId> node = nearest.next();
    if (!node) return;
    ++hints.effort_in_vain;
    cache::CapacityHint cleared{.pod = set.pod, .changed = {*node}};
    if (!may_fit(cluster, cleared, {.is_gone = may_go})) continue;
    const std::size_t before = found.size();
    for (const api::PodPtr& pod : cluster[*node].pods) {
      if (may_go(*pod)) found.push_back(context.queues.owner_of(*pod));
    }
    if (found.size() > before && !cluster.has_nominees(cluster[*node])) --wanted;
  }
}

// The cheapest first. Of very many, only those on the most promising nodes.
Workloads movable_for(std::span<const PodSetShape> pod_sets, const AdmissionContext& context, const UnheldRoom& room,
                      cache::RequeueHints& hints) {
  const auto is_movable = [&](const WorkloadInfo& entry) { return may_move(entry, context, room, hints); };
  const auto goes_anywhere = [](const PodSetShape& set) {
    return !(set.topology && set.topology->request.is_strict()) && is_judged_node_by_node(*set.pod);
  };
  const cache::QuotaCache::WorkloadsInOrder& all = context.queues.quota().movable();
  Workloads found;
  if (all.size() > most_movable_weighed && std::ranges::all_of(pod_sets, goes_anywhere)) {
    for (const PodSetShape& set : pod_sets) add_nearest(set, context, is_movable, found, hints);
  } else {
    std::ranges::copy_if(all | std::views::values, std::back_inserter(found),
                         [&](const WorkloadInfo* entry) { return is_movable(*entry); });
  }
  sort_by_work_lost(found, context);
  found.erase(std::ranges::unique(found).begin(), found.end());
  hints.effort_in_vain += found.size();
  return found;
}

}  // namespace

std::optional<Assignment> move_others(const AdmissionContext& context, const BackfillCheck& holds,
                                      cache::RequeueHints& hints) {
  if (context.queues.quota().movable().empty() || !needs_nodes(context)) return std::nullopt;
  const OwnersStarted started(context, holds.holds());
  const std::optional<Assignment> by_quota = search_flavors(context, {.counts = all_pods(context)}).assignment;
  if (!by_quota) return std::nullopt;
  hints.may_move_others = true;
  if (const std::optional<Time> next = context.queues.history().next_round_of(context.entry, context.now)) {
    if (*next != Time::max()) hints.retry_by(*next);
    return std::nullopt;
  }
  // Moving frees nothing in all.
  const UnheldRoom room(context);
  if (!room.may_add_up_to(*context.entry.workload)) return std::nullopt;
  std::vector<PodSetShape> pod_sets = pods_to_place(*context.entry.workload, by_quota->admission, context.queues);
  Workloads movable = movable_for(pod_sets, context, room, hints);
  if (movable.empty()) return std::nullopt;
  return MoveSearch(context, std::move(pod_sets), std::move(movable)).run();
}

void hold_room_for_movers(const AdmissionContext& context, const Assignment& assignment) {
  const auto hold = [&](const WorkloadInfo& mover, const cache::Plan& plan) {
    context.holds.put({.kind = HoldKind::Preemptor,
                       .owner = mover.key(),
                       .order = mover.accounting.order,
                       .queue = mover.accounting.cluster_queue,
                       .quota = mover.accounting.usage,
                       .nominees = nominees_for(HoldKind::Preemptor, mover.key(), context.nodes,
                                                pods_of_mover(mover, context), plan)},
                      context.nodes);
  };
  for (std::size_t i = 0; i < assignment.moves.size(); ++i)
    hold(*assignment.victims.value()[i].entry, assignment.moves[i]);
  for (const auto& [order, mover] : context.queues.quota().that_made_way_for(context.entry)) {
    if (!mover->accounting.is_moving || context.holds.find(HoldKind::Preemptor, mover->key()) != nullptr) continue;
    const auto plan = [&] {
      const RemovalTrial leaving(context, true);
      return plan_move(*mover, context);
    }();
    if (plan) hold(*mover, *plan);
  }
}

}  // namespace berth::scheduler
