#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace berth::config {

// Something to tell the file's author. Thrown when the file cannot be used.
struct Remark {
  // From 1. Zero for the file as a whole.
  int line = 0;
  std::string text;
};

// A YAML value, with its aliases and merge keys expanded.
struct Node {
  enum class Kind : std::uint8_t { Null, Scalar, List, Map };

  Kind kind = Kind::Null;
  int line = 0;
  // Set on the children of a map.
  std::string key;
  std::string text;
  std::vector<Node> children;
  // The keys that were looked up in a map. Any other that it holds is unknown.
  std::vector<std::string> known_keys;
};

// Throws Remark on bad syntax, a repeated key, a second document, or aliases that expand beyond reason.
Node parse_document(std::string_view text);

}  // namespace berth::config
