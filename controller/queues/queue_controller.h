#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <unordered_map>

#include "controller/queue_feed.h"
#include "controller/reminders.h"
#include "controller/runtime/reconciler.h"

namespace berth::controller {

// Keeps the status and finalizers of the objects that an administrator sets up, and warns of what they ask for in
// vain. I/O thread only.
class QueueController {
 public:
  QueueController(Runtime& runtime, QueueFeed& feed);

  void start();

 private:
  // Does that for one kind.
  template <typename Object>
  class Keeper {
   public:
    Keeper(Runtime& runtime, QueueFeed& feed, informers::Informer<Object>& objects);

    void start() { reconciler_.start(); }
    // Soon, so that the changes of one moment share a write.
    void review(const api::ObjectKey& key);
    void review_all();

   private:
    // A write of which the API server kept the share alone.
    struct Dropped {
      Name uid;
      std::optional<std::int64_t> weighted_share;

      bool operator==(const Dropped&) const = default;
    };

    Step reconcile(const api::ObjectKey& key) EXCLUDES(cache::ContextRank::lock);
    Step update_status(const Object& object, const cache::QueueState& queues);
    Step warn_of_unsupported(const Object& object);
    bool was_dropped(const api::ObjectMeta& meta, const api::QueueStatus& wanted) const;

    Runtime& runtime_;
    QueueFeed& feed_;
    informers::Informer<Object>& objects_;
    std::unordered_map<api::ObjectKey, Instant> last_writes_;
    std::unordered_map<api::ObjectKey, Dropped> dropped_;
    Reminders reminders_;
    Reconciler reconciler_;
  };

  void follow(const cache::StaleStatuses& news) EXCLUDES(cache::ContextRank::lock);

  void review_trees();
  Step sample_usage(const api::ObjectKey& local_queue);

  Runtime& runtime_;
  QueueFeed& feed_;
  bool started_ = false;
  Keeper<api::ClusterQueue> cluster_queues_;
  Keeper<api::LocalQueue> local_queues_;
  Keeper<api::Cohort> cohorts_;
  Keeper<api::ResourceFlavor> flavors_;
  Keeper<api::AdmissionCheck> checks_;
  Keeper<api::Topology> topologies_;
  Reconciler sampler_;
};

}  // namespace berth::controller
