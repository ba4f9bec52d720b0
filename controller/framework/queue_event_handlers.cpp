#include "controller/framework/queue_event_handlers.h"

#include "lifecycle/workload/informative.h"
#include "scheduler/admission/admitter.h"
#include "scheduler/gangs/planned_pods.h"

namespace berth::controller {

QueueEventHandlers::QueueEventHandlers(ControllerContext& ctx, cache::SchedulerCache& nodes)
    : managed_fields(ctx),
      namespaces(ctx.informers),
      flavors(ctx.informers, {.decode = managed_fields.decoder<api::ResourceFlavor>()}),
      cluster_queues(ctx.informers, {.decode = managed_fields.decoder<api::ClusterQueue>()}),
      local_queues(ctx.informers, {.decode = managed_fields.decoder<api::LocalQueue>()}),
      cohorts(ctx.informers, {.decode = managed_fields.decoder<api::Cohort>()}),
      checks(ctx.informers, {.decode = managed_fields.decoder<api::AdmissionCheck>()}),
      topologies(ctx.informers, {.decode = managed_fields.decoder<api::Topology>()}),
      workload_priority_classes(ctx.informers, {.decode = managed_fields.decoder<api::WorkloadPriorityClass>()}),
      priority_classes(ctx.informers),
      runtime_classes(ctx.informers),
      limit_ranges(ctx.informers),
      workloads(ctx.informers, {.stage = stage::workloads, .decode = managed_fields.decoder<api::Workload>()}),
      ctx_(ctx),
      nodes_(nodes),
      context_(std::in_place, scheduler::queue_rules(ctx.config)) {
  const auto follow = [this](auto&... informers) {
    (informers.on_change([this](const auto& before, const auto& after) {
      edit([&](cache::QueueState& queues) { queues.update(before, after); });
    }),
     ...);
  };
  follow(namespaces, flavors, cluster_queues, local_queues, cohorts, checks, topologies, workload_priority_classes,
         priority_classes, runtime_classes, limit_ranges);
  workloads.on_change([this](const auto& before, const auto& after) {
    if (lifecycle::moves_through_queue(before.get(), after.get())) burst_.note_change(ctx_.loop.now());
    edit_workload((after ? after : before)->meta.key, [&](cache::QueueState& queues) { queues.update(before, after); });
  });
}

void QueueEventHandlers::edit(const std::function<void(cache::QueueState&)>& change) {
  cache::StaleStatuses news;
  {
    const cache::Context::Editor queues(context_);
    change(*queues);
    news = queues->take_stale_statuses();
    if (queues->is_stirred()) ctx_.wake_scheduler();
  }
  announce(news);
}

void QueueEventHandlers::edit_workload(const api::ObjectKey& key,
                                       const std::function<void(cache::QueueState&)>& change) {
  edit([&](cache::QueueState& queues) {
    if (!scheduler::moves_room(key, queues, [&] { change(queues); })) return;
    const cache::SchedulerCache::Editor nodes(nodes_);
    scheduler::sync_placeholders(key, queues, *nodes, ctx_.loop.wall_time());
    ctx_.wake_scheduler();
  });
}

const api::Workload* QueueEventHandlers::as_decided(const api::Workload* stored) const {
  const auto found = stored == nullptr ? unstored_.end() : unstored_.find(stored->meta.key);
  return found == unstored_.end() ? stored : found->second.get();
}

void QueueEventHandlers::set_unstored(const api::Workload& stored, cache::Ptr<api::Workload> decided) {
  if (decided) {
    unstored_[stored.meta.key] = std::move(decided);
  } else if (unstored_.erase(stored.meta.key) == 0) {
    return;
  }
  for (const auto& listener : unstored_listeners_) listener(stored);
}

void QueueEventHandlers::announce(const cache::StaleStatuses& news) const {
  if (news.empty()) return;
  for (const auto& listener : listeners_) listener(news);
}

}  // namespace berth::controller
