#include "controller/queue_feed.h"

#include "lifecycle/workload/informative.h"
#include "scheduler/admission/admitter.h"
#include "scheduler/gangs/planned_pods.h"

namespace berth::controller {

QueueFeed::QueueFeed(Runtime& runtime, cache::SchedulerCache& nodes)
    : managed_fields(runtime),
      namespaces(runtime.informers),
      flavors(runtime.informers, {.decode = managed_fields.decoder<api::ResourceFlavor>()}),
      cluster_queues(runtime.informers, {.decode = managed_fields.decoder<api::ClusterQueue>()}),
      local_queues(runtime.informers, {.decode = managed_fields.decoder<api::LocalQueue>()}),
      cohorts(runtime.informers, {.decode = managed_fields.decoder<api::Cohort>()}),
      checks(runtime.informers, {.decode = managed_fields.decoder<api::AdmissionCheck>()}),
      topologies(runtime.informers, {.decode = managed_fields.decoder<api::Topology>()}),
      workload_priority_classes(runtime.informers, {.decode = managed_fields.decoder<api::WorkloadPriorityClass>()}),
      priority_classes(runtime.informers),
      runtime_classes(runtime.informers),
      limit_ranges(runtime.informers),
      workloads(runtime.informers, {.stage = stage::workloads, .decode = managed_fields.decoder<api::Workload>()}),
      runtime_(runtime),
      nodes_(nodes),
      context_(std::in_place, scheduler::queue_rules(runtime.config)) {
  const auto follow = [this](auto&... informers) {
    (informers.on_change([this](const auto& before, const auto& after) {
      edit([&](cache::QueueState& queues) { queues.update(before, after); });
    }),
     ...);
  };
  follow(namespaces, flavors, cluster_queues, local_queues, cohorts, checks, topologies, workload_priority_classes,
         priority_classes, runtime_classes, limit_ranges);
  workloads.on_change([this](const auto& before, const auto& after) {
    if (lifecycle::moves_through_queue(before.get(), after.get())) burst_.note_change(runtime_.loop.now());
    edit_workload((after ? after : before)->meta.key, [&](cache::QueueState& queues) { queues.update(before, after); });
  });
}

void QueueFeed::edit(const std::function<void(cache::QueueState&)>& change) {
  cache::StaleStatuses news;
  {
    const cache::Context::Editor queues(context_);
    change(*queues);
    news = queues->take_stale_statuses();
    if (queues->is_stirred()) runtime_.wake_scheduler();
  }
  announce(news);
}

void QueueFeed::edit_workload(const api::ObjectKey& key, const std::function<void(cache::QueueState&)>& change) {
  edit([&](cache::QueueState& queues) {
    if (!scheduler::moves_room(key, queues, [&] { change(queues); })) return;
    const cache::SchedulerCache::Editor nodes(nodes_);
    scheduler::sync_placeholders(key, queues, *nodes, runtime_.loop.wall_time());
    runtime_.wake_scheduler();
  });
}

const api::Workload* QueueFeed::as_decided(const api::Workload* stored) const {
  const auto found = stored == nullptr ? unstored_.end() : unstored_.find(stored->meta.key);
  return found == unstored_.end() ? stored : found->second.get();
}

void QueueFeed::set_unstored(const api::Workload& stored, cache::Ptr<api::Workload> decided) {
  if (decided) {
    unstored_[stored.meta.key] = std::move(decided);
  } else if (unstored_.erase(stored.meta.key) == 0) {
    return;
  }
  for (const auto& listener : unstored_listeners_) listener(stored);
}

void QueueFeed::announce(const cache::StaleStatuses& news) const {
  if (news.empty()) return;
  for (const auto& listener : listeners_) listener(news);
}

}  // namespace berth::controller
