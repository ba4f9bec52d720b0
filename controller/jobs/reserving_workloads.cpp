#include "controller/jobs/reserving_workloads.h"

namespace berth::controller {

ReservingWorkloads::ReservingWorkloads(QueueEventHandlers& handlers) {
  handlers.workloads.on_change([this](const auto& before, const auto& after) {
    const std::scoped_lock hold(mutex_);
    if (after && after->status.reservation() != nullptr && !after->status.is_finished()) {
      workloads_.insert_or_assign(after->meta.key, after);
    } else if (before) {
      workloads_.erase(before->meta.key);
    }
  });
}

cache::Ptr<api::Workload> ReservingWorkloads::find(const api::ObjectKey& key) const {
  const std::scoped_lock hold(mutex_);
  const auto found = workloads_.find(key);
  return found == workloads_.end() ? nullptr : found->second;
}

}  // namespace berth::controller
