#pragma once

#include <span>
#include <string>

#include "cmd/command.h"

namespace berth::cmd {

// `berth completion`: prints a script for a shell, which calls `berth __complete`.
Command add_completion(CLI::App& app);

// Returns whether the program's `words` ask for completion: through `__complete`, or the name `kubectl_complete-berth`.
// If so, it prints what the last could become, in the form that kubectl expects of a plugin: a line for each choice,
// with a tab before its description, and then `:4`, or `:6` if no space is to follow, or `:0` to offer files.
bool complete(CLI::App& app, std::span<const std::string> words);

}  // namespace berth::cmd
