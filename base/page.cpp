#include "base/page.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "base/text.h"

namespace berth {
namespace {

constexpr std::size_t column_gap = 2;
// With less room than this, a last column that does not fit goes below its row.
constexpr std::size_t narrowest_wrap = 40;
constexpr std::size_t hanging_indent = 4;

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::size_t width_of_spans(const Text& text) {
  std::size_t width = 0;
  for (const Span& span : text) width += width_of(span.text);
  return width;
}

std::string_view code_of(Style style) {
  switch (style) {
    case Style::Plain: return "";
    case Style::Strong: return "1";
    case Style::Faint: return "2";
    case Style::Good: return "32";
    case Style::Warning: return "33";
    case Style::Bad: return "31";
    case Style::Accent: return "36";
  }
  std::unreachable();
}

std::string repeated(std::string_view text, std::size_t times) {
  std::string all;
  for (; times > 0; --times) all += text;
  return all;
}

}  // namespace

Terminal Terminal::of_process() {
  if (isatty(STDOUT_FILENO) == 0) return {};
  winsize size{};
  ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
  return {.colour = variable("NO_COLOR").empty() && variable("TERM") != "dumb",
          .width = size.ws_col,
          .height = size.ws_row};
}

void Table::fit(const std::vector<Text>& cells) {
  for (std::size_t i = 0; i < cells.size(); ++i)
    widths.at(i) = std::clamp(width_of_spans(cells[i]), widths.at(i), widest_column);
}

void Table::add(std::vector<Text> cells) {
  fit(cells);
  rows.push_back({std::move(cells)});
}

void Table::add_heading(std::initializer_list<std::string_view> names) {
  std::vector<Text> cells;
  for (const std::string_view name : names) cells.push_back({{std::string(name), Style::Faint}});
  add(std::move(cells));
}

void Page::write(const Span& span) {
  if (span.text.empty()) return;
  const std::string text = printable(span.text);
  const bool styled = terminal_.colour && span.style != Style::Plain;
  out_ += styled ? fmt::format("\x1b[{}m{}\x1b[0m", code_of(span.style), text) : text;
  column_ += width_of(span.text);
}

void Page::pad_to(std::size_t column) {
  if (column <= column_) return;
  out_.append(column - column_, ' ');
  column_ = column;
}

void Page::end_line() {
  out_.erase(out_.find_last_not_of(' ') + 1);
  out_ += '\n';
  column_ = 0;
}

// A word that is longer than a line stays whole.
void Page::flow(const Text& text, std::size_t indent) {
  pad_to(indent);
  for (const Span& span : text) {
    Span line{.style = span.style};
    std::size_t end = column_;
    for (std::string_view rest = span.text; !rest.empty();) {
      const std::string_view word = rest.substr(0, rest.find(' ', 1));
      rest.remove_prefix(word.size());
      const bool breaks = terminal_.width > 0 && end > indent && end + width_of(word) > terminal_.width &&
                          (word.starts_with(' ') || line.text.empty());
      if (breaks) {
        write(line);
        end_line();
        pad_to(indent);
        line.text = word.substr(word.starts_with(' ') ? 1 : 0);
        end = indent + width_of(line.text);
      } else {
        line.text += word;
        end += width_of(word);
      }
    }
    write(line);
  }
}

void Page::paragraph(const Text& text, std::size_t indent) {
  flow(text, indent);
  end_line();
}

void Page::table(const Table& table, std::size_t indent) {
  for (const Table::Row& each : table.rows) row(table, each, indent);
}

void Page::row(const Table& table, const Table::Row& row, std::size_t indent) {
  std::size_t start = indent;
  for (std::size_t i = 0; i < row.cells.size(); ++i) {
    const Text& cell = row.cells[i];
    const std::size_t width = width_of_spans(cell);
    const std::size_t room = std::max(width, table.widths[i]);
    if (table.alignment[i] == 'j') start -= column_gap - 1;
    if (row.spans || i + 1 < table.widths.size() || table.alignment[i] == 'r') {
      pad_to(start + (!row.spans && table.alignment[i] == 'r' ? room - width : 0));
      for (const Span& span : cell) write(span);
    } else if (terminal_.width > 0 && start + std::min(width, narrowest_wrap) > terminal_.width) {
      if (!cell.empty()) end_line();
      flow(cell, indent + hanging_indent);
    } else {
      flow(cell, start);
    }
    if (room > 0) start += room + column_gap;
  }
  end_line();
}

void Page::gap() {
  if (!out_.empty() && !out_.ends_with("\n\n")) out_ += '\n';
}

// Whatever is not nothing shows, and only what is all of it fills the bar.
Text bar(double used, double quota, std::size_t cells) {
  const auto cells_for = [cells](double part, double whole) -> std::size_t {
    if (part <= 0) return 0;
    if (part >= whole) return cells;
    return std::clamp<std::size_t>(std::lround(part / whole * static_cast<double>(cells)), 1, cells - 1);
  };
  const std::size_t own = used > quota ? cells_for(quota, used) : cells_for(used, quota);
  const Span rest = used > quota ? Span{repeated("▓", cells - own), Style::Warning}
                                 : Span{repeated(quota > 0 ? "░" : "·", cells - own), Style::Faint};
  return {{repeated("█", own), Style::Accent}, rest};
}

std::string ordinal(std::size_t number) {
  constexpr std::array<std::string_view, 4> suffixes{"th", "st", "nd", "rd"};
  const bool is_teen = number / 10 % 10 == 1;
  return fmt::format("{}{}", number, suffixes.at(is_teen || number % 10 >= suffixes.size() ? 0 : number % 10));
}

}  // namespace berth
