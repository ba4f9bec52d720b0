#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string_view>

namespace berth::simulation {

// A rule is broken. It ends the run.
struct Violation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

void require(bool holds, std::string_view rule, std::string_view details, const auto&... values) {
  if (!holds) throw Violation(fmt::format("{}, but {}", rule, fmt::format(fmt::runtime(details), values...)));
}

}  // namespace berth::simulation
