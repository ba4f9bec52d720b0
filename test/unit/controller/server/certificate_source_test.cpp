#include <fmt/core.h>

#include <catch2/catch.hpp>

#include "controller/server/certificate_source.h"
#include "test/support/fake_api.h"
#include "test/support/fake_loop.h"

namespace berth::controller::certificate_source_test {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;
using client::encode_base64;
using client::Method;

constexpr Time today = test::FakeLoop::start_time;
const std::string dns_name = "berth-webhook.berth-system.svc";

TEST_CASE("a certificate serves its own name, with its own key and authority, until it ends") {
  const ServingCertificate own = make_certificate(dns_name, today);
  const ServingCertificate other = make_certificate(dns_name, today);
  const Time end = today + std::chrono::years{10};
  CHECK_FALSE(find_flaw(own, dns_name, today - 1h));
  CHECK_FALSE(find_flaw(own, dns_name, end - 1h));
  CHECK(find_flaw(own, dns_name, end + 1h) == "certificate has expired");
  CHECK(expiry_of(own.pair.certificate) == end);
  CHECK(unexpired(own.authority + other.authority, end - 1h) == own.authority + other.authority);
  CHECK(unexpired(own.authority, end + 1h).empty());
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
    // The late mutating configuration is optional.
    answer(Method::Get, 403);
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
  ControllerContext ctx{loop, server, informers, *this, config, {}};
  client::KeyPair served;
  bool trusted = false;
  CertificateKeeper keeper{ctx, {[this](const client::KeyPair& pair) { served = pair; }, [this] { trusted = true; }}};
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
    if (watch == 0) answer(Method::Get, 200, secret_with(theirs));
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

TEST_CASE_METHOD(Keeper, "a renewed certificate is served only once every bundle has long trusted both") {
  const ServingCertificate old = make_certificate(dns_name, today - std::chrono::years{10} + 24h);
  start(old.authority);
  answer(Method::Get, 200, secret_with(old));
  CHECK(served == old.pair);
  CHECK(server.next().path == "/api/v1/namespaces/berth-system/secrets/berth-webhook-cert");
  const std::string patch = server.next().body;
  CHECK_THAT(patch, Contains(R"("resourceVersion":"5")"));
  JsonParser parser;
  const Json data = parser.parse(patch)["data"];
  const auto file = [&](const char* name) { return client::decode_base64(data[name].text()).value(); };
  const ServingCertificate renewed{{file("tls.crt"), file("tls.key")}, file("ca.crt")};
  CHECK_FALSE(find_flaw({old.pair, renewed.authority}, dns_name, today));
  CHECK_FALSE(find_flaw(renewed, dns_name, today + std::chrono::years{9}));

  answer(Method::Patch, 200, secret_with(renewed));
  answer(Method::Patch, 200);
  show(0, renewed.authority);
  answer(Method::Get, 200, secret_with(renewed));
  answer(Method::Patch, 200);
  show(1, renewed.authority);
  loop.advance(4s);
  CHECK(served == old.pair);
  loop.advance(1s);
  CHECK(served == renewed.pair);
}

}  // namespace
}  // namespace berth::controller::certificate_source_test
