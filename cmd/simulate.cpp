#include "cmd/command.h"

#include <fmt/core.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <memory>
#include <system_error>

#include "base/text.h"
#include "config/load.h"
#include "simulator/input/reader.h"
#include "simulator/input/submission.h"
#include "simulator/report/report.h"
#include "simulator/simulate.h"

namespace berth::cmd {
namespace {

using namespace std::chrono_literals;
using simulator::Notes;

// Neither bad input nor a bad command line.
constexpr int cut_short_status = 3;

struct SimulateOptions {
  std::vector<std::string> paths;
  std::string config;
  std::string output = "table";
  std::string html;
};

// On standard error, once a run has taken a second: one line that is rewritten on a terminal, and elsewhere a new one
// every ten seconds.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() {
    if (shown_ && on_terminal_) std::fputs("\r\x1b[K", stderr);
  }

  void show(const auto& make_text) {
    const auto now = std::chrono::steady_clock::now();
    if (now < next_) return;
    next_ = now + (on_terminal_ ? 200ms : 10s);
    shown_ = true;
    fmt::print(stderr, "{}{}{}", on_terminal_ ? "\r" : "", make_text(), on_terminal_ ? "\x1b[K" : "\n");
  }

 private:
  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
  bool shown_ = false;
  std::chrono::steady_clock::time_point next_ = std::chrono::steady_clock::now() + (on_terminal_ ? 1s : 10s);
};

config::Configuration configuration_of(const SimulateOptions& options, Notes& notes) {
  if (options.config.empty()) return simulator::with_every_kind(config::defaults().configuration);
  auto loaded = config::load_file(options.config);
  if (!loaded) throw simulator::InputError(loaded.error());
  notes = std::move(loaded->warnings);
  return std::move(loaded->configuration);
}

simulator::SimulationResult outcome_of(const SimulateOptions& options, Notes& notes) {
  const config::Configuration config = configuration_of(options, notes);
  ProgressLine line;
  auto manifests = simulator::read_manifests(options.paths, [&](std::size_t objects) {
    line.show([&] { return fmt::format("Reading: {} objects", objects); });
  });
  return simulator::simulate(std::move(manifests), config, notes, [&](const simulator::Progress& progress) {
    line.show([&] {
      return fmt::format("Simulating: at {}, {} of {} jobs submitted, {} finished", brief(progress.clock),
                         progress.submitted, progress.jobs, progress.finished);
    });
  });
}

void check_written(std::ostream& out, const std::string& name) {
  if (!out.flush()) throw std::system_error(errno, std::generic_category(), name + ": cannot be written");
}

int simulate(const SimulateOptions& options) {
  Notes notes;
  simulator::SimulationResult outcome;
  try {
    outcome = outcome_of(options, notes);
  } catch (const simulator::InputError& error) {
    fmt::print(stderr, "error: {}\n", printable(error.what()));
    return EXIT_FAILURE;
  }
  for (const std::string& note : notes) fmt::print(stderr, "note: {}\n", printable(note));
  if (!options.html.empty()) {
    std::ofstream page(options.html, std::ios::binary);
    if (page) simulator::write_html(outcome, page);
    check_written(page, options.html);
  }
  options.output == "json" ? simulator::write_json(outcome, std::cout) : simulator::write_table(outcome, std::cout);
  check_written(std::cout, "standard output");
  if (outcome.cut_short.empty()) return EXIT_SUCCESS;
  fmt::print(stderr, "error: the run was cut short: {}\n", printable(outcome.cut_short));
  return cut_short_status;
}

}  // namespace

Command add_simulate(CLI::App& app) {
  const auto options = std::make_shared<SimulateOptions>();
  CLI::App* flags = app.add_subcommand("simulate", "See what would happen to jobs, without a cluster");
  flags->add_option("-f,--filename", options->paths, "Manifests: files, folders, or - for standard input")
      ->type_name("PATH")
      ->required();
  add_file_option(*flags, "--config", options->config,
                  "The Configuration. Default: the built-in settings, with every job kind");
  flags->add_option("-o,--output", options->output, "How to print the outcome. Default: table")
      ->type_name("FORMAT")
      ->check(CLI::IsMember({"table", "json"}));
  add_file_option(*flags, "--html", options->html, "Also write a page with a timeline to this file");
  flags->footer(
      "A job's annotations berth.dev/submit-at and berth.dev/run-for say when it comes and how long it runs.");
  return {flags, [options] { return simulate(*options); }};
}

}  // namespace berth::cmd
