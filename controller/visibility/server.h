#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "cache/context.h"
#include "client/access.h"
#include "client/event_loop.h"
#include "inspect/cluster_snapshot.h"

namespace berth::controller::visibility {

// Serves Kueue's visibility API and Berth's own reports, as an aggregated API behind the API server.
//
// The first of its two threads deals with callers and their rights, and the second makes the answers. Discovery needs
// neither a review nor the second thread, since no namespace can be deleted while it fails.
class Server {
 public:
  // The daemon's state. Both must last until the I/O thread and this server have ended.
  struct Source {
    client::EventLoop& io;
    // Called on the I/O thread.
    std::function<inspect::ClusterSnapshot()> read_cluster;
    const cache::Context& context;
  };

  // Listens at once. Throws std::runtime_error, naming the address, if it cannot.
  Server(const config::Configuration& config, const client::Access& access, std::string_view version, Source source);
  ~Server();

  // Both are safe on any thread. The first takes the webhooks' certificate.
  void present(const client::KeyPair& pair);
  void note_synced();

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace berth::controller::visibility
