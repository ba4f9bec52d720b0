#include "client/election.h"

#include <catch2/catch.hpp>
#include <list>
#include <nlohmann/json.hpp>
#include <random>

#include "client/fence.h"
#include "test/support/fake_loop.h"

namespace berth::client::election_test {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;

// The API server's part in an election.
struct LeaseStore {
  Response serve(const Request& request) {
    if (request.method == Method::Post) return lease.is_null() ? store(json::parse(request.body)) : conflict();
    if (lease.is_null()) return {status::not_found, "{}"};
    if (request.method == Method::Get) return {status::ok, lease.dump()};
    const json patch = json::parse(request.body);
    if (patch.is_array()) return patch[0]["value"] == holder() ? store(lease.patch(patch)) : conflict();
    if (patch["metadata"]["resourceVersion"] != lease["metadata"]["resourceVersion"]) return conflict();
    lease.merge_patch(patch);
    return store(lease);
  }

  Response store(json next) {
    lease = std::move(next);
    lease["metadata"].update({{"uid", "u"}, {"resourceVersion", std::to_string(++version)}});
    return {status::ok, lease.dump()};
  }

  static Response conflict() { return {status::conflict, "{}"}; }
  std::string holder() const { return lease.at("spec").at("holderIdentity"); }

  json lease;
  int version = 0;
};

// A replica, and its network.
struct Candidate final : ApiServer {
  struct Passage {
    Duration there = 10ms;
    Duration back = 10ms;
    bool reply_is_lost = false;
  };

  Candidate(test::FakeLoop& given_loop, LeaseStore& given_store, std::string name)
      : loop(given_loop),
        store(given_store),
        election(loop, *this, {{"ns", "lease"}, std::move(name), 15s, 10s, 2s},
                 {.leading = [this](Instant end) { until = end; },
                  .following = [this](const std::string& holder) { follows = holder; },
                  .failed = [](const std::string& /*why*/) {},
                  .lost = [this](const std::string& why) { lost = why; }}) {}

  void send(Request request, OnResponse done) override {
    const Passage passage = next_passage();
    trips.push_back(loop.after(passage.there, [=, this, done = std::move(done)]() mutable {
      const Response response = store.serve(request);
      trips.push_back(loop.after(passage.back, [=, done = std::move(done)]() mutable {
        done(passage.reply_is_lost ? Response{0, "cut"} : response);
      }));
    }));
  }

  std::unique_ptr<Operation> watch(std::string, Duration, OnLine, OnResponse) override { return nullptr; }

  // As its fence would judge.
  bool may_write() const { return lost.empty() && loop.now() < until; }

  test::FakeLoop& loop;
  LeaseStore& store;
  std::function<Passage()> next_passage = [] { return Passage{}; };
  std::vector<std::unique_ptr<Operation>> trips;
  Instant until = Instant::min();
  std::string follows;
  std::string lost;
  Election election;
};

struct Pair {
  Pair() {
    loop.advance(1s);
    second.emplace(loop, store, "second");
    loop.advance(1min);
    REQUIRE(first.may_write());
    REQUIRE(second->follows == "first");
  }

  test::FakeLoop loop;
  LeaseStore store;
  Candidate first{loop, store, "first"};
  std::optional<Candidate> second;
};

TEST_CASE_METHOD(Pair, "a leader that is cut off stops before its Lease ends, and then the other takes over") {
  first.next_passage = [] { return Candidate::Passage{.there = 1h}; };
  loop.advance(10s);
  CHECK_THAT(first.lost, Catch::Contains("not renewed within 10s"));
  CHECK_FALSE(second->may_write());
  loop.advance(9s);
  CHECK(second->may_write());
  CHECK(store.lease["spec"]["leaseTransitions"] == 1);
}

TEST_CASE_METHOD(Pair, "a Lease that is given up is taken at the next attempt") {
  bool done = false;
  first.election.resign([&] { done = true; });
  loop.advance(2100ms);
  CHECK(done);
  CHECK(second->may_write());
}

TEST_CASE_METHOD(Pair, "a term outlasts") {
  SECTION("a request that hangs") {
    first.next_passage = [asked = 0]() mutable { return Candidate::Passage{.there = ++asked == 1 ? 1h : 0h}; };
  }
  SECTION("a lost reply") {
    first.next_passage = [asked = 0]() mutable { return Candidate::Passage{.reply_is_lost = ++asked == 1}; };
  }
  SECTION("the deletion of the Lease") { store.lease = nullptr; }
  loop.advance(1min);
  CHECK(first.may_write());
  CHECK(store.holder() == "first");
}

TEST_CASE_METHOD(Pair, "a leader whose Lease is taken by force stops at its next attempt") {
  store.lease["spec"]["holderIdentity"] = "usurper";
  store.store(store.lease);
  loop.advance(2100ms);
  CHECK(first.lost == "usurper has taken it");
}

TEST_CASE("no two terms overlap, whatever the network does") {
  const unsigned seed = GENERATE(range(0U, 25U));
  CAPTURE(seed);
  std::mt19937 random(seed);
  const auto delay = [&] { return Duration{std::chrono::milliseconds{random() % (random() % 3 == 0 ? 25'000 : 200)}}; };
  test::FakeLoop loop;
  LeaseStore store;
  // Those that have lost stay, so that their requests still arrive.
  std::list<Candidate> candidates;
  int terms_seen = 0;
  for (int tick = 0; tick < 1000; ++tick, loop.advance(250ms)) {
    if (std::ranges::count(candidates, "", &Candidate::lost) < 3) {
      candidates.emplace_back(loop, store, std::to_string(tick)).next_passage = [&] {
        return Candidate::Passage{delay(), delay(), random() % 5 == 0};
      };
    }
    const auto writers = std::ranges::count_if(candidates, &Candidate::may_write);
    if (writers > 1) FAIL("two leaders at tick " << tick);
    terms_seen += static_cast<int>(writers);
  }
  CHECK(terms_seen > 0);
}

struct Wire final : Transport {
  void exchange(const Request& /*request*/, const SharedCredential& /*credential*/, OnReply on_reply) override {
    unanswered.push_back(std::move(on_reply));
  }
  std::unique_ptr<Operation> stream(const std::string&, const SharedCredential&, Duration, ApiServer::OnLine,
                                    OnReply) override {
    return nullptr;
  }

  std::vector<OnReply> unanswered;
};

TEST_CASE("the fence lets out reads always, and writes only within the term") {
  struct Row {
    const char* name;
    Method method;
    std::optional<Duration> term_left;
    bool closed;
    bool sent;
    bool overdue;
  };
  const Row row = GENERATE(values<Row>({
      {"a write in the term", Method::Patch, 1s, false, true, false},
      {"a write as the term ends", Method::Post, 0s, false, false, true},
      {"a write before any term", Method::Delete, std::nullopt, false, false, true},
      {"a write while stopping", Method::Patch, 1s, true, false, false},
      {"a read with no term", Method::Get, std::nullopt, true, true, false},
  }));
  CAPTURE(row.name);
  test::FakeLoop loop;
  Wire wire;
  bool overdue = false;
  Fence fence(loop, wire, [&] { overdue = true; });
  if (row.term_left) fence.open_until(loop.now() + *row.term_left);
  if (row.closed) fence.close();
  fence.exchange({.method = row.method}, nullptr, [](const Reply& /*reply*/) {});
  CHECK(wire.unanswered.size() == (row.sent ? 1 : 0));
  CHECK(overdue == row.overdue);
  CHECK(fence.has_writes_out() == (row.sent && row.method != Method::Get));
  for (auto& answer : wire.unanswered) answer({});
  CHECK_FALSE(fence.has_writes_out());
  CHECK((fence.last_doubt() == loop.now()) == (row.sent && row.method != Method::Get));
}

}  // namespace
}  // namespace berth::client::election_test
