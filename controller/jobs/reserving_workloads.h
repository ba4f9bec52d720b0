#pragma once

#include <mutex>
#include <unordered_map>
#include <vector>

#include "controller/framework/queue_event_handlers.h"

namespace berth::controller {

// The Workloads that hold quota, for the webhooks, which never wait for the Context's lock.
class ReservingWorkloads {
 public:
  explicit ReservingWorkloads(QueueEventHandlers& handlers) {
    handlers.workloads.on_change([this](const auto& before, const auto& after) {
      const std::scoped_lock hold(mutex_);
      if (before && holds_quota(*before)) {
        const auto slices = workloads_.find(before->gang());
        std::erase(slices->second, before);
        if (slices->second.empty()) workloads_.erase(slices);
      }
      if (after && holds_quota(*after)) workloads_[after->gang()].push_back(after);
    });
  }

  // On any thread. The Workload that counts the pods which name that gang. Null unless it holds quota.
  cache::Ptr<api::Workload> find(const api::ObjectKey& gang) const {
    const std::scoped_lock hold(mutex_);
    const auto found = workloads_.find(gang);
    if (found == workloads_.end()) return nullptr;
    cache::Ptr<api::Workload> present = found->second.front();
    for (const cache::Ptr<api::Workload>& slice : found->second) {
      if (slice->status.is_admitted() && (!present->status.is_admitted() || slice->replaces(*present))) present = slice;
    }
    return present;
  }

 private:
  static bool holds_quota(const api::Workload& workload) {
    return workload.status.reservation() != nullptr && !workload.status.is_finished();
  }

  mutable std::mutex mutex_;
  // By gang. Only an elastic job has more than one.
  std::unordered_map<api::ObjectKey, std::vector<cache::Ptr<api::Workload>>> workloads_;
};

}  // namespace berth::controller
