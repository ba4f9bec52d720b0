#include "scheduler/preemption/victims.h"

#include <algorithm>
#include <functional>
#include <unordered_map>

#include "scheduler/preemption/candidates.h"
#include "scheduler/preemption/preemption_dry_run.h"
#include "scheduler/preemption/shrinking.h"

namespace berth::scheduler {
namespace {

using Victims = std::vector<Victim>;

constexpr std::size_t most_starting_sites = 16;

// Reprieves from the last victim to the first, so that the first candidates are the likeliest to stay evicted.
void reprieve_needless(Victims& victims, PreemptionDryRun& dry_run, bool may_borrow) {
  for (std::size_t i = victims.size(); i-- > 0;) {
    dry_run.reprieve(*victims[i].entry);
    if (dry_run.has_quota(may_borrow) && dry_run.has_room()) {
      victims.erase(victims.begin() + static_cast<std::ptrdiff_t>(i));
    } else {
      dry_run.evict(*victims[i].entry);
    }
  }
}

// Leaves exactly the victims evicted in the dry run. Planning is slow, so room is checked at doubling intervals, and
// the candidates that were taken needlessly in between are reprieved afterwards.
std::optional<Victims> run(const Pass& pass, PreemptionDryRun& dry_run) {
  Victims victims;
  bool enough = false;
  std::size_t unasked = 0;
  std::size_t stride = 1;
  pass.offer([&](const Candidate& candidate, const Name& reason) {
    dry_run.evict(*candidate.entry);
    victims.push_back({candidate.entry, reason});
    if (!dry_run.has_quota(pass.may_borrow) || ++unasked < stride) return false;
    unasked = 0;
    stride *= 2;
    return enough = dry_run.has_room();
  });
  if (!enough && (unasked == 0 || !dry_run.has_room())) {
    for (const Victim& victim : victims) dry_run.reprieve(*victim.entry);
    return std::nullopt;
  }
  reprieve_needless(victims, dry_run, pass.may_borrow);
  // Only a preemptor that reclaims must stay within its nominal quota. If none is reclaimed, fewer victims may do.
  if (!pass.may_borrow && std::ranges::count(victims, preempted::by_reclamation, &Victim::reason) == 0) {
    reprieve_needless(victims, dry_run, true);
  }
  return victims;
}

class VictimSearch {
 public:
  VictimSearch(const AdmissionContext& context, const cache::Usage& request,
               std::span<const cache::PodSetShape> pod_sets, cache::Inadmissibility& inadmissible)
      : context_(context), request_(request), inadmissible_(inadmissible), dry_run_(context, request, pod_sets) {}

  std::optional<PreemptionTargets> find() && {
    for (const auto& [key, amount] : request_) {
      if (dry_run_.home().find(key)->available() < 0) contended_.quotas.push_back(key);
    }
    contended_.within_quota = dry_run_.borrow_level() == 0;
    contended_.for_room =
        !dry_run_.has_room() && !(may_evict() && dry_run_.remove_preemptible_pods() && dry_run_.has_room());
    const FitError without_victims = contended_.for_room ? dry_run_.no_room() : FitError{};
    // `short_on_nodes` looks at every node, and matters only for victims in other queues.
    if (contended_.for_room && context_.queue().spec.preemption.reclaim != api::PreemptionPolicy::Victims::Never)
      contended_.resources = dry_run_.short_on_nodes();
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
    if (!awaits_input) inadmissible_.hints.retry_by(*next);
    inadmissible_.hints.on_any_quota_freed = true;
    inadmissible_.hints.events |= cache::node_local_events;
    inadmissible_.reason.remarks = {
        awaits_input ? cache::Cause{.kind = cache::Cause::Kind::RoundsUsedUp}
                     : cache::Cause{.kind = cache::Cause::Kind::NextRoundLater, .detail = format_time(*next)}};
    return false;
  }

  std::optional<Victims> choose() {
    if (dry_run_.no_room().unresolvable || !may_evict()) return std::nullopt;
    auto [candidates, protected_until, spared] = candidates_for(context_, contended_);
    if (protected_until) inadmissible_.hints.retry_by(*protected_until);
    if (spared != nullptr) {
      inadmissible_.reason.remarks = {
          cache::cause_naming(cache::Cause::Kind::SparesItsPreemptor, spared->key(), context_.entry.key().ns)};
    }
    return choose_whole(candidates).transform([&](Victims whole) {
      return shrink_instead(std::move(whole), std::move(candidates), std::bind_front(&VictimSearch::choose_among, this),
                            dry_run_, context_.nodes);
    });
  }

  std::optional<Victims> choose_whole(const std::vector<Candidate>& candidates) {
    if (auto victims = choose_among(candidates)) return victims;
    // A queue gives up victims only while it borrows, and the first ones may have been on the wrong nodes.
    if (!contended_.for_room || std::ranges::all_of(candidates, &Candidate::same_queue) ||
        !could_make_room(candidates)) {
      return std::nullopt;
    }
    return choose_site_by_site(candidates);
  }

  std::optional<Victims> choose_among(const std::vector<Candidate>& candidates) {
    const auto passes = context_.config.fair_sharing ? fair_passes : classical_passes;
    for (const Pass& pass : passes(context_, request_, contended_, candidates, dry_run_.home())) {
      if (auto victims = run(pass, dry_run_)) return victims;
    }
    return std::nullopt;
  }

  bool could_make_room(const std::vector<Candidate>& candidates) {
    for (const Candidate& candidate : candidates) dry_run_.evict(*candidate.entry);
    const bool enough = dry_run_.has_quota(true) && dry_run_.has_room();
    for (const Candidate& candidate : candidates) dry_run_.reprieve(*candidate.entry);
    return enough;
  }

  // Tries victims node by node, or domain by domain, in the order of their first candidates, from several starts.
  std::optional<Victims> choose_site_by_site(std::vector<Candidate> candidates) {
    std::ranges::sort(candidates, std::less{});
    std::unordered_map<std::optional<std::uint32_t>, std::size_t> turns;
    for (const Candidate& candidate : candidates) turns.try_emplace(dry_run_.site_of(*candidate.entry), turns.size());
    for (std::size_t start = 0; start < std::min(turns.size(), most_starting_sites); ++start) {
      for (Candidate& candidate : candidates) {
        candidate.turn = (turns.at(dry_run_.site_of(*candidate.entry)) + turns.size() - start) % turns.size();
      }
      if (auto victims = choose_among(candidates)) return victims;
    }
    return std::nullopt;
  }

  const AdmissionContext& context_;
  const cache::Usage& request_;
  cache::Inadmissibility& inadmissible_;
  PreemptionDryRun dry_run_;
  ContendedResources contended_;
};

}  // namespace

std::optional<PreemptionTargets> find_victims(const AdmissionContext& context, const cache::Usage& request,
                                              std::span<const cache::PodSetShape> pod_sets,
                                              cache::Inadmissibility& inadmissible) {
  return VictimSearch(context, request, pod_sets, inadmissible).find();
}

}  // namespace berth::scheduler
