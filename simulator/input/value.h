#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "simulator/input/manifest.h"

namespace berth::simulator {

// Part of one object, while that is being read.
struct Value {
  enum class Type : std::uint8_t {
    Null,
    // Written without quotes, so it may be a number or a boolean.
    Bare,
    Text,
    List,
    Map,
  };

  bool is_scalar() const { return type == Type::Bare || type == Type::Text; }
  // Null when a map lacks it.
  Value* find(std::string_view name);

  Type type = Type::Null;
  std::uint16_t height = 0;
  // Of a map's entry, that of its key.
  std::uint32_t line = 0;
  // About its size as JSON.
  std::size_t bytes = 0;
  std::string key;
  std::string text;
  std::vector<Value> children;
};

// A bare scalar stays text where Kubernetes wants text, as in a label, and where it is a fraction.
Manifest to_manifest(const Value& object, const Name& file);

}  // namespace berth::simulator
