#include "scheduler/preemption/victim_set.h"

#include <algorithm>

#include "scheduler/preemption/least_victims.h"

namespace berth::scheduler {

void VictimSet::add(const Candidate& candidate, const Name& reason) {
  dry_run_.evict(*candidate.entry);
  victims_.push_back({candidate.entry, reason});
  evicted_.insert(candidate.entry);
}

void VictimSet::rewind(std::size_t size) {
  for (; victims_.size() > size; victims_.pop_back()) {
    dry_run_.reprieve(*victims_.back().entry);
    evicted_.erase(victims_.back().entry);
  }
}

std::optional<std::vector<Victim>> VictimSet::complete(Candidates& candidates) && {
  if (!take_until_it_fits(candidates)) {
    rewind(0);
    return std::nullopt;
  }
  keep_only_the_needed(pass_.may_borrow);
  // Only a preemptor that reclaims must stay within its nominal quota. If none is reclaimed, fewer victims may do.
  if (!pass_.may_borrow && std::ranges::count(victims_, preempted::by_reclamation, &Victim::reason) == 0)
    keep_only_the_needed(true);
  return std::move(victims_);
}

// Planning is slow, so room is checked at doubling intervals. What is taken needlessly in between is reprieved later.
bool VictimSet::take_until_it_fits(Candidates& candidates) {
  if (!victims_.empty() && dry_run_.has_quota(pass_.may_borrow) && dry_run_.has_room()) return true;
  bool enough = false;
  std::size_t unasked = 0;
  std::size_t stride = 1;
  pass_.offer(candidates, [&](const Candidate& candidate, const Name& reason) {
    if (contains(*candidate.entry)) return false;
    add(candidate, reason);
    if (!dry_run_.has_quota(pass_.may_borrow) || !dry_run_.may_have_room() || ++unasked < stride) return false;
    unasked = 0;
    stride *= 2;
    return enough = dry_run_.has_room();
  });
  return enough || (unasked > 0 && dry_run_.has_room());
}

void VictimSet::keep_only_the_needed(bool may_borrow) {
  const auto set_removed = [&](const Victim& victim, bool removed) {
    removed ? dry_run_.evict(*victim.entry) : dry_run_.reprieve(*victim.entry);
  };
  reprieve_needless(victims_, set_removed, [&] { return dry_run_.has_quota(may_borrow) && dry_run_.has_room(); });
}

}  // namespace berth::scheduler
