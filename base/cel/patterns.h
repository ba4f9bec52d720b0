#pragma once

// Keeps RE2 out of every source but one.

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

namespace berth::cel {

struct Pattern;

struct CompiledPattern {
  // Null if there is a problem.
  std::shared_ptr<const Pattern> pattern;
  std::string problem;
  // In RE2's instructions.
  std::size_t size = 0;
};

CompiledPattern compile_pattern(std::string_view source);
bool matches_whole(const Pattern& pattern, std::string_view text);
// Whether the function's second argument, counting a receiver, is a pattern.
bool takes_pattern(std::string_view function);

}  // namespace berth::cel
