// Input: durations and times, one a line.

#include "base/time.h"

#include <sstream>
#include <string>

#include "test/fuzz/target.h"

namespace berth::fuzz {
namespace {

void check_duration(const std::string& text) {
  const auto duration = parse_duration(text);
  if (!duration) return;
  require(parse_duration(format_duration(*duration)) == duration, "what is written reads back", text);
  if (text.starts_with('-') || text.starts_with('+')) return;
  require(*duration >= Duration::zero(), "a duration does not wrap", text);
  require(parse_duration("-" + text) == -*duration, "a minus negates it", text);
}

void check_time(const std::string& text) {
  const auto time = parse_time(text);
  if (!time) return;
  require(parse_time(format_micro_time(*time)) == time, "a MicroTime reads back", text);
  require(parse_time(format_time(*time)) == whole_seconds(*time), "a Time reads back", text);
  require(!text.ends_with('Z') || text.starts_with(format_time(*time).substr(0, 19)), "UTC is kept", text);
}

}  // namespace

void check(std::string_view input) {
  std::istringstream lines{std::string(input)};
  for (std::string line; std::getline(lines, line);) {
    check_duration(line);
    check_time(line);
  }
}

}  // namespace berth::fuzz
