#pragma once

#include <functional>
#include <string>
#include <string_view>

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

}  // namespace berth::cmd
