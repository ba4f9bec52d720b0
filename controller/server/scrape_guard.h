#pragma once

#include <chrono>
#include <string_view>

#include "controller/server/reviews.h"

namespace berth::controller::metrics {

// Lets through a bearer token that the API server knows and that may get /metrics.
class ScrapeGuard {
 public:
  static constexpr ReviewCache::Limits limits{.allowed_for = std::chrono::seconds{60},
                                              .refused_for = std::chrono::seconds{10},
                                              .remembered = 256,
                                              .waiting = 16};

  ScrapeGuard(client::EventLoop& loop, client::ApiServer& api) : reviewer_(loop, api), reviews_(loop, limits) {}

  // Takes the Authorization header.
  void check(std::string_view authorization, OnReview done);

 private:
  Reviewer reviewer_;
  ReviewCache reviews_;
};

}  // namespace berth::controller::metrics
