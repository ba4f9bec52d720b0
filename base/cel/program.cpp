#include "base/cel/program.h"

#include "base/cel/evaluator.h"
#include "base/cel/limits.h"
#include "base/cel/syntax.h"

namespace berth::cel {

std::expected<Program, std::string> Program::compile(std::string_view expression) {
  try {
    return Program(std::make_shared<const Node>(parse(expression)));
  } catch (const SyntaxError& refusal) {
    return std::unexpected(refusal.what());
  }
}

std::expected<Value, std::string> Program::evaluate(std::span<const Variable> variables) const {
  Budget budget;
  return evaluate(variables, budget);
}

std::expected<Value, std::string> Program::evaluate(std::span<const Variable> variables, Budget& budget) const {
  Value result = evaluate_tree(*root_, variables, budget);
  if (budget.exhausted())
    return std::unexpected("the evaluation exceeds its cost limit of " + std::to_string(most_cost));
  if (result.kind() == Kind::Error) return std::unexpected(std::string(result.text()));
  return result;
}

}  // namespace berth::cel
