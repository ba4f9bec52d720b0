#pragma once

// A *mark* is an annotation that is put on one object and taken off again, only to make a version of its kind that is
// known to be later than now. A watch that shows the mark has shown everything before it, and so has an API server's
// cache that has reached its version. No read proves as much without having etcd send every object: on a quiet kind, a
// cache or a watch that is stuck looks like one that is current.

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include "api/meta.h"
#include "base/json.h"
#include "client/api_server.h"

namespace berth::informers {

struct Mark {
  bool is_on(Json object) const;

  api::Kind kind;
  // Used only once.
  std::string value;
};

// Gets the version that the mark made, or an empty one if none is known to have been stored.
using OnMarked = std::function<void(std::string version)>;

void mark_object(client::ApiServer& api, const Mark& mark, const api::ObjectKey& key, OnMarked done);
// Marks the kind's first object, if the kind has `least_objects`.
void mark_large_kind(client::ApiServer& api, const Mark& mark, std::size_t least_objects, OnMarked done);

}  // namespace berth::informers
