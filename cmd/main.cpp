#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <string>
#include <vector>

#include "base/text.h"
#include "cmd/command.h"

namespace berth::cmd {
namespace {

constexpr int usage_error = 2;

void print_error(std::string_view message) { fmt::print(stderr, "berth: {}\n", printable(message)); }

int refuse_usage(const CLI::App& app, std::string_view problem) {
  print_error(fmt::format("{} (see {} --help)", problem, app.get_name()));
  return usage_error;
}

int refuse_command(CLI::App& app, std::string_view problem) {
  std::string names;
  for (const CLI::App* command : app.get_subcommands({})) names += (names.empty() ? "" : ", ") + command->get_name();
  return refuse_usage(app, fmt::format("{}. The commands are {}", problem, names));
}

bool awaits_value(CLI::App& app, const std::string& flag) {
  return std::ranges::any_of(app.get_subcommands({}), [&](const CLI::App* command) {
    const CLI::Option* option = command->get_option_no_throw(flag);
    return option != nullptr && option->get_items_expected_max() > 0;
  });
}

int dispatch(int argc, char** argv) {
  const std::vector<std::string> words(argv, argv + argc);
  const bool is_plugin = argc > 0 && words.front().ends_with("kubectl-berth");
  CLI::App app("Berth queues Kubernetes jobs against quota, and binds their pods.",
               is_plugin ? "kubectl berth" : "berth");
  app.set_version_flag("--version", fmt::format("berth {}", version()), "Print the version and exit");
  app.require_subcommand(0, 1);
  const std::vector<Command> commands{
      add_run(app),   add_check_config(app), add_check_cluster(app), add_queues(app),     add_explain(app),
      add_usage(app), add_dashboard(app),    add_simulate(app),      add_completion(app),
  };

  if (complete(app, words)) return EXIT_SUCCESS;
  const std::vector<std::string> arguments = with_command_first(app, std::span(words).subspan(argc > 0 ? 1 : 0));
  try {
    // CLI11 takes them last first.
    app.parse(std::vector(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::Success& asked) {
    return app.exit(asked);
  } catch (const CLI::ParseError& error) {
    if (!arguments.empty() && !arguments[0].starts_with('-') && find_command(app, arguments[0]) == nullptr)
      return refuse_command(app, fmt::format("there is no command \"{}\"", arguments[0]));
    return refuse_usage(app, error.what());
  }
  for (const Command& command : commands) {
    if (command.flags->parsed()) return command.run();
  }
  return refuse_command(app, "a command is required");
}

}  // namespace

std::string_view version() { return BERTH_VERSION; }

CLI::Option* add_file_option(CLI::App& command, const std::string& name, std::string& path, const std::string& help) {
  const CLI::Validator not_empty([](const std::string& given) { return given.empty() ? "the path is empty" : ""; }, "");
  return command.add_option(name, path, help)->type_name("FILE")->check(not_empty);
}

CLI::App* find_command(CLI::App& app, const std::string& word) {
  const auto named = app.get_subcommands([&](CLI::App* command) { return command->check_name(word); });
  return named.empty() ? nullptr : named.front();
}

std::vector<std::string> with_command_first(CLI::App& app, std::span<const std::string> arguments) {
  std::vector<std::string> words(arguments.begin(), arguments.end());
  auto word = words.begin();
  // The program's own flags, such as --version, stay its own.
  while (word != words.end() && word->starts_with('-') && app.get_option_no_throw(*word) == nullptr)
    std::ranges::advance(word, awaits_value(app, *word) ? 2 : 1, words.end());
  if (word != words.end() && find_command(app, *word) != nullptr) std::rotate(words.begin(), word, word + 1);
  return words;
}

}  // namespace berth::cmd

int main(int argc, char** argv) {
  try {
    return berth::cmd::dispatch(argc, argv);
  } catch (const std::exception& error) {
    berth::cmd::print_error(error.what());
    return EXIT_FAILURE;
  }
}
