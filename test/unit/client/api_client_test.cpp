#include "client/api_client.h"

#include <catch2/catch.hpp>

#include "test/support/fake_loop.h"

namespace berth::client::api_client_test {
namespace {

using namespace std::chrono_literals;
using Paths = std::vector<std::string>;

class FakeTransport final : public Transport {
 public:
  void exchange(const Request& request, const SharedCredential& credential, OnReply on_reply) override {
    sent.push_back(request.path);
    credentials.push_back(credential);
    open.push_back(std::move(on_reply));
  }

  std::unique_ptr<Operation> stream(const std::string& path, const SharedCredential& credential, Duration /*deadline*/,
                                    ApiServer::OnLine /*on_line*/, OnReply ended) override {
    exchange({.path = path}, credential, std::move(ended));
    return std::make_unique<Operation>();
  }

  void answer(Reply reply) {
    OnReply on_reply = std::move(open.at(0));
    open.pop_front();
    on_reply(std::move(reply));
  }

  Paths sent;
  std::vector<SharedCredential> credentials;
  std::deque<OnReply> open;
};

struct Fixture {
  explicit Fixture(RateLimit limit = {}) : client(loop, transport, credentials, limit) {}

  void send(Request request) {
    client.send(std::move(request), [this](const Response& response) { statuses.push_back(response.status); });
  }

  test::FakeLoop loop;
  FakeTransport transport;
  Credentials credentials{loop, {.token = "t"}};
  ApiClient client;
  std::vector<int> statuses;
};

Reply with_status(int status) { return {.response = {status, ""}}; }
Reply come_back(int status, Duration after) { return {.response = {status, ""}, .retry_after = after}; }

TEST_CASE("a status has an outcome and a description") {
  const auto [response, outcome, description] = GENERATE(table<Response, Outcome, std::string>({
      {{201, "{}"}, Outcome::Done, "HTTP 201"},
      {{404, "404 page not found\n"}, Outcome::NotFound, "404 page not found (HTTP 404)"},
      {{409, R"({"message": "it\nchanged"})"}, Outcome::Conflict, "it changed (HTTP 409)"},
      {{429, "[]"}, Outcome::Refused, "[] (HTTP 429)"},
      {{500, "etcdserver: request is too large"}, Outcome::Refused, "etcdserver: request is too large (HTTP 500)"},
      {{500, "etcdserver: request timed out"}, Outcome::Unknown, "etcdserver: request timed out (HTTP 500)"},
      {{504, ""}, Outcome::Unknown, "HTTP 504"},
      {{0, "reset"}, Outcome::Unknown, "reset"},
  }));
  CHECK(response.outcome() == outcome);
  CHECK(response.describe() == description);
}

TEST_CASE("a request is sent again only where that cannot repeat a write") {
  struct Row {
    const char* name;
    Method method;
    Reply reply;
    std::size_t attempts;
  };
  const Reply broke{.idle_connection_broke = true};
  const Reply budget{{429, R"({"details": {"causes": [{"reason": "DisruptionBudget"}]}})"}, 10s};
  const Row row = GENERATE_COPY(values<Row>({
      {"throttled write", Method::Post, come_back(429, 1s), 11},
      {"throttled without advice", Method::Post, with_status(429), 11},
      {"disruption budget", Method::Post, budget, 1},
      {"refused credential", Method::Patch, with_status(401), 2},
      {"busy server, read", Method::Get, come_back(503, 1s), 11},
      {"busy server, write", Method::Post, come_back(504, 1s), 1},
      {"server error", Method::Get, with_status(500), 1},
      {"broken idle connection, read", Method::Get, broke, 2},
      {"broken idle connection, write", Method::Delete, broke, 1},
      {"no connection", Method::Get, with_status(0), 1},
  }));
  CAPTURE(row.name);
  Fixture f;
  f.send({.method = row.method});
  for (int i = 0; i < 20 && !f.transport.open.empty(); ++i) {
    f.transport.answer(row.reply);
    f.loop.advance(1min);
  }
  CHECK(f.transport.sent.size() == row.attempts);
  CHECK(f.statuses == std::vector{row.reply.response.status});
}

TEST_CASE("Retry-After is waited out, up to a minute") {
  const auto [asked, waited] = GENERATE(table<Duration, Duration>({{3s, 3s}, {24h, 1min}}));
  Fixture f;
  f.send({});
  f.transport.answer(come_back(429, asked));
  f.loop.advance(waited - 1ms);
  CHECK(f.transport.open.empty());
  f.loop.advance(1ms);
  f.transport.answer(with_status(200));
  CHECK(f.statuses == std::vector{200});
}

TEST_CASE("a watch is soon tried again only while the server has just begun to fill its cache") {
  using Waits = std::vector<Duration>;
  const std::string filling = R"({"message": "storage is (re)initializing", "reason": "TooManyRequests"})";
  const auto [refusal, waits] = GENERATE_COPY(table<Reply, Waits>({
      {Reply{{429, filling}, 1s}, Waits{25ms, 50ms, 100ms, 200ms, 400ms, 800ms, 1s, 1s}},
      {Reply{{429, filling}, 2s}, Waits{2s, 2s}},
      {Reply{{429, "Too many requests, please try again later."}, 1s}, Waits{1s, 1s}},
  }));
  Fixture f;
  const auto watch = f.client.watch("w", 1min, [](std::string_view) {}, [](const Response&) {});
  for (const Duration wait : waits) {
    f.transport.answer(refusal);
    f.loop.advance(wait - 1ms);
    CHECK(f.transport.open.empty());
    f.loop.advance(1ms);
    REQUIRE(f.transport.open.size() == 1);
  }
}

TEST_CASE("past the burst, requests leave at the set rate, the most urgent first") {
  Fixture f({.per_second = 10, .burst = 2});
  f.loop.advance(1h);
  f.send({.path = "a", .urgency = Urgency::Event});
  f.send({.path = "b", .urgency = Urgency::Event});
  f.send({.path = "event", .urgency = Urgency::Event});
  f.send({.path = "status"});
  f.send({.path = "bind", .urgency = Urgency::Binding});
  f.loop.advance(99ms);
  CHECK(f.transport.sent == Paths{"a", "b"});
  f.loop.advance(2ms);
  CHECK(f.transport.sent == Paths{"a", "b", "bind"});
  f.loop.advance(200ms);
  CHECK(f.transport.sent == Paths{"a", "b", "bind", "status", "event"});
}

TEST_CASE("an event waits for other writes to end, but not for reads, other events or for ever") {
  Fixture f;
  f.send({.path = "list"});
  f.send({.method = Method::Post, .path = "a", .urgency = Urgency::Event});
  f.send({.method = Method::Patch, .path = "status"});
  f.send({.method = Method::Post, .path = "b", .urgency = Urgency::Event});
  f.transport.answer(with_status(200));
  f.transport.answer(with_status(201));
  f.loop.advance(ApiClient::patience_of_events - 1ms);
  CHECK(f.transport.sent == Paths{"list", "a", "status"});
  GENERATE(true, false) ? f.transport.answer(with_status(200)) : f.loop.advance(1ms);
  CHECK(f.transport.sent.back() == "b");
}

TEST_CASE("only so many requests are in flight, counting those that wait out throttling") {
  Fixture f;
  for (int i = 0; i <= ApiClient::max_in_flight; ++i) f.send({});
  f.send({.path = "bind", .urgency = Urgency::Binding});
  f.transport.answer(come_back(429, 1s));
  CHECK(f.transport.sent.size() == ApiClient::max_in_flight);
  f.transport.answer(with_status(200));
  CHECK(f.transport.sent.size() == ApiClient::max_in_flight + 1);
  CHECK(f.transport.sent.back() == "bind");
}

TEST_CASE("a refused watch opens again with a renewed credential, unless it is cancelled") {
  Fixture f;
  auto watch =
      f.client.watch("w", 1min, [](std::string_view) {}, [&](const Response& r) { f.statuses.push_back(r.status); });
  f.transport.answer(with_status(401));
  if (GENERATE(false, true)) {
    watch.reset();
    f.loop.advance(1min);
    CHECK(f.transport.open.empty());
    CHECK(f.statuses.empty());
  } else {
    f.loop.run();
    CHECK(f.transport.credentials.at(0) != f.transport.credentials.at(1));
    f.transport.answer(with_status(200));
    CHECK(f.statuses == std::vector{200});
  }
}

}  // namespace
}  // namespace berth::client::api_client_test
