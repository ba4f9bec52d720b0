#pragma once

#include <string>
#include <string_view>

#include "base/time.h"

namespace berth {

// `text` with whatever could steer a terminal escaped: control characters, those that turn the direction of writing,
// and bytes that are not UTF-8.
std::string printable(std::string_view text);

// In its two largest units: `45s`, `5m30s`, `2h05m`, `3d04h`. A negative one is `0s`.
std::string brief(Duration duration);

}  // namespace berth
