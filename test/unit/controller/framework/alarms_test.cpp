#include "controller/framework/alarms.h"

#include <fmt/core.h>

#include <catch2/catch.hpp>

#include "test/support/fake_loop.h"

namespace berth::controller::alarms_test {
namespace {

using namespace std::chrono_literals;

struct Ringing {
  test::FakeLoop loop;
  std::string rung;
  Alarms alarms{loop, [this](const api::ObjectKey& key) {
                  rung += fmt::format("{}@{} ", key.name.str(), loop.now().time_since_epoch() / 1s);
                }};
};

TEST_CASE_METHOD(Ringing, "each alarm rings once, at the last time that was set for it") {
  alarms.set({.name = "late"}, 9s);
  alarms.set({.name = "moved"}, 1s);
  alarms.set({.name = "cancelled"}, 2s);
  alarms.set({.name = "early"}, 3s);
  alarms.set({.name = "moved"}, 5s);
  alarms.cancel({.name = "cancelled"});
  loop.advance(1min);
  CHECK(rung == "early@3 moved@5 late@9 ");
  CHECK(loop.idle());
}

TEST_CASE_METHOD(Ringing, "an alarm can be brought forward without ever being put back") {
  for (const Duration delay : {7s, 4s, 6s}) alarms.set_no_later({.name = "key"}, delay);
  loop.advance(1min);
  CHECK(rung == "key@4 ");
}

}  // namespace
}  // namespace berth::controller::alarms_test
