#pragma once

#include <chrono>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace berth {

using Duration = std::chrono::microseconds;
// Wall-clock time, as objects store it.
using Time = std::chrono::sys_time<Duration>;
// Monotonic time, for deadlines and backoff.
using Instant = std::chrono::steady_clock::time_point;

// In UTC.
using Day = std::chrono::sys_days;

// RFC 3339, with any offset and any number of fraction digits.
std::optional<Time> parse_time(std::string_view text);
// UTC in whole seconds: Kubernetes' `Time`.
std::string format_time(Time time);
// UTC with exactly six fraction digits: Kubernetes' `MicroTime`.
std::string format_micro_time(Time time);

inline Day day_of(Time time) { return std::chrono::floor<std::chrono::days>(time); }
// Both take the form `2027-01-31`.
inline std::optional<Day> parse_day(std::string_view text) {
  return parse_time(std::string(text) + "T00:00:00Z").transform(day_of);
}
inline std::string format_day(Day day) { return format_time(day).substr(0, sizeof "2027-01-31" - 1); }

// The time as it reads once an object has stored it.
inline Time whole_seconds(Time time) { return std::chrono::floor<std::chrono::seconds>(time); }

// Empty if all the values are empty.
template <typename Value>
std::optional<Value> least_of(std::initializer_list<std::optional<Value>> values) {
  std::optional<Value> least;
  for (const std::optional<Value>& value : values) {
    if (value && !(least && *least <= *value)) least = value;
  }
  return least;
}
inline std::optional<Time> earliest(std::initializer_list<std::optional<Time>> times) { return least_of(times); }
inline std::optional<Duration> shortest(std::initializer_list<std::optional<Duration>> spans) {
  return least_of(spans);
}

inline double in_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

// Go's syntax, such as `1h30m` or `2.5s`, and days, as in `2d`. Empty when malformed, or longer than Go allows.
std::optional<Duration> parse_duration(std::string_view text);
// Go's syntax alone, and not rounded up to microseconds.
std::optional<std::chrono::nanoseconds> parse_nanoseconds(std::string_view text);
std::string format_duration(Duration duration);

}  // namespace berth
