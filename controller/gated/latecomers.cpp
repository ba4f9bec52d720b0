#include "controller/gated/latecomers.h"

#include <fmt/core.h>

#include <utility>

#include "api/keys.h"
#include "controller/framework/api_call.h"

namespace berth::controller::gated {
namespace {

using namespace std::chrono_literals;
namespace parent_type = api::parent_type;
using api::ObjectKey;
using api::PodParent;
using client::Method;

constexpr int latecomer_workers = 4;
constexpr api::Kind replica_set{"apps/v1", "ReplicaSet", "replicasets"};
constexpr Duration sweep_interval = 1s;
// A new pod is gated for a moment even when there is quota for it.
constexpr Duration patience_with_rollout = 4s;

ObjectKey sweep_key() { return {}; }

ObjectKey order_key(const api::ObjectRef& target) {
  return {target.key.ns, fmt::format("{}/{}", target.kind.plural, target.key.name.str())};
}

// A Deployment names its ReplicaSets after itself and the hash of their template.
Name deployment_name_of(const api::ObjectMeta& pod) {
  static const Name hash_label = "pod-template-hash";
  const std::string suffix = "-" + pod.labels.get(hash_label).string();
  const std::string_view name = pod.controller.value().name.str();
  return name.ends_with(suffix) ? name.substr(0, name.size() - suffix.size()) : "";
}

}  // namespace

Latecomers::Latecomers(ControllerContext& ctx, NamespacePolicy& namespaces, Parents& parents,
                       const informers::Informer<api::Pod>& pods)
    : ctx_(ctx),
      namespaces_(namespaces),
      parents_(parents),
      pods_(pods),
      reconciler_(ctx, "unmarked parent", latecomer_workers, [this](const ObjectKey& key) { return reconcile(key); }) {
  parents.on_change([this](const ParentPtr& before, const ParentPtr& after) {
    // A standby would otherwise keep the order that the leader has carried out.
    if (before) orders_.erase(order_key(before->ref()));
    if (!after) {
      stopped_.erase(before->meta.uid);
      return;
    }
    if (lacks_marks(*after)) mark(*after);
    // A parent that is still as it was created has never had other pods.
    if (after->gates_pods() && (before ? !before->gates_pods() : after->meta.generation > 1))
      reconciler_.add(sweep_key());
  });
  namespaces.on_change([this](const Name& ns) {
    parents_.for_each([&](const ParentPtr& parent) {
      if (parent->meta.key.ns == ns && lacks_marks(*parent)) mark(*parent);
    });
  });
}

void Latecomers::start() {
  parents_.for_each([this](const ParentPtr& parent) {
    if (lacks_marks(*parent)) mark(*parent);
  });
  reconciler_.start();
}

// Whether a job pays for the parent is for the webhook to say. A LeaderWorkerSet's StatefulSets follow it.
bool Latecomers::lacks_marks(const PodParent& parent) const {
  const api::ObjectMeta& meta = parent.meta;
  return parent.gated_for.empty() && parent.problem.empty() && !meta.deleted &&
         !meta.labels.get(api::label::queue_name).empty() &&
         !(parent.type == &parent_type::stateful_set && meta.labels.contains(api::label::lws_name)) &&
         namespaces_.settings_of(meta.key.ns).managed;
}

ParentPtr Latecomers::parent_of(const api::Pod& pod) const {
  const api::ObjectMeta& meta = pod.meta;
  if (!meta.controller) return nullptr;
  if (meta.controller->is(replica_set))
    return parents_.find(parent_type::deployment, {meta.key.ns, deployment_name_of(meta)});
  if (!meta.controller->is(parent_type::stateful_set.kind)) return nullptr;
  const Name leader_worker_set = meta.labels.get(api::label::lws_name);
  return leader_worker_set.empty() ? parents_.find(parent_type::stateful_set, {meta.key.ns, meta.controller->name})
                                   : parents_.find(parent_type::leader_worker_set, {meta.key.ns, leader_worker_set});
}

std::unordered_map<ParentPtr, Latecomers::Rollout> Latecomers::rollouts() const {
  std::unordered_map<ParentPtr, Rollout> found;
  pods_.for_each([&](const api::PodPtr& pod) {
    const ParentPtr parent = pod->meta.deleted ? nullptr : parent_of(*pod);
    if (!parent || !parent->gates_pods() || stopped_.contains(parent->meta.uid)) return;
    Rollout& rollout = found[parent];
    if (pod->gated || pod->meta.labels.contains(api::label::managed)) {
      rollout.has_new_pods = true;
      rollout.has_gated_pods |= pod->gated;
    } else if (pod->workload.empty()) {
      rollout.old_pods.push_back(pod);
    }
  });
  std::erase_if(found, [](const auto& entry) { return entry.second.old_pods.empty(); });
  return found;
}

void Latecomers::mark(const PodParent& parent) {
  const api::ObjectRef target = parent.ref();
  order(target, {.request = {Method::Patch, target.kind.path(target.key), "{}", client::content_type::merge_patch},
                 .basis = parent.meta.resource_version});
}

void Latecomers::stop_old_pods(const PodParent& parent, const Rollout& rollout) {
  stopped_.insert(parent.meta.uid);
  for (const api::PodPtr& pod : rollout.old_pods) {
    const api::OwnerReference& owner = pod->meta.controller.value();
    // A ReplicaSet would make a deleted pod again, from the old template.
    const bool by_scale = owner.is(replica_set);
    const api::ObjectRef target =
        by_scale ? api::ObjectRef{replica_set, {pod->meta.key.ns, owner.name}, owner.uid} : api::ref_of(*pod);
    ApiCall call = by_scale ? ApiCall{.request = {Method::Patch, replica_set.path(target.key, "scale"),
                                                  R"({"spec":{"replicas":0}})", client::content_type::merge_patch},
                                      .basis = owner.uid.string()}
                            : delete_call(target);
    call.events.push_back(
        {parent.ref(),
         Event::Type::Warning,
         "OutsideQuota",
         {},
         fmt::format("The pods from before this {} was queued are stopped, since no quota counts them",
                     parent.type->kind.name)});
    order(target, std::move(call));
  }
}

void Latecomers::order(const api::ObjectRef& target, ApiCall call) {
  const ObjectKey key = order_key(target);
  call.then = [this, key, target](const client::Response& response) {
    if (response.outcome() == client::Outcome::Refused) {
      ctx_.events.record(
          {target, Event::Type::Warning, "Refused", {}, "Could not bring it under quota: " + response.describe()});
    } else if (response.outcome() != client::Outcome::Unknown) {
      orders_.erase(key);
    }
  };
  orders_.insert_or_assign(key, std::move(call));
  reconciler_.add(key);
}

// Reads every pod, so it is repeated only while some parent still has old ones.
ReconcileResult Latecomers::sweep() {
  const Instant now = ctx_.loop.now();
  const std::unordered_map<Name, Instant> earlier = std::exchange(stalled_since_, {});
  const std::unordered_map<ParentPtr, Rollout> unfinished = rollouts();
  for (const auto& [parent, rollout] : unfinished) {
    if (!rollout.is_stalled() || !ctx_.may_act()) continue;
    const auto known = earlier.find(parent->meta.uid);
    const Instant since = known == earlier.end() ? now : known->second;
    stalled_since_[parent->meta.uid] = since;
    if (now >= since + patience_with_rollout) stop_old_pods(*parent, rollout);
  }
  return unfinished.empty() ? ReconcileResult{} : ReconcileResult{.again_after = sweep_interval};
}

ReconcileResult Latecomers::reconcile(const ObjectKey& key) {
  if (key == sweep_key()) return sweep();
  const auto found = orders_.find(key);
  return found == orders_.end() ? ReconcileResult{} : ReconcileResult{.call = found->second};
}

}  // namespace berth::controller::gated
