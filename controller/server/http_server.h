#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "client/api_server.h"
#include "client/asio_loop.h"
#include "client/tls.h"
#include "config/configuration.h"

namespace berth::controller {

struct HttpRequest {
  std::string_view method;
  // Without the query.
  std::string_view path;
  std::string_view body;
};

struct HttpReply {
  int status = client::status::ok;
  std::string body;
  std::string_view content_type = "text/plain; charset=utf-8";
};

// An HTTP/1.1 server with bounds on headers, bodies, connections and time. When it is short of connections or memory,
// the caller that has waited or dawdled for longest makes way, so a newcomer is always served. It belongs to its loop's
// thread, and lives until that loop has stopped.
class HttpServer {
 public:
  enum class Scheme : std::uint8_t { Http, Https };
  // An exception becomes a 500.
  using RequestHandler = std::function<HttpReply(const HttpRequest&)>;
  // Takes the reply that turns a request away, or nothing if the handler may answer it.
  using OnGuarded = std::move_only_function<void(std::optional<HttpReply>)>;
  // Is given the Authorization header, which lasts only for the call, and answers then or later on the same loop.
  using Guard = std::function<void(std::string_view, OnGuarded)>;

  static constexpr std::size_t max_connections = 256;
  // Room for two objects of the largest size that the API server takes.
  static constexpr std::size_t max_body_bytes = 8U << 20U;
  // For the bodies and replies of all connections together.
  static constexpr std::size_t max_held_bytes = 64U << 20U;

  // Listens at once. Throws std::runtime_error, naming the address, if it cannot. `request_limit` is the time for a
  // handshake, and for a request from its first byte until the caller has taken the reply.
  HttpServer(client::AsioLoop& loop, const config::ListenAddress& address, Scheme scheme, RequestHandler handler,
             Duration request_limit = std::chrono::seconds{10});
  ~HttpServer();

  // For new connections. Until the first call, an HTTPS connection waits a few seconds and is then closed.
  // Throws std::runtime_error if OpenSSL refuses the pair or the settings.
  void present(const client::KeyPair& pair, const config::Tls& settings);
  // Before the loop runs. A request for which `guard` takes half of `request_limit` gets a 503.
  void set_guard(Guard guard);
  // Goes on answering, but tells each caller to close its connection. A caller cannot know that an idle connection is
  // being closed, and a request that crosses the close is lost. So `done` runs only once there is no connection, or no
  // request has been under way for half a second.
  void drain(std::function<void()> done);
  std::uint16_t port() const;

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace berth::controller
