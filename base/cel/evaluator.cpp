#include "base/cel/evaluator.h"

#include <array>
#include <utility>
#include <vector>

#include "base/cel/common.h"
#include "base/cel/functions.h"
#include "base/cel/syntax.h"

namespace berth::cel {
namespace {

// An error stays as it is.
Value expect_kind(Kind kind, Value value) {
  if (value.kind() == kind || failed(value)) return value;
  return error("expected {}, found {}", type_name(kind), type_name(value.kind()));
}

// `container[key]`. Where the entry `may_lack`, the result is an optional.
Value entry_of(const Value& container, const Value& key, bool may_lack, Budget& budget) {
  if (container.kind() == Kind::Optional)
    return container.content() == nullptr ? container : entry_of(*container.content(), key, true, budget);
  std::optional<Value> found;
  if (const auto* map = container.as<Map>()) {
    found = look_up(*map, key, budget);
    if (!found && !may_lack) return error("no such key: {}", describe(key));
  } else if (const auto* items = container.as<List>()) {
    const auto index = whole_number(key);
    if (!index) return error("invalid list index: {}", describe(key));
    if (*index >= 0 && *index < std::ssize(*items)) found = (*items)[static_cast<std::size_t>(*index)];
    if (!found && !may_lack) return error("index out of range: {}", describe(key));
  } else if (!may_lack) {
    return error("no such key: {} (in a value of type {})", describe(key), type_name(container.kind()));
  }
  if (!may_lack) return *std::move(found);
  return found ? Value::some(*std::move(found)) : Value::none();
}

// Joins the terms of `&&`, `||`, `all` or `exists`. One decisive term settles the result, whatever errors came before.
class Junction {
 public:
  explicit Junction(bool decisive) : decisive_(decisive), result_(!decisive) {}

  // False once settled.
  bool add(const Value& term) {
    const bool settles = is(term, decisive_);
    if (settles || !failed(result_)) result_ = expect_kind(Kind::Bool, term);
    return !settles;
  }
  const Value& result() const { return result_; }

 private:
  bool decisive_;
  Value result_;
};

class Evaluator {
 public:
  Evaluator(std::span<const Variable> globals, Budget& budget) : globals_(globals), budget_(budget) {}

  Value evaluate(const Node& node) {
    if (!budget_.spend(1)) return {Kind::Error, ""};
    Value value = dispatch(node);
    if (value.depth() > deepest_nesting) return error("a value is nested more than {} deep", deepest_nesting);
    return value;
  }

 private:
  Value evaluate_as(Kind kind, const Node& node) { return expect_kind(kind, evaluate(node)); }

  Value dispatch(const Node& node) {
    switch (node.form) {
      case Form::Literal: return node.literal;
      case Form::Variable: return variable(node.name);
      case Form::Call: return call(node);
      case Form::Index:
      case Form::OptionalIndex:
      case Form::Has: return index(node);
      case Form::List:
      case Form::Map: return aggregate(node);
      case Form::And:
      case Form::Or: return logic(node);
      case Form::Choice: return choice(node);
      case Form::OrOptional:
      case Form::OrValue: return fall_back(node);
      case Form::Bind: return with(node, evaluate(node.operands[0]));
      case Form::OptMap:
      case Form::OptFlatMap: return map_optional(node);
      case Form::All:
      case Form::Exists: return quantify(node);
      case Form::ExistsOne:
      case Form::Filter:
      case Form::SortBy:
      case Form::ToList:
      case Form::ToMap:
      case Form::ToEntries: return comprehend(node);
    }
    std::unreachable();
  }

  Value variable(std::string_view name) {
    budget_.spend(locals_.size() / 8);
    for (auto local = locals_.rbegin(); local != locals_.rend(); ++local) {
      if (local->name == name) return local->value;
    }
    if (name.starts_with('.')) name.remove_prefix(1);
    for (const Variable& global : globals_) {
      if (global.name == name) return global.value;
    }
    if (kind_named(name)) return {Kind::Type, std::string(name)};
    return error("no such variable: {}", excerpt(name));
  }

  Value call(const Node& node) {
    std::array<Value, most_arguments> arguments;
    const std::size_t count = node.operands.size();
    if (count > most_arguments) return error("too many arguments to {}()", excerpt(node.name));
    for (std::size_t i = 0; i < count; ++i) {
      arguments[i] = evaluate(node.operands[i]);
      if (failed(arguments[i])) return arguments[i];
    }
    return apply_overload(node.overloads, {node.name, {arguments.data(), count}, budget_, node.pattern.get()});
  }

  Value index(const Node& node) {
    Value container = evaluate(node.operands[0]);
    if (failed(container)) return container;
    Value key = evaluate(node.operands[1]);
    if (failed(key)) return key;
    Value entry = entry_of(container, key, node.form != Form::Index, budget_);
    return node.form == Form::Has && !failed(entry) ? Value(entry.content() != nullptr) : entry;
  }

  Value aggregate(const Node& node) {
    List items;
    for (const Node& operand : node.operands) {
      Value item = operand.is_optional_entry ? evaluate_as(Kind::Optional, operand) : evaluate(operand);
      if (failed(item)) return item;
      if (!operand.is_optional_entry) {
        items.push_back(std::move(item));
      } else if (item.content() != nullptr) {
        items.push_back(*item.content());
      } else if (node.form == Form::Map) {
        items.pop_back();
      }
    }
    budget_.spend_on_new_values(1);
    if (node.form == Form::List) return items;
    Entries entries;
    for (std::size_t i = 0; i < items.size(); i += 2) entries.emplace_back(items[i], items[i + 1]);
    return make_map(std::move(entries), budget_);
  }

  Value logic(const Node& node) {
    Junction junction(node.form == Form::Or);
    for (const Node& operand : node.operands) {
      if (!junction.add(evaluate(operand))) break;
    }
    return junction.result();
  }

  Value choice(const Node& node) {
    Value condition = evaluate_as(Kind::Bool, node.operands[0]);
    return failed(condition) ? condition : evaluate(node.operands[is(condition, true) ? 1 : 2]);
  }

  Value fall_back(const Node& node) {
    Value optional = evaluate_as(Kind::Optional, node.operands[0]);
    if (failed(optional)) return optional;
    if (node.form == Form::OrValue)
      return optional.content() != nullptr ? *optional.content() : evaluate(node.operands[1]);
    return optional.content() != nullptr ? optional : evaluate_as(Kind::Optional, node.operands[1]);
  }

  // Evaluates a macro's body with its one variable set.
  Value with(const Node& node, const Value& value) {
    locals_.push_back({node.declared[0], value});
    Value result = evaluate(node.operands[1]);
    locals_.pop_back();
    return result;
  }

  Value map_optional(const Node& node) {
    Value optional = evaluate_as(Kind::Optional, node.operands[0]);
    if (optional.content() == nullptr) return optional;
    Value result = with(node, *optional.content());
    if (node.form == Form::OptFlatMap) return expect_kind(Kind::Optional, std::move(result));
    return failed(result) ? result : Value::some(std::move(result));
  }

  // Sets the macro's variables for each item of `range`, and calls `visit` with the first of them until that returns
  // false. Returns an error if `range` is no list or map.
  template <typename Visit>
  Value for_each(const Node& node, const Value& range, Visit visit) {
    const auto* map = range.as<Map>();
    if (map == nullptr && range.kind() != Kind::List) return expect_kind(Kind::List, range);
    const List keys = map != nullptr ? keys_of(*map, budget_) : List();
    const List& items = map != nullptr ? keys : *range.as<List>();
    const bool paired = node.declared.size() == 2;
    const std::size_t outer = locals_.size();
    bool going = true;
    for (std::size_t i = 0; going && i < items.size() && budget_.spend(1); ++i) {
      const Value first = paired && map == nullptr ? Value(static_cast<std::int64_t>(i)) : items[i];
      locals_.push_back({node.declared[0], first});
      if (paired)
        locals_.push_back(
            {node.declared[1], map != nullptr ? look_up(*map, first, budget_).value_or(Value()) : items[i]});
      going = visit(first);
      locals_.resize(outer);
    }
    return {};
  }

  Value quantify(const Node& node) {
    Junction junction(node.form == Form::Exists);
    Value problem = for_each(node, evaluate(node.operands[0]),
                             [&](const Value& /*item*/) { return junction.add(evaluate(node.operands[1])); });
    return failed(problem) ? problem : junction.result();
  }

  // The macros that visit every item, and so fail on any error.
  Value comprehend(const Node& node) {
    const bool transforms = node.form != Form::Filter && node.form != Form::ExistsOne;
    const bool filters = !transforms || node.operands.size() == 3;
    Entries results;
    Value latest;
    Value problem = for_each(node, evaluate(node.operands[0]), [&](const Value& item) {
      latest = filters ? evaluate_as(Kind::Bool, node.operands[1]) : Value(true);
      if (!is(latest, true)) return !failed(latest);
      latest = transforms ? evaluate(node.operands.back()) : item;
      results.emplace_back(item, latest);
      return budget_.spend(1) && !failed(latest);
    });
    if (failed(problem)) return problem;
    return failed(latest) ? latest : gather(node.form, std::move(results));
  }

  // `results` pairs each item that passed the filter with its transform.
  Value gather(Form form, Entries results) {
    if (form == Form::ExistsOne) return results.size() == 1;
    if (form == Form::SortBy) return sorted_by(std::move(results), budget_);
    if (form == Form::ToMap) return make_map(std::move(results), budget_);
    if (form == Form::ToEntries) return merge(results);
    List items;
    for (auto& result : results) items.push_back(std::move(result.second));
    return items;
  }

  Value merge(const Entries& results) {
    Entries entries;
    for (const auto& result : results) {
      const auto* map = result.second.as<Map>();
      if (map == nullptr) return expect_kind(Kind::Map, result.second);
      for (const Value& key : keys_of(*map, budget_))
        entries.emplace_back(key, look_up(*map, key, budget_).value_or(Value()));
      if (budget_.exhausted()) return {};
    }
    return make_map(std::move(entries), budget_);
  }

  std::span<const Variable> globals_;
  std::vector<Variable> locals_;
  Budget& budget_;
};

}  // namespace

Value evaluate_tree(const Node& root, std::span<const Variable> variables, Budget& budget) {
  return Evaluator(variables, budget).evaluate(root);
}

}  // namespace berth::cel
