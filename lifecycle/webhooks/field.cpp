#include "lifecycle/webhooks/field.h"

#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>
#include <map>
#include <utility>

namespace berth::lifecycle::validation {
namespace {

constexpr std::size_t longest_quoted = 100;

// Never cuts within a UTF-8 sequence, which would not be valid in the response.
std::string shortened(std::string_view text) {
  if (text.size() <= longest_quoted) return std::string(text);
  std::size_t end = longest_quoted;
  while (end > 0 && (static_cast<unsigned char>(text[end]) & 0xC0U) == 0x80U) --end;
  return fmt::format("{}...", text.substr(0, end));
}

bool is_one_of(std::string_view key, std::initializer_list<std::string_view> keys) {
  return std::ranges::find(keys, key) != keys.end();
}

std::string canonical_quantity(Json json) {
  const auto quantity = json.is_text() ? Quantity::parse(json.text()) : Quantity::parse(json.dump());
  return quantity ? quantity->format() : json.dump();
}

// A text that is equal for values of equal meaning. Empty for a value that a typed client may leave out.
std::string canonical(Json json);

std::string canonical_member(Json object, Json member) {
  if (is_one_of(object.key(), {"requests", "limits", "overhead", "resourceUsage"})) return canonical_quantity(member);
  if (is_one_of(object.key(), {"labels", "annotations", "nodeSelector", "matchLabels"})) return member.dump();
  if (!is_one_of(member.key(), {"sizeLimit", "divisor"})) return canonical(member);
  std::string quantity = canonical_quantity(member);
  return quantity == "0" ? "" : quantity;
}

std::string canonical(Json json) {
  std::string parts;
  if (json.is_list()) {
    for (const Json item : json.items()) parts += canonical(item) + ",";
    return parts.empty() ? "" : "[" + parts + "]";
  }
  if (json.is_object()) {
    std::map<std::string_view, std::string> sorted;
    for (const Json member : json.members()) sorted[member.key()] = canonical_member(json, member);
    for (const auto& [key, value] : sorted) parts += value.empty() ? "" : fmt::format("{:?}:{},", key, value);
    return parts.empty() ? "" : "{" + parts + "}";
  }
  std::string text = json.dump();
  return is_one_of(text, {"\"\"", "0", "false"}) ? "" : text;
}

}  // namespace

Field::Field(Json json, std::string path, AdmissionResponse& response)
    : json_(json), path_(std::move(path)), response_(&response) {}

template <typename Read>
auto Field::read_or_refuse(Read read, std::string_view expected) const {
  try {
    return read();
  } catch (const DecodeError&) {
    refuse_value(expected);
    return decltype(read()){};
  }
}

Field Field::operator[](std::string_view key) const {
  return {read_or_refuse([&] { return json_[key]; }, "must be an object"),
          fmt::format("{}{}{}", path_, path_.empty() ? "" : ".", shortened(key)), *response_};
}

std::vector<Field> Field::items() const {
  std::vector<Field> items;
  for (const Json item : read_or_refuse([&] { return json_.items(); }, "must be a list")) {
    items.push_back({item, fmt::format("{}[{}]", path_, items.size()), *response_});
  }
  return items;
}

std::vector<Field> Field::members() const {
  std::vector<Field> members;
  for (const Json member : read_or_refuse([&] { return json_.members(); }, "must be an object")) {
    members.push_back({member, fmt::format("{}[{}]", path_, shortened(member.key())), *response_});
  }
  return members;
}

std::string_view Field::text() const {
  return read_or_refuse([&] { return json_.text(); }, "must be a string");
}

std::int64_t Field::integer() const {
  return read_or_refuse([&] { return json_.integer(); }, "must be an integer");
}

Quantity Field::quantity() const {
  return read_or_refuse([&] { return json_.quantity(); }, "must be a quantity, such as 500m or 2Gi");
}

void Field::refuse(std::string_view problem) const {
  response_->problems.push_back(fmt::format("{}: {}", path_, problem));
}

void Field::refuse_value(std::string_view problem) const {
  refuse(fmt::format("{} {}", json_ ? shortened(json_.dump()) : "\"\"", problem));
}

void Field::warn(std::string_view warning) const {
  response_->warnings.push_back(fmt::format("{}: {}", path_, warning));
}

Json find_item(Json list, std::string_view key, std::string_view value) {
  for (const Json item : list.items()) {
    if (item[key].text() == value) return item;
  }
  return {};
}

bool same_meaning(Json left, Json right) { return left.hash() == right.hash() || canonical(left) == canonical(right); }

}  // namespace berth::lifecycle::validation
