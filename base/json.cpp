#include "base/json.h"

#include <fmt/core.h>
#include <simdjson.h>

#include <bit>
#include <charconv>
#include <cstdint>
#include <limits>
#include <string>
#include <utility>

namespace berth {
namespace {

constexpr int max_depth = 256;

// The string, number or single character at the front of `text`.
std::string_view first_token(std::string_view text) {
  if (text.front() == '"') {
    std::size_t end = 1;
    while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
    return text.substr(0, end + 1);
  }
  const bool number = std::string_view("-0123456789").contains(text.front());
  return text.substr(0, number ? text.find_first_not_of("+-.0123456789eE") : 1);
}

template <typename Number>
bool overflows(std::string_view token) {
  Number number{};
  return std::from_chars(token.begin(), token.end(), number).ec == std::errc::result_out_of_range;
}

bool is_huge_number(std::string_view token) {
  return token.find_first_of(".eE") == std::string_view::npos ? overflows<std::int64_t>(token)
                                                              : overflows<double>(token);
}

std::string tame(std::string_view text) {
  std::string tamed;
  tamed.reserve(text.size());
  int depth = 0;
  while (!text.empty()) {
    const std::string_view token = first_token(text);
    text.remove_prefix(token.size());
    const bool opens = token == "{" || token == "[";
    if (opens) ++depth;
    if (depth <= max_depth) {
      const std::string_view quote = is_huge_number(token) ? "\"" : "";
      tamed.append(quote).append(token).append(quote);
    } else if (opens && depth == max_depth + 1) {
      tamed += "null";
    }
    if (token == "}" || token == "]") --depth;
  }
  return tamed;
}

}  // namespace

namespace dom = simdjson::dom;

struct Json::Bridge {
  template <bool Members>
  using Iterator = std::conditional_t<Members, dom::object::iterator, dom::array::iterator>;

  static Json wrap(dom::element element, std::string_view key) {
    Json json;
    json.handle_ = std::bit_cast<Handle>(element);
    json.key_ = key;
    json.present_ = !element.is_null();
    return json;
  }

  static dom::element element(const Json& json) { return std::bit_cast<dom::element>(json.handle_); }

  template <typename Value>
  static Value as(const Json& json, std::string_view expected) {
    Value value{};
    if (element(json).get(value) != simdjson::SUCCESS) json.reject(expected);
    return value;
  }
};

Json Json::operator[](std::string_view key) const {
  dom::element found;
  if (present_ && Bridge::as<dom::object>(*this, "must be an object").at_key(key).get(found) == simdjson::SUCCESS) {
    return Bridge::wrap(found, key);
  }
  Json absent;
  absent.key_ = key;
  return absent;
}

Json::Children<false> Json::items() const {
  Children<false> children;
  if (!present_) return children;
  const auto array = Bridge::as<dom::array>(*this, "must be a list");
  children.at_ = std::bit_cast<Handle>(array.begin());
  children.end_ = std::bit_cast<Handle>(array.end());
  children.key_ = key_;
  return children;
}

Json::Children<true> Json::members() const {
  Children<true> children;
  if (!present_) return children;
  const auto object = Bridge::as<dom::object>(*this, "must be an object");
  children.at_ = std::bit_cast<Handle>(object.begin());
  children.end_ = std::bit_cast<Handle>(object.end());
  return children;
}

template <bool Members>
Json::Children<Members>& Json::Children<Members>::operator++() {
  auto iterator = std::bit_cast<Bridge::Iterator<Members>>(at_);
  at_ = std::bit_cast<Handle>(++iterator);
  return *this;
}

template <bool Members>
Json Json::Children<Members>::operator*() const {
  const auto iterator = std::bit_cast<Bridge::Iterator<Members>>(at_);
  if constexpr (Members) {
    return Bridge::wrap(iterator.value(), iterator.key());
  } else {
    return Bridge::wrap(*iterator, key_);
  }
}

template class Json::Children<false>;
template class Json::Children<true>;

std::size_t Json::size() const {
  if (!present_) return 0;
  if (Bridge::element(*this).is_object()) return Bridge::as<dom::object>(*this, "must be an object").size();
  return Bridge::as<dom::array>(*this, "must be a list or an object").size();
}

bool Json::is_text() const { return present_ && Bridge::element(*this).is_string(); }

bool Json::is_list() const { return present_ && Bridge::element(*this).is_array(); }

bool Json::is_object() const { return present_ && Bridge::element(*this).is_object(); }

std::string_view Json::text(std::string_view fallback) const {
  return present_ ? Bridge::as<std::string_view>(*this, "must be a string") : fallback;
}

bool Json::boolean(bool fallback) const {
  return present_ ? Bridge::as<bool>(*this, "must be true or false") : fallback;
}

std::int64_t Json::integer(std::int64_t fallback) const {
  return present_ ? Bridge::as<std::int64_t>(*this, "must be an integer") : fallback;
}

std::int32_t Json::int32(std::int32_t fallback) const {
  const std::int64_t value = integer(fallback);
  if (!std::in_range<std::int32_t>(value)) reject("must fit in 32 bits");
  return static_cast<std::int32_t>(value);
}

std::optional<std::int32_t> Json::optional_int32() const { return present_ ? std::optional(int32()) : std::nullopt; }

std::optional<Time> Json::time() const {
  if (!present_) return std::nullopt;
  const auto parsed = parse_time(text());
  if (!parsed) reject("must be an RFC 3339 time");
  return parsed;
}

Quantity Json::quantity() const {
  if (!present_) return {};
  const auto parsed = is_text() ? Quantity::parse(text()) : Quantity::parse(dump());
  if (!parsed) reject("must be a quantity, such as 500m or 2Gi");
  return *parsed;
}

std::vector<Name> Json::names() const {
  return list([](Json item) { return item.name(); });
}

std::string Json::dump() const { return present_ ? simdjson::minify(Bridge::element(*this)) : std::string(); }

std::size_t Json::hash() const {
  constexpr std::hash<std::string_view> hash_text;
  if (!present_) return 0;
  if (is_text()) return hash_text(text());
  std::size_t sum = 1;
  if (Bridge::element(*this).is_object()) {
    for (const Json member : members()) sum += member ? mix_hash(hash_text(member.key()), member.hash()) : 0;
  } else if (Bridge::element(*this).is_array()) {
    for (const Json item : items()) sum = mix_hash(sum, item.hash());
  } else {
    sum = mix_hash(sum, hash_text(dump()));
  }
  return sum;
}

void Json::reject(std::string_view problem) const {
  throw DecodeError(fmt::format("{}: {}", key_.empty() ? "document" : key_, problem));
}

struct JsonParser::State {
  dom::parser parser;
};

JsonParser::JsonParser() : state_(std::make_unique<State>()) {}
JsonParser::JsonParser(JsonParser&&) noexcept = default;
JsonParser& JsonParser::operator=(JsonParser&&) noexcept = default;
JsonParser::~JsonParser() = default;

Json JsonParser::parse(std::string_view text) {
  dom::element root;
  if (text.empty()) throw DecodeError("document: is empty");
  if (const auto error = state_->parser.parse(text.data(), text.size()).get(root); error != simdjson::SUCCESS) {
    throw DecodeError(fmt::format("document: is not JSON ({})", simdjson::error_message(error)));
  }
  return Json::Bridge::wrap(root, {});
}

Json parse_leniently(JsonParser& parser, std::string_view text) {
  try {
    return parser.parse(text);
  } catch (const DecodeError&) {
    return parser.parse(tame(text));
  }
}

}  // namespace berth
