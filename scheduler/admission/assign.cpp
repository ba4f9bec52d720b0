#include "scheduler/admission/assign.h"

#include <algorithm>
#include <limits>

#include "scheduler/preemption/prospects.h"

namespace berth::scheduler {
namespace {

using api::Total;
using QuotaScope = FlavorQuery::QuotaScope;

// The pod counts of a Workload, from its full size down to its least.
class Sizes {
 public:
  Sizes(const cache::WorkloadInfo& entry, bool may_shrink) {
    // A job that can run at any size above its least grows by as many pods as fit.
    const bool grows_in_steps = entry.growth && entry.workload->terms.min_pods;
    for (const api::PodSet& pod_set : entry.workload->pod_sets) {
      const std::int32_t full = entry.asks_for(pod_set);
      const std::int32_t least = grows_in_steps ? 1 : pod_set.min_count.value_or(full);
      full_.push_back(full);
      spare_.push_back(may_shrink ? full - std::clamp(least, 0, full) : 0);
      total_spare_ += spare_.back();
    }
    // Any pod set may be left without pods, but not all of them.
    if (total_spare_ > 0 && spare_ == full_) {
      --*std::ranges::max_element(spare_);
      --total_spare_;
    }
  }

  std::int64_t total_spare() const { return total_spare_; }

  // The counts with about `dropped` pods fewer, each pod set giving up its share.
  std::vector<std::int32_t> without(std::int64_t dropped) const {
    std::vector<std::int32_t> counts = full_;
    for (std::size_t i = 0; dropped > 0 && i < counts.size(); ++i) {
      counts[i] -= static_cast<std::int32_t>(Total{spare_[i]} * dropped / total_spare_);
    }
    return counts;
  }

 private:
  std::vector<std::int32_t> full_;
  std::vector<std::int32_t> spare_;
  std::int64_t total_spare_ = 0;
};

// Whether the queue takes what is free over anything that evictions could bring.
bool is_content(const api::Fungibility& fungibility, const Assignment& free) {
  return fungibility.avoid_preemption && (!fungibility.prefer_preemption || free.borrow_level == 0);
}

// Any queue's Workloads may evict unqueued pods of a lower priority than their own pods'.
bool may_preempt_pods(const AdmissionContext& context) {
  return context.nodes.cluster().has_unqueued_below(lowest_pod_priority(context));
}

// A Workload may have victims that no preemption policy chose: movers, and opportunistic Workloads.
bool may_await_victims(const AdmissionContext& context) {
  return context.entry.nomination || !context.queues.quota().that_made_way_for(context.entry).empty();
}

// False if nobody could be evicted for the Workload, and nobody is leaving anyway.
bool may_gain_by_eviction(const AdmissionContext& context, bool on_nodes) {
  return may_have_victims(context, {}, EqualShares::Count) || !context.queues.quota().evicting().empty() ||
         context.queues.has_slices() ||
         (on_nodes && (may_preempt_pods(context) || !context.nodes.nodes_with_leaving_pods().empty()));
}

// Merges the results without and with preemption, so that the Workload waits for whatever could help either.
cache::Inadmissibility either(cache::Inadmissibility free, cache::Inadmissibility evicting) {
  free.hints.events |= evicting.hints.events;
  free.hints.events_if_victims = evicting.hints.events_if_victims;
  free.hints.is_too_large &= evicting.hints.is_too_large;
  free.hints.effort_in_vain = evicting.hints.effort_in_vain;
  free.hints.retry_at = evicting.hints.retry_at;
  free.hints.on_any_quota_freed = evicting.hints.on_any_quota_freed;
  free.hints.preempts_for = std::move(evicting.hints.preempts_for);
  std::ranges::move(evicting.hints.capacity, std::back_inserter(free.hints.capacity));
  if (!evicting.reason.remarks.empty()) {
    free.reason.remarks = std::move(evicting.reason.remarks);
    free.hints.hold_owner.reset();
  }
  return free;
}

AssignmentResult attempt(const AdmissionContext& context, FlavorQuery query) {
  AssignmentResult free = search_flavors(context, query);
  const api::Fungibility fungibility = fungibility_of(context);
  if (!context.may_preempt || context.is_paused || (context.entry.preview && context.entry.preview->on_trial))
    return free;
  if (!context.queue().spec.preemption.allows_any() && !may_await_victims(context) &&
      (free.assignment || !query.on_nodes || !may_preempt_pods(context)))
    return free;
  if (free.assignment && is_content(fungibility, *free.assignment)) return free;

  if (!may_await_victims(context) && !may_gain_by_eviction(context, query.on_nodes)) {
    // The empty request stands for any.
    cache::RequeueHints& hints = free.inadmissible.hints;
    hints.preempts_for = {{}};
    if (query.on_nodes) hints.events_if_victims = cache::node_local_events | cache::ClusterEvent::AffinityChanged;
    return free;
  }

  query.scope = QuotaScope::WithPreemption;
  AssignmentResult evicting = search_flavors(context, query);
  if (!free.assignment) {
    evicting.inadmissible = either(std::move(free.inadmissible), std::move(evicting.inadmissible));
    return evicting;
  }
  if (!evicting.assignment) return free;
  if (fungibility.avoid_preemption && evicting.assignment->borrow_level >= free.assignment->borrow_level) return free;
  evicting.inadmissible.reason.cause = {.kind = cache::Cause::Kind::PreferredFlavorInUse};
  return evicting;
}

// A preemptor's victims are stopping for its nominated flavors and size, so it gives those up only to start at once.
AssignmentResult renew_nomination(const AdmissionContext& context, bool on_nodes) {
  const api::Admission& nominated = *context.entry.nomination;
  // A mover's nomination is its old admission, which may count pods that have since finished.
  std::vector<std::int32_t> counts = all_pods(context);
  for (std::size_t i = 0; i < counts.size(); ++i) counts[i] = std::min(counts[i], nominated.pod_sets.at(i).count);
  AssignmentResult renewed = attempt(context, {.counts = counts, .on_nodes = on_nodes, .pinned = &nominated});
  if (!renewed.assignment || renewed.can_start()) return renewed;
  AssignmentResult free = search_flavors(context, {.counts = counts, .on_nodes = on_nodes});
  return free.assignment && is_content(fungibility_of(context), *free.assignment) ? free : renewed;
}

}  // namespace

AssignmentResult assign(const AdmissionContext& context, bool on_nodes) {
  if (context.entry.nomination) {
    if (AssignmentResult renewed = renew_nomination(context, on_nodes); renewed.assignment) return renewed;
  }
  const Sizes sizes(context.entry, context.config.features.partial_admission);
  const auto without = [&](std::int64_t dropped) {
    return attempt(context, {.counts = sizes.without(dropped), .on_nodes = on_nodes});
  };
  AssignmentResult best = without(0);
  if (best.assignment || sizes.total_spare() == 0) return best;

  best = without(sizes.total_spare());
  if (!best.assignment) {
    best.inadmissible.reason.cause.kind = cache::Cause::Kind::NoFlavorForFewestPods;
    return best;
  }
  std::int64_t too_few = 0;
  for (std::int64_t enough = sizes.total_spare(); enough - too_few > 1;) {
    const std::int64_t middle = too_few + ((enough - too_few) / 2);
    if (AssignmentResult fitted = without(middle); fitted.assignment) {
      best = std::move(fitted);
      enough = middle;
    } else {
      too_few = middle;
    }
  }
  return best;
}

bool needs_nodes(const AdmissionContext& context) {
  const auto is_ours = [&](const api::PodSet& pod_set) { return cache::names_berth(pod_set, context.queues.rules()); };
  return std::ranges::any_of(context.entry.workload->pod_sets, is_ours) ||
         context.queues.catalog().has_topology(context.queue());
}

std::int32_t lowest_pod_priority(const AdmissionContext& context) {
  std::int32_t lowest = std::numeric_limits<std::int32_t>::max();
  for (const api::PodSet& pod_set : context.entry.workload->pod_sets) {
    const api::PriorityClass* priority_class = context.queues.catalog().priority_class_of(*pod_set.pod_template);
    lowest = std::min(lowest, priority_class != nullptr ? priority_class->value : pod_set.pod_template->pod.priority);
  }
  return lowest;
}

std::vector<std::int32_t> all_pods(const AdmissionContext& context) { return Sizes(context.entry, false).without(0); }

std::vector<std::int32_t> fewest_pods(const AdmissionContext& context) {
  const Sizes sizes(context.entry, context.config.features.partial_admission);
  return sizes.without(sizes.total_spare());
}

std::optional<cache::Usage> only_request(const AdmissionContext& context) {
  const cache::WorkloadInfo& entry = context.entry;
  const std::vector<api::ResourceGroup>& groups = context.queue().spec.groups;
  const auto has_a_choice = [](const api::ResourceGroup& group) { return group.flavors.size() != 1; };
  const auto may_shrink = [](const api::PodSet& pod_set) { return pod_set.min_count.has_value(); };
  if (entry.workload->slice || std::ranges::any_of(groups, has_a_choice) ||
      std::ranges::any_of(entry.workload->pod_sets, may_shrink))
    return std::nullopt;
  cache::Usage request;
  const auto add = [&](const Name& resource, Total amount) {
    const auto group =
        std::ranges::find_if(groups, [&](const api::ResourceGroup& each) { return each.covers(resource); });
    if (group != groups.end())
      request.emplace_back(api::FlavorResource{group->flavors.front().flavor, resource}, api::saturate(amount));
  };
  for (std::size_t i = 0; i < entry.workload->pod_sets.size(); ++i) {
    const std::int32_t pods = entry.asks_for(entry.workload->pod_sets[i]);
    for (const auto& [resource, amount] : entry.demand.value().per_pod[i]) add(resource, Total{amount} * pods);
    add(api::resource::pods, pods);
  }
  return request;
}

int least_borrow_level(const AdmissionContext& context) {
  const cache::WorkloadInfo& entry = context.entry;
  const api::ClusterQueue::Spec& spec = context.queue().spec;
  const cache::QuotaNode& queue = *context.quota.projected;
  const bool may_free_its_own =
      entry.nomination || context.queues.quota()
                              .evictable(queue.name)
                              .has_any_for(spec.preemption.within_queue, entry.accounting.order.priority);
  const api::PodSet& pod_set = entry.workload->pod_sets.front();
  if (queue.parent == nullptr || may_free_its_own || pod_set.min_count || entry.workload->slice) return 0;
  // Looks at the first pod set alone.
  const auto must_be_borrowed = [&](const api::Resources::Entry& request) {
    const auto group = std::ranges::find_if(spec.groups, [&](const auto& each) { return each.covers(request.first); });
    const Total needed = Total{request.second} * entry.asks_for(pod_set);
    return needed > 0 && group != spec.groups.end() &&
           std::ranges::all_of(group->flavors, [&](const api::FlavorQuota& quota) {
             const cache::Account* account = queue.find({quota.flavor, request.first});
             return account == nullptr || account->borrow_level(needed) > 0;
           });
  };
  return std::ranges::any_of(entry.demand.value().per_pod.front(), must_be_borrowed) ? queue.parent->height : 0;
}

std::optional<cache::Cause> why_it_never_fits(const AdmissionContext& context) {
  const std::vector<std::int32_t> counts = fewest_pods(context);
  const AssignmentResult result =
      search_flavors(context, {.scope = QuotaScope::OnEmptyNodes, .counts = counts, .on_nodes = true});
  if (result.assignment || result.inadmissible.hints.events.empty()) return std::nullopt;
  return result.inadmissible.reason.cause;
}

std::optional<Time> start_if_admitted(const AdmissionContext& context) {
  return context.queue().spec.checks.empty() ? std::optional(context.now) : std::nullopt;
}

std::optional<Assignment> entitlement_of(const AdmissionContext& context) {
  return search_flavors(context, {.scope = QuotaScope::Entitled, .counts = all_pods(context)}).assignment;
}

}  // namespace berth::scheduler
