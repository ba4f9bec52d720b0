#include "simulator/input/schema.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <list>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <vector>

namespace berth::simulator {
namespace {

using nlohmann::json;

// Null for what cannot be worked out, such as a field that is missing.
using Result = const json*;

const json yes = true;
const json no = false;

Result truth(bool value) { return value ? &yes : &no; }
bool is(Result result, bool value) { return result != nullptr && *result == value; }

// Evaluates as it parses. Nothing fails, so nothing has to be skipped.
class Evaluator {
 public:
  Evaluator(const json& self, std::string_view rule) : rule_(rule), rest_(rule), variables_{{"self", &self}} {}

  Result run() {
    const Result result = either();
    skip_blanks();
    if (!rest_.empty()) give_up();
    return result;
  }

 private:
  [[noreturn]] void give_up() const { throw std::logic_error(fmt::format("cannot read `{}` of `{}`", rest_, rule_)); }
  void skip_blanks() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \n"), rest_.size())); }

  bool take(std::string_view token) {
    skip_blanks();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) give_up();
  }

  std::string_view word() {
    skip_blanks();
    const auto end = std::ranges::find_if(rest_, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; });
    const std::string_view found(rest_.begin(), end);
    if (found.empty()) give_up();
    rest_.remove_prefix(found.size());
    return found;
  }

  Result keep(json value) { return &made_.emplace_back(std::move(value)); }

  Result until(std::string_view closing) {
    const Result result = either();
    expect(closing);
    return result;
  }

  // One operand with the `decisive` value settles it, even if the other is unknown.
  Result chain(std::string_view token, bool decisive, Result (Evaluator::*operand)()) {
    Result result = (this->*operand)();
    while (take(token)) {
      const Result next = (this->*operand)();
      if (!is(result, decisive) && !is(next, !decisive)) result = next;
    }
    return result;
  }
  Result either() { return chain("||", true, &Evaluator::both); }
  Result both() { return chain("&&", false, &Evaluator::comparison); }

  Result comparison() {
    const Result left = difference();
    const auto against = [&](auto compare) {
      const Result right = difference();
      return left != nullptr && right != nullptr ? truth(compare(*left, *right)) : nullptr;
    };
    if (take("==")) return against(std::equal_to<json>());
    if (take("!=")) return against(std::not_equal_to<json>());
    if (take("<=")) return against(std::less_equal<json>());
    return take(">") ? against(std::greater<json>()) : left;
  }

  Result difference() {
    const Result left = operand();
    if (!take("-")) return left;
    const Result right = operand();
    const bool known = left != nullptr && right != nullptr && left->is_number() && right->is_number();
    return known ? keep(left->get<std::int64_t>() - right->get<std::int64_t>()) : nullptr;
  }

  Result operand() {
    if (take("!")) {
      const Result result = operand();
      return result == nullptr ? nullptr : truth(is(result, false));
    }
    Result result = primary();
    while (true) {
      if (take("[")) {
        result = item_of(result, until("]"));
      } else if (take(".")) {
        const std::string_view name = word();
        result = take("(") ? quantify(result, name) : field_of(result, name);
      } else {
        return result;
      }
    }
  }

  Result primary() {
    if (take("(")) return until(")");
    if (take("has(")) return truth(until(")") != nullptr);
    if (take("size(")) {
      const Result result = until(")");
      return result == nullptr ? nullptr : keep(result->size());
    }
    if (take("'")) {
      const std::string_view text = rest_.substr(0, rest_.find('\''));
      rest_.remove_prefix(text.size());
      expect("'");
      return keep(text);
    }
    const std::string_view name = word();
    const auto variable = std::ranges::find(variables_, name, &Variable::first);
    if (variable != variables_.end()) return variable->second;
    if (!json::accept(name)) give_up();
    return keep(json::parse(name));
  }

  static Result field_of(Result object, std::string_view name) {
    return object != nullptr && object->contains(name) ? &object->at(name) : nullptr;
  }

  static Result item_of(Result list, Result index) {
    if (list == nullptr || index == nullptr || !list->is_array() || !index->is_number()) return nullptr;
    return index->get<std::size_t>() < list->size() ? &list->at(index->get<std::size_t>()) : nullptr;
  }

  Result quantify(Result list, std::string_view macro) {
    if (macro != "all" && macro != "exists" && macro != "exists_one") give_up();
    const std::string_view name = word();
    expect(",");
    const std::string_view body = rest_;
    const auto test = [&](Result item) {
      rest_ = body;
      variables_.emplace_back(name, item);
      const Result result = until(")");
      variables_.pop_back();
      return result;
    };
    // Even an empty list has to get past the body.
    test(nullptr);
    if (list == nullptr || !list->is_array()) return nullptr;
    const bool sought = macro != "all";
    const auto found = std::ranges::count_if(*list, [&](const json& item) { return is(test(&item), sought); });
    return truth(macro == "exists_one" ? found == 1 : (found > 0) == sought);
  }

  using Variable = std::pair<std::string_view, Result>;

  std::string_view rule_;
  std::string_view rest_;
  std::vector<Variable> variables_;
  std::list<json> made_;
};

}  // namespace

bool breaks_rule(const json& self, std::string_view rule) { return is(Evaluator(self, rule).run(), false); }

}  // namespace berth::simulator
