#pragma once

#include "cmd/command.h"

namespace berth::cmd {

// `berth queues`: the cohort tree with its quota and use, and what waits.
Command add_queues(CLI::App& app);

}  // namespace berth::cmd
