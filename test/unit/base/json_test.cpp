#include <catch2/catch.hpp>

#include "api/labels.h"
#include "base/json.h"

namespace berth::json_test {
namespace {

TEST_CASE("null and missing JSON values read as empty") {
  JsonParser parser;
  const Json value = parser.parse(R"({"null": null})")[GENERATE("null", "missing")];
  CHECK_FALSE(value);
  CHECK_FALSE(value["deeper"]["still"]);
  CHECK(value.text("fallback") == "fallback");
  CHECK(value.int32(7) == 7);
  CHECK(value.names().empty());
  CHECK(api::decode_labels(value).empty());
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

TEST_CASE("a JSON hash sees values and the order of lists, but not the order of keys") {
  const auto hash = [](const char* text) { return JsonParser().parse(text).hash(); };
  const std::size_t original = hash(R"({"a": [1, 2], "b": "c"})");
  CHECK(hash(R"({"b": "c", "absent": null, "a": [1, 2]})") == original);
  CHECK(hash(R"({"a": [2, 1], "b": "c"})") != original);
  CHECK(hash(R"({"a": "c", "b": [1, 2]})") != original);
}

}  // namespace
}  // namespace berth::json_test
