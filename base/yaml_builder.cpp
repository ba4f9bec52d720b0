#include "base/yaml_builder.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

namespace berth {
namespace {

constexpr std::size_t deepest_yaml = 100;
// Each takes about 100 bytes of memory.
constexpr std::size_t most_yaml_values = 600'000;
constexpr std::size_t punctuation_per_value = 8;
// A line for each job, which refers to a shared template, stays well within this.
constexpr std::size_t most_copies_per_byte = 50;

// The entries whose key an earlier entry has.
std::set<const YamlNode*> repeated_entries(const YamlNode& map) {
  std::set<const YamlNode*> repeats;
  if (map.children.size() < 2) return repeats;
  const std::vector<const YamlNode*> sorted = map.sorted_by_key();
  for (std::size_t i = 1; i < sorted.size(); ++i) {
    if (sorted[i]->key == sorted[i - 1]->key) repeats.insert(sorted[i]);
  }
  return repeats;
}

void append_merged(YamlNode& source, std::vector<YamlNode>& entries, YamlExtras extras) {
  if (!source.is_collection()) {
    if (extras == YamlExtras::Refuse) throw YamlRemark{source.line, "<<", "must refer to a map"};
    // A YamlField refuses this entry, if the map is ever read.
    entries.push_back({.line = source.line, .key = "<<"});
  }
  for (YamlNode& child : source.children)
    source.kind == YamlNode::Kind::List ? append_merged(child, entries, extras) : entries.push_back(std::move(child));
}

// Returns the bytes of `node`, and adds its values to `values`.
std::size_t measure_yaml(const YamlNode& node, std::size_t depth, std::uint32_t line, std::size_t& values) {
  if (node.is_collection() && depth == deepest_yaml) throw YamlRemark{line, "", "values are nested too deeply"};
  if (++values > most_yaml_values)
    throw YamlRemark{line, "", "the object has more than 600,000 values, with its aliases expanded"};
  std::size_t bytes = punctuation_per_value + node.key.size() + node.text.size();
  for (const YamlNode& child : node.children) bytes += measure_yaml(child, depth + 1, line, values);
  return bytes;
}

}  // namespace

const YamlNode* YamlNode::find(std::string_view name) const {
  const auto found = std::ranges::find(children, name, &YamlNode::key);
  return found == children.end() ? nullptr : &*found;
}

std::vector<const YamlNode*> YamlNode::sorted_by_key() const {
  std::vector<const YamlNode*> sorted(children.size());
  std::ranges::transform(children, sorted.begin(), [](const YamlNode& child) { return &child; });
  std::ranges::sort(sorted, {}, [](const YamlNode* child) { return std::pair(std::string_view(child->key), child); });
  return sorted;
}

void YamlBuilder::scalar(YamlNode::Kind kind, std::string text, std::uint32_t line, std::string_view anchor) {
  YamlNode node{.kind = kind, .line = line, .text = std::move(text)};
  charge(node, line, written_);
  add(std::move(node), anchor);
}

void YamlBuilder::open(YamlNode::Kind kind, std::uint32_t line, std::string_view anchor) {
  const bool of_objects = open_.empty() || (open_.size() == 1 && open_[0].key && open_[0].key->text == "items");
  Frame frame{.node = {.kind = kind, .line = line},
              .anchor = std::string(anchor),
              .streams = options_.on_item && kind == YamlNode::Kind::List && of_objects};
  charge(frame.node, line, written_);
  open_.push_back(std::move(frame));
}

void YamlBuilder::close() {
  Frame frame = std::move(open_.back());
  open_.pop_back();
  if (frame.node.kind == YamlNode::Kind::Map) settle_keys(frame.node);
  add(std::move(frame.node), frame.anchor);
}

void YamlBuilder::alias(std::string_view anchor, std::uint32_t line) {
  const auto found = anchors_.find(std::string(anchor));
  if (found == anchors_.end()) {
    if (std::ranges::count(open_, anchor, &Frame::anchor) > 0)
      throw YamlRemark{line, "", "an alias refers to the value that holds it"};
    throw YamlRemark{line, fmt::format("*{}", anchor), "the alias refers to no earlier value of this document"};
  }
  charge(found->second, line, copied_);
  check_copies(copied_, line);
  add(found->second, {});
}

void YamlBuilder::charge(const YamlNode& node, std::uint32_t line, std::size_t& total) {
  const std::size_t bytes = measure_yaml(node, open_.size(), line, object_values_);
  total += bytes;
  object_bytes_ += bytes;
  if (const std::size_t mib = options_.largest_object_mib; object_bytes_ > mib << 20U)
    throw YamlRemark{line, "", fmt::format("the object is larger than {} MiB, with its aliases expanded", mib)};
}

void YamlBuilder::check_copies(std::size_t bytes, std::uint32_t line) const {
  if (bytes > (options_.largest_object_mib << 20U) + (most_copies_per_byte * written_before_object_))
    throw YamlRemark{line, "", fmt::format("aliases make the file more than {} times as large", most_copies_per_byte)};
}

void YamlBuilder::add(YamlNode node, std::string_view anchor) {
  if (!anchor.empty() && !open_.empty()) {
    anchored_bytes_ += measure_yaml(node, open_.size(), node.line, anchored_values_);
    check_copies(anchored_bytes_, node.line);
    anchors_[std::string(anchor)] = node;
  }
  if (open_.empty()) {
    anchors_.clear();
    return hand_over(std::move(node), options_.on_document);
  }
  Frame& parent = open_.back();
  if (parent.streams) return hand_over(std::move(node), options_.on_item);
  if (parent.key) {
    node.key = std::move(parent.key->text);
    node.line = parent.key->line;
    parent.key.reset();
  } else if (parent.node.kind == YamlNode::Kind::Map) {
    // In a manifest, `null` may be a label's key.
    const bool is_text = options_.on_item ? !node.is_collection() : node.is_scalar();
    if (!is_text && options_.extras == YamlExtras::Refuse) throw YamlRemark{node.line, "", "a key must be text"};
    parent.key = std::move(node);
    return;
  }
  parent.node.children.push_back(std::move(node));
}

void YamlBuilder::hand_over(YamlNode object, const OnYaml& receiver) {
  object_bytes_ = object_values_ = anchored_values_ = 0;
  written_before_object_ = written_;
  receiver(std::move(object));
}

// Adds the entries that `<<` stands for, and leaves only the first entry of each key.
void YamlBuilder::settle_keys(YamlNode& map) const {
  std::vector<YamlNode>& entries = map.children;
  std::set<const YamlNode*> repeats = repeated_entries(map);
  if (!repeats.empty() && options_.extras == YamlExtras::Refuse) {
    const YamlNode& repeat = **repeats.begin();
    const char* hint = options_.on_item && open_.empty() ? ". Is a line of --- missing between objects?" : "";
    throw YamlRemark{repeat.line, repeat.key, fmt::format("is given twice{}", hint)};
  }
  const auto is_repeat = [&](const YamlNode& entry) { return repeats.contains(&entry); };
  std::erase_if(entries, is_repeat);
  const auto merge = std::ranges::find(entries, "<<", &YamlNode::key);
  if (merge == entries.end()) return;
  YamlNode merged = std::move(*merge);
  entries.erase(merge);
  append_merged(merged, entries, options_.extras);
  repeats = repeated_entries(map);
  std::erase_if(entries, is_repeat);
}

}  // namespace berth
