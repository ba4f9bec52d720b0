#include "cmd/command.h"

#include <CLI/App.hpp>
#include <algorithm>

namespace berth::cmd {
namespace {

bool awaits_value(CLI::App& app, const std::string& flag) {
  return std::ranges::any_of(app.get_subcommands({}), [&](const CLI::App* command) {
    const CLI::Option* option = command->get_option_no_throw(flag);
    return option != nullptr && option->get_items_expected_max() > 0;
  });
}

}  // namespace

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
