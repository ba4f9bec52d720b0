#include "lifecycle/podgroup/group_plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/keys.h"
#include "api/kueue/pod_keys.h"

namespace berth::lifecycle {
namespace {

using namespace std::chrono_literals;
using api::GatedPod;
using MemberState = Member::State;

// A group's pods and their parent arrive one by one, which is not worth a warning.
constexpr auto arrival_patience = 3s;

const Name cannot_compose = "ErrWorkloadCompose";

// Why started pods must stop.
struct Veto {
  Name reason;
  Name message;
};

class Planner {
 public:
  explicit Planner(const GroupSituation& situation)
      : in_(situation), workload_(situation.workload), roster_(situation) {}

  GroupPlan run() && {
    for (const Member& member : roster_.members()) {
      if (member.state == MemberState::Leaving) reached(given_up_at(*member.pod));
    }
    if (!has_own_workload(in_)) {
      begin();
      return std::move(out_);
    }
    out_.report = report_on(in_, roster_);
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
    for (const Member& member : roster_.members()) last = std::max(last, member.pod->meta.created);
    if (roster_.has(MemberState::Gated) && reached(last + arrival_patience)) warn(reason, std::move(message));
  }

  bool is_prebuilt() const {
    return in_.kind != GroupKind::Set && std::ranges::any_of(roster_.members(), [](const Member& member) {
             return !member.pod->prebuilt_workload.empty();
           });
  }
  bool is_running() const { return roster_.has(MemberState::Started) || roster_.has(MemberState::Leaving); }
  bool is_reserving() const { return workload_->status.reservation() != nullptr; }
  bool has_parent() const { return in_.parent != nullptr && !in_.parent->meta.deleted; }
  // A group beyond `replicas` is there for a rolling update, or has yet to be taken down.
  bool is_wanted() const { return in_.index < in_.parent->groups || is_running() || roster_.has(MemberState::Gated); }
  bool is_scaled_to_zero() const {
    return has_parent() && in_.parent->roles.size() == 1 && in_.parent->roles.front().count == 0;
  }

  // Chores.

  void start(const Member& member, const Role& role) {
    out_.chores.push_back({.kind = Chore::Kind::Start, .pod = member.pod, .subject = role.pod_set->name});
  }

  void stop(const Member& member, const Veto& veto) {
    if (member.pod->condemned || !member.refusal.empty()) {
      out_.chores.push_back({.kind = Chore::Kind::Delete, .pod = member.pod});
    } else {
      out_.chores.push_back({Chore::Kind::Condemn, member.pod, veto.reason, veto.message});
    }
  }

  void discard(const Member& member) {
    out_.chores.push_back({Chore::Kind::Delete, member.pod, "ExcessPodDeleted", "Excess pod deleted"});
  }

  void vouch_for(const Member& member) {
    if (member.pod->stop != GatedPod::Stop::RecalledUntold || out_.report->ending) return;
    out_.chores.push_back({Chore::Kind::Vouch, member.pod, "Succeeded", "It succeeded before it was deleted"});
  }

  void release(const Member& member) {
    if (!member.pod->meta.has_finalizer(api::pod_finalizer)) return;
    out_.chores.push_back({.kind = Chore::Kind::Release, .pod = member.pod});
  }

  // For a member that no pod set has a place for.
  void dismiss(const Member& member, const Veto& veto) {
    if (member.state == MemberState::Started) {
      stop(member, veto);
    } else if (member.state != MemberState::Gated) {
      release(member);
    }
  }

  // Without a Workload of its own.

  void begin() {
    for (const Member& member : roster_.members()) {
      const bool managed = in_.catalog.namespace_matches(in_.config.managed_namespaces, member.pod->meta.key.ns);
      if (managed || member.state != MemberState::Started) {
        dismiss(member, {"NoMatchingWorkload", "It has no Workload"});
      } else {
        release(member);
      }
    }
    const bool wants_one = in_.kind == GroupKind::Set && has_parent() ? is_wanted() : roster_.has(MemberState::Gated);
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
      if (!workload_->meta.deleted) out_.action = group_action::AdoptWorkload{{roster_.members().front().pod}};
      return;
    }
    constexpr auto as_in_kueue =
        R"(A Workload named "{}" already exists but is not a pod group workload; this pod group cannot be admitted)";
    warn("WorkloadNameConflict", in_.kind == GroupKind::Plain && !workload_->group
                                     ? fmt::format(as_in_kueue, in_.workload_name.str())
                                     : fmt::format("Workload {} belongs to another job", in_.workload_name.str()));
  }

  void miss_parent() {
    const GatedPod& pod = *roster_.members().front().pod;
    if (!pod.problem.empty()) return warn(cannot_compose, pod.problem.string());
    const std::string_view kind = pod.parent->kind.name;
    warn_in_time(
        api::reason::pending,
        in_.config.has_framework(pod.parent->framework)
            ? fmt::format("It is gated for a {}, but belongs to none that is queued", kind)
            : fmt::format("It is gated for a {}, but integrations.frameworks lacks {}", kind, pod.parent->framework));
  }

  void create_workload() {
    auto blueprint = draw_blueprint(in_, roster_);
    if (!blueprint && blueprint.error().incomplete) return warn_in_time(cannot_compose, blueprint.error().message);
    if (!blueprint) return warn(cannot_compose, blueprint.error().message);
    auto priority = priority_of(blueprint->labels, blueprint->pod_priority_class, in_.catalog);
    if (!priority) return warn(api::reason::pending, priority.error());
    out_.action = group_action::CreateWorkload{std::move(*blueprint), std::move(*priority)};
  }

  // The end.

  void wind_up() {
    bool has_newcomer = false;
    for (const Member& member : roster_.members()) {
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
    } else if (roster_.has(MemberState::Gated)) {
      const Name why = workload_->status.conditions.find(api::condition::finished)->message;
      warn_in_time(api::reason::pending,
                   fmt::format("Workload {} has finished: {}", in_.workload_name.str(), why.str()));
    }
  }

  bool has_full_group_of_newcomers() const {
    const auto waits_in_vain = [](const Member& member) { return member.state == MemberState::Gated && member.owner; };
    return std::ranges::none_of(roster_.members(), waits_in_vain) && draw_blueprint(in_, roster_).has_value();
  }

  // Deleting the Workload deletes the pods that it was made from.
  void disband() {
    for (const Member& member : roster_.members()) {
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
    for (const Misfit& misfit : roster_.misfits()) turn_away(misfit);
    if (const Name* flavor =
            veto_ || !roster_.has(MemberState::Gated) ? nullptr : missing_flavor(*workload_, in_.catalog)) {
      warn(api::reason::pending, fmt::format("ResourceFlavor {} doesn't exist", flavor->str()));
      is_mending_ = true;
    }
    const bool adopting = in_.kind == GroupKind::Plain && !out_.report->ending && adopt_newcomers();
    for (const Role& role : roster_.roles()) {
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
      follow(draw_blueprint(in_, roster_));
    }
  }

  // Once a pod has started, the Workload is the measure of the pods, and no longer they of it.
  void follow_pods() {
    if (!is_prebuilt() && !is_running() && !roster_.has(MemberState::Done)) {
      const auto blueprint = draw_blueprint(in_, roster_);
      if (blueprint || !blueprint.error().incomplete) return follow(blueprint);
    }
    const auto members = roster_.members();
    const auto first = std::ranges::find_if(members, [](const Member& member) {
      return member.state == MemberState::Started || member.state == MemberState::Gated;
    });
    if (first != members.end()) relabel(first->pod->meta.labels, first->pod->gated_by);
  }

  void follow(const std::expected<Blueprint, Flaw>& blueprint) {
    if (!blueprint) {
      warn(cannot_compose, blueprint.error().message);
      return requeue(blueprint.error().message);
    }
    const Drift drift = drift_from(*blueprint, in_);
    if (!is_reserving()) {
      if (drift == Drift::None) return relabel(blueprint->labels, blueprint->gated_by);
      // They were counted for the old size. The report withdraws them.
      if (workload_->status.reclaimable.empty()) out_.action = group_action::ReshapeWorkload{*blueprint};
      is_mending_ = true;
    } else if (drift == Drift::Shape || blueprint->labels.get(api::label::queue_name) != workload_->queue) {
      requeue("Its pods or its queue have changed since quota was reserved");
    } else if (drift == Drift::Extent && !is_running()) {
      requeue("Its size or its time limit has changed since quota was reserved");
    } else {
      relabel(blueprint->labels, blueprint->gated_by);
    }
  }

  // The quota is given back once nothing runs on it.
  void hold(std::string why) {
    is_mending_ = true;
    if (!is_running()) out_.report->on_hold = std::move(why);
  }

  void hold_if_refused() {
    if (is_running()) return;
    for (const Member& member : roster_.members()) {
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

  void turn_away(const Misfit& misfit) {
    const Member& member = *misfit.member;
    dismiss(member, {"NoMatchingWorkload", misfit.why});
    if (member.state != MemberState::Gated || is_mending_) return;
    const auto is_full = [](const Role& role) { return std::ssize(role.placed) >= role.pod_set->count; };
    if (in_.kind == GroupKind::Plain && std::ranges::all_of(roster_.roles(), is_full)) return discard(member);
    warn(cannot_compose,
         fmt::format("Pod {} does not fit Workload {}: {}", member.pod->meta.key.name.str(), in_.workload_name.str(),
                     misfit.why),
         member.pod);
  }

  bool adopt_newcomers() {
    std::vector<GatedPodPtr> owners;
    bool any_new = false;
    for (const Role& role : roster_.roles()) {
      for (const Member* member : role.placed) any_new |= !member->owner;
    }
    if (!any_new) return false;
    for (const Role& role : roster_.roles()) {
      for (const Member* member : role.placed) owners.push_back(member->pod);
    }
    for (const Member& member : roster_.members()) {
      if (member.owner && !member.has_a_place()) owners.push_back(member.pod);
    }
    out_.action = group_action::AdoptWorkload{std::move(owners)};
    return true;
  }

  void tend_places(const Role& role) {
    std::int32_t free =
        role.pod_set->count - role.done - role.count(MemberState::Started) - role.count(MemberState::Leaving);
    for (const Member* member : role.placed) {
      if (member->state == MemberState::Done) vouch_for(*member);
      if (member->state == MemberState::Started) keep_or_stop(*member, role);
      if (member->state == MemberState::Gated && may_start(*member) && free-- > 0) start(*member, role);
    }
    for (const Member* member : role.surplus) {
      if (in_.kind == GroupKind::Set && member->state == MemberState::Gated) {
        if (!is_mending_) warn_of_growth(role);
      } else if (member->state == MemberState::Started || !is_mending_) {
        discard(*member);
      }
    }
  }

  bool may_start(const Member& member) const {
    return !veto_ && workload_->active && !is_mending_ && !out_.report->ending &&
           (member.owner || in_.kind == GroupKind::Set);
  }

  void keep_or_stop(const Member& member, const Role& role) {
    const GatedPod& pod = *member.pod;
    if (veto_ || pod.condemned) return stop(member, veto_.value_or(Veto{}));
    // The write is sent again until it is known what became of it.
    if (pod.gated) return start(member, role);
    if (pod.workload != in_.workload_name && pod.scheduler_name == in_.config.scheduler.name) {
      stop(member, {"NotAdmitted", "Its gate was removed without what its admission adds"});
    }
  }

  void warn_of_growth(const Role& role) {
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

  void release_former(const Role& role) {
    std::ptrdiff_t vacancies = role.pod_set->count - std::ssize(role.placed);
    for (const Member* member : role.former) {
      if (!awaits_replacement(*member) || vacancies-- <= 0) release(*member);
    }
  }

  bool awaits_replacement(const Member& member) {
    if (!member.owner) return false;
    const GatedPod& pod = *member.pod;
    if (!pod.meta.deleted) return true;
    if (in_.kind == GroupKind::Lone || !pod.condemned) return false;
    return !reached(kept_until(pod, *workload_));
  }

  const GroupSituation& in_;
  const api::Workload* workload_;
  Roster roster_;
  std::optional<Veto> veto_;
  // The Workload, or what it rests on, is due to change, so no gated pod is judged by it.
  bool is_mending_ = false;
  GroupPlan out_;
};

}  // namespace

GroupPlan plan_group(const GroupSituation& situation) { return Planner(situation).run(); }

}  // namespace berth::lifecycle
