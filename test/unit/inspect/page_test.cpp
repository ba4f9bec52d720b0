#include "inspect/page.h"

#include <catch2/catch.hpp>

#include "base/text.h"
#include "inspect/kinds.h"

namespace berth::inspect {
namespace {

std::string plain(const Text& text) {
  std::string all;
  for (const Span& span : text) all += span.text;
  return all;
}

TEST_CASE("a bar is empty only for nothing, and full only for all") {
  struct Row {
    double used;
    double quota;
    const char* want;
  };
  const Row row = GENERATE(values<Row>({{0, 8, "░░░░"},
                                        {1, 1000, "█░░░"},
                                        {4, 8, "██░░"},
                                        {999, 1000, "███░"},
                                        {8, 8, "████"},
                                        {16, 8, "██▓▓"},
                                        {1001, 1000, "███▓"},
                                        {3, 0, "▓▓▓▓"},
                                        {0, 0, "····"}}));
  CAPTURE(row.used, row.quota);
  CHECK(plain(bar(row.used, row.quota, 4)) == row.want);
}

TEST_CASE("a table lines up, and its last column wraps or moves down") {
  struct Row {
    std::size_t width;
    const char* want;
  };
  const Row row = GENERATE(values<Row>({
      {0, "é      1  one two three four five six seven eight nine ten\nlong  20  short\n"},
      {50, "é      1  one two three four five six seven eight\n          nine ten\nlong  20  short\n"},
      {30, "é      1\n    one two three four five\n    six seven eight nine ten\nlong  20  short\n"},
  }));
  Table table{.alignment = "llrl"};
  table.add({{{"é"}}, {}, {{"1"}}, {{"one two three four "}, {"five six seven eight nine ten", Style::Bad}}});
  table.add({{{"long"}}, {}, {{"20"}}, {{"short"}}});
  Page page({.width = row.width});
  page.table(table);
  CHECK(page.string() == row.want);
}

TEST_CASE("only the page itself steers the terminal") {
  const std::string hostile = GENERATE("a\x1b[2Jb", "a\nb", "a\rb", "a\u009b2Jb", "a\u202eb", "a\233b", "a\300\233b");
  Page page({.colour = true});
  page.paragraph({{hostile, Style::Good}});
  const std::string& out = page.string();
  REQUIRE(out.starts_with("\x1b[32ma"));
  REQUIRE(out.ends_with("b\x1b[0m\n"));
  CHECK(std::ranges::all_of(out.substr(5, out.size() - 10), [](char c) { return c >= ' ' && c <= '~'; }));
}

TEST_CASE("places in line are spelled as in English") {
  const auto [number, want] = GENERATE(table<std::size_t, std::string>(
      {{1, "1st"}, {2, "2nd"}, {3, "3rd"}, {4, "4th"}, {11, "11th"}, {13, "13th"}, {21, "21st"}, {112, "112th"}}));
  CHECK(ordinal(number) == want);
}

TEST_CASE("a kind is found by any of kubectl's spellings") {
  const auto [spelling, want] = GENERATE(table<std::string, std::string>({{"job", "Job"},
                                                                          {"Jobs", "Job"},
                                                                          {"jobs.batch", "Job"},
                                                                          {"job.v1.batch", "Job"},
                                                                          {"po", "Pod"},
                                                                          {"kwl", "Workload"},
                                                                          {"PyTorchJob.kubeflow.org", "PyTorchJob"},
                                                                          {"sts", "StatefulSet"},
                                                                          {"jobs.batch.volcano.sh", "Job of Volcano"},
                                                                          {"vj", "Job of Volcano"},
                                                                          {"jobs.apps", ""},
                                                                          {"queues", ""},
                                                                          {"jobs/status", ""}}));
  const client::Reader discovery = [](std::span<const std::string> paths) {
    std::vector<client::Response> responses;
    for (const std::string& path : paths) {
      const char* groups = R"({"groups": [{"versions": [{"groupVersion": "batch.volcano.sh/v1"}]}]})";
      const char* kinds = R"({"groupVersion": "batch.volcano.sh/v1", "resources": [{"name": "queues", "kind": "Queue"},
          {"name": "jobs", "kind": "Job of Volcano", "namespaced": true, "shortNames": ["vj"]},
          {"name": "jobs/status", "kind": "Job", "namespaced": true}]})";
      responses.push_back(
          {path == "/api/v1" ? client::status::unavailable : client::status::ok, path == "/apis" ? groups : kinds});
    }
    return responses;
  };
  CAPTURE(spelling);
  CHECK(find_resource(spelling, {}, discovery).value_or(Resource()).name == want);
}

TEST_CASE("a time is given in its two largest units") {
  const auto [seconds, want] =
      GENERATE(table<int, std::string>({{-1, "0s"}, {59, "59s"}, {60, "1m00s"}, {7500, "2h05m"}, {90000, "1d01h"}}));
  CHECK(brief(std::chrono::seconds{seconds}) == want);
}

TEST_CASE("a target is a kind and one name") {
  using Words = std::vector<std::string>;
  const auto [words, want] = GENERATE(table<Words, std::string>({{Words{"job/a"}, "a"},
                                                                 {Words{"job", "a"}, "a"},
                                                                 {Words{"job"}, ""},
                                                                 {Words{"job/"}, ""},
                                                                 {Words{"/a"}, ""},
                                                                 {Words{"job/a/b"}, ""},
                                                                 {Words{"job/a", "b"}, ""},
                                                                 {Words{"job", ".."}, ""},
                                                                 {Words{"job", "a", "b"}, ""}}));
  CAPTURE(words);
  CHECK(parse_target(words).value_or(Target()).name == want);
}

}  // namespace
}  // namespace berth::inspect
