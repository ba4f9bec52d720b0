#pragma once

#include "test/simulation/clock.h"
#include "test/simulation/dice.h"

namespace berth::simulation {

// How likely each fault is, in percent. Each run leaves out about half of them, since one fault can hide another:
// a process that crashes all the time never acts on a stale cache.
struct Faults {
  static Faults draw(Dice& dice) {
    const auto maybe = [&](int most) { return dice.percent(55) ? dice.between(1, most) : 0; };
    return {.lagging_watch = maybe(70),
            .cut_watch = maybe(50),
            .silent_watch = maybe(25),
            .expired_watch = maybe(40),
            .slow_request = maybe(30),
            .refused_request = maybe(15),
            .lost_reply = maybe(20),
            .late_write = maybe(15),
            .crash = maybe(3)};
  }

  // Of each watch.
  int lagging_watch = 0;
  int cut_watch = 0;
  int silent_watch = 0;
  int expired_watch = 0;
  // Of each request.
  int slow_request = 0;
  int refused_request = 0;
  int lost_reply = 0;
  // Of each write.
  int late_write = 0;
  int crash = 0;
};

}  // namespace berth::simulation
