#include "cmd/command.h"

#include <CLI/App.hpp>
#include <cstdlib>
#include <memory>

#include "cmd/cluster_flags.h"
#include "inspect/render.h"

namespace berth::cmd {
namespace {

int check_cluster(const ClusterFlags& flags) {
  const inspect::ClusterCheck check = inspect::check_cluster(flags.connect().reader, flags.config, wall_time());
  print_report(flags.wants_json() ? as_json(check) : as_text(check, Terminal::of_process()));
  return EXIT_SUCCESS;
}

}  // namespace

Command add_check_cluster(CLI::App& app) {
  const auto options = std::make_shared<ClusterFlags>();
  CLI::App* flags =
      app.add_subcommand("check-cluster", "List what would change if Berth replaced this cluster's Kueue");
  options->add_output_to(*flags);
  options->add_connection_to(*flags);
  add_file_option(*flags, "--config", options->config,
                  "Kueue's Configuration. Default: the ConfigMap kueue-manager-config");
  return {flags, [options] { return check_cluster(*options); }};
}

}  // namespace berth::cmd
