#include "api/kinds/expression.h"

#include <fmt/core.h>

#include <algorithm>
#include <compare>
#include <span>
#include <type_traits>

#include "api/kinds/expression_parser.h"

namespace berth::api {
namespace {

using std::int64_t;
using std::optional;
using std::string_view;
using syntax::Op;
using syntax::Type;

// The error names the last field that was read, which may be short of the path's end.
DecodeError at_path(string_view path, const DecodeError& error) {
  const string_view message = error.what();
  const std::size_t colon = message.find(": ");
  const bool names_the_end = colon != string_view::npos && path.ends_with(message.substr(0, colon));
  return DecodeError(fmt::format("{}: {}", path, names_the_end ? message.substr(colon + 2) : message));
}

class Evaluation {
 public:
  explicit Evaluation(const Scope& scope) : scope_(scope) {}

  template <typename Value>
  optional<Value> value(const syntax::AstNode& node) const {
    if (node.op == Op::OrElse) {
      return value<Value>(node.operands[0]).or_else([&] { return value<Value>(node.operands[1]); });
    }
    if (node.op == Op::FromObject || node.op == Op::FromItem) {
      optional<Value> found;
      visit(node, [&](Json field) { found = read<Value>(field); });
      return found;
    }
    if constexpr (std::is_same_v<Value, int64_t>) return compute(node);
    if constexpr (std::is_same_v<Value, bool>) return judge(node);
    if constexpr (std::is_same_v<Value, string_view>)
      return node.op == Op::PodSet ? scope_.pod_set : string_view(node.text);
  }

 private:
  template <typename Value>
  static Value read(Json field) {
    if constexpr (std::is_same_v<Value, int64_t>) return field.integer();
    if constexpr (std::is_same_v<Value, bool>) return field.boolean();
    if constexpr (std::is_same_v<Value, string_view>) return field.text();
  }

  // What is absent counts as zero, false or empty.
  template <typename Value>
  Value operand(const syntax::AstNode& node, std::size_t index) const {
    return value<Value>(node.operands[index]).value_or(Value{});
  }

  // Calls `use` for each value that the path leads to.
  template <typename Use>
  void visit(const syntax::AstNode& path, const Use& use) const {
    const bool from_item = path.op == Op::FromItem;
    try {
      walk(from_item ? scope_.item : scope_.object, path.operands, use);
    } catch (const DecodeError& error) {
      throw at_path(fmt::format("{}{}", from_item ? scope_.item_path : "", path.text), error);
    }
  }

  template <typename Use>
  void walk(Json at, std::span<const syntax::AstNode> steps, const Use& use) const {
    if (!at) return;
    if (steps.empty()) return use(at);
    const syntax::AstNode& step = steps.front();
    if (step.op != Op::Every) return walk(take_step(at, step), steps.subspan(1), use);
    if (at.is_object()) {
      for (const Json member : at.members()) walk(member, steps.subspan(1), use);
    } else {
      for (const Json item : at.items()) walk(item, steps.subspan(1), use);
    }
  }

  Json take_step(Json at, const syntax::AstNode& step) const {
    if (step.op == Op::Field) return at[step.text];
    const string_view wanted = step.op == Op::Match ? operand<string_view>(step, 0) : "";
    for (int64_t index = 0; const Json item : at.items()) {
      if (step.op == Op::Match ? item[step.text].text() == wanted : index++ == step.number) return item;
    }
    return {};
  }

  static int64_t calculate(Op op, int64_t left, int64_t right) {
    int64_t result = 0;
    const bool overflows = op == Op::Times   ? __builtin_mul_overflow(left, right, &result)
                           : op == Op::Minus ? __builtin_sub_overflow(left, right, &result)
                                             : __builtin_add_overflow(left, right, &result);
    if (overflows) throw DecodeError("a number is too large");
    return result;
  }

  // The least or greatest of the operands that have a value.
  optional<int64_t> extreme(const syntax::AstNode& node) const {
    optional<int64_t> best;
    for (const syntax::AstNode& each : node.operands) {
      const optional<int64_t> next = value<int64_t>(each);
      if (next && (!best || (node.op == Op::Min ? next < best : next > best))) best = next;
    }
    return best;
  }

  optional<int64_t> compute(const syntax::AstNode& node) const {
    if (node.op == Op::Literal) return node.number;
    if (node.op == Op::Min || node.op == Op::Max) return extreme(node);
    if (node.op != Op::Sum && node.op != Op::Size) {
      return calculate(node.op, operand<int64_t>(node, 0), operand<int64_t>(node, 1));
    }
    int64_t total = 0;
    visit(node.operands[0], [&](Json field) {
      total = calculate(Op::Plus, total, node.op == Op::Sum ? field.integer() : static_cast<int64_t>(field.size()));
    });
    return total;
  }

  std::strong_ordering compare(const syntax::AstNode& node) const {
    const Type type = node.operands[0].type;
    if (type == Type::Text) return operand<string_view>(node, 0) <=> operand<string_view>(node, 1);
    if (type == Type::Truth) return operand<bool>(node, 0) <=> operand<bool>(node, 1);
    return operand<int64_t>(node, 0) <=> operand<int64_t>(node, 1);
  }

  bool has(const syntax::AstNode& path) const {
    bool found = false;
    visit(path, [&](Json /*field*/) { found = true; });
    return found;
  }

  bool has_true_condition(string_view type) const {
    try {
      for (const Json condition : scope_.object["status"]["conditions"].items()) {
        if (condition["type"].text() == type && condition["status"].text() == "True") return true;
      }
      return false;
    } catch (const DecodeError& error) {
      throw at_path("status.conditions", error);
    }
  }

  bool judge(const syntax::AstNode& node) const {
    switch (node.op) {
      case Op::Not: return !operand<bool>(node, 0);
      case Op::And: return operand<bool>(node, 0) && operand<bool>(node, 1);
      case Op::Or: return operand<bool>(node, 0) || operand<bool>(node, 1);
      case Op::Equal: return std::is_eq(compare(node));
      case Op::Unequal: return std::is_neq(compare(node));
      case Op::Less: return std::is_lt(compare(node));
      case Op::AtMost: return std::is_lteq(compare(node));
      case Op::Greater: return std::is_gt(compare(node));
      case Op::AtLeast: return std::is_gteq(compare(node));
      case Op::Has: return has(node.operands[0]);
      case Op::Condition: return has_true_condition(operand<string_view>(node, 0));
      default: return node.number != 0;
    }
  }

  const Scope& scope_;
};

template <typename Value>
constexpr Type type_of = std::is_same_v<Value, bool>      ? Type::Truth
                         : std::is_same_v<Value, int64_t> ? Type::Number
                                                          : Type::Text;

}  // namespace

template <typename Value>
Expression<Value>::Expression(string_view source)
    : tree_(std::make_shared<const syntax::Tree>(syntax::parse(source, type_of<Value>))) {}

template <typename Value>
bool Expression<Value>::uses_item() const {
  return tree_ && tree_->uses_item;
}

template <typename Value>
bool Expression<Value>::uses_pod_set() const {
  return tree_ && tree_->uses_pod_set;
}

template <typename Value>
std::string Expression<Value>::describe(const Scope& scope) const {
  constexpr string_view item = "item.";
  std::string text = tree_ ? tree_->source : "";
  for (std::size_t at = text.find(item); at != std::string::npos && uses_item(); at = text.find(item, at)) {
    text.replace(at, item.size() - 1, scope.item_path);
    at += scope.item_path.size();
  }
  return text;
}

template <typename Value>
optional<Value> Expression<Value>::operator()(const Scope& scope) const {
  return tree_ ? Evaluation(scope).value<Value>(tree_->root) : std::nullopt;
}

template class Expression<int64_t>;
template class Expression<string_view>;
template class Expression<bool>;

FieldPath::FieldPath(string_view source) {
  const syntax::AstNode path = syntax::parse(source, Type::Any).root;
  from_item_ = path.op == Op::FromItem;
  for (const syntax::AstNode& step : path.operands) fields_.push_back(step.text);
  const bool in_spec = from_item_ || (path.op == Op::FromObject && fields_.size() > 1 && fields_.front() == "spec");
  if (!in_spec || source.contains('[')) throw SyntaxError("expected field names alone, such as spec.template");
}

Json FieldPath::find(const Scope& scope) const {
  Json at = from_item_ ? scope.item : scope.object;
  try {
    for (const std::string& field : fields_) at = at[field];
  } catch (const DecodeError& error) {
    throw at_path(string(scope), error);
  }
  return at;
}

std::size_t FieldPath::objects_on_the_way(Json root) const {
  std::size_t count = 0;
  while (count < fields_.size() && root[fields_[count]].is_object()) root = root[fields_[count++]];
  return count;
}

std::string FieldPath::string(const Scope& scope) const {
  std::string path(from_item_ ? scope.item_path : "");
  for (const std::string& field : fields_) path.append(path.empty() ? "" : ".").append(field);
  return path;
}

std::string FieldPath::pointer() const {
  std::string pointer;
  for (const std::string& field : fields_) pointer.append("/").append(field);
  return pointer;
}

}  // namespace berth::api
