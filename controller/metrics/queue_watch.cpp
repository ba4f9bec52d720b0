#include "controller/metrics/queue_watch.h"

#include "controller/metrics/instruments.h"
#include "controller/metrics/placement_gauges.h"
#include "controller/metrics/queue_gauges.h"

namespace berth::controller::metrics {

QueueWatch::QueueWatch(Runtime& runtime, QueueFeed& feed, const cache::SchedulerCache& nodes,
                       informers::Informer<api::GatedPod>& gated_pods)
    : runtime_(runtime), feed_(feed), nodes_(nodes), counters_(runtime.config.metrics) {
  if (runtime.instruments == nullptr) return;
  const auto follow = [this](const auto& before, const auto& after) { counters_.update(before.get(), after.get()); };
  feed.cluster_queues.on_change(follow);
  feed.local_queues.on_change(follow);
  feed.cohorts.on_change(follow);
  feed.workloads.on_change([this](const auto& before, const auto& after) {
    if (before && after && runtime_.may_act()) counters_.count(*before, *after, runtime_.loop.wall_time());
  });
  gated_pods.on_change([this](const auto& before, const auto& after) {
    if (!before || !after || !before->gated || after->gated || !runtime_.may_act()) return;
    if (const auto workload = feed_.workloads.get({after->meta.key.ns, after->workload})) {
      counters_.count_gate_removal(*after, *workload, runtime_.loop.wall_time());
    }
  });
}

void QueueWatch::start() {
  if (runtime_.instruments != nullptr) runtime_.instruments->on_scrape([this](Sheet& sheet) { collect(sheet); });
}

void QueueWatch::collect(Sheet& sheet) const {
  counters_.copy_to(sheet);
  std::vector<const api::Workload*> workloads;
  workloads.reserve(feed_.workloads.size());
  feed_.workloads.for_each([&](const auto& workload) { workloads.push_back(workload.get()); });

  const cache::Context::View queues(feed_.context());
  read_queues(*queues, workloads, runtime_.config, sheet);
  // A standby plans no room.
  if (!runtime_.may_act()) return;
  const cache::SchedulerCache::View nodes(nodes_);
  read_room(*queues, *nodes, sheet);
}

}  // namespace berth::controller::metrics
