#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/meta.h"
#include "client/access.h"
#include "client/api_server.h"

namespace berth::client {

// GETs the paths side by side, and answers in their order. It is all that this folder can ask of a cluster.
using Reader = std::function<std::vector<Response>(std::span<const std::string> paths)>;

// The Reader throws if a request gets no answer, if the credentials are refused, or once `timeout` has passed.
Reader connect(const Access& access, std::string_view version, std::optional<Duration> timeout);

inline Response read_one(const Reader& reader, const std::string& path) { return reader({&path, 1}).at(0); }

// All the objects of one kind, page by page.
struct Listing {
  api::Kind kind;
  // Empty for all.
  Name ns;
  std::string field_selector;
  std::function<void(Json)> take;
  // As it ended: `ok`, `forbidden` or `not_found`.
  int status = 0;
};

// Throws on any other answer.
void list_all(const Reader& reader, std::span<Listing> listings);

}  // namespace berth::client
