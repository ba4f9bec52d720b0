#pragma once

#include <cstddef>
#include <map>
#include <string_view>
#include <type_traits>

#include "base/json.h"
#include "base/name_map.h"

namespace berth::api {

// An object's members, each through `decode`. Of a key that is given twice, the last counts.
template <typename Decode>
auto decode_map(Json json, Decode decode) {
  // A NameMap takes quadratic time over keys that are out of order, so many are sorted first.
  constexpr std::size_t few = 64;
  NameMap<std::invoke_result_t<Decode, Json>> decoded;
  const std::size_t size = json.size();
  decoded.reserve(size);
  if (size <= few) {
    for (const Json member : json.members()) decoded[member.key()] = decode(member);
    return decoded;
  }
  std::map<std::string_view, Json> sorted;
  for (const Json member : json.members()) sorted[member.key()] = member;
  for (const auto& [key, member] : sorted) decoded[key] = decode(member);
  return decoded;
}

}  // namespace berth::api
