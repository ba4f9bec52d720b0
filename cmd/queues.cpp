#include "cmd/command.h"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <memory>
#include <thread>

#include "base/text.h"
#include "cmd/inspector.h"

namespace berth::cmd {
namespace {

constexpr std::chrono::seconds watch_interval{2};
// Lists of the whole cluster are left so many times as long as they took, for the API server's sake.
constexpr int rest_after_lists = 5;

struct QueuesOptions {
  ClusterFlags cluster;
  inspect::QueuesQuery query;
  bool watch = false;
};

// Overwrites the screen from its top, with as many lines as it holds.
std::string as_screen(std::string_view report, std::size_t height) {
  std::string screen = "\x1b[H";
  for (std::size_t row = 1; !report.empty(); ++row) {
    const std::string_view line = report.substr(0, report.find('\n'));
    report.remove_prefix(std::min(line.size() + 1, report.size()));
    if (row == height) return screen + "\x1b[J… narrow it with a queue's name, --resource or --limit";
    screen += fmt::format("\x1b[K{}\n", line);
  }
  return screen + "\x1b[J";
}

// The first report has been made, so an error from here on is taken to pass.
[[noreturn]] void watch_queues(Inspector& inspector, const QueuesOptions& options, std::string report,
                               std::chrono::steady_clock::duration took) {
  for (;;) {
    const Terminal terminal = Terminal::of_process();
    const bool is_table = !options.cluster.wants_json();
    const std::string heading = is_table ? fmt::format("At {}\n", format_time(wall_time())) : "";
    print_report(is_table && terminal.height > 0 ? as_screen(heading + report, terminal.height)
                                                 : heading + report + (is_table ? "\n" : ""));
    std::this_thread::sleep_for(inspector.has_read_directly()
                                    ? std::max<decltype(took)>(watch_interval, rest_after_lists * took)
                                    : watch_interval);
    const auto began = std::chrono::steady_clock::now();
    try {
      report = inspector.queues(options.query, {options.cluster.output, Terminal::of_process()});
    } catch (const std::runtime_error& error) {
      const std::string line = fmt::format("berth: {}\n", printable(error.what()));
      report = is_table ? line : "";
      if (!is_table) fmt::print(stderr, "{}", line);
    }
    took = std::chrono::steady_clock::now() - began;
  }
}

int show_queues(const QueuesOptions& options) {
  Inspector inspector(options.cluster);
  const auto began = std::chrono::steady_clock::now();
  std::string report = inspector.queues(options.query, {options.cluster.output, Terminal::of_process()});
  if (options.watch) watch_queues(inspector, options, std::move(report), std::chrono::steady_clock::now() - began);
  print_report(report);
  return EXIT_SUCCESS;
}

}  // namespace

Command add_queues(CLI::App& app) {
  const auto options = std::make_shared<QueuesOptions>();
  CLI::App* flags = app.add_subcommand("queues", "Show quota, who holds it, and what waits and why");
  flags->add_option("queue", options->query.filter.queues, "Only these ClusterQueues and cohorts")->type_name("NAME");
  options->cluster.add_to(*flags);
  options->cluster.add_output_to(*flags);
  add_resource_option(*flags, options->query.filter.resources);
  const CLI::Validator is_count(
      [](const std::string& given) { return given.starts_with('-') ? "must not be negative" : ""; }, "");
  flags
      ->add_option("--limit", options->query.limit,
                   "How many jobs to list for each ClusterQueue; 0 for all. Default: 20")
      ->type_name("N")
      ->check(is_count);
  flags->add_flag("-w,--watch", options->watch, "Show it again every 2 s");
  return {flags, [options] { return show_queues(*options); }};
}

}  // namespace berth::cmd
