#pragma once

#include <optional>
#include <unordered_set>
#include <vector>

#include "scheduler/preemption/policy.h"
#include "scheduler/preemption/preemption_dry_run.h"

namespace berth::scheduler {

// The victims that one Pass has taken so far. Exactly these are evicted in the dry run.
class VictimSet {
 public:
  VictimSet(const Pass& pass, PreemptionDryRun& dry_run) : pass_(pass), dry_run_(dry_run) {}

  std::size_t size() const { return victims_.size(); }
  bool contains(const cache::WorkloadInfo& entry) const { return evicted_.contains(&entry); }
  void add(const Candidate& candidate, const Name& reason);
  // Reprieves all but the first `size`.
  void rewind(std::size_t size);
  // Takes candidates until the preemptor fits, and reprieves those that it can do without. If it never fits, reprieves
  // them all and returns nothing.
  std::optional<std::vector<Victim>> complete(Candidates& candidates) &&;

 private:
  bool take_until_it_fits(Candidates& candidates);
  void keep_only_the_needed(bool may_borrow);

  const Pass& pass_;
  PreemptionDryRun& dry_run_;
  std::vector<Victim> victims_;
  std::unordered_set<const cache::WorkloadInfo*> evicted_;
};

}  // namespace berth::scheduler
