#pragma once

// The little language in which a kind's description reads an object. docs/job-kinds.md is its manual.

#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

namespace berth::api {

class SyntaxError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// What an expression's paths start from.
struct Scope {
  Json object;
  // The entry of a list or map that a pod set is made from, and its path for messages.
  Json item;
  std::string_view item_path;
  std::string_view pod_set;
};

namespace syntax {
struct Tree;
}

// Immutable, and so thread-safe.
template <typename Value>
class Expression {
 public:
  // An expression that has no value.
  Expression() = default;
  // Throws SyntaxError, also for an expression of another type.
  Expression(std::string_view source);
  Expression(const char* source) : Expression(std::string_view(source)) {}
  Expression(const std::string& source) : Expression(std::string_view(source)) {}

  explicit operator bool() const { return tree_ != nullptr; }
  bool uses_item() const;
  bool uses_pod_set() const;
  // As written, with the item's path for `item`.
  std::string describe(const Scope& scope) const;

  // Empty if it comes to a field that is absent. Text lasts as long as the object and the expression do.
  // Throws DecodeError, with the field's full path, if a field is of the wrong type.
  std::optional<Value> operator()(const Scope& scope) const;

 private:
  std::shared_ptr<const syntax::Tree> tree_;
};

using Number = Expression<std::int64_t>;
using Text = Expression<std::string_view>;
using Test = Expression<bool>;

inline bool holds(const Test& test, const Scope& scope) { return test(scope).value_or(false); }

// Field names alone, such as `spec.runPolicy.suspend` or `item.template`: a place that Berth can write to.
class FieldPath {
 public:
  FieldPath() = default;
  // Throws SyntaxError.
  FieldPath(std::string_view source);
  FieldPath(const char* source) : FieldPath(std::string_view(source)) {}
  FieldPath(const std::string& source) : FieldPath(std::string_view(source)) {}

  explicit operator bool() const { return from_item_ || !fields_.empty(); }
  bool uses_item() const { return from_item_; }
  // Without `item`.
  const std::vector<std::string>& fields() const { return fields_; }

  // Throws DecodeError, with the full path, if something on the way is no object.
  Json find(const Scope& scope) const;
  // How many of the leading fields are there, and are objects.
  std::size_t objects_on_the_way(Json root) const;
  // As a message names it.
  std::string string(const Scope& scope = {}) const;
  // As a JSON pointer, from the item or the object.
  std::string pointer() const;

 private:
  bool from_item_ = false;
  std::vector<std::string> fields_;
};

}  // namespace berth::api
