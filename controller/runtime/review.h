#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "api/meta.h"
#include "base/json.h"

namespace berth::controller {

// A write that the API server asks about. Its views and JSON last only for the call.
struct Review {
  enum class Operation : std::uint8_t { Create, Update, Delete };

  Operation operation = Operation::Create;
  // Such as `Job`.
  std::string_view kind;
  std::string_view subresource;
  std::string_view user;
  // From the request, so the namespace is set even if the object omits it. No name under `generateName`.
  api::ObjectKey key;
  // Absent on Delete.
  Json object;
  // Absent on Create.
  Json old_object;
};

struct Verdict {
  // Any problem denies the write, with code 403 as in Kueue. They are joined into the message.
  std::vector<std::string> problems;
  std::vector<std::string> warnings;
  // A JSON patch, or empty. Only for a mutating webhook, and ignored on a denial.
  std::string patch;
};

// Runs on the serving thread, so it may read only what is immutable, and takes neither the context nor the cache lock.
// An DecodeError that it throws is a denial with that message.
using Webhook = std::function<Verdict(const Review&)>;

// By URL path.
using WebhookRoutes = std::map<std::string, Webhook, std::less<>>;

// The AdmissionReview that answers the one in `request`. Throws DecodeError if `request` is none.
std::string answer_review(const Webhook& webhook, std::string_view request);

}  // namespace berth::controller
