#include "controller/metrics/notes.h"

#include "controller/metrics/instruments.h"
#include "controller/metrics/kueue.h"
#include "controller/metrics/own.h"
#include "controller/metrics/placement_gauges.h"
#include "informers/informer.h"

namespace berth::controller::metrics {
namespace {

const Name success = "success";
const Name inadmissible = "inadmissible";
const Name bound_result = "bound";
const Name failed = "failed";

}  // namespace

void note_admission_attempt(const Runtime& runtime, bool admitted_any, Instant began) {
  if (runtime.instruments == nullptr) return;
  const Labels result{admitted_any ? success : inadmissible};
  runtime.instruments->add(kueue::attempts, result);
  runtime.instruments->observe(kueue::attempt_duration, result, between(began, runtime.loop.now()));
}

// An edit may be what made the job ask for a Workload, long after its creation.
void note_workload_creation(const Runtime& runtime, std::string_view job_kind, const api::ObjectMeta& job,
                            const api::ObjectMeta& workload) {
  if (runtime.instruments == nullptr || !runtime.may_act() || job.generation > 1) return;
  runtime.instruments->observe(kueue::creation_latency, {job_kind}, workload.created - job.created);
}

void note_binding(const Runtime& runtime, Instant began) {
  if (runtime.instruments == nullptr) return;
  runtime.instruments->add(own::bindings, {bound_result});
  runtime.instruments->observe(own::binding_duration, {}, between(began, runtime.loop.now()));
}

void note_failed_binding(const Runtime& runtime) {
  if (runtime.instruments != nullptr) runtime.instruments->add(own::bindings, {failed});
}

void note_preempted_pod(const Runtime& runtime) {
  if (runtime.instruments != nullptr) runtime.instruments->add(own::preempted_pods);
}

void show_work_queue(const Runtime& runtime, const Name& controller, std::function<std::size_t()> length) {
  if (runtime.instruments == nullptr) return;
  runtime.instruments->on_scrape([controller, length = std::move(length)](Sheet& sheet) {
    sheet.add(own::work_queue_depth, {controller}, static_cast<double>(length()));
  });
}

void show_dropped_events(const Runtime& runtime, std::function<std::uint64_t()> count) {
  if (runtime.instruments == nullptr) return;
  runtime.instruments->on_scrape(
      [count = std::move(count)](Sheet& sheet) { sheet.set(own::dropped_events, {}, static_cast<double>(count())); });
}

void show_placement(const Runtime& runtime, const informers::Informer<api::Node>& nodes,
                    const informers::Informer<api::Pod>& pods) {
  if (runtime.instruments == nullptr) return;
  for (const Name& result : {bound_result, failed}) runtime.instruments->add(own::bindings, {result}, 0);
  runtime.instruments->add(own::preempted_pods, {}, 0);
  runtime.instruments->on_scrape([&runtime, &nodes, &pods](Sheet& sheet) {
    sheet.set(own::nodes, {}, static_cast<double>(nodes.size()));
    clear_pending_pods(sheet);
    pods.for_each([&](const api::PodPtr& pod) { count_if_pending(*pod, runtime.config.scheduler.name, sheet); });
  });
}

}  // namespace berth::controller::metrics
