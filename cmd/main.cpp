#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <string>

#include "cmd/logging.h"
#include "cmd/run.h"

namespace berth::cmd {
namespace {

constexpr std::string_view version = BERTH_VERSION;
constexpr int usage_error = 2;

void print_error(std::string_view message) { fmt::print(stderr, "berth: {}\n", one_line(message)); }

// An empty path, as an unset variable gives, must not lead to some other cluster or to the defaults.
CLI::Validator not_empty() {
  return {[](const std::string& path) { return path.empty() ? "the path is empty" : ""; }, ""};
}

int dispatch(int argc, char** argv) {
  CLI::App app("Berth queues Kubernetes jobs against quota, and binds their pods.", "berth");
  app.set_version_flag("--version", fmt::format("berth {}", version), "Print the version and exit");

  RunOptions run_options;
  std::string log_level = "info";
  CLI::App* run_command = app.add_subcommand("run", "Run the daemon");
  run_command
      ->add_option(
          "--kubeconfig", run_options.kubeconfig,
          "How to reach the cluster. Default: the pod's service account, else $KUBECONFIG, else ~/.kube/config")
      ->type_name("FILE")
      ->check(not_empty());
  run_command->add_option("--config", run_options.config, "The Configuration. Default: the built-in settings")
      ->type_name("FILE")
      ->check(not_empty());
  run_command->add_option("--log-level", log_level, "What to log to standard error. Default: info")
      ->type_name("LEVEL")
      ->check(CLI::IsMember({"debug", "info", "warn", "error"}));

  try {
    app.parse(argc, argv);
    if (!run_command->parsed()) throw CLI::RequiredError("A command, such as `run`,");
  } catch (const CLI::Success& asked) {
    return app.exit(asked);
  } catch (const CLI::ParseError& error) {
    print_error(fmt::format("{} (see berth --help)", error.what()));
    return usage_error;
  }
  start_logging(log_level);
  run(run_options, version);
  return EXIT_SUCCESS;
}

}  // namespace
}  // namespace berth::cmd

int main(int argc, char** argv) {
  try {
    return berth::cmd::dispatch(argc, argv);
  } catch (const std::exception& error) {
    berth::cmd::print_error(error.what());
    return EXIT_FAILURE;
  }
}
