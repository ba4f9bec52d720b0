#include "cmd/command.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "base/text.h"
#include "config/load.h"

namespace berth::cmd {
namespace {

int check_config(const std::string& path) {
  const auto loaded = config::load_file(path == "-" ? "/dev/stdin" : path);
  if (!loaded) {
    fmt::print(stderr, "error: {}\n", printable(loaded.error()));
    return EXIT_FAILURE;
  }
  for (const std::string& warning : loaded->warnings) fmt::print(stderr, "warning: {}\n", printable(warning));
  fmt::print("{} is valid\n", path == "-" ? "The configuration" : printable(path));
  return EXIT_SUCCESS;
}

}  // namespace

Command add_check_config(CLI::App& app) {
  const auto path = std::make_shared<std::string>();
  CLI::App* flags = app.add_subcommand("check-config", "Check a Configuration file, without a cluster");
  add_file_option(*flags, "file", *path, "Berth's Configuration or Kueue's, or its ConfigMap; - for standard input")
      ->required();
  return {flags, [path] { return check_config(*path); }};
}

}  // namespace berth::cmd
