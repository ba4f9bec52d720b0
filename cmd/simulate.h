#pragma once

#include "cmd/command.h"

namespace berth::cmd {

// `berth simulate`: runs manifests through the daemon's decisions, on a virtual clock.
Command add_simulate(CLI::App& app);

}  // namespace berth::cmd
