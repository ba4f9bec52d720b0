#include "controller/server/http_server.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <catch2/catch.hpp>
#include <future>
#include <list>
#include <thread>

namespace berth::controller::http_server_test {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;
using Catch::StartsWith;

class Caller {
 public:
  explicit Caller(std::uint16_t port) {
    const sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    REQUIRE(connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0);
  }
  Caller(const Caller&) = delete;
  ~Caller() { close(socket_); }

  void send(std::string_view text) const { ::send(socket_, text.data(), text.size(), MSG_NOSIGNAL); }

  // All that the server sends until it closes the connection.
  std::string ask(std::string_view text) const {
    send(text);
    std::string replies;
    std::array<char, 4096> block{};
    for (ssize_t size = 0; (size = recv(socket_, block.data(), block.size(), 0)) > 0;) {
      replies.append(block.data(), static_cast<std::size_t>(size));
    }
    return replies;
  }

 private:
  int socket_ = socket(AF_INET, SOCK_STREAM, 0);
};

struct Serving {
  explicit Serving(Duration request_limit = 10min)
      : server(loop, {.host = "127.0.0.1"}, HttpServer::Scheme::Http, echo, request_limit) {}
  ~Serving() { loop.stop(); }

  static HttpReply echo(const HttpRequest& request) {
    if (request.path == "/throw") throw std::runtime_error("secret");
    return {.body = fmt::format("<{} {} {}>", request.method, request.path, request.body)};
  }

  client::AsioLoop loop;
  HttpServer server;
  std::uint16_t port = server.port();
  std::jthread thread{[this] { loop.run(); }};
};

constexpr std::string_view last_request = "GET /last HTTP/1.1\r\nConnection: close\r\n\r\n";

TEST_CASE_METHOD(Serving, "a connection serves one request after another, routed by path alone") {
  const std::string large(1U << 20U, 'x');
  const std::string requests = fmt::format(
      "POST /a?timeout=1s HTTP/1.1\r\nContent-Length: {}\r\n\r\n{}HEAD /b HTTP/1.1\r\n\r\nGET /throw "
      "HTTP/1.1\r\n\r\n{}",
      large.size(), large, last_request);
  CHECK_THAT(Caller(port).ask(requests), Contains("<POST /a " + large + ">") && !Contains("<HEAD") &&
                                             Contains("HTTP/1.1 500") && !Contains("secret") &&
                                             Contains("<GET /last >"));
}

TEST_CASE_METHOD(Serving, "a request past a limit is refused") {
  const auto [request, status] = GENERATE(table<std::string, std::string>({
      {fmt::format("POST / HTTP/1.1\r\nContent-Length: {}\r\n\r\nsome", HttpServer::max_body_bytes + 1), "413"},
      {"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nffffff\r\n", "413"},
      {"GET / HTTP/1.1\r\nX: " + std::string(40'000, 'x') + "\r\n\r\n", "431"},
      {"\x01 nonsense\r\n\r\n", "400"},
  }));
  CHECK_THAT(Caller(port).ask(request), StartsWith("HTTP/1.1 " + status));
}

void allow_many_open_files() {
  rlimit files{};
  REQUIRE(getrlimit(RLIMIT_NOFILE, &files) == 0);
  files.rlim_cur = files.rlim_max;
  REQUIRE(setrlimit(RLIMIT_NOFILE, &files) == 0);
}

TEST_CASE_METHOD(Serving, "all the calls that three busy API servers make at once are answered") {
  allow_many_open_files();
  std::list<Caller> callers;
  for (int i = 0; i < 1800; ++i) callers.emplace_back(port);
  const auto is_answered = [](const Caller& each) { return each.ask(last_request).starts_with("HTTP/1.1 200"); };
  CHECK(is_answered(Caller(port)));
  CHECK(std::ranges::all_of(callers, is_answered));
}

TEST_CASE_METHOD(Serving, "idle callers make way for a new one") {
  allow_many_open_files();
  std::list<Caller> idle;
  for (std::size_t i = 0; i < HttpServer::max_connections; ++i) idle.emplace_back(port);
  CHECK_THAT(Caller(port).ask(last_request), StartsWith("HTTP/1.1 200"));
  CHECK(idle.front().ask(last_request).empty());
  CHECK_THAT(idle.back().ask(last_request), StartsWith("HTTP/1.1 200"));
}

// All of a request but its last byte.
std::string nearly_posting(std::size_t body_bytes) {
  return fmt::format("POST / HTTP/1.1\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{}", body_bytes,
                     std::string(body_bytes - 1, 'x'));
}

TEST_CASE_METHOD(Serving, "announcing a large body takes no room from others") {
  const std::string request = nearly_posting(HttpServer::max_body_bytes);
  std::list<Caller> silent;
  for (int i = 0; i < 100; ++i) silent.emplace_back(port).send(request.substr(0, 100));
  CHECK_THAT(Caller(port).ask(request + "x").substr(0, 20), StartsWith("HTTP/1.1 200"));
  CHECK_THAT(silent.front().ask(request.substr(100) + "x").substr(0, 20), StartsWith("HTTP/1.1 200"));
}

TEST_CASE_METHOD(Serving, "callers that stall in large bodies make way for a new one") {
  const std::string request = nearly_posting(HttpServer::max_body_bytes);
  std::list<Caller> stalled;
  while (stalled.size() < 2 * HttpServer::max_held_bytes / request.size()) stalled.emplace_back(port).send(request);
  CHECK_THAT(Caller(port).ask(request + "x").substr(0, 20), StartsWith("HTTP/1.1 200"));
  CHECK(stalled.front().ask("x").size() == 0);
}

TEST_CASE("a request that does not end is dropped") {
  const Serving serving(20ms);
  CHECK(Caller(serving.port).ask(GENERATE(as<std::string>(), "G", nearly_posting(10))).empty());
}

TEST_CASE_METHOD(Serving, "a port in use is named") {
  client::AsioLoop other;
  CHECK_THROWS_WITH(HttpServer(other, {"127.0.0.1", port}, HttpServer::Scheme::Http, echo),
                    fmt::format("cannot listen on 127.0.0.1:{}: Address already in use", port));
}

TEST_CASE_METHOD(Serving, "a draining server answers a request that is under way, and tells its caller to close") {
  std::optional<Caller> caller(port);
  caller->send("POST /late HTTP/1.1\r\nContent-Length: 4\r\n\r\nha");
  // Callers are accepted in turn, so once this one is answered the first is known.
  Caller(port).ask(last_request);
  std::promise<void> drained;
  const std::future<void> done = drained.get_future();
  server.drain([&] { drained.set_value(); });
  CHECK(done.wait_for(700ms) == std::future_status::timeout);
  CHECK_THAT(caller->ask("lf"), Contains("Connection: close") && Contains("<POST /late half>"));
  caller.reset();
  done.wait();
}

}  // namespace
}  // namespace berth::controller::http_server_test
