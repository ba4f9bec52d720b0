#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "base/cel/value.h"

namespace berth::cel {

struct Token {
  // An Integer has no sign yet, so its value is a uint. A QuotedName is in backquotes.
  enum class Sort : std::uint8_t { Symbol, Name, QuotedName, Integer, Literal, End };

  Sort sort = Sort::End;
  // A part of the expression.
  std::string_view text;
  Value value;
};

// The last token is an End. Throws SyntaxError.
std::vector<Token> tokenize(std::string_view expression);

// Throws a SyntaxError that gives the line and column of `place`, which is a part of `expression`.
[[noreturn]] void refuse_at(std::string_view expression, std::string_view place, std::string_view problem);

}  // namespace berth::cel
