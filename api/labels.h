#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/name_map.h"

namespace berth::api {

using Labels = NameMap<Name>;

Labels decode_labels(Json json);

// Whether `labels` has every entry of `wanted`.
bool has_all(const Labels& labels, const Labels& wanted);

// One expression of a label or node selector.
struct Requirement {
  enum class Operator : std::uint8_t { In, NotIn, Exists, DoesNotExist, Gt, Lt };

  Name key;
  Operator op = Operator::In;
  std::vector<Name> values;

  // `value` is null where the key is absent, which `NotIn` accepts.
  bool accepts(const Name* value) const;
  bool matches(const Labels& labels) const { return accepts(labels.find(key)); }
  bool operator==(const Requirement&) const = default;
};

// Throws DecodeError on an unknown operator, or on values that do not suit the operator.
Requirement decode_requirement(Json json);

// Matches when all its requirements do, so an empty one matches everything.
struct LabelSelector {
  std::vector<Requirement> requirements;

  bool matches(const Labels& labels) const;
  bool operator==(const LabelSelector&) const = default;
};

// Empty for an absent selector, which Kubernetes takes to match nothing.
std::optional<LabelSelector> decode_selector(Json json);

bool is_dns_label(std::string_view text);
bool is_dns_subdomain(std::string_view text);
// An optional DNS prefix with `/`, and a name: the syntax of label keys and resource names.
bool is_qualified_name(std::string_view text);
bool is_label_value(std::string_view text);

// Empty unless `text` is a number from 1 to 2^31 - 1.
std::optional<std::int32_t> parse_positive(std::string_view text);

// Takes the spellings that Go does, such as `true`, `False` and `1`.
std::optional<bool> parse_boolean(std::string_view text);

}  // namespace berth::api
