#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace berth::cache {

// How often one preemptor, a Workload or a pod, has chosen victims. This bound is why evictions stop, whatever the
// policies allow: past the first few rounds, each needs a new *input*, which is a change that no eviction caused.
struct PreemptionRounds {
  static constexpr std::int32_t unconditional = 4;

  // `inputs` is the number of inputs so far.
  bool awaits_input(std::uint64_t inputs) const { return count >= unconditional && inputs == inputs_at_last; }
  void add(std::uint64_t inputs) {
    ++count;
    inputs_at_last = inputs;
  }

  std::int32_t count = 0;
  std::uint64_t inputs_at_last = 0;
};

// A Workload or pod that ran this long before its eviction made good use of its admission, and starts afresh.
inline constexpr std::chrono::minutes worthwhile_run{10};

// The backoff of a Workload or pod that cascades of evictions hit again and again, so that it does not start in every
// gap that opens: 5 s after one setback, and four times as long for each further one.
constexpr std::chrono::seconds backoff_after(std::int32_t setbacks) {
  constexpr std::int32_t most_setbacks = 6;
  return std::chrono::seconds{setbacks <= 0 ? 0 : 5 << (2 * (std::min(setbacks, most_setbacks) - 1))};
}

}  // namespace berth::cache
