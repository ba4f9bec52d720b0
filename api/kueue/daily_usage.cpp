#include "api/kueue/daily_usage.h"

#include <fmt/core.h>

#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "api/kueue/encode.h"

namespace berth::api {
namespace {

// The day as a number, since a selector can compare numbers.
constexpr std::string_view day_label = "berth.dev/day";

std::string number_of(Day day) {
  std::string digits = format_day(day);
  std::erase(digits, '-');
  return digits;
}

// Byte-seconds soon pass 64 bits, so they are stored as text.
double decode_seconds(Json field) {
  const std::string_view text = field.text("0");
  double seconds = 0;
  if (std::from_chars(text.begin(), text.end(), seconds).ptr != text.end() || !std::isfinite(seconds) || seconds < 0)
    field.reject("must be a number that is not negative");
  return seconds;
}

std::string encode_seconds(double seconds) { return fmt::format("{}", std::round(seconds * 1000) / 1000); }

}  // namespace

DailyUsage DailyUsage::decode(Json json) {
  const Json name = json["metadata"]["name"];
  const std::optional<Day> day = parse_day(name.text());
  if (!day) name.reject("must be a date such as 2027-01-31");
  DailyUsage usage{.day = *day, .until = json["until"].time().value_or(*day)};
  for (const Json row : json["tallies"].items()) {
    const Name resource = row["resource"].name();
    usage.tallies[{row["clusterQueue"].name(), row["namespace"].name(), row["flavor"].name(), resource}] = {
        .used = decode_seconds(row["used"]),
        .lost = decode_seconds(row["lost"]),
        .rate = row["rate"] ? to_amount(resource, row["rate"].quantity()) : 0};
  }
  return usage;
}

std::string DailyUsage::days_from(Day first) {
  return fmt::format("{}>{}", day_label, number_of(first - std::chrono::days{1}));
}

std::string DailyUsage::days_before(Day first) { return fmt::format("{}<{}", day_label, number_of(first)); }

std::string DailyUsage::encode() const {
  nlohmann::json rows = nlohmann::json::array();
  for (const auto& [key, tally] : tallies) {
    nlohmann::json& row = rows.emplace_back(nlohmann::json{{"clusterQueue", key.cluster_queue.str()},
                                                           {"namespace", key.ns.str()},
                                                           {"flavor", key.flavor.str()},
                                                           {"resource", key.resource.str()},
                                                           {"used", encode_seconds(tally.used)}});
    if (tally.lost > 0) row["lost"] = encode_seconds(tally.lost);
    if (tally.rate > 0) row["rate"] = format_amount(key.resource, tally.rate);
  }
  return to_body({{"apiVersion", kind.api_version},
                  {"kind", kind.name},
                  {"metadata", {{"name", format_day(day)}, {"labels", {{day_label, number_of(day)}}}}},
                  {"until", format_micro_time(until)},
                  {"tallies", std::move(rows)}});
}

}  // namespace berth::api
