#include <fmt/format.h>

#include <utility>

#include "base/text.h"
#include "inspect/render.h"

namespace berth::inspect {
namespace {

std::string_view heading_of(UsageQuery::Column column) {
  constexpr std::array<std::string_view, 4> headings{"DAY", "QUEUE", "NAMESPACE", "FLAVOR"};
  return headings.at(std::to_underlying(column));
}

// A spreadsheet would run a field that begins like a formula.
std::string csv_field(std::string_view name) {
  std::string text = printable(name);
  if (text.find_first_of("=+-@") == 0) text.insert(0, "'");
  if (text.find_first_of("\",") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

}  // namespace

std::string_view unit_of_usage(const Name& resource) { return api::is_counted_in_bytes(resource) ? "GiB" : ""; }

std::string as_text(const UsageReport& report, Terminal terminal) {
  const UsageQuery& query = report.query;
  const std::string period =
      fmt::format("{} from {} to {}, UTC", query.ns.empty() ? "" : " in namespace " + query.ns.string(),
                  format_day(query.first), format_day(query.last));
  Page page(terminal);
  if (report.rows.empty()) {
    page.paragraph({{fmt::format("No usage is recorded{}.", period)}});
    return page.string();
  }
  page.paragraph({{"Usage" + period, Style::Strong}});
  const std::string alignment = std::string(query.by.size(), 'l') + "lrrr";
  Table table{.alignment = alignment};
  std::vector<Text> headings;
  for (const UsageQuery::Column column : query.by)
    headings.push_back({{std::string(heading_of(column)), Style::Faint}});
  for (const char* heading : {"RESOURCE", "HOURS", "LOST", "LOST %"}) headings.push_back({{heading, Style::Faint}});
  table.add(std::move(headings));
  for (const UsageReport::Row& row : report.rows) {
    std::vector<Text> cells;
    for (const std::string& name : row.names) cells.push_back({{name, Style::Accent}});
    const std::string_view unit = unit_of_usage(row.resource);
    const Style loss = row.lost > 0 ? Style::Warning : Style::Faint;
    cells.push_back({{row.resource.string()}, {unit.empty() ? "" : fmt::format(" ({})", unit), Style::Faint}});
    cells.push_back({{fmt::format("{:.2f}", row.used)}});
    cells.push_back({{fmt::format("{:.2f}", row.lost), loss}});
    cells.push_back({{row.used > 0 ? fmt::format("{:.0f}%", 100 * row.lost / row.used) : "-", loss}});
    table.add(std::move(cells));
  }
  page.table(table);
  return page.string();
}

std::string as_csv(const UsageReport& report) {
  std::string text;
  for (const UsageQuery::Column column : report.query.by)
    text += fmt::format("{},", UsageQuery::column_names.at(std::to_underlying(column)));
  text += "resource,unit,hours,lostHours\n";
  for (const UsageReport::Row& row : report.rows) {
    for (const std::string& name : row.names) text += csv_field(name) + ",";
    text += fmt::format("{},{},{:.6f},{:.6f}\n", csv_field(row.resource.str()), unit_of_usage(row.resource), row.used,
                        row.lost);
  }
  return text;
}

}  // namespace berth::inspect
