#pragma once

#include <cstdint>

namespace berth::cache {

// How often one preemptor, a Workload or a pod, has chosen victims. This bound is why evictions stop, whatever the
// policies allow: past the first few rounds, each needs a new *input*, which is a change that no eviction caused.
struct Rounds {
  static constexpr std::int32_t unconditional = 4;

  // `inputs` is how many there have been so far.
  bool awaits_input(std::uint64_t inputs) const { return count >= unconditional && inputs == inputs_at_last; }
  void add(std::uint64_t inputs) {
    ++count;
    inputs_at_last = inputs;
  }

  std::int32_t count = 0;
  std::uint64_t inputs_at_last = 0;
};

}  // namespace berth::cache
