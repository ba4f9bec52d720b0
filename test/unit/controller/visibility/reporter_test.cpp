#include "controller/visibility/reporter.h"

#include <fmt/core.h>

#include <catch2/catch.hpp>

#include "test/support/fake_loop.h"

namespace berth::controller::visibility::reporter_test {
namespace {

using namespace std::chrono_literals;
using Statuses = std::vector<int>;

constexpr std::string_view root = "/apis/visibility.berth.dev/v1/namespaces/lab";

// The first answer after each reading takes 100 ms.
struct Desk {
  void ask(const std::string& path, const std::string& body = {}) {
    reporter.ask({Route::of(std::string(root) + path).value(), "", body, {"lab"}}, [this](const HttpReply& reply) {
      statuses.push_back(reply.status);
      loop.advance(std::exchange(work, {}));
    });
  }

  void ask_about_pod(Time created) {
    const std::string pod = fmt::format(
        R"({{"metadata": {{"namespace": "lab", "name": "p", "creationTimestamp": "{}"}}}})", format_time(created));
    ask("/explanations", inspect::Question{.objects = {{{"v1", "Pod", "pods", {}}, pod, {}}}}.encode());
  }

  // Returns whether a reading was due within that time.
  bool reads_within(Duration time) {
    loop.advance(time);
    if (!take) return false;
    work = 100ms;
    std::exchange(take, {})({.now = loop.wall_time()});
    return true;
  }

  test::FakeLoop loop;
  std::function<void(inspect::ClusterSnapshot)> take;
  Reporter reporter{loop, [this](auto given) { take = std::move(given); }};
  Duration work{};
  Statuses statuses;
};

TEST_CASE_METHOD(Desk, "one reading serves everybody for a multiple of what it cost") {
  ask("/reports/queues");
  ask("/reports/board");
  REQUIRE(reads_within({}));
  CHECK_FALSE(reads_within((Reporter::rest_factor * 100ms) - 1ms));
  ask_about_pod(loop.wall_time() - 1h);
  CHECK(statuses == Statuses{200, 200, 200});
  loop.advance(2ms);
  ask("/reports/queues");
  CHECK(reads_within({}));
  CHECK(statuses.size() == 4);
}

TEST_CASE_METHOD(Desk, "callers who keep the thread busy do not keep an old reading alive") {
  ask("/reports/queues");
  REQUIRE(reads_within({}));
  int seconds = 0;
  for (; seconds < 60 && !reads_within(100ms); ++seconds) {
    work = 900ms;
    ask("/reports/queues");
  }
  CHECK(seconds <= Reporter::longest_rest.count() + 1);
}

TEST_CASE_METHOD(Desk, "a new object gets a new reading, after a short rest") {
  ask("/reports/queues");
  REQUIRE(reads_within({}));
  ask_about_pod(loop.wall_time());
  CHECK_FALSE(reads_within((Reporter::least_rest_factor * 100ms) - 1ms));
  CHECK(reads_within(1ms));
  CHECK(statuses == Statuses{200, 200});
}

TEST_CASE_METHOD(Desk, "what is too large or malformed is refused before any reading") {
  const simulator::Manifest many{"f", "apps/v1", "Deployment", R"({"spec": {"replicas": 100000}})", {1}};
  ask("/explanations", inspect::Question{.drafts = {many}}.encode());
  ask("/explanations", std::string(3U << 20U, ' '));
  ask("/explanations", "not JSON");
  ask("/explanations", R"({"drafts": [{"json": "{}"}]})");
  CHECK(statuses == Statuses{413, 413, 400, 400});
  CHECK_FALSE(reads_within(1h));
}

TEST_CASE("a path is served only under the right that RBAC goes by") {
  const auto [path, right] = GENERATE(table<std::string, std::string>({
      {"berth.dev/v1/reports/queues", "get reports.visibility.berth.dev across the cluster"},
      {"berth.dev/v1/namespaces/lab/explanations", "create explanations.visibility.berth.dev in namespace lab"},
      {"kueue.x-k8s.io/v1beta1/namespaces/lab/localqueues/q/pendingworkloads",
       "get localqueues/pendingworkloads.visibility.kueue.x-k8s.io in namespace lab"},
      {"kueue.x-k8s.io/v1beta2/namespaces/lab/clusterqueues/q/pendingworkloads", ""},
      {"kueue.x-k8s.io/v1beta2/localqueues/q/pendingworkloads", ""},
      {"berth.dev/v1/namespaces//reports/queues", ""},
      {"berth.dev/v1/namespaces/%zz/reports/queues", ""},
      {"berth.dev/v1/reports/secrets", ""},
  }));
  CAPTURE(path);
  CHECK(Route::of("/apis/visibility." + path).transform(&Route::describe).value_or("") == right);
}

}  // namespace
}  // namespace berth::controller::visibility::reporter_test
