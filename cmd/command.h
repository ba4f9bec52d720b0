#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace CLI {  // NOLINT(readability-identifier-naming): CLI11's name.
class App;
class Option;
}  // namespace CLI

namespace berth::cmd {

// A subcommand that has been added to the command line.
struct Command {
  const CLI::App* flags;
  // Called if it was chosen, with its flags read. Returns the exit status, or throws a one-line std::exception.
  std::function<int()> run;
};

std::string_view version();

// Refuses an empty path, as an unset variable gives: that must not lead to some other cluster or to the defaults.
CLI::Option* add_file_option(CLI::App& command, const std::string& name, std::string& path, const std::string& help);

// `berth run`: the daemon, until SIGTERM or SIGINT.
Command add_run(CLI::App& app);

// `berth check-config`: reads a Configuration as the daemon would.
Command add_check_config(CLI::App& app);

// `berth check-cluster`: what would behave differently if Berth replaced the cluster's Kueue.
Command add_check_cluster(CLI::App& app);

// `berth simulate`: runs manifests through the daemon's decisions, on a virtual clock.
Command add_simulate(CLI::App& app);

// `berth explain`: why a job, Workload or pod is where it is, and what comes next.
Command add_explain(CLI::App& app);

// `berth queues`: the cohort tree with its quota and use, and what waits.
Command add_queues(CLI::App& app);

// `berth usage`: the hours of each resource, from the stored daily totals.
Command add_usage(CLI::App& app);

// `berth dashboard`: a live page on loopback, until SIGTERM or SIGINT.
Command add_dashboard(CLI::App& app);

// `berth completion`: prints a script for a shell, which calls `berth __complete`.
Command add_completion(CLI::App& app);

// Returns whether the program's `words` ask for completion: through `__complete`, or the name `kubectl_complete-berth`.
// If so, it prints what the last could become, in the form that kubectl expects of a plugin: a line for each choice,
// with a tab before its description, and then `:4`, or `:6` if no space is to follow, or `:0` to offer files.
bool complete(CLI::App& app, std::span<const std::string> words);

// Null if the word names none.
CLI::App* find_command(CLI::App& app, const std::string& word);

// As with kubectl, a command's flags may stand before it: `-n lab queues` becomes `queues -n lab`.
std::vector<std::string> with_command_first(CLI::App& app, std::span<const std::string> arguments);

}  // namespace berth::cmd
