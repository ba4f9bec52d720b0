// Timestamps and durations. CEL counts nanoseconds where base/time.h counts microseconds, so fractions are kept here.

#include <chrono>

#include "base/cel/characters.h"
#include "base/cel/functions.h"
#include "base/time.h"

namespace berth::cel {
namespace {

constexpr __int128 one_second = 1'000'000'000;

// From the year 1 to the year 9999.
Value make_timestamp(__int128 nanos) {
  const bool fits = nanos >= -62'135'596'800 * one_second && nanos < 253'402'300'800 * one_second;
  return fits ? Value::of_nanos(Kind::Timestamp, nanos) : error("timestamp out of range");
}

Value make_duration(__int128 nanos) {
  const bool fits = nanos >= INT64_MIN && nanos <= INT64_MAX;
  return fits ? Value::of_nanos(Kind::Duration, nanos) : error("duration out of range");
}

std::int64_t nanos_past_second(__int128 nanos) {
  return static_cast<std::int64_t>((nanos % one_second + one_second) % one_second);
}

std::int64_t seconds_in(__int128 nanos) {
  return static_cast<std::int64_t>((nanos - nanos_past_second(nanos)) / one_second);
}

Time second_of(const Value& timestamp) { return Time{std::chrono::seconds{seconds_in(timestamp.nanos())}}; }

// Such as `.25`. Empty for a whole second.
std::string fraction_text(__int128 nanos) {
  const std::string text = fmt::format(".{:09}", nanos_past_second(nanos));
  return text.substr(0, text.find_last_not_of(".0") + 1);
}

Value timestamp_from_string(const Call& call) {
  std::string text(call.text(0));
  if (!parse_time(text)) return invalid("timestamp", text);
  std::string fraction;
  if (const std::size_t point = text.find('.'); point != std::string::npos) {
    fraction = text.substr(point + 1, text.find_first_of("Z+-", point) - point - 1);
    text.erase(point, fraction.size() + 1);
  }
  fraction.resize(9, '0');
  const Time time = *parse_time(text);
  // Only a time that parse_time has clamped can still have a fraction.
  if (time != whole_seconds(time)) return error("timestamp out of range");
  return make_timestamp(__int128{time.time_since_epoch().count()} * 1000 + *read_number<std::int64_t>(fraction));
}

Value string_from_timestamp(const Call& call) {
  std::string text = format_time(second_of(call[0]));
  return text.insert(text.size() - 1, fraction_text(call[0].nanos()));
}

Value duration_from_string(const Call& call) {
  const auto length = parse_nanoseconds(call.text(0));
  return length ? make_duration(length->count()) : invalid("duration", call.text(0));
}

Value string_from_duration(const Call& call) {
  const bool negative = call[0].nanos() < 0;
  const __int128 length = negative ? -call[0].nanos() : call[0].nanos();
  return fmt::format("{}{}{}s", negative ? "-" : "", seconds_in(length), fraction_text(length));
}

// `UTC`, or an offset such as `-08:00`. No library that Berth links has the named zones.
std::optional<std::chrono::minutes> zone_offset(std::string_view zone) {
  if (zone.empty() || zone == "UTC") return std::chrono::minutes{0};
  const bool west = zone.starts_with('-');
  if (west || zone.starts_with('+')) zone.remove_prefix(1);
  const auto parts = pieces_of(zone, ":", 2);
  const auto hours = read_number<std::uint8_t>(parts.front());
  const auto minutes = read_number<std::uint8_t>(parts.back());
  if (parts.size() != 2 || !hours || !minutes || *hours > 23 || *minutes > 59) return std::nullopt;
  return std::chrono::minutes{(*hours * 60 + *minutes) * (west ? -1 : 1)};
}

Value timestamp_field(const Call& call) {
  const auto offset = zone_offset(call.has(1) ? call.text(1) : "");
  if (!offset) return error("unsupported time zone '{}': use UTC or an offset such as -08:00", excerpt(call.text(1)));
  const Time time = second_of(call[0]) + *offset;
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date{day};
  const std::chrono::hh_mm_ss clock{time - day};
  if (call.name == ".getFullYear") return static_cast<int>(date.year());
  if (call.name == ".getMonth") return std::int64_t{static_cast<unsigned>(date.month())} - 1;
  if (call.name == ".getDate") return std::int64_t{static_cast<unsigned>(date.day())};
  if (call.name == ".getDayOfMonth") return std::int64_t{static_cast<unsigned>(date.day())} - 1;
  if (call.name == ".getDayOfWeek") return std::int64_t{std::chrono::weekday{day}.c_encoding()};
  if (call.name == ".getDayOfYear") return (day - std::chrono::sys_days{date.year() / 1 / 1}).count();
  if (call.name == ".getHours") return clock.hours().count();
  if (call.name == ".getMinutes") return clock.minutes().count();
  if (call.name == ".getSeconds") return clock.seconds().count();
  return nanos_past_second(call[0].nanos()) / 1'000'000;
}

template <std::int64_t Millis>
Value duration_in(const Call& call) {
  return static_cast<std::int64_t>(call[0].nanos() / 1'000'000 / Millis);
}

template <Value (*Make)(__int128)>
Value time_arithmetic(const Call& call) {
  return Make(call.name == "+" ? call[0].nanos() + call[1].nanos() : call[0].nanos() - call[1].nanos());
}

}  // namespace

void add_times(Library& library) {
  library.add("timestamp(string)", timestamp_from_string);
  library.add("timestamp(int)", [](const Call& call) { return make_timestamp(call.integer(0) * one_second); });
  library.add("duration(string)", duration_from_string);
  library.add("string(timestamp)", string_from_timestamp);
  library.add("string(duration)", string_from_duration);
  library.add("int(timestamp)", [](const Call& call) -> Value { return seconds_in(call[0].nanos()); });
  library.add("int(duration)", [](const Call& call) -> Value { return static_cast<std::int64_t>(call[0].nanos()); });
  for (const char* signature : {"+(timestamp, duration)", "+(duration, timestamp)", "-(timestamp, duration)"})
    library.add(signature, time_arithmetic<make_timestamp>);
  for (const char* signature : {"+(duration, duration)", "-(duration, duration)", "-(timestamp, timestamp)"})
    library.add(signature, time_arithmetic<make_duration>);
  for (const std::string_view field : {"FullYear", "Month", "Date", "DayOfMonth", "DayOfWeek", "DayOfYear", "Hours",
                                       "Minutes", "Seconds", "Milliseconds"})
    library.add(fmt::format("<timestamp>.get{}(string?)", field), timestamp_field);
  library.add("<duration>.getHours()", duration_in<3'600'000>);
  library.add("<duration>.getMinutes()", duration_in<60'000>);
  library.add("<duration>.getSeconds()", duration_in<1000>);
  // The whole length, as in the API server. The specification gives only the part below a second.
  library.add("<duration>.getMilliseconds()", duration_in<1>);
}

}  // namespace berth::cel
