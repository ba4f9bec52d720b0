#include "controller/workloads/late_writes.h"

#include <catch2/catch.hpp>

#include "test/support/fake_loop.h"

namespace berth::controller::late_writes_test {
namespace {

using namespace std::chrono_literals;

struct InBurst {
  InBurst() { go_on(1s); }

  void go_on(Duration duration) {
    for (; duration > Duration{}; duration -= 100ms) {
      loop.advance(100ms);
      burst.note_change(loop.now());
    }
  }

  test::FakeLoop loop;
  Burst burst;
  int woken = 0;
  LateWrites writes{loop, burst, [this](const api::ObjectKey& /*key*/) { ++woken; }};
  api::ObjectKey key{"team", "job"};
};

TEST_CASE_METHOD(InBurst, "a write waits until its earliest deadline while the burst goes on") {
  CHECK(writes.put_off(key, 2min) == 2min);
  go_on(1min);
  CHECK(writes.put_off(key, 2min) == 1min);
  CHECK(writes.put_off(key, 5s) == 5s);
  go_on(5s);
  CHECK_FALSE(writes.put_off(key, 2min));
  CHECK(woken == 0);
}

TEST_CASE_METHOD(InBurst, "the end of a burst lets its writes go, even if the next begins at once") {
  REQUIRE(writes.put_off(key, 2min));
  go_on(10s);
  loop.advance(Burst::lull);
  CHECK(woken == 1);
  go_on(1s);
  CHECK_FALSE(writes.put_off(key, 2min));
}

}  // namespace
}  // namespace berth::controller::late_writes_test
