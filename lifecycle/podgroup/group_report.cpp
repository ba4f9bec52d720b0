#include "lifecycle/podgroup/group_report.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/keys.h"
#include "scheduler/gangs/planned_pods.h"

namespace berth::lifecycle {
namespace {

using api::Ending;
using api::GatedPod;
using MemberState = GroupPod::State;

// 0 unless the group is a StatefulSet whose Workload holds quota.
std::int32_t replicas_under_reservation(const GroupInputs& in) {
  if (in.parent == nullptr || in.parent->type != &api::parent_type::stateful_set || in.parent->roles.empty()) return 0;
  const bool reserves = has_own_workload(in) && in.workload->status.reservation() != nullptr;
  return reserves && in.workload->pod_sets.size() == 1 ? in.parent->roles.front().count : 0;
}

class GroupReporter {
 public:
  GroupReporter(const GroupInputs& inputs, const GroupPods& group_pods)
      : in_(inputs), workload_(*inputs.workload), pods_(group_pods) {}

  JobReport report() const {
    JobReport report{.stopped = !pods_.has(MemberState::Started), .pods_ready = pods_ready()};
    if (in_.kind == GroupKind::Lone) {
      report.ending = ending_of_lone_pod();
      report.single_use = !pods_.has(MemberState::Gated);
      return report;
    }
    report.stopped &= !pods_.has(MemberState::Leaving);
    if (in_.kind == GroupKind::Set) {
      if (!report.pods_ready) report.startup = startup_of_set();
      if (const std::int32_t spare = scaled_away(); spare > 0) report.reclaimable[api::pod_set_name::main] = spare;
      const bool parent_gone = in_.parent == nullptr ? in_.parents_listed : in_.parent->meta.deleted.has_value();
      if (parent_gone && report.stopped) report.ending = {"OwnerNotFound", "The Workload's owner is deleted"};
      return report;
    }
    report.ending = ending_of_plain_group();
    report.lacks_pods = lacks_pods();
    for (const PodSetMembers& role : pods_.roles()) {
      const std::int32_t done = std::min(role.count(MemberState::Done), role.pod_set->count);
      if (done > 0 && in_.config.features.reclaimable_pods) report.reclaimable[role.pod_set->name] = done;
    }
    return report;
  }

 private:
  bool pods_ready() const {
    const auto is_ready = [](const GroupPod* member) {
      return member->state == MemberState::Done || member->pod->ready;
    };
    return std::ranges::all_of(pods_.roles(), [&](const PodSetMembers& role) {
      return std::ranges::count_if(role.placed, is_ready) + role.done - role.count(MemberState::Done) >=
             expected_in(role);
    });
  }

  // How many pods must be ready. A parent that was scaled down keeps its Workload, and a deleted parent replaces no
  // pod.
  std::int32_t expected_in(const PodSetMembers& role) const {
    if (in_.kind != GroupKind::Set) return role.pod_set->count - failed_for_good(role);
    if (in_.parent == nullptr) return role.count(MemberState::Started);
    const auto wanted = std::ranges::find(in_.parent->roles, role.pod_set->name, &api::PodParent::ParentPodSet::name);
    if (wanted == in_.parent->roles.end()) return role.pod_set->count;
    return std::min(role.pod_set->count, role.done + wanted->count);
  }

  // The replicas that a StatefulSet no longer wants, and whose pods have gone. At 0 it is put on hold instead.
  std::int32_t scaled_away() const {
    const std::int32_t wanted = replicas_under_reservation(in_);
    if (wanted == 0 || !in_.config.features.reclaimable_pods) return 0;
    const PodSetMembers& role = pods_.roles().front();
    const auto live = static_cast<std::int32_t>(role.placed.size()) + role.count(MemberState::Leaving);
    return role.pod_set->count - std::max(wanted, live);
  }

  bool is_last_try() const {
    return !pods_.is_serving() && std::ranges::any_of(pods_.members(), [](const GroupPod& each) {
      return each.owner && !each.pod->retriable;
    });
  }

  std::int32_t failed_for_good(const PodSetMembers& role) const {
    if (role.former.empty() || !is_last_try()) return 0;
    const auto has_failed = [](const GroupPod* member) { return member->owner && member->pod->has_ended(); };
    const std::ptrdiff_t vacancies = role.pod_set->count - std::ssize(role.placed);
    return static_cast<std::int32_t>(std::min(std::ranges::count_if(role.former, has_failed), vacancies));
  }

  // A StatefulSet or LeaderWorkerSet may make its pods, or replace them in an update, one after another.
  api::Startup startup_of_set() const {
    api::Startup startup;
    std::optional<Time> oldest_unready;
    for (const GroupPod& member : pods_.members()) {
      if (!member.has_a_place()) continue;
      const Time created = member.pod->meta.created;
      startup.turn_began = std::max(created, startup.turn_began.value_or(created));
      if (member.pod->ready) ++startup.turns;
      if (!member.pod->ready) oldest_unready = std::min(created, oldest_unready.value_or(created));
    }
    if (oldest_unready) startup.turn_began = oldest_unready;
    return startup;
  }

  bool lacks_pods() const {
    const bool fast =
        std::ranges::any_of(pods_.members(), [](const GroupPod& each) { return each.pod->fast_admission; });
    return std::ranges::any_of(pods_.roles(), [&](const PodSetMembers& role) {
      const std::int32_t to_run = role.pod_set->count - role.done;
      return role.count(MemberState::Started) + role.count(MemberState::Gated) < (fast ? std::min(to_run, 1) : to_run);
    });
  }

  std::optional<Ending> ending_of_lone_pod() const {
    // The eviction is completed first, so that the Workload says why its pod was deleted.
    if (workload_.status.is_evicted() && workload_.status.reservation() != nullptr) return std::nullopt;
    Ending deleted{"OwnerNotFound", "The Workload's pod is deleted"};
    if (pods_.members().empty()) return deleted;
    const GroupPod& member = pods_.members().front();
    const GatedPod& pod = *member.pod;
    if (member.state == MemberState::Done) return Ending{"Succeeded", pod.message.string()};
    if (pod.meta.deleted) return deleted;
    if (pod.has_ended()) return Ending{"Failed", pod.message.string()};
    if (!pod.prebuilt_workload.empty() && !pods_.unmatched().empty()) {
      return Ending{"OutOfSync", "The pod does not fit its prebuilt Workload: " + pods_.unmatched().front().why};
    }
    return failure_to_start();
  }

  std::optional<Ending> ending_of_plain_group() const {
    std::int64_t done = 0;
    std::int64_t all = 0;
    for (const PodSetMembers& role : pods_.roles()) {
      done += std::min(role.done, role.pod_set->count);
      all += role.pod_set->count;
    }
    const bool over =
        !pods_.has(MemberState::Started) && !pods_.has(MemberState::Gated) && !pods_.has(MemberState::Leaving);
    if ((!pods_.is_serving() && done == all) || (over && is_last_try())) {
      // As in Kueue, the reason is the same if some pods failed.
      return Ending{"Succeeded", fmt::format("Pods succeeded: {}/{}.", done, all)};
    }
    if (over && is_abandoned()) return Ending{"OwnerNotFound", "The Workload's pods are deleted"};
    return failure_to_start();
  }

  // Whether all owners of the Workload are gone for good. A prebuilt Workload has no owner until its first pod comes.
  bool is_abandoned() const {
    return !workload_.group->owners.empty() && std::ranges::none_of(pods_.members(), [&](const GroupPod& member) {
      const GatedPod& pod = *member.pod;
      return member.owner && (!pod.meta.deleted || (pod.is_termination_target && in_.now < kept_until(pod, workload_)));
    });
  }

  // Tries the admission on one gated pod of each pod set, and only before any pod has started.
  std::optional<Ending> failure_to_start() const {
    if (!lets_pods_run(workload_) || pods_.has(MemberState::Started)) return std::nullopt;
    for (const PodSetMembers& role : pods_.roles()) {
      const auto gated = std::ranges::find(role.placed, MemberState::Gated, &GroupPod::state);
      if (gated == role.placed.end()) continue;
      auto form = started_form(*(*gated)->pod, role.pod_set->name, workload_, in_.catalog);
      if (!form) return Ending{"FailedToStart", std::move(form.error())};
    }
    return std::nullopt;
  }

  const GroupInputs& in_;
  const api::Workload& workload_;
  const GroupPods& pods_;
};

// As in Kueue, the assignment is found by position if none has the pod set's name.
std::optional<api::PodSetAssignment> assignment_of(const Name& pod_set, const api::Workload& workload) {
  const api::Admission& admission = *workload.status.reservation();
  if (const api::PodSetAssignment* named = admission.find(pod_set)) return *named;
  const auto position = std::ranges::find(workload.pod_sets, pod_set, &api::PodSet::name) - workload.pod_sets.begin();
  if (position >= std::ssize(admission.pod_sets)) return std::nullopt;
  api::PodSetAssignment assignment = admission.pod_sets[static_cast<std::size_t>(position)];
  assignment.name = pod_set;
  return assignment;
}

// Adds the labels and annotations by which Kueue recognises the pods of a StatefulSet or LeaderWorkerSet. Berth does
// not need them, but after a return to Kueue they could not be added to a pod that has started.
void mark_for_kueue(api::PodSetInfo& pod, const Name& pod_set, const api::Workload& workload) {
  namespace annotation = api::annotation;
  std::int64_t size = 0;
  for (const api::PodSet& each : workload.pod_sets) size += each.count;
  pod.annotations[api::label::group_name] = workload.meta.key.name;
  pod.annotations[api::label::prebuilt_workload] = workload.meta.key.name;
  pod.annotations[annotation::group_size] = std::to_string(size);
  pod.annotations[annotation::role] = pod_set;
  pod.annotations[annotation::serving] = "true";
  if (workload.pod_sets.size() == 1) pod.annotations[annotation::fast_admission] = "true";
  const auto label = [&](const Name& key, const Name& value) {
    if (!value.empty() && api::is_label_value(value.str())) pod.labels[key] = value;
  };
  label(api::label::queue_name, workload.queue);
  if (workload.priority_class && workload.priority_class->for_workloads)
    label(api::label::priority_class, workload.priority_class->name);
}

}  // namespace

JobReport report_on(const GroupInputs& inputs, const GroupPods& group_pods) {
  return GroupReporter(inputs, group_pods).report();
}

std::int32_t pods_to_regrow(const GroupInputs& inputs) {
  const std::int32_t wanted = replicas_under_reservation(inputs);
  if (wanted == 0) return 0;
  const api::PodSet& pod_set = inputs.workload->pod_sets.front();
  return std::max(0, std::min(wanted, pod_set.count) - inputs.workload->needed(pod_set));
}

Time kept_until(const GatedPod& deleted, const api::Workload& workload) {
  return workload.active ? deleted.meta.deleted.value() + replacement_patience : Time::max();
}

bool lets_pods_run(const api::Workload& workload) {
  const api::WorkloadStatus& status = workload.status;
  return status.is_admitted() && status.reservation() != nullptr && !status.is_evicted() && !status.is_finished() &&
         !workload.meta.deleted;
}

const Name* missing_flavor(const api::Workload& workload, const cache::QueueCatalog& catalog) {
  for (const api::PodSetAssignment& assignment : workload.status.reservation()->pod_sets) {
    for (const auto& [resource, flavor] : assignment.flavors) {
      if (catalog.flavors.named(flavor) == nullptr) return &flavor;
    }
  }
  return nullptr;
}

std::expected<api::PodSetInfo, std::string> started_form(const GatedPod& pod, const Name& pod_set,
                                                         const api::Workload& workload,
                                                         const cache::QueueCatalog& catalog) {
  const std::optional<api::PodSetAssignment> assignment = assignment_of(pod_set, workload);
  if (!assignment) return std::unexpected(fmt::format("The admission lacks pod set {}", pod_set.str()));
  api::PodSetInfo base = pod.info;
  // The admission may call for the topology gate, but a gate cannot be added to a pod that lacks it.
  const bool has_topology_gate = std::erase(base.scheduling_gates, api::topology_gate) > 0;
  std::erase(base.scheduling_gates, api::admission_gate);
  auto form = scheduler::merge_admission(std::move(base), workload, workload.status.reservation()->cluster_queue,
                                         *assignment, catalog);
  if (form && !has_topology_gate) std::erase(form->scheduling_gates, api::topology_gate);
  if (form && pod.is_of_a_set()) mark_for_kueue(*form, pod_set, workload);
  return form;
}

}  // namespace berth::lifecycle
