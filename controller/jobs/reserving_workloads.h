#pragma once

#include <mutex>
#include <unordered_map>

#include "controller/framework/queue_event_handlers.h"

namespace berth::controller {

// The Workloads that hold quota, for the webhooks, which never wait for the Context's lock.
class ReservingWorkloads {
 public:
  explicit ReservingWorkloads(QueueEventHandlers& handlers);

  // On any thread. Null unless the Workload holds quota.
  cache::Ptr<api::Workload> find(const api::ObjectKey& key) const;

 private:
  mutable std::mutex mutex_;
  std::unordered_map<api::ObjectKey, cache::Ptr<api::Workload>> workloads_;
};

}  // namespace berth::controller
