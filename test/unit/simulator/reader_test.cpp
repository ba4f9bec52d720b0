#include "simulator/input/reader.h"

#include <fmt/core.h>

#include <catch2/catch.hpp>

namespace berth::simulator::reader_test {
namespace {

std::string objects_in(std::string_view text) {
  std::string all;
  for (const Manifest& manifest : read_text(text, "in.yaml")) all += manifest.json;
  return all;
}

TEST_CASE("files as people save them hold the same objects") {
  const std::string a = R"({"apiVersion":"v1","kind":"Node","metadata":{"name":"a"}})";
  const std::string b = R"({"apiVersion":"v1","kind":"Node","metadata":{"name":"b"}})";
  const std::string head = "apiVersion: v1\nkind: Node\n";
  const std::string yaml = head + "metadata: {name: a}\n---\n" + head + "metadata:\n  name: b\n";
  const std::vector<std::pair<const char*, std::string>> rows{
      {"documents", yaml},
      {"empty documents and comments", "# ours\n---\n---\n" + yaml + "---\n# end\n"},
      {"byte order marks and CRLF", "\xEF\xBB\xBF" + a + "\r\n---\r\n\xEF\xBB\xBF# b\r\n" + b + "\r\n"},
      {"JSON values in a row", a + "\n" + b},
      {"a JSON array", "[" + a + ",\t" + b + "]"},
      {"a List with its kind last", "apiVersion: v1\nitems:\n- " + a + "\n- " + b + "\nkind: List\n"},
      {"a List in a List", R"({"kind":"List","items":[{"kind":"List","items":[)" + a + "]}," + b + "]}"},
      {"flow YAML", "{kind: Node, apiVersion: v1, metadata: {name: a}, spec: ~}\n---\n" + b},
      {"anchors and merges", "kind: List\nitems:\n- &a " + a + "\n- {metadata: {name: b}, <<: [*a]}\n"},
      {"a long comment", "#" + std::string(65'534, '-') + "\xEF\xBB\xBF\n" + yaml},
  };
  for (const auto& [name, text] : rows) {
    CAPTURE(name);
    CHECK(objects_in(text) == a + b);
  }
}

TEST_CASE("a bare scalar is what its field needs") {
  const auto [written, read] = GENERATE(table<std::string, std::string>({
      {"{count: 8, mode: 0644, open: yes}", R"({"count":8,"mode":420,"open":true})"},
      {"{count: '8', other: !!str 8}", R"({"count":"8","other":"8"})"},
      {"{limits: {cpu: 0.5, gpu: 8}}", R"({"limits":{"cpu":"0.5","gpu":"8"}})"},
      {"{labels: {a: 1.10, b: true, c: }}", R"({"labels":{"a":"1.10","b":"true","c":""}})"},
      {"{name: 007, value: no}", R"({"name":"007","value":"no"})"},
      {"{nominalQuota: 99999999999999999999}", R"({"nominalQuota":"99999999999999999999"})"},
      {R"({text: "\e\"\\"})", R"({"text":"\u001b\"\\"})"},
  }));
  CHECK(objects_in("apiVersion: v1\nkind: A\nspec: " + written) ==
        R"({"apiVersion":"v1","kind":"A","spec":)" + read + "}");
}

TEST_CASE("items are objects of their own only in a List") {
  CHECK(read_text("{apiVersion: v1, items: [1, {a: b}], kind: Basket}", "in").size() == 1);
  CHECK(read_text("{apiVersion: v1, items: [{}], kind: NodeList}", "in").at(0).kind.str() == "Node");
}

std::string laughs() {
  std::string text = "a0: &a0 [ha, ha]\n";
  for (int i = 1; i < 40; ++i) text += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
  return text;
}

TEST_CASE("what cannot be read is refused by line") {
  const std::vector<std::pair<std::string, std::string>> rows{
      {"a: b\n c: d\n", "in.yaml:2: is not valid YAML"},
      {"a: b\nc: \xFF\n", "in.yaml:2: is not valid YAML"},
      {"kind: A\napiVersion: v1\nkind: B\n", "in.yaml:3: kind: is given twice"},
      {"\n\napiVersion: v1\n", "in.yaml:3: object: kind: is required"},
      {"hello\n", "in.yaml:1: a document must be an object"},
      {"kind: List\nitems:\n- 7\n", "in.yaml:3: items: each must be an object"},
      {"a: &a [*a]\n", "in.yaml:1: an alias refers to the value that holds it"},
      {"a: *b\n", "in.yaml:1: *b: the alias refers to no earlier value"},
      {"a: {<<: 1}\n", "in.yaml:1: <<: must refer to a map"},
      {R"({"a":")" + std::string(5000, 'x') + "\",\n\n}", "in.yaml:3: is not valid JSON"},
      {std::string(100'000, '['), "nested too deeply"},
      {laughs(), "aliases"},
  };
  for (const auto& [text, error] : rows) CHECK_THROWS_WITH(objects_in(text), Catch::Contains(error));
}

TEST_CASE("a problem is traced to its field") {
  const Manifest manifest = read_text(R"(apiVersion: v1
kind: Pod
metadata:
  name: p
  labels:
    a.dev/b: c
spec:
  containers:
  - limits: {cpu: 1}
  - limits: {cpu: lots}
)",
                                      "in")
                                .at(0);
  const auto [problem, located] = GENERATE(table<std::string, std::string>({
      {"metadata.labels[a.dev/b]: is bad", "in:6: Pod p: metadata.labels[a.dev/b]: is bad"},
      {"spec.containers[1].name: is required", "in:10: Pod p: spec.containers[1].name: is required"},
      {"spec: cpu: must be a quantity, such as 500m or 2Gi",
       "in:10: Pod p: spec.containers[1].limits.cpu: must be a quantity, such as 500m or 2Gi"},
      {"is bad: very", "in:1: Pod p: is bad: very"},
  }));
  CHECK(manifest.locate(problem) == located);
}

}  // namespace
}  // namespace berth::simulator::reader_test
