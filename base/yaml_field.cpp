#include "base/yaml_field.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <utility>

#include "base/text.h"

namespace berth {
namespace {

constexpr std::size_t longest_quoted = 80;
constexpr std::size_t most_choices_listed = 4;

std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

// The end of a message. Empty when no candidate is close.
std::string suggestion(std::string_view given, const std::vector<std::string_view>& candidates) {
  const NearestName nearest = nearest_name(given, candidates);
  return nearest.is_close ? fmt::format("; did you mean {}?", nearest.name) : "";
}

template <typename Number>
std::optional<Number> parse_yaml_number(const std::string& text) {
  Number number{};
  const char* last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, number);
  return error == std::errc{} && end == last ? std::optional(number) : std::nullopt;
}

}  // namespace

YamlField::YamlField(const YamlNode* node, std::string path, std::uint32_t line, YamlFile& file)
    : node_(node), path_(std::move(path)), line_(line), file_(&file) {}

YamlField YamlField::child(std::string_view key, const YamlNode* node) const {
  std::string path = fmt::format("{}{}{}", path_, path_.empty() ? "" : ".", key.substr(0, longest_quoted));
  return {node, std::move(path), node == nullptr ? line_ : node->line, *file_};
}

YamlField YamlField::operator[](std::string_view key) const {
  if (!*this) return child(key, nullptr);
  expect(YamlNode::Kind::Map, "a map");
  if (const YamlNode* merge = node_->find("<<")) child("<<", merge).reject("must refer to a map");
  file_->known_keys[node_].emplace_back(key);
  return child(key, node_->find(key));
}

std::vector<YamlField> YamlField::items() const {
  std::vector<YamlField> items;
  if (!*this) return items;
  expect(YamlNode::Kind::List, "a list");
  for (const YamlNode& item : node_->children) {
    items.push_back({&item, fmt::format("{}[{}]", path_, items.size()), item.line, *file_});
  }
  return items;
}

std::vector<YamlField> YamlField::members() const {
  std::vector<YamlField> members;
  if (!*this) return members;
  expect(YamlNode::Kind::Map, "a map");
  for (const YamlNode& member : node_->children) {
    file_->known_keys[node_].push_back(member.key);
    members.push_back(child(member.key, &member));
  }
  return members;
}

YamlField YamlField::required() const {
  if (!*this) reject("is required");
  return *this;
}

std::optional<std::string> YamlField::text() const {
  if (!*this) return std::nullopt;
  return scalar("text");
}

std::vector<std::string> YamlField::texts() const {
  std::vector<std::string> texts;
  for (const YamlField& item : items()) texts.push_back(item.required().scalar("text"));
  return texts;
}

std::optional<std::string> YamlField::text(bool (*is_valid)(std::string_view), std::string_view what) const {
  if (*this && !is_valid(scalar(what))) reject_value(what);
  return text();
}

std::optional<std::string> YamlField::one_of(const std::vector<std::string_view>& choices) const {
  std::optional<std::string> given = text();
  if (!given || std::ranges::find(choices, *given) != choices.end()) return given;
  if (choices.size() > most_choices_listed && !file_->is_secret) {
    reject(fmt::format("unknown value {:?}{}", given->substr(0, longest_quoted), suggestion(*given, choices)));
  }
  std::string listed;
  for (const std::string_view choice : choices) listed += fmt::format("{}{}", listed.empty() ? "" : " or ", choice);
  reject_value(listed);
}

std::optional<bool> YamlField::boolean() const {
  if (!*this) return std::nullopt;
  // Kubernetes reads YAML 1.1, which has these other spellings.
  const std::string word = lowercase(scalar("true or false"));
  if (word == "true" || word == "yes" || word == "y" || word == "on") return true;
  if (word == "false" || word == "no" || word == "n" || word == "off") return false;
  reject_value("true or false");
}

std::optional<std::int32_t> YamlField::integer(std::int32_t least, std::int32_t most) const {
  if (!*this) return std::nullopt;
  const std::string what = fmt::format("a whole number from {} to {}", least, most);
  const auto value = parse_yaml_number<std::int32_t>(scalar(what));
  if (!value || *value < least || *value > most) reject_value(what);
  return value;
}

std::optional<double> YamlField::number() const {
  if (!*this) return std::nullopt;
  const auto value = parse_yaml_number<double>(scalar("a number"));
  if (!value || !std::isfinite(*value)) reject_value("a number");
  return value;
}

std::optional<Duration> YamlField::duration() const {
  if (!*this) return std::nullopt;
  constexpr std::string_view what = "a duration such as 90s or 1h30m";
  const auto value = parse_duration(scalar(what));
  if (!value) reject_value(what);
  if (*value < Duration::zero()) reject_value("zero or more");
  return value;
}

std::optional<Duration> YamlField::positive_duration() const {
  const auto value = duration();
  if (value == Duration::zero()) reject_value("more than zero");
  return value;
}

std::optional<Quantity> YamlField::quantity() const {
  if (!*this) return std::nullopt;
  constexpr std::string_view what = "a quantity such as 500m or 2Gi";
  const auto value = Quantity::parse(scalar(what));
  if (!value) reject_value(what);
  return value;
}

void YamlField::reject(std::string_view problem) const { throw remark(problem); }

void YamlField::warn(std::string_view consequence) const { file_->warnings.push_back(remark(consequence)); }

void YamlField::reject_unknown_keys() const {
  if (!*this || node_->is_scalar()) return;
  if (node_->kind == YamlNode::Kind::List) {
    for (const YamlField& item : items()) item.reject_unknown_keys();
    return;
  }
  const std::vector<std::string>& looked_up = file_->known_keys[node_];
  std::vector<std::string_view> known(looked_up.begin(), looked_up.end());
  std::ranges::sort(known);
  for (const YamlNode& node : node_->children) {
    const YamlField member = child(node.key, &node);
    if (!std::ranges::binary_search(known, node.key)) member.reject("unknown key" + suggestion(node.key, known));
    member.reject_unknown_keys();
  }
}

void YamlField::expect(YamlNode::Kind kind, std::string_view what) const {
  if (node_->kind != kind) reject_value(what);
}

const std::string& YamlField::scalar(std::string_view what) const {
  if (!node_->is_scalar()) reject_value(what);
  return node_->text;
}

void YamlField::reject_value(std::string_view what) const {
  if (file_->is_secret) reject(fmt::format("must be {}", what));
  if (node_->is_scalar()) reject(fmt::format("must be {}, not {:?}", what, node_->text.substr(0, longest_quoted)));
  reject(fmt::format("must be {}, not a {}", what, node_->kind == YamlNode::Kind::List ? "list" : "map"));
}

}  // namespace berth
