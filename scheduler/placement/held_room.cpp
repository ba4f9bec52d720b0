#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "scheduler/placement/batch.h"
#include "scheduler/placement/filters.h"
#include "scheduler/placement/planner.h"

namespace berth::scheduler::placement {
namespace {

using Line = cache::WaitingPods::Line;

// Whether a real pod may not fit where its template does. What it always gains, such as labels, is no mismatch.
bool asks_for_more(const api::Pod& pod, const api::Pod& shape) {
  const api::PodRules& real = pod.rules();
  const api::PodRules& planned = shape.rules();
  const auto grew = [&](const api::Resources::Entry& request) {
    return request.second > shape.requests.get(request.first);
  };
  return std::ranges::any_of(pod.requests, grew) || !api::has_all(shape.node_selector, pod.node_selector) ||
         real.node_affinity != planned.node_affinity || real.ports != planned.ports ||
         real.affinity.size() > planned.affinity.size() || real.spread.size() > planned.spread.size() ||
         real.disks.size() > planned.disks.size();
}

bool holds_good(const Filters& filters, const api::PodPtr& place, const NodeInfo& node) {
  cache::Trial trial(filters.subject().state.cluster());
  trial.remove_pod(place, node.id);
  return filters.check_held(node) == passes;
}

Notice short_of_room(const api::PodPtr& pod, const cache::Shortage& shortage) {
  return {.pod = pod, .message = fmt::format("Workload {} lacks room: {}", pod->workload.str(), shortage.message)};
}

Notice awaiting(const api::PodPtr& pod, std::string_view reason, const std::string& message) {
  return {.pod = pod, .reason = reason, .message = message};
}

}  // namespace

void Batch::serve_rooms() {
  state_.wake_pods();
  while (effort_ < budget) {
    if (repair_one()) continue;
    if (!state_.waiting().has_next(Line::Members)) return;
    serve_member(state_.waiting().next(Line::Members));
  }
}

bool Batch::repair_one() {
  if (const auto node = state_.rooms().next_doubted()) {
    check_places(*node);
    return true;
  }
  cache::Gang* gang = state_.rooms().next_due();
  if (gang != nullptr) plan_missing(*gang);
  return gang != nullptr;
}

// Where there is too little for all, the youngest Workload loses first.
void Batch::check_places(NodeId node) {
  effort_ += effort_of_a_search;
  const NodeInfo& info = state_.cluster()[node];
  std::vector<std::pair<cache::Gang*, cache::HeldSet*>> holders;
  for (const api::PodPtr& place : info.pods) {
    if (!place->is_template()) continue;
    cache::Gang* gang = state_.rooms().find({place->meta.key.ns, place->workload});
    const std::pair holder(gang, gang->find(place->pod_set));
    if (std::ranges::find(holders, holder) == holders.end()) holders.push_back(holder);
  }
  std::ranges::sort(holders, std::greater{}, [](const auto& holder) {
    return std::tie(holder.first->reserved_at, holder.first->workload, holder.second->name);
  });

  for (const auto& [gang, set] : holders) {
    const Filters filters(state_, *set->shape);
    for (auto places = std::ranges::count(info.pods, set->shape); places > 0; --places) {
      if (holds_good(filters, set->shape, info)) break;
      state_.rooms().lose_place(*gang, *set, node);
    }
  }
}

// A gang that cannot have all it lacks keeps what there is, or newcomers would take each node that frees.
void Batch::plan_missing(cache::Gang& gang) {
  effort_ += effort_of_a_failure;
  std::vector<cache::PodSetShape> missing;
  for (const cache::HeldSet& set : gang.sets) {
    if (set.missing() > 0) missing.push_back({set.name, set.shape, set.missing()});
  }
  const auto whole = plan_pods(state_, missing, config_);
  if (whole) {
    state_.rooms().settle(gang, *whole, std::nullopt);
    return;
  }
  const NoRoom& no_room = whole.error();
  state_.rooms().settle(gang, plan_what_fits(state_, missing, config_),
                        cache::Shortage{no_room.message, no_room.wake_on, now_});
}

void Batch::serve_member(const api::PodPtr& pod) {
  ++effort_;
  cache::Gang* gang = state_.rooms().find({pod->meta.key.ns, pod->workload});
  if (gang == nullptr) {
    park({awaiting(pod, waiting_reason::admission, fmt::format("Workload {} holds no quota.", pod->workload.str()))});
    return;
  }
  if (!gang->placed) {
    place(pod, config_.queued_scoring);
    return;
  }
  // A gang starts whole.
  if (gang->shortage && !gang->has_started()) {
    park({short_of_room(pod, *gang->shortage)});
    return;
  }

  const Filters filters(state_, *pod);
  cache::HeldSet* set = gang->find(pod->pod_set);
  if (set != nullptr && !set->places.empty() && !filters.refusal()) {
    if (asks_for_more(*pod, *set->shape) && reshape(*gang, *set, pod)) return;
    if (take_place(*set, pod, filters) || reshape(*gang, *set, pod)) return;
    for (const NodeId node : set->places) state_.rooms().doubt(node);
  }
  serve_without_place(*gang, set, pod, filters);
}

// The pod gets another turn once the room has been planned again.
bool Batch::reshape(cache::Gang& gang, cache::HeldSet& set, const api::PodPtr& pod) {
  if (!state_.rooms().adopt_shape(gang, set, *pod)) return false;
  state_.waiting().wake(pod->meta.key);
  return true;
}

bool Batch::take_place(const cache::HeldSet& set, const api::PodPtr& pod, const Filters& filters) {
  effort_ += effort_of_a_search;
  const cache::Cluster& cluster = state_.cluster();
  const auto place = std::find_if(set.places.rbegin(), set.places.rend(),
                                  [&](NodeId node) { return holds_good(filters, set.shape, cluster[node]); });
  if (place == set.places.rend()) return false;
  bind(pod, filters, cluster[*place]);
  return true;
}

void Batch::serve_without_place(const cache::Gang& gang, const cache::HeldSet* set, const api::PodPtr& pod,
                                const Filters& filters) {
  const bool placeless = set != nullptr && set->places.empty() && !filters.refusal();
  if (placeless && set->missing() > 0 && gang.shortage) {
    park({short_of_room(pod, *gang.shortage)});
    return;
  }
  if (const NodeInfo* node = find_node(pod, filters, config_.queued_scoring)) {
    bind(pod, filters, *node);
    return;
  }
  Failure failure = diagnose(pod, filters);
  if (placeless && set->live < set->count) {
    failure.notice =
        awaiting(pod, waiting_reason::predecessor,
                 fmt::format("A terminating pod of Workload {} is still in its place.", pod->workload.str()));
  }
  park(std::move(failure));
}

std::optional<api::Duration> Batch::report_lost_rooms() {
  std::optional<api::Duration> soonest;
  for (const auto& [workload, shortage] : state_.rooms().shortages()) {
    if (now_ - shortage->since >= config_.replan_timeout) {
      decisions_.lost_rooms.push_back({workload, shortage->message});
      shortage->since = now_;
    }
    const auto left = std::chrono::ceil<api::Duration>(shortage->since + config_.replan_timeout - now_);
    soonest = std::min(soonest.value_or(left), left);
  }
  return soonest;
}

}  // namespace berth::scheduler::placement
