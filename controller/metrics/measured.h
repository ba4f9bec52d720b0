#pragma once

// Wrappers that count and time what passes through them. Without instruments, each returns what it was given.

#include <memory>
#include <string>
#include <string_view>

#include "client/transport.h"
#include "controller/runtime/review.h"

namespace berth::controller::metrics {

class Instruments;

std::unique_ptr<client::Transport> measured(std::unique_ptr<client::Transport> transport, const client::EventLoop& loop,
                                            Instruments* instruments);
WebhookRoutes measured(WebhookRoutes routes, const client::EventLoop& loop, Instruments* instruments);

// What a request's path is about, without any object's name: `pods`, `pods/binding`, or else `discovery`.
std::string resource_of(std::string_view path);

}  // namespace berth::controller::metrics
