#pragma once

#include <optional>

#include "api/labels.h"
#include "base/yaml_field.h"

namespace berth::config {

std::optional<api::LabelSelector> read_selector(const YamlField& field);

template <typename Target, typename Value>
void set_if_given(Target& target, const std::optional<Value>& value) {
  if (value) target = *value;
}

}  // namespace berth::config
