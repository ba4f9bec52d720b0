#include "test/unit/lifecycle/job_fixture.h"

#include <fmt/core.h>

#include <stdexcept>

#include "api/keys.h"
#include "api/kinds/built_in.h"
#include "lifecycle/workload/status_writes.h"

namespace berth::test {
namespace {

namespace job_action = lifecycle::job_action;

StoredJob new_job() {
  const Json pod =
      parse("{'spec': {'containers': [{'name': 'main', 'image': 'work', 'resources': {'requests': {'cpu': '1'}}}]}}");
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
                        .pod_template = pod_template,
                        .pointer = "/spec/template"}},
          .pod_class = pod_template.priority_class,
          .prebuilt_workload = prebuilt_workload,
          .gated_by = gated_by,
          .terms = terms,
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
class JobFixture::Writer {
 public:
  explicit Writer(JobFixture& fixture) : fixture_(fixture), job_(fixture.job), workload_(fixture.workload) {}

  std::string_view operator()(const job_action::Nothing& /*action*/) const { return {}; }
  std::string_view operator()(const job_action::Wait& /*action*/) const { return {}; }
  std::string_view operator()(const auto& /*action*/) const {
    throw std::logic_error("it is neither a child nor elastic");
  }

  std::string_view operator()(const job_action::Suspend& /*action*/) const {
    job_.suspended = job_.stopping = true;
    return "Suspend";
  }

  std::string_view operator()(const job_action::ClearStartTime& /*action*/) const {
    job_.has_start_time = false;
    return "ClearStartTime";
  }

  std::string_view operator()(const job_action::Restore& restore) const {
    edit_job(restore.pods.at(0), restore.parallelism);
    job_.stopping = false;
    return "Restore";
  }

  std::string_view operator()(const job_action::Start& start) const {
    edit_job(start.pods.at(0), start.parallelism);
    job_.suspended = false;
    return "Start";
  }

  std::string_view operator()(const job_action::CreateWorkload& create) const {
    const Name name = lifecycle::workload_name_of(job_.as_read());
    workload_ = api::Workload{.meta = {.key = {job_.meta.key.ns, name}, .uid = "w1", .created = fixture_.now},
                              .queue = job_.as_read().queue(),
                              .priority_class = create.priority.source,
                              .priority = create.priority.value,
                              .gated_by = job_.gated_by};
    adopt();
    reshape();
    return "Create";
  }

  std::string_view operator()(const job_action::ReshapeWorkload& /*action*/) const {
    reshape();
    return "Reshape";
  }

  std::string_view operator()(const job_action::RelabelWorkload& change) const {
    api::Workload& stored = workload_.value();
    stored.queue = change.queue.value_or(stored.queue);
    stored.gated_by = change.gated_by.value_or(stored.gated_by);
    stored.terms = change.terms.value_or(stored.terms);
    if (change.priority) {
      stored.priority_class = change.priority->source;
      stored.priority = change.priority->value;
    }
    ++stored.meta.generation;
    return "Relabel";
  }

  std::string_view operator()(const job_action::AdoptWorkload& /*action*/) const {
    adopt();
    return "Adopt";
  }

  std::string_view operator()(const job_action::DeleteWorkload& /*action*/) const {
    fixture_.delete_workload();
    return "Delete";
  }

 private:
  void edit_job(const api::PodSetInfo& pod, std::optional<std::int32_t> parallelism) const {
    if (pod != job_.pod_template.info && (job_.has_start_time || !job_.suspended || job_.active > 0)) {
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
                        .min_count = lifecycle::min_count_of(job_.as_read().pod_sets.at(0), fixture_.config.features),
                        .pod_template = std::make_shared<const api::PodTemplate>(job_.pod_template)}};
    stored.max_execution_seconds = job_.as_read().max_execution_seconds();
    ++stored.meta.generation;
  }

  JobFixture& fixture_;
  StoredJob& job_;
  std::optional<api::Workload>& workload_;
};

JobFixture::JobFixture(config::Configuration configuration)
    : WorkloadFixture(std::move(configuration), 8), job(new_job()) {}

void JobFixture::require_check() {
  put_named<api::AdmissionCheck>("approval", "'status': {'conditions': [{'type': 'Active', 'status': 'True'}]}");
  put_cluster_queue("'admissionChecksStrategy': {'admissionChecks': [{'name': 'approval'}]},");
}

lifecycle::JobInputs JobFixture::inputs(const api::Job& read) const {
  return {read, workload ? &*workload : nullptr, queues.catalog(), config};
}

lifecycle::JobAction JobFixture::next_action() const { return lifecycle::next_action(inputs(job.as_read())); }

bool JobFixture::step_job() {
  const std::string_view name = has_job ? std::visit(Writer(*this), next_action()) : "";
  if (name.empty()) return false;
  add_word(actions, name);
  publish();
  return true;
}

lifecycle::WorkloadProgress JobFixture::next_progress() {
  publish();
  std::optional<lifecycle::JobReport> report;
  if (has_job && workload->meta.controller) report = lifecycle::report_on(inputs(job.as_read()));
  return progress_of(workload->meta.key.name, report ? &*report : nullptr, room_lost);
}

bool JobFixture::step_workload() {
  publish();
  if (!workload) return false;
  const lifecycle::WorkloadProgress progress = next_progress();
  due = progress.due;
  const api::WorkloadStatus before = workload->status;
  if (!apply(progress)) return false;
  for (const lifecycle::Notice& notice : progress.notices) add_word(events, notice.reason.str());
  only_informed = lifecycle::only_informs(before, progress, config);
  const bool deletes_job = progress.action == lifecycle::WorkloadProgress::Action::DeleteJob;
  if (deletes_job) job.meta.deleted = now;
  if (deletes_job || workload->meta.deleted) delete_workload();
  publish();
  return true;
}

bool JobFixture::run_job_controller() {
  const std::int32_t wanted = job.suspended || job.ending ? 0 : std::min(job.parallelism, job.remaining());
  job.has_start_time |= !job.suspended;
  return std::exchange(job.active, wanted) != wanted;
}

void JobFixture::answer_check(api::CheckState::State state) {
  api::CheckState& check = workload.value().status.checks.at(0);
  check.state = state;
  check.since = now;
}

void JobFixture::delete_workload() {
  workload.value().meta.deleted = now;
  if (workload.value().meta.finalizers.empty()) workload.reset();
}

void JobFixture::settle() {
  exhaust([this] { return step_workload() || step_job(); });
}

void JobFixture::settle_with_pods() {
  exhaust([this] { return step_workload() || step_job() || run_job_controller(); });
}

void JobFixture::run(std::optional<std::int32_t> pods) {
  settle();
  admit(pods);
  settle_with_pods();
}

void JobFixture::pass(int seconds) {
  settle_with_pods();
  now += std::chrono::seconds{seconds};
  settle_with_pods();
}

}  // namespace berth::test
