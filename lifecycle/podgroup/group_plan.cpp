#include "lifecycle/podgroup/group_plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/keys.h"

namespace berth::lifecycle {
namespace {

using namespace std::chrono_literals;
using api::GatedPod;
using MemberState = GroupPod::State;

// A group's pods and their parent arrive one by one, so an incomplete group gets no warning for this long.
constexpr auto arrival_patience = 3s;

// Quota that another job frees changes no object of the group's.
constexpr auto regrowth_interval = 2s;

const Name cannot_compose = "ErrWorkloadCompose";

// Why started pods must stop.
struct StopReason {
  Name reason;
  Name message;
};

class GroupPlanner {
 public:
  explicit GroupPlanner(const GroupInputs& inputs) : in_(inputs), workload_(inputs.workload), pods_(inputs) {}

  GroupPlan run() && {
    for (const GroupPod& member : pods_.members()) {
      if (member.state == MemberState::Leaving) reached(given_up_at(*member.pod));
    }
    if (!has_own_workload(in_)) {
      without_workload();
      return std::move(out_);
    }
    out_.report = report_on(in_, pods_);
    if (workload_->status.is_finished()) {
      after_finish();
    } else if (workload_->meta.deleted) {
      after_deletion();
    } else {
      proceed();
    }
    return std::move(out_);
  }

 private:
  bool reached(Time deadline) {
    if (deadline > in_.now && deadline != Time::max()) out_.due = std::min(deadline, out_.due.value_or(deadline));
    return deadline <= in_.now;
  }

  void warn(const Name& reason, std::string message, GatedPodPtr pod = nullptr) {
    if (!out_.warning) out_.warning = {reason, std::move(message), std::move(pod)};
  }

  // Warns only once no pod has arrived for `arrival_patience`.
  void warn_in_time(const Name& reason, std::string message) {
    Time last{};
    for (const GroupPod& member : pods_.members()) last = std::max(last, member.pod->meta.created);
    if (pods_.has(MemberState::Gated) && reached(last + arrival_patience)) warn(reason, std::move(message));
  }

  bool is_prebuilt() const {
    return in_.kind != GroupKind::Set && std::ranges::any_of(pods_.members(), [](const GroupPod& member) {
             return !member.pod->prebuilt_workload.empty();
           });
  }
  bool is_running() const { return pods_.has(MemberState::Started) || pods_.has(MemberState::Leaving); }
  bool is_reserving() const { return workload_->status.reservation() != nullptr; }
  bool has_parent() const { return in_.parent != nullptr && !in_.parent->meta.deleted; }
  // A LeaderWorkerSet's group beyond `replicas` is wanted while it has pods: in a rolling update, or until it is
  // removed.
  bool is_wanted() const { return in_.index < in_.parent->groups || is_running() || pods_.has(MemberState::Gated); }
  bool is_scaled_to_zero() const {
    return has_parent() && in_.parent->roles.size() == 1 && in_.parent->roles.front().count == 0;
  }

  // Actions on single pods.

  void start(const GroupPod& member, const PodSetMembers& role) {
    out_.pod_actions.push_back({.kind = PodAction::Verb::Start, .pod = member.pod, .subject = role.pod_set->name});
  }

  void stop(const GroupPod& member, const StopReason& stop_reason) {
    if (member.pod->is_termination_target || !member.refusal.empty()) {
      out_.pod_actions.push_back({.kind = PodAction::Verb::Delete, .pod = member.pod});
    } else {
      out_.pod_actions.push_back(
          {PodAction::Verb::MarkTerminationTarget, member.pod, stop_reason.reason, stop_reason.message});
    }
  }

  void discard(const GroupPod& member) {
    out_.pod_actions.push_back({PodAction::Verb::Delete, member.pod, "ExcessPodDeleted", "Excess pod deleted"});
  }

  void record_success(const GroupPod& member) {
    if (member.pod->stop != GatedPod::Stop::RecalledUntold || out_.report->ending) return;
    out_.pod_actions.push_back(
        {PodAction::Verb::RecordSuccess, member.pod, "Succeeded", "The pod succeeded before it was deleted"});
  }

  void release(const GroupPod& member) {
    if (!member.pod->meta.has_finalizer(api::pod_finalizer)) return;
    out_.pod_actions.push_back({.kind = PodAction::Verb::Release, .pod = member.pod});
  }

  // Stops a started pod that the Workload does not count, and removes the finalizer of such a pod that has ended.
  void dismiss(const GroupPod& member, const StopReason& stop_reason) {
    if (member.state == MemberState::Started) {
      stop(member, stop_reason);
    } else if (member.state != MemberState::Gated) {
      release(member);
    }
  }

  // The group has no Workload of its own.

  void without_workload() {
    for (const GroupPod& member : pods_.members()) {
      const bool managed = in_.catalog.namespace_matches(in_.config.managed_namespaces, member.pod->meta.key.ns);
      if (managed || member.state != MemberState::Started) {
        dismiss(member, {"NoMatchingWorkload", "The pod has no Workload"});
      } else {
        release(member);
      }
    }
    const bool wants_one = in_.kind == GroupKind::Set && has_parent() ? is_wanted() : pods_.has(MemberState::Gated);
    // Pods of an earlier run would otherwise use resources that no quota is charged for.
    if (!wants_one || is_scaled_to_zero() || is_running()) return;
    if (workload_ != nullptr) return handle_foreign_workload();
    if (is_prebuilt()) {
      return warn_in_time(api::reason::pending,
                          fmt::format("The prebuilt Workload {} doesn't exist", in_.workload_name.str()));
    }
    if (in_.kind == GroupKind::Set && !has_parent()) return warn_of_missing_parent();
    create_workload();
  }

  void handle_foreign_workload() {
    if (in_.kind == GroupKind::Lone && is_prebuilt() && !workload_->meta.controller && !workload_->group) {
      if (!workload_->meta.deleted) out_.action = group_action::AdoptGroupWorkload{{pods_.members().front().pod}};
      return;
    }
    constexpr auto as_in_kueue =
        R"(A Workload named "{}" already exists but is not a pod group workload; this pod group cannot be admitted)";
    warn("WorkloadNameConflict", in_.kind == GroupKind::Plain && !workload_->group
                                     ? fmt::format(as_in_kueue, in_.workload_name.str())
                                     : fmt::format("Workload {} belongs to another job", in_.workload_name.str()));
  }

  void warn_of_missing_parent() {
    const GatedPod& pod = *pods_.members().front().pod;
    if (!pod.problem.empty()) return warn(cannot_compose, pod.problem.string());
    const std::string_view kind = pod.parent->kind.name;
    warn_in_time(api::reason::pending,
                 in_.config.has_framework(pod.parent->framework)
                     ? fmt::format("The pod is gated for a {}, but belongs to none that is queued", kind)
                     : fmt::format("The pod is gated for a {}, but integrations.frameworks lacks {}", kind,
                                   pod.parent->framework));
  }

  void create_workload() {
    auto desired = desired_workload_of(in_, pods_);
    if (!desired && desired.error().incomplete) return warn_in_time(cannot_compose, desired.error().message);
    if (!desired) return warn(cannot_compose, desired.error().message);
    auto priority = priority_of(desired->labels, desired->pod_priority_class, in_.catalog);
    if (priority) {
      out_.action = group_action::CreateGroupWorkload{std::move(*desired), std::move(*priority)};
    } else {
      out_.warning = {.reason = api::reason::pending, .message = priority.error(), .lacks_priority_class = true};
    }
  }

  // The Workload has finished or is deleted.

  void after_finish() {
    bool has_newcomer = false;
    for (const GroupPod& member : pods_.members()) {
      has_newcomer |= member.state == MemberState::Gated && !member.owner;
      if (member.state == MemberState::Started) {
        stop(member, {"NotAdmitted", "The pod's Workload has finished"});
      } else if (member.state != MemberState::Gated || member.owner) {
        release(member);
      }
    }
    // A finished Workload must go if new pods need its name, or they would stay gated for ever.
    const bool reused = in_.kind == GroupKind::Set ? has_parent() : has_newcomer && !is_prebuilt();
    if (workload_->meta.deleted) return;
    if (reused && (in_.kind == GroupKind::Set || has_full_group_of_newcomers())) {
      out_.action = job_action::DeleteWorkload{};
    } else if (pods_.has(MemberState::Gated)) {
      const Name why = workload_->status.conditions.find(api::condition::finished)->message;
      warn_in_time(api::reason::pending,
                   fmt::format("Workload {} has finished: {}", in_.workload_name.str(), why.str()));
    }
  }

  bool has_full_group_of_newcomers() const {
    const auto is_gated_owner = [](const GroupPod& member) {
      return member.state == MemberState::Gated && member.owner;
    };
    return std::ranges::none_of(pods_.members(), is_gated_owner) && desired_workload_of(in_, pods_).has_value();
  }

  // Deleting the Workload deletes the pods that it was made from.
  void after_deletion() {
    for (const GroupPod& member : pods_.members()) {
      if (!member.pod->meta.deleted && (member.owner || member.state == MemberState::Started)) {
        stop(member, {"WorkloadDeleted", "The pod's Workload is deleted"});
        out_.report->stopped = false;
      } else if (member.state != MemberState::Gated) {
        release(member);
      }
    }
  }

  // The Workload is neither finished nor deleted.

  void proceed() {
    stop_reason_ = reason_to_stop();
    if (in_.kind == GroupKind::Set) {
      follow_parent();
    } else if (!out_.report->ending) {
      follow_pods();
    }
    hold_if_refused();
    for (const UnmatchedPod& unmatched : pods_.unmatched()) handle_unmatched(unmatched);
    if (const Name* flavor =
            stop_reason_ || !pods_.has(MemberState::Gated) ? nullptr : missing_flavor(*workload_, in_.catalog)) {
      warn(api::reason::pending, fmt::format("ResourceFlavor {} doesn't exist", flavor->str()));
      awaits_update_ = true;
    }
    const bool adopting = in_.kind == GroupKind::Plain && !out_.report->ending && adopt_newcomers();
    for (const PodSetMembers& role : pods_.roles()) {
      start_or_stop_pods(role);
      // Finalizers stay until the new pods are owners: the garbage collector deletes a Workload whose last owner has
      // gone.
      if (!adopting) release_former(role);
    }
    if (out_.report->lacks_pods == true && !is_reserving()) warn_of_vacancies();
  }

  std::optional<StopReason> reason_to_stop() const {
    if (const api::Condition* evicted = workload_->status.conditions.if_true(api::condition::evicted)) {
      return StopReason{fmt::format("WorkloadEvictedDueTo{}", evicted->reason.str()), evicted->message};
    }
    if (lets_pods_run(*workload_)) return std::nullopt;
    return StopReason{"NotAdmitted", "The pod's Workload is not admitted"};
  }

  void follow_parent() {
    if (!has_parent()) {
      awaits_update_ = true;
    } else if (is_scaled_to_zero()) {
      hold("StatefulSet scaled to zero; workload on hold");
    } else if (in_.parent->problem.empty() && !is_wanted()) {
      out_.action = job_action::DeleteWorkload{};
    } else {
      follow(desired_workload_of(in_, pods_));
      if (pods_to_regrow(in_) > 0) await_regrowth();
    }
  }

  void await_regrowth() {
    reached(in_.now + regrowth_interval);
    if (awaits_update_) return;
    out_.regrows_to = workload_->needed(workload_->pod_sets.front()) + pods_to_regrow(in_);
    warn_in_time(api::reason::pending,
                 fmt::format("Workload {} gave quota back when the StatefulSet shrank. The new pods stay gated until "
                             "room and quota for {} more are free",
                             in_.workload_name.str(), pods_to_regrow(in_)));
  }

  // After a pod has started, pods are checked against the Workload, which is no longer rebuilt from them.
  void follow_pods() {
    if (!is_prebuilt() && !is_running() && !pods_.has(MemberState::Done)) {
      const auto desired = desired_workload_of(in_, pods_);
      if (desired || !desired.error().incomplete) return follow(desired);
    }
    const auto members = pods_.members();
    const auto first = std::ranges::find_if(members, [](const GroupPod& member) {
      return member.state == MemberState::Started || member.state == MemberState::Gated;
    });
    if (first != members.end()) relabel(first->pod->meta.labels, first->pod->gated_by);
  }

  void follow(const std::expected<DesiredWorkload, GroupError>& desired) {
    if (!desired) {
      warn(cannot_compose, desired.error().message);
      return requeue(desired.error().message);
    }
    const Drift drift = drift_from(*desired, in_);
    if (!is_reserving()) {
      if (drift == Drift::None) return relabel(desired->labels, desired->gated_by);
      // The reclaimable pods were counted for the old size. Wait until the group's report has withdrawn them.
      if (workload_->status.reclaimable.empty()) out_.action = group_action::ReshapeGroupWorkload{*desired};
      awaits_update_ = true;
    } else if (drift == Drift::Shape || desired->labels.get(api::label::queue_name) != workload_->queue) {
      requeue("The pods or their queue have changed since quota was reserved");
    } else if (drift == Drift::Extent && !is_running()) {
      requeue("The number of pods or their time limit has changed since quota was reserved");
    } else {
      relabel(desired->labels, desired->gated_by);
    }
  }

  // Puts the Workload on hold, which frees its quota, once no pod runs.
  void hold(std::string why) {
    awaits_update_ = true;
    if (!is_running()) out_.report->on_hold = std::move(why);
  }

  void hold_if_refused() {
    if (is_running()) return;
    for (const GroupPod& member : pods_.members()) {
      if (member.state != MemberState::Gated || member.refusal.empty()) continue;
      return hold(fmt::format("Could not start pod {}: {}", member.pod->meta.key.name.str(), member.refusal.str()));
    }
  }

  void requeue(const std::string& why) {
    if (!stop_reason_) stop_reason_ = {"NoMatchingWorkload", why};
    hold(why);
  }

  void relabel(const api::Labels& labels, const Name& gated_by) {
    JobAction wanted = lifecycle::relabel({labels, gated_by, is_prebuilt()}, *workload_, in_.catalog);
    if (auto* change = std::get_if<job_action::RelabelWorkload>(&wanted)) out_.action = std::move(*change);
    if (auto* missing = std::get_if<job_action::Wait>(&wanted)) warn(api::reason::pending, std::move(missing->why));
  }

  void handle_unmatched(const UnmatchedPod& unmatched) {
    const GroupPod& member = *unmatched.member;
    dismiss(member, {"NoMatchingWorkload", unmatched.why});
    if (member.state != MemberState::Gated || awaits_update_) return;
    const auto is_full = [](const PodSetMembers& role) { return std::ssize(role.placed) >= role.pod_set->count; };
    if (in_.kind == GroupKind::Plain && std::ranges::all_of(pods_.roles(), is_full)) return discard(member);
    warn(cannot_compose,
         fmt::format("Pod {} does not fit Workload {}: {}", member.pod->meta.key.name.str(), in_.workload_name.str(),
                     unmatched.why),
         member.pod);
  }

  bool adopt_newcomers() {
    std::vector<GatedPodPtr> owners;
    bool any_new = false;
    for (const PodSetMembers& role : pods_.roles()) {
      for (const GroupPod* member : role.placed) any_new |= !member->owner;
    }
    if (!any_new) return false;
    for (const PodSetMembers& role : pods_.roles()) {
      for (const GroupPod* member : role.placed) owners.push_back(member->pod);
    }
    for (const GroupPod& member : pods_.members()) {
      if (member.owner && !member.has_a_place()) owners.push_back(member.pod);
    }
    out_.action = group_action::AdoptGroupWorkload{std::move(owners)};
    return true;
  }

  void start_or_stop_pods(const PodSetMembers& role) {
    std::int32_t free =
        role.pod_set->count - role.done - role.count(MemberState::Started) - role.count(MemberState::Leaving);
    for (const GroupPod* member : role.placed) {
      if (member->state == MemberState::Done) record_success(*member);
      if (member->state == MemberState::Started) keep_or_stop(*member, role);
      if (member->state == MemberState::Gated && may_start(*member) && free-- > 0) start(*member, role);
    }
    for (const GroupPod* member : role.surplus) {
      if (in_.kind == GroupKind::Set && member->state == MemberState::Gated) {
        if (!awaits_update_ && !out_.regrows_to) warn_of_growth(role);
      } else if (member->state == MemberState::Started || !awaits_update_) {
        discard(*member);
      }
    }
  }

  bool may_start(const GroupPod& member) const {
    return !stop_reason_ && workload_->active && !awaits_update_ && !out_.report->ending &&
           (member.owner || in_.kind == GroupKind::Set);
  }

  void keep_or_stop(const GroupPod& member, const PodSetMembers& role) {
    const GatedPod& pod = *member.pod;
    if (stop_reason_ || pod.is_termination_target) return stop(member, stop_reason_.value_or(StopReason{}));
    // The write that removes the gate may or may not have been stored, so it is sent again.
    if (pod.gated) return start(member, role);
    if (pod.workload != in_.workload_name && pod.scheduler_name == in_.config.scheduler.name) {
      stop(member,
           {"NotAdmitted", "The pod's gate was removed without the node selectors and labels that its admission adds"});
    }
  }

  void warn_of_growth(const PodSetMembers& role) {
    warn(
        api::reason::pending,
        fmt::format("Workload {} has room for {} pods in pod set {}, so any more stay gated. To change its size, scale "
                    "it to 0 first",
                    in_.workload_name.str(), role.pod_set->count, role.pod_set->name.str()));
  }

  void warn_of_vacancies() {
    if (out_.report->ending) return;
    warn(api::reason::pending,
         fmt::format("Workload {} is not queued until its missing pods are replaced", in_.workload_name.str()));
  }

  // Finalizers. A pod keeps its finalizer only while the group would lose its Workload or its count if the pod
  // vanished.

  void release_former(const PodSetMembers& role) {
    std::ptrdiff_t vacancies = role.pod_set->count - std::ssize(role.placed);
    for (const GroupPod* member : role.former) {
      if (!awaits_replacement(*member) || vacancies-- <= 0) release(*member);
    }
  }

  bool awaits_replacement(const GroupPod& member) {
    if (!member.owner) return false;
    const GatedPod& pod = *member.pod;
    if (!pod.meta.deleted) return true;
    if (in_.kind == GroupKind::Lone || !pod.is_termination_target) return false;
    return !reached(kept_until(pod, *workload_));
  }

  const GroupInputs& in_;
  const api::Workload* workload_;
  GroupPods pods_;
  std::optional<StopReason> stop_reason_;
  // The Workload, or something that it depends on, is about to change, so no gated pod is started or deleted for now.
  bool awaits_update_ = false;
  GroupPlan out_;
};

}  // namespace

GroupPlan plan_group(const GroupInputs& inputs) { return GroupPlanner(inputs).run(); }

}  // namespace berth::lifecycle
