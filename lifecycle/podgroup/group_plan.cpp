#include "lifecycle/podgroup/group_plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/keys.h"

namespace berth::lifecycle {
namespace {

using namespace std::chrono_literals;
using api::GatedPod;
using MemberState = GroupPod::State;

// A group's pods and their parent arrive one by one, which is not worth a warning.
constexpr auto arrival_patience = 3s;

const Name cannot_compose = "ErrWorkloadCompose";

// Why started pods must stop.
struct Veto {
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
      begin();
      return std::move(out_);
    }
    out_.report = report_on(in_, pods_);
    if (workload_->status.is_finished()) {
      wind_up();
    } else if (workload_->meta.deleted) {
      disband();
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

  // Only once no pod has arrived for a while.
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
  // A group beyond `replicas` is there for a rolling update, or has yet to be taken down.
  bool is_wanted() const { return in_.index < in_.parent->groups || is_running() || pods_.has(MemberState::Gated); }
  bool is_scaled_to_zero() const {
    return has_parent() && in_.parent->roles.size() == 1 && in_.parent->roles.front().count == 0;
  }

  // Chores.

  void start(const GroupPod& member, const PodSetMembers& role) {
    out_.pod_actions.push_back({.kind = PodAction::Verb::Start, .pod = member.pod, .subject = role.pod_set->name});
  }

  void stop(const GroupPod& member, const Veto& veto) {
    if (member.pod->is_termination_target || !member.refusal.empty()) {
      out_.pod_actions.push_back({.kind = PodAction::Verb::Delete, .pod = member.pod});
    } else {
      out_.pod_actions.push_back({PodAction::Verb::MarkTerminationTarget, member.pod, veto.reason, veto.message});
    }
  }

  void discard(const GroupPod& member) {
    out_.pod_actions.push_back({PodAction::Verb::Delete, member.pod, "ExcessPodDeleted", "Excess pod deleted"});
  }

  void record_success(const GroupPod& member) {
    if (member.pod->stop != GatedPod::Stop::RecalledUntold || out_.report->ending) return;
    out_.pod_actions.push_back(
        {PodAction::Verb::RecordSuccess, member.pod, "Succeeded", "It succeeded before it was deleted"});
  }

  void release(const GroupPod& member) {
    if (!member.pod->meta.has_finalizer(api::pod_finalizer)) return;
    out_.pod_actions.push_back({.kind = PodAction::Verb::Release, .pod = member.pod});
  }

  // For a member that no pod set has a place for.
  void dismiss(const GroupPod& member, const Veto& veto) {
    if (member.state == MemberState::Started) {
      stop(member, veto);
    } else if (member.state != MemberState::Gated) {
      release(member);
    }
  }

  // Without a Workload of its own.

  void begin() {
    for (const GroupPod& member : pods_.members()) {
      const bool managed = in_.catalog.namespace_matches(in_.config.managed_namespaces, member.pod->meta.key.ns);
      if (managed || member.state != MemberState::Started) {
        dismiss(member, {"NoMatchingWorkload", "It has no Workload"});
      } else {
        release(member);
      }
    }
    const bool wants_one = in_.kind == GroupKind::Set && has_parent() ? is_wanted() : pods_.has(MemberState::Gated);
    // Pods of an earlier run would otherwise use quota that nobody is charged.
    if (!wants_one || is_scaled_to_zero() || is_running()) return;
    if (workload_ != nullptr) return meet_foreign_workload();
    if (is_prebuilt()) {
      return warn_in_time(api::reason::pending,
                          fmt::format("The prebuilt Workload {} doesn't exist", in_.workload_name.str()));
    }
    if (in_.kind == GroupKind::Set && !has_parent()) return miss_parent();
    create_workload();
  }

  void meet_foreign_workload() {
    if (in_.kind == GroupKind::Lone && is_prebuilt() && !workload_->meta.controller && !workload_->group) {
      if (!workload_->meta.deleted) out_.action = group_action::AdoptWorkload{{pods_.members().front().pod}};
      return;
    }
    constexpr auto as_in_kueue =
        R"(A Workload named "{}" already exists but is not a pod group workload; this pod group cannot be admitted)";
    warn("WorkloadNameConflict", in_.kind == GroupKind::Plain && !workload_->group
                                     ? fmt::format(as_in_kueue, in_.workload_name.str())
                                     : fmt::format("Workload {} belongs to another job", in_.workload_name.str()));
  }

  void miss_parent() {
    const GatedPod& pod = *pods_.members().front().pod;
    if (!pod.problem.empty()) return warn(cannot_compose, pod.problem.string());
    const std::string_view kind = pod.parent->kind.name;
    warn_in_time(
        api::reason::pending,
        in_.config.has_framework(pod.parent->framework)
            ? fmt::format("It is gated for a {}, but belongs to none that is queued", kind)
            : fmt::format("It is gated for a {}, but integrations.frameworks lacks {}", kind, pod.parent->framework));
  }

  void create_workload() {
    auto desired = desired_workload_of(in_, pods_);
    if (!desired && desired.error().incomplete) return warn_in_time(cannot_compose, desired.error().message);
    if (!desired) return warn(cannot_compose, desired.error().message);
    auto priority = priority_of(desired->labels, desired->pod_priority_class, in_.catalog);
    if (priority) {
      out_.action = group_action::CreateWorkload{std::move(*desired), std::move(*priority)};
    } else {
      out_.warning = {.reason = api::reason::pending, .message = priority.error(), .lacks_priority_class = true};
    }
  }

  // The end.

  void wind_up() {
    bool has_newcomer = false;
    for (const GroupPod& member : pods_.members()) {
      has_newcomer |= member.state == MemberState::Gated && !member.owner;
      if (member.state == MemberState::Started) {
        stop(member, {"NotAdmitted", "Its Workload has finished"});
      } else if (member.state != MemberState::Gated || member.owner) {
        release(member);
      }
    }
    // The name is wanted again: a finished Workload would keep the new pods gated for ever.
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
    const auto waits_in_vain = [](const GroupPod& member) {
      return member.state == MemberState::Gated && member.owner;
    };
    return std::ranges::none_of(pods_.members(), waits_in_vain) && desired_workload_of(in_, pods_).has_value();
  }

  // Deleting the Workload deletes the pods that it was made from.
  void disband() {
    for (const GroupPod& member : pods_.members()) {
      if (!member.pod->meta.deleted && (member.owner || member.state == MemberState::Started)) {
        stop(member, {"WorkloadDeleted", "Its Workload is deleted"});
        out_.report->stopped = false;
      } else if (member.state != MemberState::Gated) {
        release(member);
      }
    }
  }

  // A live Workload.

  void proceed() {
    veto_ = standing_veto();
    if (in_.kind == GroupKind::Set) {
      follow_parent();
    } else if (!out_.report->ending) {
      follow_pods();
    }
    hold_if_refused();
    for (const UnmatchedPod& unmatched : pods_.unmatched()) turn_away(unmatched);
    if (const Name* flavor =
            veto_ || !pods_.has(MemberState::Gated) ? nullptr : missing_flavor(*workload_, in_.catalog)) {
      warn(api::reason::pending, fmt::format("ResourceFlavor {} doesn't exist", flavor->str()));
      is_mending_ = true;
    }
    const bool adopting = in_.kind == GroupKind::Plain && !out_.report->ending && adopt_newcomers();
    for (const PodSetMembers& role : pods_.roles()) {
      tend_places(role);
      // The garbage collector takes a Workload whose last owner has gone.
      if (!adopting) release_former(role);
    }
    if (out_.report->lacks_pods == true && !is_reserving()) warn_of_vacancies();
  }

  std::optional<Veto> standing_veto() const {
    if (const api::Condition* evicted = workload_->status.conditions.if_true(api::condition::evicted)) {
      return Veto{fmt::format("WorkloadEvictedDueTo{}", evicted->reason.str()), evicted->message};
    }
    if (lets_pods_run(*workload_)) return std::nullopt;
    return Veto{"NotAdmitted", "Its Workload is not admitted"};
  }

  void follow_parent() {
    if (!has_parent()) {
      is_mending_ = true;
    } else if (is_scaled_to_zero()) {
      hold("StatefulSet scaled to zero; workload on hold");
    } else if (in_.parent->problem.empty() && !is_wanted()) {
      out_.action = job_action::DeleteWorkload{};
    } else {
      follow(desired_workload_of(in_, pods_));
    }
  }

  // Once a pod has started, the Workload is the measure of the pods, and no longer they of it.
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
      // They were counted for the old size. The report withdraws them.
      if (workload_->status.reclaimable.empty()) out_.action = group_action::ReshapeWorkload{*desired};
      is_mending_ = true;
    } else if (drift == Drift::Shape || desired->labels.get(api::label::queue_name) != workload_->queue) {
      requeue("Its pods or its queue have changed since quota was reserved");
    } else if (drift == Drift::Extent && !is_running()) {
      requeue("Its size or its time limit has changed since quota was reserved");
    } else {
      relabel(desired->labels, desired->gated_by);
    }
  }

  // The quota is given back once nothing runs on it.
  void hold(std::string why) {
    is_mending_ = true;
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
    if (!veto_) veto_ = {"NoMatchingWorkload", why};
    hold(why);
  }

  void relabel(const api::Labels& labels, const Name& gated_by) {
    JobAction wanted = lifecycle::relabel({labels, gated_by, is_prebuilt()}, *workload_, in_.catalog);
    if (auto* change = std::get_if<job_action::RelabelWorkload>(&wanted)) out_.action = std::move(*change);
    if (auto* missing = std::get_if<job_action::Wait>(&wanted)) warn(api::reason::pending, std::move(missing->why));
  }

  void turn_away(const UnmatchedPod& unmatched) {
    const GroupPod& member = *unmatched.member;
    dismiss(member, {"NoMatchingWorkload", unmatched.why});
    if (member.state != MemberState::Gated || is_mending_) return;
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
    out_.action = group_action::AdoptWorkload{std::move(owners)};
    return true;
  }

  void tend_places(const PodSetMembers& role) {
    std::int32_t free =
        role.pod_set->count - role.done - role.count(MemberState::Started) - role.count(MemberState::Leaving);
    for (const GroupPod* member : role.placed) {
      if (member->state == MemberState::Done) record_success(*member);
      if (member->state == MemberState::Started) keep_or_stop(*member, role);
      if (member->state == MemberState::Gated && may_start(*member) && free-- > 0) start(*member, role);
    }
    for (const GroupPod* member : role.surplus) {
      if (in_.kind == GroupKind::Set && member->state == MemberState::Gated) {
        if (!is_mending_) warn_of_growth(role);
      } else if (member->state == MemberState::Started || !is_mending_) {
        discard(*member);
      }
    }
  }

  bool may_start(const GroupPod& member) const {
    return !veto_ && workload_->active && !is_mending_ && !out_.report->ending &&
           (member.owner || in_.kind == GroupKind::Set);
  }

  void keep_or_stop(const GroupPod& member, const PodSetMembers& role) {
    const GatedPod& pod = *member.pod;
    if (veto_ || pod.is_termination_target) return stop(member, veto_.value_or(Veto{}));
    // The write is sent again until it is known what became of it.
    if (pod.gated) return start(member, role);
    if (pod.workload != in_.workload_name && pod.scheduler_name == in_.config.scheduler.name) {
      stop(member, {"NotAdmitted", "Its gate was removed without what its admission adds"});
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

  // Finalizers. A pod needs one only for as long as its group would lose something if it vanished.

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
  std::optional<Veto> veto_;
  // The Workload, or what it rests on, is due to change, so no gated pod is judged by it.
  bool is_mending_ = false;
  GroupPlan out_;
};

}  // namespace

GroupPlan plan_group(const GroupInputs& inputs) { return GroupPlanner(inputs).run(); }

}  // namespace berth::lifecycle
