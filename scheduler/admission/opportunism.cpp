#include "scheduler/admission/opportunism.h"

#include <algorithm>
#include <numeric>

#include "scheduler/admission/assign.h"
#include "scheduler/holds/hold_ledger.h"
#include "scheduler/preemption/disturbance.h"
#include "scheduler/preemption/least_victims.h"

namespace berth::scheduler {
namespace {

using cache::WorkloadInfo;

// A Workload gives way only to one that is expected to be so many times shorter.
constexpr int least_ratio_of_runs = 10;
// The work that may be lost, in seconds of the whole queue, to cut a wait by one length of the waiter's own run.
constexpr double work_per_slowdown = 10;
// As in bounded slowdown, no run counts as shorter.
constexpr Duration shortest_run = std::chrono::seconds{10};

std::optional<Duration> learnt_run_of(const AdmissionContext& context) {
  return context.queues.run_times().learnt(context.entry,
                                           cache::time_left_in(context.queue(), *context.entry.workload));
}

// A host whose rounds of preemption are used up takes no guests, so that evictions stop.
bool may_host(const WorkloadInfo* host, const SchedulingContext& context) {
  return host != nullptr && host->accounting.queued && !context.queues.history().next_round_of(*host, context.now);
}

// The opportunistic Workloads of other queues on the nodes that are now reserved for this one.
void add_trespassers(const AdmissionContext& context, Workloads& found, cache::RequeueHints& hints) {
  for (const Hold& hold : context.holds.all(HoldKind::Reservation)) {
    const std::vector<Name>& owners = hold.window.cluster_queues;
    if (std::ranges::count(owners, context.queue_name()) == 0 || hold.start > context.now) continue;
    hints.on_any_quota_freed = true;
    hints.events |= cache::node_local_events;
    for (const Name& name : hold.window.nodes) {
      const cache::NodeInfo* node = context.nodes.cluster().find(name);
      for (const api::PodPtr& pod : node != nullptr ? node->pods : std::span<const api::PodPtr>()) {
        const WorkloadInfo* entry = context.queues.owner_of(*pod);
        if (entry != nullptr && entry->accounting.opportunistic &&
            std::ranges::count(owners, entry->accounting.cluster_queue) == 0)
          found.push_back(entry);
      }
    }
  }
}

// The opportunistic Workloads of the waiter's queue that would be behind it, and are expected to run far longer.
Workloads far_longer_than(Duration run, const AdmissionContext& context, cache::RequeueHints& hints) {
  const cache::Accounting& own = context.entry.accounting;
  Workloads found;
  for (const auto& [order, entry] : context.queues.quota().reserving(own.cluster_queue)) {
    if (!entry->accounting.opportunistic || order.priority > own.order.priority ||
        !(entry->accounting.started < whole_seconds(context.now)) ||
        cache::overdue_at(*entry->workload, order, context.queue()) <= context.now)
      continue;
    if (expected_run_of(*entry, context.queues) >= least_ratio_of_runs * run && may_disturb(*entry, context, hints))
      found.push_back(entry);
  }
  return found;
}

// Prefers the victims that lose least.
std::optional<Assignment> assign_without(Workloads candidates, const AdmissionContext& context,
                                         const BackfillCheck& holds) {
  if (candidates.empty()) return std::nullopt;
  sort_by_work_lost(candidates, context);
  candidates.erase(std::ranges::unique(candidates).begin(), candidates.end());
  const OwnersStarted started(context, holds.holds());
  const bool on_nodes = needs_nodes(context);
  RemovalTrial removal(context, on_nodes);
  const auto set_removed = [&](const WorkloadInfo& entry, bool removed) {
    removed ? removal.evict(entry) : removal.reprieve(entry);
  };
  std::vector<std::vector<std::int32_t>> sizes{all_pods(context), fewest_pods(context)};
  if (sizes.front() == sizes.back()) sizes.pop_back();
  for (const std::vector<std::int32_t>& counts : sizes) {
    const auto search = [&] {
      return search_flavors(context, {.scope = FlavorQuery::QuotaScope::Projected,
                                      .counts = counts,
                                      .on_nodes = on_nodes,
                                      .removal = &removal})
          .assignment;
    };
    const std::optional<Workloads> victims =
        least_victims(candidates, set_removed, [&] { return search().has_value(); });
    if (!victims) continue;
    std::optional<Assignment> assignment = victims->empty() ? std::nullopt : search();
    if (!assignment) break;
    assignment->victims.emplace();
    for (const WorkloadInfo* victim : *victims) assignment->victims->push_back({victim, preempted::opportunistic});
    return assignment;
  }
  return std::nullopt;
}

// Only with a history to go by, and if the wait that is saved is worth the work that is lost.
std::optional<Assignment> assign_before_longer(const AdmissionContext& context, const BackfillCheck& holds,
                                               StartEstimator& estimator, cache::RequeueHints& hints) {
  const std::optional<Duration> learnt =
      context.entry.accounting.queued.value().share > 0 ? learnt_run_of(context) : std::nullopt;
  if (!learnt || holds.has_holds() || !may_host(&context.entry, context)) return std::nullopt;
  const Duration run = std::max(*learnt, shortest_run);
  Workloads candidates = far_longer_than(run, context, hints);
  if (candidates.empty()) return std::nullopt;
  hints.on_any_quota_freed = true;
  const Duration wait = estimator.start_if_first(context).value_or(context.now) - context.now;
  const double affordable = work_per_slowdown * in_seconds(wait) / in_seconds(run);
  std::erase_if(candidates, [&](const WorkloadInfo* entry) { return work_lost_by(*entry, context) > affordable; });
  std::optional<Assignment> assignment = assign_without(std::move(candidates), context, holds);
  if (!assignment) return std::nullopt;
  double lost = 0;
  bool breaks_a_budget = false;
  DisruptionBudgets budgets(context.nodes.catalog());
  for (const Victim& victim : assignment->victims.value()) {
    lost += work_lost_by(*victim.entry, context);
    breaks_a_budget |= spend_on(*victim.entry, budgets, context.nodes);
  }
  return lost <= affordable && !breaks_a_budget ? assignment : std::nullopt;
}

}  // namespace

// Going by the history alone: a limit says only how long a Workload may run.
bool GuestPolicy::would_be_evicted(const AdmissionContext& context, const WorkloadInfo& host) {
  const std::optional<Duration> run = learnt_run_of(context);
  if (!run) return false;
  if (std::exchange(estimated_at_, whole_seconds(context.now)) != whole_seconds(context.now)) expected_starts_.clear();
  const auto [start, is_new] = expected_starts_.try_emplace(host.key());
  if (is_new) start->second = estimator_.start_if_first({context, host});
  return start->second && context.now + *run > *start->second;
}

AssignmentResult GuestPolicy::assign_as_guest(const AdmissionContext& context, const BackfillCheck& holds,
                                              AssignmentResult held) {
  if (!cache::is_opportunistic(*context.entry.workload, &context.queue())) return held;
  held.inadmissible.hints.may_be_guest = true;
  std::vector<Name> hosts;
  for (const Hold* hold : holds.holds()) {
    const WorkloadInfo* host = context.queues.find(hold->owner);
    if (!may_host(host, context) || would_be_evicted(context, *host)) return held;
    hosts.push_back(host->workload->meta.uid);
  }
  AdmissionContext guest = context;
  guest.may_preempt = false;
  AssignmentResult result = assign(guest, needs_nodes(context));
  if (result.assignment) result.assignment->hosts = std::move(hosts);
  return result;
}

std::optional<Assignment> GuestPolicy::evict_opportunists(const AdmissionContext& context, const BackfillCheck& holds,
                                                          cache::RequeueHints& hints) {
  Workloads candidates;
  for (const auto& [order, guest] : context.queues.quota().guests_of(context.entry)) candidates.push_back(guest);
  if (!candidates.empty()) {
    hints.on_any_quota_freed = true;
    hints.events |= cache::node_local_events;
  }
  if (may_host(&context.entry, context)) add_trespassers(context, candidates, hints);
  return assign_without(std::move(candidates), context, holds).or_else([&] {
    return assign_before_longer(context, holds, estimator_, hints);
  });
}

}  // namespace berth::scheduler
