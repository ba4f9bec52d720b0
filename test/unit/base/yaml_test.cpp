#include "base/yaml.h"

#include <fmt/core.h>

#include <catch2/catch.hpp>
#include <random>

#include "base/yaml_field.h"

namespace berth::yaml_test {
namespace {

using Catch::Contains;
using Catch::StartsWith;
using YamlRows = std::vector<std::pair<std::string, std::string>>;

std::string times(int count, std::string_view part) {
  std::string text;
  while (count-- > 0) text += part;
  return text;
}

std::string in_brief(const YamlNode& node) {
  if (node.kind == YamlNode::Kind::Null) return "~";
  if (node.is_scalar()) return node.text;
  const bool is_map = node.kind == YamlNode::Kind::Map;
  std::string text;
  for (const YamlNode& child : node.children)
    text += (text.empty() ? "" : " ") + (is_map ? child.key + "=" : "") + in_brief(child);
  return is_map ? "{" + text + "}" : "[" + text + "]";
}

// What `read` returns, or else its remark.
std::string or_remark(const std::function<std::string()>& read) {
  try {
    return read();
  } catch (const YamlRemark& remark) {
    return fmt::format("{}: {}", remark.line, remark.text());
  }
}

std::string as_document(std::string_view text, YamlExtras extras = YamlExtras::Refuse) {
  return or_remark([&] { return in_brief(parse_yaml(text, extras)); });
}

std::string as_stream(std::string_view text) {
  return or_remark([&] {
    std::string all;
    stream_yaml(
        bytes_of(text), [&](const YamlNode& item) { all += in_brief(item) + ";"; },
        [&](const YamlNode& document) { all += in_brief(document); });
    return all;
  });
}

template <typename Unit>
std::string encoded(std::basic_string_view<Unit> units, bool big_endian) {
  std::string bytes;
  for (const Unit unit : units) {
    for (std::size_t i = 0; i < sizeof(Unit); ++i)
      bytes += static_cast<char>(unit >> (8 * (big_endian ? sizeof(Unit) - 1 - i : i)));
  }
  return bytes;
}

TEST_CASE("every kind of input reads alike") {
  const YamlRows rows{
      {"b: 1\na: [x, ~, 'null']\nc:", "{b=1 a=[x ~ null] c=~}"},
      {"\xEF\xBB\xBF---\r\na: |\r\n  x\r\n  y\r\n", "{a=x\ny\n}"},
      {"a: 1\rb: 2\r", "{a=1 b=2}"},
      {"{\n\t\"a\": 1,\n\t\"b\": \"\\u00e9\"\n}", "{a=1 b=é}"},
      {encoded<char16_t>(u"\uFEFFa: é😀\r\n", false), "{a=é😀}"},
      {encoded<char16_t>(u"\uFEFFa: é😀\r\n", true), "{a=é😀}"},
      {"a: &n 1\nb: *n\nc: &n 2\nd: *n", "{a=1 b=1 c=2 d=2}"},
      {"{<<: {a: 1, b: 1}, a: 2}", "{a=2 b=1}"},
      {"{<<: [{<<: {a: 1}}, {a: 2, b: 2}]}", "{a=1 b=2}"},
      {"a: &a {k: v}\n<<: [" + times(10'000, "*a, ") + "]", "{a={k=v} k=v}"},
      {"a: " + times(99, "[") + times(99, "]"), "{a=" + times(99, "[") + times(99, "]") + "}"},
  };
  for (const auto& [text, want] : rows) {
    CAPTURE(text.substr(0, 200));
    CHECK(as_document(text) == want);
    CHECK(as_document(text, YamlExtras::Ignore) == want);
    CHECK(as_stream(text) == want);
  }
}

std::string doubling_aliases() {
  std::string text = "a0: &a0 [ha, ha]\n";
  for (int i = 1; i < 40; ++i) text += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
  return text;
}

std::string nested_anchors(int depth, std::string_view value, bool aliased) {
  std::string text = "a: ";
  for (int i = 0; i < depth; ++i) text += fmt::format("&a{} [", i);
  text += std::string(value) + times(depth, "]");
  for (int i = 0; aliased && i < depth; ++i) text += fmt::format("\nb{0}: *a{0}", i);
  return text;
}

TEST_CASE("anchors take nothing from what a document may hold") {
  CHECK(parse_yaml(nested_anchors(30, times(3 << 20, "x"), false)).children.size() == 1);
  CHECK(parse_yaml(nested_anchors(30, times(2 << 20, "x"), true)).children.size() == 31);
  CHECK(parse_yaml(nested_anchors(24, times(20'000, "x,"), true)).children.size() == 25);
}

TEST_CASE("every kind of input has the same guards") {
  const YamlRows rows{
      {"a: 1\nb: ]", "2: is not valid YAML"},
      {"a: b\r\n c: d\r\n", "2: is not valid YAML"},
      {"a: 1\nb: &b [*b]", "2: an alias refers to the value that holds it"},
      {"a: " + times(100, "[") + times(100, "]"), "1: values are nested too deeply"},
      {times(5000, "["), "1: values are nested too deeply"},
      {"a: &a " + times(60, "[") + times(60, "]") + "\nb: " + times(60, "[") + "*a" + times(60, "]"),
       "2: values are nested too deeply"},
      {"a: &a [" + times(1000, "~,") + "]\nb: [" + times(600, "*a, ") + "]", "2: the object "},
      {"a: &a " + times(70'000, "x") + "\nb: [" + times(1000, "*a, ") + "]", "2: the object is larger than"},
      {nested_anchors(90, times(1'000'000, "x"), true), "1: aliases make the file more than 50"},
      {doubling_aliases(), "aliases"},
  };
  for (const auto& [text, want] : rows) {
    CAPTURE(text.substr(0, 200));
    for (const std::string& got : {as_document(text), as_document(text, YamlExtras::Ignore), as_stream(text)})
      CHECK_THAT(got.substr(0, 200), Contains(want));
  }
}

TEST_CASE("extras are refused, or ignored") {
  const auto [text, refused, ignored] = GENERATE(table<std::string, std::string, std::string>({
      {"z: 1\na: 1\nz: 2\na: 2", "3: z: is given twice", "{z=1 a=1}"},
      {"a: 1\n---\nb: 2", "3: the file must hold one YAML document", "{a=1}"},
      {"a: 1\n---\n]", "3: is not valid YAML", "{a=1}"},
      {"<<: {a: 1}\n<<: {b: 2}", "2: <<: is given twice", "{a=1}"},
      {"a:\n  <<:\n  - {}\n  - 1", "4: <<: must refer to a map", "{a={<<=~}}"},
      {"a: 1\n~: 2", "2: a key must be text", "{a=1 =2}"},
      {"a: 1\n[b]: 2", "2: a key must be text", "{a=1 =2}"},
  }));
  CHECK_THAT(as_document(text), StartsWith(refused));
  CHECK(as_document(text, YamlExtras::Ignore) == ignored);
}

TEST_CASE("a document may be written loosely") {
  const YamlRows rows{
      {"# caf\xE9 \x1B\x0C\na: caf\xE9", "{a=caf\xE9}"},
      {"# one\u2028two\na: \U0010FF41", "{a=\U0010FF41}"},
      {"{é: :8081, b: ::1}", "{é=:8081 b=::1}"},
      {"%OTHER x\n---\na: 1\nb", "{a=1 b=~}"},
      {R"({a: "it\'s", b: 'C:\'})", R"({a=it's b=C:\})"},
      {"a: &x.é 1\nb: [*x.é]", "{a=1 b=[1]}"},
      {encoded<char16_t>(u"a: é😀", false), "{a=é😀}"},
      {encoded<char16_t>(u"a: é😀", true), "{a=é😀}"},
      {encoded<char32_t>(U"\uFEFFa: é😀", false), "{a=é😀}"},
      {encoded<char32_t>(U"\uFEFFa: é😀", true), "{a=é😀}"},
  };
  for (const auto& [text, want] : rows) {
    CAPTURE(text);
    CHECK(as_document(text) == want);
  }
}

TEST_CASE("what yaml-cpp would not finish, or not within its memory, is refused") {
  CHECK(as_document(",") == "0: is not valid YAML");
  CHECK(as_document(times(200'001, "[")) == "0: has more than 200,000 line ends and punctuation marks");
}

TEST_CASE("a stream hands over items as they end, and limits each alone") {
  CHECK(as_stream("items: [&a {k: 1}, *a]\nkind: List\n---\n[x]") == "{k=1};{k=1};{items=[] kind=List}x;[]");
  CHECK(as_stream(R"({"a": "\ud83d\ude00"} {"b": 1})") == "{a=😀}{b=1}");
  CHECK_THAT(as_stream("a: &a 1\n---\nb: *a"), StartsWith("3: *a: the alias refers to no earlier value"));
  CHECK_THAT(as_stream("a: 1\na: 2"), Contains("Is a line of --- missing"));
  const std::string mebibyte = times(1 << 20, "x");
  CHECK(as_stream("- &a " + mebibyte + times(9, "\n- *a")).size() > 10U << 20U);
  CHECK_THAT(as_stream("- &a " + mebibyte + times(60, "\n- *a")).substr(0, 200), Contains("more than 50 times"));
  CHECK_THAT(as_stream("a: " + times(4, mebibyte)).substr(0, 200), StartsWith("1: the object is larger than 4 MiB"));
}

TEST_CASE("a damaged document is read, or refused by line") {
  const unsigned seed = GENERATE(range(0U, 1000U));
  std::mt19937 random(seed);
  constexpr std::string_view damage = "{}[],:-&*!|>'\"\\#?\n\t 0";
  std::string text = "a: &a {b: 1, c: [x, 'y']}\nd:\n  <<: *a\n  e: |\n    f\n  g:\n  - \"h\"\n";
  for (int i = 0; i < 2; ++i) text[1 + (random() % (text.size() - 1))] = damage[random() % damage.size()];
  CAPTURE(seed, text);
  const std::string read = as_document(text);
  if (read.starts_with('{')) {
    CHECK(as_document(text, YamlExtras::Ignore) == read);
  } else {
    CHECK_THAT(read, Catch::Matches("[1-9]: [^]+|0: is not valid YAML"));
  }
}

TEST_CASE("a field names its line and path, and quotes no secret") {
  YamlFile file{.root = parse_yaml("a:\n- b: hunter2\n  typo: 1\n")};
  const YamlField item = YamlField(file)["a"].items().at(0);
  const auto as_boolean = [&] { return std::to_string(*item["b"].boolean()); };
  CHECK(or_remark(as_boolean) == R"(2: a[0].b: must be true or false, not "hunter2")");
  CHECK(or_remark([&] { return item["type"]["c"].required().key(); }) == "2: a[0].type.c: is required");
  CHECK(or_remark([&] { return YamlField(file).reject_unknown_keys(), ""; }) ==
        "3: a[0].typo: unknown key; did you mean type?");
  file.is_secret = true;
  CHECK(or_remark(as_boolean) == "2: a[0].b: must be true or false");
}

}  // namespace
}  // namespace berth::yaml_test
