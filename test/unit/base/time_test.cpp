#include <catch2/catch.hpp>
#include <string>

#include "base/time.h"

namespace berth::time_test {
namespace {

struct Spelling {
  const char* text;
  const char* want;
};

TEST_CASE("a time is read in any zone and written in UTC") {
  const Spelling row = GENERATE(values<Spelling>({
      {"2024-02-29T23:59:59Z", "2024-02-29T23:59:59.000000Z"},
      {"2024-01-01T00:30:00+01:00", "2023-12-31T23:30:00.000000Z"},
      {"2024-01-01T00:00:00.5-05:30", "2024-01-01T05:30:00.500000Z"},
      {"2024-01-01T00:00:00.123456789Z", "2024-01-01T00:00:00.123456Z"},
      {"1969-12-31T23:59:59.25Z", "1969-12-31T23:59:59.250000Z"},
      {"0001-01-01T00:00:00Z", "0001-01-01T00:00:00.000000Z"},
  }));
  CAPTURE(row.text);
  const Time time = parse_time(row.text).value();
  CHECK(format_micro_time(time) == row.want);
  CHECK(format_time(time) == std::string(row.want).substr(0, 19) + "Z");
}

TEST_CASE("a malformed time is refused") {
  const char* text = GENERATE("", "2024-01-01", "2023-02-29T00:00:00Z", "2024-01-01T24:00:00Z", "2024-01-01T00:00:00",
                              "2024-01-01T00:00:00.Z", "2024-01-01 00:00:00Z", "2024-01-01T00:00:00+0100");
  CAPTURE(text);
  CHECK_FALSE(parse_time(text));
}

TEST_CASE("a duration has Go's syntax, and days") {
  const Spelling row = GENERATE(values<Spelling>({
      {"0", "0s"},
      {"90s", "1m30s"},
      {"1.5h", "1h30m"},
      {"2d12h", "60h"},
      {"-.5s", "-500ms"},
      {"1h1m1s1ms1µs", "1h1m1s1ms1us"},
      {"1ns", "1us"},
      {"2562047h", "2562047h"},
  }));
  CAPTURE(row.text);
  CHECK(format_duration(parse_duration(row.text).value()) == row.want);
  CHECK(parse_duration(row.want) == parse_duration(row.text));
}

TEST_CASE("a malformed duration is refused") {
  const char* text = GENERATE("", "-", "60", "s", "1w", "1 s", "1h-1m", "2562048h", "999999999999999999999999s");
  CAPTURE(text);
  CHECK_FALSE(parse_duration(text));
}

}  // namespace
}  // namespace berth::time_test
