#pragma once

#include <mutex>
#include <unordered_map>

#include "controller/framework/queue_event_handlers.h"

namespace berth::controller {

// The Workloads that hold quota, for the webhooks, which never wait for the Context's lock.
class ReservingWorkloads {
 public:
  explicit ReservingWorkloads(QueueEventHandlers& handlers) {
    handlers.workloads.on_change([this](const auto& before, const auto& after) {
      const std::scoped_lock hold(mutex_);
      if (after && after->status.reservation() != nullptr && !after->status.is_finished()) {
        workloads_.insert_or_assign(after->meta.key, after);
      } else if (before) {
        workloads_.erase(before->meta.key);
      }
    });
  }

  // On any thread. Null unless the Workload holds quota.
  cache::Ptr<api::Workload> find(const api::ObjectKey& key) const {
    const std::scoped_lock hold(mutex_);
    const auto found = workloads_.find(key);
    return found == workloads_.end() ? nullptr : found->second;
  }

 private:
  mutable std::mutex mutex_;
  std::unordered_map<api::ObjectKey, cache::Ptr<api::Workload>> workloads_;
};

}  // namespace berth::controller
