#include <fmt/core.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/connect.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <charconv>
#include <limits>
#include <utility>

#include "client/asio_loop.h"
#include "client/deadline.h"
#include "client/proxy.h"
#include "client/transport.h"

namespace berth::client {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using namespace std::chrono_literals;
using asio::awaitable;
using asio::use_awaitable;
using asio::ip::tcp;
using boost::system::system_error;
using Parser = http::response_parser<http::string_body>;

constexpr Duration connect_limit = 10s;
// Just past the API server's own limit, so that it usually gets to say what went wrong.
constexpr Duration read_limit = 65s;
// Below the 90 s of the API server and the 60 s of common load balancers.
constexpr Duration idle_limit = 25s;
// A watch on a dead connection looks like a quiet one, so it takes over only a connection that has just worked.
constexpr Duration watch_idle_limit = 1s;
constexpr Duration authorities_interval = 5s;

constexpr std::size_t usual_header_bytes = 512;
constexpr std::size_t max_header_bytes = 64U << 10U;
constexpr std::size_t max_reply_bytes = 64U << 20U;
constexpr std::size_t max_line_bytes = 16U << 20U;
constexpr std::size_t tls_record_bytes = 16U << 10U;
// Most connections are quiet watches or get short replies, so a read starts small and doubles whenever it fills.
constexpr std::size_t first_read_bytes = 1U << 10U;
// A shorter one could be a word of any message.
constexpr std::size_t shortest_hidden_token = 12;

bool is_address(const std::string& host) {
  boost::system::error_code malformed;
  asio::ip::make_address(host, malformed);
  return !malformed;
}

// A dead peer is noticed within about 30 s, whether or not data is on its way.
void tune(tcp::socket& socket) {
  socket.set_option(tcp::no_delay(true));
  socket.set_option(tcp::socket::keep_alive(true));
  const auto set = [&](int option, int value) {
    setsockopt(socket.native_handle(), IPPROTO_TCP, option, &value, sizeof value);
  };
  set(TCP_KEEPIDLE, 15);
  set(TCP_KEEPINTVL, 5);
  set(TCP_USER_TIMEOUT, 30'000);
}

Reply reply_of(Parser& parser) {
  auto& message = parser.get();
  Reply reply{.response = {static_cast<int>(message.result_int()), std::move(message.body())}};
  const auto header = message[http::field::retry_after];
  if (std::uint32_t seconds = 0; std::from_chars(header.begin(), header.end(), seconds).ec == std::errc{}) {
    reply.retry_after = std::chrono::seconds{seconds};
  }
  return reply;
}

// A proxy's error page may quote the request's headers, and errors are logged.
Transport::OnReply hiding_token(SharedCredential credential, Transport::OnReply on_reply) {
  return [credential = std::move(credential), on_reply = std::move(on_reply)](Reply reply) mutable {
    std::string& body = reply.response.body;
    const std::string& token = credential->token;
    if (reply.response.outcome() != Outcome::Done && token.size() >= shortest_hidden_token) {
      if (const std::size_t at = body.find(token); at != std::string::npos)
        body.replace(at, body.size(), "[the token]");
    }
    on_reply(std::move(reply));
  };
}

// The TLS state that a transport's connections share.
struct TlsClient {
  asio::ssl::context context{asio::ssl::context::tls_client};
  // Resuming it spares a new connection the reading and checking of the server's certificate.
  std::shared_ptr<SSL_SESSION> session;
};

// OpenSSL spoils the session of a connection that is closed without a goodbye, so each connection has a copy.
std::shared_ptr<SSL_SESSION> copy_of(const SSL_SESSION* session) {
  return {SSL_SESSION_dup(session), SSL_SESSION_free};
}

// One TLS connection. Its steps throw system_error.
class HttpsConnection {
 public:
  HttpsConnection(AsioLoop& loop, std::shared_ptr<TlsClient> tls)
      : loop_(loop), tls_(std::move(tls)), resolver_(loop.context()), stream_(loop.context(), tls_->context) {}

  awaitable<void> open(const ClusterEndpoint& cluster) {
    expire_after(connect_limit);
    expect_name(cluster.tls_server_name.empty() ? cluster.url.host : cluster.tls_server_name);
    const ServerUrl& first_hop = cluster.proxy ? cluster.proxy->address : cluster.url;
    const auto found = co_await resolver_.async_resolve(first_hop.host, std::to_string(first_hop.port),
                                                        tcp::resolver::numeric_service, use_awaitable);
    if (closed_) throw system_error(asio::error::operation_aborted);
    co_await asio::async_connect(stream_.next_layer(), found, use_awaitable);
    tune(stream_.next_layer());
    try {
      if (cluster.proxy) co_await tunnel(stream_.next_layer(), *cluster.proxy, cluster.url);
    } catch (const AccessError& refusal) {
      proxy_refusal_ = refusal.what();
      throw system_error(asio::error::connection_refused);
    }
    if (tls_->session) SSL_set_session(stream_.native_handle(), copy_of(tls_->session.get()).get());
    co_await stream_.async_handshake(asio::ssl::stream_base::client, use_awaitable);
  }

  // Sends `request`, and reads the reply's header and whatever comes with it.
  awaitable<void> ask(const std::string& request, Parser& parser, Duration limit) {
    expire_after(limit);
    parser.eager(true);
    parser.header_limit(max_header_bytes);
    parser.body_limit(max_reply_bytes);
    co_await asio::async_write(stream_, asio::buffer(request), use_awaitable);
    while (!parser.is_header_done()) co_await read_some(parser);
    if (!std::exchange(has_been_answered_, true)) share_session();
  }

  // Parses all that one read brings. Beast's own read either goes round the loop twice for each chunk, or waits for the
  // chunk after the one that has come.
  awaitable<void> read_some(Parser& parser) {
    const std::size_t room = std::min(read_bytes_, buffer_.max_size() - buffer_.size());
    if (room == 0) throw system_error(http::error::buffer_overflow);
    boost::system::error_code error;
    const std::size_t size =
        co_await stream_.async_read_some(buffer_.prepare(room), asio::redirect_error(use_awaitable, error));
    buffer_.commit(size);
    if (size == read_bytes_) read_bytes_ = std::min(2 * read_bytes_, tls_record_bytes);
    if (!error) {
      buffer_.consume(parser.put(buffer_.data(), error));
    } else if (error == asio::error::eof && parser.got_some()) {
      parser.put_eof(error);
    }
    if (error && error != http::error::need_more) throw system_error(error);
  }

  void close() {
    closed_ = true;
    boost::system::error_code ignored;
    std::ignore = stream_.next_layer().close(ignored);
  }

  // An idle connection closes itself in time.
  void rest() {
    rested_ = loop_.now();
    // A watch may take the connection over from a list, and keep it for good.
    if (read_bytes_ == tls_record_bytes) {
      read_bytes_ = first_read_bytes;
      buffer_.shrink_to_fit();
    }
    expire_after(idle_limit);
  }

  bool has_just_worked() const { return loop_.now() - rested_ < watch_idle_limit; }

  // Anything to read on an idle connection is the server's goodbye.
  bool is_reusable() {
    char byte = 0;
    return !closed_ && buffer_.size() == 0 && SSL_has_pending(stream_.native_handle()) == 0 &&
           recv(stream_.next_layer().native_handle(), &byte, 1, MSG_PEEK | MSG_DONTWAIT) < 0 && errno == EAGAIN;
  }

  bool uses(const std::shared_ptr<TlsClient>& tls) const { return tls_ == tls; }

  std::string explain(const system_error& error) {
    if (!proxy_refusal_.empty()) return proxy_refusal_;
    if (expired_) return fmt::format("no answer within {}", format_duration(*expired_));
    if (error.code() == http::error::header_limit || error.code() == http::error::buffer_overflow) {
      return "its header is larger than 64 KiB";
    }
    const long verdict = SSL_get_verify_result(stream_.native_handle());
    if (verdict != X509_V_OK && SSL_get_verify_mode(stream_.native_handle()) != SSL_VERIFY_NONE) {
      return fmt::format("its certificate is not trusted: {}", X509_verify_cert_error_string(verdict));
    }
    const bool cut = error.code() == asio::ssl::error::stream_truncated || error.code() == asio::error::eof ||
                     error.code() == http::error::partial_message;
    return cut ? "the connection was closed" : error.code().message();
  }

 private:
  void expire_after(Duration limit) {
    limit_ = limit;
    deadline_.set(limit);
  }

  void expire() {
    expired_ = limit_;
    close();
  }

  // The server's ticket comes after the handshake, and before any reply.
  void share_session() {
    const SSL_SESSION* session = SSL_get_session(stream_.native_handle());
    if (session != nullptr && SSL_SESSION_is_resumable(session) == 1) tls_->session = copy_of(session);
  }

  void expect_name(const std::string& name) {
    SSL* ssl = stream_.native_handle();
    SSL_set_hostflags(ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS | X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
    const bool accepted =
        is_address(name) ? X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), name.c_str()) == 1
                         : SSL_set1_host(ssl, name.c_str()) == 1 && SSL_set_tlsext_host_name(ssl, name.c_str()) == 1;
    if (!accepted) throw system_error(asio::error::invalid_argument);
  }

  AsioLoop& loop_;
  std::shared_ptr<TlsClient> tls_;
  tcp::resolver resolver_;
  asio::ssl::stream<tcp::socket> stream_;
  boost::beast::flat_buffer buffer_{2 * max_header_bytes};
  std::size_t read_bytes_ = first_read_bytes;
  Deadline deadline_{loop_, [this] { expire(); }};
  Duration limit_{};
  std::optional<Duration> expired_;
  std::string proxy_refusal_;
  Instant rested_;
  bool has_been_answered_ = false;
  bool closed_ = false;
};

struct Stream {
  // Null once it has gone back to the pool.
  std::unique_ptr<HttpsConnection> connection;
  ApiServer::OnLine on_line;
  Transport::OnReply ended;
  bool reused = false;
  bool cancelled = false;

  // Hands over the whole lines in `text` and removes them. The first `searched` bytes hold no line end.
  void deliver(std::string& text, std::size_t searched) {
    std::size_t start = 0;
    for (std::size_t end = text.find('\n', searched); end != std::string::npos && !cancelled;
         end = text.find('\n', start)) {
      if (end > start) on_line(std::string_view(text).substr(start, end - start));
      start = end + 1;
    }
    text.erase(0, start);
    if (start > 4 * tls_record_bytes) text.shrink_to_fit();
  }
};

class StreamHandle final : public Operation {
 public:
  explicit StreamHandle(std::shared_ptr<Stream> stream) : stream_(std::move(stream)) {}
  ~StreamHandle() override {
    stream_->cancelled = true;
    if (stream_->connection) stream_->connection->close();
  }

 private:
  std::shared_ptr<Stream> stream_;
};

class HttpsTransport final : public Transport {
 public:
  HttpsTransport(AsioLoop& loop, ClusterEndpoint cluster, const NamedValues& headers)
      : loop_(loop), cluster_(std::move(cluster)), headers_(fmt::format("Host: {}\r\n", cluster_.url.authority())) {
    for (const auto& [name, value] : headers) headers_ += fmt::format("{}: {}\r\n", name, value);
  }

  void exchange(const Request& request, const SharedCredential& credential, OnReply on_reply) override {
    if (const auto problem = prepare(request.path, *credential)) {
      loop_.post([reply = failure(*problem), on_reply = std::move(on_reply)]() mutable { on_reply(std::move(reply)); });
      return;
    }
    spawn(run_exchange(serialize(request, *credential), request.method == Method::Get,
                       hiding_token(credential, std::move(on_reply))));
  }

  std::unique_ptr<Operation> stream(const std::string& path, const SharedCredential& credential, Duration deadline,
                                    ApiServer::OnLine on_line, OnReply ended) override {
    if (const auto problem = prepare(path, *credential)) {
      return loop_.after({},
                         [reply = failure(*problem), ended = std::move(ended)]() mutable { ended(std::move(reply)); });
    }
    std::unique_ptr<HttpsConnection> connection = take_fresh();
    const bool reused = connection != nullptr;
    if (!reused) connection = std::make_unique<HttpsConnection>(loop_, tls_);
    const auto stream = std::make_shared<Stream>(std::move(connection), std::move(on_line),
                                                 hiding_token(credential, std::move(ended)), reused);
    spawn(run_stream(stream, serialize({.path = path}, *credential), deadline));
    return std::make_unique<StreamHandle>(stream);
  }

 private:
  void spawn(awaitable<void> work) {
    asio::co_spawn(loop_.context(), std::move(work), [](const std::exception_ptr& error) {
      if (error) std::rethrow_exception(error);
    });
  }

  Reply failure(std::string_view cause) const {
    const ServerUrl* proxy = cluster_.proxy ? &cluster_.proxy->address : nullptr;
    const std::string route =
        proxy == nullptr ? "" : fmt::format(" through {}:{}", proxy->bracketed_host(), proxy->port);
    return {.response = {0, fmt::format("no reply from {}{}: {}", cluster_.url.string(), route, cause)}};
  }

  // Returns whether the file has other authorities now. One that is missing or half written changes nothing.
  bool reread_authorities() {
    if (cluster_.authorities_file.empty() || loop_.now() < next_reading_) return false;
    next_reading_ = loop_.now() + authorities_interval;
    try {
      std::string pem = read_text_file(cluster_.authorities_file);
      if (pem == cluster_.authorities || read_certificates(pem).empty()) return false;
      cluster_.authorities = std::move(pem);
      return true;
    } catch (const AccessError&) {
      return false;
    }
  }

  // Makes new connections present `credential`. Returns what stands in the request's way.
  std::optional<std::string_view> prepare(std::string_view path, const Credential& credential) {
    if (!fits_header(path) || path.contains(' ')) return "the request's path is not percent-encoded";
    if (reread_authorities()) tls_.reset();
    if (tls_ && credential.client_pair == client_pair_) return std::nullopt;
    auto tls = std::make_shared<TlsClient>();
    SSL_CTX* native = tls->context.native_handle();
    SSL_CTX_set_min_proto_version(native, TLS1_2_VERSION);
    tls->context.set_verify_mode(cluster_.skip_verification ? asio::ssl::verify_none : asio::ssl::verify_peer);
    if (cluster_.authorities.empty()) tls->context.set_default_verify_paths();
    trust(SSL_CTX_get_cert_store(native), cluster_.authorities);
    if (!credential.client_pair.empty() && !present(native, credential.client_pair)) {
      return "the client certificate is too weak for this system's OpenSSL";
    }
    tls_ = std::move(tls);
    client_pair_ = credential.client_pair;
    idle_.clear();
    return std::nullopt;
  }

  // One string, so that a request is one TLS record and one system call.
  std::string serialize(const Request& request, const Credential& credential) const {
    std::string text;
    text.reserve(usual_header_bytes + credential.token.size() + request.body.size());
    text.append(to_string(request.method)).append(" ").append(cluster_.url.prefix).append(request.path);
    text.append(" HTTP/1.1\r\n").append(headers_);
    text.append("Accept: ").append(request.accept).append("\r\n");
    if (!credential.token.empty()) text.append("Authorization: Bearer ").append(credential.token).append("\r\n");
    if (request.method != Method::Get) {
      text += fmt::format("Content-Type: {}\r\nContent-Length: {}\r\n", request.content_type, request.body.size());
    }
    text += "\r\n";
    text += request.body;
    return text;
  }

  std::unique_ptr<HttpsConnection> take_idle() {
    while (!idle_.empty()) {
      std::unique_ptr<HttpsConnection> connection = std::move(idle_.back());
      idle_.pop_back();
      if (connection->is_reusable()) return connection;
    }
    return nullptr;
  }

  std::unique_ptr<HttpsConnection> take_fresh() {
    if (idle_.empty() || !idle_.back()->has_just_worked() || !idle_.back()->is_reusable()) return nullptr;
    return take_idle();
  }

  // Takes `connection` if it can serve another request.
  void offer_to_pool(std::unique_ptr<HttpsConnection>& connection, const Parser& finished) {
    if (!finished.keep_alive() || !connection->uses(tls_)) return;
    connection->rest();
    idle_.push_back(std::move(connection));
  }

  awaitable<void> run_exchange(std::string request, bool reads, OnReply on_reply) {
    std::unique_ptr<HttpsConnection> connection = take_idle();
    const bool reused = connection != nullptr;
    if (!reused) connection = std::make_unique<HttpsConnection>(loop_, tls_);
    Reply reply;
    try {
      if (!reused) co_await connection->open(cluster_);
      Parser parser;
      const Instant asked = loop_.now();
      co_await connection->ask(request, parser, reads ? read_limit : longest_write);
      if (!reads) loop_.wake_limit().note_round_trip(loop_.now() - asked);
      while (!parser.is_done()) co_await connection->read_some(parser);
      reply = reply_of(parser);
      offer_to_pool(connection, parser);
    } catch (const system_error& error) {
      if (reads && error.code() == http::error::body_limit) {
        reply.response = {status::too_large, "the reply is larger than 64 MiB"};
      } else {
        reply = failure(connection->explain(error));
        reply.idle_connection_broke = reused;
        // Whatever broke this one has probably broken the others.
        idle_.clear();
      }
    }
    // A failure can come before the first wait, and so inside the caller's call.
    if (reply.response.status == 0) co_await asio::post(loop_.context(), use_awaitable);
    on_reply(std::move(reply));
  }

  awaitable<Reply> follow(Stream& stream, const std::string& request, Duration deadline) {
    Parser parser;
    if (!stream.reused) co_await stream.connection->open(cluster_);
    co_await stream.connection->ask(request, parser, deadline);
    if (parser.get().result_int() != status::ok) {
      while (!parser.is_done()) co_await stream.connection->read_some(parser);
      co_return reply_of(parser);
    }
    parser.body_limit(std::numeric_limits<std::uint64_t>::max());
    std::string& text = parser.get().body();
    stream.deliver(text, 0);
    while (!parser.is_done() && !stream.cancelled) {
      const std::size_t searched = text.size();
      co_await stream.connection->read_some(parser);
      stream.deliver(text, searched);
      if (text.size() > max_line_bytes) co_return Reply{{status::too_large, "a watch event is larger than 16 MiB"}, {}};
    }
    if (!stream.cancelled) offer_to_pool(stream.connection, parser);
    co_return Reply{.response = {status::ok, {}}};
  }

  awaitable<void> run_stream(std::shared_ptr<Stream> stream, std::string request, Duration deadline) {
    co_await asio::post(loop_.context(), use_awaitable);
    Reply reply;
    try {
      reply = co_await follow(*stream, request, deadline);
    } catch (const system_error& error) {
      reply = failure(stream->connection->explain(error));
    }
    if (stream->connection) stream->connection->close();
    if (!stream->cancelled) stream->ended(std::move(reply));
  }

  AsioLoop& loop_;
  ClusterEndpoint cluster_;
  std::string headers_;
  std::shared_ptr<TlsClient> tls_;
  KeyPair client_pair_;
  Instant next_reading_;
  // The most recently used is last, so that the surplus expires.
  std::vector<std::unique_ptr<HttpsConnection>> idle_;
};

}  // namespace

std::unique_ptr<Transport> make_https_transport(AsioLoop& loop, ClusterEndpoint cluster, const NamedValues& headers) {
  return std::make_unique<HttpsTransport>(loop, std::move(cluster), headers);
}

}  // namespace berth::client
