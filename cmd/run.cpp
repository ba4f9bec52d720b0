#include "cmd/command.h"

#include <pthread.h>
#include <spdlog/spdlog.h>

#include <CLI/CLI.hpp>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <future>
#include <memory>
#include <string>
#include <tuple>

#include "cmd/logging.h"
#include "controller/daemon/supervisor.h"

namespace berth::cmd {
namespace {

constexpr std::chrono::seconds stop_limit{5};
constexpr timespec poll_interval{.tv_nsec = 500'000'000};

struct RunOptions {
  // Paths, each empty when not given.
  std::string kubeconfig;
  std::string config;
  std::string log_level = "info";
  std::string log_format = "text";
};

// Threads inherit the mask, so these signals reach only `sigtimedwait`.
sigset_t block_stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

// A long cycle or a stuck name lookup is not waited for: the API server holds all state.
void stop(std::unique_ptr<controller::Supervisor> supervisor) {
  const auto stopped = std::async(std::launch::async, [&supervisor] { supervisor.reset(); });
  if (stopped.wait_for(stop_limit) == std::future_status::ready) return;
  spdlog::warn("still busy after {} s: exiting anyway", stop_limit.count());
  std::_Exit(EXIT_SUCCESS);
}

int run(const RunOptions& options) {
  start_logging(options.log_level, options.log_format == "json" ? LogFormat::Json : LogFormat::Text);
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  const sigset_t signals = block_stop_signals();
  auto supervisor = std::make_unique<controller::Supervisor>(
      controller::Supervisor::Options{options.kubeconfig, options.config, std::string(version())});

  int received = 0;
  while ((received = sigtimedwait(&signals, nullptr, &poll_interval)) < 0) supervisor->poll();
  spdlog::info("stopping on {}", received == SIGTERM ? "SIGTERM" : "SIGINT");
  stop(std::move(supervisor));
  return EXIT_SUCCESS;
}

}  // namespace

Command add_run(CLI::App& app) {
  const auto options = std::make_shared<RunOptions>();
  CLI::App* flags = app.add_subcommand("run", "Run the daemon");
  add_file_option(
      *flags, "--kubeconfig", options->kubeconfig,
      "How to reach the cluster. Default: the pod's service account, else $KUBECONFIG, else ~/.kube/config");
  add_file_option(*flags, "--config", options->config, "The Configuration. Default: the built-in settings");
  flags->add_option("--log-level", options->log_level, "What to log to standard error. Default: info")
      ->type_name("LEVEL")
      ->check(CLI::IsMember({"debug", "info", "warn", "error"}));
  flags->add_option("--log-format", options->log_format, "Lines of text, or one JSON object on each. Default: text")
      ->type_name("FORMAT")
      ->check(CLI::IsMember({"text", "json"}));
  return {flags, [options] { return run(*options); }};
}

}  // namespace berth::cmd
