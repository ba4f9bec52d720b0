#include "api/kinds/expression.h"

#include <catch2/catch.hpp>
#include <random>

#include "test/support/job_objects.h"

namespace berth::test::expression_test {
namespace {

using Catch::Contains;
using std::string;

template <typename Expression>
auto value_of(const string& source) {
  static JsonParser parser;
  static const Json json = parser.parse(expanded(R"({'metadata': {'labels': {'a.io/b': 'c'}},
    'spec': {'two': 2, 'huge': 4000000000000000000, 'on': true, 'word': 'x', 'nothing': null,
             'pools': [{'name': 'p', 'size': 3}, {'name': 'q', 'size': 4}, {'name': 'r'}]},
    'status': {'roles': {'a': {'up': 1}, 'b': {'up': 5}},
               'conditions': [{'type': 'Up', 'status': 'True'}, {'type': 'Done', 'status': 'False'}]}})"));
  return Expression(source)({json, *json["spec"]["pools"].items(), "spec.pools[0]", "q"});
}

TEST_CASE("an expression comes to a number") {
  const auto [source, wanted] = GENERATE(table<string, std::optional<std::int64_t>>({
      {"1 + spec.two * 3 - 2 - 1", 4},
      {"(1 + spec.two) * item.size", 9},
      {"spec.absent", std::nullopt},
      {"spec.absent.deeper + 1", 1},
      {"spec.nothing ?? spec.absent ?? 5 * 2", 10},
      {"spec.two ?? 5 * 2", 4},
      {"min(spec.absent, 7, item.size)", 3},
      {"max(spec.absent)", std::nullopt},
      {"sum(spec.pools[*].size) + sum(status.roles[*].up)", 13},
      {"size(spec.pools) + size(status.roles) + size(spec.absent)", 5},
      {"spec.pools[1].size", 4},
      {"spec.pools[9].size", std::nullopt},
      {"spec.pools[name == podSet].size + spec.pools[name == item.name].size", 7},
  }));
  CAPTURE(source);
  CHECK(value_of<api::Number>(source) == wanted);
}

TEST_CASE("an expression holds or does not") {
  const auto [source, wanted] = GENERATE(table<string, bool>({
      {"spec.on && !spec.absent", true},
      {"true || spec.on && false", true},
      {"spec.two >= 2 && spec.two <= 2 && spec.two != 3", true},
      {"spec.two < 2 || spec.two > 2", false},
      {"spec.absent == '' && spec.absent == 0 && spec.absent == false", true},
      {R"(metadata.labels['a.io/b'] == "c")", true},
      {"condition('Up') && !condition('Done') && !condition('Other')", true},
      {"has(spec.pools[name == 'r']) && !has(spec.nothing)", true},
      {"false && spec.word", false},
  }));
  CAPTURE(source);
  CHECK(value_of<api::Test>(source) == wanted);
}

TEST_CASE("a field of the wrong type is named by its whole path") {
  const auto [source, message] = GENERATE(table<string, string>({
      {"item.name + 1", "spec.pools[0].name: must be an integer"},
      {"spec.word.size", "spec.word.size: word: must be an object"},
      {"sum(spec.pools[*].name)", "spec.pools[*].name: must be an integer"},
      {"spec.huge * 3", "a number is too large"},
  }));
  CHECK_THROWS_WITH(value_of<api::Number>(source), message);
}

TEST_CASE("a mistake in an expression is explained") {
  const auto [source, message] = GENERATE(table<string, string>({
      {"", "expected a value at the end"},
      {"spec.a spec.b", "expected an operator at character 8"},
      {"spec.a + 1", "expected true or false, not a number"},
      {"spec.a > 'b'", "expected a number, not text"},
      {"spec.a == spec.b", "give one a default"},
      {"status.phase == Done", "text goes in quotes"},
      {"status.phase == 'Done", "closing quote"},
      {"all(spec.a)", "there is no function all"},
      {"has(spec.a[*])", "only in sum()"},
      {"(spec.a", "expected `)`"},
      {"spec.a > 99999999999999999999", "a smaller number"},
      {string(600, '('), "at most 500 characters"},
  }));
  CHECK_THROWS_WITH(api::Test(source), Contains(message));
}

TEST_CASE("only field names under spec make a place to write to") {
  CHECK(api::FieldPath("spec.a.b").pointer() == "/spec/a/b");
  CHECK(api::FieldPath("item").uses_item());
  CHECK_THROWS_AS(api::FieldPath(GENERATE("spec", "status.a", "spec.a[0]", "spec.a ?? spec.b", "1")), api::SyntaxError);
}

TEST_CASE("any string of tokens is refused or evaluated") {
  const std::vector<string> tokens{"spec.two", "spec.pools", "item", ".name", "[", "]", "*", "(", ")",
                                   "min(",     "sum(",       "??",   "==",    "!", "'", "1", ",", "+"};
  std::mt19937 random(1);
  int evaluated = 0;
  for (int round = 0; round < 5000; ++round) {
    string source;
    for (auto left = 1 + random() % 5; left > 0; --left) source += tokens[random() % tokens.size()];
    try {
      value_of<api::Number>(source);
      ++evaluated;
    } catch (const api::SyntaxError&) {
    } catch (const DecodeError&) {
    }
  }
  CHECK(evaluated > 100);
}

}  // namespace
}  // namespace berth::test::expression_test
