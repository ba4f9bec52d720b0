#pragma once

#include <expected>
#include <string>
#include <string_view>
#include <vector>

#include "config/configuration.h"

namespace berth::config {

struct Loaded {
  Configuration configuration;
  // One line for each setting that is valid but that Berth does not act on, saying what will not happen.
  std::vector<std::string> warnings;
  // The file's text.
  std::string text;
};

// Reads Berth's Configuration or Kueue's. The error, like each warning, is one line: `FILE:LINE: KEY: PROBLEM`.
// `file_name` is only for those messages.
std::expected<Loaded, std::string> load_text(std::string_view text, std::string_view file_name);
// The same for a ConfigMap that holds the Configuration, in YAML or JSON. Messages name the file as `FILE[KEY]`.
std::expected<Loaded, std::string> load_config_map(std::string_view text, std::string_view file_name);
// The file may hold either.
std::expected<Loaded, std::string> load_file(const std::string& path);

// The contents alone, cut off once they are too large to load.
std::expected<std::string, std::string> read_file(const std::string& path);

// The Configuration that applies when no file is given.
Loaded defaults();

}  // namespace berth::config
