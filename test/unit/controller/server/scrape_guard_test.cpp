#include "controller/server/scrape_guard.h"

#include <catch2/catch.hpp>

#include "test/support/fake_api.h"
#include "test/support/fake_loop.h"

namespace berth::controller::metrics::scrape_guard_test {
namespace {

using Catch::Contains;
using Statuses = std::vector<int>;

struct Door {
  void knock(const std::string& authorization) {
    guard.check(authorization,
                [this](const Review& review) { statuses.push_back(review ? 200 : review.error().status); });
  }
  void recognise() {
    api.answer(201, R"({"status": {"authenticated": true, "user": {"username": "prom", "groups": ["watchers"]}}})");
  }
  void let_in(const std::string& token) {
    knock("Bearer " + token);
    recognise();
    api.answer(201, R"({"status": {"allowed": true}})");
  }

  test::FakeLoop loop;
  test::FakeApi api;
  ScrapeGuard guard{loop, api};
  Statuses statuses;
};

TEST_CASE_METHOD(Door, "what is no bearer token is refused without a review") {
  knock(GENERATE("", "Bearer", "Bearer ", "Basic abc", "Bearer a b", "Bearer \xff"));
  CHECK(statuses == Statuses{401});
  CHECK(api.pending() == 0);
}

TEST_CASE_METHOD(Door, "requests with one token share its reviews until the answer expires") {
  knock("Bearer a");
  knock("bearer a");
  recognise();
  CHECK_THAT(api.next().body, Contains(R"("groups":["watchers"])") && Contains(R"("path":"/metrics")"));
  api.answer(201, R"({"status": {"allowed": true}})");
  knock("Bearer a");
  CHECK(statuses == Statuses{200, 200, 200});
  CHECK(api.pending() == 0);

  loop.advance(ScrapeGuard::limits.allowed_for);
  knock("Bearer a");
  recognise();
  api.answer(201, R"({"status": {"allowed": false}})");
  knock("Bearer a");
  CHECK(statuses == Statuses{200, 200, 200, 403, 403});
}

TEST_CASE_METHOD(Door, "a review that fails lets nobody in, and is not remembered") {
  const auto [status, body] = GENERATE(table<int, std::string>({{403, "{}"}, {0, "no reply"}, {201, "not JSON"}}));
  knock("Bearer a");
  if (GENERATE(false, true)) recognise();
  api.answer(status, body);
  let_in("a");
  CHECK(statuses == Statuses{500, 200});
}

TEST_CASE_METHOD(Door, "unknown tokens are bounded, and do not shut out a known one") {
  let_in("known");
  for (std::size_t i = 0; i <= ScrapeGuard::limits.remembered; ++i) {
    knock("Bearer refused-" + std::to_string(i));
    api.answer(201);
    loop.advance(std::chrono::milliseconds{1});
  }
  knock("Bearer known");
  CHECK(statuses.back() == 200);
  knock("Bearer refused-0");
  CHECK(api.pending() == 1);

  loop.advance(ScrapeGuard::limits.allowed_for);
  for (std::size_t i = 0; i < ScrapeGuard::limits.waiting; ++i) knock("Bearer new-" + std::to_string(i));
  CHECK(statuses.back() == 429);
  knock("Bearer known");
  CHECK(api.pending() == ScrapeGuard::limits.waiting + 1);
}

}  // namespace
}  // namespace berth::controller::metrics::scrape_guard_test
