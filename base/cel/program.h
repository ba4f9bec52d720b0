#pragma once

#include <expected>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "base/cel/value.h"

namespace berth::cel {

class Budget;
struct Node;

struct Variable {
  std::string_view name;
  Value value;
};

// An expression in CEL, with Kubernetes' libraries. Immutable, cheap to copy and thread-safe.
// Types are not checked ahead, so a wrong type or an unknown name is an error only where evaluation reaches it.
// An error is one printable line. base/cel/limits.h has the bounds.
class Program {
 public:
  static std::expected<Program, std::string> compile(std::string_view expression);
  std::expected<Value, std::string> evaluate(std::span<const Variable> variables) const;
  // The same, for a caller that wants to know the cost.
  std::expected<Value, std::string> evaluate(std::span<const Variable> variables, Budget& budget) const;

 private:
  explicit Program(std::shared_ptr<const Node> root) : root_(std::move(root)) {}

  std::shared_ptr<const Node> root_;
};

}  // namespace berth::cel
