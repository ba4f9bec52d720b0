#include "scheduler/room_check.h"

#include "scheduler/placement/allowance.h"

namespace berth::scheduler {

using cache::Change;

std::expected<cache::Plan, NoRoom> check_room(const Applicant& applicant, const RoomNeed& room,
                                              const preemption::Departures* departures) {
  const api::Workload& workload = *applicant.entry.workload;
  if (!workload.pods_precede() && placement::has_resource_quota(room.nodes, workload.meta.key.ns)) {
    const auto departed = departures != nullptr ? departures->absent() : std::vector<cache::Footing>();
    const placement::Relief relief{departed, departures != nullptr && applicant.entry.claim};
    if (auto refusal = placement::resource_quota_refusal(room.nodes, workload.meta.key, room.pod_sets, relief)) {
      return std::unexpected(NoRoom{.message = *std::move(refusal), .wake_on = Change::Allowance | Change::RoomFreed});
    }
  }
  return plan_pods(room.nodes, room.pod_sets, applicant.config.scheduler, {},
                   departures != nullptr ? placement::Wording::None : placement::Wording::Full);
}

void await_room(cache::Blocker& blocker, const NoRoom& no_room) {
  blocker.node_changes |= no_room.wishes.empty() ? no_room.wake_on : no_room.wake_on.without(cache::local_changes);
  blocker.wishes.insert(blocker.wishes.end(), no_room.wishes.begin(), no_room.wishes.end());
}

}  // namespace berth::scheduler
