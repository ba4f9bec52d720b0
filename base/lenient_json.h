#pragma once

#include <string_view>

#include "base/json.h"

namespace berth {

// Parses what the API server sends. A user can store, in a field without a schema, values for which the parser rejects
// the whole document. Here a number beyond 64 bits reads as a string, and what is nested absurdly deep as null.
// Throws DecodeError for what is not JSON.
Json parse_leniently(JsonParser& parser, std::string_view text);

}  // namespace berth
