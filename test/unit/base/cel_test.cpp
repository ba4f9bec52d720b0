#include <array>
#include <catch2/catch.hpp>
#include <map>
#include <memory>
#include <string>
#include <thread>

#include "base/cel/program.h"
#include "test/support/cel_rows.h"

namespace berth::test::cel_test {
namespace {

using cel::Value;

class Fields final : public cel::Map {
 public:
  Fields(std::map<std::string, Value> known, std::optional<Value> otherwise)
      : known_(std::move(known)), otherwise_(std::move(otherwise)) {}

  std::optional<Value> find(const Value& key) const override {
    return contains(key) ? known_.at(*key.as<std::string>()) : otherwise_;
  }
  bool contains(const Value& key) const override {
    return key.as<std::string>() != nullptr && known_.contains(*key.as<std::string>());
  }
  cel::List keys() const override {
    cel::List names;
    for (const auto& field : known_) names.emplace_back(field.first);
    return names;
  }

 private:
  std::map<std::string, Value> known_;
  std::optional<Value> otherwise_;
};

Value fields(std::map<std::string, Value> known, std::optional<Value> otherwise = {}) {
  return std::make_shared<Fields>(std::move(known), std::move(otherwise));
}

// Any domain but `acme.io` reads as empty.
std::array<cel::Variable, 1> gpu() {
  const Value acme = fields({{"model", "a100"},
                             {"cores", 108},
                             {"memory", *Quantity::parse("80Gi")},
                             {"driver", *cel::Version::parse("1.2.3")}});
  return {{{"gpu", fields({{"acme.io", acme}}, fields({}))}}};
}

std::string times(int count, std::string_view part) {
  std::string text;
  while (count-- > 0) text += part;
  return text;
}

// Sets `x` to `start`, and then `count` times to `step`.
std::string rebinding(std::string_view start, int count, const std::string& step, std::string_view body) {
  return "cel.bind(x, " + std::string(start) + ", " + times(count, "cel.bind(x, " + step + ", ") + std::string(body) +
         times(count + 1, ")");
}

TEST_CASE("CEL's literals and operators are read by their precedence") {
  const CelRow row = GENERATE(values<CelRow>({
      {"[0x1F, 7u, .5, 2e3, null, -9223372036854775808]", "[31, 7, 0.5, 2000, null, -9223372036854775808]"},
      {R"("a'" + 'b"' + """c"d""" + r'\n')", R"(a'b"c"d\n)"},
      {R"('\x41\101\u00e9' + string(b'\303\251'))", "AAéé"},
      {"1 + // one\n 2", "3"},
      {"2 + 3 * 4 - 10 / 3 % 2", "13"},
      {"true || false && false", "true"},
      {"false ? 1 : 2 < 3 ? 4 : 5", "4"},
      {"{'b': [1, 2,], 'a': {}}.b[1]", "2"},
      {"{'x-y': 3}.`x-y`", "3"},
      {"[type(1u), type(1) == int, type(ip('::1')) == net.IP]", "[uint, true, true]"},
  }));
  CAPTURE(row.expression);
  CHECK(cel_outcome(row.expression) == row.want);
}

TEST_CASE("malformed CEL is refused by line and column") {
  const CelRow row = GENERATE(values<CelRow>({
      {"", "1:1: unexpected end"},
      {"1 +\n  * 2", "2:3: unexpected '*'"},
      {"'é' = 1", "1:5: unexpected '='"},
      {"(1", "1:3: expected ')'"},
      {"'open", "1:1: unterminated string"},
      {R"('\ud800')", "1:1: invalid escape in a string"},
      {"9223372036854775808", "1:1: number out of range: 9223372036854775808"},
      {"while", "1:1: 'while' is reserved"},
      {"has(a['b'])", "1:12: invalid argument to has()"},
      {"[].all(1, true)", "1:16: invalid argument to all()"},
      {"''.matches('[')", "1:16: invalid pattern '[': missing ]: ["},
      {"'\xff'", "the expression is not UTF-8"},
  }));
  CAPTURE(row.expression);
  CHECK(cel_outcome(row.expression) == row.want);
}

TEST_CASE("numbers compare across types, but neither mix nor overflow") {
  const CelRow row = GENERATE(values<CelRow>({
      {"[1 == 1u, 2.0 == 2, -1 < 0u, 3u >= 2.5, 1 == '1', 2.0 in [2]]", "[true, true, true, true, false, true]"},
      {"9007199254740993 == 9007199254740992u", "false"},
      {"{4: 'x'}[4u]", "x"},
      {"1 + 1.0", "no such overload: int + double"},
      {"1 < '2'", "no such overload: int < string"},
      {"4611686018427387904 * 2", "integer overflow: 4611686018427387904 * 2"},
      {"2u - 3u", "integer overflow: 2 - 3"},
      {"-9223372036854775808 % -1", "integer overflow: -9223372036854775808 % -1"},
      {"5 / 0", "division by zero"},
      {"[int(-2.9), uint('8'), double('1e2'), bool('T'), string(1e6)]", "[-2, 8, 100, true, 1e+06]"},
      {"uint(-4)", "out of range for uint: -4"},
      {"int('4x')", "invalid int: '4x'"},
  }));
  CAPTURE(row.expression);
  CHECK(cel_outcome(row.expression) == row.want);
}

TEST_CASE("an error is ignored only where another term decides") {
  const CelRow row = GENERATE(values<CelRow>({
      {"{}.a || true", "true"},
      {"{}.a && false", "false"},
      {"true || {}.a", "true"},
      {"{}.a || {}.b || false", "no such key: a"},
      {"true && 3", "expected bool, found int"},
      {"true ? 1 : {}.a", "1"},
      {"[0, 2].all(n, 4 / n == 1)", "false"},
      {"[0, 2].exists(n, 4 / n == 1)", "division by zero"},
      {"[2, 0].exists_one(n, 4 / n == 2)", "division by zero"},
      {"cel.bind(unused, {}.a, 1)", "1"},
      {"[1][1]", "index out of range: 1"},
      {"{1: 1, 1u: 2}.size()", "repeated key: 1"},
      {R"({}['a\n'])", R"(no such key: a\n)"},
      {"nobody", "no such variable: nobody"},
      {"math.abs(1)", "no such variable: math"},
      {"'a'.shout()", "no such function: shout"},
      {"'a'.contains(1)", "no such overload: string.contains(int)"},
  }));
  CAPTURE(row.expression);
  CHECK(cel_outcome(row.expression) == row.want);
}

TEST_CASE("a macro ranges over a list's items or a map's keys") {
  const CelRow row = GENERATE(values<CelRow>({
      {"[1, 2, 3].map(n, n > 1, n * n)", "[4, 9]"},
      {"{'b': 1, 'a': 2}.filter(k, true)", "[a, b]"},
      {"[[].all(n, false), [].exists(n, true), [3, 3].exists_one(n, n == 3)]", "[true, false, false]"},
      {"[5, 1].existsOne(i, n, i == n)", "true"},
      {"['p', 'q'].transformList(i, s, s + string(i))", "[p0, q1]"},
      {"{'a': 1, 'b': 2}.transformMap(k, v, v > 1, -v)", "{b: -2}"},
      {"{'a': 1}.transformMapEntry(k, v, {v: k})", "{1: a}"},
      {"[1].map(n, [2].map(n, n) + [n])", "[[2, 1]]"},
      {"'ab'.all(c, true)", "expected list, found string"},
  }));
  CAPTURE(row.expression);
  CHECK(cel_outcome(row.expression) == row.want);
}

TEST_CASE("an optional stands for what may be missing") {
  const CelRow row = GENERATE(values<CelRow>({
      {"{'a': {}}.?a.b.c.orValue('none')", "none"},
      {"[7][?1].or([7][?0]).value()", "7"},
      {"optional.of(1).orValue({}.a)", "1"},
      {"{'a': 2}.?a.optMap(n, n + 1).optFlatMap(n, [n][?0]).value()", "3"},
      {"[?optional.ofNonZeroValue(''), ?optional.ofNonZeroValue('x'), {?'k': optional.none()}]", "[x, {}]"},
      {"[[].first(), [1, 2].last()].unwrapOpt()", "[2]"},
      {"optional.none().value()", "value() of an empty optional"},
  }));
  CAPTURE(row.expression);
  CHECK(cel_outcome(row.expression) == row.want);
}

TEST_CASE("a host's map decides what is found and what is in it") {
  const CelRow row = GENERATE(values<CelRow>({
      {"gpu['acme.io'].model == 'a100' && gpu['acme.io'].cores > 100", "true"},
      {"[size(gpu['other.io']), 'other.io' in gpu, has(gpu['other.io'].model)]", "[0, false, false]"},
      {"gpu['other.io'].model", "no such key: model"},
      {"gpu.map(domain, domain)", "[acme.io]"},
      {"gpu == {'other.io': {}} || {'other.io': {}} == gpu", "false"},
      {"[1].map(gpu, size(.gpu) + gpu)", "[2]"},
      {"gpu['acme.io'].memory == quantity('81920Mi')", "true"},
      {"gpu['acme.io'].memory > quantity('1')", "no such overload: kubernetes.Quantity > kubernetes.Quantity"},
      {"gpu['acme.io'].driver == '1.2.3'", "no such overload: kubernetes.Semver == string"},
      {"gpu['acme.io'].driver != '1.2.3'", "true"},
  }));
  CAPTURE(row.expression);
  CHECK(cel_outcome(row.expression, gpu()) == row.want);
}

TEST_CASE("the length and depth of CEL are bounded") {
  const CelRow row = GENERATE(values<CelRow>({
      {times(10'239, " ") + "1", "1"},
      {times(10'240, " ") + "1", "the expression is longer than 10240 bytes"},
      {times(249, "(") + "1" + times(249, ")"), "1"},
      {times(9000, "["), "1:251: nested more than 250 deep"},
      {"1" + times(249, "+1"), "250"},
      {"1" + times(4000, "+1"), "1:501: nested more than 250 deep"},
      {"x" + times(4000, ".y"), "1:502: nested more than 250 deep"},
      {times(9001, "!") + "true", "false"},
      {times(1000, "false || ") + "true", "true"},
      {rebinding("0", 3, times(100, "[") + "x" + times(100, "]"), "x"), "a value is nested more than 250 deep"},
  }));
  CAPTURE(row.expression);
  CHECK(cel_outcome(row.expression) == row.want);
}

TEST_CASE("costly CEL is stopped, even where an error would be ignored") {
  const std::string expression = GENERATE(values<std::string>({
      "lists.range(9223372036854775807)",
      "lists.range(1990000).all(n, true)",
      rebinding("'text'", 60, "x + x", "x"),
      rebinding("[0]", 60, "x + x", "x"),
      rebinding("'ab'", 8, "x.replace('', x)", "x"),
      rebinding("'a'", 18, "x + x", "x.contains(x)"),
      rebinding("'a'", 18, "x + x", "x.matches('a{900}b')"),
      rebinding("[0]", 60, "[x, x]", "size(lists.range(1990000)) > 0 && x == x"),
  }));
  CAPTURE(expression);
  CHECK(cel_outcome(expression + " || true") == "the evaluation exceeds its cost limit of 2000000");
}

TEST_CASE("the literal patterns of an expression share one bound") {
  CHECK_THAT(cel_outcome(times(200, "''.matches('a{999}') || ") + "true"),
             Catch::EndsWith("the patterns are too large"));
}

TEST_CASE("threads can share a program") {
  const auto program = cel::Program::compile("gpu['acme.io'].model.find('[0-9]+')").value();
  const auto variables = gpu();
  std::array<std::string, 2> found;
  {
    const auto run = [&](std::size_t i) { found.at(i) = *program.evaluate(variables).value().as<std::string>(); };
    const std::jthread first(run, 0);
    const std::jthread second(run, 1);
  }
  CHECK(found == std::array<std::string, 2>{"100", "100"});
}

}  // namespace
}  // namespace berth::test::cel_test
