#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "client/api_server.h"
#include "client/asio_loop.h"
#include "client/tls.h"
#include "config/configuration.h"

namespace berth::controller {

// Lasts only for the call of its handler.
struct HttpRequest {
  // The first header of that name, which is given in lower case. Empty if there is none.
  std::string_view header(std::string_view name) const;

  std::string_view method;
  std::string_view path;
  // Without the question mark.
  std::string_view query;
  std::string_view body;
  // With their names in lower case.
  std::vector<std::pair<std::string, std::string_view>> headers;
  // Null unless the caller has shown a certificate.
  std::shared_ptr<const client::PeerChain> peer;
};

struct HttpReply {
  int status = client::status::ok;
  std::string body;
  std::string_view content_type = "text/plain; charset=utf-8";
  // Further header lines, each ending in CRLF.
  std::string headers{};
};

// An HTTP/1.1 server with bounds on headers, bodies, connections and time. When it is short of connections or memory,
// the caller that has waited or dawdled for longest makes way, so a newcomer is always served. It belongs to its loop's
// thread, and lives until that loop has stopped.
class HttpServer {
 public:
  // The last asks callers for a certificate, and leaves it to the handler to judge that or its absence.
  enum class Scheme : std::uint8_t { Http, Https, HttpsWithClientCertificates };
  // An exception becomes a 500.
  using RequestHandler = std::function<HttpReply(const HttpRequest&)>;
  // Replies then or later, on the same loop. After half of `request_limit`, the caller gets a 503 instead.
  using Respond = std::move_only_function<void(HttpReply)>;
  using AsyncHandler = std::function<void(const HttpRequest&, Respond)>;

  // An API server opens one for each call in flight, and by default has up to 600 requests in flight.
  static constexpr std::size_t max_connections = 2048;
  // Room for two objects of the largest size that the API server takes.
  static constexpr std::size_t max_body_bytes = 8U << 20U;
  // For the bodies and replies of all connections together.
  static constexpr std::size_t max_held_bytes = 64U << 20U;

  // Listens at once. Throws std::runtime_error, naming the address, if it cannot. `request_limit` is the time for a
  // handshake, and for a request from its first byte until the caller has taken the reply.
  HttpServer(client::AsioLoop& loop, const config::ListenAddress& address, Scheme scheme, RequestHandler handler,
             Duration request_limit = std::chrono::seconds{10});
  HttpServer(client::AsioLoop& loop, const config::ListenAddress& address, Scheme scheme, AsyncHandler handler,
             Duration request_limit = std::chrono::seconds{10});
  ~HttpServer();

  // For new connections. Until the first call, an HTTPS connection waits a few seconds and is then closed.
  // Throws std::runtime_error if OpenSSL refuses the pair or the settings.
  void present(const client::KeyPair& pair, const config::Tls& settings);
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
