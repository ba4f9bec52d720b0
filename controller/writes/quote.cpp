#include "controller/writes/quote.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace berth::controller {

std::string quote(std::string_view text) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (!std::ranges::all_of(text, is_plain))
    return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  std::string quoted(text.size() + 2, '"');
  text.copy(&quoted[1], text.size());
  return quoted;
}

}  // namespace berth::controller
