#pragma once

#include <cstdint>
#include <iterator>
#include <random>

#include "base/time.h"

namespace berth::simulation {

// The only source of chance. It avoids the standard distributions, whose results differ between libraries.
class Dice {
 public:
  explicit Dice(std::uint32_t seed) : engine_(seed) {}

  // Both ends included.
  int between(int least, int most) { return least + static_cast<int>(below(most - least + 1)); }
  bool percent(int chance) { return between(1, 100) <= chance; }
  Duration up_to(Duration longest) { return Duration{below(longest.count() + 1)}; }
  // As `up_to`, but each order of magnitude is about as likely as any other.
  Duration skewed(Duration longest) { return up_to(longest / (1 << between(0, 9))); }

  // Of a range that is not empty.
  auto pick(const auto& range) { return *std::next(std::begin(range), below(std::ssize(range))); }
  template <typename Value>
  Value one_of(std::initializer_list<Value> values) {
    return pick(values);
  }

 private:
  std::int64_t below(std::int64_t limit) {
    return static_cast<std::int64_t>(engine_() % static_cast<std::uint64_t>(limit));
  }

  std::mt19937_64 engine_;
};

}  // namespace berth::simulation
