#include "controller/workloads/provisioning_controller.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/keys.h"
#include "api/kueue/encode.h"

namespace berth::controller {
namespace {

using api::ObjectKey;
using api::ProvisioningRequest;
using client::Outcome;
using informers::Availability;
using nlohmann::json;

constexpr int provisioning_workers = 16;

ObjectKey key_of(const json& object) {
  const json& metadata = object["metadata"];
  return {metadata["namespace"].get<std::string>(), metadata["name"].get<std::string>()};
}

std::optional<ObjectKey> workload_controlling(const ProvisioningRequest* request) {
  if (request == nullptr || !request->meta.controller ||
      !api::refers_to(*request->meta.controller, api::Workload::kind))
    return std::nullopt;
  return ObjectKey{request->meta.key.ns, request->meta.controller->name};
}

ApiCall answer_call(const api::Workload& workload, const std::vector<api::CheckState>& states) {
  ApiCall call = apply_call(api::Workload::kind, workload.meta, {{"status", api::WorkloadStatus{.checks = states}}},
                            api::provisioning_controller, "status");
  for (const api::CheckState& state : states) {
    const api::CheckState& was = *std::ranges::find(workload.status.checks, state.name, &api::CheckState::name);
    if (was.state == state.state) continue;
    call.events.push_back({.regarding = api::ref_of(workload),
                           .reason = "AdmissionCheckUpdated",
                           .note = fmt::format("Admission check {} updated state from {} to {}: {}", state.name.str(),
                                               to_string(was.state), to_string(state.state), state.message.str())});
  }
  return call;
}

}  // namespace

ProvisioningController::ProvisioningController(ControllerContext& ctx, QueueEventHandlers& handlers)
    : ctx_(ctx),
      handlers_(handlers),
      requests_(ctx.informers, {.label_selector = api::label::managed.string(),
                                .stage = stage::workloads,
                                .need = informers::Need::OnDemand}),
      check_reconciler_(ctx, "AdmissionCheck", 1, [this](const ObjectKey& key) { return reconcile_check(key); }),
      reconciler_(ctx, "provisioning of Workload", provisioning_workers,
                  [this](const ObjectKey& key) { return reconcile(key); }) {
  handlers.checks.on_change([this](const auto& /*before*/, const auto& after) {
    if (!after || !after->spec.provisions) return;
    requests_.expect();
    handlers_.provisioning_configs.expect();
    enqueue_all();
  });
  handlers.provisioning_configs.on_change([this](const auto& /*before*/, const auto& /*after*/) { enqueue_all(); });
  handlers.provisioning_configs.on_availability([this] { enqueue_all(); });
  requests_.on_availability([this] { enqueue_all(); });
  requests_.on_change([this](const auto& before, const auto& after) { follow_request(before, after); });
  handlers.workloads.on_change([this](const auto& before, const auto& after) { follow_workload(before, after); });
}

void ProvisioningController::start() {
  check_reconciler_.start();
  reconciler_.start();
}

void ProvisioningController::follow_workload(const WorkloadPtr& before, const WorkloadPtr& after) {
  const api::Workload& workload = *(after ? after : before);
  if (workload.status.checks.empty() && workloads_.empty()) return;
  const ObjectKey gang = workload.gang();
  if (after && !after->status.checks.empty()) workloads_[gang].insert(workload.meta.key.name);
  if (!after || after->status.reservation() == nullptr || after->status.is_finished())
    creations_.erase(workload.meta.key);
  const auto found = workloads_.find(gang);
  if (found == workloads_.end()) return;
  if (!after) found->second.erase(workload.meta.key.name);
  if (found->second.empty()) workloads_.erase(found);
  if (is_informed()) reconciler_.add(gang);
}

void ProvisioningController::follow_request(const RequestPtr& before, const RequestPtr& after) {
  if (const std::optional<ObjectKey> was = workload_controlling(before.get())) {
    std::erase(owned_.at(*was), before);
    if (owned_.at(*was).empty()) owned_.erase(*was);
    if (!after) creations_.erase(*was);
  }
  if (const std::optional<ObjectKey> is = workload_controlling(after.get())) owned_[*is].push_back(after);
  const std::optional<ObjectKey> owner = workload_controlling((after ? after : before).get());
  if (const WorkloadPtr workload = owner ? handlers_.workloads.get(*owner) : nullptr) reconciler_.add(workload->gang());
}

void ProvisioningController::enqueue_all() {
  handlers_.checks.for_each([this](const auto& check) { check_reconciler_.add(check->meta.key); });
  for (const auto& [gang, names] : workloads_) reconciler_.add(gang);
}

bool ProvisioningController::is_informed() const {
  return requests_.availability() != Availability::Unlisted &&
         handlers_.provisioning_configs.availability() != Availability::Unlisted;
}

ReconcileResult ProvisioningController::reconcile_check(const ObjectKey& key) const {
  const auto check = handlers_.checks.get(key);
  if (!check || !check->spec.provisions || !is_informed()) return {};
  const api::Conditions wanted = lifecycle::conditions_of(
      *check, handlers_.provisioning_configs.get({.name = check->spec.provisioning_config}) != nullptr,
      requests_.availability() == Availability::Listed, ctx_.loop.wall_time());
  if (wanted == check->conditions) return {};
  return {.call = merge_call(api::AdmissionCheck::kind, check->meta,
                             {{"status", {{"conditions", std::vector(wanted.begin(), wanted.end())}}}}, "status")};
}

ReconcileResult ProvisioningController::reconcile(const ObjectKey& gang) {
  const auto names = workloads_.find(gang);
  if (names == workloads_.end() || !is_informed() || requests_.availability() != Availability::Listed) return {};
  const cache::Context::View queues(handlers_.context());
  const cache::WorkloadInfo* present = queues->owner_of(gang);
  std::vector<const cache::WorkloadInfo*> entries;
  std::vector<RequestPtr> earlier;
  for (const Name& name : names->second) {
    const cache::WorkloadInfo* entry = queues->find({gang.ns, name});
    if (entry == nullptr) continue;
    entries.push_back(entry);
    if (entry->workload->status.is_finished())
      std::ranges::copy(requests_of(*entry->workload), std::back_inserter(earlier));
  }

  const Time now = ctx_.loop.wall_time();
  std::optional<Time> due;
  for (const cache::WorkloadInfo* entry : entries) {
    const auto creation = creations_.find(entry->key());
    const std::vector<RequestPtr> requests = requests_of(*entry->workload);
    const lifecycle::ProvisioningStep step = lifecycle::next_provisioning_step(
        {.entry = *entry,
         .catalog = queues->catalog(),
         .requests = requests,
         .present_slice = present != nullptr ? present->workload.get() : nullptr,
         .earlier_requests = earlier,
         .refusal = creation != creations_.end() ? creation->second.refusal : std::string_view(),
         .patience = ctx_.config.scheduler.hold_timeout,
         .now = now});
    if (std::optional<ApiCall> call = call_for(entry->workload, step)) return {.call = std::move(call)};
    due = earliest({due, step.due});
  }
  return {.again_after = due.transform([&](Time time) { return time - now; })};
}

std::vector<ProvisioningController::RequestPtr> ProvisioningController::requests_of(
    const api::Workload& workload) const {
  const auto found = owned_.find(workload.meta.key);
  std::vector<RequestPtr> requests = found != owned_.end() ? found->second : std::vector<RequestPtr>();
  std::erase_if(requests,
                [&](const RequestPtr& each) { return each->meta.controller.value().uid != workload.meta.uid; });
  return requests;
}

std::optional<ApiCall> ProvisioningController::call_for(const WorkloadPtr& workload,
                                                        const lifecycle::ProvisioningStep& step) {
  if (step.needless != nullptr) return delete_call(api::ref_of(*step.needless));
  if (std::optional<ApiCall> call = hand_over_call(*workload)) return call;
  if (!step.states.empty()) return answer_call(*workload, step.states);
  if (!step.missing) return std::nullopt;

  const lifecycle::RequestDraft& draft = *step.missing;
  const std::string id =
      fmt::format("{} {} {}", draft.name.str(), draft.made_for.str(), draft.config->meta.resource_version);
  const auto creation = creations_.find(workload->meta.key);
  if (creation == creations_.end() || creation->second.id != id) return draft_call(workload, draft, id);
  // The store has yet to show the request, or none can be made for this Workload.
  if (creation->second.stored == creation->second.objects.size()) return std::nullopt;
  return create_call(workload, creation->second);
}

// The store keeps only what scheduling needs of a template, so the Workload is read again.
ApiCall ProvisioningController::draft_call(const WorkloadPtr& workload, const lifecycle::RequestDraft& draft,
                                           const std::string& id) {
  const auto config = handlers_.provisioning_configs.get(draft.config->meta.key);
  return fetch_call(api::Workload::kind, workload->meta.key, [this, workload, draft, config, id](Json stored) {
    if (!stored || handlers_.workloads.get(workload->meta.key) != workload) return;
    Creation& creation = creations_[workload->meta.key] = {.id = id};
    try {
      const cache::Context::View queues(handlers_.context());
      creation.objects = lifecycle::build_request(draft, *workload, stored, queues->catalog());
    } catch (const DecodeError& error) {
      note_refusal(*workload, creation, fmt::format("Cannot make a ProvisioningRequest: {}", error.what()));
    }
  });
}

// A PodTemplate that has the name already is overwritten, since its author could otherwise order nodes beyond quota.
ApiCall ProvisioningController::create_call(const WorkloadPtr& workload, const Creation& creation) {
  const json& object = creation.objects[creation.stored];
  const bool is_request = &object == &creation.objects.back();
  const api::Kind& kind = is_request ? ProvisioningRequest::kind : api::pod_templates;
  const ObjectKey key = key_of(object);
  ApiCall call{.request = {creation.overwrites ? client::Method::Put : client::Method::Post,
                           creation.overwrites ? kind.path(key) : kind.collection_path(key.ns), api::to_body(object)},
               .basis = fmt::format("{} {}", creation.id, creation.stored)};
  if (is_request) {
    call.events.push_back({.regarding = api::ref_of(*workload),
                           .reason = "ProvisioningRequestCreated",
                           .note = fmt::format("Created ProvisioningRequest: {:?}", key.name.str())});
  }
  call.then = [this, workload, id = creation.id, is_request, kind, key](const client::Response& response) {
    const auto found = creations_.find(workload->meta.key);
    if (found == creations_.end() || found->second.id != id) return;
    Creation& progress = found->second;
    progress.overwrites = !is_request && response.outcome() == Outcome::Conflict;
    if (response.outcome() == Outcome::Done) ++progress.stored;
    if (response.outcome() == Outcome::Refused)
      note_refusal(*workload, progress,
                   fmt::format("Error creating {} {:?}: {}", kind.name, key.name.str(), response.describe()));
  };
  return call;
}

// Once the request exists, it becomes the owner of its PodTemplates, so that they go with it.
std::optional<ApiCall> ProvisioningController::hand_over_call(const api::Workload& workload) {
  const auto found = creations_.find(workload.meta.key);
  if (found == creations_.end() || found->second.objects.empty()) return std::nullopt;
  std::vector<json>& objects = found->second.objects;
  const RequestPtr request = requests_.get(key_of(objects.back()));
  if (!request || request->meta.deleted || workload_controlling(request.get()) != workload.meta.key)
    return std::nullopt;
  if (objects.size() == 1) {
    creations_.erase(found);
    return std::nullopt;
  }
  const json patch{
      {"metadata", {{"ownerReferences", json::array({api::owner_reference(api::ref_of(*request), true)})}}}};
  const std::string path = api::pod_templates.path(key_of(objects.front()));
  // One attempt is enough: a PodTemplate that is left goes with the Workload.
  objects.erase(objects.begin());
  found->second.stored = objects.size();
  return ApiCall{.request = {client::Method::Patch, path, api::to_body(patch), client::content_type::merge_patch},
                 .basis = request->meta.uid.string()};
}

void ProvisioningController::note_refusal(const api::Workload& workload, Creation& creation, std::string refusal) {
  if (refusal != creation.refusal)
    ctx_.events.record({api::ref_of(workload), Event::Type::Warning, "FailedCreate", {}, refusal});
  creation.refusal = std::move(refusal);
}

}  // namespace berth::controller
