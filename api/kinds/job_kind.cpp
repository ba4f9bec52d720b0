#include "api/kinds/job_kind.h"

#include <fmt/core.h>

namespace berth::api {

std::string JobKind::framework() const { return framework_of(kind()); }

std::string framework_of(const Kind& kind) {
  return fmt::format("{}/{}", group_of(kind.api_version), lower_case(kind.name));
}

std::vector<std::string> remarks_on(const std::vector<Remark>& remarks, Json object) {
  std::vector<std::string> messages;
  for (const Remark& remark : remarks) {
    if (holds(remark.when, {.object = object})) messages.push_back(remark.message);
  }
  return messages;
}

}  // namespace berth::api
