#pragma once

// The one reader of YAML, for the Configuration, kubeconfigs and manifests. docs/limits.md lists its limits.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace berth {

// A value, with its aliases and merge keys expanded. A map's keys are distinct, and in the order written.
struct YamlNode {
  // A Plain scalar has no quotes, so it may be a number or a boolean.
  enum class Kind : std::uint8_t { Null, Plain, Quoted, List, Map };

  bool is_scalar() const { return kind == Kind::Plain || kind == Kind::Quoted; }
  bool is_collection() const { return kind == Kind::List || kind == Kind::Map; }
  // Null when a map lacks that key.
  const YamlNode* find(std::string_view name) const;
  std::vector<const YamlNode*> sorted_by_key() const;

  Kind kind = Kind::Null;
  // From 1. A map's entry has the line of its key.
  std::uint32_t line = 0;
  // Set on the children of a map.
  std::string key;
  std::string text;
  std::vector<YamlNode> children;
};

// Something to tell a file's author. Thrown when the file cannot be used.
struct YamlRemark {
  std::string text() const { return key.empty() ? problem : key + ": " + problem; }

  // Zero for the file as a whole.
  std::uint32_t line = 0;
  // The key, path or alias at fault. The parser puts the file's own text nowhere else.
  std::string key;
  std::string problem;
  // Set by a YamlField.
  std::string file{};
};

// What to do with a repeated key, a key that is not text, and the documents after the first.
enum class YamlExtras : std::uint8_t { Refuse, Ignore };

// Reads a file of one document. Throws YamlRemark.
YamlNode parse_yaml(std::string_view text, YamlExtras extras = YamlExtras::Refuse);

// Fills as much of the buffer as there is input for, and returns how much that is.
using ReadBytes = std::function<std::size_t(std::span<char>)>;
ReadBytes bytes_of(std::string_view text);

// Reads any number of YAML documents or JSON values, and holds one object at a time. So the items of a document that
// is a list, or of a document's `items`, go to `on_item` as they end, and `on_document` gets the document without them.
// Throws YamlRemark.
using OnYaml = std::function<void(YamlNode)>;
void stream_yaml(ReadBytes read, OnYaml on_item, OnYaml on_document);

}  // namespace berth
