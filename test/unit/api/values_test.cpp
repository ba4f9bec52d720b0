// The formats that every object is made of: quantities, selectors, times and JSON.

#include <catch2/catch.hpp>
#include <random>
#include <string>

#include "api/kueue/conditions.h"
#include "api/labels.h"
#include "api/meta.h"
#include "api/resources.h"
#include "base/json.h"
#include "base/quantity.h"
#include "base/time.h"

namespace berth::api {
namespace {

using Suffixes = Quantity::Suffixes;

constexpr const char* largest = "9223372036854775807";

Quantity quantity(std::string_view text) { return Quantity::parse(text).value(); }

struct Spelling {
  const char* text;
  const char* want;
};

TEST_CASE("a quantity is parsed exactly") {
  const Spelling row = GENERATE(values<Spelling>({
      {"1.5", "1500m"},
      {".5", "500m"},
      {"5.", "5"},
      {"+1", "1"},
      {"-0.25", "-250m"},
      {"0.5Ki", "512"},
      {"1.5Gi", "1610612736"},
      {"1000M", "1G"},
      {"Gi", "0"},
      {"1E", "1E"},
      {"1E3", "1k"},
      {"12e+6", "12M"},
      {"15e-1", "1500m"},
      {"9007199254740993", "9007199254740993"},
      {"0.0000000001", "1n"},
      {"-1.0000000001", "-1000000001n"},
      {"1e-2000000000", "1n"},
      {"0e2000000000", "0"},
      {"0.000000000000000000867361737988403547205962240695953369140625Ei", "1"},
      {"9223372036854775806", "9223372036854775806"},
      {"9223372036854775808", largest},
      {"9223372036854775807.5", largest},
      {"8Ei", largest},
      {"1e2000000000", largest},
      {"-9Ei", "-9223372036854775807"},
  }));
  CAPTURE(row.text);
  CHECK(quantity(row.text).format() == row.want);
}

TEST_CASE("a malformed quantity is refused") {
  const char* text =
      GENERATE("", "1K", "1ki", "1 Gi", " 1", "1e3m", "1e", "1e+-3", "1.2.3", "--1", "1GiB", "0x10", "NaN");
  CAPTURE(text);
  CHECK_FALSE(Quantity::parse(text));
}

TEST_CASE("an amount rounds up, and prints in its resource's customary suffixes") {
  struct Row {
    const char* resource;
    const char* text;
    Amount amount;
    const char* printed;
  };
  const Row row = GENERATE(values<Row>({
      {"cpu", "1.5", 1500, "1500m"},
      {"cpu", "100n", 1, "1m"},
      {"cpu", "9223372036854776", uncountable, "9223372036854775807m"},
      {"memory", "1024Mi", 1 << 30, "1Gi"},
      {"memory", "1500", 1500, "1500"},
      {"memory", "100m", 1, "1"},
      {"memory", "9Ei", uncountable, largest},
      {"hugepages-2Mi", "4Mi", 4 << 20, "4Mi"},
      {"example.com/gpu", "1Ki", 1024, "1024"},
  }));
  CAPTURE(row.resource, row.text);
  CHECK(to_amount(row.resource, quantity(row.text)) == row.amount);
  CHECK(format_amount(row.resource, row.amount) == row.printed);
}

TEST_CASE("arithmetic on quantities is exact, and saturates") {
  struct Row {
    const char* left;
    const char* right;
    const char* sum;
    const char* product;
  };
  const Row row = GENERATE(values<Row>({
      {"0.1", "0.2", "300m", "20m"},
      {"-3", "1.5", "-1500m", "-4500m"},
      {"1n", "1n", "2n", "1n"},
      {"9223372036854775806", "1", largest, "9223372036854775806"},
      {largest, largest, largest, largest},
      {largest, "500m", largest, "4611686018427387903500m"},
      {"8Ei", "-8Ei", "0", "-9223372036854775807"},
      {"-8Ei", "-8Ei", "-9223372036854775807", largest},
      {"4Gi", "4Gi", "8589934592", largest},
  }));
  CAPTURE(row.left, row.right);
  CHECK((quantity(row.left) + quantity(row.right)).format() == row.sum);
  CHECK((quantity(row.left) * quantity(row.right)).format() == row.product);
  CHECK((quantity(row.right) * quantity(row.left)).format() == row.product);
}

// Of every magnitude, and often a round number.
std::int64_t any_integer(std::mt19937_64& random) {
  const auto value = static_cast<std::int64_t>((random() >> 1U) >> (random() % 63) >> 10U << (random() % 11));
  return random() % 2 == 0 ? value : -value;
}

TEST_CASE("any quantity is parsed as it was printed, and agrees with wider integers") {
  const unsigned seed = GENERATE(range(0U, 500U));
  CAPTURE(seed);
  std::mt19937_64 random(seed);
  const Total left = any_integer(random);
  const Total right = any_integer(random);
  const Quantity whole = Quantity::from_units(left);
  for (const Quantity value : {whole, Quantity::from_millis(right), whole * quantity("1n")}) {
    CHECK(Quantity::parse(value.format(Suffixes::Decimal)) == value);
    CHECK(Quantity::parse(value.format(Suffixes::Binary)) == value);
  }
  CHECK((whole + Quantity::from_units(right)).units() == saturate(left + right));
  CHECK((whole * Quantity::from_units(right)).units() == saturate(left * right));
}

TEST_CASE("a label selector matches when all its requirements do") {
  struct Row {
    const char* selector;
    bool matches;
  };
  const Row row = GENERATE(values<Row>({
      {"{}", true},
      {R"({"matchLabels": {"team": "a", "blank": ""}})", true},
      {R"({"matchLabels": {"team": "b"}})", false},
      {R"({"matchLabels": {"absent": ""}})", false},
      {R"({"matchExpressions": [{"key": "team", "operator": "In", "values": ["b", "a"]}]})", true},
      {R"({"matchExpressions": [{"key": "team", "operator": "NotIn", "values": ["a"]}]})", false},
      {R"({"matchExpressions": [{"key": "absent", "operator": "NotIn", "values": ["a"]}]})", true},
      {R"({"matchExpressions": [{"key": "blank", "operator": "Exists"}]})", true},
      {R"({"matchExpressions": [{"key": "blank", "operator": "DoesNotExist"}]})", false},
      {R"({"matchLabels": {"team": "a"}, "matchExpressions": [{"key": "absent", "operator": "Exists"}]})", false},
  }));
  CAPTURE(row.selector);
  JsonParser parser;
  CHECK(decode_selector(parser.parse(row.selector)).value().matches({{"team", "a"}, {"blank", ""}}) == row.matches);
}

TEST_CASE("an absent selector is not an empty one") { CHECK_FALSE(decode_selector(Json{})); }

TEST_CASE("a malformed selector is refused by field") {
  const Spelling row = GENERATE(values<Spelling>({
      {R"({"key": "a", "operator": "Equals"})", "operator: is not a selector operator"},
      {R"({"key": "a", "operator": "In"})", "values: must not be empty for In and NotIn"},
      {R"({"key": "a", "operator": "Exists", "values": ["b"]})", "values: must be empty for Exists and DoesNotExist"},
      {R"({"key": "a", "operator": "Gt", "values": ["b"]})", "values: must be one integer for Gt and Lt"},
      {R"({"key": "a", "operator": "Gt", "values": ["+-1"]})", "values: must be one integer for Gt and Lt"},
      {R"({"key": "a", "operator": "Gt", "values": ["1"]})", "operator: is not a label selector operator"},
  }));
  JsonParser parser;
  const Json selector = parser.parse(std::string(R"({"matchExpressions": [)") + row.text + "]}");
  CHECK_THROWS_WITH(decode_selector(selector), row.want);
}

TEST_CASE("Gt and Lt compare integers, and match nothing else") {
  const Requirement above{"cores", Requirement::Operator::Gt, {"9"}};
  const Requirement below{"cores", Requirement::Operator::Lt, {"9"}};
  CHECK(above.matches({{"cores", "10"}}));
  CHECK(below.matches({{"cores", "8"}}));
  for (const Labels& labels : {Labels{{"cores", "9"}}, Labels{{"cores", "many"}}, Labels{}}) {
    CHECK_FALSE(above.matches(labels));
    CHECK_FALSE(below.matches(labels));
  }
}

TEST_CASE("names have Kubernetes' syntax") {
  struct Row {
    std::string text;
    bool dns_label;
    bool subdomain;
    bool qualified;
    bool label_value;
  };
  const Row row = GENERATE(values<Row>({
      {"a-1", true, true, true, true},
      {"", false, false, false, true},
      {"a.b", false, true, true, true},
      {"a..b", false, false, true, true},
      {"A_b", false, false, true, true},
      {"a-", false, false, false, false},
      {"example.com/GPU", false, false, true, false},
      {"Example.com/gpu", false, false, false, false},
      {"a/b/c", false, false, false, false},
      {std::string(63, 'a'), true, true, true, true},
      {std::string(64, 'a'), false, true, false, false},
      {std::string(254, 'a'), false, false, false, false},
  }));
  CAPTURE(row.text);
  CHECK(is_dns_label(row.text) == row.dns_label);
  CHECK(is_dns_subdomain(row.text) == row.subdomain);
  CHECK(is_qualified_name(row.text) == row.qualified);
  CHECK(is_label_value(row.text) == row.label_value);
}

TEST_CASE("a time is read in any zone and written in UTC") {
  const Spelling row = GENERATE(values<Spelling>({
      {"2024-02-29T23:59:59Z", "2024-02-29T23:59:59.000000Z"},
      {"2024-01-01T00:30:00+01:00", "2023-12-31T23:30:00.000000Z"},
      {"2024-01-01T00:00:00.5-05:30", "2024-01-01T05:30:00.500000Z"},
      {"2024-01-01T00:00:00.123456789Z", "2024-01-01T00:00:00.123456Z"},
      {"1969-12-31T23:59:59.25Z", "1969-12-31T23:59:59.250000Z"},
      {"0001-01-01T00:00:00Z", "0001-01-01T00:00:00.000000Z"},
  }));
  CAPTURE(row.text);
  const Time time = parse_time(row.text).value();
  CHECK(format_micro_time(time) == row.want);
  CHECK(format_time(time) == std::string(row.want).substr(0, 19) + "Z");
}

TEST_CASE("a malformed time is refused") {
  const char* text = GENERATE("", "2024-01-01", "2023-02-29T00:00:00Z", "2024-01-01T24:00:00Z", "2024-01-01T00:00:00",
                              "2024-01-01T00:00:00.Z", "2024-01-01 00:00:00Z", "2024-01-01T00:00:00+0100");
  CAPTURE(text);
  CHECK_FALSE(parse_time(text));
}

TEST_CASE("a duration has Go's syntax") {
  const Spelling row = GENERATE(values<Spelling>({
      {"0", "0s"},
      {"90s", "1m30s"},
      {"1.5h", "1h30m"},
      {"-.5s", "-500ms"},
      {"1h1m1s1ms1µs", "1h1m1s1ms1us"},
      {"1ns", "1us"},
      {"2562047h", "2562047h"},
  }));
  CAPTURE(row.text);
  CHECK(format_duration(parse_duration(row.text).value()) == row.want);
  CHECK(parse_duration(row.want) == parse_duration(row.text));
}

TEST_CASE("a malformed duration is refused") {
  const char* text = GENERATE("", "-", "60", "s", "1d", "1 s", "1h-1m", "2562048h", "999999999999999999999999s");
  CAPTURE(text);
  CHECK_FALSE(parse_duration(text));
}

TEST_CASE("null and missing JSON values read as empty") {
  JsonParser parser;
  const Json value = parser.parse(R"({"null": null})")[GENERATE("null", "missing")];
  CHECK_FALSE(value);
  CHECK_FALSE(value["deeper"]["still"]);
  CHECK(value.text("fallback") == "fallback");
  CHECK(value.int32(7) == 7);
  CHECK(value.names().empty());
  CHECK(decode_labels(value).empty());
  CHECK_FALSE(value.optional_int32());
  CHECK_FALSE(value.time());
}

TEST_CASE("a JSON value of the wrong type is refused by field") {
  JsonParser parser;
  const Json json = parser.parse(R"({"text": "a", "big": 2147483648, "half": 0.5, "list": [1]})");
  CHECK_THROWS_WITH(json["text"]["field"], "text: must be an object");
  CHECK_THROWS_WITH(json["text"].items(), "text: must be a list");
  CHECK_THROWS_WITH(json["text"].boolean(), "text: must be true or false");
  CHECK_THROWS_WITH(json["text"].time(), "text: must be an RFC 3339 time");
  CHECK_THROWS_WITH(json["big"].int32(), "big: must fit in 32 bits");
  CHECK_THROWS_WITH(json["half"].integer(), "half: must be an integer");
  CHECK_THROWS_WITH(json["list"].names(), "list: must be a string");
  CHECK_THROWS_WITH(json["list"].quantity(), Catch::StartsWith("list: must be a quantity"));
}

TEST_CASE("what is not JSON is refused") {
  const char* text = GENERATE("", "{", "404 page not found", "{} {}", "\"\xFF\"");
  CAPTURE(text);
  CHECK_THROWS_AS(JsonParser().parse(text), DecodeError);
}

TEST_CASE("a quantity may be a JSON number") {
  const Spelling row = GENERATE(values<Spelling>({
      {"2", "2"},
      {"1.5", "1500m"},
      {"0.1", "100m"},
      {"0.07", "70m"},
      {"1e3", "1k"},
      {"18446744073709551615", largest},
  }));
  CAPTURE(row.text);
  CHECK(JsonParser().parse(row.text).quantity().format() == row.want);
}

TEST_CASE("a JSON hash sees values and the order of lists, but not the order of keys") {
  const auto hash = [](const char* text) { return JsonParser().parse(text).hash(); };
  const std::size_t original = hash(R"({"a": [1, 2], "b": "c"})");
  CHECK(hash(R"({"b": "c", "absent": null, "a": [1, 2]})") == original);
  CHECK(hash(R"({"a": [2, 1], "b": "c"})") != original);
  CHECK(hash(R"({"a": "c", "b": [1, 2]})") != original);
}

TEST_CASE("a name cannot change the meaning of a path") {
  constexpr Kind jobs{"batch/v1", "Job", "jobs"};
  CHECK(Namespace::kind.path({.name = "a"}) == "/api/v1/namespaces/a");
  CHECK(jobs.path({"a", "b/c?d é"}, "status") == "/apis/batch/v1/namespaces/a/jobs/b%2Fc%3Fd%20%C3%A9/status");
}

TEST_CASE("text is cut between characters") {
  CHECK(truncate_utf8("a€b", 3) == "a");
  CHECK(truncate_utf8("a€b", 4) == "a€");
  CHECK(truncate_utf8("a€b", 5) == "a€b");
}

TEST_CASE("a name's text lives as long as its last user") {
  const std::size_t before = Name::interned();
  std::optional<Name> first = "seen nowhere else";
  std::optional<Name> second = "seen nowhere else";
  CHECK(first == second);
  first.reset();
  CHECK(Name::interned() == before + 1);
  second.reset();
  CHECK(Name::interned() == before);
}

}  // namespace
}  // namespace berth::api
