#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/yaml.h"

namespace berth {

// Makes trees of a parser's events, and holds them to the limits. All methods throw YamlRemark.
class YamlBuilder {
 public:
  struct Options {
    // An object is a document, or an item that goes to `on_item`.
    std::size_t largest_object_mib = 0;
    YamlExtras extras = YamlExtras::Refuse;
    // If empty, items stay in their document.
    OnYaml on_item;
    OnYaml on_document;
  };

  explicit YamlBuilder(Options options) : options_(std::move(options)) {}

  // In a map, keys and values come in turn. `anchor` is empty for none.
  void scalar(YamlNode::Kind kind, std::string text, std::uint32_t line, std::string_view anchor = {});
  void open(YamlNode::Kind kind, std::uint32_t line, std::string_view anchor = {});
  void close();
  void alias(std::string_view anchor, std::uint32_t line);

 private:
  struct Frame {
    YamlNode node;
    std::string anchor;
    // The key whose value comes next.
    std::optional<YamlNode> key;
    // Whether the list's items go to `on_item`.
    bool streams = false;
  };

  void charge(const YamlNode& node, std::uint32_t line, std::size_t& total);
  void check_copies(std::size_t bytes, std::uint32_t line) const;
  void add(YamlNode node, std::string_view anchor);
  void hand_over(YamlNode object, const OnYaml& receiver);
  void settle_keys(YamlNode& map) const;

  Options options_;
  std::vector<Frame> open_;
  std::unordered_map<std::string, YamlNode> anchors_;
  // Bytes are about a value's size as JSON.
  std::size_t object_bytes_ = 0;
  std::size_t object_values_ = 0;
  std::size_t written_ = 0;
  std::size_t written_before_object_ = 0;
  std::size_t copied_ = 0;
  // The copies in `anchors_` have limits of their own, since they are no part of an object.
  std::size_t anchored_bytes_ = 0;
  std::size_t anchored_values_ = 0;
};

}  // namespace berth
