// An elastic Job that states its least size gives up pods to a preemptor, in place of being evicted whole.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "scheduler/framework/admission_context.h"
#include "scheduler/framework/decisions.h"

namespace berth::scheduler {

struct Shrink {
  // How many pods the job keeps.
  std::int32_t count = 0;
  std::vector<cache::PodPlacement> given_up;
};

// For a Workload that holds quota or is nominated.
bool may_shrink(const cache::WorkloadInfo& entry);

// The pods and placeholders of a Workload that `may_shrink`, in the order in which it gives them up. Placeholders come
// first, since they have no work to lose, then the pods that are in the preemptor's way, and then the youngest.
class Surplus {
 public:
  Surplus(const cache::WorkloadInfo& entry, const cache::NodeState& nodes, std::span<const api::PodPtr> in_the_way);

  std::int32_t least() const { return least_; }
  std::int32_t most() const { return most_; }
  Shrink down_to(std::int32_t count) const;
  // The least shrink that gives up all that is in the way. Empty if that would leave too few pods.
  std::optional<Shrink> out_of_the_way() const;

 private:
  std::int32_t least_;
  std::int32_t most_;
  std::vector<cache::PodPlacement> in_order_;
  // How many of the first are placeholders, or in the way.
  std::int32_t blocking_ = 0;
};

// The quota that the Workload gives up by a shrink.
cache::Usage freed_by(const Shrink& shrink, const cache::WorkloadInfo& entry);

// Those of the victims' pods that would not fit back beside the planned ones, going by their requests. The victims must
// be off their nodes.
std::vector<api::PodPtr> pods_in_the_way(std::span<const cache::PodPlacement> victims,
                                         std::span<const cache::PodSetShape> pod_sets, const cache::Plan& plan,
                                         const cache::Cluster& cluster);

void carry_out(const Shrink& shrink, const cache::WorkloadInfo& victim, cache::Preemption preemption,
               std::span<const Name> chain, const SchedulingContext& context, Decisions& decisions);

}  // namespace berth::scheduler
