#pragma once

#include <functional>
#include <string_view>
#include <thread>

#include "client/asio_loop.h"

namespace berth::controller {

// Logs why, and ends the process with status 1 without waiting for any thread. A restart rebuilds the accounts.
[[noreturn]] void give_up(std::string_view why);

// An exception that escapes `work` ends the process, since the accounts can no longer be trusted.
std::jthread start_thread(const char* name, std::function<void(const std::stop_token&)> work);
std::jthread start_thread(const char* name, client::AsioLoop& loop);

}  // namespace berth::controller
