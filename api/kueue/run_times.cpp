#include "api/kueue/run_times.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>

#include "api/kueue/encode.h"
#include "base/json.h"

namespace berth::api {
namespace {

constexpr std::size_t longest_stem = 40;

// Kubernetes generates names without vowels, and other tools use hexadecimal.
bool looks_random(std::string_view word) {
  constexpr std::size_t generated_letters = 5;
  constexpr auto none = std::string_view::npos;
  return (word.size() >= generated_letters && word.find_first_of("aeiouy") == none) ||
         (word.find_first_not_of("0123456789abcdef") == none && word.find_first_of("0123456789") != none);
}

RunTimes::Row decode_run_times_row(Json json) {
  const std::vector<Json> fields = json.list([](Json field) { return field; });
  if (fields.size() != 4) json.reject("must have four fields");
  return {{fields[0].text().substr(0, longest_stem), fields[1].int32(), fields[2].int32()},
          std::max(1, fields[3].int32())};
}

}  // namespace

RunTimes RunTimes::parse(std::string_view text) {
  if (text.empty()) return {};
  try {
    JsonParser parser;
    const Json json = parser.parse(text);
    RunTimes times{json["until"].time().value_or(Time{}), json["rows"].list(decode_run_times_row)};
    if (times.rows.size() > most_rows) times.rows.resize(most_rows);
    return times;
  } catch (const DecodeError&) {
    return {};
  }
}

std::string RunTimes::format() const {
  nlohmann::json stored{{"until", format_time(until)}, {"rows", nlohmann::json::array()}};
  for (const auto& [like, seconds] : rows) stored["rows"].push_back({like.stem, like.size, like.limit, seconds});
  return to_body(stored);
}

Name stem_of(std::string_view name) {
  std::string stem;
  for (const auto part : name | std::views::split('-')) {
    if (looks_random(std::string_view(part))) continue;
    if (!stem.empty()) stem += '-';
    std::ranges::copy_if(part, std::back_inserter(stem), [](char each) { return each < '0' || each > '9'; });
  }
  return std::string_view(stem).substr(0, longest_stem);
}

}  // namespace berth::api
