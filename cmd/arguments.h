#pragma once

#include <span>
#include <string>
#include <vector>

#include "cmd/command.h"

namespace berth::cmd {

// Null if the word names none.
CLI::App* find_command(CLI::App& app, const std::string& word);

// As with kubectl, a command's flags may stand before it: `-n lab queues` becomes `queues -n lab`.
std::vector<std::string> with_command_first(CLI::App& app, std::span<const std::string> arguments);

}  // namespace berth::cmd
