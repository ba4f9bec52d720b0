#include "controller/framework/reconciler.h"

#include <atomic>
#include <catch2/catch.hpp>
#include <deque>
#include <stdexcept>
#include <thread>

#include "controller/framework/queue_event_handlers.h"
#include "controller/framework/scheduling_loop.h"
#include "informers/informer.h"
#include "test/support/fake_api.h"
#include "test/support/fake_loop.h"

namespace berth::controller::reconciler_test {
namespace {

using namespace std::chrono_literals;
using Names = std::vector<std::string>;
using Pace = CycleResult::Pace;

api::ObjectKey key(const char* name) { return {{}, name}; }

ReconcileResult write(std::string basis, std::string path = "/a") {
  return {.call = ApiCall{.request = {client::Method::Patch, std::move(path), "{}"}, .basis = std::move(basis)}};
}

struct Fixture : EventSink {
  void record(Event event) override { story.push_back(event.reason); }

  void begin(ReconcileResult first) {
    step = std::move(first);
    reconciler.start();
    add("a");
  }

  void add(const char* name) {
    reconciler.add(key(name));
    loop.run();
  }

  void answer(int status) {
    server.answer(status);
    loop.run();
  }

  // How long it takes until a call is pending, to the millisecond.
  int milliseconds_to_call() {
    int waited = 0;
    for (; server.pending() == 0 && waited < 60'000; ++waited) loop.advance(1ms);
    return waited;
  }

  test::FakeLoop loop;
  test::FakeApi server;
  informers::InformerSet informers{loop, server, {}};
  config::Configuration config;
  ControllerContext ctx{loop, server, informers, *this, config, {}};
  ReconcileResult step;
  std::function<void()> on_look = [] {};
  Names story;
  Reconciler reconciler{ctx, "test", 2, [this](const api::ObjectKey& looked_at) {
                          story.push_back(looked_at.string());
                          on_look();
                          return step;
                        }};
};

TEST_CASE("a fetch reads whatever the API server can store, and tells a missing object from a failure") {
  const auto [status, body, want] = GENERATE(table<int, std::string, std::string>({
      {client::status::ok, R"({"name": "a"})", "a"},
      {client::status::ok, R"({"name": "a", "size": 123456789012345678901234567890})", "a"},
      {client::status::not_found, R"({"name": "a"})", "absent"},
      {client::status::unavailable, "", "not called"},
  }));
  std::string seen = "not called";
  fetch_call(api::Namespace::kind, key("a"), [&](Json json) {
    seen = json ? json["name"].text() : "absent";
  }).then({status, body});
  CHECK(seen == want);
}

TEST_CASE_METHOD(Fixture, "keys wait for the start, once each and in order") {
  for (const char* name : {"b", "a", "b"}) add(name);
  CHECK(story.empty());
  reconciler.start();
  loop.run();
  CHECK(story == Names{"b", "a"});
}

TEST_CASE_METHOD(Fixture, "urgent keys go first, once each, even if they were waiting already") {
  for (const char* name : {"a", "b", "c"}) add(name);
  for (const char* name : {"d", "b", "d"}) reconciler.add_urgent(key(name));
  add("d");
  reconciler.start();
  loop.run();
  CHECK(story == Names{"d", "b", "a", "c"});
}

TEST_CASE_METHOD(Fixture, "a key that becomes urgent during its call is looked at first afterwards") {
  begin(write("1"));
  for (const char* name : {"b", "c"}) add(name);
  reconciler.add_urgent(key("a"));
  step = {};
  answer(200);
  CHECK(story == Names{"a", "b", "a", "c"});
}

TEST_CASE_METHOD(Fixture, "a key has one call in flight, and all keys have as many as there are workers") {
  begin(write("1"));
  for (const char* name : {"a", "b", "c"}) add(name);
  CHECK(story == Names{"a", "b"});
  step = {};
  answer(200);
  CHECK(story == Names{"a", "b", "c", "a"});
}

TEST_CASE_METHOD(Fixture, "a key added during its own look is looked at again") {
  on_look = [this] {
    if (story.size() == 1) reconciler.add(key("a"));
  };
  begin({});
  CHECK(story == Names{"a", "a"});
}

TEST_CASE_METHOD(Fixture, "the earliest delayed add wins, and a look does not cancel it") {
  for (const Duration delay : {5s, 2s, 9s}) reconciler.add_after(key("a"), delay);
  begin({});
  loop.advance(1999ms);
  CHECK(story.size() == 1);
  loop.advance(1ms);
  CHECK(story.size() == 2);
  CHECK(loop.idle());
}

TEST_CASE_METHOD(Fixture, "a look's own delay lasts until the next look") {
  begin({.again_after = 1min});
  loop.advance(1min);
  CHECK(story.size() == 2);
  step = {};
  add("a");
  CHECK(loop.idle());
}

TEST_CASE_METHOD(Fixture, "events are recorded on success alone, before `then` and the next look") {
  const auto [status, want] = GENERATE(table<int, Names>({
      {200, {"a", "Event", "then", "a"}},
      {409, {"a", "then", "a"}},
      {404, {"a", "then", "a"}},
      {403, {"a", "then"}},
      {0, {"a", "then"}},
  }));
  ReconcileResult first = write("1");
  first.call->events = {{.reason = "Event"}};
  first.call->then = [this](const client::Response&) { story.emplace_back("then"); };
  begin(first);
  answer(status);
  CHECK(story == want);
}

TEST_CASE_METHOD(Fixture, "a settled call is held while the stores are behind, and any other goes at once") {
  const int status = GENERATE(200, 404, 409);
  begin(write("1"));
  for (const int hold : {1000, 2000}) {
    answer(status);
    add("a");
    CHECK(milliseconds_to_call() == hold);
  }
  answer(status);
  step = GENERATE(write("2"), write("1", "/b"));
  add("a");
  CHECK(server.pending() == 1);
}

TEST_CASE_METHOD(Fixture, "a call is held for long only if its reply shows that the object has moved on") {
  using client::Method;
  const auto [method, basis, hold] = GENERATE(table<Method, std::string, int>({
      {Method::Patch, "1", 30'000},
      {Method::Patch, "12", 1000},
      {Method::Patch, "u", 1000},
      {Method::Delete, "u", 30'000},
      {Method::Post, "job", 5000},
  }));
  begin({.call = ApiCall{.request = {method, "/a", "{}"}, .basis = basis}});
  server.answer(200, R"({"metadata":{"resourceVersion":"12","uid":"u"}})");
  CHECK(milliseconds_to_call() == hold);
}

TEST_CASE_METHOD(Fixture, "a read is held only if it found nothing") {
  begin({.call = ApiCall{.request = {.path = "/a"}}});
  answer(200);
  CHECK(server.pending() == 1);
  answer(404);
  CHECK(milliseconds_to_call() == 1000);
}

TEST_CASE_METHOD(Fixture, "a failing call backs off however often its key is added, until a write succeeds") {
  const int status = GENERATE(0, 422);
  begin(write("1"));
  for (int failures = 0; failures < 15; ++failures) {
    answer(status);
    add("a");
    CHECK(milliseconds_to_call() == std::min(5 << failures, 30'000));
  }
  answer(status);
  step = write("2");
  add("a");
  step = write("3");
  answer(200);
  answer(status);
  CHECK(milliseconds_to_call() == 5);
}

TEST_CASE_METHOD(Fixture, "a failing call backs off even if it is withdrawn between attempts") {
  begin(write("1"));
  for (const int backoff : {5, 10, 20}) {
    step = {};
    answer(403);
    add("a");
    step = write("1");
    add("a");
    CHECK(milliseconds_to_call() == backoff);
  }
}

TEST_CASE_METHOD(Fixture, "endless conflicts back off, even on ever new grounds") {
  begin(write("0"));
  std::vector<int> waits;
  for (int i = 1; i <= 8; ++i) {
    step = write(std::to_string(i));
    answer(409);
    waits.push_back(milliseconds_to_call());
  }
  CHECK(waits == std::vector{0, 0, 0, 0, 0, 5, 10, 20});
}

TEST_CASE_METHOD(Fixture, "a look that throws backs off") {
  on_look = [] { throw std::runtime_error("broken"); };
  begin({});
  loop.advance(5ms + 10ms + 19ms);
  CHECK(story.size() == 3);
}

TEST_CASE_METHOD(Fixture, "nothing is kept of a key at rest") {
  const std::size_t names = Name::interned();
  begin(write("1"));
  step = {};
  answer(GENERATE(200, 409, 500));
  loop.advance(1s);
  CHECK(loop.idle());
  CHECK(Name::interned() == names);
}

TEST_CASE("a burst takes many changes close together, and ends with a lull or as they age") {
  const auto [count, gap, left] = GENERATE(table<int, Duration, Duration>({
      {9, 1ms, 0s},
      {10, 1ms, Burst::lull},
      {50, 500ms, 500ms},
      {50, 600ms, 0s},
  }));
  Burst burst;
  Instant now{1h};
  for (int i = 0; i < count; ++i) burst.note_change(now += gap);
  CHECK(std::max(burst.end(), now) - now == left);
}

// The waits after these cycles, in milliseconds, with -1 for an unlimited one.
std::vector<int> waits_after(std::deque<CycleResult> cycles) {
  struct FakeSleeper final : Sleeper {
    void sleep(std::optional<Duration> limit, const std::stop_token& /*stop*/) override {
      waits.push_back(static_cast<int>(limit.value_or(-1ms) / 1ms));
    }
    std::vector<int> waits;
  } sleeper;
  std::stop_source stop;
  const auto cycle = [&] {
    const CycleResult result = cycles.front();
    cycles.pop_front();
    if (cycles.empty()) stop.request_stop();
    return result;
  };
  run_scheduling_loop(cycle, [] { return Pacing{1ms, 100ms}; }, sleeper, stop.get_token());
  return sleeper.waits;
}

TEST_CASE("the scheduling loop slows down without progress, and sleeps with nothing to retry") {
  const CycleResult go{.pace = Pace::KeepGoing};
  const CycleResult slow{.pace = Pace::SlowDown};
  const CycleResult idle{.pace = Pace::Idle};
  CHECK(waits_after({go, go}).empty());
  CHECK(waits_after(std::deque(9, slow)) == std::vector{1, 2, 4, 8, 16, 32, 64, 100, 100});
  CHECK(waits_after({slow, slow, go, slow}) == std::vector{1, 2, 1});
  CHECK(waits_after({slow, slow, {Pace::SlowDown, 3ms}, {Pace::SlowDown, 1h}}) == std::vector{1, 2, 3, 8});
  CHECK(waits_after({idle, {Pace::Idle, 5s}}) == std::vector{-1, 5000});
}

TEST_CASE("no wake is lost, and a stop ends an unlimited sleep") {
  constexpr int rounds = 200;
  WakeableSleeper sleeper;
  std::atomic<int> cycles = 0;
  const auto cycle = [&] {
    ++cycles;
    cycles.notify_one();
    return CycleResult{};
  };
  {
    const std::jthread thread([&](const std::stop_token& stop) {
      run_scheduling_loop(cycle, [] { return Pacing{1ms, 1ms}; }, sleeper, stop);
    });
    for (int seen = 0; seen < rounds; ++seen) {
      cycles.wait(seen);
      sleeper.wake();
    }
    cycles.wait(rounds);
  }
  CHECK(cycles == rounds + 1);
}

}  // namespace
}  // namespace berth::controller::reconciler_test
