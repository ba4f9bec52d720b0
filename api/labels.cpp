#include "api/labels.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "api/decode_map.h"

namespace berth::api {
namespace {

using Operator = Requirement::Operator;

constexpr std::size_t longest_label = 63;
constexpr std::size_t longest_subdomain = 253;

std::optional<std::int64_t> as_integer(std::string_view text) {
  if (text.starts_with('+') && !text.contains('-')) text.remove_prefix(1);
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return value;
}

Operator decode_operator(Json json) {
  const std::string_view text = json.text();
  if (text == "In") return Operator::In;
  if (text == "NotIn") return Operator::NotIn;
  if (text == "Exists") return Operator::Exists;
  if (text == "DoesNotExist") return Operator::DoesNotExist;
  if (text == "Gt") return Operator::Gt;
  if (text == "Lt") return Operator::Lt;
  json.reject("is not a selector operator");
}

bool is_lower_or_digit(char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'); }
bool is_alphanumeric(char c) { return is_lower_or_digit(c) || (c >= 'A' && c <= 'Z'); }

// Made of `letter`s, with `inner` characters allowed between the ends.
bool is_word(std::string_view text, bool (*letter)(char), std::string_view inner) {
  return !text.empty() && letter(text.front()) && letter(text.back()) &&
         std::ranges::all_of(text, [&](char c) { return letter(c) || inner.contains(c); });
}

}  // namespace

Labels decode_labels(Json json) {
  return decode_map(json, [](Json value) { return value.name(); });
}

bool has_all(const Labels& labels, const Labels& wanted) {
  return std::ranges::all_of(wanted, [&](const Labels::Entry& entry) {
    const Name* value = labels.find(entry.first);
    return value != nullptr && *value == entry.second;
  });
}

bool Requirement::accepts(const Name* value) const {
  if (value == nullptr) return op == Operator::NotIn || op == Operator::DoesNotExist;
  switch (op) {
    case Operator::In: return std::ranges::find(values, *value) != values.end();
    case Operator::NotIn: return std::ranges::find(values, *value) == values.end();
    case Operator::Exists: return true;
    case Operator::DoesNotExist: return false;
    case Operator::Gt:
    case Operator::Lt: break;
  }
  const auto actual = as_integer(value->str());
  const auto bound = values.empty() ? std::nullopt : as_integer(values.front().str());
  return actual && bound && (op == Operator::Gt ? *actual > *bound : *actual < *bound);
}

Requirement decode_requirement(Json json) {
  const Json values = json["values"];
  Requirement requirement{.key = json["key"].name(), .op = decode_operator(json["operator"]), .values = values.names()};
  switch (requirement.op) {
    case Operator::In:
    case Operator::NotIn:
      if (requirement.values.empty()) values.reject("must not be empty for In and NotIn");
      break;
    case Operator::Exists:
    case Operator::DoesNotExist:
      if (!requirement.values.empty()) values.reject("must be empty for Exists and DoesNotExist");
      break;
    case Operator::Gt:
    case Operator::Lt:
      if (requirement.values.size() != 1 || !as_integer(requirement.values.front().str())) {
        values.reject("must be one integer for Gt and Lt");
      }
      break;
  }
  return requirement;
}

bool LabelSelector::matches(const Labels& labels) const {
  return std::ranges::all_of(requirements, [&](const Requirement& requirement) { return requirement.matches(labels); });
}

std::optional<LabelSelector> decode_selector(Json json) {
  if (!json) return std::nullopt;
  LabelSelector selector;
  for (const Json value : json["matchLabels"].members()) {
    selector.requirements.push_back({.key = value.key(), .op = Operator::In, .values = {value.name()}});
  }
  for (const Json expression : json["matchExpressions"].items()) {
    const Operator op = selector.requirements.emplace_back(decode_requirement(expression)).op;
    if (op == Operator::Gt || op == Operator::Lt) expression["operator"].reject("is not a label selector operator");
  }
  return selector;
}

bool is_dns_label(std::string_view text) {
  return text.size() <= longest_label && is_word(text, is_lower_or_digit, "-");
}

bool is_dns_subdomain(std::string_view text) {
  if (text.size() > longest_subdomain) return false;
  for (std::size_t dot = text.find('.'); dot != std::string_view::npos; dot = text.find('.')) {
    if (!is_word(text.substr(0, dot), is_lower_or_digit, "-")) return false;
    text.remove_prefix(dot + 1);
  }
  return is_word(text, is_lower_or_digit, "-");
}

bool is_qualified_name(std::string_view text) {
  if (const std::size_t slash = text.find('/'); slash != std::string_view::npos) {
    if (!is_dns_subdomain(text.substr(0, slash))) return false;
    text.remove_prefix(slash + 1);
  }
  return !text.empty() && is_label_value(text);
}

bool is_label_value(std::string_view text) {
  return text.empty() || (text.size() <= longest_label && is_word(text, is_alphanumeric, "-_."));
}

std::optional<std::int32_t> parse_positive(std::string_view text) {
  std::int32_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || end != text.end() || value <= 0) return std::nullopt;
  return value;
}

std::optional<bool> parse_boolean(std::string_view text) {
  using Spellings = std::array<std::string_view, 5>;
  if (std::ranges::count(Spellings{"true", "True", "TRUE", "t", "T"}, text) > 0 || text == "1") return true;
  if (std::ranges::count(Spellings{"false", "False", "FALSE", "f", "F"}, text) > 0 || text == "0") return false;
  return std::nullopt;
}

}  // namespace berth::api
