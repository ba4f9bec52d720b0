#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "client/api_client.h"
#include "client/asio_loop.h"
#include "client/fence.h"

namespace berth::client {

// One thread's way to the API server.
struct Connection {
  using Wrap = std::function<std::unique_ptr<Transport>(std::unique_ptr<Transport>)>;

  // The fence starts shut, and is given `on_overdue`. `wrap` may put a layer, such as metrics, round the transport.
  // Throws AccessError.
  Connection(AsioLoop& loop, const Access& access, std::string_view version, RateLimit limit = {},
             std::function<void()> on_overdue = {}, const Wrap& wrap = std::identity());

  std::unique_ptr<Transport> transport;
  Fence fence;
  Credentials credentials;
  ApiClient api;
};

}  // namespace berth::client
