#pragma once

#include "controller/framework/queue_event_handlers.h"

namespace berth::controller {

// Keeps both caches in step with the DeviceKinds. A cluster without DRA is watched only for its first DeviceClass.
// The handlers here run first. I/O thread only.
class DeviceEventHandlers {
 public:
  DeviceEventHandlers(ControllerContext& ctx, QueueEventHandlers& queues);
  DeviceEventHandlers(const DeviceEventHandlers&) = delete;
  DeviceEventHandlers& operator=(const DeviceEventHandlers&) = delete;

  // There is a sign that the cluster uses DRA. Cheap to repeat.
  void expect();

  const cache::DeviceKinds::Tuple<informers::Informer>& kinds() const { return kinds_; }
  informers::Informer<api::ResourceClaim>& claims() { return informer<api::ResourceClaim>(); }

 private:
  template <typename Object>
  informers::Informer<Object>& informer() {
    return std::get<informers::Informer<Object>>(kinds_);
  }

  cache::DeviceKinds::Tuple<informers::Informer> kinds_;
  bool is_expected_ = false;
};

}  // namespace berth::controller
