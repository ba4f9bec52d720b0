#include "controller/framework/metric_notes.h"

#include "controller/metrics/gauges.h"
#include "controller/metrics/kueue.h"
#include "controller/metrics/own.h"
#include "controller/metrics/registry.h"
#include "informers/informer.h"

namespace berth::controller::metrics {
namespace {

const Name success = "success";
const Name inadmissible = "inadmissible";
const Name bound_result = "bound";
const Name failed = "failed";

}  // namespace

void note_admission_attempt(const ControllerContext& ctx, bool admitted_any, Duration took) {
  if (ctx.registry == nullptr) return;
  const LabelValues result{admitted_any ? success : inadmissible};
  ctx.registry->add(kueue::attempts, result);
  ctx.registry->observe(kueue::attempt_duration, result, took);
}

// An edit may be what made the job ask for a Workload, long after its creation.
void note_workload_creation(const ControllerContext& ctx, std::string_view job_kind, const api::ObjectMeta& job,
                            const api::ObjectMeta& workload) {
  if (ctx.registry == nullptr || !ctx.may_act() || job.generation > 1) return;
  ctx.registry->observe(kueue::creation_latency, {job_kind}, workload.created - job.created);
}

void note_binding(const ControllerContext& ctx, Instant began) {
  if (ctx.registry == nullptr) return;
  ctx.registry->add(own::bindings, {bound_result});
  ctx.registry->observe(own::binding_duration, {}, between(began, ctx.loop.now()));
}

void note_failed_binding(const ControllerContext& ctx) {
  if (ctx.registry != nullptr) ctx.registry->add(own::bindings, {failed});
}

void note_preempted_pod(const ControllerContext& ctx) {
  if (ctx.registry != nullptr) ctx.registry->add(own::preempted_pods);
}

void show_work_queue(const ControllerContext& ctx, const Name& controller, std::function<std::size_t()> length) {
  if (ctx.registry == nullptr) return;
  ctx.registry->on_scrape([controller, length = std::move(length)](SeriesSet& series_set) {
    series_set.add(own::work_queue_depth, {controller}, static_cast<double>(length()));
  });
}

void show_dropped_events(const ControllerContext& ctx, std::function<std::uint64_t()> count) {
  if (ctx.registry == nullptr) return;
  ctx.registry->on_scrape([count = std::move(count)](SeriesSet& series_set) {
    series_set.set(own::dropped_events, {}, static_cast<double>(count()));
  });
}

void show_placement(const ControllerContext& ctx, const informers::Informer<api::Node>& nodes,
                    const informers::Informer<api::Pod>& pods) {
  if (ctx.registry == nullptr) return;
  for (const Name& result : {bound_result, failed}) ctx.registry->add(own::bindings, {result}, 0);
  ctx.registry->add(own::preempted_pods, {}, 0);
  ctx.registry->on_scrape([&ctx, &nodes, &pods](SeriesSet& series_set) {
    series_set.set(own::nodes, {}, static_cast<double>(nodes.size()));
    clear_pending_pods(series_set);
    pods.for_each([&](const api::PodPtr& pod) { count_if_pending(*pod, ctx.config.scheduler.name, series_set); });
  });
}

}  // namespace berth::controller::metrics
