#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "api/kueue/workload.h"

namespace berth::scheduler {

// The labels that Jobs, JobSets, StatefulSets and LeaderWorkerSets give to the pods of one pod set, beyond those of the
// Workload's template. A value that cannot be known is a guess, which is equal only where the real values will be.
class ControllerLabels {
 public:
  // The Workload and its pod set must outlive this. `priority` is that of the pods.
  ControllerLabels(const api::Workload& workload, const api::PodSet& pod_set, std::int32_t priority)
      : workload_(workload), pod_set_(pod_set), info_(pod_set.pod_template->info), priority_(priority) {}

  // Whether the operator has exclusive placement, whose rules select the pods of its other jobs too.
  bool may_be_exclusive() const { return is_job_set() || is_leader_worker_set(); }
  // The labels that all the pods get. The pod set's own JobSet key stands in for those of its Jobs.
  api::Labels of_all() const;
  // Those that differ from pod to pod.
  api::Labels of_pod(std::int32_t rank) const;
  // Adds the affinity by which the operator gives each Job, group or subgroup a topology domain to itself.
  void add_exclusive_terms(api::PodRules& rules) const;
  // Equal for an equal `subject` within this Workload.
  Name guess(std::string_view subject) const;

 private:
  bool is_job_set() const;
  bool is_leader_worker_set() const;
  api::Labels of_child_job(std::int32_t index) const;
  // Empty for a pod that is in no subgroup of its LeaderWorkerSet's group.
  std::optional<std::int32_t> subgroup_of(std::int32_t worker_index) const;

  const api::Workload& workload_;
  const api::PodSet& pod_set_;
  const api::PodSetInfo& info_;
  std::int32_t priority_;
};

}  // namespace berth::scheduler
