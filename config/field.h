#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/labels.h"
#include "base/quantity.h"
#include "base/time.h"
#include "config/document.h"

namespace berth::config {

// A place in the document, which may be absent. A null value is absent too, and an absent value reads as empty.
// Reading a value of the wrong type throws a Remark that names the key.
// Looking a key up is what makes it known, so every valid key must be looked up, whatever the other keys say.
class Field {
 public:
  Field(Node& root, std::vector<Remark>& warnings) : Field(&root, "", root.line, warnings) {}

  explicit operator bool() const { return node_ != nullptr && node_->kind != Node::Kind::Null; }
  Field operator[](std::string_view key) const;
  std::vector<Field> items() const;
  // The entries of a map that may have any keys.
  std::vector<Field> members() const;
  const std::string& key() const { return node_->key; }
  // Itself, if it is present.
  Field required() const;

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
  std::optional<api::LabelSelector> selector() const;

  [[noreturn]] void reject(std::string_view problem) const;
  void warn(std::string_view consequence) const;

  // Throws for the first key, here or below, that was never looked up.
  void reject_unknown_keys() const;

 private:
  Field(Node* node, std::string path, int line, std::vector<Remark>& warnings);

  Field child(std::string_view key, Node* node) const;
  void expect(Node::Kind kind, std::string_view what) const;
  const std::string& scalar(std::string_view what) const;
  [[noreturn]] void reject_value(std::string_view what) const;
  Remark remark(std::string_view text) const;

  Node* node_;
  std::string path_;
  // Of the nearest value that is present.
  int line_;
  std::vector<Remark>* warnings_;
};

template <typename Target, typename Value>
void set_if_given(Target& target, const std::optional<Value>& value) {
  if (value) target = *value;
}

}  // namespace berth::config
