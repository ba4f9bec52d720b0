#include "controller/gated/group_controller.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <span>
#include <tuple>
#include <unordered_set>

#include "api/keys.h"
#include "api/kueue/encode.h"
#include "controller/framework/api_call.h"
#include "controller/framework/metric_notes.h"
#include "controller/jobs/job_calls.h"
#include "lifecycle/podgroup/group_draft.h"

namespace berth::controller::gated {
namespace {

namespace group_action = lifecycle::group_action;
namespace job_action = lifecycle::job_action;
using api::GatedPod;
using api::ObjectKey;
using lifecycle::GroupKind;

constexpr int group_workers = 16;
// In a larger group, only the oldest pods get the group's events.
constexpr std::size_t largest_audience = 16;
constexpr std::size_t large_group = 32;
constexpr std::size_t pods_per_millisecond = 4;

// An apply, since that leaves the owners and finalizers of others alone.
ApiCall adopt_workload_call(const lifecycle::GroupInputs& group, std::span<const lifecycle::GatedPodPtr> owners) {
  using nlohmann::json;
  const json metadata = group.kind == GroupKind::Lone ? lifecycle::owned_by(api::ref_of(*owners.front()))
                                                      : json{{"ownerReferences", lifecycle::references_to(owners)},
                                                             {"finalizers", json::array({api::in_use_finalizer})}};
  return apply_call(api::Workload::kind, group.workload->meta, {{"metadata", metadata}}, "berth");
}

}  // namespace

class GroupController::ActionCalls {
 public:
  ActionCalls(GroupController& controller, PodGroup& group, const lifecycle::GroupInputs& inputs)
      : controller_(controller), group_(group), in_(inputs) {}

  std::optional<ApiCall> operator()(const job_action::Nothing& /*action*/) const {
    group_.sources.clear();
    return std::nullopt;
  }

  std::optional<ApiCall> operator()(const group_action::CreateGroupWorkload& create) const {
    return with_drafts(create.desired, [&](lifecycle::Drafts drafts) {
      return send(create_workload_call(lifecycle::build_workload(in_, create, std::move(drafts))),
                  "create the Workload", "CreatedWorkload", "Created");
    });
  }

  std::optional<ApiCall> operator()(const group_action::ReshapeGroupWorkload& reshape) const {
    return with_drafts(reshape.desired, [&](const lifecycle::Drafts& drafts) {
      return update(reshape_workload_call(*in_.workload, drafts.pod_sets, reshape.desired.labels));
    });
  }

  std::optional<ApiCall> operator()(const group_action::AdoptGroupWorkload& adopt) const {
    return send(adopt_workload_call(in_, adopt.owners), "adopt the Workload");
  }

  std::optional<ApiCall> operator()(const job_action::RelabelWorkload& change) const {
    return update(relabel_workload_call(*in_.workload, change));
  }

  std::optional<ApiCall> operator()(const job_action::DeleteWorkload& /*action*/) const {
    return send(delete_call(api::ref_of(*in_.workload)), "delete the Workload", "DeletedWorkload", "Deleted");
  }

 private:
  // `verb` begins the note of the event `reason`.
  ApiCall send(ApiCall call, std::string_view purpose, std::string_view reason = {}, std::string_view verb = {}) const {
    return with_events(std::move(call), controller_.ctx_.events, controller_.audience_of(group_), purpose, reason,
                       fmt::format("{} Workload: {}", verb, group_.id.workload.string()));
  }

  ApiCall update(ApiCall call) const {
    return send(std::move(call), "update the Workload", "UpdatedWorkload", "Updated");
  }

  // Fetches the objects that the templates come from, one in each reconcile, and then makes the call.
  template <typename MakeCall>
  std::optional<ApiCall> with_drafts(const lifecycle::DesiredWorkload& desired, MakeCall make_call) const {
    std::vector<std::pair<api::ObjectRef, std::string>> wanted;
    // A parent's version changes with its status, which is of no account here.
    if (in_.kind == GroupKind::Set) wanted.emplace_back(in_.parent->ref(), std::to_string(in_.parent->meta.generation));
    for (const lifecycle::DesiredWorkload::DesiredPodSet& each : desired.pod_sets) {
      if (each.model) wanted.emplace_back(api::ref_of(*each.model), each.model->meta.resource_version);
    }
    std::vector<std::string> objects;
    for (const auto& [object, version] : wanted) {
      const auto kept = std::ranges::find(group_.sources, object.uid, &FetchedObject::uid);
      if (kept == group_.sources.end() || kept->version != version) return fetch(object, version);
      // The store's next event brings another reconcile.
      if (kept->json.empty()) return std::nullopt;
      objects.push_back(kept->json);
    }
    return make_call(in_.kind == GroupKind::Set ? lifecycle::draft_from_parent(*in_.parent, in_.index, objects.front())
                                                : lifecycle::draft_from_pods(desired, objects));
  }

  ApiCall fetch(const api::ObjectRef& object, const std::string& version) const {
    const auto keep = [&controller = controller_, id = group_.id, uid = object.uid, version](Json json) {
      if (!json) return;
      const api::ObjectMeta meta = api::decode_meta(json);
      std::vector<FetchedObject>& sources = controller.group_for(id).sources;
      std::erase_if(sources, [&](const FetchedObject& source) { return source.uid == uid; });
      sources.push_back({uid, version, meta.uid == uid && !meta.deleted ? json.dump() : ""});
    };
    return fetch_call(object.kind, object.key, keep);
  }

  GroupController& controller_;
  PodGroup& group_;
  const lifecycle::GroupInputs& in_;
};

GroupController::GroupController(ControllerContext& ctx, QueueEventHandlers& handlers,
                                 const NamespacePolicy& namespaces,
                                 std::function<void(const ObjectKey& workload)> report_changed)
    : ctx_(ctx),
      handlers_(handlers),
      namespaces_(namespaces),
      report_changed_(std::move(report_changed)),
      parents_(ctx, namespaces),
      // Listed last, so that a pod or a parent that is missing then is gone.
      pods_(ctx.informers, {.label_selector = api::label::managed.string() + "=true",
                            .stage = stage::jobs + 1,
                            .decode = [this](Json json) { return decode(json); }}),
      pod_writer_(ctx, handlers, [this](const ObjectKey& workload) { reconciler_.add(workload); }),
      reconciler_(ctx, "pod group", group_workers, [this](const ObjectKey& key) { return reconcile(key); }) {
  pods_.on_change([this](const auto& before, const auto& after) { follow_pod(before, after); });
  handlers.workloads.on_change([this](const auto& before, const auto& after) { follow_workload(before, after); });
  handlers.on_unstored([this](const api::Workload& workload) { reconciler_.add(workload.meta.key); });
  parents_.on_change([this](const auto& before, const auto& after) { follow_parent(*(after ? after : before)); });
  handlers.namespaces.on_change([this](const auto& before, const auto& after) {
    if (!before || !after || before->meta.labels == after->meta.labels) return;
    // By then the NamespacePolicy has published the change.
    ctx_.loop.post([this, ns = after->meta.key.name] {
      parents_.for_each([&](const ParentPtr& parent) {
        if (parent->meta.key.ns == ns) follow_parent(*parent);
      });
    });
  });
  handlers.on_class_or_flavor_added([this] {
    for (const auto& [workload, groups] : groups_) reconciler_.add(workload);
  });
}

void GroupController::start() {
  pod_writer_.start();
  reconciler_.start();
}

void GroupController::note_arrival(std::string_view kind) {
  if (const api::ParentType* type = api::parent_type::of_kind(kind)) {
    ctx_.loop.post([this, type] { parents_.expect(*type); });
  }
}

GatedPod GroupController::decode(Json json) const {
  GatedPod pod = GatedPod::decode(json);
  if (const PodPtr earlier = pods_.get(pod.meta.key); earlier && earlier->meta.uid == pod.meta.uid)
    pod.recall(*earlier);
  return pod;
}

void GroupController::follow_pod(const PodPtr& before, const PodPtr& after) {
  if (before) {
    pod_writer_.forget(before->meta.key);
    unfile(before->meta.key);
  }
  if (after) file(after);
}

void GroupController::follow_workload(const WorkloadPtr& before, const WorkloadPtr& after) {
  if (const std::optional<Identity> id = after ? identity_of(*after) : std::nullopt) {
    PodGroup& group = group_for(*id);
    if (id->kind == GroupKind::Set) {
      group.parent_type = api::parent_type::of_annotation(after->group->parent_type.str());
      group.parent_name = after->group->parent_name;
      group.index = after->group->index;
    }
    if (!before) note_creation(group, *after);
  }
  const api::Workload& workload = *(after ? after : before);
  if (groups_.contains(workload.meta.key)) reconciler_.add(workload.meta.key);
}

// A group of plain pods counts from its first.
void GroupController::note_creation(const PodGroup& group, const api::Workload& workload) const {
  if (group.id.kind == GroupKind::Set) {
    const ParentPtr parent = parent_of(group);
    if (parent) metrics::note_workload_creation(ctx_, parent->type->kind.name, parent->meta, workload.meta);
  } else if (!group.pods.empty()) {
    const auto first =
        std::ranges::min_element(group.pods, {}, [](const auto& pod) { return pod.second->meta.created; });
    metrics::note_workload_creation(ctx_, GatedPod::kind.name, first->second->meta, workload.meta);
  }
}

void GroupController::follow_parent(const api::PodParent& parent) {
  if (parent.type == &api::parent_type::deployment) return;
  const ObjectKey& key = parent.meta.key;
  for (std::int32_t index = 0; parent.gates_pods() && index < parent.groups; ++index) {
    PodGroup& group = group_for({{key.ns, parent.workload_name(index)}, GroupKind::Set, {}});
    group.parent_type = parent.type;
    group.parent_name = key.name;
    group.index = index;
  }
  std::vector<PodPtr> pods;
  for (const auto& [workload, groups] : groups_) {
    for (const PodGroup& group : groups) {
      if (group.parent_type != parent.type || group.parent_name != key.name || workload.ns != key.ns) continue;
      enqueue(group);
      for (const auto& [name, pod] : group.pods) pods.push_back(pod);
    }
  }
  // Pods that were seen before their LeaderWorkerSet could not tell its Workloads' names.
  for (const PodPtr& pod : pods) {
    if (homes_.at(pod->meta.key) == identity_of(*pod)) continue;
    pod_writer_.cancel(pod->meta.key);
    unfile(pod->meta.key);
    file(pod);
  }
}

// A reconcile costs as much as the group is large, so a large group's changes are taken in batches.
void GroupController::enqueue(const PodGroup& group) {
  const std::chrono::milliseconds pause{group.pods.size() / pods_per_millisecond};
  group.pods.size() < large_group ? reconciler_.add(group.id.workload)
                                  : reconciler_.add_after(group.id.workload, pause);
}

void GroupController::file(const PodPtr& pod) {
  // The pod has the label `managed` from its template, and the webhook left it alone.
  if (pod->role.empty() && !pod->gated && !pod->meta.has_finalizer(api::pod_finalizer)) return;
  const Identity id = identity_of(*pod);
  PodGroup& group = group_for(id);
  group.pods[pod->meta.key.name] = pod;
  if (pod->parent != nullptr && group.parent_name.empty()) {
    group.parent_type = pod->parent;
    group.parent_name = pod->parent_name;
    group.index = pod->group_index;
    parents_.expect(*pod->parent);
  }
  homes_[pod->meta.key] = id;
  enqueue(group);
}

void GroupController::unfile(const ObjectKey& pod) {
  const auto home = homes_.extract(pod);
  if (!home) return;
  PodGroup& group = group_for(home.mapped());
  group.pods.erase(pod.name);
  enqueue(group);
}

GroupController::Identity GroupController::identity_of(const GatedPod& pod) const {
  const Name& ns = pod.meta.key.ns;
  if (!pod.is_of_a_set()) {
    if (!pod.group.empty()) return {{ns, pod.group}, GroupKind::Plain, {}};
    const bool prebuilt = !pod.prebuilt_workload.empty();
    return {{ns, prebuilt ? pod.prebuilt_workload : api::workload_name_for(GatedPod::kind, pod.meta)},
            GroupKind::Lone,
            pod.meta.uid};
  }
  const auto in_set = [&](const Name& workload) { return Identity{{ns, workload}, GroupKind::Set, {}}; };
  // A started pod stays charged to the Workload that it started under, even if it is orphaned or adopted.
  if (!pod.gated && !pod.workload.empty()) return in_set(pod.workload);
  if (pod.parent == &api::parent_type::stateful_set && !pod.parent_name.empty()) {
    return in_set(api::workload_name_for(pod.parent->kind,
                                         {.key = {ns, pod.parent_name}, .uid = pod.meta.controller.value().uid}));
  }
  const ParentPtr parent = parents_.find(*pod.parent, {ns, pod.parent_name});
  return in_set(parent ? parent->workload_name(pod.group_index) : api::workload_name_for(GatedPod::kind, pod.meta));
}

std::optional<GroupController::Identity> GroupController::identity_of(const api::Workload& workload) {
  const api::ObjectMeta& meta = workload.meta;
  if (meta.controller) {
    // Without the label it is another controller's, whose pod is not watched here.
    const bool lone =
        meta.controller->is(GatedPod::kind) && meta.labels.get(api::label::job_uid) == meta.controller->uid;
    return lone ? std::optional(Identity{meta.key, GroupKind::Lone, meta.controller->uid}) : std::nullopt;
  }
  if (!workload.group) return std::nullopt;
  if (api::parent_type::of_annotation(workload.group->parent_type.str()) != nullptr) {
    return Identity{meta.key, GroupKind::Set, {}};
  }
  return workload.group->owners.empty() ? std::nullopt : std::optional(Identity{meta.key, GroupKind::Plain, {}});
}

GroupController::PodGroup& GroupController::group_for(const Identity& id) {
  std::vector<PodGroup>& groups = groups_[id.workload];
  const auto found = std::ranges::find(groups, id, &PodGroup::id);
  return found != groups.end() ? *found : groups.emplace_back(id);
}

const GroupController::PodGroup* GroupController::owner_of(const api::Workload& workload) const {
  const auto groups = groups_.find(workload.meta.key);
  if (groups == groups_.end()) return nullptr;
  const auto found = std::ranges::find_if(groups->second, [&](const PodGroup& group) {
    return lifecycle::is_workload_of(workload, group.id.kind, group.id.uid);
  });
  return found == groups->second.end() ? nullptr : &*found;
}

ReconcileResult GroupController::reconcile(const ObjectKey& key) {
  const auto found = groups_.find(key);
  if (found == groups_.end()) return {};
  const cache::Context::View queues(handlers_.context());
  ReconcileResult step;
  Time due = Time::max();
  for (PodGroup& group : found->second) {
    const lifecycle::GroupInputs inputs = inputs_of(group, queues->catalog());
    lifecycle::GroupPlan plan = lifecycle::plan_group(inputs);
    order_pod_actions(group, std::move(plan.pod_actions));
    if (!step.call) step.call = std::visit(ActionCalls(*this, group, inputs), plan.action);
    due = std::min({due, plan.due.value_or(due), warn(group, plan.warning).value_or(due)});
    if (plan.report) report_changed_(key);
    if (plan.regrows_to) {
      // Posted, since the Context's lock is held.
      ctx_.loop.post([this, key, pods = *plan.regrows_to] {
        handlers_.edit([&](cache::QueueState& state) { state.ask_to_regrow(key, pods); });
      });
    }
  }
  if (due != Time::max()) step.again_after = due - ctx_.loop.wall_time();
  forget_idle_groups(key);
  return step;
}

void GroupController::forget_idle_groups(const ObjectKey& key) {
  const WorkloadPtr workload = handlers_.workloads.get(key);
  const std::optional<Identity> owner = workload ? identity_of(*workload) : std::nullopt;
  std::vector<PodGroup>& groups = groups_.at(key);
  std::erase_if(groups, [&](const PodGroup& group) {
    if (!group.pods.empty() || group.id == owner) return false;
    const ParentPtr parent = group.id.kind == GroupKind::Set ? parent_of(group) : nullptr;
    return !parent || group.index >= parent->groups;
  });
  if (groups.empty()) groups_.erase(key);
}

void GroupController::order_pod_actions(const PodGroup& group, std::vector<lifecycle::PodAction> pod_actions) {
  std::unordered_set<PodPtr> busy;
  for (const lifecycle::PodAction& pod_action : pod_actions) busy.insert(pod_action.pod);
  for (const auto& [name, pod] : group.pods) {
    if (!busy.contains(pod)) pod_writer_.cancel(pod->meta.key);
  }
  const ParentPtr parent = pod_actions.empty() ? nullptr : parent_of(group);
  for (lifecycle::PodAction& pod_action : pod_actions) {
    pod_writer_.order({std::move(pod_action), group.id.workload, parent ? std::optional(parent->ref()) : std::nullopt});
  }
}

// Returns when the next reminder is due.
std::optional<Time> GroupController::warn(PodGroup& group,
                                          const std::optional<lifecycle::GroupPlan::GroupWarning>& warning) {
  const ObjectKey& key = group.id.workload;
  if (!warning) {
    group.renewal.forget(key);
    return std::nullopt;
  }
  const Time now = ctx_.loop.wall_time();
  if (group.renewal.is_due(key, warning->message, now)) {
    for (const api::ObjectRef& object : warning->pod ? std::vector{api::ref_of(*warning->pod)} : audience_of(group)) {
      ctx_.events.record({object, Event::Type::Warning, warning->reason.string(), {}, warning->message});
    }
  }
  return now + group.renewal.next_in(key, now);
}

// The stores keep alive what the result points to.
lifecycle::GroupInputs GroupController::inputs_of(const PodGroup& group, const cache::QueueCatalog& catalog) const {
  const bool is_set = group.id.kind == GroupKind::Set;
  lifecycle::GroupInputs inputs{
      .kind = group.id.kind,
      .workload_name = group.id.workload.name,
      .uid = group.id.uid,
      .workload = handlers_.as_decided(handlers_.workloads.get(group.id.workload).get()),
      .parent = is_set ? parent_of(group).get() : nullptr,
      .index = group.index,
      .parents_listed = group.parent_type == nullptr || parents_.is_listed(*group.parent_type),
      .catalog = catalog,
      .config = ctx_.config,
      .now = ctx_.loop.wall_time()};
  inputs.pods.reserve(group.pods.size());
  for (const auto& [name, pod] : group.pods)
    inputs.pods.push_back({pod, pod_writer_.may_have_started(*pod), pod_writer_.refusal_of(*pod)});
  return inputs;
}

ParentPtr GroupController::parent_of(const PodGroup& group) const {
  if (group.parent_type == nullptr) return nullptr;
  ParentPtr parent = parents_.find(*group.parent_type, {group.id.workload.ns, group.parent_name});
  // Another of the same name has other Workloads.
  const bool replaced =
      parent && group.id.kind == GroupKind::Set && parent->workload_name(group.index) != group.id.workload.name;
  return replaced ? nullptr : parent;
}

std::vector<api::ObjectRef> GroupController::audience_of(const PodGroup& group) const {
  const ParentPtr parent = parent_of(group);
  if (parent && group.id.kind == GroupKind::Set) return {parent->ref()};
  std::vector<const GatedPod*> pods;
  for (const auto& [name, pod] : group.pods) pods.push_back(pod.get());
  std::ranges::sort(pods, {}, [](const GatedPod* pod) {
    return std::tuple(pod->has_ended() || pod->meta.deleted, pod->meta.created, pod->meta.key.name.str());
  });
  pods.resize(std::min(pods.size(), largest_audience));
  std::vector<api::ObjectRef> audience;
  for (const GatedPod* pod : pods) audience.push_back(api::ref_of(*pod));
  if (parent) audience.push_back(parent->ref());
  return audience;
}

std::optional<lifecycle::JobReport> GroupController::report(const api::Workload& workload,
                                                            const cache::QueueCatalog& catalog) const {
  const PodGroup* group = owner_of(workload);
  if (group == nullptr) return std::nullopt;
  return lifecycle::plan_group(inputs_of(*group, catalog)).report;
}

std::vector<api::ObjectRef> GroupController::audience(const api::Workload& workload) const {
  const PodGroup* group = owner_of(workload);
  return group == nullptr ? std::vector<api::ObjectRef>() : audience_of(*group);
}

bool GroupController::withholds(const api::Pod& pod) const {
  return pod.meta.labels.contains(api::label::managed) && namespaces_.settings_of(pod.meta.key.ns).managed;
}

}  // namespace berth::controller::gated
