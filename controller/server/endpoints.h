#pragma once

#include <functional>
#include <optional>
#include <string>

#include "config/configuration.h"
#include "controller/server/http_server.h"
#include "lifecycle/webhooks/admission.h"

namespace berth::controller {

// The webhook and probe servers. Ready once there are both routes and a trusted certificate, whether or not this
// replica leads. Not ready again while its caches are stale, or while it stops. Serving thread only.
class Endpoints {
 public:
  // Listens at once. Throws std::runtime_error if it cannot. `early_routes` need no lists, and answer from the start.
  Endpoints(client::AsioLoop& loop, const config::Configuration& config, lifecycle::WebhookRoutes early_routes,
            std::function<void()> on_ready);

  void route(lifecycle::WebhookRoutes routes);
  void present(const client::KeyPair& pair) { webhooks_.present(pair, tls_); }
  void note_trusted();
  // For `/readyz` to pass on to anyone, so it must hold no names. Empty while this replica acts.
  void note_waiting(std::string why) { not_acting_ = std::move(why); }
  // `kind` is one whose watch has long been dead, or empty.
  void note_stale(std::string kind);
  // See HttpServer::drain.
  void drain(std::function<void()> done);

 private:
  // Empty once ready.
  std::string_view awaited() const;
  void announce_if_ready() const;
  HttpReply probe(const HttpRequest& request) const;
  HttpReply review(const HttpRequest& request) const;

  config::Tls tls_;
  std::function<void()> on_ready_;
  lifecycle::WebhookRoutes routes_;
  bool has_all_routes_ = false;
  bool trusted_ = false;
  bool is_draining_ = false;
  std::string not_acting_;
  std::string stale_kind_;
  HttpServer webhooks_;
  std::optional<HttpServer> probes_;
};

}  // namespace berth::controller
