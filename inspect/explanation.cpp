#include "inspect/explanation.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "inspect/survey.h"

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

// A stored message stands for another Workload by its UID, as Kueue's do. A user knows it by its job's name.
std::string with_names_for_uids(std::string text, Survey& survey, const Viewer& viewer) {
  constexpr std::string_view opening = "a workload (UID: ";
  const std::size_t begin = text.find(opening);
  const std::size_t end = text.find(')', begin);
  if (end == std::string::npos) return text;
  const std::string_view uids = std::string_view(text).substr(begin + opening.size());
  return text.replace(begin, end + 1 - begin, describe_uid(uids.substr(0, uids.find_first_of(",)")), survey, viewer));
}

void name_preemptors(Explanation& out, Survey& survey, const Viewer& viewer) {
  for (std::string& remark : out.remarks) remark = with_names_for_uids(std::move(remark), survey, viewer);
  const std::string message = with_names_for_uids(out.verdict.message, survey, viewer);
  if (message != out.verdict.message) out.verdict = {out.verdict.state, message};
}

}  // namespace

Explanation explain(Survey& survey, const Subject& subject, const Viewer& viewer) {
  Explanation out{.object_name = subject.object_name, .submitted = subject.submitted, .remarks = subject.remarks};
  if (subject.verdict) {
    out.verdict = *subject.verdict;
    return out;
  }
  if (!subject.workloads.empty()) {
    if (subject.workloads.size() > 1) out.remarks.push_back(describe_choice(subject));
    explain_workload(survey, most_telling(subject, survey.settled().queues), viewer, out);
  }
  if (speaks_for_itself(subject, out.verdict.state)) explain_pod(survey, subject.pod, viewer, out);
  name_preemptors(out, survey, viewer);
  return out;
}

std::string describe_uid(const Name& uid, Survey& survey, const Viewer& viewer) {
  const cache::WorkloadInfo* entry = survey.settled().queues.find_by_uid(uid);
  if (entry == nullptr)
    return survey.cluster().workloads_only_in.empty() ? "a Workload that is gone"
                                                      : "a Workload that is gone, or of another namespace";
  const ObjectName name = viewer.read(object_name_of(*entry->workload));
  return name.is_hidden() ? "a Workload of another namespace" : fmt::format("{} {}", name.kind, name.key.string());
}

std::vector<Explanation::ReportedVictim> victims_of(const Name& uid, Survey& survey, const Viewer& viewer) {
  std::vector<Explanation::ReportedVictim> victims;
  for (const WorkloadPtr& workload : survey.cluster().workloads) {
    const cache::WorkloadInfo& entry = *survey.settled().queues.find(workload->meta.key);
    const auto add = [&](const Name& reason, bool evicted) {
      victims.push_back({viewer.read(object_name_of(*workload)), entry.accounting.cluster_queue, workload->priority,
                         reason, evicted});
    };
    if (const auto& chosen = entry.preemption) {
      if (chosen->reservation.empty() &&
          (chosen->preemptor ? chosen->preemptor->meta : chosen->preempting_pod->meta).uid == uid)
        add(chosen->reason, false);
    } else if (entry.accounting.holds_quota() && api::preemptor_uid(*workload) == uid) {
      add(workload->status.conditions.find(api::condition::preempted)->reason, true);
    }
  }
  for (const scheduler::PodEviction& eviction : survey.dry_run().decisions().evictions) {
    if (eviction.preemptor.uid == uid)
      victims.push_back({.object_name = viewer.read(ObjectName{"Pod", eviction.victim->meta.key}),
                         .priority = eviction.victim->priority});
  }
  // The hidden ones come last, in an order that says nothing of their names.
  std::ranges::sort(victims, {}, [](const Explanation::ReportedVictim& each) {
    return std::tuple(each.object_name.is_hidden(), each.object_name.key, each.cluster_queue, each.priority);
  });
  return victims;
}

}  // namespace berth::inspect
