#include <arpa/inet.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <catch2/catch.hpp>
#include <list>
#include <thread>

#include "controller/runtime/certificate_keeper.h"
#include "controller/runtime/http_server.h"
#include "controller/runtime/review.h"
#include "test/unit/support/fake_api.h"
#include "test/unit/support/fake_loop.h"

namespace berth::controller {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;
using Catch::StartsWith;
using client::encode_base64;
using client::Method;

constexpr api::Time today = test::FakeLoop::start_time;
constexpr const char* dns_name = "berth-webhook.berth-system.svc";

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

TEST_CASE("a certificate serves its own name, with its own key and authority, until a month before it ends") {
  const ServingCertificate own = make_certificate(dns_name, today);
  const ServingCertificate other = make_certificate(dns_name, today);
  const api::Time end = today + std::chrono::years{10};
  CHECK_FALSE(find_flaw(own, dns_name, today - 1h));
  CHECK_FALSE(find_flaw(own, dns_name, end - std::chrono::days{31}));
  CHECK(find_flaw(own, dns_name, end - std::chrono::days{29}) == "it expires within 30 days");
  CHECK(find_flaw(own, "other.berth-system.svc", today));
  CHECK(find_flaw({{own.pair.certificate, other.pair.key}, own.authority}, dns_name, today));
  CHECK(find_flaw({own.pair, other.authority}, dns_name, today));
  CHECK(find_flaw({}, dns_name, today));
}

std::string secret_with(const ServingCertificate& certificate) {
  return fmt::format(
      R"({{"metadata": {{"resourceVersion": "5"}}, "data": {{"tls.crt": "{}", "tls.key": "{}", "ca.crt": "{}"}}}})",
      encode_base64(certificate.pair.certificate), encode_base64(certificate.pair.key),
      encode_base64(certificate.authority));
}

std::string registration(int version, std::string_view authority) {
  return fmt::format(R"({{"metadata": {{"name": "berth", "resourceVersion": "{}"}},
      "webhooks": [{{"name": "w", "clientConfig": {{"caBundle": "{}"}}}}]}})",
                     version, encode_base64(authority));
}

struct Keeper : EventSink {
  void record(Event /*event*/) override {}

  void start(std::string_view authority) {
    informers.start([this] { keeper.start(); });
    const std::string list =
        fmt::format(R"({{"metadata": {{"resourceVersion": "1"}}, "items": [{}]}})", registration(1, authority));
    answer(Method::Get, 200, list);
    answer(Method::Get, 200, list);
  }

  void answer(Method method, int status, std::string body = "{}") {
    REQUIRE(server.next().method == method);
    server.answer(status, std::move(body));
    loop.run();
  }

  void show(std::size_t watch, std::string_view authority) {
    server.emit(fmt::format(R"({{"type": "MODIFIED", "object": {}}})", registration(2, authority)), watch);
    loop.run();
  }

  test::FakeLoop loop;
  test::FakeApi server;
  informers::InformerSet informers{loop, server, {}};
  config::Configuration config;
  Runtime runtime{loop, server, informers, *this, config, {}};
  client::KeyPair served;
  bool trusted = false;
  CertificateKeeper keeper{runtime,
                           {[this](const client::KeyPair& pair) { served = pair; }, [this] { trusted = true; }}};
  ServingCertificate theirs = make_certificate(dns_name, today);
};

TEST_CASE_METHOD(Keeper,
                 "a replica that loses the race serves the winner's certificate, trusted once both bundles show") {
  start("");
  answer(Method::Get, 404);
  answer(Method::Post, 409);
  CHECK(served.empty());
  answer(Method::Get, 200, secret_with(theirs));
  CHECK(served == theirs.pair);
  for (const std::size_t watch : {0U, 1U}) {
    CHECK_THAT(server.next().body, Contains(encode_base64(theirs.authority)));
    answer(Method::Patch, 200);
    loop.advance(900ms);
    CHECK_FALSE(trusted);
    show(watch, theirs.authority);
  }
  CHECK_FALSE(trusted);
  loop.advance(500ms);
  CHECK(trusted);
}

TEST_CASE_METHOD(Keeper, "a replica follows another that replaces the certificate, and does not fight it") {
  const ServingCertificate old = make_certificate(dns_name, today);
  start(old.authority);
  answer(Method::Get, 200, secret_with(old));
  CHECK(trusted);
  show(0, theirs.authority);
  show(1, theirs.authority);
  answer(Method::Get, 200, secret_with(theirs));
  CHECK(served == theirs.pair);
  CHECK(server.pending() == 0);
}

TEST_CASE_METHOD(Keeper, "a certificate near its end is replaced, on condition that nobody else has") {
  start("");
  answer(Method::Get, 200, secret_with(make_certificate(dns_name, today - std::chrono::years{10} + 24h)));
  CHECK(server.next().path == "/api/v1/namespaces/berth-system/secrets/berth-webhook-cert");
  CHECK_THAT(server.next().body, Contains(R"("resourceVersion":"5")") && Contains("tls.key"));
  CHECK(served.empty());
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
