#include "scheduler/holds/hold_ledger.h"

#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include "scheduler/gangs/resource_quota.h"

namespace berth::scheduler {

using cache::PodPlacement;

const Hold* HoldLedger::find(HoldKind kind, const api::ObjectKey& owner) const {
  const auto found = by_kind(kind).by_owner.find(owner);
  return found == by_kind(kind).by_owner.end() ? nullptr : &found->second->second;
}

Hold* HoldLedger::find(HoldKind kind, const api::ObjectKey& owner) {
  return const_cast<Hold*>(std::as_const(*this).find(kind, owner));
}

std::vector<const Hold*> HoldLedger::binding(HoldKind kind, const Contender& contender) const {
  std::vector<const Hold*> found;
  found.reserve(count(kind));
  for (const Hold& hold : all(kind)) {
    if (binds(hold, contender)) found.push_back(&hold);
  }
  return found;
}

ReservedNodes HoldLedger::reserved_for(const cache::Tenure& tenure, Time start) const {
  ReservedNodes reserved;
  for (const Hold& hold : all(HoldKind::Reservation)) {
    const Name& name = hold.owner.name;
    if (start >= hold.end) continue;
    if (closes_to(hold, tenure, start)) reserved.allowed.off.push_back(name);
    if (std::ranges::count(hold.window.cluster_queues, tenure.cluster_queue) > 0) {
      if (hold.start <= start) reserved.preferred.within.push_back(name);
    } else if (tenure.end.value_or(Time::max()) > hold.start) {
      reserved.preferred.off.push_back(name);
    }
  }
  if (reserved.preferred == reserved.allowed) reserved.preferred = {};
  return reserved;
}

Hold& HoldLedger::put(Hold hold, cache::NodeState& nodes) {
  Hold* before = find(hold.kind, hold.owner);
  if (hold.kind == HoldKind::Reservation) {
    move_reservation(before, &hold, nodes);
  } else if (rule_of(hold.kind).is_permanent()) {
    move_permanent(before, hold, nodes);
  } else if (before == nullptr || !before->keeps_the_same_quota_as(hold)) {
    if (before != nullptr) release(*before, nodes);
    note_change(hold.kind, hold.nodes(), nodes);
  } else {
    if (const auto left = before->nodes_unlike(hold); !left.empty()) release_room(*before, left, true, nodes);
    if (const auto taken = hold.nodes_unlike(*before); !taken.empty()) note_change(hold.kind, taken, nodes);
  }

  auto& [in_order, by_owner] = by_kind(hold.kind);
  auto& position = by_owner[hold.owner];
  if (before == nullptr) return (position = in_order.emplace(hold.order, std::move(hold)))->second;
  auto entry = in_order.extract(position);
  entry.key() = hold.order;
  entry.mapped() = std::move(hold);
  return (position = in_order.insert(std::move(entry)))->second;
}

// Other owners of the same kind are not retried for the move, or two of them could retry each other for ever.
void HoldLedger::move_permanent(const Hold* before, const Hold& after, cache::NodeState& nodes) {
  if (before != nullptr) {
    withdraw_all(before->nominees, nodes.cluster());
    for (const auto& [pod, node] : before->nominees) {
      if (after.kind == HoldKind::Repair && std::ranges::count(after.nominees, node, &PodPlacement::node) == 0)
        nodes.note_room_freed(node, false);
    }
  }
  nominate_all(after.nominees, nodes.cluster());
}

void HoldLedger::move_reservation(const Hold* before, const Hold* after, cache::NodeState& nodes) {
  for (const Hold* hold : {before, after}) {
    for (const Name& node : hold != nullptr ? hold->window.nodes : std::span<const Name>())
      nodes.set_reserved(node, hold->owner.name, hold == after);
  }
}

void HoldLedger::end(HoldKind kind, const api::ObjectKey& owner, cache::NodeState& nodes) {
  const auto position = by_kind(kind).by_owner.extract(owner);
  if (!position) return;
  const auto entry = by_kind(kind).in_order.extract(position.mapped());
  release(entry.mapped(), nodes);
  releases_.owners.push_back(position.key());
}

void HoldLedger::release(const Hold& hold, cache::NodeState& nodes) {
  if (hold.kind == HoldKind::Reservation) return move_reservation(&hold, nullptr, nodes);
  if (rule_of(hold.kind).is_permanent()) {
    withdraw_all(hold.nominees, nodes.cluster());
    for (const auto& [pod, node] : hold.nominees) nodes.note_room_freed(node, true);
    return;
  }
  release_room(hold, hold.nodes(), false, nodes);
}

void HoldLedger::release_room(const Hold& hold, std::span<const cache::NodeId> left, bool only_moved,
                              cache::NodeState& nodes) {
  note_change(hold.kind, left, nodes);
  if (rule_of(hold.kind).unqueued_pods != HoldRule::Pods::None) nodes.note_room_freed_for_pods();
  if (hold.kind == HoldKind::LentQuota) return releases_.quota.push_back(hold.queue);
  Releases::Released& released = releases_.by_queue[hold.kind == HoldKind::BackfillHead ? hold.queue : Name()];
  released.nodes.insert(released.nodes.end(), left.begin(), left.end());
  released.only_moved &= only_moved;
}

// Later forecasts are made around a Starved hold, and must look at its nodes again.
void HoldLedger::note_change(HoldKind kind, std::span<const cache::NodeId> changed, cache::NodeState& nodes) {
  ++generation_;
  if (kind != HoldKind::Starved) return;
  for (const cache::NodeId node : changed) nodes.cluster().mark_changed(node);
}

void HoldLedger::end_if(HoldKind kind, cache::NodeState& nodes, const auto& is_needless) {
  std::vector<api::ObjectKey> owners;
  for (const Hold& hold : all(kind)) {
    if (is_needless(hold.owner)) owners.push_back(hold.owner);
  }
  for (const api::ObjectKey& owner : owners) end(kind, owner, nodes);
}

void HoldLedger::end_needless_repairs(cache::NodeState& nodes) {
  end_if(HoldKind::Repair, nodes, [&](const api::ObjectKey& owner) {
    const cache::Gang* gang = nodes.gangs().find(owner);
    return gang == nullptr || !gang->lacks_room();
  });
}

void HoldLedger::end_needless(const SchedulingContext& context) {
  end_needless_repairs(context.nodes);
  const std::uint64_t generation = context.queues.quota().forecast_generation();
  if (std::exchange(preemptors_checked_at_, generation) == generation) return;
  end_if(HoldKind::Preemptor, context.nodes, [&](const api::ObjectKey& owner) {
    const cache::WorkloadInfo* entry = context.queues.find(owner);
    return entry == nullptr || !(entry->nomination || entry->accounting.is_moving);
  });
}

cache::Tenure tenure_from(Time start, const AdmissionContext& context) {
  const api::Workload& workload = *context.entry.workload;
  const auto end = [&](Duration left) { return whole_seconds(start) + left; };
  return {context.queue_name(), cache::time_left_in(context.queue(), workload).transform(end),
          cache::is_opportunistic(workload, &context.queue())};
}

std::vector<PodPlacement> nominees_for(HoldKind kind, const api::ObjectKey& owner, const cache::NodeState& nodes,
                                       std::span<const cache::PodSetShape> pod_sets, const cache::Plan& plan) {
  const std::int32_t priority = rule_of(kind).unqueued_pods == HoldRule::Pods::All
                                    ? std::numeric_limits<std::int32_t>::max()
                                    : cache::lowest_priority(pod_sets);
  std::vector<PodPlacement> nominees;
  for (std::size_t set = 0; set < plan.pod_sets.size(); ++set) {
    const api::Pod& shape = *nodes.gangs().observed_shape(pod_sets[set].pod);
    // A nomination goes by its pod's name, and so does a pod's own claim. Otherwise one pod can stand for each.
    const bool needs_own_name = rule_of(kind).is_permanent() || shape.has_claims();
    std::shared_ptr<api::Pod> pod;
    for (const Name& node : plan.pod_sets[set].nodes) {
      if (!pod || needs_own_name) {
        pod = std::make_shared<api::Pod>(shape);
        pod->meta.key.name = fmt::format("{}/{}/{}", owner.name.str(), int{std::to_underlying(kind)}, nominees.size());
        // An elastic job's own pods name its first slice.
        pod->workload = owner.name;
        pod->priority = priority;
      }
      nominees.push_back({pod, nodes.cluster().find(node)->id});
    }
  }
  return nominees;
}

std::vector<PodPlacement> merged_by_node(std::span<const PodPlacement> pods, const cache::NodeState& nodes) {
  constexpr std::size_t most_kept_apart = 8;
  // Claims and ResourceQuotas count pods one by one.
  const auto can_merge = [&](const api::Pod& pod) {
    return !pod.has_claims() && !has_resource_quota(nodes, pod.meta.key.ns);
  };
  std::vector<PodPlacement> merged;
  while (!pods.empty()) {
    const auto& [first, node] = pods.front();
    const auto differs = [&](const PodPlacement& each) {
      return each.node != node || each.pod->pod_set != first->pod_set || each.pod->meta.labels != first->meta.labels;
    };
    const std::span<const PodPlacement> run(pods.begin(), std::ranges::find_if(pods, differs));
    pods = pods.subspan(run.size());
    if (run.size() <= most_kept_apart || !can_merge(*first)) {
      merged.insert(merged.end(), run.begin(), run.end());
      continue;
    }
    auto all = std::make_shared<api::Pod>(*first);
    for (const auto& [resource, amount] : first->requests)
      all->requests[resource] = api::saturate(api::Total{amount} * run.size());
    all->requests[api::resource::pods] = std::ssize(run) - 1;
    merged.push_back({std::move(all), node});
  }
  return merged;
}

std::vector<PodPlacement> withdraw_all(std::span<const PodPlacement> nominees, cache::Cluster& cluster) {
  std::vector<PodPlacement> withdrawn;
  for (const PodPlacement& nominee : nominees) {
    if (cluster.clear_nomination(nominee.pod->meta.key)) withdrawn.push_back(nominee);
  }
  return withdrawn;
}

void nominate_all(std::span<const PodPlacement> nominees, cache::Cluster& cluster) {
  for (const auto& [pod, node] : nominees) {
    if (cluster[node].node) cluster.nominate(pod, node);
  }
}

HoldsInForce::HoldsInForce(cache::Cluster& cluster, const HoldLedger& for_unqueued_pods) : HoldsInForce(cluster) {
  for (std::size_t index = 0; index < hold_kinds; ++index) {
    const auto kind = static_cast<HoldKind>(index);
    if (rule_of(kind).is_permanent() || rule_of(kind).unqueued_pods == HoldRule::Pods::None) continue;
    for (const Hold& hold : for_unqueued_pods.all(kind)) add(hold.nominees);
  }
}

OwnersStarted::OwnersStarted(const SchedulingContext& context, std::span<const Hold* const> holds)
    : room_(context.nodes.cluster()), quota_(context.queues.quota().projected()) {
  for (const Hold* hold : holds) {
    room_.add(hold->merged_pods);
    quota_.charge(hold->queue, hold->quota);
  }
}

HoldSetAside::HoldSetAside(const AdmissionContext& context)
    : cluster_(context.nodes.cluster()), quota_(context.queues.quota().projected()) {
  if (!context.entry.nomination) return;
  quota_.release(context.queue_name(), context.entry.accounting.usage);
  // A restart in the middle of a move leaves the Workload its quota, but no hold.
  if (const Hold* hold = context.holds.find(HoldKind::Preemptor, context.entry.key()))
    withdrawn_ = withdraw_all(hold->nominees, cluster_);
}

}  // namespace berth::scheduler
