#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace berth::cmd {

// `text` with its control characters escaped, so that it can neither forge a line nor steer a terminal.
std::string one_line(std::string_view text);

enum class LogFormat : std::uint8_t { Text, Json };

// Sends the log to standard error, one line for each message. `level` is debug, info, warn or error.
void start_logging(const std::string& level, LogFormat format);

}  // namespace berth::cmd
