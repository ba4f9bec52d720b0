#include "controller/jobs/not_queued.h"

#include <fmt/core.h>

#include "api/keys.h"

namespace berth::controller {

std::string lacking_framework(std::string_view framework) {
  return fmt::format("integrations.frameworks lacks {}", framework);
}

std::string outside_quota_warning(std::string_view why, std::string_view kind) {
  return fmt::format("{}, so this {} runs outside any quota, in spite of its queue label", why, kind);
}

std::string unheld_problem(std::string_view field, std::string_view kind, std::string_view held) {
  return fmt::format(
      "{}: this {} is queued, by its label {} or by its namespace or owner, but is not {}: either a later webhook "
      "changed it, or Berth's was not reached and it can be sent again",
      field, kind, api::label::queue_name.str(), held);
}

Event not_queued_event(const api::Kind& kind, const UnqueuedObject& object, std::string warning) {
  return {.regarding = {kind, object.meta.key, object.meta.uid},
          .type = Event::Type::Warning,
          .reason = "NotQueued",
          .note = std::move(warning)};
}

}  // namespace berth::controller
