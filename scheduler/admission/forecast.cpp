#include "scheduler/admission/forecast.h"

#include <algorithm>
#include <iterator>

#include "api/core/pod_shape.h"
#include "scheduler/admission/assign.h"
#include "scheduler/admission/reserved_nodes.h"
#include "scheduler/framework/capacity.h"
#include "scheduler/framework/nearest_nodes.h"
#include "scheduler/gangs/planned_pods.h"
#include "scheduler/holds/hold_ledger.h"
#include "scheduler/holds/hold_limits.h"

namespace berth::scheduler {
namespace {

using cache::NodeId;
using cache::PodPlacement;
using QuotaScope = FlavorQuery::QuotaScope;

// The room and the devices that pods will have left on one node.
struct Vacated {
  NameMap<api::Total> room;
  std::vector<cache::DeviceCache::DeviceRef> devices;
};

// Subtracts from both the requests and `vacated` as much as the two have in common.
api::Resources settle_against(api::Resources requests, Vacated& vacated) {
  for (const auto& [resource, request] : api::Resources(requests)) {
    const api::Amount covered = api::saturate(std::min<api::Total>(request, vacated.room.get(resource)));
    requests[resource] -= covered;
    vacated.room[resource] -= covered;
  }
  return requests;
}

// The holds in force are earlier ones, and have the first call on what is vacated.
Vacated vacated_on(NodeId node, std::span<const PodPlacement> vacating, cache::Cluster& cluster) {
  Vacated vacated;
  for (const PodPlacement& each : on_node(vacating, node)) {
    for (const auto& [resource, amount] : each.pod->requests) vacated.room[resource] += amount;
    ++vacated.room[api::resource::pods];
    std::ranges::copy(cluster.devices().devices_of(*each.pod), std::back_inserter(vacated.devices));
  }
  for (const std::span<const PodPlacement> earlier : cluster.held()) {
    for (const PodPlacement& each : on_node(earlier, node)) {
      settle_against(each.pod->requests, vacated);
      std::ignore = cluster.devices().claims_beyond(*each.pod, vacated.devices);
    }
  }
  return vacated;
}

// Whether a CachedForecast can tell by itself when a hold for these pod sets has become wrong. It does not watch
// volumes.
bool can_be_cached(std::span<const cache::PodSetShape> pod_sets) {
  return std::ranges::all_of(pod_sets, [](const cache::PodSetShape& set) { return set.pod->rules().claims.empty(); });
}

// Whether the Workload with these pod sets could evict `pod`, once nothing else was in its way.
bool could_evict(const AdmissionContext& context, std::span<const cache::PodSetShape> pod_sets, const api::Pod& pod) {
  const cache::WorkloadInfo* owner = context.queues.owner_of(pod);
  if (owner != nullptr && is_guest_of(context.entry, *owner)) return true;
  const cache::EvictionHistory& history = context.queues.history();
  if (history.next_round_of(context.entry, context.now)) return false;
  if (owner == nullptr) {
    const auto outranks = [&](const auto& set) { return set.pod->may_preempt && set.pod->priority > pod.priority; };
    return std::ranges::all_of(pod_sets, outranks) && !api::is_part_of_a_node(pod.meta.controller);
  }
  if (std::ranges::count(history.spared_by(context.entry, false), owner->accounting.order.uid) > 0) return false;
  const cache::Accounting& own = context.entry.accounting;
  const Name& queue = owner->accounting.cluster_queue;
  const api::PreemptionPolicy& policy = context.queue().spec.preemption;
  if (queue == own.cluster_queue) return cache::may_evict(policy.within_queue, own.order, owner->accounting.order);
  const cache::QuotaTree& projected = context.queues.quota().projected();
  const auto is_borrowed = [&](const auto& charge) { return projected.account(queue, charge.first)->borrowed() > 0; };
  return cache::may_evict(policy.reclaim, own.order, owner->accounting.order) &&
         projected.root_of(queue) == projected.root_of(own.cluster_queue) &&
         std::ranges::any_of(owner->accounting.usage, is_borrowed);
}

template <typename Key, typename Value>
Value& value_for(const Key& key, std::vector<std::pair<Key, Value>>& entries) {
  const auto found = std::ranges::find(entries, key, &std::pair<Key, Value>::first);
  return (found == entries.end() ? entries.emplace_back(key, Value()) : *found).second;
}

// The next time at which the Workload, if it started then, would meet other Reservations than at `after`.
Time next_change_of_reservations(const AdmissionContext& context, Time after) {
  const std::optional<Duration> left = cache::time_left_in(context.queue(), *context.entry.workload);
  Time next = Time::max();
  for (const Hold& hold : context.holds.all(HoldKind::Reservation)) {
    const Time opening = hold.start.value();
    const Time closing = left ? opening - *left + std::chrono::seconds{1} : opening - hold.window.lead_time;
    for (const Time change : {closing, opening, hold.end}) {
      if (change > after) next = std::min(next, change);
    }
  }
  return next;
}

}  // namespace

std::vector<PodPlacement> beyond_vacated(std::span<const PodPlacement> held, std::span<const PodPlacement> vacating,
                                         cache::Cluster& cluster) {
  std::vector<PodPlacement> rest(held.begin(), held.end());
  Vacated vacated;
  // Most pods are left with the same as the one before, and share its copy.
  api::PodPtr source;
  api::PodPtr settled;
  for (std::optional<NodeId> last; auto& [pod, node] : vacating.empty() ? std::span<PodPlacement>() : rest) {
    if (std::exchange(last, node) != node) vacated = vacated_on(node, vacating, cluster);
    api::Resources requests = settle_against(pod->requests, vacated);
    if (std::exchange(source, pod) != pod || settled->requests != requests) {
      api::Pod less = *pod;
      less.requests = std::move(requests);
      std::vector<api::PodResourceClaim> claims = cluster.devices().claims_beyond(less, vacated.devices);
      settled = std::make_shared<const api::Pod>(api::with_resource_claims(std::move(less), std::move(claims)));
    }
    pod = settled;
  }
  return rest;
}

FreedQuota freed_by(Time time, const AdmissionContext& context) {
  FreedQuota freed;
  const auto free = [&](const cache::Accounting& accounting) {
    cache::Usage& sums = value_for(accounting.cluster_queue, freed);
    for (const auto& [key, amount] : accounting.usage) {
      api::Amount& sum = value_for(key, sums);
      sum = api::saturate(api::Total{sum} + amount);
    }
  };
  for (const auto& [order, guest] : context.queues.quota().guests_of(context.entry)) free(guest->accounting);
  for (const auto& [ending, workload] : context.queues.quota().endings()) {
    if (ending.first > time) break;
    if (!is_guest_of(context.entry, *workload)) free(workload->accounting);
  }
  return freed;
}

// The Workloads that hold quota and have a time limit, in the order of their ends. Takes the first few to have ended,
// and the guests of the Workload to be gone from the start.
class Forecaster::Timeline {
 public:
  Timeline(const AdmissionContext& context, bool on_nodes)
      : context_(context),
        host_(context.entry),
        endings_(context.queues.quota().endings()),
        next_(endings_.begin()),
        removal_(context, on_nodes) {
    for (const auto& [order, guest] : context.queues.quota().guests_of(host_)) removal_.evict(*guest);
  }

  const RemovalTrial& removal() const { return removal_; }
  // The end time of the last Workload that has ended.
  Time time() const { return ended_ == 0 ? Time{} : std::prev(next_)->first.first; }

  // Ends the fewest Workloads, `least` or more, after which `fits` is true, and returns their number. Each time that
  // `fits` is false, it must leave in `lacking` what could change that.
  template <typename Fits>
  std::optional<std::size_t> find_first(std::size_t least, cache::RequeueHints& lacking, Fits fits) {
    const auto fits_after = [&](std::size_t endings) {
      go_to(endings);
      return fits();
    };
    std::size_t enough = least;
    for (std::size_t stride = 1; !fits_after(enough); stride *= 2) {
      if (!end_until_satisfied(lacking)) return std::nullopt;
      least = ended_;
      enough = std::clamp(enough + stride, least, endings_.size());
    }
    while (least < enough) {
      const std::size_t middle = least + ((enough - least) / 2);
      if (fits_after(middle)) {
        enough = middle;
      } else {
        least = middle + 1;
      }
    }
    go_to(enough);
    return enough;
  }

  // Ends the Workloads that end by then, and returns the number of all that have.
  std::size_t end_by(Time time) {
    while (next_ != endings_.end() && next_->first.first <= time) go_to(ended_ + 1);
    return ended_;
  }

 private:
  // Arithmetic finds the next end after which a search is worth making. Returns false if there is none.
  bool end_until_satisfied(cache::RequeueHints& hints) {
    const bool any_may_help = hints.events.intersects(cache::ClusterEvent::RoomFreed) ||
                              std::ranges::any_of(hints.capacity, &cache::CapacityHint::minds_other_pods);
    std::vector<NodeId> nodes;
    while (next_ != endings_.end()) {
      const cache::WorkloadInfo& entry = *next_->second;
      go_to(ended_ + 1);
      nodes.clear();
      for (const auto& [pod, node] : removal_.placements_of(entry)) nodes.push_back(node);
      note_changed(hints.capacity, nodes);
      if (any_may_help || any_made_up(hints.shortfalls, *context_.quota.projected) ||
          any_may_fit(context_.nodes.cluster(), hints.capacity, {}))
        return true;
    }
    return false;
  }

  void go_to(std::size_t endings) {
    for (; ended_ < endings; ++ended_) {
      if (const cache::WorkloadInfo& entry = *(next_++)->second; !is_guest_of(host_, entry)) removal_.evict(entry);
    }
    for (; ended_ > endings; --ended_) {
      if (const cache::WorkloadInfo& entry = *(--next_)->second; !is_guest_of(host_, entry)) removal_.reprieve(entry);
    }
  }

  const AdmissionContext& context_;
  const cache::WorkloadInfo& host_;
  const cache::QuotaCache::Endings& endings_;
  cache::QuotaCache::Endings::const_iterator next_;
  std::size_t ended_ = 0;
  RemovalTrial removal_;
};

Forecaster::Forecaster(const AdmissionContext& context, HoldKind kind)
    : context_(context),
      kind_(kind),
      on_nodes_(needs_nodes(context)),
      counts_(fewest_pods(context)),
      start_(context.now) {}

AssignmentResult Forecaster::search(QuotaScope scope, bool on_nodes, const RemovalTrial* removal) const {
  return search_flavors(context_,
                        {.scope = scope, .counts = counts_, .on_nodes = on_nodes, .removal = removal, .start = start_});
}

std::optional<Assignment> Forecaster::search_in_time(bool on_nodes, const RemovalTrial* removal) {
  AssignmentResult result = search(QuotaScope::Projected, on_nodes, removal);
  if (!result.assignment) too_early_ = std::move(result.inadmissible.hints);
  return std::move(result.assignment);
}

std::optional<std::vector<cache::Shortfall>> Forecaster::lack_of_quota() const {
  AssignmentResult result = search(QuotaScope::Free, false);
  if (result.assignment) return std::nullopt;
  return std::move(result.inadmissible.hints.shortfalls);
}

bool Forecaster::is_feasible() const {
  const AssignmentResult result = search(QuotaScope::IfAlone, on_nodes_);
  return result.assignment || result.inadmissible.hints.lacks_room;
}

// A Workload that would run into a Reservation if it started at one time may fit at an earlier one, and again at a
// later one. So each stretch of time in which the same Reservations are in its way is searched by itself.
std::optional<Forecast> Forecaster::by_time_limits() {
  constexpr int most_stretches = 32;
  std::optional<Forecast> forecast;
  for (int stretch = 0; stretch < most_stretches && !forecast && start_ != Time::max(); ++stretch) {
    const Time until = on_nodes_ ? next_change_of_reservations(context_, start_) : Time::max();
    forecast = by_time_limits_from_start();
    if (forecast && forecast->hold.start >= until) forecast.reset();
    if (forecast) forecast->good_until = std::min(forecast->good_until, until);
    start_ = until;
  }
  start_ = context_.now;
  return forecast;
}

std::optional<Forecast> Forecaster::by_time_limits_from_start() {
  const Time earliest = start_ > context_.now ? start_ : Time{};
  // Quota alone comes first, since it is far cheaper to check than the nodes.
  const auto by_quota = [&] {
    Timeline timeline(context_, false);
    return timeline.find_first(timeline.end_by(earliest), too_early_,
                               [&] { return search_in_time(false, nullptr).has_value(); });
  }();
  if (!by_quota) return std::nullopt;

  Timeline timeline(context_, on_nodes_);
  std::optional<Assignment> first;
  timeline.find_first(*by_quota, too_early_, [&] {
    std::optional<Assignment> found = search_in_time(on_nodes_, &timeline.removal());
    if (!found) return false;
    first = std::move(found);
    return true;
  });
  effort_ += timeline.removal().effort();
  if (!first) return std::nullopt;

  const Time start = std::max(earliest, timeline.time());
  timeline.end_by(start);
  Forecast forecast = forecast_for(*first, &timeline.removal(), timeline.removal().absent(), true);
  forecast.hold.start = start;
  forecast.hold.freed = freed_by(start, context_);
  if (start > context_.now) forecast.good_until = std::min(forecast.good_until, start);
  return forecast;
}

std::optional<Forecast> Forecaster::open_ended(QuotaScope quota, const Hold* earlier) {
  const std::optional<Assignment> by_quota = search(quota, false).assignment;
  const api::Workload& workload = *context_.entry.workload;
  if (!by_quota ||
      !can_have_in_the_end(context_.queue_name(), cache::usage_of(workload, by_quota->admission), context_.queues))
    return std::nullopt;
  if (!on_nodes_) return forecast_for(*by_quota, nullptr, {}, false);

  const cache::Cluster& cluster = context_.nodes.cluster();
  const auto pod_sets = pods_to_place(workload, by_quota->admission, context_.queues);
  RemovalTrial removal(context_, true);
  const auto will_go = [&](const api::Pod& pod) {
    // The trial has taken off the pods that are leaving, so one that is still here is overdue.
    if (context_.nodes.will_free_room(pod)) return false;
    return !is_endless(pod, context_.queues) || could_evict(context_, pod_sets, pod);
  };
  std::vector<PodPlacement> absent;
  // Returns whether it took any pod off the node.
  const auto drain = [&](NodeId node) {
    const std::size_t before = absent.size();
    for (const api::PodPtr& pod : cluster[node].pods) {
      if (will_go(*pod)) absent.push_back({pod, node});
    }
    removal.take_off(std::span(absent).subspan(before));
    effort_ += absent.size() - before;
    return absent.size() > before;
  };
  const auto attempt = [&] {
    return search(quota, true, &removal).assignment.transform([&](const Assignment& found) {
      return forecast_for(found, &removal, absent, false);
    });
  };

  for (const PodPlacement& nominee : earlier != nullptr ? earlier->nominees : std::span<const PodPlacement>())
    drain(nominee.node);
  if (auto forecast = attempt()) return forecast;
  if (pod_sets.empty()) return std::nullopt;

  NearestNodes order(context_.handle(), std::ranges::max_element(pod_sets, {}, &cache::PodSetShape::count)->pod);
  std::optional<NodeId> next = order.next();
  for (std::size_t stride = 1; next; stride *= 2) {
    // A node that is held for another Workload may be of no use, so it does not count.
    for (std::size_t drained = 0; drained < stride && next; next = order.next())
      drained += drain(*next) && !cluster.has_nominees(cluster[*next]) ? 1 : 0;
    if (auto forecast = attempt()) return forecast;
  }
  return std::nullopt;
}

// A hold with a start takes the room that frees by then, and leaves to others what is free now. A hold without one
// cannot tell which pods will go first, and keeps all the room that is free.
Forecast Forecaster::forecast_for(const Assignment& assignment, const RemovalTrial* removal,
                                  std::span<const PodPlacement> absent, bool has_start) const {
  const api::Workload& workload = *context_.entry.workload;
  Forecast forecast{.hold = {.kind = kind_,
                             .owner = workload.meta.key,
                             .order = context_.entry.accounting.order,
                             .queue = context_.queue_name(),
                             .quota = cache::usage_of(workload, assignment.admission),
                             .borrow_level = assignment.borrow_level},
                    .sooner = too_early_};
  if (!on_nodes_) return forecast;

  const std::vector<cache::PodSetShape> pod_sets = pods_to_place(workload, assignment.admission, context_.queues);
  forecast.good_until = can_be_cached(pod_sets) ? removal->next_overdue().value_or(Time::max()) : context_.now;
  Handle handle = context_.handle();
  handle.reserved = reserved_from(start_, context_);
  const cache::Plan favoured = favoured_nodes(handle, pod_sets, absent, has_start ? Favour::Vacated : Favour::Free);
  const cache::Plan plan = plan_pods(handle, pod_sets, favoured, Wording::None).value_or(assignment.plan);
  std::vector<PodPlacement>& pods = forecast.hold.pods =
      nominees_for(kind_, workload.meta.key, context_.nodes, pod_sets, plan);
  std::ranges::sort(pods, {}, [](const PodPlacement& each) { return std::tie(each.node, each.pod->meta.key.name); });

  std::vector<PodPlacement> vacating;
  const auto is_held = [&](const PodPlacement& each) { return has_start && !on_node(pods, each.node).empty(); };
  std::ranges::copy_if(absent, std::back_inserter(vacating), is_held);
  std::ranges::sort(vacating, {}, &PodPlacement::node);
  forecast.hold.merged_pods = merged_by_node(pods, context_.nodes);
  forecast.hold.nominees = beyond_vacated(forecast.hold.merged_pods, vacating, context_.nodes.cluster());
  return forecast;
}

std::vector<cache::Cause> start_estimate_of(const Hold& hold, const AdmissionContext& owner) {
  // A forecast for growth may count on the end of the very job that is to grow.
  if (!hold.start || *hold.start <= owner.now || owner.entry.growth) return {};
  // Under `short-first` any cheaper Workload may yet go first. Once the owner is overdue, only one that is ahead may.
  const cache::Accounting::Queued& queued = owner.entry.accounting.queued.value();
  const bool may_lose_its_place = queued.is_overdue
                                      ? owner.queues.pending().first(owner.queue_name()) != &owner.entry ||
                                            owner.queues.will_be_overtaken(owner.entry, *hold.start)
                                      : queued.share > 0;
  const bool rests_longer = owner.entry.evictions && owner.entry.evictions->backoff_until > hold.start;
  if (may_lose_its_place || rests_longer || may_be_upset_by_a_reservation(*hold.start, owner)) return {};
  return {{.kind = cache::Cause::Kind::StartsBy, .detail = format_time(*hold.start)}};
}

}  // namespace berth::scheduler
