#include "cmd/command.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <unistd.h>

#include <CLI/App.hpp>
#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <memory>

#include "cmd/inspector.h"
#include "controller/server/dashboard.h"

namespace berth::cmd {
namespace {

constexpr std::size_t explanation_width = 100;
// Lists of the whole cluster are left so many times as long as they took, for the API server's sake.
constexpr int rest_after_reading = 5;

struct DashboardOptions {
  ClusterFlags cluster;
  std::uint16_t port = 0;
  bool no_open = false;
};

// The page's data. Several tabs share each board that was read directly.
class LiveSource {
 public:
  LiveSource(const ClusterFlags& flags, const client::EventLoop& loop) : inspector_(flags), loop_(loop) {}

  std::string board() {
    const Instant began = loop_.now();
    if (began < fresh_until_) return board_;
    board_ = inspector_.board();
    if (inspector_.has_read_directly()) fresh_until_ = loop_.now() + rest_after_reading * (loop_.now() - began);
    return board_;
  }

  std::string explain(const api::Query& query) {
    const auto value_of = [&](std::string_view name) {
      const auto found = std::ranges::find(query, name, &api::Query::value_type::first);
      return found == query.end() ? "" : found->second;
    };
    const std::string workload = value_of("workload");
    const auto target = inspect::parse_target(workload.empty() ? std::array{value_of("kind"), value_of("name")}
                                                               : std::array{std::string("workload"), workload});
    if (!target || !api::is_dns_label(value_of("namespace"))) throw std::runtime_error("the request names no job");
    return inspector_.explain(*target, value_of("namespace"), {.terminal = {.width = explanation_width}});
  }

 private:
  Inspector inspector_;
  const client::EventLoop& loop_;
  std::string board_;
  Instant fresh_until_;
};

// With no desktop, nothing happens, and the printed address is enough.
void open_in_browser(std::string url) {
  std::string program = "xdg-open";
  const std::array<char*, 3> arguments{program.data(), url.data(), nullptr};
  posix_spawn_file_actions_t quiet;
  posix_spawn_file_actions_init(&quiet);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_addopen(&quiet, stream, "/dev/null", O_RDWR, 0);
  posix_spawn_file_actions_addclosefrom_np(&quiet, STDERR_FILENO + 1);
  posix_spawnp(nullptr, program.c_str(), &quiet, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&quiet);
}

int serve_dashboard(const DashboardOptions& options) {
  // Nothing needs saving, and a stop must not wait for a slow list.
  for (const int stop : {SIGINT, SIGTERM}) std::signal(stop, [](int /*signal*/) { std::_Exit(EXIT_SUCCESS); });
  client::AsioLoop loop;
  LiveSource source(options.cluster, loop);
  controller::Dashboard dashboard(
      loop, options.port,
      {std::bind_front(&LiveSource::board, &source), std::bind_front(&LiveSource::explain, &source)});
  // A cluster that is out of reach is better told of here than in the browser.
  source.board();
  print_report(fmt::format("The dashboard is at {}\n", dashboard.url()));
  if (!options.no_open) open_in_browser(dashboard.single_use_url());
  loop.run();
  return EXIT_SUCCESS;
}

}  // namespace

Command add_dashboard(CLI::App& app) {
  const auto options = std::make_shared<DashboardOptions>();
  CLI::App* flags = app.add_subcommand("dashboard", "Open a live page of the queues, the GPUs and the plan");
  options->cluster.add_to(*flags);
  flags->add_option("--port", options->port, "The port on 127.0.0.1. Default: any that is free")->type_name("N");
  flags->add_flag("--no-open", options->no_open, "Only print the address");
  return {flags, [options] { return serve_dashboard(*options); }};
}

}  // namespace berth::cmd
