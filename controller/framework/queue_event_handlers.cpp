#include "controller/framework/queue_event_handlers.h"

#include "lifecycle/workload/status_writes.h"

namespace berth::controller {

QueueEventHandlers::QueueEventHandlers(ControllerContext& ctx, scheduler::Scheduler& scheduler)
    : managed_fields(ctx),
      queue_kinds(cache::QueueKinds::make<informers::Informer>([&]<typename Object> {
        const bool is_kueues = Object::kind.api_version == api::Workload::kind.api_version;
        const bool may_be_absent =
            cache::KindList<api::ClusterAutoscalerStatus, api::NodePool, api::Reservation>::contains<Object>;
        if constexpr (std::is_same_v<Object, api::ProvisioningRequestConfig>)
          return informers::Informer<Object>(ctx.informers,
                                             {.stage = stage::devices, .need = informers::Need::OnDemand});
        return informers::Informer<Object>(
            ctx.informers, {.field_selector = cache::field_selector_of<Object>(),
                            .decode = is_kueues ? managed_fields.decoder<Object>() : Object::decode,
                            .need = may_be_absent ? informers::Need::Optional : informers::Need::Required});
      })),
      namespaces(ctx.informers),
      workloads(ctx.informers, {.stage = stage::workloads, .decode = managed_fields.decoder<api::Workload>()}),
      ctx_(ctx),
      scheduler_(scheduler) {
  cache::QueueKinds::for_each([this]<typename Object> {
    informer<Object>().on_change([this](const auto& before, const auto& after) {
      this->edit([&](cache::QueueState& queues) { queues.update(before, after); });
    });
  });
  namespaces.on_change(
      [this](const auto& before, const auto& after) { follow(scheduler_.update_namespace(before, after)); });
  workloads.on_change([this](const auto& before, const auto& after) {
    if (lifecycle::moves_through_queue(before.get(), after.get())) burst_.note_change(ctx_.loop.now());
    edit_workload((after ? after : before)->meta.key, [&](cache::QueueState& queues) { queues.update(before, after); });
  });
}

void QueueEventHandlers::edit(const std::function<void(cache::QueueState&)>& change) {
  follow(scheduler_.edit_queues(change));
}

void QueueEventHandlers::edit_workload(const api::ObjectKey& key,
                                       const std::function<void(cache::QueueState&)>& change) {
  follow(scheduler_.edit_workload(key, ctx_.loop.wall_time(), change));
}

void QueueEventHandlers::follow(const scheduler::Scheduler::Changed& changed) {
  if (changed.needs_cycle) ctx_.wake_scheduler();
  announce(changed.stale);
}

void QueueEventHandlers::on_class_or_flavor_added(const std::function<void()>& listener) {
  const auto on_change = [listener](const auto& before, const auto& /*after*/) {
    if (!before) listener();
  };
  workload_priority_classes.on_change(on_change);
  priority_classes.on_change(on_change);
  flavors.on_change(on_change);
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
