#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace berth::api::syntax {

// A path takes the type that its place in the expression calls for.
enum class Type : std::uint8_t { Any, Number, Text, Truth };

enum class Op : std::uint8_t {
  Literal,
  PodSet,
  // Paths, whose operands are their steps.
  FromObject,
  FromItem,
  // Steps: `.name` or `['name']`, `[0]`, `[*]`, and `[name == operand]`.
  Field,
  Index,
  Every,
  Match,
  // Operators.
  OrElse,
  Times,
  Plus,
  Minus,
  Equal,
  Unequal,
  Less,
  AtMost,
  Greater,
  AtLeast,
  And,
  Or,
  Not,
  // Functions.
  Min,
  Max,
  Sum,
  Size,
  Has,
  Condition,
};

struct AstNode {
  Op op = Op::Literal;
  Type type = Type::Any;
  // A literal's value, in which true is 1, or an index.
  std::int64_t number = 0;
  // A literal's value, a field's name, or a path as written without `item`.
  std::string text;
  std::vector<AstNode> operands;
};

struct Tree {
  AstNode root;
  std::string source;
  bool uses_item = false;
  bool uses_pod_set = false;
};

// Throws SyntaxError.
Tree parse(std::string_view source, Type wanted);

}  // namespace berth::api::syntax
