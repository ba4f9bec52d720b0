#pragma once

#include "cmd/command.h"

namespace berth::cmd {

// `berth explain`: why a job, Workload or pod is where it is, and what comes next.
Command add_explain(CLI::App& app);

}  // namespace berth::cmd
