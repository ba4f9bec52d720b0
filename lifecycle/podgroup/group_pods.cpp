#include "lifecycle/podgroup/group_pods.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>
#include <unordered_set>

#include "api/keys.h"
#include "cache/quota/accounting.h"

namespace berth::lifecycle {
namespace {

using api::GatedPod;
using MemberState = GroupPod::State;

MemberState state_of(const GroupInputs::SeenPod& seen, bool success_counts, Time now) {
  const GatedPod& pod = *seen.pod;
  if (pod.has_ended()) return success_counts && pod.has_succeeded() ? MemberState::Done : MemberState::Spent;
  if (pod.meta.deleted) {
    return pod.phase == GatedPod::Phase::Running && now < given_up_at(pod) ? MemberState::Leaving : MemberState::Spent;
  }
  return pod.gated && !seen.maybe_started && !pod.is_termination_target ? MemberState::Gated : MemberState::Started;
}

auto precedence_of(const GroupPod& member) {
  const api::ObjectMeta& meta = member.pod->meta;
  // Among live pods the oldest comes first, and among ended or deleted pods the newest.
  const auto age = member.has_a_place() ? meta.created.time_since_epoch() : -meta.created.time_since_epoch();
  return std::tuple(member.state, !member.owner, !meta.has_finalizer(api::pod_finalizer), age, meta.key.name.str());
}

Name role_name(const GatedPod& pod, const GroupInputs& in) {
  const std::vector<api::PodSet>& pod_sets = in.workload->pod_sets;
  if (in.kind == GroupKind::Plain) return pod.role;
  if (pod_sets.size() == 1) return pod_sets.front().name;
  if (in.kind == GroupKind::Lone) return {};
  return pod.follows_leader ? api::pod_set_name::worker : api::pod_set_name::leader;
}

// Why a pod does not fit its pod set, if it does not. Requests are compared because a user can write the role hash by
// hand. The pods of a StatefulSet or LeaderWorkerSet come from the same template as the pod set.
std::optional<std::string> why_unfit(const GroupPod& member, const api::Resources& allowance, const GroupInputs& in) {
  const GatedPod& pod = *member.pod;
  const bool judged = in.kind == GroupKind::Lone ? member.has_a_place() : member.state == MemberState::Gated;
  if (!judged) return std::nullopt;
  if (!pod.problem.empty()) return pod.problem.string();
  if (in.kind == GroupKind::Set) return std::nullopt;
  for (const auto& [resource, amount] : pod.requests) {
    if (amount <= allowance.get(resource)) continue;
    return fmt::format("spec.containers: it requests more {} than its pod set", resource.str());
  }
  const bool tied_to_queue = in.kind == GroupKind::Plain && in.workload->status.reservation() != nullptr;
  if (!tied_to_queue || pod.queue().empty() || pod.queue() == in.workload->queue) return std::nullopt;
  return fmt::format("metadata.labels[{}]: the group is in queue {}", api::label::queue_name.str(),
                     in.workload->queue.str());
}

void add_to_pod_set(const GroupPod& member, PodSetMembers& role, const api::Workload& workload) {
  if (member.state == MemberState::Done) ++role.done;
  if (!member.has_a_place()) return role.former.push_back(&member);
  // Pods that succeeded and have since vanished still count. Done pods are sorted first, so `role.done` is complete
  // here.
  const std::int32_t vanished = std::max(0, workload.status.reclaimable.get(role.pod_set->name) - role.done);
  const bool has_room = member.state == MemberState::Done || std::ssize(role.placed) + vanished < role.pod_set->count;
  (has_room ? role.placed : role.surplus).push_back(&member);
}

}  // namespace

Time given_up_at(const GatedPod& deleted) { return deleted.meta.deleted.value() + deleted.grace; }

bool is_workload_of(const api::Workload& workload, GroupKind kind, const Name& uid) {
  const auto& controller = workload.meta.controller;
  if (kind == GroupKind::Lone) return controller && controller->uid == uid;
  return workload.group && !controller && workload.group->parent_type.empty() == (kind == GroupKind::Plain);
}

std::int32_t PodSetMembers::count(MemberState state) const {
  return static_cast<std::int32_t>(
      std::ranges::count(state <= MemberState::Gated ? placed : former, state, &GroupPod::state));
}

GroupPods::GroupPods(const GroupInputs& in)
    : serving_(in.kind == GroupKind::Set ||
               (in.kind == GroupKind::Plain &&
                std::ranges::any_of(in.pods, [](const auto& seen) { return seen.pod->serving; }))) {
  const bool own = has_own_workload(in);
  std::unordered_set<Name> owners;
  if (own && in.kind == GroupKind::Plain)
    owners.insert(in.workload->group->owners.begin(), in.workload->group->owners.end());
  for (const GroupInputs::SeenPod& seen : in.pods) {
    const bool owner = in.kind == GroupKind::Lone ? own : owners.contains(seen.pod->meta.uid);
    // A succeeded pod that does not own the Workload belonged to an earlier group of this name.
    members_.push_back({seen.pod, state_of(seen, owner && !serving_, in.now), owner, seen.refusal});
  }
  std::ranges::sort(members_, {}, precedence_of);
  if (own) sort_into_pod_sets(in);
}

void GroupPods::sort_into_pod_sets(const GroupInputs& in) {
  const api::Workload& workload = *in.workload;
  std::vector<api::Resources> allowances;
  for (const api::PodSet& pod_set : workload.pod_sets) {
    roles_.push_back({.pod_set = &pod_set});
    allowances.push_back(api::to_resources(
        api::total_requests(cache::real_resources(*pod_set.pod_template, workload.meta.key.ns, in.catalog))));
  }
  for (const GroupPod& member : members_) {
    const auto found = std::ranges::find(workload.pod_sets, role_name(*member.pod, in), &api::PodSet::name);
    const auto index = static_cast<std::size_t>(found - workload.pod_sets.begin());
    if (found == workload.pod_sets.end()) {
      unmatched_.push_back({&member, fmt::format("metadata.annotations[{}]: no pod set has its shape, {}",
                                                 api::annotation::role.str(), member.pod->role.str())});
    } else if (auto why = why_unfit(member, allowances[index], in)) {
      unmatched_.push_back({&member, std::move(*why)});
    } else {
      add_to_pod_set(member, roles_[index], workload);
    }
  }
  for (PodSetMembers& role : roles_)
    role.done = std::max(role.done, workload.status.reclaimable.get(role.pod_set->name));
}

bool GroupPods::has(MemberState state) const {
  return std::ranges::find(members_, state, &GroupPod::state) != members_.end();
}

}  // namespace berth::lifecycle
