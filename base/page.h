#pragma once

// Text for a terminal. Whatever goes in comes out as text: only a Page writes escape sequences.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace berth {

struct Terminal {
  // Standard output: with colour only if it is a terminal and NO_COLOR is not set.
  static Terminal of_process();

  bool colour = false;
  // Zero: lines may have any length.
  std::size_t width = 0;
  // Zero unless it is a terminal.
  std::size_t height = 0;
};

enum class Style : std::uint8_t { Plain, Strong, Faint, Good, Warning, Bad, Accent };

struct Span {
  std::string text;
  Style style = Style::Plain;
};
using Text = std::vector<Span>;

struct Table {
  struct Row {
    std::vector<Text> cells;
    // Its one cell lies across the columns.
    bool spans = false;
  };

  // Widens the columns to hold `cells`.
  void fit(const std::vector<Text>& cells);
  void add(std::vector<Text> cells);
  void add_across(Text text) { rows.push_back({{std::move(text)}, true}); }
  void add_heading(std::initializer_list<std::string_view> names);

  // One letter for each column: `l`, `r`, or `j` for one that follows the last after a single space.
  std::string_view alignment;
  // A wider cell pushes its own row out, and not all the others.
  std::size_t widest_column = SIZE_MAX;
  std::vector<Row> rows;
  std::vector<std::size_t> widths = std::vector<std::size_t>(alignment.size());
};

class Page {
 public:
  explicit Page(Terminal terminal) : terminal_(terminal) {}

  // Wrapped at the terminal's edge, and indented alike on every line.
  void paragraph(const Text& text, std::size_t indent = 0);
  // Only the last column wraps. Columns that are empty throughout take no room.
  void table(const Table& table, std::size_t indent = 0);
  // For a table that is too long to hold: one row, in columns that were fitted to them all.
  void row(const Table& table, const Table::Row& row, std::size_t indent = 0);
  // One empty line, unless the page is empty or ends with one.
  void gap();

  const std::string& string() const { return out_; }

 private:
  void write(const Span& span);
  void pad_to(std::size_t column);
  void flow(const Text& text, std::size_t indent);
  void end_line();

  Terminal terminal_;
  std::string out_;
  std::size_t column_ = 0;
};

// `cells` wide: the part of `quota` that is used, what is used beyond it, and the rest.
Text bar(double used, double quota, std::size_t cells);

// `1st`, `12th`.
std::string ordinal(std::size_t number);

}  // namespace berth
