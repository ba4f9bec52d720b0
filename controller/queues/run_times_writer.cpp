#include "controller/queues/run_times_writer.h"

#include <nlohmann/json.hpp>
#include <string>

#include "api/keys.h"

namespace berth::controller {
namespace {

// Long enough for the jobs of one batch to share a write.
constexpr std::chrono::seconds run_times_delay{10};
constexpr std::chrono::minutes run_times_interval{1};

}  // namespace

RunTimesWriter::RunTimesWriter(ControllerContext& ctx, QueueEventHandlers& handlers)
    : ctx_(ctx),
      handlers_(handlers),
      reconciler_(ctx, "Run times", 1, [this](const api::ObjectKey& key) { return reconcile(key); }) {
  handlers.local_queues.on_change([this](const auto& before, const auto& after) {
    if (!after) next_writes_.erase(before->meta.key);
  });
  handlers.on_news([this](const cache::StaleStatuses& news) {
    for (const api::ObjectKey& key : news.run_times) reconciler_.add_after(key, run_times_delay);
  });
}

ReconcileResult RunTimesWriter::reconcile(const api::ObjectKey& key) {
  const cache::Ptr<api::LocalQueue> queue = handlers_.local_queues.get(key);
  const cache::Context::View queues(handlers_.context());
  const api::RunTimes* times = queues->run_times().of(key);
  if (!queue || times == nullptr || *times == api::RunTimes::parse(queue->run_times)) return {};
  const Duration wait = std::chrono::ceil<Duration>(next_writes_[key] - ctx_.loop.now());
  if (wait > Duration{}) return {.again_after = wait};
  ApiCall call = merge_call(api::LocalQueue::kind, queue->meta,
                            {{"metadata", {{"annotations", {{api::annotation::run_times.str(), times->format()}}}}}});
  call.then = [this, key](const client::Response& response) {
    if (response.outcome() == client::Outcome::Done && handlers_.local_queues.get(key))
      next_writes_[key] = ctx_.loop.now() + run_times_interval;
  };
  return {.call = std::move(call)};
}

}  // namespace berth::controller
