#include "controller/jobs/marks.h"

#include <fmt/core.h>

#include "api/kueue/job.h"

namespace berth::controller {

void MarkCheck::refuse(const Mark& mark, std::string_view problem) {
  problems.push_back(fmt::format("metadata.{}[{}]: {}", mark.map, mark.key.str(), problem));
}

void MarkCheck::require(const Mark& mark, const std::function<bool(std::string_view)>& is_valid,
                        std::string_view expected) {
  const Json value = mark.in(object_);
  if (!value || (mark.in(old_) && !changed(mark)) || is_valid(value.text())) return;
  refuse(mark, fmt::format("{} must be {}", value.dump(), expected));
}

void MarkCheck::check_syntax() {
  for (const Mark& name : {mark::queue_name, mark::priority_class, mark::prebuilt_label, mark::prebuilt_annotation}) {
    require(
        name, [](auto text) { return text.empty() || api::is_dns_subdomain(text); },
        "an object's name: lower-case letters, digits, '-' and '.'");
  }
  require(
      mark::time_limit, [](auto text) { return api::parse_positive(text).has_value(); },
      "a whole number of seconds, greater than 0");
  require(mark::claim, [](auto text) { return text == "true" || text == "false"; }, R"("true" or "false")");
}

}  // namespace berth::controller
