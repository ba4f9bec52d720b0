#pragma once

#include <expected>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "client/access.h"
#include "config/configuration.h"
#include "config/reload.h"
#include "controller/daemon/config_keeper.h"

namespace berth::controller {

// Berth at work, on three threads:
// - I/O: the informers, the reconcilers and their events;
// - scheduling: the cycles, once this replica leads and every informer has synced;
// - serving: webhooks, probes, the certificate and the Lease, so that nothing else can stall them.
// An exception that escapes on one of them, or the loss of the Lease, ends the process with status 1.
class Daemon {
 public:
  // Opens the ports and starts the threads. Throws std::runtime_error, with one line, if it cannot.
  Daemon(const config::Configuration& configuration, std::optional<ConfigSource> source, const client::Access& access,
         std::string_view version);
  // Stops writing, gives the writes in flight two seconds, and then frees the Lease unless one is in doubt.
  ~Daemon();

  // Applies a changed file, or refuses it, and says which in the log and in an event.
  void reload(std::expected<config::Reload, std::string> outcome);
  // Kueue has started, so this Daemon writes no more. A new one must take its place, since its plans are void.
  bool has_yielded() const;
  // Set once its Configuration has failed its trial. A new Daemon must then take its place.
  std::optional<Fallback> fallback() const;

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace berth::controller
