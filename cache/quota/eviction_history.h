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
  void follow(WorkloadEntry& entry, const api::Workload* after);

  void note_round(WorkloadEntry& preemptor, Time now) const;
  // `causes` are the UIDs of the Workloads that led to the eviction, the nearest last.
  void note_victim(WorkloadEntry& victim, std::span<const Name> causes, Time now) const;

  // The UIDs that the Workload may not evict. Any input lifts that if it `reclaims` no more than its queue's own.
  std::span<const Name> spared_by(const WorkloadEntry& entry, bool reclaims) const;
  // The UIDs that its victims are to spare: its own, and those that it spares.
  std::vector<Name> causes_through(const WorkloadEntry& preemptor) const;
  // Empty if it may choose victims now. The end of time while it awaits an input.
  std::optional<Time> next_round_of(const WorkloadEntry& entry, Time now) const;

 private:
  EvictionRecord& record_of(WorkloadEntry& entry) const;
  void follow_arrival(WorkloadEntry& entry, const api::Workload& workload);
  void follow_eviction(WorkloadEntry& entry, Time evicted) const;
  void bequeath(const WorkloadEntry& entry);

  std::uint64_t quota_edits_ = 0;
  std::uint64_t inputs_ = 0;
  // An evicted pod's replacement has a Workload of its own, which takes over the rounds. By `lineage_of`.
  std::unordered_map<std::size_t, EvictionRecord> bequests_;
};

}  // namespace berth::cache
