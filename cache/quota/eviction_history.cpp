#include "cache/quota/eviction_history.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "cache/nodes/preemption_chains.h"

namespace berth::cache {
namespace {

using namespace std::chrono_literals;
using api::Workload;

// A busy cluster never lacks inputs, so each round past the unconditional ones also waits, twice as long each time.
constexpr Duration first_round_delay = 1min;
constexpr std::int32_t most_doublings = 6;
// An eviction this soon after admission is a false start. Admission times are stored in whole seconds.
constexpr Duration false_start = 1s;
constexpr std::size_t many_inheritable = 1024;

// Equal for the Workloads of a pod and of its replacement.
std::size_t lineage_of(const Workload& workload) {
  std::size_t hash = mix_hash(std::hash<api::ObjectKey>{}(local_queue_of(workload)), workload.priority);
  for (const api::PodSet& pod_set : workload.pod_sets) {
    for (const Name& image : pod_set.pod_template->images) hash = mix_hash(hash, image.hash());
  }
  return hash;
}

bool has_run(const Workload& workload, Duration longer_than, Time now) {
  const api::Condition* admitted = workload.status.conditions.if_true(api::condition::admitted);
  return admitted != nullptr && now - admitted->since > longer_than;
}

// A slice's counts change when its job is shrunk or evicted, and so are no input.
bool is_edited(const Workload& before, const Workload& after) {
  const auto terms = [](const Workload& each) { return std::tie(each.queue, each.priority, each.active); };
  return before.meta.generation != after.meta.generation && (!after.slice || terms(before) != terms(after));
}

// A plain pod's Workload that fails is not taken to end by itself, since another scheduler may have preempted the pod.
bool ends_by_itself(const Workload& before, const Workload* after) {
  if (before.status.is_evicted()) return false;
  const api::Condition* finished =
      after == nullptr ? nullptr : after->status.conditions.if_true(api::condition::finished);
  if (finished != nullptr && finished->reason == api::reason::slice_replaced) return false;
  return !before.pods_precede() || finished == nullptr || finished->reason.str() == "Succeeded";
}

}  // namespace

void EvictionHistory::follow(WorkloadInfo& entry, const Workload* after) {
  const Workload* before = entry.workload.get();
  if (before == nullptr) return follow_arrival(entry, *after);
  if (before->status.is_finished()) return;
  if (after == nullptr || after->status.is_finished()) {
    if (!entry.is_growing() && ends_by_itself(*before, after)) return note_input();
    if (!before->status.is_evicted()) pass_on(entry);
  } else if (is_edited(*before, *after)) {
    entry.evictions.reset();
    note_input();
  } else if (entry.evictions && !before->status.is_evicted() && after->status.is_evicted()) {
    follow_eviction(entry, after->status.conditions.find(api::condition::evicted)->since);
    pass_on(entry);
  }
}

// A pod may be the replacement of a victim, and a slice its regrowth, so the arrival of neither is an input.
void EvictionHistory::follow_arrival(WorkloadInfo& entry, const Workload& workload) {
  if (workload.slice && !workload.slice->replaces.empty()) return;
  if (!workload.pods_precede()) return note_input();
  if (inheritable_.empty()) return;
  if (const auto inherited = inheritable_.find(lineage_of(workload)); inherited != inheritable_.end())
    entry.evictions = std::make_unique<EvictionRecord>(inherited->second);
}

void EvictionHistory::follow_eviction(WorkloadInfo& entry, Time evicted) const {
  if (!has_run(*entry.workload, worthwhile_run, evicted)) return;
  EvictionRecord& record = *entry.evictions;
  if (record.rounds.inputs_at_last != inputs_) record.rounds = {};
  // After a preemption, `note_victim` has already replaced the old chain.
  if (!entry.preemption) record.chain.clear();
}

// Between two inputs a lineage keeps the highest count of rounds, since its replicas are evicted in any order.
void EvictionHistory::pass_on(const WorkloadInfo& entry) {
  if (!entry.evictions || !entry.workload->pods_precede()) return;
  const auto is_past = [&](const EvictionRecord& record) { return record.rounds.inputs_at_last != inputs_; };
  if (inheritable_.size() >= many_inheritable)
    std::erase_if(inheritable_, [&](const auto& each) { return is_past(each.second); });

  const EvictionRecord& own = *entry.evictions;
  EvictionRecord& inherited = inheritable_[lineage_of(*entry.workload)];
  if (is_past(inherited) || inherited.quota_edits != quota_edits_ || inherited.rounds.count <= own.rounds.count)
    inherited = {.quota_edits = own.quota_edits, .rounds = own.rounds, .last_round = own.last_round};
}

EvictionRecord& EvictionHistory::record_of(WorkloadInfo& entry) const {
  if (!entry.evictions || entry.evictions->quota_edits != quota_edits_)
    entry.evictions = std::make_unique<EvictionRecord>(EvictionRecord{.quota_edits = quota_edits_});
  return *entry.evictions;
}

void EvictionHistory::note_round(WorkloadInfo& preemptor, Time now) const {
  EvictionRecord& record = record_of(preemptor);
  record.rounds.add(inputs_);
  record.last_round = now;
}

void EvictionHistory::forgive_false_starts(EvictionRecord& victim, const Workload& last_preemptor) {
  if (last_preemptor.status.is_finished() && ends_by_itself(last_preemptor, &last_preemptor)) victim.false_starts = 0;
}

void EvictionHistory::note_victim(WorkloadInfo& victim, std::span<const Name> chain, Time now) const {
  EvictionRecord& record = record_of(victim);
  if (has_run(*victim.workload, worthwhile_run, now)) record.chain.clear();
  extend_chain(record.chain, chain);
  const bool is_twice_in_a_row = std::exchange(record.inputs_at_eviction, inputs_) == inputs_;
  if (has_run(*victim.workload, false_start, now)) {
    record.false_starts = 0;
  } else if (victim.assumed || victim.workload->status.is_admitted()) {
    ++record.false_starts;
  }
  const std::int32_t setbacks = std::max(record.false_starts - 1, is_twice_in_a_row ? 1 : 0);
  if (setbacks > 0) record.backoff_until = now + backoff_after(setbacks);
  // A round that is undone before anything else has happened counts twice.
  if (record.rounds.count > 0 && record.rounds.inputs_at_last == inputs_) ++record.rounds.count;
}

void EvictionHistory::pass_to_growth(const WorkloadInfo& predecessor, WorkloadInfo& slice) const {
  if (!predecessor.evictions || predecessor.evictions->quota_edits != quota_edits_) return;
  EvictionRecord& own = record_of(slice);
  EvictionRecord inherited = *predecessor.evictions;
  if (own.rounds.count > inherited.rounds.count) {
    inherited.rounds = own.rounds;
    inherited.last_round = own.last_round;
  }
  own = std::move(inherited);
}

std::span<const Name> EvictionHistory::spared_by(const WorkloadInfo& entry, bool reclaims) const {
  const EvictionRecord* record = entry.evictions.get();
  if (record == nullptr || record->quota_edits != quota_edits_) return {};
  return reclaims && record->inputs_at_eviction != inputs_ ? std::span<const Name>() : record->chain;
}

std::vector<Name> EvictionHistory::chain_through(const WorkloadInfo& preemptor) const {
  const std::span<const Name> earlier = spared_by(preemptor, false);
  std::vector<Name> chain(earlier.begin(), earlier.end());
  extend_chain(chain, {&preemptor.workload->meta.uid, 1});
  return chain;
}

std::optional<Time> EvictionHistory::next_round_of(const WorkloadInfo& entry, Time now) const {
  const EvictionRecord* record = entry.evictions.get();
  if (record == nullptr || record->quota_edits != quota_edits_ ||
      record->rounds.count < PreemptionRounds::unconditional)
    return std::nullopt;
  const std::int32_t doublings = std::min(record->rounds.count - PreemptionRounds::unconditional, most_doublings);
  if (const Time due = record->last_round + (first_round_delay * (1 << doublings)); due > now) return due;
  return record->rounds.awaits_input(inputs_) ? std::optional(Time::max()) : std::nullopt;
}

}  // namespace berth::cache
