#pragma once

// Wrappers that count and time what passes through them. Without a Registry, nothing is wrapped.

#include <memory>
#include <string>
#include <string_view>

#include "client/connection.h"
#include "lifecycle/webhooks/admission.h"

namespace berth::controller::metrics {

class Registry;

client::Connection::Wrap measuring(const client::EventLoop& loop, Registry* registry);

lifecycle::WebhookRoutes measured(lifecycle::WebhookRoutes routes, const client::EventLoop& loop, Registry* registry);

// What a request's path is about, without any object's name: `pods`, `pods/binding`, or else `discovery`.
std::string resource_of(std::string_view path);

}  // namespace berth::controller::metrics
