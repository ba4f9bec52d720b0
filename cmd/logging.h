#pragma once

#include <cstdint>
#include <string>

namespace berth::cmd {

enum class LogFormat : std::uint8_t { Text, Json };

// Sends the log to standard error, one line for each message. `level` is debug, info, warn or error.
void start_logging(const std::string& level, LogFormat format);

}  // namespace berth::cmd
