#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/cel/program.h"

namespace berth::test {

struct CelRow {
  std::string expression;
  std::string want;
};

// The error, or the result as `%s` writes it.
inline std::string cel_outcome(std::string_view expression, std::span<const cel::Variable> variables = {}) {
  const auto program = cel::Program::compile(expression);
  if (!program) return program.error();
  const auto result = program->evaluate(variables);
  if (!result) return result.error();
  const cel::Variable shown{"result", *result};
  const auto text = cel::Program::compile("'%s'.format([result])")->evaluate({&shown, 1});
  return text ? *text->as<std::string>() : text.error();
}

}  // namespace berth::test
