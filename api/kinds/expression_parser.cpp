#include "api/kinds/expression_parser.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <utility>

#include "api/kinds/expression.h"

namespace berth::api::syntax {
namespace {

// The limit on an expression's length bounds the parser's recursion too.
constexpr std::size_t longest_source = 500;

struct Operator {
  std::string_view symbol;
  // Higher binds tighter.
  int precedence;
  Op op;
  // `Any` stands for whatever type the operands agree on.
  Type operands;
  Type result;
};

// A symbol comes before those that are its prefixes.
constexpr std::array operators{
    Operator{"||", 1, Op::Or, Type::Truth, Type::Truth},      Operator{"&&", 2, Op::And, Type::Truth, Type::Truth},
    Operator{"==", 3, Op::Equal, Type::Any, Type::Truth},     Operator{"!=", 3, Op::Unequal, Type::Any, Type::Truth},
    Operator{"<=", 3, Op::AtMost, Type::Number, Type::Truth}, Operator{">=", 3, Op::AtLeast, Type::Number, Type::Truth},
    Operator{"<", 3, Op::Less, Type::Number, Type::Truth},    Operator{">", 3, Op::Greater, Type::Number, Type::Truth},
    Operator{"+", 4, Op::Plus, Type::Number, Type::Number},   Operator{"-", 4, Op::Minus, Type::Number, Type::Number},
    Operator{"*", 5, Op::Times, Type::Number, Type::Number},  Operator{"??", 6, Op::OrElse, Type::Any, Type::Any},
};

std::string_view name_of(Type type) {
  if (type == Type::Number) return "a number";
  return type == Type::Text ? "text" : "true or false";
}

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_word_letter(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_'; }

class Parser {
 public:
  explicit Parser(std::string_view source) : source_(source), rest_(source) {}

  Tree parse(Type wanted) && {
    if (source_.size() > longest_source) fail(fmt::format("at most {} characters", longest_source));
    tree_.source = source_;
    tree_.root = expression();
    peek();
    if (!rest_.empty()) fail("an operator");
    settle(tree_.root, wanted);
    return std::move(tree_);
  }

 private:
  [[noreturn]] void fail(std::string_view expected) const {
    if (rest_.empty()) throw SyntaxError(fmt::format("expected {} at the end", expected));
    throw SyntaxError(fmt::format("expected {} at character {}", expected, source_.size() - rest_.size() + 1));
  }

  static void settle(AstNode& node, Type type) {
    if (type == Type::Any || node.type == type) return;
    if (node.type != Type::Any)
      throw SyntaxError(fmt::format("expected {}, not {}", name_of(type), name_of(node.type)));
    node.type = type;
    if (node.op != Op::OrElse) return;
    for (AstNode& operand : node.operands) settle(operand, type);
  }

  char peek() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\n"), rest_.size()));
    return rest_.empty() ? '\0' : rest_.front();
  }

  bool accept(std::string_view symbol) {
    if (peek() == '\0' || !rest_.starts_with(symbol)) return false;
    rest_.remove_prefix(symbol.size());
    return true;
  }

  void expect(std::string_view symbol) {
    if (!accept(symbol)) fail(fmt::format("`{}`", symbol));
  }

  std::string_view take(std::size_t size) { return std::exchange(rest_, rest_.substr(size)).substr(0, size); }

  std::string_view word() {
    if (const char first = peek(); !is_word_letter(first) || is_digit(first)) fail("a name");
    return take(std::ranges::find_if_not(rest_, is_word_letter) - rest_.begin());
  }

  std::int64_t number() {
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), value);
    if (error != std::errc{}) fail("a smaller number");
    take(end - rest_.begin());
    return value;
  }

  bool at_quote() { return peek() == '\'' || peek() == '"'; }

  std::string quoted() {
    const std::size_t close = rest_.find(rest_.front(), 1);
    if (close == std::string_view::npos) fail("a closing quote for the one");
    return std::string(take(close + 1).substr(1, close - 1));
  }

  AstNode expression(int least_precedence = 0) {
    AstNode left = operand();
    while (peek() != '\0') {
      const auto found = std::ranges::find_if(operators, [&](const auto& op) { return rest_.starts_with(op.symbol); });
      if (found == operators.end() || found->precedence < least_precedence) break;
      take(found->symbol.size());
      AstNode right = expression(found->precedence + 1);
      left = combine(*found, std::move(left), std::move(right));
    }
    return left;
  }

  static AstNode combine(const Operator& op, AstNode left, AstNode right) {
    Type type = op.operands != Type::Any ? op.operands : std::max(left.type, right.type);
    if (type == Type::Any && op.op != Op::OrElse) {
      throw SyntaxError(
          fmt::format("`{}` cannot tell the type of two fields: give one a default, as in `?? 0`", op.symbol));
    }
    settle(left, type);
    settle(right, type);
    return {.op = op.op,
            .type = op.result == Type::Any ? type : op.result,
            .operands = {std::move(left), std::move(right)}};
  }

  AstNode typed(Type type) {
    AstNode node = expression();
    settle(node, type);
    return node;
  }

  AstNode operand() {
    if (accept("!")) {
      AstNode negated = operand();
      settle(negated, Type::Truth);
      return {.op = Op::Not, .type = Type::Truth, .operands = {std::move(negated)}};
    }
    if (accept("(")) {
      AstNode inner = expression();
      expect(")");
      return inner;
    }
    if (is_digit(peek())) return {.type = Type::Number, .number = number()};
    if (at_quote()) return {.type = Type::Text, .text = quoted()};
    if (!is_word_letter(peek())) fail("a value");
    const std::string_view name = word();
    if (name == "true" || name == "false") return {.type = Type::Truth, .number = name == "true" ? 1 : 0};
    if (name == "podSet") {
      tree_.uses_pod_set = true;
      return {.op = Op::PodSet, .type = Type::Text};
    }
    if (!accept("(")) return path(name, false);
    AstNode node = call(name);
    expect(")");
    return node;
  }

  AstNode call(std::string_view name) {
    if (name == "sum") return {.op = Op::Sum, .type = Type::Number, .operands = {path(word(), true)}};
    if (name == "size") return {.op = Op::Size, .type = Type::Number, .operands = {path(word(), false)}};
    if (name == "has") return {.op = Op::Has, .type = Type::Truth, .operands = {path(word(), false)}};
    if (name == "condition") return {.op = Op::Condition, .type = Type::Truth, .operands = {typed(Type::Text)}};
    if (name != "min" && name != "max") {
      throw SyntaxError(fmt::format("there is no function {}: try min, max, sum, size, has or condition", name));
    }
    AstNode node{.op = name == "min" ? Op::Min : Op::Max, .type = Type::Number};
    do {
      node.operands.push_back(typed(Type::Number));
    } while (accept(","));
    return node;
  }

  AstNode path(std::string_view root, bool may_fan_out) {
    AstNode node{.op = root == "item" ? Op::FromItem : Op::FromObject};
    if (node.op == Op::FromItem) {
      tree_.uses_item = true;
    } else if (root == "metadata" || root == "spec" || root == "status") {
      node.operands.push_back({.op = Op::Field, .text = std::string(root)});
    } else {
      throw SyntaxError(
          fmt::format("a path starts with metadata, spec, status or item, not {}; text goes in quotes", root));
    }
    const char* const start = node.op == Op::FromItem ? root.end() : root.begin();
    while (rest_.starts_with('.') || rest_.starts_with('[')) node.operands.push_back(step(may_fan_out));
    node.text.assign(start, rest_.begin());
    return node;
  }

  AstNode step(bool may_fan_out) {
    if (accept(".")) return {.op = Op::Field, .text = std::string(word())};
    expect("[");
    AstNode node{.op = Op::Every};
    if (accept("*")) {
      if (!may_fan_out) throw SyntaxError("`[*]` is allowed only in sum()");
    } else if (is_digit(peek())) {
      node = {.op = Op::Index, .number = number()};
    } else if (at_quote()) {
      node = {.op = Op::Field, .text = quoted()};
    } else {
      node = {.op = Op::Match, .text = std::string(word())};
      expect("==");
      node.operands.push_back(typed(Type::Text));
    }
    expect("]");
    return node;
  }

  std::string_view source_;
  std::string_view rest_;
  Tree tree_;
};

}  // namespace

Tree parse(std::string_view source, Type wanted) { return Parser(source).parse(wanted); }

}  // namespace berth::api::syntax
