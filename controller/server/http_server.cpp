#include "controller/server/http_server.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <list>
#include <optional>
#include <utility>
#include <vector>

#include "client/deadline.h"

namespace berth::controller {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
namespace status = client::status;
using namespace std::chrono_literals;
using asio::awaitable;
using asio::use_awaitable;
using asio::ip::tcp;
using boost::system::error_code;
using boost::system::system_error;

// Beast's own reserves all that a header announces. This one takes memory only for what has arrived.
struct GrowingBody : http::string_body {
  struct reader : http::string_body::reader {  // NOLINT(readability-identifier-naming): Beast's name.
    using http::string_body::reader::reader;
    void init(const boost::optional<std::uint64_t>& /*length*/, error_code& error) { error = {}; }
  };
};
using Parser = http::request_parser<GrowingBody>;

constexpr std::size_t max_header_bytes = 16U << 10U;

constexpr Duration certificate_wait = 3s;

// Longer than the API server keeps an idle connection, so that it never sends on one that is closing.
constexpr Duration idle_limit = 2min;
constexpr Duration linger_limit = 1s;
constexpr Duration poll_interval = 20ms;
constexpr Duration drained_after = 500ms;

constexpr auto without_throwing = asio::as_tuple(use_awaitable);

tcp::acceptor listen_at(asio::io_context& context, const tcp::endpoint& endpoint) {
  tcp::acceptor acceptor(context, endpoint.protocol());
  acceptor.set_option(tcp::acceptor::reuse_address(true));
  if (endpoint.address().is_v6()) acceptor.set_option(asio::ip::v6_only(false));
  acceptor.bind(endpoint);
  acceptor.listen();
  return acceptor;
}

tcp::endpoint endpoint_of(asio::io_context& context, const config::ListenAddress& address) {
  if (address.host.empty()) {
    error_code no_ipv6;
    std::ignore = tcp::socket(context).open(tcp::v6(), no_ipv6);
    return {no_ipv6 ? tcp::v4() : tcp::v6(), address.port};
  }
  const auto found =
      tcp::resolver(context).resolve(address.host, std::to_string(address.port), tcp::resolver::numeric_service);
  const auto ipv4 =
      std::find_if(found.begin(), found.end(), [](const auto& entry) { return entry.endpoint().address().is_v4(); });
  return (ipv4 == found.end() ? found.begin() : ipv4)->endpoint();
}

tcp::acceptor listen_at(asio::io_context& context, const config::ListenAddress& address) {
  try {
    return listen_at(context, endpoint_of(context, address));
  } catch (const system_error& error) {
    throw std::runtime_error(
        fmt::format("cannot listen on {}:{}: {}", address.host, address.port, error.code().message()));
  }
}

std::string serialize(const HttpReply& reply, bool keep_alive, bool with_body) {
  const auto reason = http::obsolete_reason(http::int_to_status(static_cast<unsigned>(reply.status)));
  return fmt::format("HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nConnection: {}\r\n{}\r\n{}",
                     reply.status, std::string_view(reason), reply.content_type, reply.body.size(),
                     keep_alive ? "keep-alive" : "close", reply.headers, with_body ? std::string_view(reply.body) : "");
}

// Empty when the connection broke, and nobody is left to tell.
std::optional<HttpReply> refusal_for(const error_code& error) {
  if (error == http::error::body_limit) return HttpReply{status::too_large, "the body is larger than 8 MiB\n"};
  if (error == http::error::header_limit)
    return HttpReply{status::headers_too_large, "the header is larger than 16 KiB\n"};
  const bool malformed = error.category() == make_error_code(http::error::bad_method).category() &&
                         error != http::error::end_of_stream && error != http::error::partial_message;
  return malformed ? std::optional(HttpReply{status::bad_request, error.message() + "\n"}) : std::nullopt;
}

bool apply(SSL_CTX* context, const config::Tls& settings) {
  std::vector<const char*> ciphers;
  for (const std::string& suite : settings.cipher_suites) ciphers.push_back(OPENSSL_cipher_name(suite.c_str()));
  const auto joined = [](const auto& names) { return fmt::format("{}", fmt::join(names, ":")); };
  if (!settings.curves.empty()) SSL_CTX_set_options(context, SSL_OP_CIPHER_SERVER_PREFERENCE);
  return SSL_CTX_set_min_proto_version(context, settings.allows_version_12 ? TLS1_2_VERSION : TLS1_3_VERSION) == 1 &&
         (ciphers.empty() || SSL_CTX_set_cipher_list(context, joined(ciphers).c_str()) == 1) &&
         (settings.curves.empty() || SSL_CTX_set1_groups_list(context, joined(settings.curves).c_str()) == 1);
}

struct HttpConnection {
  HttpConnection(client::EventLoop& loop, tcp::socket accepted)
      : socket(std::move(accepted)), deadline(loop, [this] { close(); }) {}

  tcp::socket socket;
  client::Deadline deadline;
  // The connection's share of `max_held_bytes`.
  std::size_t held = 0;
  // Between two requests.
  bool is_idle = false;
  std::shared_ptr<const client::PeerChain> peer;

  void close() {
    error_code ignored;
    std::ignore = socket.close(ignored);
  }
};

HttpRequest request_of(const Parser::value_type& message, const HttpConnection& connection) {
  const std::string_view target = message.target();
  const std::size_t mark = std::min(target.find('?'), target.size());
  HttpRequest request{.method = message.method_string(),
                      .path = target.substr(0, mark),
                      .query = target.substr(std::min(mark + 1, target.size())),
                      .body = message.body(),
                      .peer = connection.peer};
  for (const auto& field : message) request.headers.emplace_back(api::lower_case(field.name_string()), field.value());
  return request;
}

}  // namespace

std::string_view HttpRequest::header(std::string_view name) const {
  const auto found = std::ranges::find(headers, name, &decltype(headers)::value_type::first);
  return found == headers.end() ? std::string_view() : found->second;
}

class HttpServer::Listener {
 public:
  Listener(client::AsioLoop& loop, const config::ListenAddress& address, Scheme scheme, AsyncHandler handler,
           Duration request_limit)
      : loop_(loop),
        acceptor_(listen_at(loop.context(), address)),
        scheme_(scheme),
        handler_(std::move(handler)),
        request_limit_(request_limit) {
    asio::co_spawn(loop_.context(), accept(), asio::detached);
  }

  void present(const client::KeyPair& pair, const config::Tls& settings) {
    auto tls = std::make_shared<asio::ssl::context>(asio::ssl::context::tls_server);
    if (!apply(tls->native_handle(), settings)) throw std::runtime_error("OpenSSL refuses the tls settings");
    SSL_CTX_set_session_cache_mode(tls->native_handle(), SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(tls->native_handle(), 0);
    if (!client::present(tls->native_handle(), pair))
      throw std::runtime_error("OpenSSL refuses the serving certificate");
    if (scheme_ == Scheme::HttpsWithClientCertificates)
      SSL_CTX_set_verify(tls->native_handle(), SSL_VERIFY_PEER,
                         [](int /*is_valid*/, X509_STORE_CTX* /*check*/) { return 1; });
    tls_ = std::move(tls);
  }

  awaitable<void> drain(std::function<void()> done) {
    is_draining_ = true;
    last_request_ = loop_.now();
    while (!connections_.empty() && (loop_.now() - last_request_ < drained_after ||
                                     !std::ranges::all_of(connections_, &HttpConnection::is_idle)))
      co_await pause();
    done();
  }

  client::AsioLoop& loop() { return loop_; }
  std::uint16_t port() const { return acceptor_.local_endpoint().port(); }

 private:
  using Place = std::list<HttpConnection>::iterator;

  awaitable<void> pause() {
    asio::steady_timer timer(loop_.context(), poll_interval);
    co_await timer.async_wait(use_awaitable);
  }

  awaitable<void> accept() {
    while (true) {
      auto [error, socket] = co_await acceptor_.async_accept(without_throwing);
      if (error) {
        if (error == asio::error::no_descriptors) close_quietest();
        co_await pause();
        continue;
      }
      if (connections_.size() >= max_connections) close_quietest();
      const auto connection = connections_.emplace(connections_.end(), loop_, std::move(socket));
      asio::co_spawn(loop_.context(), serve(connection),
                     [this, connection](const std::exception_ptr& /*broke*/) { connections_.erase(connection); });
    }
  }

  void close_quietest() {
    const auto open =
        std::ranges::find_if(connections_, [](const HttpConnection& each) { return each.socket.is_open(); });
    if (open != connections_.end()) open->close();
  }

  void expire_after(Place connection, Duration limit) {
    connection->deadline.set(limit);
    connections_.splice(connections_.end(), connections_, connection);
  }

  awaitable<void> serve(Place connection) {
    tcp::socket& socket = connection->socket;
    socket.set_option(tcp::no_delay(true));
    if (scheme_ == Scheme::Http) co_return co_await converse(connection, socket);

    expire_after(connection, certificate_wait);
    while (!tls_ && socket.is_open()) co_await pause();
    if (!tls_) co_return;
    const std::shared_ptr<asio::ssl::context> tls = tls_;
    asio::ssl::stream<tcp::socket&> stream(socket, *tls);
    expire_after(connection, request_limit_);
    co_await stream.async_handshake(asio::ssl::stream_base::server, use_awaitable);
    if (client::PeerChain chain = client::peer_chain_of(stream.native_handle()); !chain.empty())
      connection->peer = std::make_shared<const client::PeerChain>(std::move(chain));
    co_await converse(connection, stream);
  }

  template <typename Stream>
  awaitable<void> converse(Place connection, Stream& stream) {
    boost::beast::flat_buffer buffer(2 * max_header_bytes);
    buffer.reserve(max_header_bytes);
    do {
      expire_after(connection, idle_limit);
      connection->is_idle = true;
      if (buffer.size() == 0)
        buffer.commit(co_await stream.async_read_some(buffer.prepare(max_header_bytes), use_awaitable));
      connection->is_idle = false;
      last_request_ = loop_.now();
      expire_after(connection, request_limit_);
    } while (co_await answer(*connection, stream, buffer));
    co_await linger(connection);
  }

  // Serves one request, and returns whether another may follow.
  template <typename Stream>
  awaitable<bool> answer(HttpConnection& connection, Stream& stream, boost::beast::flat_buffer& buffer) {
    Parser parser;
    parser.header_limit(max_header_bytes);
    parser.body_limit(max_body_bytes);
    const std::string& body = parser.get().body();
    error_code error;
    while (!error && !parser.is_done()) {
      error = std::get<error_code>(co_await http::async_read_some(stream, buffer, parser, without_throwing));
      hold(connection, body.empty() ? 0 : body.capacity());
    }
    const bool keep_alive = !error && parser.keep_alive() && !is_draining_;
    std::optional<HttpReply> reply = error ? refusal_for(error) : std::nullopt;
    if (error && !reply) throw system_error(error);
    if (!reply) reply = co_await handle(request_of(parser.get(), connection));
    const std::string text = serialize(*reply, keep_alive, error || parser.get().method() != http::verb::head);
    reply.reset();
    hold(connection, body.capacity() + text.size());
    co_await asio::async_write(stream, asio::buffer(text), use_awaitable);
    hold(connection, 0);
    co_return keep_alive;
  }

  awaitable<HttpReply> handle(HttpRequest request) {
    struct Wait {
      asio::steady_timer timer;
      std::optional<HttpReply> reply;
    };
    const auto wait = std::make_shared<Wait>(asio::steady_timer(loop_.context(), request_limit_ / 2));
    try {
      handler_(request, [wait](HttpReply reply) {
        wait->reply = std::move(reply);
        wait->timer.cancel();
      });
    } catch (const std::exception& error) {
      spdlog::error("serving {}: {}", request.path, error.what());
      wait->reply = {status::internal_error, "internal error: see Berth's log\n"};
    }
    if (!wait->reply) co_await wait->timer.async_wait(without_throwing);
    co_return std::move(wait->reply).value_or(HttpReply{status::unavailable, "no answer was ready in time\n"});
  }

  // Makes room by closing those whose requests began longest ago. A refusal would let slow callers shut out the rest.
  void hold(HttpConnection& connection, std::size_t bytes) {
    if (bytes <= std::exchange(connection.held, bytes)) return;
    std::size_t total = 0;
    for (const HttpConnection& each : connections_) total += each.socket.is_open() ? each.held : 0;
    for (auto other = connections_.begin(); total > max_held_bytes && other != connections_.end(); ++other) {
      if (&*other == &connection || other->held == 0 || !other->socket.is_open()) continue;
      total -= other->held;
      other->close();
    }
  }

  // Closing with unread input would reset the connection, and the client might never see the reply.
  awaitable<void> linger(Place connection) {
    expire_after(connection, linger_limit);
    connection->socket.shutdown(tcp::socket::shutdown_send);
    std::string unread(max_header_bytes, '\0');
    for (error_code ended; !ended;) {
      ended = std::get<error_code>(co_await connection->socket.async_read_some(asio::buffer(unread), without_throwing));
    }
  }

  client::AsioLoop& loop_;
  tcp::acceptor acceptor_;
  Scheme scheme_;
  AsyncHandler handler_;
  Duration request_limit_;
  std::shared_ptr<asio::ssl::context> tls_;
  // The one that has been quiet for longest is first.
  std::list<HttpConnection> connections_;
  bool is_draining_ = false;
  Instant last_request_;
};

HttpServer::HttpServer(client::AsioLoop& loop, const config::ListenAddress& address, Scheme scheme,
                       RequestHandler handler, Duration request_limit)
    : HttpServer(
          loop, address, scheme,
          [handler = std::move(handler)](const HttpRequest& request, Respond respond) { respond(handler(request)); },
          request_limit) {}

HttpServer::HttpServer(client::AsioLoop& loop, const config::ListenAddress& address, Scheme scheme,
                       AsyncHandler handler, Duration request_limit)
    : listener_(std::make_unique<Listener>(loop, address, scheme, std::move(handler), request_limit)) {}

HttpServer::~HttpServer() = default;

void HttpServer::present(const client::KeyPair& pair, const config::Tls& settings) {
  listener_->present(pair, settings);
}

void HttpServer::drain(std::function<void()> done) {
  asio::co_spawn(listener_->loop().context(), listener_->drain(std::move(done)), asio::detached);
}

std::uint16_t HttpServer::port() const { return listener_->port(); }

}  // namespace berth::controller
