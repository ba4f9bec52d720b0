#pragma once

#include <memory>
#include <string_view>

#include "client/access.h"
#include "config/configuration.h"

namespace berth::controller {

// Berth at work, on three threads:
// - I/O: the API client, the informers, the reconcilers and the event recorder;
// - serving: webhooks and probes, so that nothing else can stall them;
// - scheduling: the cycles, once every informer has synced.
// An exception that escapes on one of them ends the process with status 1.
class Daemon {
 public:
  // Opens the ports and starts the threads. Throws std::runtime_error, with one line, if it cannot.
  Daemon(config::Configuration configuration, client::Access access, std::string_view version);
  // Waits for the cycle under way. Requests in flight are abandoned, as a crash would abandon them.
  ~Daemon();

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace berth::controller
