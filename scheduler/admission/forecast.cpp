#include "scheduler/admission/forecast.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "scheduler/admission/assign.h"
#include "scheduler/admission/planned_pods.h"
#include "scheduler/placement/capacity.h"

namespace berth::scheduler {
namespace {

using cache::Footing;
using cache::NodeId;
using preemption::Departures;
using Reach = FlavorQuery::Reach;

// Even an empty node has these.
bool belongs_to_its_node(const api::Pod& pod) {
  const auto& owner = pod.meta.controller;
  return owner && (owner->kind.str() == "DaemonSet" || owner->kind.str() == api::Node::kind.name);
}

// Takes from the pod's requests what is `vacated`, which shrinks by as much.
void settle_against(api::Pod& pod, api::NameMap<api::Total>& vacated) {
  for (const auto& [resource, request] : api::Resources(pod.requests)) {
    const api::Amount covered = api::saturate(std::min<api::Total>(request, vacated.get(resource)));
    pod.requests[resource] -= covered;
    vacated[resource] -= covered;
  }
}

}  // namespace

bool Booking::is_looser_than(const Booking& earlier) const {
  return start > earlier.start || usage != earlier.usage ||
         !std::ranges::equal(places, earlier.places, {}, &Footing::node, &Footing::node);
}

// The holders that have a time limit, of which any number of the first can be taken to have ended.
class Forecaster::Timeline {
 public:
  Timeline(const Applicant& applicant, cache::NodeState* nodes)
      : endings_(applicant.queues.endings()),
        next_(endings_.begin()),
        departures_(applicant.queues, nodes, applicant.now, applicant.config.scheduler.replan_timeout) {}

  const Departures& departures() const { return departures_; }
  // When the last of those that have ended did.
  api::Time time() const { return ended_ == 0 ? api::Time{} : std::prev(next_)->first.first; }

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

  std::vector<std::pair<api::Name, cache::Usage>> freed() const {
    std::map<api::Name, std::map<api::FlavorResource, api::Total>> totals;
    for (auto ending = endings_.begin(); ending != next_; ++ending) {
      const cache::Filing& filing = ending->second->filing;
      for (const auto& [key, amount] : filing.usage) totals[filing.cluster_queue][key] += amount;
    }
    std::vector<std::pair<api::Name, cache::Usage>> by_queue;
    for (const auto& [queue, amounts] : totals) {
      cache::Usage& usage = by_queue.emplace_back(queue, cache::Usage()).second;
      for (const auto& [key, amount] : amounts) usage.emplace_back(key, api::saturate(amount));
    }
    return by_queue;
  }

 private:
  void go_to(std::size_t endings) {
    for (; ended_ < endings; ++ended_) departures_.evict(*(next_++)->second);
    for (; ended_ > endings; --ended_) departures_.reprieve(*(--next_)->second);
  }

  const cache::QueueState::Endings& endings_;
  cache::QueueState::Endings::const_iterator next_;
  std::size_t ended_ = 0;
  Departures departures_;
};

Forecaster::Forecaster(const Applicant& applicant, cache::NodeState& nodes)
    : applicant_(applicant), nodes_(needs_nodes(applicant) ? &nodes : nullptr), counts_(fewest_pods(applicant)) {}

std::optional<Assignment> Forecaster::search(Reach reach, cache::NodeState* nodes, const Departures* departures) const {
  return search_flavors(applicant_, {.reach = reach, .counts = counts_, .nodes = nodes, .departures = departures})
      .assignment;
}

bool Forecaster::has_quota() const { return search(Reach::Free, nullptr, nullptr).has_value(); }

bool Forecaster::has_hope() const {
  const Finding finding = search_flavors(applicant_, {.reach = Reach::Possible, .counts = counts_, .nodes = nodes_});
  return finding.assignment || finding.blocker.lacks_room;
}

// Quota alone comes first, since it is far cheaper to ask than the nodes are.
std::optional<Booking> Forecaster::by_time_limits() {
  const auto by_quota =
      Timeline(applicant_, nullptr).find_first(0, [&] { return search(Reach::Later, nullptr, nullptr).has_value(); });
  if (!by_quota) return std::nullopt;

  Timeline timeline(applicant_, nodes_);
  std::optional<Assignment> earliest;
  timeline.find_first(*by_quota, [&] {
    std::optional<Assignment> found = search(Reach::Later, nodes_, &timeline.departures());
    if (!found) return false;
    earliest = std::move(found);
    return true;
  });
  effort_ += timeline.departures().effort();
  if (!earliest) return std::nullopt;
  timeline.round_off();
  Booking booking = book(*earliest, timeline.departures().absent(), true);
  booking.start = timeline.time();
  booking.freed = timeline.freed();
  return booking;
}

std::optional<Booking> Forecaster::open_ended(Reach quota, std::span<const Footing> earlier) {
  const std::optional<Assignment> by_quota = search(quota, nullptr, nullptr);
  if (!by_quota) return std::nullopt;
  if (nodes_ == nullptr) return book(*by_quota, {}, false);

  Departures departures(applicant_.queues, nodes_, applicant_.now, applicant_.config.scheduler.replan_timeout);
  const std::vector<NodeId> order = emptiest_first(by_quota->admission);
  std::vector<Footing> absent;
  const auto clear = [&](NodeId node) {
    const std::size_t before = absent.size();
    for (const api::PodPtr& pod : nodes_->cluster()[node].pods) {
      if (!belongs_to_its_node(*pod)) absent.push_back({pod, node});
    }
    departures.take_off(std::span(absent).subspan(before));
    effort_ += absent.size() - before;
    return absent.size() > before;
  };
  for (const Footing& nominee : earlier) clear(nominee.node);
  auto next = order.begin();
  for (std::size_t stride = 1;; stride *= 2) {
    if (const auto found = search(quota, nodes_, &departures)) return book(*found, absent, false);
    if (next == order.end()) return std::nullopt;
    for (std::size_t cleared = 0; cleared < stride && next != order.end(); ++next) cleared += clear(*next) ? 1 : 0;
  }
}

// For a pod of its most numerous pod set.
std::vector<NodeId> Forecaster::emptiest_first(const api::Admission& admission) const {
  const auto pod_sets = pods_to_place(*applicant_.entry.workload, admission, applicant_.queues);
  if (pod_sets.empty()) return {};
  const api::Pod& pod = *std::ranges::max_element(pod_sets, {}, &cache::PodSetShape::count)->pod;
  std::vector<std::pair<double, NodeId>> shares;
  for (const cache::NodeInfo& node : nodes_->cluster().nodes()) {
    if (node.node) shares.emplace_back(placement::share_in_the_way(pod, node), node.id);
  }
  std::ranges::sort(shares);
  std::vector<NodeId> order;
  for (const auto& [share, node] : shares) order.push_back(node);
  return order;
}

// With a time to count on, it takes the room that frees by then, and leaves to others what is free now. Without one, it
// cannot tell who will go first, and keeps all that is free.
Booking Forecaster::book(const Assignment& assignment, std::span<const Footing> absent, bool timed) const {
  const api::Workload& workload = *applicant_.entry.workload;
  Booking booking{.queue = assignment.admission.cluster_queue,
                  .usage = cache::usage_of(workload, assignment.admission),
                  .borrows = assignment.borrow_level > 0};
  if (nodes_ == nullptr) return booking;
  const std::vector<cache::PodSetShape> pod_sets = pods_to_place(workload, assignment.admission, applicant_.queues);
  const cache::Plan favoured = placement::favoured_places(*nodes_, pod_sets, absent,
                                                          timed ? placement::Favour::Vacated : placement::Favour::Free);
  const cache::Plan plan =
      plan_pods(*nodes_, pod_sets, applicant_.config.scheduler, favoured).value_or(assignment.plan);

  std::map<NodeId, api::NameMap<api::Total>> vacated;
  for (const auto& [pod, node] : timed ? absent : std::span<const Footing>()) {
    for (const auto& [resource, amount] : pod->requests) vacated[node][resource] += amount;
  }
  std::vector<StandIn> pods = stand_ins(*nodes_, pod_sets, plan);
  std::ranges::sort(pods, {}, [](const StandIn& each) { return std::tie(each.node, each.pod->meta.key); });
  for (auto& [pod, node] : pods) {
    booking.places.push_back({std::make_shared<const api::Pod>(*pod), node});
    settle_against(*pod, vacated[node]);
    booking.nominees.push_back({std::move(pod), node});
  }
  return booking;
}

std::string describe_start(const Booking& booking, api::Time now) {
  if (!booking.start || *booking.start <= now) return {};
  return fmt::format("Going by the time limits of what runs now, it will start by {} at the latest",
                     api::format_time(*booking.start));
}

}  // namespace berth::scheduler
