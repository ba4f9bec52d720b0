#include "test/unit/lifecycle/pod_group_fixture.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "api/keys.h"
#include "controller/jobs/job_calls.h"
#include "lifecycle/podgroup/group_draft.h"

namespace berth::test {
namespace {

namespace group_action = lifecycle::group_action;
namespace job_action = lifecycle::job_action;
using api::GatedPod;
using lifecycle::GroupKind;
using lifecycle::PodAction;
using Phase = GatedPod::Phase;

std::string cpu_pod_spec(int cpus, const std::string& more = "") {
  return fmt::format(
      "{{{}'schedulerName':'berth','containers':[{{'name':'main','resources':{{'requests':{{'cpu':'{}'}}}}}}]}}", more,
      cpus);
}

}  // namespace

class PodGroupFixture::Writer {
 public:
  explicit Writer(PodGroupFixture& fixture) : fixture_(fixture) {}

  void operator()(const job_action::Nothing& /*action*/) const {}
  void operator()(const group_action::CreateGroupWorkload& create) const {
    fixture_.workload_json = lifecycle::build_workload(fixture_.inputs(), create, drafts(create.desired)).dump();
    fixture_.workload = api::Workload::decode(parse(fixture_.workload_json));
    stored().meta.uid = fmt::format("workload-{}", ++fixture_.serial_);
  }
  void operator()(const group_action::ReshapeGroupWorkload& reshape) const {
    const auto patch =
        controller::reshape_workload_call(stored(), drafts(reshape.desired).pod_sets, reshape.desired.labels);
    stored().pod_sets = api::Workload::decode(parse(patch.request.body)).pod_sets;
    ++stored().meta.generation;
  }
  void operator()(const group_action::AdoptGroupWorkload& adopt) const {
    api::GroupMetadata marks;
    for (const auto& pod : adopt.owners) marks.owners.push_back(pod->meta.uid);
    stored().group = std::make_shared<const api::GroupMetadata>(marks);
  }
  void operator()(const job_action::RelabelWorkload& change) const {
    stored().queue = change.queue.value();
    ++stored().meta.generation;
  }
  void operator()(const job_action::DeleteWorkload& /*action*/) const { fixture_.delete_workload(); }

 private:
  api::Workload& stored() const { return fixture_.workload.value(); }
  lifecycle::Drafts drafts(const lifecycle::DesiredWorkload& desired) const {
    if (fixture_.kind_ == GroupKind::Set) {
      const api::PodParent& owner = fixture_.parent.value();
      return lifecycle::draft_from_parent(owner, 0, fixture_.manifest(owner.type->kind, owner.meta.key));
    }
    std::vector<std::string> models;
    for (const auto& pod_set : desired.pod_sets)
      models.push_back(fixture_.manifest(GatedPod::kind, pod_set.model->meta.key));
    return lifecycle::draft_from_pods(desired, models);
  }

  PodGroupFixture& fixture_;
};

PodGroupFixture::PodGroupFixture(GroupKind kind, int size) : WorkloadFixture({}, 100), kind_(kind), size_(size) {}

void PodGroupFixture::add(const GatedPodSketch& sketch) {
  const std::string spec =
      cpu_pod_spec(sketch.cpus, sketch.spec + "'schedulingGates':[{'name':'kueue.x-k8s.io/admission'}],");
  std::string notes = fmt::format("'kueue.x-k8s.io/role-hash':'{}'", api::role_hash(parse(spec)));
  if (kind_ == GroupKind::Set) notes += ",'kueue.x-k8s.io/pod-suspending-parent':'statefulset'";
  if (kind_ == GroupKind::Plain) {
    notes += fmt::format(",'kueue.x-k8s.io/pod-group-name':'ring','kueue.x-k8s.io/pod-group-total-count':'{}'", size_);
  }
  const Name uid = fmt::format("pod-{}", ++serial_);
  // Of two equal keys, the first counts.
  const std::string text = json(fmt::format(
      "{{'metadata':{{'namespace':'ml','name':'{}','uid':'{}','labels':{{{}'kueue.x-k8s.io/queue-name':'{}'}},"
      "'annotations':{{{}{}}}}},'spec':{}}}",
      sketch.name, uid.str(), sketch.labels, sketch.queue, sketch.annotations, notes, spec));
  GatedPod& pod = pods[sketch.name] = GatedPod::decode(parse(text));
  put_manifest(GatedPod::kind, pod.meta.key, text);
  pod.meta.created = now += std::chrono::seconds{1};
  if (kind_ != GroupKind::Set) pod.meta.finalizers = {api::pod_finalizer};
  lone_uid_ = uid;
}

void PodGroupFixture::put_stateful_set(int replicas, int cpus, const std::string& queue) {
  put_parent(
      api::parent_type::stateful_set,
      fmt::format("{{'metadata':{{'namespace':'ml','name':'db','uid':'db','labels':{{'kueue.x-k8s.io/queue-name':"
                  "'{}'}}}},'spec':{{'replicas':{},'template':{{'spec':{}}}}}}}",
                  queue, replicas, cpu_pod_spec(cpus)));
}

void PodGroupFixture::put_parent(const api::ParentType& type, const std::string& object) {
  parent = api::PodParent::decode(type, parse(object));
  put_manifest(type.kind, parent->meta.key, json(object));
}

lifecycle::GroupInputs PodGroupFixture::inputs() const {
  lifecycle::GroupInputs inputs{.kind = kind_,
                                .workload_name = "ring",
                                .uid = lone_uid_,
                                .workload = workload ? &*workload : nullptr,
                                .parent = parent ? &*parent : nullptr,
                                .catalog = queues.catalog(),
                                .config = config,
                                .now = now};
  for (const auto& [name, pod] : pods) {
    inputs.pods.push_back(
        {std::make_shared<const GatedPod>(pod), std::ranges::count(in_flight, name) > 0, refusals.get(name)});
  }
  return inputs;
}

lifecycle::GroupPlan PodGroupFixture::plan() const { return lifecycle::plan_group(inputs()); }

void PodGroupFixture::collect_garbage() {
  std::erase_if(pods, [](const auto& entry) {
    const GatedPod& pod = entry.second;
    return pod.meta.deleted && pod.meta.finalizers.empty() && pod.phase != Phase::Running;
  });
  if (!workload) return;
  const auto owns = [&](const auto& entry) {
    return kind_ == GroupKind::Lone || std::ranges::count(workload->group->owners, entry.second.meta.uid) > 0;
  };
  const bool owned = kind_ == GroupKind::Set ? parent.has_value() : std::ranges::any_of(pods, owns);
  if (!owned && !workload->meta.deleted) workload->meta.deleted = now;
  if (workload->meta.deleted && workload->meta.finalizers.empty()) workload.reset();
}

bool PodGroupFixture::step_group() {
  const lifecycle::GroupAction action = plan().action;
  std::visit(Writer(*this), action);
  return !std::holds_alternative<job_action::Nothing>(action);
}

bool PodGroupFixture::step_pod_action(std::size_t which) {
  const std::vector<PodAction> pod_actions = plan().pod_actions;
  if (pod_actions.empty()) return false;
  const PodAction& pod_action = pod_actions[which % pod_actions.size()];
  const Name name = pod_action.pod->meta.key.name;
  GatedPod& pod = pods.at(name);
  std::erase(in_flight, name);
  if (pod_action.kind == PodAction::Verb::Start) {
    pod.info = lifecycle::started_form(pod, pod_action.subject, workload.value(), queues.catalog()).value();
    pod.gated = false;
    pod.workload = pod.info.annotations.get(api::annotation::workload);
  }
  pod.is_termination_target |= pod_action.kind == PodAction::Verb::MarkTerminationTarget;
  if (pod_action.kind == PodAction::Verb::RecordSuccess) pod.stop = GatedPod::Stop::Untold;
  if (pod_action.kind == PodAction::Verb::Release) pod.meta.finalizers.clear();
  pod_action.kind == PodAction::Verb::Delete ? remove(name) : collect_garbage();
  return true;
}

bool PodGroupFixture::step_workload() {
  collect_garbage();
  publish();
  if (!workload) return false;
  const std::optional<lifecycle::JobReport> report = plan().report;
  if (!apply(progress_of(workload->meta.key.name, report ? &*report : nullptr))) return false;
  collect_garbage();
  publish();
  return true;
}

bool PodGroupFixture::step_kubelet() {
  for (auto& [name, pod] : pods) {
    if (pod.meta.deleted && pod.phase == Phase::Running) {
      end(Name(name), stops_as);
      return true;
    }
    if (!pod.meta.deleted && !pod.gated && pod.phase == Phase::Pending) {
      pod.phase = Phase::Running;
      return pod.ready = true;
    }
  }
  return false;
}

void PodGroupFixture::end(const Name& pod, Phase phase) {
  pods.at(pod).phase = phase;
  pods.at(pod).ready = false;
  collect_garbage();
}

void PodGroupFixture::remove(const Name& pod) {
  GatedPod& removed = pods.at(pod);
  removed.meta.deleted = removed.meta.deleted.value_or(now);
  if (!removed.has_ended()) removed.stop = GatedPod::Stop::Told;
  removed.grace = std::chrono::seconds{30};
  std::erase(in_flight, pod);
  collect_garbage();
}

void PodGroupFixture::delete_workload() {
  workload.value().meta.deleted = now;
  collect_garbage();
}

void PodGroupFixture::settle(bool kubelet) {
  for (int steps = 0; step_group() || step_workload() || step_pod_action() || (kubelet && step_kubelet()); ++steps) {
    if (steps > 500) throw std::logic_error("it never settles: " + pod_states());
  }
}

void PodGroupFixture::run() {
  settle();
  admit();
  settle();
}

std::string PodGroupFixture::pod_states() const {
  std::string words;
  for (const auto& [name, pod] : pods) {
    std::string_view state = pod.gated ? "gated" : "running";
    if (pod.has_ended()) state = pod.phase == Phase::Succeeded ? "succeeded" : "failed";
    if (pod.meta.deleted) state = "deleted";
    const bool released = kind_ != GroupKind::Set && pod.meta.finalizers.empty();
    words += fmt::format("{}{}:{}{}", words.empty() ? "" : " ", name.str(), state, released ? "!" : "");
  }
  return words;
}

std::string PodGroupFixture::warning() const {
  return plan().warning.transform([](const auto& found) { return found.message; }).value_or("");
}

std::int64_t PodGroupFixture::used() const {
  std::int64_t millis = 0;
  for (const auto& [name, pod] : pods) {
    // A lone pod's quota is given back as soon as it is deleted.
    const bool lingers =
        kind_ != GroupKind::Lone && pod.phase == Phase::Running && now < pod.meta.deleted.value_or(now) + pod.grace;
    if (!pod.gated && !pod.has_ended() && (!pod.meta.deleted || lingers)) millis += pod.requests.get("cpu");
  }
  return millis / one_cpu;
}

}  // namespace berth::test
