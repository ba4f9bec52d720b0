#include "inspect/explanation.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

namespace berth::inspect {
namespace {

using WorkloadPtr = cache::Ptr<api::Workload>;

// The Workload to explain. Among stored Workloads, the oldest that waits, or else that has not finished. Among drafts,
// the last, since all start if the last does.
const api::Workload& most_telling(const Subject& subject, const cache::QueueState& queues) {
  if (!subject.submitted) {
    return **std::ranges::max_element(
        subject.workloads, {}, [&](const WorkloadPtr& each) { return queues.find(each->meta.key)->accounting.order; });
  }
  return **std::ranges::min_element(subject.workloads, {}, [](const WorkloadPtr& each) {
    return std::tuple(!is_waiting(*each), each->status.is_finished(), each->meta.created, each->meta.key);
  });
}

std::string describe_choice(const Subject& subject) {
  const std::size_t all = subject.workloads.size();
  if (!subject.submitted)
    return fmt::format("This object would have {} Workloads. The report is about the last of them.", all);
  const auto waiting =
      std::ranges::count_if(subject.workloads, [](const WorkloadPtr& each) { return is_waiting(*each); });
  if (waiting == 0)
    return fmt::format("This object has {} Workloads, and none waits. The report is about one of them.", all);
  return fmt::format("This object has {} Workloads, with {} waiting. The report is about the oldest that waits.", all,
                     waiting);
}

// Whether to explain the pod itself: it has no Workload, is bound, or its Workload is admitted.
bool speaks_for_itself(const Subject& subject, State of_its_workload) {
  if (!subject.pod) return false;
  return subject.workloads.empty() || !subject.pod->node_name.empty() || of_its_workload == State::Admitted;
}

}  // namespace

Explanation explain(const ClusterSnapshot& cluster, const Subject& subject, std::span<const WorkloadPtr> drafts) {
  Explanation out{.object_name = subject.object_name, .submitted = subject.submitted, .remarks = subject.remarks};
  if (subject.verdict) {
    out.verdict = *subject.verdict;
    return out;
  }
  const auto snapshot = cluster.snapshot(drafts);
  if (!subject.workloads.empty()) {
    if (subject.workloads.size() > 1) out.remarks.push_back(describe_choice(subject));
    std::vector<WorkloadPtr> all = cluster.workloads;
    all.insert(all.end(), drafts.begin(), drafts.end());
    explain_workload(cluster, *snapshot, most_telling(subject, snapshot->queues),
                     pending_by_queue(all, snapshot->queues), out);
  }
  if (speaks_for_itself(subject, out.verdict.state)) explain_pod(cluster, *snapshot, subject.pod, out);
  return out;
}

std::vector<Explanation::ReportedVictim> victims_of(const Name& uid, const ClusterSnapshot& cluster,
                                                    const cache::QueueState& queues,
                                                    std::span<const scheduler::PodEviction> evictions) {
  std::vector<Explanation::ReportedVictim> victims;
  for (const WorkloadPtr& workload : cluster.workloads) {
    const cache::WorkloadInfo& entry = *queues.find(workload->meta.key);
    const auto add = [&](const Name& reason, bool evicted) {
      victims.push_back(
          {object_name_of(*workload), entry.accounting.cluster_queue, workload->priority, reason, evicted});
    };
    if (const auto& chosen = entry.preemption) {
      if ((chosen->preemptor ? chosen->preemptor->meta : chosen->preempting_pod->meta).uid == uid)
        add(chosen->reason, false);
    } else if (entry.accounting.holds_quota() && api::preemptor_uid(*workload) == uid) {
      add(workload->status.conditions.find(api::condition::preempted)->reason, true);
    }
  }
  for (const scheduler::PodEviction& eviction : evictions) {
    if (eviction.preemptor.uid == uid)
      victims.push_back({.object_name = {"Pod", eviction.victim->meta.key}, .priority = eviction.victim->priority});
  }
  std::ranges::sort(victims, {}, [](const Explanation::ReportedVictim& each) { return each.object_name.key; });
  return victims;
}

}  // namespace berth::inspect
