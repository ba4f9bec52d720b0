#pragma once

// Telling a user that an object is not queued, although it should be.

#include <string>
#include <string_view>

#include "api/meta.h"
#include "controller/runtime/events.h"

namespace berth::controller {

// All that is kept of an object of a kind that Berth does not queue.
struct UnqueuedObject {
  static UnqueuedObject decode(Json json) { return {api::decode_meta(json)}; }

  api::ObjectMeta meta;
};

// A `why`.
std::string lacking_framework(std::string_view framework);
std::string outside_quota_warning(std::string_view why, std::string_view kind);
// Refuses an object that belongs in a queue, but is not `held` as it is about to be stored.
std::string unheld_problem(std::string_view field, std::string_view kind, std::string_view held);
Event not_queued_event(const api::Kind& kind, const UnqueuedObject& object, std::string warning);

}  // namespace berth::controller
