#include "controller/server/scrape_guard.h"

#include <nlohmann/json.hpp>
#include <utility>

namespace berth::controller::metrics {

void ScrapeGuard::check(std::string_view authorization, OnReview done) {
  const std::string_view token = bearer_token(authorization);
  if (token.empty()) return done(std::unexpected(unauthorized()));
  const auto ask = [&](client::Urgency urgency, OnReview reviewed) {
    reviewer_.review_token(token, urgency, [this, urgency, reviewed = std::move(reviewed)](Review user) mutable {
      if (!user) return reviewed(std::move(user));
      reviewer_.review_access(
          access_review_of(*user, {{"nonResourceAttributes", {{"path", "/metrics"}, {"verb", "get"}}}}),
          {client::status::forbidden, "this account may not get /metrics: bind it to berth-metrics-reader\n"}, urgency,
          std::move(reviewed));
    });
  };
  reviews_.get(token, ask, std::move(done));
}

}  // namespace berth::controller::metrics
