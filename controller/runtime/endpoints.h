#pragma once

#include <optional>
#include <string>

#include "config/configuration.h"
#include "controller/runtime/http_server.h"
#include "controller/runtime/review.h"

namespace berth::controller {

// The webhook and probe servers. It is ready once it has both its routes and a trusted certificate, whether or not this
// replica leads. Serving thread only.
class Endpoints {
 public:
  // Listens at once. Throws std::runtime_error if it cannot.
  Endpoints(client::AsioLoop& loop, const config::Configuration& config);

  void route(WebhookRoutes routes);
  void present(const client::KeyPair& pair) { webhooks_.present(pair); }
  void note_trusted();
  // For `/readyz` to pass on. Empty while this replica acts.
  void note_waiting(std::string why) { not_acting_ = std::move(why); }

 private:
  // Empty once ready.
  std::string_view awaited() const;
  HttpReply probe(const HttpRequest& request) const;
  HttpReply review(const HttpRequest& request) const;

  WebhookRoutes routes_;
  bool trusted_ = false;
  std::string not_acting_;
  HttpServer webhooks_;
  std::optional<HttpServer> probes_;
};

}  // namespace berth::controller
