#include <catch2/catch.hpp>
#include <string>

#include "api/labels.h"
#include "api/meta.h"

namespace berth::api::labels_test {
namespace {

struct Spelling {
  const char* text;
  const char* want;
};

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

}  // namespace
}  // namespace berth::api::labels_test
