#include "scheduler/admission/reserved_nodes.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <tuple>
#include <unordered_set>
#include <utility>

#include "base/text.h"
#include "scheduler/gangs/planned_pods.h"
#include "scheduler/holds/hold_ledger.h"
#include "scheduler/preemption/disturbance.h"

namespace berth::scheduler {
namespace {

using cache::NodeInfo;

const Name overlap = "Overlap";
const Name too_few_match = "TooFewNodes";

const cache::WorkloadInfo* workload_of(const api::Pod& pod, const SchedulingContext& context) {
  return context.queues.owner_of(pod);
}

// The pods that would still be on the node at the start and have to go, each counted with the rest of its Workload.
// Among equals, the work that they have done by now decides.
std::pair<std::int64_t, double> cost_to_clear(const NodeInfo& node, const api::Reservation::Spec& spec,
                                              const SchedulingContext& context) {
  std::pair<std::int64_t, double> cost;
  for (const api::PodPtr& pod : node.pods) {
    if (api::is_part_of_a_node(pod->meta.controller) || context.nodes.is_leaving(*pod)) continue;
    const cache::WorkloadInfo* entry = workload_of(*pod, context);
    if (entry == nullptr || !entry->accounting.holds_quota()) {
      ++cost.first;
    } else if (entry->accounting.ends.value_or(Time::max()) > spec.start &&
               std::ranges::count(spec.cluster_queues, entry->accounting.cluster_queue) == 0) {
      for (const api::PodSet& set : entry->workload->pod_sets) cost.first += entry->workload->needed(set);
      cost.second += work_lost_by(*entry, context);
    }
  }
  return cost;
}

std::string nodes_counted(std::size_t count) { return counted(static_cast<int>(count), "node"); }

struct ReservableNode {
  // The best first.
  enum Standing : std::uint8_t { Kept, Usable, Lost, Unusable };

  const NodeInfo* node;
  Standing standing;
  std::pair<std::int64_t, double> cost{};
};

// In the order of their names.
std::vector<Name> cheapest(std::vector<ReservableNode> candidates, std::size_t wanted,
                           const api::Reservation::Spec& spec, const SchedulingContext& context) {
  // This runs whenever a node changes, and mostly there is no choice to make.
  const auto kept = std::ranges::count(candidates, ReservableNode::Kept, &ReservableNode::standing);
  if (candidates.size() > wanted && std::cmp_not_equal(kept, wanted)) {
    for (ReservableNode& each : candidates) each.cost = cost_to_clear(*each.node, spec, context);
  }
  const auto last = candidates.begin() + static_cast<std::ptrdiff_t>(std::min(wanted, candidates.size()));
  std::ranges::nth_element(candidates, last, {}, [](const ReservableNode& each) {
    return std::tuple(each.standing, each.cost, each.node->pods.size(), each.node->name.str());
  });
  std::vector<Name> names;
  for (const ReservableNode& each : std::ranges::subrange(candidates.begin(), last)) names.push_back(each.node->name);
  std::ranges::sort(names);
  return names;
}

NodeChoice shortcoming_of(std::size_t wanted, std::size_t matching, std::size_t available, const Hold* rival) {
  if (matching == 0) return {.shortcoming = too_few_match, .message = "No node matches its nodeSelector"};
  if (available >= wanted) return {};
  if (rival == nullptr || matching < wanted) {
    return {.shortcoming = too_few_match,
            .message = fmt::format("It asks for {}, but can have only {}", nodes_counted(wanted), available)};
  }
  return {.shortcoming = overlap,
          .message = fmt::format("It asks for {}, but overlaps Reservation {}, which leaves {}", nodes_counted(wanted),
                                 rival->owner.name.str(), available)};
}

}  // namespace

NodeChoice choose_nodes(const api::Reservation& reservation, const api::Reservation::Status& before,
                        std::span<const Hold* const> rivals, const std::function<bool(const NodeInfo&)>& is_lost,
                        const SchedulingContext& context) {
  const api::Reservation::Spec& spec = reservation.spec;
  const std::unordered_set<Name> has(before.nodes.begin(), before.nodes.end());
  const bool is_maintenance = spec.cluster_queues.empty();
  // Maintenance takes nodes down and away, which is no reason to clear others.
  const bool is_settled = is_maintenance && spec.nodes && !has.empty() && spec.start <= context.now &&
                          reservation.meta.generation == before.observed_generation();
  std::vector<ReservableNode> candidates;
  std::size_t matching = 0;
  const Hold* rival = nullptr;
  for (const NodeInfo& node : context.nodes.cluster().nodes()) {
    if (!node.node || !spec.node_selector.matches(node.node->meta.labels)) continue;
    ++matching;
    const auto taken = std::ranges::find_if(
        rivals, [&](const Hold* other) { return std::ranges::binary_search(other->window.nodes, node.name); });
    if (taken != rivals.end()) {
      rival = *taken;
    } else if (has.contains(node.name)) {
      candidates.push_back({&node, !is_maintenance && is_lost(node) ? ReservableNode::Lost : ReservableNode::Kept});
    } else if (!is_settled) {
      candidates.push_back({&node, is_usable(node) ? ReservableNode::Usable : ReservableNode::Unusable});
    }
  }

  const std::size_t wanted = spec.nodes ? static_cast<std::size_t>(*spec.nodes) : matching;
  NodeChoice choice = shortcoming_of(wanted, matching, candidates.size(), rival);
  if (!choice.shortcoming.empty() && spec.nodes)
    std::erase_if(candidates, [&](const ReservableNode& each) { return !has.contains(each.node->name); });
  choice.nodes = cheapest(std::move(candidates), wanted, spec, context);
  choice.message =
      cache::join_sentences(choice.message, fmt::format("It keeps {}", nodes_counted(choice.nodes.size())));
  return choice;
}

bool must_leave(const Hold& reservation, const cache::Accounting& work, Time now) {
  const Time cleared = std::max(reservation.start.value(), now);
  return work.ends.value_or(Time::max()) > cleared && closes_to(reservation, tenure_of(work), cleared);
}

void clear_nodes(const api::Reservation& reservation, const Hold& hold, const SchedulingContext& context,
                 Decisions& decisions) {
  for (const Name& name : hold.window.nodes) {
    for (const api::PodPtr& pod : std::vector(context.nodes.cluster().find(name)->pods)) {
      const bool is_berths =
          pod->scheduler_name == context.config.scheduler.name || context.nodes.gangs().is_placed_member(*pod);
      if (!is_berths || api::is_part_of_a_node(pod->meta.controller)) continue;
      if (pod->workload.empty()) {
        if (context.nodes.is_leaving(*pod)) continue;
        context.nodes.assume_evicted(*pod);
        decisions.evictions.push_back({pod, api::ref_of(reservation), name});
        continue;
      }
      const cache::WorkloadInfo* entry = workload_of(*pod, context);
      if (!gang_terms_of(entry) || !must_leave(hold, entry->accounting, context.now)) continue;
      context.queues.preempt(entry->key(), {.reason = api::preempted::by_reservation, .reservation = hold.owner.name},
                             {}, context.now);
      sync_placeholders(entry->key(), context.queues, context.nodes, context.now);
    }
  }
}

bool may_be_upset_by_a_reservation(Time start, const AdmissionContext& context) {
  const cache::Accounting& own = context.entry.accounting;
  for (const auto& [key, reservation] : context.queues.catalog().reservations) {
    const api::Reservation::Status* status = context.queues.reservation_status(key.name);
    if (status == nullptr || reservation->spec.start > start) continue;
    if (status->conditions.find(api::condition::nodes_reserved)->reason == overlap) return true;
    const Hold* hold = context.holds.find(HoldKind::Reservation, key);
    const auto will_return_ahead = [&](const api::PodPtr& pod) {
      const cache::WorkloadInfo* entry = workload_of(*pod, context);
      return entry != nullptr && entry->accounting.cluster_queue == own.cluster_queue &&
             entry->accounting.order < own.order && must_leave(*hold, entry->accounting, context.now);
    };
    for (const Name& name : status->nodes) {
      const NodeInfo* node = context.nodes.cluster().find(name);
      if (node != nullptr && std::ranges::any_of(node->pods, will_return_ahead)) return true;
    }
  }
  return false;
}

}  // namespace berth::scheduler
