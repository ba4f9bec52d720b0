#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "api/kueue/workload.h"
#include "scheduler/placement/batch.h"
#include "scheduler/placement/displacement.h"
#include "scheduler/placement/filters.h"
#include "scheduler/placement/own_claims.h"
#include "scheduler/placement/planner.h"
#include "scheduler/placement/seating.h"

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

Notice behind_predecessor(const api::PodPtr& pod) {
  return awaiting(pod, waiting_reason::predecessor,
                  fmt::format("A terminating pod of Workload {} is still in its place.", pod->workload.str()));
}

// Another rank's place would tear its slice apart, and its own is about to be held again.
bool awaits_its_seat(const cache::HeldSet& set, const api::Pod& pod, const cache::Cluster& cluster) {
  if (!set.topology || set.topology->request.slices.empty() || (set.terminating == 0 && set.missing() == 0))
    return false;
  const auto seat = OwnSeat::of(set, pod);
  return seat && std::ranges::none_of(set.places, [&](NodeId node) { return seat->is_on(cluster[node]); });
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
  Seating seating(state_, gang);
  std::optional<Seating::Vacancies> vacancies = seating.as_laid_out();
  std::expected<cache::Plan, NoRoom> whole;
  if (vacancies) whole = plan_pods(state_, vacancies->pod_sets, config_);
  if (!vacancies || !whole) {
    vacancies = seating.beside_the_rest();
    whole = plan_pods(state_, vacancies->pod_sets, config_);
  }
  if (!whole && can_move_whole(gang)) {
    for (cache::HeldSet& set : gang.sets) {
      while (!set.places.empty()) state_.rooms().lose_place(gang, set, set.places.back());
    }
    return plan_missing(gang);
  }

  std::optional<cache::Shortage> shortage;
  if (!whole) {
    shortage = {whole.error().message, whole.error().wake_on, now_};
    displace_for(gang, vacancies->pod_sets);
  }
  const cache::Plan plan = whole ? *std::move(whole) : plan_what_fits(state_, vacancies->pod_sets, config_);
  seating.follow(*vacancies, plan);
  state_.rooms().settle(gang, plan, std::move(shortage));
  if (!gang.shortage) report_layouts(gang);
}

// Until one of its pods runs, the places that it has left do not tie it down.
bool Batch::can_move_whole(cache::Gang& gang) {
  const auto has_places = [](const cache::HeldSet& set) { return !set.places.empty(); };
  if (!gang.members.empty() || std::ranges::none_of(gang.sets, has_places)) return false;
  cache::Trial trial(state_.cluster());
  std::vector<cache::PodSetShape> all;
  for (const cache::HeldSet& set : gang.sets) {
    for (const NodeId node : set.places) trial.remove_pod(set.shape, node);
    if (set.shape) all.push_back({set.name, set.shape, set.count, set.topology});
  }
  return plan_pods(state_, all, config_).has_value();
}

// The room needs no keeping: as it frees, nobody is served before a gang that lacks some.
void Batch::displace_for(const cache::Gang& gang, std::span<const cache::PodSetShape> missing) {
  if (displaceable_pods(state_, missing).empty()) return;
  cache::Trial trial(state_.cluster());
  for (const NodeId node : state_.nodes_with_leavers()) {
    for (const api::PodPtr& pod : std::vector(state_.cluster()[node].pods)) {
      const bool replaced = state_.rooms().holds_for(*pod);
      if (!replaced && (pod->meta.deleted || state_.is_doomed(*pod))) trial.remove_pod(pod, node);
    }
  }
  if (trial.steps() > 0 && plan_pods(state_, missing, config_)) return;
  if (const auto displacement = plan_displacing(state_, missing, config_)) {
    displace(state_, displacement->victims, {api::Workload::kind, gang.workload, gang.uid}, decisions_.evictions);
  }
}

void Batch::report_layouts(const cache::Gang& gang) {
  for (const cache::HeldSet& set : gang.sets) {
    if (set.topology && set.layout != set.topology->stored)
      decisions_.layouts.push_back({gang.workload, set.name, set.layout});
  }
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
    if (awaits_its_seat(*set, *pod, state_.cluster())) return park({behind_predecessor(pod)});
    if (take_place(*set, pod, filters) || reshape(*gang, *set, pod)) return;
    for (const NodeId node : set->places) state_.rooms().doubt(node);
  }
  serve_without_place(*gang, set, pod, filters);
}

// The pod gets another turn once the room has been planned again.
bool Batch::reshape(cache::Gang& gang, cache::HeldSet& set, const api::PodPtr& pod) {
  if (!state_.rooms().adopt_shape(gang, set, with_claims_of(*set.shape, *pod))) return false;
  state_.waiting().wake(pod->meta.key);
  return true;
}

bool Batch::take_place(const cache::HeldSet& set, const api::PodPtr& pod, const Filters& filters) {
  effort_ += effort_of_a_search;
  const cache::Cluster& cluster = state_.cluster();
  const auto will_do = [&](NodeId node) { return holds_good(filters, set.shape, cluster[node]); };
  auto place = set.places.rend();
  if (const auto seat = OwnSeat::of(set, *pod)) {
    place = std::find_if(set.places.rbegin(), place,
                         [&](NodeId node) { return seat->is_on(cluster[node]) && will_do(node); });
  }
  if (place == set.places.rend()) place = std::find_if(set.places.rbegin(), place, will_do);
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
  const bool confined = set != nullptr && set->topology && set->topology->request.is_strict();
  if (const NodeInfo* node = confined ? nullptr : find_node(pod, filters, config_.queued_scoring)) {
    bind(pod, filters, *node);
    return;
  }
  Failure failure = diagnose(pod, filters);
  if (confined && !filters.refusal()) {
    failure.notice.message = fmt::format(
        "Workload {} holds no place within its required topology that would take this pod.", pod->workload.str());
  }
  if (placeless && set->live < set->count) failure.notice = behind_predecessor(pod);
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
