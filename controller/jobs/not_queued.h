#pragma once

// Telling a user that an object's queue label has no effect.

#include <string>
#include <string_view>

#include "api/meta.h"
#include "controller/runtime/events.h"

namespace berth::controller {

// All that is kept of an object of a kind that Berth does not queue.
struct UnqueuedObject {
  static UnqueuedObject decode(api::Json json) { return {api::decode_meta(json)}; }
  // For Ancestry: no such object opts out of anything.
  static constexpr bool exempt = false;

  api::ObjectMeta meta;
};

// A `why`.
std::string lacking_framework(std::string_view framework);
std::string outside_quota_warning(std::string_view why, std::string_view kind);
Event not_queued_event(const api::Kind& kind, const UnqueuedObject& object, std::string warning);

}  // namespace berth::controller
