#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "cache/quota/workload_info.h"

namespace berth::cache {

// Limits what Workloads may evict, going by what they have done and suffered. Two rules hold beside every policy:
//  - a Workload spares those that led to its own eviction, which cuts a ring at its first turn;
//  - its rounds of preemption are bounded, which ends whatever the first rule cannot see.
// An edit to the Workload or to any quota lifts both.
class EvictionHistory {
 public:
  void note_quota_edit() { ++quota_edits_; }
  void note_input() { ++inputs_; }
  // For a new version of the entry's Workload, before the entry has it. A null `after` means deleted.
  void follow(WorkloadInfo& entry, const api::Workload* after);

  void note_round(WorkloadInfo& preemptor, Time now) const;
  // `chain` are the UIDs of the Workloads that led to the eviction, the nearest last.
  void note_victim(WorkloadInfo& victim, std::span<const Name> chain, Time now) const;

  // The UIDs that the Workload may not evict. Any input lifts that if it `reclaims` no more than its queue's own.
  std::span<const Name> spared_by(const WorkloadInfo& entry, bool reclaims) const;
  // The UIDs that its victims are to spare: its own, and those that it spares.
  std::vector<Name> chain_through(const WorkloadInfo& preemptor) const;
  // Empty if it may choose victims now. The end of time while it awaits an input.
  std::optional<Time> next_round_of(const WorkloadInfo& entry, Time now) const;

 private:
  EvictionRecord& record_of(WorkloadInfo& entry) const;
  void follow_arrival(WorkloadInfo& entry, const api::Workload& workload);
  void follow_eviction(WorkloadInfo& entry, Time evicted) const;
  void pass_on(const WorkloadInfo& entry);

  std::uint64_t quota_edits_ = 0;
  std::uint64_t inputs_ = 0;
  // An evicted pod's replacement has a Workload of its own, which takes over the rounds. By `lineage_of`.
  std::unordered_map<std::size_t, EvictionRecord> inheritable_;
};

}  // namespace berth::cache
