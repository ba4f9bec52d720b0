#include "scheduler/preemption/shrinking.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <utility>

namespace berth::scheduler {
namespace {

class ShrinkSearch {
 public:
  ShrinkSearch(PreemptionDryRun& dry_run, const cache::NodeState& nodes) : dry_run_(dry_run), nodes_(nodes) {}

  std::vector<Victim> run(std::vector<Victim> whole, const std::vector<Candidate>& candidates,
                          const ChooseVictims& choose) {
    const std::vector<api::PodPtr> in_the_way = dry_run_.pods_in_the_way();
    for (const Victim& victim : whole) dry_run_.reprieve(*victim.entry);
    for (const Candidate& candidate : candidates) {
      if (candidate.may_shrink) surpluses_.try_emplace(candidate.entry, *candidate.entry, nodes_, in_the_way);
    }
    for (const auto& [entry, surplus] : surpluses_) dry_run_.set_shrink(*entry, surplus.down_to(surplus.least()));
    Candidates queues = by_queue(candidates);
    std::optional<std::vector<Victim>> victims = choose(queues);
    if (!victims) {
      // Some elastic job must go whole, but perhaps not all.
      for (const auto& [entry, surplus] : surpluses_) dry_run_.set_shrink(*entry, std::nullopt);
      for (const Victim& victim : whole) dry_run_.evict(*victim.entry);
      victims = std::move(whole);
    }
    // As for whole victims, a preemptor that reclaims must not borrow because of what is given back.
    may_borrow_ =
        std::ranges::count(*victims, preempted::by_reclamation, &Victim::reason) == 0 || !dry_run_.has_quota(false);
    for (Victim& victim : std::views::reverse(*victims)) {
      if (const auto found = surpluses_.find(victim.entry); found != surpluses_.end()) keep_most(victim, found->second);
    }
    // The plan that is kept must be one for exactly these victims.
    dry_run_.has_room();
    return *std::move(victims);
  }

 private:
  bool fits_with(Victim& victim, std::optional<Shrink> shrink) {
    dry_run_.reprieve(*victim.entry);
    dry_run_.set_shrink(*victim.entry, victim.shrink = std::move(shrink));
    dry_run_.evict(*victim.entry);
    return dry_run_.has_quota(may_borrow_) && dry_run_.has_room();
  }

  void keep_most(Victim& victim, const Surplus& surplus) {
    std::int32_t enough = surplus.least();
    if (!fits_with(victim, surplus.down_to(enough))) {
      fits_with(victim, std::nullopt);
      return;
    }
    for (std::int64_t too_many = std::int64_t{surplus.most()} + 1; too_many - enough > 1;) {
      const auto middle = static_cast<std::int32_t>(enough + ((too_many - enough) / 2));
      fits_with(victim, surplus.down_to(middle)) ? void(enough = middle) : void(too_many = middle);
    }
    if (victim.shrink.value().count != enough) fits_with(victim, surplus.down_to(enough));
  }

  PreemptionDryRun& dry_run_;
  const cache::NodeState& nodes_;
  std::unordered_map<const cache::WorkloadInfo*, Surplus> surpluses_;
  bool may_borrow_ = true;
};

}  // namespace

std::vector<Victim> shrink_instead(std::vector<Victim> victims, Candidates& candidates, const ChooseVictims& choose,
                                   PreemptionDryRun& dry_run, const cache::NodeState& nodes) {
  if (victims.empty()) return victims;
  const auto priority_of = [](const auto& each) { return each.entry->accounting.order.priority; };
  const std::int32_t highest = priority_of(std::ranges::max(victims, {}, priority_of));
  std::vector<Candidate> few;
  for (QueueCandidates& queue : candidates) {
    for (std::size_t index = 0; std::optional<Candidate> each = queue.at(index); ++index) {
      each->may_shrink = each->priority() <= highest && may_shrink(*each->entry);
      if (each->may_shrink || std::ranges::count(victims, each->entry, &Victim::entry) > 0) few.push_back(*each);
    }
  }
  if (std::ranges::none_of(few, &Candidate::may_shrink)) return victims;
  return ShrinkSearch(dry_run, nodes).run(std::move(victims), few, choose);
}

}  // namespace berth::scheduler
