#pragma once

#include <memory>
#include <string_view>

#include "client/access.h"
#include "client/event_loop.h"
#include "config/configuration.h"
#include "controller/metrics/registry.h"

namespace berth::controller::metrics {

// Serves /metrics on a thread of its own: over HTTPS and behind a ScrapeGuard, or on a loopback address as plain HTTP
// to anyone.
//
// The I/O thread only collects the readings, and spends at most a tenth of its time on that: whoever asks sooner
// gets the last page again.
class Server {
 public:
  // Listens at once. Throws std::runtime_error, naming the address, if it cannot.
  Server(const config::Configuration& config, const client::Access& access, std::string_view version,
         const Registry& registry, client::EventLoop& io);
  ~Server();

  // The webhooks' certificate, which they have accepted with the same settings. Safe on any thread.
  void present(const client::KeyPair& pair);

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace berth::controller::metrics
