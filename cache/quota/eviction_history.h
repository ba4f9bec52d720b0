#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "cache/quota/workload_info.h"

namespace berth::cache {

// Limits what a Workload may evict, going by its earlier preemptions and evictions. Two rules apply beside any policy:
//  - a Workload spares those that led to its own eviction, which cuts a ring at its first turn;
//  - its rounds of preemption are bounded, which ends whatever the first rule cannot see.
// An edit to the Workload or to any quota lifts both.
class EvictionHistory {
 public:
  void note_quota_edit() { ++quota_edits_; }
  void note_input() { ++inputs_; }
  // Call this before `entry.workload` is replaced by `after`, which is null for a deletion.
  void follow(WorkloadInfo& entry, const api::Workload* after);

  void note_round(WorkloadInfo& preemptor, Time now) const;
  // Call before a Workload is preempted again. If its last preemptor has finished, that eviction was no turn of a ring.
  static void forgive_false_starts(EvictionRecord& victim, const api::Workload& last_preemptor);
  // `chain` has the UIDs of the Workloads that led to the eviction, the nearest last.
  void note_victim(WorkloadInfo& victim, std::span<const Name> chain, Time now) const;

  // A job that was shrunk grows back by a new slice, which must spare whom the job would.
  void pass_to_growth(const WorkloadInfo& predecessor, WorkloadInfo& slice) const;

  // The UIDs that the Workload may not evict. If it only `reclaims` its queue's nominal quota, any input lifts that.
  std::span<const Name> spared_by(const WorkloadInfo& entry, bool reclaims) const;
  // The chain for the preemptor's victims: the UIDs that the preemptor spares, and its own.
  std::vector<Name> chain_through(const WorkloadInfo& preemptor) const;
  // When the Workload may next choose victims: empty if now, and Time::max() while it awaits an input.
  std::optional<Time> next_round_of(const WorkloadInfo& entry, Time now) const;

 private:
  EvictionRecord& record_of(WorkloadInfo& entry) const;
  void follow_arrival(WorkloadInfo& entry, const api::Workload& workload);
  void follow_eviction(WorkloadInfo& entry, Time evicted) const;
  void pass_on(const WorkloadInfo& entry);

  std::uint64_t quota_edits_ = 0;
  std::uint64_t inputs_ = 0;
  // By `lineage_of`. An evicted pod's replacement gets a new Workload, which inherits the old one's rounds.
  std::unordered_map<std::size_t, EvictionRecord> inheritable_;
};

}  // namespace berth::cache
