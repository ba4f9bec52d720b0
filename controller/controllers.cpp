#include "controller/controllers.h"

namespace berth::controller {

Controllers::Controllers(Runtime& /*runtime*/) {}

void Controllers::start() {}

CycleResult Controllers::cycle() { return {}; }

WebhookRoutes Controllers::webhooks() { return {}; }

}  // namespace berth::controller
