#include "controller/queues/queue_metrics.h"

#include "controller/metrics/gauges.h"
#include "controller/metrics/registry.h"

namespace berth::controller::metrics {

QueueWatch::QueueWatch(ControllerContext& ctx, QueueEventHandlers& handlers,
                       informers::Informer<api::GatedPod>& gated_pods)
    : ctx_(ctx), handlers_(handlers), counters_(ctx.config.metrics) {
  if (ctx.registry == nullptr) return;
  const auto follow = [this](const auto& before, const auto& after) { counters_.update(before.get(), after.get()); };
  handlers.cluster_queues.on_change(follow);
  handlers.local_queues.on_change(follow);
  handlers.cohorts.on_change(follow);
  handlers.workloads.on_change([this](const auto& before, const auto& after) {
    if (before && after && ctx_.may_act()) counters_.count(*before, *after, ctx_.loop.wall_time());
  });
  gated_pods.on_change([this](const auto& before, const auto& after) {
    if (!before || !after || !before->gated || after->gated || !ctx_.may_act()) return;
    if (const auto workload = handlers_.workloads.get({after->meta.key.ns, after->workload})) {
      counters_.count_gate_removal(*after, *workload, ctx_.loop.wall_time());
    }
  });
}

void QueueWatch::start() {
  if (ctx_.registry != nullptr) ctx_.registry->on_scrape([this](SeriesSet& series_set) { collect(series_set); });
}

void QueueWatch::collect(SeriesSet& series_set) const {
  counters_.copy_to(series_set);
  std::vector<const api::Workload*> workloads;
  workloads.reserve(handlers_.workloads.size());
  handlers_.workloads.for_each([&](const auto& workload) { workloads.push_back(workload.get()); });

  const cache::Context::View queues(handlers_.context());
  read_queues(*queues, workloads, ctx_.config, series_set);
  // A standby plans no room.
  if (!ctx_.may_act()) return;
  // Counting devices evaluates their classes' selectors, and the cache keeps the results.
  const cache::SchedulerCache::Editor nodes(handlers_.scheduler().cache());
  read_room(*queues, *nodes, handlers_.scheduler().holds(), series_set);
  read_devices(nodes->cluster().devices(), series_set);
}

}  // namespace berth::controller::metrics
