#include "lifecycle/job/slices.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "api/keys.h"
#include "api/kinds/job_kind.h"
#include "lifecycle/job/counting.h"

namespace berth::lifecycle {
namespace {

using api::Workload;
using Counts = std::vector<std::int32_t>;

// A job that an autoscaler resizes for weeks would otherwise leave thousands.
constexpr std::ptrdiff_t most_replaced_slices = 10;

bool runs_under(const api::Job& job, const Workload& workload) {
  return std::ranges::any_of(job.pod_sets, [&](const api::JobPodSet& pods) {
    return pods.pod_template.info.annotations.get(api::annotation::workload) == workload.meta.key.name;
  });
}

class Siblings {
 public:
  explicit Siblings(std::span<const Workload* const> all) : all_(all) {}

  bool is_replaced(const Workload& workload) const {
    const api::Condition* end = workload.slice ? workload.status.conditions.if_true(api::condition::finished) : nullptr;
    if (end != nullptr) return end->reason == api::reason::slice_replaced || end->reason.str() == "OutOfSync";
    return std::ranges::any_of(
        all_, [&](const Workload* next) { return next->replaces(workload) && next->status.is_admitted(); });
  }

  // Less is the better claim to be the job's. A slice that was evicted keeps its place ahead of its growth.
  auto rank_of(const Workload& workload, const api::Job& job) const {
    const api::WorkloadStatus& status = workload.status;
    const bool adds_to_another = std::ranges::any_of(
        all_, [&](const Workload* other) { return workload.replaces(*other) && !other->status.is_finished(); });
    const std::tuple as_slice(status.is_finished(), !status.is_admitted(), adds_to_another,
                              status.reservation() == nullptr);
    return std::tuple(workload.slice ? as_slice : decltype(as_slice)(), !runs_under(job, workload),
                      workload.meta.created, workload.meta.key.name);
  }

  const Workload* first_where(const api::Job& job, const auto& test) const {
    const Workload* best = nullptr;
    for (const Workload* each : all_) {
      if (test(*each) && (best == nullptr || rank_of(*each, job) < rank_of(*best, job))) best = each;
    }
    return best;
  }

 private:
  std::span<const Workload* const> all_;
};

Counts counts_of(const Workload& workload) {
  Counts counts;
  for (const api::PodSet& pod_set : workload.pod_sets) counts.push_back(pod_set.count);
  return counts;
}

Counts places_of(const Workload& workload) {
  Counts places;
  for (const api::PodSet& pod_set : workload.pod_sets) places.push_back(places_in(workload, pod_set));
  return places;
}

// Empty while a running job has no child to say.
std::optional<Counts> wanted_counts(const JobInputs& in) {
  const bool goes_by_children = in.job.kind->is_sized_by_children && !in.job.suspended;
  if (goes_by_children && in.sizes_of_children.empty()) return std::nullopt;
  Counts counts;
  for (const api::JobPodSet& pods : in.job.pod_sets) {
    const std::int32_t* of_children = goes_by_children ? in.sizes_of_children.find(pods.name) : nullptr;
    counts.push_back(of_children != nullptr ? *of_children : std::min(pods.count, pods.remaining.value_or(pods.count)));
  }
  return counts;
}

bool exceeds(const Counts& wanted, const Counts& present) {
  return !std::ranges::equal(wanted, present, std::less_equal{});
}

// A slice that holds quota can only get smaller.
std::optional<JobAction> follow_counts(const Workload& slice, Counts wanted) {
  const Counts present = counts_of(slice);
  if (slice.status.reservation() != nullptr) std::ranges::transform(wanted, present, wanted.begin(), std::ranges::min);
  if (wanted == present) return std::nullopt;
  return job_action::ResizeSlice{&slice, std::move(wanted)};
}

bool may_grow(const Workload& slice) {
  return slice.status.is_admitted() && !slice.status.is_evicted() && slice.active &&
         !slice.status.conditions.is_true(api::condition::deactivation_target);
}

bool has_terms_of(const Workload& current, const Workload& growth) {
  const auto terms = [](const Workload& each) {
    return std::tuple(each.priority_class, each.terms, each.extra_time, each.pod_sets.size());
  };
  return terms(current) == terms(growth);
}

}  // namespace

OwnedWorkloads OwnedWorkloads::sort(const api::Job& job, std::span<const Workload* const> all) {
  const Siblings siblings(all);
  OwnedWorkloads owned{siblings.first_where(job, [&](const Workload& each) { return !siblings.is_replaced(each); })};
  if (all.size() < 2) return owned;
  owned.growth = siblings.first_where(job, [&](const Workload& each) {
    return owned.current != nullptr && each.replaces(*owned.current) && !each.status.is_finished();
  });
  const bool has_too_many = std::ranges::count_if(all, [](const Workload* each) {
                              return each->status.is_finished();
                            }) > most_replaced_slices;
  owned.needless = siblings.first_where(job, [&](const Workload& each) {
    if (&each == owned.current || &each == owned.growth || each.meta.deleted) return false;
    if (!each.slice || !each.status.is_finished()) return !siblings.is_replaced(each);
    // A slice that had checks may own the ProvisioningRequest for nodes that are still in use.
    return has_too_many && each.status.checks.empty();
  });
  return owned;
}

std::optional<JobAction> resize(const JobInputs& inputs) {
  const Workload& current = *inputs.workload;
  const Workload* growth = inputs.growth != nullptr && !inputs.growth->meta.deleted ? inputs.growth : nullptr;
  if (growth != nullptr && (!may_grow(current) || !has_terms_of(current, *growth)))
    return job_action::DeleteSlice{growth};
  const std::optional<Counts> wanted = wanted_counts(inputs);
  if (!wanted || (current.status.is_evicted() && current.status.reservation() != nullptr)) return std::nullopt;
  const bool grows = may_grow(current) && exceeds(*wanted, places_of(current));
  // The growth goes first, or it would be charged for what the current slice gives up.
  if (growth != nullptr && !grows) return job_action::DeleteSlice{growth};
  if (auto action = growth != nullptr ? follow_counts(*growth, *wanted) : std::nullopt) return action;
  if (auto action = follow_counts(current, *wanted)) return action;
  if (grows && inputs.growth == nullptr && !inputs.job.suspended) return job_action::CreateSlice{*wanted};
  return std::nullopt;
}

bool lacks_only_growth(const JobInputs& inputs) {
  const std::optional<Counts> wanted = wanted_counts(inputs);
  const Counts places = places_of(*inputs.workload);
  return wanted && exceeds(*wanted, places) &&
         inputs.job.ready_pods >= std::reduce(places.begin(), places.end(), std::int64_t{0});
}

}  // namespace berth::lifecycle
