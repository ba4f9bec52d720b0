#include "client/transport.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <openssl/ssl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <catch2/catch.hpp>
#include <csignal>
#include <future>
#include <thread>

#include "client/asio_loop.h"
#include "controller/server/certificate.h"

namespace berth::client::https_transport_test {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;

constexpr std::string_view stream_header = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";

std::string reply_with(std::string_view body) {
  return fmt::format("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{}", body.size(), body);
}

std::string chunk(std::string_view data) { return fmt::format("{:x}\r\n{}\r\n", data.size(), data); }

// The server's end of a connection.
struct Peer {
  SSL* ssl;

  // Empty once the client has gone.
  std::string read() const {
    std::string text(1U << 14U, '\0');
    text.resize(static_cast<std::size_t>(std::max(SSL_read(ssl, text.data(), static_cast<int>(text.size())), 0)));
    return text;
  }

  void write(std::string_view text) const { SSL_write(ssl, text.data(), static_cast<int>(text.size())); }
};

using Script = std::function<void(Peer)>;

// Answers each request with the request itself.
void echo(Peer peer) {
  for (std::string request = peer.read(); !request.empty(); request = peer.read()) peer.write(reply_with(request));
}

// Sends `text` for the first request, and then waits for the client to go.
Script sending(std::string text) {
  return [text = std::move(text)](Peer peer) {
    peer.read();
    peer.write(text);
    peer.read();
  };
}

// A TLS server on loopback, called `api.test`. Its connections follow the scripts, one after the other.
class Server {
 public:
  explicit Server(std::vector<Script> scripts) : closed_(scripts.size()) {
    std::ignore = std::signal(SIGPIPE, SIG_IGN);
    REQUIRE(present(tls_.get(), certificate_.pair));
    SSL_CTX_set_verify(tls_.get(), SSL_VERIFY_PEER, [](int, X509_STORE_CTX*) { return 1; });
    // Without it, a server that asks for certificates resumes no session.
    SSL_CTX_set_session_id_context(tls_.get(), reinterpret_cast<const unsigned char*>("test"), 4);
    auto* address = reinterpret_cast<sockaddr*>(&address_);
    socklen_t size = sizeof address_;
    REQUIRE(bind(listener_, address, size) + listen(listener_, 4) + getsockname(listener_, address, &size) == 0);
    thread_ = std::thread([this, scripts = std::move(scripts)] {
      for (std::size_t i = 0; i < scripts.size(); ++i) {
        serve(scripts[i]);
        closed_[i].set_value();
      }
      shutdown(listener_, SHUT_RDWR);
    });
  }

  ~Server() {
    shutdown(listener_, SHUT_RDWR);
    thread_.join();
    close(listener_);
  }

  ClusterEndpoint cluster() const {
    return {.url = {"127.0.0.1", ntohs(address_.sin_port), ""},
            .authorities = certificate_.authority,
            .tls_server_name = "api.test"};
  }

  // Before the first connection.
  void refuse_tls_13() { SSL_CTX_set_max_proto_version(tls_.get(), TLS1_2_VERSION); }

  void await_close(std::size_t connection) { closed_.at(connection).get_future().wait(); }

 private:
  void serve(const Script& script) const {
    const int socket = accept(listener_, nullptr, nullptr);
    if (socket < 0) return;
    const std::unique_ptr<SSL, void (*)(SSL*)> ssl(SSL_new(tls_.get()), SSL_free);
    SSL_set_fd(ssl.get(), socket);
    if (SSL_accept(ssl.get()) == 1) script({ssl.get()});
    close(socket);
  }

  controller::ServingCertificate certificate_ = controller::make_certificate("api.test", AsioLoop().wall_time());
  std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> tls_{SSL_CTX_new(TLS_server_method()), SSL_CTX_free};
  int listener_ = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address_{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  std::vector<std::promise<void>> closed_;
  std::thread thread_;
};

struct Client {
  explicit Client(const ClusterEndpoint& cluster)
      : transport(make_https_transport(loop, cluster, {{"User-Agent", "test"}})) {}

  Transport::OnReply stop_on_reply() {
    return [this](Reply reply) {
      last = std::move(reply);
      loop.stop();
    };
  }

  Response ask(const Request& request = {.path = "/"}, const Credential& credential = {}) {
    transport->exchange(request, std::make_shared<const Credential>(credential), stop_on_reply());
    loop.run();
    return last.response;
  }

  Response follow(Duration deadline, ApiServer::OnLine on_line) {
    stream =
        transport->stream("/", std::make_shared<const Credential>(), deadline, std::move(on_line), stop_on_reply());
    loop.run();
    return last.response;
  }

  AsioLoop loop;
  std::unique_ptr<Transport> transport;
  std::unique_ptr<Operation> stream;
  Reply last;
};

TEST_CASE("requests carry the prefix, the headers and the token, over one connection") {
  const Server server({echo});
  ClusterEndpoint cluster = server.cluster();
  cluster.url.prefix = "/k8s";
  Client client(cluster);
  const std::string common =
      fmt::format("Host: {}\r\nUser-Agent: test\r\nAccept: application/json\r\n", cluster.url.authority());
  CHECK(client.ask({.path = "/api"}).body == "GET /k8s/api HTTP/1.1\r\n" + common + "\r\n");
  CHECK(client.ask({Method::Post, "/a?b=c", "{}"}, {.token = "t"}).body ==
        "POST /k8s/a?b=c HTTP/1.1\r\n" + common +
            "Authorization: Bearer t\r\nContent-Type: application/json\r\nContent-Length: 2\r\n\r\n{}");
  CHECK_THAT(client.ask({.path = "/a\r\nX: y"}).body, Contains("not percent-encoded"));
}

TEST_CASE("the server's certificate and name are verified") {
  const Server server({echo});
  ClusterEndpoint cluster = server.cluster();
  std::string want = "certificate is not trusted";
  SECTION("another authority") { cluster.authorities = controller::make_certificate("api.test", {}).authority; }
  SECTION("the system's authorities") { cluster.authorities.clear(); }
  SECTION("another name") { cluster.tls_server_name = "other.test"; }
  SECTION("an address that it does not name") { cluster.tls_server_name.clear(); }
  SECTION("unless the user says not to") {
    cluster = {.url = cluster.url, .skip_verification = true};
    want = "GET /";
  }
  CHECK_THAT(Client(cluster).ask().body, Contains(want));
}

TEST_CASE("a new client certificate gets a new connection") {
  const Script tell = [](Peer peer) {
    while (!peer.read().empty()) peer.write(reply_with(SSL_get0_peer_certificate(peer.ssl) ? "known" : "unknown"));
  };
  const Server server({tell, tell});
  Client client(server.cluster());
  CHECK(client.ask().body == "unknown");
  CHECK(client.ask({.path = "/"}, {.client_pair = controller::make_certificate("me", {}).pair}).body == "known");
}

TEST_CASE("a new connection resumes the last session, unless the client certificate has changed") {
  const Script tell = [](Peer peer) {
    peer.read();
    peer.write(reply_with(SSL_session_reused(peer.ssl) == 1 ? "resumed" : "new"));
  };
  Server server({tell, tell, tell, tell});
  Client client(server.cluster());
  for (std::size_t connection = 0; const char* want : {"new", "resumed", "resumed"}) {
    CHECK(client.ask().body == want);
    server.await_close(connection++);
  }
  const KeyPair pair = controller::make_certificate("user", client.loop.wall_time()).pair;
  CHECK(client.ask({.path = "/"}, {.client_pair = pair}).body == "new");
}

TEST_CASE("a server may renegotiate before it replies") {
  Server server({[](Peer peer) {
    peer.read();
    SSL_renegotiate(peer.ssl);
    SSL_do_handshake(peer.ssl);
    // The new handshake runs inside a read, which finds no data.
    const timeval patience{.tv_usec = 200'000};
    setsockopt(SSL_get_fd(peer.ssl), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    for (int tries = 0; tries < 25 && SSL_renegotiate_pending(peer.ssl) == 1; ++tries) peer.read();
    peer.write(reply_with(SSL_renegotiate_pending(peer.ssl) == 1 ? "unanswered" : "renegotiated"));
  }});
  server.refuse_tls_13();
  CHECK(Client(server.cluster()).ask().body == "renegotiated");
}

TEST_CASE("a request of many records arrives whole, and so does the next") {
  const std::string body(3U << 20U, 'x');
  const Server server({[](Peer peer) {
    std::string request;
    while (!request.ends_with('!')) request += peer.read();
    peer.write(reply_with(std::to_string(std::ranges::count(request.substr(request.find("\r\n\r\n")), 'x'))));
    echo(peer);
  }});
  Client client(server.cluster());
  CHECK(client.ask({Method::Post, "/", body + "!"}).body == std::to_string(body.size()));
  CHECK_THAT(client.ask().body, Catch::StartsWith("GET / "));
}

TEST_CASE("a connection that the server closed while idle is not used") {
  Server server({[](Peer peer) { peer.write(reply_with(peer.read())); }, echo});
  Client client(server.cluster());
  CHECK(client.ask().status == 200);
  server.await_close(0);
  CHECK(client.ask({Method::Post, "/", "{}"}).status == 200);
}

TEST_CASE("a lost reply leaves the outcome unknown") {
  const Server server({sending("HTTP/1.1 429 No\r\nRetry-After: 7\r\nContent-Length: 0\r\n\r\n")});
  Client client(server.cluster());
  CHECK(client.ask().status == 429);
  CHECK(client.last.retry_after == 7s);
  CHECK(client.ask({Method::Post, "/", "{}"}).outcome() == Outcome::Unknown);
  CHECK(client.last.idle_connection_broke);
}

TEST_CASE("a reply is read whole, however it is framed and cut into records") {
  const std::string reply = GENERATE(as<std::string>(), reply_with("one\ntwo\n"), "HTTP/1.1 200 OK\r\n\r\none\ntwo\n",
                                     std::string(stream_header) + chunk("on") + chunk("e\ntwo\n") + chunk(""));
  const std::size_t record = GENERATE(1U, 2U, 7U, 50U, 1000U);
  CAPTURE(reply, record);
  const Script piecemeal = [&](Peer peer) {
    peer.read();
    for (std::size_t at = 0; at < reply.size(); at += record) peer.write(reply.substr(at, record));
    SSL_shutdown(peer.ssl);
  };
  const Server server({piecemeal, piecemeal});
  CHECK(Client(server.cluster()).ask().body == "one\ntwo\n");
  std::vector<std::string> lines;
  CHECK(Client(server.cluster()).follow(1min, [&](std::string_view line) { lines.emplace_back(line); }).status == 200);
  CHECK(lines == std::vector<std::string>{"one", "two"});
}

TEST_CASE("a reply that the server ends early is none, even if it says goodbye") {
  const std::string start = GENERATE(as<std::string>(), "", "HTTP/1.1 200", reply_with("one").substr(0, 39),
                                     std::string(stream_header) + chunk("one"));
  CAPTURE(start);
  const Server server({[&](Peer peer) {
    peer.read();
    peer.write(start);
    SSL_shutdown(peer.ssl);
  }});
  const Response response = Client(server.cluster()).ask();
  CHECK(response.outcome() == Outcome::Unknown);
  CHECK_THAT(response.body, Contains("the connection was closed"));
}

TEST_CASE("an oversized reply is refused unread") {
  const Server server({sending("HTTP/1.1 200 OK\r\nContent-Length: 99999999999\r\n\r\n")});
  CHECK(Client(server.cluster()).ask().status == status::too_large);
}

TEST_CASE("an endless header is given up, also that of a chunk") {
  const std::string start = GENERATE(as<std::string>(), "HTTP/1.1 200 OK\r\nX: ", std::string(stream_header) + "1;");
  const Server server({sending(start + std::string(200'000, 'x'))});
  CHECK_THAT(Client(server.cluster()).ask().body, Contains("header is larger than 64 KiB"));
}

TEST_CASE("an error page that quotes the request does not give the token away") {
  const Server server({[](Peer peer) {
    const std::string request = peer.read();
    peer.write(fmt::format("HTTP/1.1 502 No\r\nContent-Length: {}\r\n\r\n{}", request.size(), request));
  }});
  CHECK_THAT(Client(server.cluster()).ask({.path = "/"}, {.token = "a-rather-long-secret"}).describe(),
             Contains("Bearer [the token]") && !Contains("secret"));
}

TEST_CASE("a stream gives whole lines, and ends with 200 only when it ends cleanly") {
  const auto [ending, want] = GENERATE(table<std::string, int>({{chunk(""), 200}, {"", 0}}));
  const Server server({[&](Peer peer) {
    peer.read();
    peer.write(std::string(stream_header) + chunk("on") + chunk("e\n\ntwo\nthr") + chunk("ee\npartial") + ending);
  }});
  std::vector<std::string> lines;
  CHECK(Client(server.cluster()).follow(1min, [&](std::string_view line) { lines.emplace_back(line); }).status == want);
  CHECK(lines == std::vector<std::string>{"one", "two", "three"});
}

TEST_CASE("a stream takes over a connection that has just worked, and gives it back after a clean end") {
  const Server server({[](Peer peer) {
    for (const std::string& reply : {reply_with("list"), std::string(stream_header) + chunk("line\n") + chunk("")}) {
      peer.read();
      peer.write(reply);
    }
    echo(peer);
  }});
  Client client(server.cluster());
  CHECK(client.ask().body == "list");
  std::string lines;
  CHECK(client.follow(1min, [&](std::string_view line) { lines += line; }).status == 200);
  CHECK(lines == "line");
  client.stream.reset();
  CHECK(client.ask().status == 200);
}

TEST_CASE("a line arrives without waiting for the next, and its callback may cancel the stream") {
  Server server({sending(std::string(stream_header) + chunk("one\ntwo\n"))});
  Client client(server.cluster());
  std::vector<std::string> lines;
  client.follow(1min, [&](std::string_view line) {
    client.stream.reset();
    client.loop.post([&] { client.loop.stop(); });
    lines.emplace_back(line);
  });
  server.await_close(0);
  CHECK(lines == std::vector<std::string>{"one"});
  CHECK(client.last.response.body.empty());
}

TEST_CASE("a stream ends on silence, on a refusal and on an endless line") {
  const auto follow = [](std::string text, Duration deadline) {
    const Server server({sending(std::move(text))});
    return Client(server.cluster()).follow(deadline, [](std::string_view) { FAIL("there is no line"); }).describe();
  };
  CHECK_THAT(follow(std::string(stream_header), 50ms), Contains("no answer within 50ms"));
  CHECK(follow("HTTP/1.1 403 No\r\nContent-Length: 3\r\n\r\nno\n", 1min) == "no (HTTP 403)");
  CHECK_THAT(follow(std::string(stream_header) + chunk(std::string(17U << 20U, 'x')), 1min),
             Contains("larger than 16 MiB"));
}

}  // namespace
}  // namespace berth::client::https_transport_test
