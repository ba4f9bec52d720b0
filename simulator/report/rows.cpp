#include "simulator/report/rows.h"

#include <fmt/core.h>

#include "base/page.h"

namespace berth::simulator {
namespace {

std::vector<Text> cells_of(const Row& row) {
  std::vector<Text> cells;
  cells.reserve(row.size());
  for (const std::string& cell : row) cells.push_back({{cell.empty() ? "-" : cell}});
  return cells;
}

}  // namespace

// A row at a time, since there may be a million.
void write_rows(const std::vector<Row>& rows, std::ostream& out) {
  if (rows.size() == 1) return;
  const std::string all_left(rows.front().size(), 'l');
  Table table{.alignment = all_left, .widest_column = 64};
  for (const Row& row : rows) table.fit(cells_of(row));
  for (const Row& row : rows) {
    Page page({});
    page.row(table, {cells_of(row)});
    out << page.string();
  }
  out << '\n';
}

std::string exact(const Moment& moment) { return moment ? format_duration(*moment) : ""; }

std::string rough(Duration time) {
  using namespace std::chrono;
  return format_duration(time < hours{1} ? floor<seconds>(time) : floor<minutes>(time));
}

std::string as_percent(double percent) { return fmt::format("{:.0f}%", percent); }

std::string format_mean(const Name& resource, double amount) {
  constexpr double gibibyte = 1U << 30U;
  if (resource == api::resource::cpu) return fmt::format("{:.1f}", amount / 1000);
  return amount < gibibyte / 100 ? fmt::format("{:.1f}", amount) : fmt::format("{:.2f}Gi", amount / gibibyte);
}

}  // namespace berth::simulator
