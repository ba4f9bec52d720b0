#pragma once

#include <string>
#include <string_view>

namespace berth::controller {

// As a JSON string, for the few bodies that are too frequent to build as a tree. Bytes that are not UTF-8 are replaced.
std::string quote(std::string_view text);

}  // namespace berth::controller
