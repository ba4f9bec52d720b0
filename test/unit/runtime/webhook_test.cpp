#include <arpa/inet.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <catch2/catch.hpp>
#include <list>
#include <thread>

#include "controller/runtime/http_server.h"
#include "controller/runtime/review.h"

namespace berth::controller {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;
using Catch::StartsWith;

constexpr std::string_view review_request = R"({"request": {"uid": "7", "operation": "UPDATE", "kind": {"kind": "Job"},
    "subResource": "status", "namespace": "team", "name": "train", "userInfo": {"username": "me"},
    "object": {"size": 2, "opaque": 100000000000000000000}, "oldObject": {"size": 1}}})";

std::string response_of(const Webhook& webhook) {
  api::JsonParser parser;
  const api::Json answer = parser.parse(answer_review(webhook, review_request));
  CHECK(answer["apiVersion"].text() == "admission.k8s.io/v1");
  CHECK(answer["kind"].text() == "AdmissionReview");
  return answer["response"].dump();
}

TEST_CASE("a webhook sees the request") {
  std::string seen;
  response_of([&](const Review& review) {
    CHECK(review.operation == Review::Operation::Update);
    seen = fmt::format("{} {} {} {} {}>{}", review.kind, review.subresource, review.user, review.key.string(),
                       review.old_object["size"].integer(), review.object["size"].integer());
    return Verdict{};
  });
  CHECK(seen == "Job status me team/train 1>2");
}

TEST_CASE("a verdict becomes a response") {
  const auto [verdict, want] = GENERATE(table<Verdict, std::string>({
      {Verdict{}, R"({"allowed":true,"uid":"7"})"},
      {{.warnings = {"w"}, .patch = "[]"},
       R"({"allowed":true,"patch":"W10=","patchType":"JSONPatch","uid":"7","warnings":["w"]})"},
      {{.problems = {"a", "\"b\""}, .patch = "[]"},
       R"({"allowed":false,"status":{"code":403,"message":"a; \"b\"","reason":"Forbidden"},"uid":"7"})"},
  }));
  CHECK(response_of([&](const Review&) { return verdict; }) == want);
}

TEST_CASE("an object that cannot be decoded is denied, and a request that is no review is an error") {
  const Webhook webhook = [](const Review& review) { return Verdict{.patch = review.object["size"].string()}; };
  CHECK_THAT(response_of(webhook), Contains(R"("allowed":false)") && Contains("size: must be a string"));
  for (const char* request : {"", "[]", "{}", R"({"request": {"uid": "7", "operation": "DANCE"}})"}) {
    CHECK_THROWS_AS(answer_review(webhook, request), api::DecodeError);
  }
}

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
  ~Serving() { loop.stop(); }

  static HttpReply echo(const HttpRequest& request) {
    if (request.path == "/throw") throw std::runtime_error("secret");
    return {.body = fmt::format("<{} {} {}>", request.method, request.path, request.body)};
  }

  client::AsioLoop loop;
  HttpServer server{loop, {.host = "127.0.0.1"}, HttpServer::Scheme::Http, echo};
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

TEST_CASE_METHOD(Serving, "idle callers make way for a new one") {
  std::list<Caller> idle;
  for (std::size_t i = 0; i < HttpServer::max_connections; ++i) idle.emplace_back(port);
  CHECK_THAT(Caller(port).ask(last_request), StartsWith("HTTP/1.1 200"));
  CHECK(idle.front().ask(last_request).empty());
  CHECK_THAT(idle.back().ask(last_request), StartsWith("HTTP/1.1 200"));
}

TEST_CASE_METHOD(Serving, "a port in use is named") {
  client::AsioLoop other;
  CHECK_THROWS_WITH(HttpServer(other, {"127.0.0.1", port}, HttpServer::Scheme::Http, echo),
                    fmt::format("cannot listen on 127.0.0.1:{}: Address already in use", port));
}

}  // namespace
}  // namespace berth::controller
