#include <catch2/catch.hpp>
#include <thread>
#include <utility>
#include <vector>

#include "client/asio_loop.h"
#include "client/deadline.h"
#include "test/support/fake_loop.h"

namespace berth::test::asio_loop_test {
namespace {

using namespace std::chrono_literals;
using client::AsioLoop;
using client::WakeLimit;

TEST_CASE("wake-ups are spaced out only once they have come thick and fast") {
  WakeLimit limit;
  Instant now{1h};
  const auto undelayed = [&](WakeLimit::Span gap) {
    int count = 0;
    for (; count < 1000 && limit.note_wake_up(now) <= now; ++count) now += gap;
    return count;
  };
  const auto pause = [&] {
    const Instant last = std::exchange(now, limit.note_wake_up(now));
    return std::chrono::round<std::chrono::milliseconds>(now - last);
  };
  CHECK(undelayed(5ms) == 1000);
  CHECK(undelayed(0ms) == 200);
  now += 5ms;
  CHECK(pause() == 5ms);

  SECTION("a quiet time restores the credit") {
    now += 1h;
    CHECK(undelayed(0ms) == 200);
  }
  SECTION("the pause follows the server's round trips, within bounds") {
    for (const auto& [round_trip, want] : {std::pair{60ms, 15ms}, {9000ms, 25ms}, {1ms, 5ms}}) {
      for (int i = 0; i < 20; ++i) limit.note_round_trip(round_trip);
      CHECK(pause() == want);
    }
  }
}

TEST_CASE("a deadline expires once, at the limit that was set last") {
  const Duration last = GENERATE(1s, 6s, 60s);
  FakeLoop loop;
  int expired = 0;
  client::Deadline deadline(loop, [&] { ++expired; });
  for (int round = 0; round < 2; ++round) {
    deadline.set(10s);
    loop.advance(4s);
    deadline.set(last);
    loop.advance(last - 1ms);
    CHECK(expired == round);
    loop.advance(1ms);
    CHECK(expired == round + 1);
    loop.advance(1h);
  }
  CHECK(expired == 2);
}

TEST_CASE("a loop of either pace runs timers and posted tasks in order, stops, and runs again") {
  AsioLoop loop(GENERATE(AsioLoop::Pace::Prompt, AsioLoop::Pace::Gathering));
  std::vector<int> done;
  const auto timer = loop.after(1ms, [&] {
    done.push_back(1);
    loop.post([&] {
      done.push_back(2);
      loop.stop();
    });
  });
  loop.run();
  CHECK(done == std::vector{1, 2});

  const std::jthread other([&] {
    loop.post([&] { done.push_back(3); });
    loop.post([&] { loop.stop(); });
  });
  loop.run();
  CHECK(done == std::vector{1, 2, 3});
}

}  // namespace
}  // namespace berth::test::asio_loop_test
