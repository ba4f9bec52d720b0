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
};

// Reads Berth's Configuration or Kueue's. The error, like each warning, is one line: `FILE:LINE: KEY: PROBLEM`.
std::expected<Loaded, std::string> load_file(const std::string& path);
// `file_name` is only for the messages.
std::expected<Loaded, std::string> load_text(std::string_view text, std::string_view file_name);

// What Berth runs with when it is given no file.
Loaded defaults();

}  // namespace berth::config
