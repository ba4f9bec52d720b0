#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <unordered_map>

#include "controller/framework/events.h"
#include "controller/framework/queue_event_handlers.h"
#include "controller/framework/reconciler.h"

namespace berth::controller {

// Keeps the status and finalizers of the objects that an administrator sets up, and warns of what they ask for in
// vain. I/O thread only.
class QueueController {
 public:
  QueueController(ControllerContext& ctx, QueueEventHandlers& handlers);

  void start();

 private:
  // Keeps the objects of one kind.
  template <typename Object>
  class StatusReconciler {
   public:
    StatusReconciler(ControllerContext& ctx, QueueEventHandlers& handlers, informers::Informer<Object>& objects);

    void start() { reconciler_.start(); }
    // Soon, so that the changes of one moment share a write.
    void enqueue(const api::ObjectKey& key);
    void enqueue_all();

   private:
    // A write of which the API server kept the share alone.
    struct Dropped {
      Name uid;
      std::optional<std::int64_t> weighted_share;

      bool operator==(const Dropped&) const = default;
    };

    ReconcileResult reconcile(const api::ObjectKey& key) EXCLUDES(cache::ContextRank::lock);
    ReconcileResult update_status(const Object& object, const cache::QueueState& queues);
    ReconcileResult warn_of_unsupported(const Object& object);
    bool was_dropped(const api::ObjectMeta& meta, const api::QueueStatus& wanted) const;

    ControllerContext& ctx_;
    QueueEventHandlers& handlers_;
    informers::Informer<Object>& objects_;
    std::unordered_map<api::ObjectKey, Instant> last_writes_;
    std::unordered_map<api::ObjectKey, Dropped> dropped_;
    EventRenewal renewal_;
    Reconciler reconciler_;
  };

  void follow(const cache::StaleStatuses& news) EXCLUDES(cache::ContextRank::lock);

  void enqueue_trees();
  ReconcileResult sample_usage(const api::ObjectKey& local_queue);

  ControllerContext& ctx_;
  QueueEventHandlers& handlers_;
  bool started_ = false;
  StatusReconciler<api::ClusterQueue> cluster_queues_;
  StatusReconciler<api::LocalQueue> local_queues_;
  StatusReconciler<api::Cohort> cohorts_;
  StatusReconciler<api::ResourceFlavor> flavors_;
  StatusReconciler<api::AdmissionCheck> checks_;
  StatusReconciler<api::Topology> topologies_;
  Reconciler sampler_;
};

}  // namespace berth::controller
