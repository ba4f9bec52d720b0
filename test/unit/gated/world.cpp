#include "test/unit/gated/world.h"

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

constexpr std::int64_t one_cpu = 1000;

std::string pod_spec(int cpus, const std::string& more = "") {
  return fmt::format(
      "{{{}'schedulerName':'berth','containers':[{{'name':'main','resources':{{'requests':{{'cpu':'{}'}}}}}}]}}", more,
      cpus);
}

}  // namespace

std::string json(std::string text) {
  std::ranges::replace(text, '\'', '"');
  return text;
}

Json parse(std::string text) {
  static JsonParser parser;
  return parser.parse(json(std::move(text)));
}

class World::Writer {
 public:
  explicit Writer(World& world) : world_(world) {}

  void operator()(const job_action::Nothing& /*action*/) const {}
  void operator()(const group_action::CreateGroupWorkload& create) const {
    world_.workload_json = lifecycle::build_workload(world_.inputs(), create, drafts(create.desired)).dump();
    world_.workload = api::Workload::decode(parse(world_.workload_json));
    stored().meta.uid = fmt::format("workload-{}", ++world_.serial_);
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
  void operator()(const job_action::DeleteWorkload& /*action*/) const { world_.delete_workload(); }

 private:
  api::Workload& stored() const { return world_.workload.value(); }
  lifecycle::Drafts drafts(const lifecycle::DesiredWorkload& desired) const {
    if (world_.kind_ == GroupKind::Set)
      return lifecycle::draft_from_parent(*world_.parent.value().type, world_.parent_json_);
    std::vector<std::string> models;
    for (const auto& pod_set : desired.pod_sets) models.push_back(world_.sources_.at(pod_set.model->meta.uid));
    return lifecycle::draft_from_pods(desired, models);
  }

  World& world_;
};

template <typename Object>
void World::put(const std::string& metadata, const std::string& spec) {
  const auto object = Object::decode(parse("{'metadata':{" + metadata + "},'spec':{" + spec + "}}"));
  queues_.update(cache::Ptr<Object>(), std::make_shared<const Object>(object));
}

World::World(GroupKind kind, int size) : kind_(kind), size_(size), queues_({}) {
  put<api::ResourceFlavor>("'name':'spot'", "'nodeLabels':{'pool':'spot'}");
  put<api::ClusterQueue>("'name':'shared'", R"('namespaceSelector':{}, 'resourceGroups':[{'coveredResources':['cpu'],
      'flavors':[{'name':'spot','resources':[{'name':'cpu','nominalQuota':100}]}]}])");
  put<api::LocalQueue>("'name':'team','namespace':'ml'", "'clusterQueue':'shared'");
  put<api::LocalQueue>("'name':'other','namespace':'ml'", "'clusterQueue':'shared'");
}

void World::add(const PodSketch& sketch) {
  const std::string spec =
      pod_spec(sketch.cpus, sketch.spec + "'schedulingGates':[{'name':'kueue.x-k8s.io/admission'}],");
  std::string notes = fmt::format("'kueue.x-k8s.io/role-hash':'{}'", api::role_hash(parse(spec)));
  if (kind_ == GroupKind::Set) notes += ",'kueue.x-k8s.io/pod-suspending-parent':'statefulset'";
  if (kind_ == GroupKind::Plain) {
    notes += fmt::format(",'kueue.x-k8s.io/pod-group-name':'ring','kueue.x-k8s.io/pod-group-total-count':'{}'", size_);
  }
  const Name uid = fmt::format("pod-{}", ++serial_);
  // Of two equal keys, the first counts.
  sources_[uid] = json(fmt::format(
      "{{'metadata':{{'namespace':'ml','name':'{}','uid':'{}','labels':{{{}'kueue.x-k8s.io/queue-name':'{}'}},"
      "'annotations':{{{}{}}}}},'spec':{}}}",
      sketch.name, uid.str(), sketch.labels, sketch.queue, sketch.annotations, notes, spec));
  GatedPod& pod = pods[sketch.name] = GatedPod::decode(parse(sources_[uid]));
  pod.meta.created = now += std::chrono::seconds{1};
  if (kind_ != GroupKind::Set) pod.meta.finalizers = {api::pod_finalizer};
  lone_uid_ = uid;
}

void World::put_stateful_set(int replicas, int cpus, const std::string& queue) {
  put_parent(
      api::parent_type::stateful_set,
      fmt::format("{{'metadata':{{'namespace':'ml','name':'db','uid':'db','labels':{{'kueue.x-k8s.io/queue-name':"
                  "'{}'}}}},'spec':{{'replicas':{},'template':{{'spec':{}}}}}}}",
                  queue, replicas, pod_spec(cpus)));
}

void World::put_parent(const api::ParentType& type, const std::string& object) {
  parent_json_ = json(object);
  parent = api::PodParent::decode(type, parse(object));
}

lifecycle::GroupInputs World::inputs() const {
  lifecycle::GroupInputs inputs{.kind = kind_,
                                .workload_name = "ring",
                                .uid = lone_uid_,
                                .workload = workload ? &*workload : nullptr,
                                .parent = parent ? &*parent : nullptr,
                                .catalog = queues_.catalog(),
                                .config = config,
                                .now = now};
  for (const auto& [name, pod] : pods) {
    inputs.pods.push_back(
        {std::make_shared<const GatedPod>(pod), std::ranges::count(in_flight, name) > 0, refusals.get(name)});
  }
  return inputs;
}

lifecycle::GroupPlan World::plan() const { return lifecycle::plan_group(inputs()); }

void World::publish() {
  const cache::Ptr<api::Workload> latest = workload ? std::make_shared<const api::Workload>(*workload) : nullptr;
  if (published_ && latest && published_->meta.uid != latest->meta.uid) {
    queues_.update(std::exchange(published_, nullptr), cache::Ptr<api::Workload>());
  }
  if (published_ || latest) queues_.update(published_, latest);
  published_ = latest;
}

void World::collect_garbage() {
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

bool World::step_group() {
  const lifecycle::GroupAction action = plan().action;
  std::visit(Writer(*this), action);
  return !std::holds_alternative<job_action::Nothing>(action);
}

bool World::step_chore(std::size_t which) {
  const std::vector<PodAction> pod_actions = plan().pod_actions;
  if (pod_actions.empty()) return false;
  const PodAction& pod_action = pod_actions[which % pod_actions.size()];
  const Name name = pod_action.pod->meta.key.name;
  GatedPod& pod = pods.at(name);
  std::erase(in_flight, name);
  if (pod_action.kind == PodAction::Verb::Start) {
    pod.info = lifecycle::started_form(pod, pod_action.subject, workload.value(), queues_.catalog()).value();
    pod.gated = false;
    pod.workload = pod.info.annotations.get(api::annotation::workload);
  }
  pod.is_termination_target |= pod_action.kind == PodAction::Verb::MarkTerminationTarget;
  if (pod_action.kind == PodAction::Verb::RecordSuccess) pod.stop = GatedPod::Stop::Untold;
  if (pod_action.kind == PodAction::Verb::Release) pod.meta.finalizers.clear();
  pod_action.kind == PodAction::Verb::Delete ? remove(name) : collect_garbage();
  return true;
}

bool World::step_workload() {
  collect_garbage();
  publish();
  if (!workload) return false;
  const std::optional<lifecycle::JobReport> report = plan().report;
  const lifecycle::WorkloadProgress progress = lifecycle::next_status({.entry = *queues_.find(workload->meta.key),
                                                                       .catalog = queues_.catalog(),
                                                                       .config = config,
                                                                       .now = now,
                                                                       .job = report ? &*report : nullptr});
  using Action = lifecycle::WorkloadProgress::Action;
  if (progress.status == workload->status && progress.action == Action::None) return false;
  workload->status = progress.status;
  if (progress.action == Action::Deactivate) workload->active = false;
  if (progress.action == Action::Delete) workload->meta.deleted = now;
  if (progress.action == Action::DropFinalizer) workload->meta.finalizers.clear();
  collect_garbage();
  publish();
  return true;
}

bool World::admit() {
  publish();
  if (!workload || !queues_.find(workload->meta.key)->accounting.queued) return false;
  api::Admission admission{.cluster_queue = "shared"};
  for (const api::PodSet& pod_set : workload->pod_sets) {
    const std::int32_t count = workload->needed(pod_set);
    admission.pod_sets.push_back({.name = pod_set.name,
                                  .flavors = {{"cpu", "spot"}},
                                  .usage = {{"cpu", count * pod_set.pod_template->pod.requests.get("cpu")}},
                                  .count = count});
  }
  queues_.assume(workload->meta.key, admission);
  return true;
}

bool World::step_kubelet() {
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

void World::end(const Name& pod, Phase phase) {
  pods.at(pod).phase = phase;
  pods.at(pod).ready = false;
  collect_garbage();
}

void World::remove(const Name& pod) {
  GatedPod& removed = pods.at(pod);
  removed.meta.deleted = removed.meta.deleted.value_or(now);
  if (!removed.has_ended()) removed.stop = GatedPod::Stop::Told;
  removed.grace = std::chrono::seconds{30};
  std::erase(in_flight, pod);
  collect_garbage();
}

void World::evict() {
  workload.value().status.conditions.set(api::condition::evicted, true, api::reason::preempted, "By the test", {now});
}

void World::delete_workload() {
  workload.value().meta.deleted = now;
  collect_garbage();
}

void World::settle(bool kubelet) {
  for (int steps = 0; step_group() || step_workload() || step_chore() || (kubelet && step_kubelet()); ++steps) {
    if (steps > 500) throw std::logic_error("it never settles: " + pod_states());
  }
}

void World::run() {
  settle();
  admit();
  settle();
}

std::string World::pod_states() const {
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

std::string World::condition(const Name& type) const {
  const api::Condition* found = workload ? workload->status.conditions.find(type) : nullptr;
  return found == nullptr ? "" : fmt::format("{}/{}", to_string(found->status), found->reason.str());
}

std::string World::warning() const {
  return plan().warning.transform([](const auto& found) { return found.message; }).value_or("");
}

std::int64_t World::charged() {
  publish();
  const auto& totals = queues_.quota().cluster_queue_counts("shared").reservation;
  return totals.empty() ? 0 : static_cast<std::int64_t>(totals.begin()->second / one_cpu);
}

std::int64_t World::used() const {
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
