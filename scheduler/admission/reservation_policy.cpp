#include "scheduler/admission/reservation_policy.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "scheduler/admission/reserved_nodes.h"
#include "scheduler/holds/hold_ledger.h"

namespace berth::scheduler {
namespace {

using api::Reservation;

// An eviction may have been refused, so nodes are looked at again while they are reserved.
constexpr Duration clearing_interval = std::chrono::minutes{1};

// Empty if it can keep nodes.
std::optional<NodeChoice> why_it_keeps_nothing(const Reservation::Spec& spec, const SchedulingContext& context) {
  if (!spec.problem.empty()) return NodeChoice{.shortcoming = "Invalid", .message = spec.problem.string()};
  if (spec.end() <= context.now)
    return NodeChoice{.shortcoming = "Expired",
                      .message = fmt::format("Its time ended at {}, so it keeps no nodes", format_time(spec.end()))};
  const auto exists = [&](const Name& queue) {
    return context.queues.catalog().cluster_queues.named(queue) != nullptr;
  };
  if (spec.cluster_queues.empty() || std::ranges::any_of(spec.cluster_queues, exists)) return std::nullopt;
  return NodeChoice{.shortcoming = "ClusterQueueNotFound",
                    .message = fmt::format("{} doesn't exist, so it keeps no nodes", spec.owners())};
}

void state_activity(api::Conditions& conditions, const Reservation::Spec& spec, const NodeChoice& choice,
                    const api::Stamp& stamp) {
  const auto state = [&](bool is_active, const Name& reason, const std::string& message) {
    conditions.set(api::condition::active, is_active, reason, message, stamp);
  };
  if (choice.nodes.empty()) return state(false, choice.shortcoming, choice.message);
  if (stamp.now < spec.start) return state(false, "Scheduled", fmt::format("It starts at {}", format_time(spec.start)));
  state(true, "Active", fmt::format("Its nodes are kept for {} until {}", spec.owners(), format_time(spec.end())));
}

std::vector<const Reservation*> oldest_first(const cache::QueueCatalog& catalog) {
  std::vector<const Reservation*> all;
  for (const auto& [key, reservation] : catalog.reservations) all.push_back(reservation.get());
  std::ranges::sort(all, {}, [](const Reservation* each) { return std::tie(each->meta.created, each->meta.key); });
  return all;
}

}  // namespace

void ReservationPolicy::update(const SchedulingContext& context, Decisions& decisions) {
  const bool is_edited =
      std::exchange(edits_, context.queues.reservation_edits()) != context.queues.reservation_edits();
  const bool nodes_changed = std::exchange(node_changes_, context.nodes.node_changes()) != context.nodes.node_changes();
  if (!is_edited && !nodes_changed && context.now < alarm_.value_or(Time::max())) return;
  alarm_.reset();
  std::vector<api::ObjectKey> deleted;
  for (const Hold& hold : context.holds.all(HoldKind::Reservation)) {
    if (context.queues.catalog().reservations.find(hold.owner) == nullptr) deleted.push_back(hold.owner);
  }
  for (const api::ObjectKey& key : deleted) context.holds.end(HoldKind::Reservation, key, context.nodes);
  if (!deleted.empty()) context.queues.retry_all();
  std::erase_if(unusable_since_, [&](const auto& each) {
    const cache::NodeInfo* node = context.nodes.cluster().find(each.first);
    return node == nullptr || is_usable(*node);
  });

  std::vector<const Hold*> older;
  for (const Reservation* reservation : oldest_first(context.queues.catalog())) {
    const Hold* hold = keep(*reservation, older, context);
    if (hold == nullptr) continue;
    older.push_back(hold);
    note_alarm(reservation->spec.start, context.now);
    note_alarm(hold->end, context.now);
    if (context.now < hold->start) continue;
    clear_nodes(*reservation, *hold, context, decisions);
    if (clock_ == Clock::Real) note_alarm(context.now + clearing_interval, context.now);
  }
}

void ReservationPolicy::note_alarm(Time time, Time now) {
  if (time > now) alarm_ = earliest({alarm_, time});
}

bool ReservationPolicy::is_lost(const cache::NodeInfo& node, const SchedulingContext& context) {
  if (is_usable(node)) return false;
  const Time given_up =
      unusable_since_.try_emplace(node.name, context.now).first->second + context.config.scheduler.replan_timeout;
  note_alarm(given_up, context.now);
  return given_up <= context.now;
}

// Returns its hold, or null if it keeps no nodes.
const Hold* ReservationPolicy::keep(const Reservation& reservation, std::vector<const Hold*> older,
                                    const SchedulingContext& context) {
  const Reservation::Spec& spec = reservation.spec;
  const api::ObjectKey& key = reservation.meta.key;
  const Reservation::Status* decided = context.queues.reservation_status(key.name);
  const Reservation::Status before = decided != nullptr ? *decided : reservation.status;
  std::erase_if(older, [&](const Hold* other) {
    return other->end <= std::max(spec.start, context.now) || other->start >= spec.end();
  });
  const auto lost = [&](const cache::NodeInfo& node) { return is_lost(node, context); };
  const NodeChoice choice = *why_it_keeps_nothing(spec, context).or_else([&] {
    return std::optional(choose_nodes(reservation, before, older, lost, context));
  });

  Reservation::Status status{choice.nodes, before.conditions};
  const api::Stamp stamp{context.now, reservation.meta.generation};
  status.conditions.set(api::condition::nodes_reserved, choice.shortcoming.empty(),
                        choice.shortcoming.empty() ? "Reserved" : choice.shortcoming, choice.message, stamp);
  state_activity(status.conditions, spec, choice, stamp);
  const Hold* known = context.holds.find(HoldKind::Reservation, key);
  const Hold::Window window{choice.nodes, spec.cluster_queues, spec.lead_time};
  const bool is_as_it_was = known == nullptr
                                ? choice.nodes.empty()
                                : known->window == window && known->start == spec.start && known->end == spec.end();
  if (!is_as_it_was || status != before) context.queues.retry_all();
  context.queues.set_reservation_status(key.name, std::move(status));
  if (choice.nodes.empty()) {
    context.holds.end(HoldKind::Reservation, key, context.nodes);
    return nullptr;
  }
  // A node that was deleted and has come back at once has lost its mark.
  const auto is_marked = [&](const Name& node) {
    return std::ranges::count(context.nodes.cluster().find(node)->reservations, key.name) > 0;
  };
  if (is_as_it_was && std::ranges::all_of(choice.nodes, is_marked)) return known;
  return &context.holds.put({.kind = HoldKind::Reservation,
                             .owner = key,
                             .order = {.timestamp = reservation.meta.created, .uid = key.name},
                             .start = spec.start,
                             .end = spec.end(),
                             .window = window},
                            context.nodes);
}

}  // namespace berth::scheduler
