#include "scheduler/admission/expected_starts.h"

#include <algorithm>
#include <functional>
#include <map>
#include <queue>
#include <ranges>
#include <span>
#include <unordered_set>
#include <vector>

#include "scheduler/admission/assign.h"
#include "scheduler/holds/hold_ledger.h"
#include "scheduler/holds/unheld_room.h"

namespace berth::scheduler {
namespace {

using namespace std::chrono_literals;
using cache::WorkloadInfo;

constexpr std::size_t most_estimated = 20'000;
constexpr Duration least_wait_told = 1min;
constexpr Duration update_interval = 10s;
constexpr Duration pause_per_estimate = 1ms;
constexpr std::size_t most_told_at_once = 50;
// A longer list of ends is reused, until one in so many of its Workloads may have ended or it is so old.
constexpr std::size_t most_listed_each_time = 256;
constexpr std::size_t ends_per_change = 32;
constexpr Duration longest_reuse = 1min;

// A run that has outlasted its expectation is taken to last as long again.
std::optional<Time> expected_end_of(const WorkloadInfo& entry, const SchedulingContext& context) {
  const std::optional<Duration> run = entry.accounting.endless ? std::nullopt : expected_run_of(entry, context.queues);
  if (!run) return std::nullopt;
  const Time start = entry.accounting.started.value_or(context.now);
  const Time end = start + *run > context.now ? start + *run : context.now + (context.now - start);
  return earliest({end, entry.accounting.ends});
}

bool is_running(const WorkloadInfo& entry) {
  return entry.accounting.holds_quota() && entry.accounting.usage_state == cache::Accounting::UsageState::Active;
}

// The earliest first.
std::vector<ExpectedEnd> expected_ends(const SchedulingContext& context) {
  std::vector<ExpectedEnd> ends;
  for (const auto& [key, queue] : context.queues.catalog().cluster_queues) {
    for (const auto& [order, entry] : context.queues.quota().reserving(key.name)) {
      if (const auto end = is_running(*entry) ? expected_end_of(*entry, context) : std::nullopt)
        ends.emplace_back(*end, order);
    }
  }
  std::ranges::sort(ends);
  return ends;
}

// Workloads that start one after another, in this order.
struct Lane {
  std::vector<const WorkloadInfo*> waiting;
  std::size_t next = 0;
  // The next one is not worth a try until one of these accounts has so much.
  std::vector<std::pair<const cache::Account*, api::Total>> lacks;
};

// Plays the future on the projected quota, and restores that when destroyed.
class ExpectedFuture {
 public:
  ExpectedFuture(const SchedulingContext& context, std::span<const ExpectedEnd> running)
      : context_(context), quota_(context.queues.quota().projected()), time_(context.now), running_(running) {
    list_next_running();
    for (const Hold& hold : context.holds.all(HoldKind::Reservation)) ends_.push({.time = hold.end});
  }

  bool knows_any_end() const { return !ends_.empty(); }

  // Calls `visit(entry, start)` for each Workload that gets to start, the earliest first.
  void play(std::span<Lane> lanes, const auto& visit) {
    if (knows_any_end()) add_up_nodes();
    auto left = std::ranges::count_if(lanes, [](const Lane& lane) { return !lane.waiting.empty(); });
    while (left > 0 && advance()) {
      for (Lane& lane : lanes) {
        while (lane.next < lane.waiting.size() && try_next(lane)) {
          visit(*lane.waiting[lane.next], time_);
          if (++lane.next == lane.waiting.size()) --left;
        }
      }
    }
  }

 private:
  struct End {
    bool operator>(const End& other) const { return std::tie(time, order) > std::tie(other.time, other.order); }

    Time time;
    cache::QueueOrder order{};
    // Null for the end of a Reservation.
    const WorkloadInfo* entry = nullptr;
    // Empty if the Workload is charged already.
    cache::Usage usage{};
  };

  // Only one of those that run now is among the `ends_` at a time, since most are never reached.
  void list_next_running() {
    while (!running_.empty()) {
      const auto& [time, order] = running_.front();
      running_ = running_.subspan(1);
      const WorkloadInfo* entry = context_.queues.find_by_uid(order.uid);
      if (entry != nullptr && is_running(*entry)) return ends_.push({time, order, entry});
    }
  }

  void add_up_nodes() {
    for (const auto& [resource, sums] : context_.equivalence.node_sums(context_.nodes.cluster())) {
      free_[resource] = sums.free;
      allocatable_[resource] = sums.allocatable;
    }
    for (const Hold& hold : context_.holds.all(HoldKind::Reservation)) {
      for (const Name& name : hold.window.nodes) {
        const cache::NodeInfo* node = context_.nodes.cluster().find(name);
        for (const cache::NodeResource& each :
             node != nullptr ? node->resources : std::span<const cache::NodeResource>())
          reserved_[hold.owner.name][each.name] += each.allocatable;
      }
    }
  }

  // Goes on to the next end. False if there is none.
  bool advance() {
    if (ends_.empty()) return false;
    time_ = std::max(time_, ends_.top().time);
    while (!ends_.empty() && ends_.top().time <= time_) {
      const End end = ends_.top();
      ends_.pop();
      if (end.entry == nullptr) continue;
      const cache::Accounting& accounting = end.entry->accounting;
      if (accounting.holds_quota()) list_next_running();
      quota_.release(accounting.cluster_queue, accounting.holds_quota() ? accounting.usage : end.usage);
      for (const auto& [resource, amount] : total_requests_of(*end.entry->workload)) free_[resource] += amount;
    }
    return true;
  }

  bool has_room(const AdmissionContext& context, const RequestTotals& requests) const {
    const std::vector<Name> closed = reserved_from(time_, context).allowed.off;
    return std::ranges::all_of(requests, [&](const RequestTotals::Entry& request) {
      api::Total open = allocatable_.get(request.first);
      for (const Name& reservation : closed) open -= reserved_.get(reservation).get(request.first);
      return request.second <= std::min(free_.get(request.first), open);
    });
  }

  bool try_next(Lane& lane) {
    const auto is_made_up = [](const auto& lack) { return lack.first->available() >= lack.second; };
    if (!lane.lacks.empty() && std::ranges::none_of(lane.lacks, is_made_up)) return false;
    lane.lacks.clear();
    const AdmissionContext context{context_, *lane.waiting[lane.next]};
    const RequestTotals requests = total_requests_of(*context.entry.workload);
    if (needs_nodes(context) && !has_room(context, requests)) return false;
    const AssignmentResult result =
        search_flavors(context, {.scope = FlavorQuery::QuotaScope::Projected, .counts = all_pods(context)});
    if (!result.assignment) {
      for (const auto& [key, needed] : result.inadmissible.hints.shortfalls) {
        if (const auto* account = context.queues.quota().projected().account(context.queue_name(), key))
          lane.lacks.emplace_back(account, needed);
      }
      return false;
    }
    start(context, cache::usage_of(*context.entry.workload, result.assignment->admission), requests);
    return true;
  }

  void start(const AdmissionContext& context, cache::Usage usage, const RequestTotals& requests) {
    quota_.charge(context.queue_name(), usage);
    for (const auto& [resource, amount] : requests) free_[resource] -= amount;
    const std::optional<Duration> limit = cache::time_left_in(context.queue(), *context.entry.workload);
    if (const auto run = context.queues.run_times().expected(context.entry, limit))
      ends_.push({time_ + *run, context.entry.accounting.order, &context.entry, std::move(usage)});
  }

  const SchedulingContext& context_;
  cache::QuotaTrial quota_;
  Time time_;
  std::span<const ExpectedEnd> running_;
  std::priority_queue<End, std::vector<End>, std::greater<>> ends_;
  RequestTotals free_;
  RequestTotals allocatable_;
  NameMap<RequestTotals> reserved_;
};

// Where Workloads may pass each other, those that wait for different quota have different lanes.
std::vector<Lane> lanes_of(const cache::QueueState& queues) {
  std::vector<std::tuple<cache::QueuePosition, const WorkloadInfo*, const cache::PendingGroup*>> all;
  queues.pending().for_each_group([&](const cache::PendingGroup& group) {
    if ((group.reason && group.reason->is_hopeless()) || group.first().nomination) return;
    cache::QueuePosition position = queues.pending().position_of(group.first());
    for (const auto& [order, member] : group.members) {
      position.negated_priority = -std::int64_t{order.priority};
      position.order = order;
      all.emplace_back(position, member, &group);
    }
  });
  std::ranges::sort(all);
  std::vector<Lane> lanes;
  std::map<std::pair<Name, api::FlavorResource>, std::size_t> indices;
  for (const auto& [position, entry, group] : all | std::views::take(most_estimated)) {
    const api::ClusterQueue& queue = *queues.catalog().cluster_queues.named(entry->accounting.cluster_queue);
    const bool goes_apart = (!queue.spec.strict_fifo || queue.spec.backfill) && !group->hints.shortfalls.empty();
    const auto [index, is_new] = indices.try_emplace(
        {queue.meta.key.name, goes_apart ? group->hints.shortfalls.front().key : api::FlavorResource()}, lanes.size());
    (is_new ? lanes.emplace_back() : lanes[index->second]).waiting.push_back(entry);
  }
  return lanes;
}

// Calls `visit(entry, start)` for every pending Workload, the earliest first. Returns how many got a start.
std::size_t estimate_all(const SchedulingContext& context, const auto& visit) {
  std::unordered_set<const WorkloadInfo*> estimated;
  const std::vector<ExpectedEnd> ends = expected_ends(context);
  if (ExpectedFuture future(context, ends); future.knows_any_end()) {
    std::vector<Lane> lanes = lanes_of(context.queues);
    future.play(lanes, [&](const WorkloadInfo& entry, Time start) {
      estimated.insert(&entry);
      visit(entry, std::optional<Time>(std::chrono::ceil<std::chrono::minutes>(start)), start - context.now);
    });
  }
  context.queues.pending().for_each_group([&](const cache::PendingGroup& group) {
    for (const auto& [order, member] : group.members) {
      if (member->expected_start && !estimated.contains(member)) visit(*member, std::optional<Time>(), Duration{});
    }
  });
  return estimated.size();
}

bool is_worth_telling(std::optional<Time> told, std::optional<Time> start, Duration wait) {
  if (!told || !start) return told != start;
  return std::chrono::abs(*start - *told) > std::max<Duration>(2 * least_wait_told, wait / 4);
}

}  // namespace

std::optional<Duration> expected_run_of(const WorkloadInfo& entry, const cache::QueueState& queues) {
  const auto start = entry.accounting.started;
  const auto& end = entry.accounting.ends;
  return queues.run_times().expected(entry, start && end ? std::optional(*end - *start) : std::nullopt);
}

std::optional<Time> StartEstimator::start_if_first(const AdmissionContext& context) {
  const std::uint64_t generation = context.queues.quota().freed_generation();
  if (ends_.size() <= most_listed_each_time || generation - listed_generation_ > ends_.size() / ends_per_change ||
      context.now - listed_at_ > longest_reuse) {
    ends_ = expected_ends(context);
    listed_at_ = context.now;
    listed_generation_ = generation;
  }
  std::optional<Time> expected;
  Lane alone{.waiting = {&context.entry}};
  ExpectedFuture(context, ends_).play({&alone, 1}, [&](const WorkloadInfo& /*entry*/, Time start) {
    expected = start;
  });
  return expected;
}

void ExpectedStarts::update(const SchedulingContext& context) {
  if (context.queues.pending().empty()) pause_until_ = context.now + update_interval;
  if (context.now < next_alarm(context.queues).value_or(Time::max())) return;
  std::size_t changes = 0;
  expiry_ = Time::max();
  std::size_t waiting = 0;
  context.queues.pending().for_each_group([&](const cache::PendingGroup& group) { waiting += group.members.size(); });
  const Duration least_wait = waiting > most_told_at_once ? least_wait_told : Duration::min();
  const std::size_t estimated =
      estimate_all(context, [&](const WorkloadInfo& entry, std::optional<Time> start, Duration wait) {
        if (wait < least_wait && !(entry.expected_start > context.now)) start.reset();
        if (is_worth_telling(entry.expected_start, start, wait) && ++changes <= most_told_at_once)
          context.queues.set_expected_start(entry.key(), start);
        if (entry.expected_start) expiry_ = std::min(expiry_, *entry.expected_start + least_wait_told);
      });
  is_outdated_ = changes > most_told_at_once;
  pause_until_ = context.now + update_interval + (pause_per_estimate * static_cast<std::int64_t>(estimated));
}

void ExpectedStarts::update_all(const SchedulingContext& context) {
  estimate_all(context, [&](const WorkloadInfo& entry, std::optional<Time> start, Duration /*wait*/) {
    context.queues.set_expected_start(entry.key(), start);
  });
}

std::optional<Time> ExpectedStarts::next_alarm(const cache::QueueState& queues) const {
  if (queues.pending().empty() || (!is_outdated_ && expiry_ == Time::max())) return std::nullopt;
  return is_outdated_ ? pause_until_ : std::max(pause_until_, expiry_);
}

}  // namespace berth::scheduler
