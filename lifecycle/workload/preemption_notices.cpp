#include "lifecycle/workload/preemption_notices.h"

#include <fmt/core.h>

#include "api/keys.h"

namespace berth::lifecycle {
namespace {

std::string_view cause_of(const cache::Preemption& preemption) {
  if (preemption.reason == api::preempted::opportunistic) return "the victim being opportunistic";
  if (preemption.reason == api::preempted::moved) return "a move of the victim to other nodes, with its quota";
  if (preemption.reason == api::preempted::in_queue) return "prioritization in the ClusterQueue";
  if (preemption.reason == api::preempted::by_fair_sharing) return "Fair Sharing within the cohort";
  if (preemption.reason == api::preempted::while_borrowing) return "reclamation within the cohort while borrowing";
  return "reclamation within the cohort";
}

// For a reader in `ns`. Names the Workload's job if it has one, since that is the name which its user knows.
std::string describe(const api::Workload& workload, std::string_view queue_path, const Name& ns) {
  const auto& owner = workload.meta.controller;
  const api::ObjectKey key{workload.meta.key.ns, owner ? owner->name : workload.meta.key.name};
  return fmt::format("{} (priority {}, ClusterQueue {})",
                     api::mention(owner ? owner->kind.str() : api::Workload::kind.name, key, ns), workload.priority,
                     queue_path.substr(queue_path.rfind('/') + 1));
}

// For a preemption that no Workload made.
std::string describe(const cache::Preemption& preemption, const api::Workload& victim) {
  if (!preemption.preempting_pod)
    return fmt::format("Reservation {}, which keeps its nodes", preemption.reservation.str());
  const api::Pod& pod = *preemption.preempting_pod;
  return fmt::format("{} (priority {}), which belongs to no queue",
                     api::mention("pod", pod.meta.key, victim.meta.key.ns), pod.priority);
}

}  // namespace

std::string preemption_message(const api::Workload& victim, const cache::Preemption& preemption) {
  if (!preemption.preemptor) return fmt::format("Preempted to accommodate {}", describe(preemption, victim));
  const api::ObjectMeta& preemptor = preemption.preemptor->meta;
  const Name job = preemptor.labels.get(api::label::job_uid);
  return fmt::format(
      "Preempted to accommodate a workload (UID: {}, JobUID: {}) due to {}; preemptor path: {}; preemptee path: {}",
      preemptor.uid.str(), job.empty() ? "UNKNOWN" : job.str(), cause_of(preemption), preemption.preemptor_path,
      preemption.victim_path);
}

std::vector<Notice> preemption_notices(const api::Workload& victim, const cache::Preemption& preemption) {
  if (!preemption.preemptor) {
    return {{.reason = "Preempted",
             .message = fmt::format("Preempted by {}", describe(preemption, victim)),
             .audience = Notice::Audience::WorkloadAndJob}};
  }
  const std::string preemptor = describe(*preemption.preemptor, preemption.preemptor_path, victim.meta.key.ns);
  return {{.reason = "Preempted",
           .message = fmt::format("Preempted by {} due to {}", preemptor, cause_of(preemption)),
           .audience = Notice::Audience::WorkloadAndJob},
          {.reason = "PreemptedWorkload",
           .message = fmt::format("Preempted {} due to {}",
                                  describe(victim, preemption.victim_path, preemption.preemptor->meta.key.ns),
                                  cause_of(preemption)),
           .audience = Notice::Audience::Job,
           .for_preemptor = true},
          // This message is the same for every victim in one ClusterQueue, so that many events make one series.
          {.reason = "PreemptedWorkload",
           .message = fmt::format("Preempted a Workload in {} due to {}", preemption.victim_path, cause_of(preemption)),
           .for_preemptor = true}};
}

std::vector<Notice> shrink_notices(const api::Workload& victim, std::int32_t pods,
                                   const cache::Preemption& preemption) {
  const std::string sizes = fmt::format("from {} to {} pods", victim.pod_sets.front().count, pods);
  const std::string cause =
      preemption.preemptor
          ? fmt::format("{} due to {}", describe(*preemption.preemptor, preemption.preemptor_path, victim.meta.key.ns),
                        cause_of(preemption))
          : describe(preemption, victim);
  std::vector<Notice> notices{{.reason = "Shrunk",
                               .message = fmt::format("Shrunk {} for {}. It grows back when it can", sizes, cause),
                               .audience = Notice::Audience::WorkloadAndJob}};
  if (!preemption.preemptor) return notices;
  notices.push_back({.reason = "PreemptedWorkload",
                     .message = fmt::format("Shrank {} {} due to {}",
                                            describe(victim, preemption.victim_path, preemption.preemptor->meta.key.ns),
                                            sizes, cause_of(preemption)),
                     .audience = Notice::Audience::WorkloadAndJob,
                     .for_preemptor = true});
  return notices;
}

}  // namespace berth::lifecycle
