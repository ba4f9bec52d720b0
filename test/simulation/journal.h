#pragma once

#include <fmt/core.h>

#include <string>
#include <vector>

#include "test/simulation/clock.h"

namespace berth::simulation {

// All that has happened, one line each, for people.
class Journal {
 public:
  explicit Journal(const Clock& clock) : clock_(clock) {}

  void note(std::string_view who, std::string_view what) {
    const double seconds = std::chrono::duration<double>(clock_.elapsed()).count();
    lines_.push_back(fmt::format("{:9.3f}s {:<10} {}", seconds, who, what));
  }

  std::vector<std::string> take_lines() { return std::move(lines_); }

 private:
  const Clock& clock_;
  std::vector<std::string> lines_;
};

}  // namespace berth::simulation
