#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/quantity.h"
#include "base/time.h"
#include "base/yaml.h"

namespace berth {

// A file that is being read through YamlFields, which it must outlive.
struct YamlFile {
  std::string name;
  YamlNode root;
  // Whether remarks must quote no value.
  bool is_secret = false;
  std::vector<YamlRemark> warnings;
  // The keys that were looked up in each map. Any other that it holds is unknown.
  std::map<const YamlNode*, std::vector<std::string>> known_keys;
};

// A place in a file, which may be absent. A null value is absent too, and an absent value reads as empty.
// Reading a value of the wrong type throws a YamlRemark that names the key.
// Looking a key up is what makes it known, so every valid key must be looked up, whatever the other keys say.
class YamlField {
 public:
  explicit YamlField(YamlFile& file) : YamlField(&file.root, "", file.root.line, file) {}

  explicit operator bool() const { return node_ != nullptr && node_->kind != YamlNode::Kind::Null; }
  YamlField operator[](std::string_view key) const;
  std::vector<YamlField> items() const;
  // The entries of a map that may have any keys.
  std::vector<YamlField> members() const;
  const std::string& key() const { return node_->key; }
  const YamlNode& node() const { return *node_; }
  const std::string& file_name() const { return file_->name; }
  // Itself, if it is present.
  YamlField required() const;

  std::optional<std::string> text() const;
  std::vector<std::string> texts() const;
  // Text that `is_valid` accepts. `what` completes "must be".
  std::optional<std::string> text(bool (*is_valid)(std::string_view), std::string_view what) const;
  std::optional<std::string> one_of(const std::vector<std::string_view>& choices) const;
  std::optional<bool> boolean() const;
  std::optional<std::int32_t> integer(std::int32_t least,
                                      std::int32_t most = std::numeric_limits<std::int32_t>::max()) const;
  std::optional<double> number() const;
  // Never negative.
  std::optional<Duration> duration() const;
  std::optional<Duration> positive_duration() const;
  std::optional<Quantity> quantity() const;

  [[noreturn]] void reject(std::string_view problem) const;
  void warn(std::string_view consequence) const;

  // Throws for the first key, here or below, that was never looked up.
  void reject_unknown_keys() const;

 private:
  YamlField(const YamlNode* node, std::string path, std::uint32_t line, YamlFile& file);

  YamlField child(std::string_view key, const YamlNode* node) const;
  void expect(YamlNode::Kind kind, std::string_view what) const;
  const std::string& scalar(std::string_view what) const;
  [[noreturn]] void reject_value(std::string_view what) const;
  YamlRemark remark(std::string_view text) const { return {line_, path_, std::string(text), file_->name}; }

  const YamlNode* node_;
  std::string path_;
  // Of the nearest value that is present.
  std::uint32_t line_;
  YamlFile* file_;
};

}  // namespace berth
