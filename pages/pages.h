#pragma once

// The web pages that the build puts into the program, each as one file.

#include <string_view>

namespace berth::pages {

// Has a slot, `{{outcome}}`, for the JSON that it draws.
extern const std::string_view simulation;

// Asks its server for `board` and `explain`, by relative URLs.
extern const std::string_view dashboard;

}  // namespace berth::pages
