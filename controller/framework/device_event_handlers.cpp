#include "controller/framework/device_event_handlers.h"

namespace berth::controller {

DeviceEventHandlers::DeviceEventHandlers(ControllerContext& ctx, QueueEventHandlers& queues)
    : kinds_(cache::DeviceKinds::make<informers::Informer>([&]<typename Object> {
        const bool comes_first = std::is_same_v<Object, api::DeviceClass>;
        return informers::Informer<Object>(
            ctx.informers, {.stage = comes_first ? 0 : stage::devices,
                            .need = comes_first ? informers::Need::Optional : informers::Need::OnDemand});
      })) {
  cache::DeviceKinds::for_each([&]<typename Object> {
    informer<Object>().on_change([&queues](const auto& before, const auto& after) {
      queues.follow(queues.scheduler().update_devices(before, after));
    });
  });
  informer<api::DeviceClass>().on_change([this](const auto& /*before*/, const auto& /*after*/) { expect(); });
  queues.workloads.on_change([this](const auto& before, const auto& after) {
    if (!before && after->has_resource_claims()) expect();
  });
}

// An informer that is expected asks again and again for a kind that is not served, as DeviceTaintRules often are not.
void DeviceEventHandlers::expect() {
  if (std::exchange(is_expected_, true)) return;
  cache::DeviceKinds::for_each([this]<typename Object> { informer<Object>().expect(); });
}

}  // namespace berth::controller
