#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/name.h"
#include "base/quantity.h"
#include "base/time.h"

namespace berth {

// Input that is not what its field should hold. The message starts with the field's name.
class DecodeError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A read-only value in a parsed document, valid until its parser is used again. It keeps simdjson out of headers.
// Missing and null values are both "absent": they read as empty, and so do their fields.
// A value of the wrong type throws DecodeError.
class Json {
 public:
  template <bool Members>
  class Children;

  Json() = default;

  explicit operator bool() const { return present_; }
  Json operator[](std::string_view key) const;
  // The elements of an array.
  Children<false> items() const;
  // The values of an object, each with its `key()`.
  Children<true> members() const;
  std::size_t size() const;
  // The field that holds this value, or holds its array.
  std::string_view key() const { return key_; }

  bool is_text() const;
  bool is_list() const;
  bool is_object() const;
  std::string_view text(std::string_view fallback = {}) const;
  std::string string() const { return std::string(text()); }
  Name name() const { return text(); }
  bool boolean(bool fallback = false) const;
  std::int64_t integer(std::int64_t fallback = 0) const;
  std::int32_t int32(std::int32_t fallback = 0) const;
  std::optional<std::int32_t> optional_int32() const;
  std::optional<Time> time() const;
  // From a string or a number.
  Quantity quantity() const;
  std::vector<Name> names() const;

  // The value as compact JSON. Empty when absent.
  std::string dump() const;
  // Equal for equal values, whatever the order of their keys.
  std::size_t hash() const;

  // Each element of an array, through `decode`.
  template <typename Decode>
  auto list(Decode decode) const -> std::vector<std::invoke_result_t<Decode, Json>>;

  // Throws DecodeError for this field.
  [[noreturn]] void reject(std::string_view problem) const;

 private:
  friend class JsonParser;
  struct Bridge;
  // A simdjson element or iterator.
  using Handle = std::array<std::uintptr_t, 2>;

  Handle handle_{};
  std::string_view key_;
  bool present_ = false;
};

// A range that is its own iterator.
template <bool Members>
class Json::Children {
 public:
  struct End {};

  Children begin() const { return *this; }
  End end() const { return {}; }
  bool operator==(End /*end*/) const { return at_ == end_; }
  Children& operator++();
  Json operator*() const;

 private:
  friend class Json;

  Handle at_{};
  Handle end_{};
  std::string_view key_;
};

template <typename Decode>
auto Json::list(Decode decode) const -> std::vector<std::invoke_result_t<Decode, Json>> {
  std::vector<std::invoke_result_t<Decode, Json>> decoded;
  decoded.reserve(size());
  for (const Json item : items()) decoded.push_back(decode(item));
  return decoded;
}

// Keeps its buffers from one document to the next.
class JsonParser {
 public:
  JsonParser();
  JsonParser(JsonParser&&) noexcept;
  JsonParser& operator=(JsonParser&&) noexcept;
  ~JsonParser();

  // Copies what it needs of `text`. Throws DecodeError.
  Json parse(std::string_view text);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Parses what the API server sends. A user can store, in a field without a schema, values for which the parser rejects
// the whole document. Here a number beyond 64 bits reads as a string, and what is nested absurdly deep as null.
// Throws DecodeError for what is not JSON.
Json parse_leniently(JsonParser& parser, std::string_view text);

}  // namespace berth
