#include "base/page.h"

#include <catch2/catch.hpp>

#include "base/text.h"

namespace berth::page_test {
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

TEST_CASE("text is as wide as a terminal draws it") {
  const auto [text, want] = GENERATE(table<std::string, std::size_t>({{"", 0},
                                                                      {"job-1", 5},
                                                                      {"é█✗…", 4},
                                                                      {"训练", 4},
                                                                      {"ａ😀", 4},
                                                                      {"e\u0301\u200B", 1},
                                                                      {"\xFF", 4},
                                                                      {"\xE8\xAE", 8},
                                                                      {"\xC0\x80", 8},
                                                                      {"\xED\xA0\x80", 12},
                                                                      {"\n\u202E", 8}}));
  CAPTURE(printable(text));
  CHECK(width_of(text) == want);
}

TEST_CASE("columns line up after wide, combining and invalid characters") {
  Table table{.alignment = "lrl"};
  for (const char* cell : {"训练", "e\u0301", "\xFF", "abcde"}) table.add({{{cell}}, {{cell}}, {{"|"}}});
  Page page({});
  page.table(table);
  CHECK(page.string() == "训练    训练  |\ne\u0301          e\u0301  |\n\\xff    \\xff  |\nabcde  abcde  |\n");
}

TEST_CASE("wide characters wrap at the terminal's edge") {
  Page page({.width = 9});
  page.paragraph({{"训练 训练 a"}});
  CHECK(page.string() == "训练 训练\na\n");
}

TEST_CASE("a cell beyond the widest column pushes out only its own row") {
  Table table{.alignment = "lll", .widest_column = 3};
  table.add({{{"abcdef"}}, {{"x"}}, {{"|"}}});
  table.add({{{"a"}}, {{"xy"}}, {{"|"}}});
  Page page({});
  page.table(table);
  CHECK(page.string() == "abcdef  x   |\na    xy  |\n");
}

TEST_CASE("a time is given in its two largest units") {
  const auto [seconds, want] =
      GENERATE(table<int, std::string>({{-1, "0s"}, {59, "59s"}, {60, "1m00s"}, {7500, "2h05m"}, {90000, "1d01h"}}));
  CHECK(brief(std::chrono::seconds{seconds}) == want);
}

}  // namespace
}  // namespace berth::page_test
