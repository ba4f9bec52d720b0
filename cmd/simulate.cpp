#include "cmd/command.h"

#include <fmt/core.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <memory>
#include <system_error>
#include <variant>

#include "api/kueue/time_terms.h"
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
  bool compares() const { return !add_nodes.empty() || !annotate.empty() || !with.empty() || !with_config.empty(); }

  std::vector<std::string> paths;
  std::string config;
  std::string output = "table";
  std::string html;
  bool replay = false;
  std::string since;
  std::vector<std::string> add_nodes;
  bool keep_quota = false;
  std::vector<std::string> annotate;
  std::vector<std::string> with;
  std::string with_config;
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

config::Configuration load_configuration(const std::string& path, Notes& notes) {
  if (path.empty()) return simulator::with_every_kind(config::defaults().configuration);
  auto loaded = config::load_file(path);
  if (!loaded) throw simulator::InputError(loaded.error());
  for (std::string& warning : loaded->warnings) simulator::add_note(notes, std::move(warning));
  return std::move(loaded->configuration);
}

std::vector<simulator::Manifest> read_with_progress(const std::vector<std::string>& paths, ProgressLine& line) {
  return simulator::read_manifests(
      paths, [&](std::size_t objects) { line.show([&] { return fmt::format("Reading: {} objects", objects); }); });
}

simulator::RunOptions run_options_of(const SimulateOptions& options, ProgressLine& line) {
  const auto show = [&line](const simulator::Progress& progress) {
    line.show([&] {
      return fmt::format("Simulating: at {}, {} of {} jobs submitted, {} finished", brief(progress.clock),
                         progress.submitted, progress.jobs, progress.finished);
    });
  };
  return {.replay = options.replay, .since = api::parse_time_span(options.since), .on_progress = show};
}

simulator::Changes changes_of(const SimulateOptions& options, ProgressLine& line, Notes& notes) {
  if (std::ranges::count(options.paths, "-") > 0 && std::ranges::count(options.with, "-") > 0)
    throw simulator::InputError("--with -: standard input is already read by -f");
  simulator::Changes changes{.sources = options.with, .keeps_quota = options.keep_quota};
  std::ranges::replace(changes.sources, "-", "<stdin>");
  for (const std::string& text : options.add_nodes) changes.nodes.push_back(simulator::MoreNodes::parse(text));
  for (const std::string& text : options.annotate)
    changes.annotations.push_back(simulator::QueueAnnotation::parse(text));
  changes.objects = read_with_progress(options.with, line);
  if (!options.with_config.empty()) {
    changes.config = load_configuration(options.with_config, notes);
    changes.sources.push_back(options.with_config);
  }
  return changes;
}

using Outcome = std::variant<simulator::SimulationResult, simulator::Comparison>;

Outcome outcome_of(const SimulateOptions& options, Notes& notes) {
  const config::Configuration config = load_configuration(options.config, notes);
  ProgressLine line;
  const simulator::RunOptions how = run_options_of(options, line);
  if (!options.compares()) return simulator::simulate(read_with_progress(options.paths, line), config, notes, how);
  // The changes come first, so that a slip in a flag shows before a large dump is read.
  const simulator::Changes changes = changes_of(options, line, notes);
  return simulator::compare(read_with_progress(options.paths, line), config, changes, notes, how);
}

void check_written(std::ostream& out, const std::string& name) {
  if (!out.flush()) throw std::system_error(errno, std::generic_category(), name + ": cannot be written");
}

int status_of(const simulator::SimulationResult& outcome, std::string_view which = "the run") {
  if (outcome.cut_short.empty()) return EXIT_SUCCESS;
  fmt::print(stderr, "error: {} was cut short: {}\n", which, printable(outcome.cut_short));
  return cut_short_status;
}

int status_of(const simulator::Comparison& comparison) {
  const int first = status_of(comparison.as_it_is, "the unchanged run");
  return std::max(first, status_of(comparison.changed, "the changed run"));
}

int report(const auto& outcome, const SimulateOptions& options) {
  if (!options.html.empty()) {
    std::ofstream page(options.html, std::ios::binary);
    if (page) simulator::write_html(outcome, page);
    check_written(page, options.html);
  }
  options.output == "json" ? simulator::write_json(outcome, std::cout) : simulator::write_table(outcome, std::cout);
  check_written(std::cout, "standard output");
  return status_of(outcome);
}

int simulate(const SimulateOptions& options) {
  Notes notes;
  Outcome outcome;
  try {
    outcome = outcome_of(options, notes);
  } catch (const simulator::InputError& error) {
    fmt::print(stderr, "error: {}\n", printable(error.what()));
    return EXIT_FAILURE;
  }
  for (const std::string& note : notes) fmt::print(stderr, "note: {}\n", printable(note));
  return std::visit([&](const auto& either) { return report(either, options); }, outcome);
}

void add_replay_flags(CLI::App& flags, SimulateOptions& options) {
  const CLI::Validator is_span(
      [](const std::string& given) {
        return api::parse_time_span(given) ? "" : "must be a duration such as 7d or 12h";
      },
      "");
  CLI::Option* replay = flags.add_flag("--replay", options.replay, "Run a dump's Workloads again, at their real times");
  flags.add_option("--since", options.since, "Replay only this long before the dump was saved, such as 7d")
      ->type_name("DURATION")
      ->check(is_span)
      ->needs(replay);
}

void add_change_flags(CLI::App& flags, SimulateOptions& options) {
  const std::string group = "Changes, to compare with things as they are";
  CLI::Option* add_nodes =
      flags
          .add_option("--add-nodes", options.add_nodes, "Copies of NODE, or of the commonest sort, and quota to match")
          ->type_name("COUNT[:NODE]")
          ->group(group);
  flags.add_flag("--keep-quota", options.keep_quota, "Add the nodes, but no quota")->needs(add_nodes)->group(group);
  flags.add_option("--annotate", options.annotate, "On one ClusterQueue or all, such as berth.dev/order=short-first")
      ->type_name("[CLUSTERQUEUE:]KEY=VALUE")
      ->group(group);
  flags.add_option("--with", options.with, "Objects to add, or to replace those of the same name")
      ->type_name("PATH")
      ->group(group);
  add_file_option(flags, "--with-config", options.with_config, "Another Configuration")->group(group);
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
  add_replay_flags(*flags, *options);
  add_change_flags(*flags, *options);
  flags->footer(
      "A job's annotations berth.dev/submit-at and berth.dev/run-for say when it comes and how long it runs.");
  return {flags, [options] { return simulate(*options); }};
}

}  // namespace berth::cmd
