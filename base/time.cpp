#include "base/time.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>

namespace berth {
namespace {

namespace chrono = std::chrono;

constexpr std::string_view digits = "0123456789";

// Removes and returns the run of digits at the front of `text`.
std::string_view take_digits(std::string_view& text) {
  const std::string_view run = text.substr(0, text.find_first_not_of(digits));
  text.remove_prefix(run.size());
  return run;
}

// Whether `text` has a digit wherever `pattern` has a 0, and the pattern's own character elsewhere.
bool shaped_like(std::string_view text, std::string_view pattern) {
  return std::ranges::equal(
      text, pattern, [](char seen, char wanted) { return wanted == '0' ? digits.contains(seen) : seen == wanted; });
}

int number(std::string_view text) {
  int value = 0;
  for (const char digit : text) value = value * 10 + (digit - '0');
  return value;
}

// `unit` times the fraction whose digits are given, truncated.
std::int64_t fraction_of(std::int64_t unit, std::string_view fraction) {
  std::int64_t value = 0;
  for (auto digit = fraction.rbegin(); digit != fraction.rend(); ++digit) value = (value + (*digit - '0') * unit) / 10;
  return value;
}

std::optional<Duration> parse_offset(std::string_view text) {
  if (text == "Z") return Duration{0};
  if (!shaped_like(text, "+00:00") && !shaped_like(text, "-00:00")) return std::nullopt;
  const Duration offset = chrono::hours{number(text.substr(1, 2))} + chrono::minutes{number(text.substr(4, 2))};
  return text.front() == '-' ? -offset : offset;
}

std::string up_to_seconds(Time time) {
  const auto day = chrono::floor<chrono::days>(time);
  const chrono::year_month_day date{day};
  const chrono::hh_mm_ss clock{time - day};
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()), clock.hours().count(),
                     clock.minutes().count(), clock.seconds().count());
}

enum class Units : std::uint8_t { OfGo, WithDays };

std::optional<std::int64_t> nanoseconds_in(std::string_view unit, Units allowed) {
  if (unit == "d" && allowed == Units::WithDays) return chrono::nanoseconds{chrono::days{1}}.count();
  constexpr std::array<std::pair<std::string_view, std::int64_t>, 8> units{{{"ns", 1},
                                                                            {"us", 1'000},
                                                                            {"µs", 1'000},
                                                                            {"μs", 1'000},
                                                                            {"ms", 1'000'000},
                                                                            {"s", 1'000'000'000},
                                                                            {"m", 60'000'000'000},
                                                                            {"h", 3'600'000'000'000}}};
  for (const auto& [name, length] : units) {
    if (name == unit) return length;
  }
  return std::nullopt;
}

// Removes one term, such as `1.5h`, from the front of `text`, and returns its nanoseconds.
std::optional<__int128> take_term(std::string_view& text, Units allowed) {
  const std::string_view whole = take_digits(text);
  std::string_view fraction;
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    fraction = take_digits(text);
  }
  const std::string_view suffix = text.substr(0, text.find_first_of("0123456789."));
  text.remove_prefix(suffix.size());
  const auto unit = nanoseconds_in(suffix, allowed);
  if (!unit || (whole.empty() && fraction.empty()) || whole.size() > 20) return std::nullopt;
  __int128 count = 0;
  for (const char digit : whole) count = count * 10 + (digit - '0');
  return count * *unit + fraction_of(*unit, fraction);
}

std::optional<chrono::nanoseconds> sum_of_terms(std::string_view text, Units allowed) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  if (text == "0") return Duration{0};
  if (text.empty()) return std::nullopt;
  __int128 total = 0;
  while (!text.empty()) {
    const auto term = take_term(text, allowed);
    if (!term) return std::nullopt;
    total += *term;
    if (total > std::numeric_limits<std::int64_t>::max()) return std::nullopt;
  }
  return chrono::nanoseconds{static_cast<std::int64_t>(negative ? -total : total)};
}

}  // namespace

std::optional<Time> parse_time(std::string_view text) {
  constexpr std::string_view pattern = "0000-00-00T00:00:00";
  if (!shaped_like(text.substr(0, pattern.size()), pattern)) return std::nullopt;
  const auto field = [&](std::size_t at) { return number(text.substr(at, 2)); };
  const auto date = chrono::year{number(text.substr(0, 4))} / field(5) / field(8);
  if (!date.ok() || field(11) > 23 || field(14) > 59 || field(17) > 59) return std::nullopt;
  Time time =
      chrono::sys_days{date} + chrono::hours{field(11)} + chrono::minutes{field(14)} + chrono::seconds{field(17)};

  std::string_view rest = text.substr(pattern.size());
  if (rest.starts_with('.')) {
    rest.remove_prefix(1);
    const std::string_view fraction = take_digits(rest);
    if (fraction.empty()) return std::nullopt;
    time += Duration{fraction_of(1'000'000, fraction)};
  }
  const auto offset = parse_offset(rest);
  if (!offset) return std::nullopt;
  // An offset can lead to a year that cannot be written with four digits.
  constexpr Time first = chrono::sys_days{chrono::year{0} / 1 / 1};
  constexpr Time last = chrono::sys_days{chrono::year{10'000} / 1 / 1} - Duration{1};
  return std::clamp(time - *offset, first, last);
}

std::string format_time(Time time) { return up_to_seconds(time) + "Z"; }

std::string format_micro_time(Time time) {
  return fmt::format("{}.{:06}Z", up_to_seconds(time), (time - whole_seconds(time)).count());
}

std::optional<chrono::nanoseconds> parse_nanoseconds(std::string_view text) { return sum_of_terms(text, Units::OfGo); }

std::optional<Duration> parse_duration(std::string_view text) {
  const auto exact = sum_of_terms(text, Units::WithDays);
  if (!exact) return std::nullopt;
  constexpr auto longest = chrono::floor<Duration>(chrono::nanoseconds::max());
  const auto length = std::min(chrono::ceil<Duration>(chrono::abs(*exact)), longest);
  return exact->count() < 0 ? -length : length;
}

std::string format_duration(Duration duration) {
  if (duration < Duration{0}) return "-" + format_duration(-duration);
  if (duration == Duration{0}) return "0s";
  std::string text;
  const auto take = [&](Duration unit, std::string_view suffix) {
    if (duration >= unit) text += fmt::format("{}{}", duration / unit, suffix);
    duration %= unit;
  };
  take(chrono::hours{1}, "h");
  take(chrono::minutes{1}, "m");
  take(chrono::seconds{1}, "s");
  take(chrono::milliseconds{1}, "ms");
  take(Duration{1}, "us");
  return text;
}

}  // namespace berth
