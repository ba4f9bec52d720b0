#include "scheduler/admission/forecast.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "scheduler/admission/assign.h"
#include "scheduler/admission/hold_limits.h"
#include "scheduler/framework/capacity.h"
#include "scheduler/framework/nearest_nodes.h"
#include "scheduler/gangs/fit_error.h"
#include "scheduler/gangs/planned_pods.h"
#include "scheduler/gangs/resource_quota.h"

namespace berth::scheduler {
namespace {

using cache::NodeId;
using cache::PodPlacement;
using QuotaScope = FlavorQuery::QuotaScope;

// Takes from the pod's requests what is `vacated`, which shrinks by as much.
void settle_against(api::Pod& pod, NameMap<api::Total>& vacated) {
  for (const auto& [resource, request] : api::Resources(pod.requests)) {
    const api::Amount covered = api::saturate(std::min<api::Total>(request, vacated.get(resource)));
    pod.requests[resource] -= covered;
    vacated[resource] -= covered;
  }
}

// Whether a booking for them rests on its own nodes alone.
bool is_local(std::span<const cache::PodSetShape> pod_sets, const cache::NodeState& nodes) {
  return std::ranges::all_of(pod_sets, [&](const cache::PodSetShape& set) {
    return !set.topology && is_judged_node_by_node(*set.pod) && !has_resource_quota(nodes, set.pod->meta.key.ns);
  });
}

// Whether the applicant, with these pods, could have the pod evicted once that was all it lacked.
bool could_evict(const AdmissionContext& context, std::span<const cache::PodSetShape> pod_sets, const api::Pod& pod) {
  const cache::EvictionHistory& history = context.queues.history();
  if (history.next_round_of(context.entry, context.now)) return false;
  const cache::WorkloadInfo* owner = context.queues.find({pod.meta.key.ns, pod.workload});
  if (owner == nullptr) {
    const auto outranks = [&](const auto& set) { return set.pod->may_preempt && set.pod->priority > pod.priority; };
    return std::ranges::all_of(pod_sets, outranks) && !belongs_to_its_node(pod);
  }
  if (std::ranges::count(history.spared_by(context.entry, false), owner->accounting.order.uid) > 0) return false;
  const cache::Accounting& own = context.entry.accounting;
  const Name& queue = owner->accounting.cluster_queue;
  const api::PreemptionPolicy& policy = context.queue().spec.preemption;
  if (queue == own.cluster_queue) return cache::may_evict(policy.within_queue, own.order, owner->accounting.order);
  const cache::QuotaTree& projected = context.queues.projected_quota();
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

}  // namespace

Freed freed_by(Time time, const cache::QueueState& queues) {
  Freed freed;
  for (const auto& [ending, holder] : queues.endings()) {
    if (ending.first > time) break;
    cache::Usage& sums = value_for(holder->accounting.cluster_queue, freed);
    for (const auto& [key, amount] : holder->accounting.usage) {
      api::Amount& sum = value_for(key, sums);
      sum = api::saturate(api::Total{sum} + amount);
    }
  }
  return freed;
}

bool Booking::keeps_the_same_as(const Booking& other) const {
  const auto alike = [](const PodPlacement& left, const PodPlacement& right) {
    return left.node == right.node && left.pod->requests == right.pod->requests;
  };
  return start == other.start && queue == other.queue && usage == other.usage && borrows == other.borrows &&
         std::ranges::equal(places, other.places, alike) && std::ranges::equal(nominees, other.nominees, alike);
}

// The holders that have a time limit, of which any number of the first can be taken to have ended.
class Forecaster::Timeline {
 public:
  Timeline(const AdmissionContext& context, cache::NodeState* nodes)
      : endings_(context.queues.endings()),
        next_(endings_.begin()),
        removal_(context.queues, nodes, context.now, context.config.scheduler.replan_timeout) {}

  const RemovalTrial& removal() const { return removal_; }
  // When the last of those that have ended did.
  Time time() const { return ended_ == 0 ? Time{} : std::prev(next_)->first.first; }

  // Goes to the fewest endings, from `least` on, with which `fits`, and returns their number.
  template <typename Fits>
  std::optional<std::size_t> find_first(std::size_t least, Fits fits) {
    const auto fits_after = [&](std::size_t endings) {
      go_to(endings);
      return fits();
    };
    std::size_t enough = least;
    for (std::size_t stride = 1; !fits_after(enough); stride *= 2) {
      if (enough == endings_.size()) return std::nullopt;
      least = enough + 1;
      enough = std::min(enough + stride, endings_.size());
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

  // Ends those too that end at the same time.
  void round_off() {
    while (next_ != endings_.end() && next_->first.first <= time()) go_to(ended_ + 1);
  }

 private:
  void go_to(std::size_t endings) {
    for (; ended_ < endings; ++ended_) removal_.evict(*(next_++)->second);
    for (; ended_ > endings; --ended_) removal_.reprieve(*(--next_)->second);
  }

  const cache::QueueState::Endings& endings_;
  cache::QueueState::Endings::const_iterator next_;
  std::size_t ended_ = 0;
  RemovalTrial removal_;
};

Forecaster::Forecaster(const AdmissionContext& context, cache::NodeState& nodes)
    : context_(context), nodes_(needs_nodes(context) ? &nodes : nullptr), counts_(fewest_pods(context)) {}

std::optional<Assignment> Forecaster::search(QuotaScope scope, cache::NodeState* nodes,
                                             const RemovalTrial* removal) const {
  return search_flavors(context_, {.scope = scope, .counts = counts_, .nodes = nodes, .removal = removal}).assignment;
}

std::optional<Assignment> Forecaster::search_in_time(cache::NodeState* nodes, const RemovalTrial* removal) {
  AssignmentResult result =
      search_flavors(context_, {.scope = QuotaScope::Projected, .counts = counts_, .nodes = nodes, .removal = removal});
  if (!result.assignment) too_early_ = std::move(result.inadmissible);
  return std::move(result.assignment);
}

std::optional<std::vector<cache::Shortfall>> Forecaster::lack_of_quota() const {
  AssignmentResult result = search_flavors(context_, {.counts = counts_});
  if (result.assignment) return std::nullopt;
  return std::move(result.inadmissible.shortfalls);
}

bool Forecaster::is_feasible() const {
  const AssignmentResult result =
      search_flavors(context_, {.scope = QuotaScope::IfAlone, .counts = counts_, .nodes = nodes_});
  return result.assignment || result.inadmissible.lacks_room;
}

// Quota alone comes first, since it is far cheaper to ask than the nodes are.
std::optional<Booking> Forecaster::by_time_limits() {
  const auto by_quota =
      Timeline(context_, nullptr).find_first(0, [&] { return search_in_time(nullptr, nullptr).has_value(); });
  if (!by_quota) return std::nullopt;

  Timeline timeline(context_, nodes_);
  std::optional<Assignment> earliest;
  timeline.find_first(*by_quota, [&] {
    std::optional<Assignment> found = search_in_time(nodes_, &timeline.removal());
    if (!found) return false;
    earliest = std::move(found);
    return true;
  });
  effort_ += timeline.removal().effort();
  if (!earliest) return std::nullopt;
  timeline.round_off();
  Booking booking = book(*earliest, &timeline.removal(), timeline.removal().absent(), true);
  booking.start = timeline.time();
  booking.freed = freed_by(timeline.time(), context_.queues);
  if (timeline.time() > context_.now) booking.good_until = std::min(booking.good_until, timeline.time());
  return booking;
}

std::optional<Booking> Forecaster::open_ended(QuotaScope quota, std::span<const PodPlacement> earlier) {
  const std::optional<Assignment> by_quota = search(quota, nullptr, nullptr);
  const api::Workload& workload = *context_.entry.workload;
  if (!by_quota || !can_have_in_the_end(by_quota->admission.cluster_queue,
                                        cache::usage_of(workload, by_quota->admission), context_.queues))
    return std::nullopt;
  if (nodes_ == nullptr) return book(*by_quota, nullptr, {}, false);

  const auto pod_sets = pods_to_place(workload, by_quota->admission, context_.queues);
  RemovalTrial removal(context_.queues, nodes_, context_.now, context_.config.scheduler.replan_timeout);
  // A pod that is stopping and is still on its node by now is overdue, unless its place is held for a replacement.
  const auto will_go = [&](const api::Pod& pod) {
    if (pod.meta.deleted && !nodes_->gangs().is_placed_member(pod)) return false;
    return !is_endless(pod, context_.queues) || could_evict(context_, pod_sets, pod);
  };

  std::vector<PodPlacement> absent;
  const auto clear = [&](NodeId node) {
    const std::size_t before = absent.size();
    for (const api::PodPtr& pod : nodes_->cluster()[node].pods) {
      if (will_go(*pod)) absent.push_back({pod, node});
    }
    removal.take_off(std::span(absent).subspan(before));
    effort_ += absent.size() - before;
    return absent.size() > before;
  };
  for (const PodPlacement& nominee : earlier) clear(nominee.node);
  const auto try_to_book = [&] {
    return search(quota, nodes_, &removal).transform([&](const Assignment& found) {
      return book(found, &removal, absent, false);
    });
  };
  if (auto booking = try_to_book()) return booking;

  if (pod_sets.empty()) return std::nullopt;
  const cache::PodSetShape& most_numerous = *std::ranges::max_element(pod_sets, {}, &cache::PodSetShape::count);
  NearestNodes order(most_numerous.pod, *nodes_);
  std::optional<NodeId> next = order.next();
  for (std::size_t stride = 1; next; stride *= 2) {
    // A node that is booked for another may be of no use, so it does not count.
    for (std::size_t cleared = 0; cleared < stride && next; next = order.next())
      cleared += clear(*next) && nodes_->cluster()[*next].nominees.empty() ? 1 : 0;
    if (auto booking = try_to_book()) return booking;
  }
  return std::nullopt;
}

// With a time to count on, it takes the room that frees by then, and leaves to others what is free now. Without one, it
// cannot tell who will go first, and keeps all that is free.
Booking Forecaster::book(const Assignment& assignment, const RemovalTrial* removal,
                         std::span<const PodPlacement> absent, bool timed) const {
  const api::Workload& workload = *context_.entry.workload;
  Booking booking{.owner = workload.meta.key,
                  .queue = assignment.admission.cluster_queue,
                  .usage = cache::usage_of(workload, assignment.admission),
                  .borrows = assignment.borrow_level > 0,
                  .sooner = too_early_};
  if (nodes_ == nullptr) return booking;
  const std::vector<cache::PodSetShape> pod_sets = pods_to_place(workload, assignment.admission, context_.queues);
  booking.good_until = is_local(pod_sets, *nodes_) ? removal->next_overdue().value_or(Time::max()) : context_.now;
  const cache::Plan favoured = favoured_places(*nodes_, pod_sets, absent, timed ? Favour::Vacated : Favour::Free);
  const cache::Plan plan =
      plan_pods(*nodes_, pod_sets, context_.config.scheduler, favoured, Wording::None).value_or(assignment.plan);

  std::vector<StandIn> pods = stand_ins(*nodes_, pod_sets, plan);
  std::ranges::sort(pods, {}, [](const StandIn& each) { return std::tie(each.node, each.pod->meta.key); });
  std::map<NodeId, NameMap<api::Total>> vacated;
  for (const auto& [pod, node] : timed ? absent : std::span<const PodPlacement>()) {
    if (!std::ranges::binary_search(pods, node, {}, &StandIn::node)) continue;
    for (const auto& [resource, amount] : pod->requests) vacated[node][resource] += amount;
  }
  for (auto& [pod, node] : pods) {
    booking.places.push_back({std::make_shared<const api::Pod>(*pod), node});
    settle_against(*pod, vacated[node]);
    booking.nominees.push_back({std::move(pod), node});
  }
  return booking;
}

std::string describe_start(const Booking& booking, Time now) {
  if (!booking.start || *booking.start <= now) return {};
  return fmt::format("Going by the time limits of what runs now, it will start by {} at the latest",
                     format_time(*booking.start));
}

}  // namespace berth::scheduler
