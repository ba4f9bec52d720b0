#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string_view>

#include "test/simulation/server/objects.h"

namespace berth::simulation {

// A rule is broken. It ends the run.
struct Violation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

void require(bool holds, std::string_view rule, std::string_view details, const auto&... values) {
  if (!holds) throw Violation(fmt::format("{}, but {}", rule, fmt::format(fmt::runtime(details), values...)));
}

// For whatever Berth writes where the users of `ns` can read it.
inline void require_no_foreign_name(std::string_view ns, std::string_view text) {
  for (const std::string_view other : namespaces) {
    require(ns.empty() || other == ns || !text.contains(fmt::format("{}/", other)), "no name leaves its namespace",
            "{} can read: {}", ns, text);
  }
}

}  // namespace berth::simulation
