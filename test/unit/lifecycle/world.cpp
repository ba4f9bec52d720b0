#include "test/unit/lifecycle/world.h"

#include <fmt/core.h>

#include <stdexcept>

#include "api/keys.h"
#include "api/kinds/built_in.h"
#include "lifecycle/workload/status_writes.h"

namespace berth::test {
namespace {

using namespace lifecycle::job_action;
using Action = lifecycle::WorkloadProgress::Action;

constexpr api::Amount one_cpu = 1000;

StoredJob new_job() {
  JsonParser parser;
  const Json pod = parser.parse(
      json("{'spec': {'containers': [{'name': 'main', 'image': 'work', 'resources': {'requests': {'cpu': '1'}}}]}}"));
  return {.meta = {.key = {"ml", "train"}, .uid = "u1", .labels = {{api::label::queue_name, "team"}}},
          .pod_template = api::PodTemplate::decode(pod)};
}

void add_word(std::string& words, std::string_view word) {
  words += fmt::format("{}{}", words.empty() ? "" : " ", word);
}

// Repeats `step` until it is false.
template <typename Step>
void exhaust(Step step) {
  for (int steps = 0; step(); ++steps) {
    if (steps > 100) throw std::logic_error("the steps never end");
  }
}

}  // namespace

api::Job StoredJob::as_read() const {
  return {.kind = &api::batch_job(),
          .meta = meta,
          .pod_sets = {{.name = "main",
                        .count = count(),
                        .min_count = min_parallelism,
                        .remaining = done > 0 ? std::optional(remaining()) : std::nullopt,
                        .pod_template = pod_template}},
          .pod_class = pod_template.priority_class,
          .prebuilt_workload = prebuilt_workload,
          .gated_by = gated_by,
          .ending = ending,
          .suspended = suspended,
          .active = active > 0,
          .pods_ready = ready >= count(),
          .startup = startup,
          .may_restart = may_restart,
          .stops_in_steps = true,
          .has_start_time = has_start_time,
          .stopping = stopping};
}

// Stores what each action's call would, and returns the action's name. Throws where the API server would refuse.
class World::Writer {
 public:
  explicit Writer(World& world) : world_(world), job_(world.job), workload_(world.workload) {}

  std::string_view operator()(const Nothing& /*action*/) const { return {}; }
  std::string_view operator()(const Wait& /*action*/) const { return {}; }
  std::string_view operator()(const SuspendChild& /*action*/) const { throw std::logic_error("it is no child"); }

  std::string_view operator()(const Suspend& /*action*/) const {
    job_.suspended = job_.stopping = true;
    return "Suspend";
  }

  std::string_view operator()(const ClearStartTime& /*action*/) const {
    job_.has_start_time = false;
    return "ClearStartTime";
  }

  std::string_view operator()(const Restore& restore) const {
    edit_job(restore.pods.at(0), restore.parallelism);
    job_.stopping = false;
    return "Restore";
  }

  std::string_view operator()(const Start& start) const {
    edit_job(start.pods.at(0), start.parallelism);
    job_.suspended = false;
    return "Start";
  }

  std::string_view operator()(const CreateWorkload& create) const {
    const Name name = lifecycle::workload_name_of(job_.as_read());
    workload_ = api::Workload{.meta = {.key = {job_.meta.key.ns, name}, .uid = "w1", .created = world_.now},
                              .queue = job_.as_read().queue(),
                              .priority_class = create.priority.source,
                              .priority = create.priority.value,
                              .gated_by = job_.gated_by};
    adopt();
    reshape();
    return "Create";
  }

  std::string_view operator()(const ReshapeWorkload& /*action*/) const {
    reshape();
    return "Reshape";
  }

  std::string_view operator()(const RelabelWorkload& change) const {
    api::Workload& stored = workload_.value();
    stored.queue = change.queue.value_or(stored.queue);
    stored.gated_by = change.gated_by.value_or(stored.gated_by);
    if (change.priority) {
      stored.priority_class = change.priority->source;
      stored.priority = change.priority->value;
    }
    ++stored.meta.generation;
    return "Relabel";
  }

  std::string_view operator()(const AdoptWorkload& /*action*/) const {
    adopt();
    return "Adopt";
  }

  std::string_view operator()(const DeleteWorkload& /*action*/) const {
    world_.delete_workload();
    return "Delete";
  }

 private:
  void edit_job(const api::PodSetInfo& pod, std::optional<std::int32_t> parallelism) const {
    if (pod != job_.pod_template.info && (job_.has_start_time || !job_.suspended)) {
      throw std::logic_error("the template of a started Job is immutable");
    }
    job_.pod_template.info = pod;
    job_.parallelism = parallelism.value_or(job_.parallelism);
  }

  void adopt() const {
    api::ObjectMeta& meta = workload_.value().meta;
    meta.controller = {"batch/v1", "Job", job_.meta.key.name, job_.meta.uid};
    meta.finalizers = {api::in_use_finalizer};
  }

  void reshape() const {
    api::Workload& stored = workload_.value();
    if (stored.status.reservation() != nullptr) throw std::logic_error("reserving pod sets are immutable");
    stored.pod_sets = {{.name = "main",
                        .count = job_.count(),
                        .min_count = lifecycle::min_count_of(job_.as_read().pod_sets.at(0), world_.config.features),
                        .pod_template = std::make_shared<const api::PodTemplate>(job_.pod_template)}};
    stored.max_execution_seconds = job_.as_read().max_execution_seconds();
    ++stored.meta.generation;
  }

  World& world_;
  StoredJob& job_;
  std::optional<api::Workload>& workload_;
};

World::World(config::Configuration given)
    : config(std::move(given)), queues({.past_usage = config.admission_fair_sharing}), job(new_job()) {
  put<api::ResourceFlavor>("spot", "'spec': {'nodeLabels': {'pool': 'spot'}}");
  put<api::LocalQueue>("other", "'spec': {'clusterQueue': 'shared'}");
  put_cluster_queue();
  put_local_queue();
}

void World::put_cluster_queue(const std::string& more) {
  put<api::ClusterQueue>("shared", "'spec': {" + more + R"('namespaceSelector': {}, 'resourceGroups': [{
      'coveredResources': ['cpu'], 'flavors': [{'name': 'spot', 'resources': [{'name': 'cpu', 'nominalQuota': 8}]}]}]})");
}

void World::put_local_queue(const std::string& more) {
  put<api::LocalQueue>("team", "'spec': {" + more + "'clusterQueue': 'shared'}");
}

void World::require_check() {
  put<api::AdmissionCheck>("approval", "'status': {'conditions': [{'type': 'Active', 'status': 'True'}]}");
  put_cluster_queue("'admissionChecksStrategy': {'admissionChecks': [{'name': 'approval'}]},");
}

void World::publish() {
  const cache::Ptr<api::Workload> latest = workload ? std::make_shared<const api::Workload>(*workload) : nullptr;
  if (published_ || latest) queues.update(published_, latest);
  published_ = latest;
}

lifecycle::JobInputs World::inputs(const api::Job& read) const {
  return {read, workload ? &*workload : nullptr, queues.catalog(), config};
}

lifecycle::JobAction World::next_action() const { return lifecycle::next_action(inputs(job.as_read())); }

bool World::step_job() {
  const std::string_view name = has_job ? std::visit(Writer(*this), next_action()) : "";
  if (name.empty()) return false;
  add_word(actions, name);
  publish();
  return true;
}

lifecycle::WorkloadProgress World::next_progress() {
  publish();
  std::optional<lifecycle::JobReport> report;
  if (has_job && workload->meta.controller) report = lifecycle::report_on(inputs(job.as_read()));
  return lifecycle::next_status({.entry = *queues.find(workload->meta.key),
                                 .catalog = queues.catalog(),
                                 .config = config,
                                 .now = now,
                                 .job = report ? &*report : nullptr,
                                 .room_lost = room_lost});
}

bool World::step_workload() {
  publish();
  if (!workload) return false;
  const lifecycle::WorkloadProgress progress = next_progress();
  due = progress.due;
  if (progress.status == workload->status && progress.action == Action::None) return false;
  for (const lifecycle::Notice& notice : progress.notices) add_word(events, notice.reason.str());
  only_informed = lifecycle::only_informs(workload->status, progress, config);
  workload->status = progress.status;
  if (progress.action == Action::Deactivate) workload->active = false;
  if (progress.action == Action::DropFinalizer) workload->meta.finalizers.clear();
  if (progress.action == Action::DeleteJob) job.meta.deleted = now;
  if (progress.action == Action::DeleteJob || progress.action == Action::Delete || workload->meta.deleted) {
    delete_workload();
  }
  publish();
  return true;
}

bool World::admit(std::optional<std::int32_t> pods) {
  publish();
  if (!workload || !queues.find(workload->meta.key)->accounting.queued) return false;
  const api::PodSet& pod_set = workload->pod_sets.front();
  const std::int32_t needed = workload->needed(pod_set);
  const std::int32_t count = pods && pod_set.min_count ? std::min(std::max(*pods, *pod_set.min_count), needed) : needed;
  queues.assume(
      workload->meta.key,
      {"shared",
       {{.name = pod_set.name, .flavors = {{"cpu", "spot"}}, .usage = {{"cpu", count * one_cpu}}, .count = count}}});
  return true;
}

bool World::run_job_controller() {
  const std::int32_t wanted = job.suspended || job.ending ? 0 : std::min(job.parallelism, job.remaining());
  job.has_start_time |= !job.suspended;
  return std::exchange(job.active, wanted) != wanted;
}

void World::answer_check(api::CheckState::State state) {
  api::CheckState& check = workload.value().status.checks.at(0);
  check.state = state;
  check.since = now;
}

void World::evict(const Name& reason) {
  workload.value().status.conditions.set(api::condition::evicted, true, reason, "Evicted by the test", {now});
}

void World::delete_workload() {
  workload.value().meta.deleted = now;
  if (workload.value().meta.finalizers.empty()) workload.reset();
}

void World::settle() {
  exhaust([this] { return step_workload() || step_job(); });
}

void World::settle_with_pods() {
  exhaust([this] { return step_workload() || step_job() || run_job_controller(); });
}

void World::run(std::optional<std::int32_t> pods) {
  settle();
  admit(pods);
  settle_with_pods();
}

void World::pass(int seconds) {
  settle_with_pods();
  now += std::chrono::seconds{seconds};
  settle_with_pods();
}

std::string World::condition(const Name& type) const {
  const api::Condition* found = workload.value().status.conditions.find(type);
  return found == nullptr ? "" : fmt::format("{}/{}", to_string(found->status), found->reason.str());
}

std::string World::message(const Name& type) const {
  const api::Condition* found = workload.value().status.conditions.find(type);
  return found == nullptr ? "" : found->message.string();
}

std::int64_t World::charged() {
  publish();
  const cache::QueueCounts::Totals& totals = queues.quota().cluster_queue_counts("shared").reservation;
  return totals.empty() ? 0 : static_cast<std::int64_t>(totals.begin()->second / one_cpu);
}

}  // namespace berth::test
