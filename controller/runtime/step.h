#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "client/api_server.h"
#include "controller/runtime/events.h"

namespace berth::controller {

// A request that is safe to repeat: it names a resourceVersion or a UID, or creates under a fixed name.
struct Call {
  client::Request request;
  // The state that the call was decided on, such as its target's resourceVersion. While the stores still show that
  // state after the call, they are behind, and a call to the same path on the same basis is not sent again.
  std::string basis;
  // Recorded once the call has succeeded.
  std::vector<Event> events;
  // Optional. Sees every response, good or bad.
  std::function<void(const client::Response&)> then;
};

// What one look at an object calls for. A reconciler makes at most one call and looks again, so a crash between two
// calls is no special case.
struct Step {
  std::optional<Call> call;
  // Look again after this long even if nothing changes.
  std::optional<Duration> again_after;
};

}  // namespace berth::controller
