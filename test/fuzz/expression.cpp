// Input: expressions, one a line, and as the last line the object that they read.

#include "api/kinds/expression.h"

#include <sstream>
#include <string>

#include "test/fuzz/target.h"

namespace berth::fuzz {
namespace {

// Leaves room below the language's limit for the expressions that are made from it.
constexpr std::size_t longest_wrapped = 200;

template <typename Value>
void check_as(const std::string& source, const api::Scope& scope) {
  const auto expression = unless_refused<api::SyntaxError>([&] { return api::Expression<Value>(source); });
  if (!expression) return;
  require(expression->uses_item() || expression->describe(scope) == source, "it is described as written", source);
  const auto value = unless_refused<DecodeError>([&] { return (*expression)(scope); });
  if (!value || source.size() > longest_wrapped) return;
  const api::Expression<Value> bracketed("(" + source + ")");
  require(bracketed(scope) == *value, "brackets change nothing", source);
  if constexpr (std::is_same_v<Value, bool>) {
    require(api::holds("!(" + source + ")", scope) != value->value_or(false), "! negates", source);
  } else if constexpr (std::is_same_v<Value, std::int64_t>) {
    require(api::Number("(" + source + ") ?? 7")(scope) == value->value_or(7), "?? fills in what is absent", source);
  }
}

void check_path(const std::string& source, const api::Scope& scope) {
  const auto path = unless_refused<api::SyntaxError>([&] { return api::FieldPath(source); });
  if (!path) return;
  require(api::FieldPath(path->string({.item_path = "item"})).pointer() == path->pointer(), "a path reads back",
          source);
  const auto found = unless_refused<DecodeError>([&] { return path->find(scope); });
  if (!found || source.size() > longest_wrapped) return;
  require(api::holds("has(" + source + ")", scope) == static_cast<bool>(*found), "has() finds the same", source);
}

}  // namespace

void check(std::string_view input) {
  while (input.ends_with('\n')) input.remove_suffix(1);
  const std::size_t last_line = input.rfind('\n') + 1;
  JsonParser parser;
  Json object = unless_refused<DecodeError>([&] { return parser.parse(input.substr(last_line)); }).value_or(Json{});
  if (!object.is_object()) object = {};
  const api::Scope scope{.object = object, .item = object["item"], .item_path = "spec.items[0]", .pod_set = "worker"};
  std::istringstream lines{std::string(input.substr(0, last_line))};
  for (std::string source; std::getline(lines, source);) {
    check_as<std::int64_t>(source, scope);
    check_as<std::string_view>(source, scope);
    check_as<bool>(source, scope);
    check_path(source, scope);
  }
}

}  // namespace berth::fuzz
