#pragma once

#include "cmd/command.h"

namespace berth::cmd {

// `berth check-config`: reads a Configuration as the daemon would.
Command add_check_config(CLI::App& app);

}  // namespace berth::cmd
