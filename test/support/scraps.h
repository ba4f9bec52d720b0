// Tests write JSON in scraps, where ' stands for ".
#pragma once

#include <algorithm>
#include <string>
#include <utility>

#include "base/json.h"

namespace berth::test {

inline std::string json(std::string scrap) {
  std::ranges::replace(scrap, '\'', '"');
  return scrap;
}

// The result is valid until the next call on this thread.
inline Json parse(std::string scrap) {
  thread_local JsonParser parser;
  return parser.parse(json(std::move(scrap)));
}

}  // namespace berth::test
