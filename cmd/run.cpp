#include "cmd/command.h"

#include <malloc.h>
#include <pthread.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <CLI/CLI.hpp>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <future>
#include <memory>
#include <nlohmann/json.hpp>
#include <string>
#include <tuple>

#include "base/text.h"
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

// Bytes that are not UTF-8 are replaced.
std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

class EscapedMessage final : public spdlog::custom_flag_formatter {
 public:
  using Escape = std::string (*)(std::string_view);

  explicit EscapedMessage(Escape escape) : escape_(escape) {}

  void format(const spdlog::details::log_msg& message, const std::tm& /*time*/, spdlog::memory_buf_t& line) override {
    line.append(escape_({message.payload.data(), message.payload.size()}));
  }

  std::unique_ptr<custom_flag_formatter> clone() const override { return std::make_unique<EscapedMessage>(escape_); }

 private:
  Escape escape_;
};

// Sends the log to standard error, one line for each message.
void start_logging(const RunOptions& options) {
  auto formatter = std::make_unique<spdlog::pattern_formatter>(spdlog::pattern_time_type::utc);
  formatter->add_flag<EscapedMessage>('*', printable).add_flag<EscapedMessage>('~', json_string);
  formatter->set_pattern(options.log_format == "json" ? R"({"ts":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","msg":%~})"
                                                      : "%Y-%m-%dT%H:%M:%S.%eZ %-7l %*");
  auto logger = std::make_shared<spdlog::logger>("berth", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  logger->set_formatter(std::move(formatter));
  logger->set_level(spdlog::level::from_str(options.log_level));
  spdlog::set_default_logger(std::move(logger));
}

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
  // Small blocks then merge as they are freed, so what a burst of one kind of object leaves is of use to the next.
  mallopt(M_MXFAST, 0);  // NOLINT(concurrency-mt-unsafe): no other thread runs yet.
  // The threads hand objects to each other, so with an arena each, none could reuse what another had freed.
  mallopt(M_ARENA_MAX, 1);  // NOLINT(concurrency-mt-unsafe): the same.
  start_logging(options);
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
