#pragma once

#include <string>
#include <string_view>

namespace berth::cmd {

// Paths, each empty when not given.
struct RunOptions {
  std::string kubeconfig;
  std::string config;
};

// Runs the daemon until SIGTERM or SIGINT. Throws std::runtime_error if it cannot start.
void run(const RunOptions& options, std::string_view version);

}  // namespace berth::cmd
