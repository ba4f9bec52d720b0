#include "api/kueue/conditions.h"

#include <algorithm>

#include "api/meta.h"

namespace berth::api {
namespace {

using Status = Condition::Status;

constexpr std::size_t longest_message = 32768;

Condition decode_condition(Json json) {
  const std::string_view text = json["status"].text();
  Status status = Status::Unknown;
  if (text == "True") status = Status::True;
  if (text == "False") status = Status::False;
  return {.type = json["type"].name(),
          .status = status,
          .reason = json["reason"].name(),
          .message = json["message"].name(),
          .since = json["lastTransitionTime"].time().value_or(Time{}),
          .observed_generation = json["observedGeneration"].integer()};
}

}  // namespace

std::string_view to_string(Status status) {
  switch (status) {
    case Status::False: return "False";
    case Status::True: return "True";
    case Status::Unknown: break;
  }
  return "Unknown";
}

Conditions Conditions::decode(Json json) {
  Conditions conditions;
  conditions.all_ = json.list(decode_condition);
  return conditions;
}

const Condition* Conditions::find(const Name& type) const {
  const auto found = std::ranges::find(all_, type, &Condition::type);
  return found == all_.end() ? nullptr : &*found;
}

const Condition* Conditions::if_true(const Name& type) const {
  const Condition* found = find(type);
  return found != nullptr && found->status == Status::True ? found : nullptr;
}

const Condition* Conditions::if_false(const Name& type) const {
  const Condition* found = find(type);
  return found != nullptr && found->status == Status::False ? found : nullptr;
}

void Conditions::set(const Name& type, bool status, const Name& reason, std::string_view message, const Stamp& stamp) {
  Condition stated{.type = type,
                   .status = status ? Status::True : Status::False,
                   .reason = reason,
                   .message = truncate_utf8(message, longest_message),
                   .since = whole_seconds(stamp.now),
                   .observed_generation = stamp.generation};
  const auto found = std::ranges::find(all_, type, &Condition::type);
  if (found == all_.end()) {
    all_.push_back(std::move(stated));
    return;
  }
  if (found->status == stated.status) stated.since = found->since;
  *found = std::move(stated);
}

void Conditions::erase(const Name& type) {
  std::erase_if(all_, [&](const Condition& condition) { return condition.type == type; });
}

}  // namespace berth::api
