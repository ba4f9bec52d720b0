#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "client/api_client.h"
#include "client/asio_loop.h"
#include "client/fence.h"
#include "controller/runtime/recorder.h"
#include "controller/runtime/runtime.h"
#include "informers/informer.h"

namespace berth::controller {

// This machine's name, which in a cluster is the pod's.
std::string host_name();

// One thread's way to the API server.
struct Connection {
  // The fence starts shut, and `on_overdue` is its own. `instruments` may be null. Throws client::AccessError.
  Connection(client::AsioLoop& loop, const client::Access& access, std::string_view version, client::RateLimit limit,
             metrics::Instruments* instruments, std::function<void()> on_overdue);

  std::unique_ptr<client::Transport> transport;
  client::Fence fence;
  client::Credentials credentials;
  client::ApiClient api;
  Recorder recorder;
};

// Logs each object that cannot be decoded, and gives it an event.
informers::InformerSet::OnUndecodable report_undecodable_to(EventSink& events);

}  // namespace berth::controller
