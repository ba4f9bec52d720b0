#include "config/field.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <utility>

#include "base/spelling.h"

namespace berth::config {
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
std::optional<Number> parse_number(const std::string& text) {
  Number number{};
  const char* last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, number);
  return error == std::errc{} && end == last ? std::optional(number) : std::nullopt;
}

api::Requirement read_requirement(const Field& field) {
  using Operator = api::Requirement::Operator;
  api::Requirement requirement{.key = *field["key"].required().text(api::is_qualified_name, "a label key")};
  const std::string op = *field["operator"].required().one_of({"In", "NotIn", "Exists", "DoesNotExist"});
  const Field values = field["values"];
  for (const Field& value : values.items()) {
    requirement.values.emplace_back(*value.required().text(api::is_label_value, "a label value"));
  }
  if (op == "In" || op == "NotIn") {
    if (requirement.values.empty()) values.reject("must not be empty for In and NotIn");
    requirement.op = op == "In" ? Operator::In : Operator::NotIn;
  } else {
    if (!requirement.values.empty()) values.reject("must be empty for Exists and DoesNotExist");
    requirement.op = op == "Exists" ? Operator::Exists : Operator::DoesNotExist;
  }
  return requirement;
}

}  // namespace

Field::Field(Node* node, std::string path, int line, std::vector<Remark>& warnings)
    : node_(node), path_(std::move(path)), line_(line), warnings_(&warnings) {}

Field Field::child(std::string_view key, Node* node) const {
  std::string path = fmt::format("{}{}{}", path_, path_.empty() ? "" : ".", key.substr(0, longest_quoted));
  return {node, std::move(path), node == nullptr ? line_ : node->line, *warnings_};
}

Field Field::operator[](std::string_view key) const {
  if (!*this) return child(key, nullptr);
  expect(Node::Kind::Map, "a map");
  node_->known_keys.emplace_back(key);
  const auto found = std::ranges::find(node_->children, key, &Node::key);
  return child(key, found == node_->children.end() ? nullptr : &*found);
}

std::vector<Field> Field::items() const {
  std::vector<Field> items;
  if (!*this) return items;
  expect(Node::Kind::List, "a list");
  for (Node& item : node_->children) {
    items.push_back({&item, fmt::format("{}[{}]", path_, items.size()), item.line, *warnings_});
  }
  return items;
}

std::vector<Field> Field::members() const {
  std::vector<Field> members;
  if (!*this) return members;
  expect(Node::Kind::Map, "a map");
  for (Node& member : node_->children) {
    node_->known_keys.push_back(member.key);
    members.push_back(child(member.key, &member));
  }
  return members;
}

Field Field::required() const {
  if (!*this) reject("is required");
  return *this;
}

std::optional<std::string> Field::text() const {
  if (!*this) return std::nullopt;
  return scalar("text");
}

std::vector<std::string> Field::texts() const {
  std::vector<std::string> texts;
  for (const Field& item : items()) texts.push_back(item.required().scalar("text"));
  return texts;
}

std::optional<std::string> Field::text(bool (*is_valid)(std::string_view), std::string_view what) const {
  if (*this && !is_valid(scalar(what))) reject_value(what);
  return text();
}

std::optional<std::string> Field::one_of(const std::vector<std::string_view>& choices) const {
  std::optional<std::string> given = text();
  if (!given || std::ranges::find(choices, *given) != choices.end()) return given;
  if (choices.size() > most_choices_listed) {
    reject(fmt::format("unknown value {:?}{}", given->substr(0, longest_quoted), suggestion(*given, choices)));
  }
  std::string listed;
  for (const std::string_view choice : choices) listed += fmt::format("{}{}", listed.empty() ? "" : " or ", choice);
  reject_value(listed);
}

std::optional<bool> Field::boolean() const {
  if (!*this) return std::nullopt;
  // Kubernetes reads YAML 1.1, which has these other spellings.
  const std::string word = lowercase(scalar("true or false"));
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  reject_value("true or false");
}

std::optional<std::int32_t> Field::integer(std::int32_t least, std::int32_t most) const {
  if (!*this) return std::nullopt;
  const std::string what = fmt::format("a whole number from {} to {}", least, most);
  const auto value = parse_number<std::int32_t>(scalar(what));
  if (!value || *value < least || *value > most) reject_value(what);
  return value;
}

std::optional<double> Field::number() const {
  if (!*this) return std::nullopt;
  const auto value = parse_number<double>(scalar("a number"));
  if (!value || !std::isfinite(*value)) reject_value("a number");
  return value;
}

std::optional<Duration> Field::duration() const {
  if (!*this) return std::nullopt;
  constexpr std::string_view what = "a duration such as 90s or 1h30m";
  const auto value = parse_duration(scalar(what));
  if (!value) reject_value(what);
  if (*value < Duration::zero()) reject_value("zero or more");
  return value;
}

std::optional<Duration> Field::positive_duration() const {
  const auto value = duration();
  if (value == Duration::zero()) reject_value("more than zero");
  return value;
}

std::optional<Quantity> Field::quantity() const {
  if (!*this) return std::nullopt;
  constexpr std::string_view what = "a quantity such as 500m or 2Gi";
  const auto value = Quantity::parse(scalar(what));
  if (!value) reject_value(what);
  return value;
}

std::optional<api::LabelSelector> Field::selector() const {
  if (!*this) return std::nullopt;
  api::LabelSelector selector;
  for (const Field& label : (*this)["matchLabels"].members()) {
    if (!api::is_qualified_name(label.key())) label.reject("is not a label key");
    const std::string value = label.text(api::is_label_value, "a label value").value_or("");
    selector.requirements.push_back({.key = label.key(), .values = {value}});
  }
  for (const Field& expression : (*this)["matchExpressions"].items()) {
    selector.requirements.push_back(read_requirement(expression));
  }
  return selector;
}

void Field::reject(std::string_view problem) const { throw remark(problem); }

void Field::warn(std::string_view consequence) const { warnings_->push_back(remark(consequence)); }

void Field::reject_unknown_keys() const {
  if (!*this || node_->kind == Node::Kind::Scalar) return;
  if (node_->kind == Node::Kind::List) {
    for (const Field& item : items()) item.reject_unknown_keys();
    return;
  }
  std::vector<std::string_view> known(node_->known_keys.begin(), node_->known_keys.end());
  std::ranges::sort(known);
  for (Node& node : node_->children) {
    const Field member = child(node.key, &node);
    if (!std::ranges::binary_search(known, node.key)) member.reject("unknown key" + suggestion(node.key, known));
    member.reject_unknown_keys();
  }
}

void Field::expect(Node::Kind kind, std::string_view what) const {
  if (node_->kind != kind) reject_value(what);
}

const std::string& Field::scalar(std::string_view what) const {
  expect(Node::Kind::Scalar, what);
  return node_->text;
}

void Field::reject_value(std::string_view what) const {
  if (node_->kind == Node::Kind::Scalar) {
    reject(fmt::format("must be {}, not {:?}", what, node_->text.substr(0, longest_quoted)));
  }
  reject(fmt::format("must be {}, not a {}", what, node_->kind == Node::Kind::List ? "list" : "map"));
}

Remark Field::remark(std::string_view text) const {
  return {line_, path_.empty() ? std::string(text) : fmt::format("{}: {}", path_, text)};
}

}  // namespace berth::config
