#include "cmd/run.h"

#include <pthread.h>
#include <spdlog/spdlog.h>

#include <CLI/CLI.hpp>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <future>
#include <memory>
#include <optional>
#include <stdexcept>
#include <tuple>

#include "client/kubeconfig.h"
#include "cmd/logging.h"
#include "config/reload.h"
#include "controller/runtime/daemon.h"

namespace berth::cmd {
namespace {

constexpr std::chrono::seconds stop_limit{5};
constexpr timespec poll_interval{.tv_nsec = 500'000'000};

struct Options {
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
void stop(std::unique_ptr<controller::Daemon> daemon) {
  const auto stopped = std::async(std::launch::async, [&daemon] { daemon.reset(); });
  if (stopped.wait_for(stop_limit) == std::future_status::ready) return;
  spdlog::warn("still busy after {} s: exiting anyway", stop_limit.count());
  std::_Exit(EXIT_SUCCESS);
}

int run(const Options& options) {
  start_logging(options.log_level, options.log_format == "json" ? LogFormat::Json : LogFormat::Text);
  auto loaded = options.config.empty() ? config::defaults() : config::load_file(options.config);
  if (!loaded) throw std::runtime_error(loaded.error());
  const client::Access access = client::find_access(options.kubeconfig, client::Environment::of_process());
  config::Configuration configuration = loaded->configuration;

  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  const sigset_t signals = block_stop_signals();
  auto daemon = std::make_unique<controller::Daemon>(configuration, access, version());
  for (const std::string& warning : loaded->warnings) spdlog::warn("{}", warning);
  std::optional<config::FileFollower> file;
  if (!options.config.empty()) file.emplace(options.config, std::move(*loaded));

  int received = 0;
  while ((received = sigtimedwait(&signals, nullptr, &poll_interval)) < 0) {
    if (auto outcome = file ? file->poll() : std::nullopt) {
      if (*outcome) configuration.scheduler = (*outcome)->scheduler;
      daemon->reload(std::move(*outcome));
    }
    if (daemon->has_yielded()) {
      daemon.reset();
      daemon = std::make_unique<controller::Daemon>(configuration, access, version());
    }
  }
  spdlog::info("stopping on {}", received == SIGTERM ? "SIGTERM" : "SIGINT");
  stop(std::move(daemon));
  return EXIT_SUCCESS;
}

}  // namespace

Command add_run(CLI::App& app) {
  const auto options = std::make_shared<Options>();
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
