#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/cel/characters.h"
#include "base/cel/common.h"
#include "base/cel/lexer.h"
#include "base/cel/patterns.h"
#include "base/cel/syntax.h"

namespace berth::cel {
namespace {

constexpr auto reserved_words =
    std::to_array<std::string_view>({"as", "break", "const", "continue", "else", "for", "function", "if", "import",
                                     "let", "loop", "namespace", "package", "return", "var", "void", "while"});

// Zero unless the token is a binary operator.
int precedence_of(const Token& token) {
  const std::string_view text = token.text;
  if (token.sort != Token::Sort::Symbol) return 0;
  if (text == "||") return 1;
  if (text == "&&") return 2;
  if (text == "==" || text == "!=" || text == "in" || text.starts_with('<') || text.starts_with('>')) return 3;
  if (text == "+" || text == "-") return 4;
  return text == "*" || text == "/" || text == "%" ? 5 : 0;
}

// Such as `a.b.c`. Empty for any other expression.
std::string dotted_name(const Node& node) {
  if (node.form == Form::Variable) return node.name;
  if (node.form != Form::Index || !node.is_field) return "";
  const std::string head = dotted_name(node.operands[0]);
  return head.empty() ? "" : fmt::format("{}.{}", head, node.operands[1].literal.text());
}

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text), tokens_(tokenize(text)) {}

  Node run() {
    Node root = expression();
    if (peek().sort != Token::Sort::End) refuse_token();
    return root;
  }

 private:
  const Token& peek() const { return tokens_[at_]; }
  [[noreturn]] void refuse(std::string_view problem) const { refuse_at(text_, peek().text, problem); }
  [[noreturn]] void refuse_depth() const { refuse(fmt::format("nested more than {} deep", deepest_nesting)); }
  [[noreturn]] void refuse_token() const {
    refuse(peek().sort == Token::Sort::End ? "unexpected end" : fmt::format("unexpected '{}'", excerpt(peek().text)));
  }

  bool take(std::string_view symbol) {
    if (peek().sort != Token::Sort::Symbol || peek().text != symbol) return false;
    ++at_;
    return true;
  }

  void expect(std::string_view symbol) {
    if (!take(symbol)) refuse(fmt::format("expected '{}'", symbol));
  }

  // Chains such as `a + b + c` grow without the parser recursing, so the tree's height has a check of its own.
  void adopt(Node& parent, Node operand) const {
    parent.height = std::max(parent.height, operand.height + 1);
    if (parent.height > deepest_nesting) refuse_depth();
    parent.operands.push_back(std::move(operand));
  }

  // Replaces `node` by a parent that has it as the first operand.
  void wrap(Node& node, Form form, std::string_view name = "") const {
    Node parent{.form = form, .name = std::string(name)};
    adopt(parent, std::move(node));
    node = std::move(parent);
  }

  Node expression() {
    if (++depth_ > deepest_nesting) refuse_depth();
    Node node = binary(1);
    if (take("?")) {
      wrap(node, Form::Choice);
      adopt(node, binary(1));
      expect(":");
      adopt(node, expression());
    }
    --depth_;
    return node;
  }

  Node binary(int weakest) {
    Node node = unary();
    while (precedence_of(peek()) >= weakest) {
      const Token& symbol = tokens_[at_++];
      const Form form = symbol.text == "||" ? Form::Or : symbol.text == "&&" ? Form::And : Form::Call;
      if (form == Form::Call || node.form != form) wrap(node, form, symbol.text);
      adopt(node, binary(precedence_of(symbol) + 1));
      node.overloads = overloads_of(node.name);
    }
    return node;
  }

  Node unary() {
    const std::string_view symbol = peek().text == "!" ? "!" : "-";
    int count = 0;
    while (!at_negative_integer() && take(symbol)) ++count;
    Node node = member();
    // Pairs cancel without a look at the operand, as in the API server.
    if (count % 2 == 1) {
      wrap(node, Form::Call, symbol);
      node.overloads = overloads_of(symbol);
    }
    return node;
  }

  // The sign belongs to the literal, or the least int could not be written.
  bool at_negative_integer() const { return peek().text == "-" && tokens_[at_ + 1].sort == Token::Sort::Integer; }

  Node member() {
    Node node = primary();
    while (true) {
      if (take("[")) {
        wrap(node, take("?") ? Form::OptionalIndex : Form::Index);
        adopt(node, expression());
        expect("]");
      } else if (take(".")) {
        select(node);
      } else {
        return node;
      }
    }
  }

  void select(Node& node) {
    const bool optional = take("?");
    const Token& name = peek();
    if (name.sort != Token::Sort::Name && name.sort != Token::Sort::QuotedName) refuse_token();
    ++at_;
    if (!optional && name.sort == Token::Sort::Name && take("(")) return method(node, name.text);
    wrap(node, optional ? Form::OptionalIndex : Form::Index);
    adopt(node, {.literal = name.value});
    node.is_field = true;
    if (node.height > 3) return;
    if (const std::string dotted = dotted_name(node); kind_named(dotted)) node = {.literal = {Kind::Type, dotted}};
  }

  void method(Node& node, std::string_view name) {
    // The name before the dot may be a namespace rather than a receiver, as in `sets.contains(a, b)`.
    std::string qualified = fmt::format("{}.{}", node.name, name);
    if (node.form == Form::Variable && !overloads_of(qualified).empty()) {
      node = {.form = Form::Call, .name = std::move(qualified)};
    } else {
      wrap(node, Form::Call, fmt::format(".{}", name));
    }
    finish_call(node);
  }

  void finish_call(Node& call) {
    if (!take(")")) {
      do adopt(call, expression());
      while (take(","));
      expect(")");
    }
    const std::string name = call.name.substr(call.name.starts_with('.') ? 1 : 0);
    if (!expand_macro(call)) refuse(fmt::format("invalid argument to {}()", name));
    call.overloads = overloads_of(call.name);
    if (takes_pattern(call.name) && call.operands.size() > 1) compile_literal_pattern(call);
  }

  void compile_literal_pattern(Node& call) {
    const auto* source = call.operands[1].literal.as<std::string>();
    if (source == nullptr) return;
    const CompiledPattern compiled = compile_pattern(*source);
    if (!compiled.pattern) refuse(compiled.problem);
    pattern_size_ += compiled.size;
    if (pattern_size_ > most_pattern_size) refuse("the patterns are too large");
    call.pattern = compiled.pattern;
  }

  Node primary() {
    if (take("[")) return list();
    if (take("{")) return map();
    if (take("(")) {
      Node node = expression();
      expect(")");
      return node;
    }
    if (peek().sort == Token::Sort::Literal) return {.literal = tokens_[at_++].value};
    if (peek().sort == Token::Sort::Integer || at_negative_integer()) return integer();
    return identifier();
  }

  Node integer() {
    const int sign = take("-") ? -1 : 1;
    const __int128 value = *whole_number(peek().value) * sign;
    if (value < INT64_MIN || value > INT64_MAX) refuse(fmt::format("number out of range: {}", excerpt(peek().text)));
    ++at_;
    return {.literal = static_cast<std::int64_t>(value)};
  }

  Node identifier() {
    const bool rooted = take(".");
    if (peek().sort != Token::Sort::Name) refuse_token();
    if (std::ranges::count(reserved_words, peek().text) > 0) refuse(fmt::format("'{}' is reserved", peek().text));
    const std::string name(tokens_[at_++].text);
    if (!take("(")) return {.form = Form::Variable, .name = rooted ? "." + name : name};
    Node call{.form = Form::Call, .name = name};
    finish_call(call);
    return call;
  }

  // Takes the comma after an entry, and the closing bracket if that follows.
  bool closes(std::string_view bracket) {
    if (take(",")) return take(bracket);
    expect(bracket);
    return true;
  }

  Node list() {
    Node node{.form = Form::List};
    for (bool done = take("]"); !done; done = closes("]")) {
      const bool optional = take("?");
      adopt(node, expression());
      node.operands.back().is_optional_entry = optional;
    }
    // A list of literals is made once, rather than on each evaluation.
    List items;
    for (const Node& item : node.operands) {
      if (item.form != Form::Literal || item.is_optional_entry) return node;
      items.push_back(item.literal);
    }
    return {.literal = std::move(items), .height = node.height};
  }

  Node map() {
    Node node{.form = Form::Map};
    for (bool done = take("}"); !done; done = closes("}")) {
      const bool optional = take("?");
      adopt(node, expression());
      expect(":");
      adopt(node, expression());
      node.operands.back().is_optional_entry = optional;
    }
    return node;
  }

  std::string_view text_;
  std::vector<Token> tokens_;
  std::size_t at_ = 0;
  int depth_ = 0;
  std::size_t pattern_size_ = 0;
};

}  // namespace

Node parse(std::string_view expression) {
  if (expression.size() > longest_expression)
    throw SyntaxError(fmt::format("the expression is longer than {} bytes", longest_expression));
  if (!is_utf8(expression)) throw SyntaxError("the expression is not UTF-8");
  return Parser(expression).run();
}

}  // namespace berth::cel
