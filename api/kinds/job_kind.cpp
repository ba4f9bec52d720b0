#include "api/kinds/job_kind.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

namespace berth::api {

std::string JobKind::framework() const { return framework_of(kind()); }

std::string_view group_of(std::string_view api_version) {
  const std::size_t slash = api_version.find('/');
  return slash == std::string_view::npos ? "" : api_version.substr(0, slash);
}

bool refers_to(const OwnerReference& owner, const Kind& kind) {
  return owner.kind.str() == kind.name && group_of(owner.api_version.str()) == group_of(kind.api_version);
}

std::string framework_of(const Kind& kind) {
  return fmt::format("{}/{}", group_of(kind.api_version), lower_case(kind.name));
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  return lower;
}

std::vector<std::string> remarks_on(const std::vector<Remark>& remarks, Json object) {
  std::vector<std::string> messages;
  for (const Remark& remark : remarks) {
    if (holds(remark.when, {.object = object})) messages.push_back(remark.message);
  }
  return messages;
}

}  // namespace berth::api
