#pragma once

#include "controller/framework/queue_event_handlers.h"
#include "controller/metrics/queue_counters.h"

namespace berth::controller::metrics {

// Follows the queues' informers, and puts Kueue's metrics and the held room on each page. Only a replica that may act
// counts what happens, so each transition is counted by one replica. Does nothing without a Registry.
class QueueWatch {
 public:
  QueueWatch(ControllerContext& ctx, QueueEventHandlers& handlers, informers::Informer<api::GatedPod>& gated_pods);
  QueueWatch(const QueueWatch&) = delete;
  QueueWatch& operator=(const QueueWatch&) = delete;

  // Until the first lists are in, the page has none of these, since they would be wrong.
  void start();

 private:
  void collect(SeriesSet& series_set) const EXCLUDES(cache::ContextRank::lock, cache::CacheRank::lock);

  ControllerContext& ctx_;
  QueueEventHandlers& handlers_;
  QueueCounters counters_;
};

}  // namespace berth::controller::metrics
