#include "controller/validation/protect.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/keys.h"

namespace berth::controller {

Verdict protect_queue_object(const Review& review) {
  if (review.operation != Review::Operation::Create) return {};
  const std::vector<Name> finalizers = review.object["metadata"]["finalizers"].names();
  if (std::ranges::count(finalizers, api::in_use_finalizer) > 0) return {};
  const std::string_view name = api::in_use_finalizer.str();
  if (finalizers.empty()) {
    return {.patch = fmt::format(R"([{{"op":"add","path":"/metadata/finalizers","value":["{}"]}}])", name)};
  }
  return {.patch = fmt::format(R"([{{"op":"add","path":"/metadata/finalizers/-","value":"{}"}}])", name)};
}

}  // namespace berth::controller
