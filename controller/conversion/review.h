#pragma once

#include <string>
#include <string_view>

namespace berth::controller {

// The ConversionReview that answers the one in `body`. An object that cannot be converted fails the review, by name.
// Throws DecodeError if `body` is no ConversionReview. Reads no state, so any thread may call it at any time.
std::string answer_conversion(std::string_view body);

}  // namespace berth::controller
