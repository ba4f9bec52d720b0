#pragma once

#include <memory>

#include "client/event_loop.h"
#include "config/configuration.h"
#include "controller/metrics/instruments.h"

namespace berth::controller::metrics {

// Serves /metrics as plain HTTP, on a thread of its own. The I/O thread only collects the readings, and spends at most
// a tenth of its time on that: whoever asks sooner gets the last page again.
class Server {
 public:
  // Listens at once. Throws std::runtime_error, naming the address, if it cannot.
  Server(const config::ListenAddress& address, const Instruments& instruments, client::EventLoop& io);
  ~Server();

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace berth::controller::metrics
