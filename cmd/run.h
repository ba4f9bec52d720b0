#pragma once

#include "cmd/command.h"

namespace berth::cmd {

// `berth run`: the daemon, until SIGTERM or SIGINT.
Command add_run(CLI::App& app);

}  // namespace berth::cmd
