// How QueueState relates the slices of an elastic job to each other, and shrinks one.
#include <algorithm>
#include <utility>

#include "cache/context.h"
#include "cache/quota/growth.h"

namespace berth::cache {
namespace {

bool runs_undisturbed(const WorkloadInfo& slice) {
  const api::Workload& workload = *slice.workload;
  return workload.status.is_admitted() && slice.admission() != nullptr && workload.active && !workload.meta.deleted &&
         !workload.status.is_evicted() && !workload.status.conditions.is_true(api::condition::deactivation_target) &&
         !slice.preemption && !slice.vacated;
}

std::unique_ptr<Growth> growth_over(const WorkloadInfo& predecessor, const WorkloadInfo& slice) {
  auto growth = std::make_unique<Growth>(&predecessor);
  growth->may_proceed =
      runs_undisturbed(predecessor) && (!predecessor.is_replaced() || predecessor.successor == &slice);
  if (const api::Admission* admission = predecessor.admission()) {
    const api::Workload& charged = predecessor.as_charged();
    for (const api::PodSet& pod_set : charged.pod_sets) {
      if (admission->find(pod_set.name) != nullptr)
        growth->kept[pod_set.name] = places_in(charged, *admission, pod_set);
    }
  }
  return growth;
}

// Less has come further.
auto progress_of(const WorkloadInfo* slice) {
  return std::tuple(!slice->has_taken_over(), slice->admission() == nullptr, slice->key().name.str());
}

const WorkloadInfo* furthest(std::span<WorkloadInfo* const> slices, const auto& is_eligible) {
  const WorkloadInfo* best = nullptr;
  for (const WorkloadInfo* slice : slices) {
    if (is_eligible(*slice) && (best == nullptr || progress_of(slice) < progress_of(best))) best = slice;
  }
  return best;
}

}  // namespace

const WorkloadInfo* QueueState::owner_of(const api::ObjectKey& gang) const {
  const auto owns_it = [](const WorkloadInfo& slice) { return !slice.is_replaced() && !slice.is_growing(); };
  const WorkloadInfo* slice = furthest(slices_of(gang), owns_it);
  return slice != nullptr ? slice : find(gang);
}

std::span<WorkloadInfo* const> QueueState::slices_of(const api::ObjectKey& gang) const {
  const auto found = slices_.empty() ? slices_.end() : slices_.find(gang);
  return found != slices_.end() ? found->second : std::span<WorkloadInfo* const>();
}

// Call this before `info.workload` is replaced by `after`, which is null for a deletion.
void QueueState::file_slice(WorkloadInfo& info, const api::Workload* after) {
  const auto gang_of = [](const api::Workload* workload) {
    const bool is_filed = workload != nullptr && workload->slice && !workload->status.is_finished();
    return is_filed ? std::optional(workload->gang()) : std::nullopt;
  };
  const std::optional<api::ObjectKey> was = gang_of(info.workload.get());
  const std::optional<api::ObjectKey> is = gang_of(after);
  if (was == is) return;
  if (is) slices_[*is].push_back(&info);
  if (!was) return;
  info.growth.reset();
  info.successor = nullptr;
  std::erase(slices_.at(*was), &info);
  // An evicted slice may have waited for this one to go.
  for (const WorkloadInfo* other : slices_.at(*was)) stale_.workloads.push_back(other->key());
  slices_.at(*was).empty() ? void(slices_.erase(*was)) : reaccount_slices(*was);
}

void QueueState::reaccount_slices(const api::ObjectKey& gang) {
  const std::span<WorkloadInfo* const> slices = slices_of(gang);
  for (WorkloadInfo* slice : slices)
    slice->successor =
        furthest(slices, [&](const WorkloadInfo& each) { return each.workload->replaces(*slice->workload); });
  for (WorkloadInfo* slice : slices) {
    const WorkloadInfo* predecessor =
        furthest(slices, [&](const WorkloadInfo& each) { return slice->workload->replaces(*each.workload); });
    std::unique_ptr<Growth> growth = predecessor != nullptr ? growth_over(*predecessor, *slice) : nullptr;
    if (growth && slice->growth ? *growth == *slice->growth : growth == slice->growth) continue;
    slice->growth = std::move(growth);
    if (slice->admission() != nullptr) continue;
    // A pending slice now asks for another number of pods, so it leaves its queue and is tried anew.
    slice->nomination.reset();
    account(*slice, {});
    if (predecessor != nullptr) history_.pass_to_growth(*predecessor, *slice);
  }
  for (WorkloadInfo* slice : slices) {
    reaccount_alone(*slice);
    if (slices.size() > 1) stale_.workloads.push_back(slice->key());
  }
}

void QueueState::shrink(const api::ObjectKey& victim, std::int32_t pods, Preemption preemption,
                        std::span<const Name> chain, Time now) {
  WorkloadInfo& info = workloads_.at(victim);
  history_.note_victim(info, chain, now);
  auto smaller = std::make_shared<api::Workload>(*info.workload);
  smaller->pod_sets.front().count = pods;
  info.resized = std::move(smaller);
  info.shrinkage = std::make_unique<Preemption>(std::move(preemption));
  reaccount(info);
  stale_.workloads.push_back(victim);
}

void QueueState::evict_instead_of_shrinking(const api::ObjectKey& victim) {
  change(victim, [](WorkloadInfo& info) {
    if (!info.shrinkage) return;
    info.preemption = std::move(info.shrinkage);
    info.resized.reset();
  });
}

}  // namespace berth::cache
