#include "inspect/reports.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <ranges>

#include "inspect/render.h"
#include "inspect/survey.h"

namespace berth::inspect {
namespace {

constexpr std::chrono::days usual_period{30};
constexpr std::size_t widest_terminal = 10'000;

std::vector<std::string> values_of(const api::Query& query, std::string_view name) {
  std::vector<std::string> values;
  for (const auto& [key, value] : query) {
    if (key == name && !value.empty()) values.push_back(value);
  }
  return values;
}

std::string last_value_of(const api::Query& query, std::string_view name, std::string_view otherwise = {}) {
  const std::vector<std::string> values = values_of(query, name);
  return values.empty() ? std::string(otherwise) : values.back();
}

std::size_t count_in(const api::Query& query, std::string_view name, std::size_t count) {
  const std::string text = last_value_of(query, name);
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (!text.empty() && (error != std::errc() || end != text.data() + text.size()))
    throw BadQuestion(fmt::format("{} must be a whole number that is not negative", name));
  return count;
}

// A period such as `30d` counts whole days, of which today is the last.
Day day_in(const api::Query& query, std::string_view name, Day today, Day otherwise) {
  const std::string text = last_value_of(query, name);
  if (text.empty()) return otherwise;
  if (const std::optional<Day> day = parse_day(text)) return *day;
  const std::optional<Duration> period = parse_duration(text);
  if (period <= Duration())
    throw BadQuestion(fmt::format("--{} must be a date such as 2027-01-31, or a period such as 30d", name));
  return today + std::chrono::days{1} - std::chrono::ceil<std::chrono::days>(period.value());
}

std::vector<UsageQuery::Column> columns_in(const api::Query& query) {
  std::vector<UsageQuery::Column> columns;
  for (const std::string& word : values_of(query, "by")) {
    const auto* name = std::ranges::find(UsageQuery::column_names, word);
    if (name == UsageQuery::column_names.end())
      throw BadQuestion(
          fmt::format("--by must be among {}, and not \"{}\"", fmt::join(UsageQuery::column_names, ", "), word));
    const auto column = static_cast<UsageQuery::Column>(name - UsageQuery::column_names.begin());
    if (std::ranges::count(columns, column) == 0) columns.push_back(column);
  }
  return columns.empty() ? std::vector{UsageQuery::Column::Queue} : columns;
}

}  // namespace

Format Format::decode(const api::Query& query) {
  Format format{.output = last_value_of(query, "output", "table"),
                .terminal = {.colour = last_value_of(query, "colour") == "true",
                             .width = std::min(count_in(query, "width", 0), widest_terminal)}};
  if (format.output != "table" && format.output != "json" && format.output != "csv")
    throw BadQuestion("output must be table, json or csv");
  return format;
}

api::Query Format::encode() const {
  return {
      {"output", output}, {"colour", terminal.colour ? "true" : "false"}, {"width", std::to_string(terminal.width)}};
}

QueuesQuery QueuesQuery::decode(const api::Query& query, const Name& ns) {
  return {{ns, values_of(query, "queue"), values_of(query, "resource")}, count_in(query, "limit", QueuesQuery().limit)};
}

api::Query QueuesQuery::encode() const {
  api::Query query{{"limit", std::to_string(limit)}};
  for (const std::string& queue : filter.queues) query.emplace_back("queue", queue);
  for (const std::string& resource : filter.resources) query.emplace_back("resource", resource);
  return query;
}

UsageQuery decode_usage_query(const api::Query& query, const Name& ns, Time now) {
  const Day today = day_of(now);
  const Day last = day_in(query, "until", today, today);
  const Day first = day_in(query, "since", today, last + std::chrono::days{1} - usual_period);
  if (first > last)
    throw BadQuestion(fmt::format("--since {} is after the last day, {}", format_day(first), format_day(last)));
  return {first, last, columns_in(query), values_of(query, "resource"), ns};
}

std::string report_queues(Survey& survey, const QueuesQuery& query, const Viewer& viewer, const Format& format) {
  const Overview overview = narrowed(survey.overview(), query.filter, viewer);
  return format.output == "json" ? as_json(overview) : as_text(overview, query.limit, format.terminal);
}

std::string render(const Explanations& explanations, const Format& format) {
  return format.output == "json" ? as_json(explanations) : as_text(explanations, format.terminal);
}

std::string render(const UsageReport& report, const Format& format) {
  if (format.output == "csv") return as_csv(report);
  return format.output == "json" ? as_json(report) : as_text(report, format.terminal);
}

}  // namespace berth::inspect
