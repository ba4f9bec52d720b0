#include "scheduler/preemption/victims.h"

#include <algorithm>
#include <functional>
#include <memory>

#include "api/core/pod_shape.h"
#include "scheduler/gangs/fit_error.h"
#include "scheduler/preemption/policy.h"
#include "scheduler/preemption/preemption_dry_run.h"
#include "scheduler/preemption/prospects.h"
#include "scheduler/preemption/shrinking.h"
#include "scheduler/preemption/site_search.h"
#include "scheduler/preemption/victim_set.h"

namespace berth::scheduler {
namespace {

using Victims = std::vector<Victim>;

// In evictions that the dry run could make in the same time.
constexpr std::size_t effort_of_a_search = 16;

bool is_free_once_the_evicted_have_gone(const AdmissionContext& context, const cache::Usage& request) {
  cache::QuotaTree& projected = context.queues.quota().projected();
  cache::QuotaTrial trial(projected);
  trial.charge(context.queue_name(), request);
  return std::ranges::all_of(request, [&](const auto& charge) {
    return projected.account(context.queue_name(), charge.first)->available() >= 0;
  });
}

class VictimSearch {
 public:
  VictimSearch(const AdmissionContext& context, const cache::Usage& request,
               std::span<const cache::PodSetShape> pod_sets, bool has_prospects, cache::Inadmissibility& inadmissible)
      : context_(context),
        request_(request),
        has_prospects_(has_prospects),
        inadmissible_(inadmissible),
        dry_run_(context, request, pod_sets) {}

  std::optional<PreemptionTargets> find() && {
    for (const auto& [key, amount] : request_) {
      if (dry_run_.home().find(key)->available() < 0) contended_.quotas.push_back(key);
    }
    contended_.within_quota = dry_run_.borrow_level() == 0;
    contended_.for_room =
        !dry_run_.has_room() && !(may_evict() && dry_run_.remove_preemptible_pods() && dry_run_.has_room());
    const FitError without_victims = contended_.for_room ? dry_run_.no_room() : FitError{};
    std::optional<Victims> victims = contended_.quotas.empty() && !contended_.for_room ? Victims{} : choose();
    if (auto pod_victims = victims ? dry_run_.spare_pods() : std::nullopt) {
      if (const auto overdue = dry_run_.next_overdue()) inadmissible_.hints.retry_by(*overdue);
      // The last plan that succeeded was made with exactly these victims gone.
      return PreemptionTargets{std::move(*victims), std::move(*pod_victims), dry_run_.borrow_level(),
                               dry_run_.take_plan()};
    }
    if (dry_run_.rival() && inadmissible_.reason.remarks.empty())
      inadmissible_.reason.remarks = {rival_remark(*dry_run_.rival(), context_)};
    await_room(inadmissible_, without_victims, context_);
    inadmissible_.hints.events_if_victims |= dry_run_.wanted_changes();
    return std::nullopt;
  }

 private:
  // Whether the Workload may start a round of preemption. If not, it may still wait for what is leaving.
  bool may_evict() {
    const std::optional<Time> next = context_.queues.history().next_round_of(context_.entry, context_.now);
    if (!next) return true;
    const bool awaits_input = *next == Time::max();
    if (awaits_input) {
      inadmissible_.hints.on_any_quota_freed = true;
      inadmissible_.hints.events |= cache::node_local_events;
    } else {
      inadmissible_.hints.retry_by(*next);
    }
    inadmissible_.reason.remarks = {
        awaits_input ? cache::Cause{.kind = cache::Cause::Kind::RoundsUsedUp}
                     : cache::Cause{.kind = cache::Cause::Kind::NextRoundLater, .detail = format_time(*next)}};
    return false;
  }

  std::optional<Victims> choose() {
    if (dry_run_.no_room().unresolvable || !has_prospects_ || !may_evict()) return std::nullopt;
    if (contended_.for_room && context_.queue().spec.preemption.reclaim != api::PreemptionPolicy::Victims::Never) {
      contended_.resources = dry_run_.short_on_nodes();
      note_flavors_elsewhere();
    }
    const std::unique_ptr<VictimPolicy> policy = (context_.config.fair_sharing ? fair_policy : classical_policy)(
        context_, request_, contended_, dry_run_.home());
    CandidateSearch search(context_, contended_);
    Candidates candidates = search.in_queues(std::bind_front(&VictimPolicy::may_lose, policy.get()));
    std::optional<Victims> victims = choose_whole(*policy, search, candidates);
    if (victims && context_.queues.has_slices()) {
      const auto choose_again = [&](Candidates& few) { return choose_among(policy->passes_for(few), few); };
      return shrink_instead(*std::move(victims), candidates, choose_again, dry_run_, context_.nodes);
    }
    if (!victims) inadmissible_.hints.effort_in_vain += effort_of_a_search + candidates.size() + dry_run_.effort();
    if (const std::optional<Time> until = search.protected_until()) inadmissible_.hints.retry_by(*until);
    if (const cache::WorkloadInfo* spared = search.spared()) {
      inadmissible_.reason.remarks = {
          cache::cause_naming(cache::Cause::Kind::SparesItsPreemptor, spared->key(), context_.entry.key().ns)};
    }
    return victims;
  }

  // Affinity and spread can put a pod on any node in the way.
  void note_flavors_elsewhere() {
    for (const auto& [key, flavor] : context_.queues.catalog().flavors) {
      const auto keeps_off = [&](const cache::PodSetShape& set) {
        return is_judged_node_by_node(*set.pod) && api::contradict(set.pod->node_selector, flavor->spec.node_labels);
      };
      if (std::ranges::all_of(dry_run_.pod_sets(), keeps_off)) contended_.flavors_elsewhere.insert(key.name);
    }
  }

  std::optional<Victims> choose_whole(const VictimPolicy& policy, CandidateSearch& search, Candidates& candidates) {
    const std::vector<Pass> passes = policy.passes_for(candidates);
    if (auto victims = choose_among(passes, candidates)) return victims;
    const auto is_own = [&](const QueueCandidates& each) { return &each.queue() == &dry_run_.home(); };
    if (!contended_.for_room || std::ranges::all_of(candidates, is_own)) return std::nullopt;
    for (const Pass& pass : passes) {
      if (auto victims = choose_site_by_site(context_, pass, search, candidates, dry_run_)) return victims;
    }
    return std::nullopt;
  }

  std::optional<Victims> choose_among(std::span<const Pass> passes, Candidates& candidates) {
    for (const Pass& pass : passes) {
      if (auto victims = VictimSet(pass, dry_run_).complete(candidates)) return victims;
    }
    return std::nullopt;
  }

  const AdmissionContext& context_;
  const cache::Usage& request_;
  bool has_prospects_;
  cache::Inadmissibility& inadmissible_;
  PreemptionDryRun dry_run_;
  ContendedResources contended_;
};

}  // namespace

std::optional<PreemptionTargets> find_victims(const AdmissionContext& context, const cache::Usage& request,
                                              std::span<const cache::PodSetShape> pod_sets,
                                              cache::Inadmissibility& inadmissible) {
  const bool has_prospects = may_have_victims(context, request, EqualShares::Count);
  if (!has_prospects && !is_free_once_the_evicted_have_gone(context, request)) return std::nullopt;
  return VictimSearch(context, request, pod_sets, has_prospects, inadmissible).find();
}

bool may_follow_an_eviction(const AdmissionContext& context) {
  const cache::QuotaCache& quota = context.queues.quota();
  const cache::Accounting& own = context.entry.accounting;
  const api::PreemptionPolicy& policy = context.queue().spec.preemption;
  return std::ranges::any_of(quota.evicting(), [&](const auto& leaving) {
    const Name& queue = leaving.second->accounting.cluster_queue;
    return cache::may_evict(queue == own.cluster_queue ? policy.within_queue : policy.reclaim, own.order,
                            leaving.first) &&
           quota.projected().root_of(queue) == quota.projected().root_of(own.cluster_queue);
  });
}

}  // namespace berth::scheduler
