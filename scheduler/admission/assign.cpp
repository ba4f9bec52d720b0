#include "scheduler/admission/assign.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

namespace berth::scheduler {
namespace {

using api::Total;
using Reach = FlavorQuery::Reach;

// The pod counts of a Workload, from its full size down to its least.
class Sizes {
 public:
  Sizes(const api::Workload& workload, bool may_shrink) {
    for (const api::PodSet& pod_set : workload.pod_sets) {
      const std::int32_t full = workload.needed(pod_set);
      full_.push_back(full);
      spare_.push_back(may_shrink ? full - std::clamp(pod_set.min_count.value_or(full), 0, full) : 0);
      total_spare_ += spare_.back();
    }
  }

  std::int64_t total_spare() const { return total_spare_; }

  // With about `dropped` pods fewer, each pod set giving up its share.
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
bool may_displace_pods(const Applicant& applicant, const cache::NodeState& nodes) {
  return nodes.cluster().has_unqueued_below(lowest_pod_priority(applicant));
}

// It waits for whatever could let it start, with victims or without.
cache::Blocker either(cache::Blocker free, cache::Blocker evicting) {
  free.node_changes |= evicting.node_changes;
  free.changes_with_victims = evicting.changes_with_victims;
  free.retry_at = evicting.retry_at;
  free.any_easing = evicting.any_easing;
  free.may_preempt = true;
  if (!evicting.remark.empty()) {
    free.remark = evicting.remark;
    free.owner.reset();
  }
  std::ranges::move(evicting.wishes, std::back_inserter(free.wishes));
  return free;
}

Finding attempt(const Applicant& applicant, FlavorQuery query) {
  Finding free = search_flavors(applicant, query);
  const api::Fungibility fungibility = fungibility_of(applicant);
  if (!applicant.may_preempt) return free;
  if (!applicant.queue().spec.preemption.allows_any() &&
      (free.assignment || query.nodes == nullptr || !may_displace_pods(applicant, *query.nodes)))
    return free;
  if (free.assignment && is_content(fungibility, *free.assignment)) return free;

  query.reach = Reach::Evicting;
  Finding evicting = search_flavors(applicant, query);
  if (!free.assignment) {
    evicting.blocker = either(std::move(free.blocker), std::move(evicting.blocker));
    return evicting;
  }
  if (!evicting.assignment) return free;
  if (fungibility.avoid_preemption && evicting.assignment->borrow_level >= free.assignment->borrow_level) return free;
  evicting.blocker.wait = {api::reason::pending, "The flavor that its ClusterQueue prefers is in use"};
  return evicting;
}

// Victims are on their way for these flavors and this size, so only a start at once is better.
Finding renew_claim(const Applicant& applicant, cache::NodeState* nodes) {
  const api::Admission& claimed = applicant.entry.claim->admission;
  std::vector<std::int32_t> counts;
  for (const api::PodSetAssignment& assignment : claimed.pod_sets) counts.push_back(assignment.count);
  Finding renewed = attempt(applicant, {.counts = counts, .nodes = nodes, .pinned = &claimed});
  if (!renewed.assignment || renewed.can_start()) return renewed;
  Finding free = search_flavors(applicant, {.counts = counts, .nodes = nodes});
  return free.assignment && is_content(fungibility_of(applicant), *free.assignment) ? free : renewed;
}

}  // namespace

Finding assign(const Applicant& applicant, cache::NodeState* nodes) {
  if (applicant.entry.claim) {
    if (Finding renewed = renew_claim(applicant, nodes); renewed.assignment) return renewed;
  }
  const Sizes sizes(*applicant.entry.workload, applicant.config.features.partial_admission);
  const auto without = [&](std::int64_t dropped) {
    return attempt(applicant, {.counts = sizes.without(dropped), .nodes = nodes});
  };
  Finding best = without(0);
  if (best.assignment || sizes.total_spare() == 0) return best;

  best = without(sizes.total_spare());
  if (!best.assignment) {
    Name& message = best.blocker.wait.message;
    message = fmt::format("{}, even with the fewest pods that it allows", message.str());
    return best;
  }
  std::int64_t too_few = 0;
  for (std::int64_t enough = sizes.total_spare(); enough - too_few > 1;) {
    const std::int64_t middle = too_few + ((enough - too_few) / 2);
    if (Finding fitted = without(middle); fitted.assignment) {
      best = std::move(fitted);
      enough = middle;
    } else {
      too_few = middle;
    }
  }
  return best;
}

bool needs_nodes(const Applicant& applicant) {
  const auto is_ours = [&](const api::PodSet& pod_set) {
    return cache::names_berth(pod_set, applicant.queues.rules());
  };
  return std::ranges::any_of(applicant.entry.workload->pod_sets, is_ours) ||
         applicant.queues.catalog().has_topology(applicant.queue());
}

std::int32_t lowest_pod_priority(const Applicant& applicant) {
  std::int32_t lowest = std::numeric_limits<std::int32_t>::max();
  for (const api::PodSet& pod_set : applicant.entry.workload->pod_sets) {
    const api::PriorityClass* rank = applicant.queues.catalog().priority_class_of(*pod_set.pod_template);
    lowest = std::min(lowest, rank != nullptr ? rank->value : pod_set.pod_template->pod.priority);
  }
  return lowest;
}

std::vector<std::int32_t> fewest_pods(const Applicant& applicant) {
  const Sizes sizes(*applicant.entry.workload, applicant.config.features.partial_admission);
  return sizes.without(sizes.total_spare());
}

std::optional<Name> why_it_never_fits(const Applicant& applicant, cache::NodeState& nodes) {
  const std::vector<std::int32_t> counts = fewest_pods(applicant);
  const Finding finding = search_flavors(applicant, {.reach = Reach::Ever, .counts = counts, .nodes = &nodes});
  if (finding.assignment || finding.blocker.node_changes.empty()) return std::nullopt;
  return finding.blocker.wait.message;
}

std::optional<Time> start_if_admitted(const Applicant& applicant) {
  return applicant.queue().spec.checks.empty() ? std::optional(applicant.now) : std::nullopt;
}

std::optional<Assignment> entitlement_of(const Applicant& applicant) {
  const Sizes sizes(*applicant.entry.workload, false);
  return search_flavors(applicant, {.reach = Reach::Entitled, .counts = sizes.without(0)}).assignment;
}

}  // namespace berth::scheduler
