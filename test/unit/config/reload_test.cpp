#include "config/reload.h"

#include <unistd.h>

#include <catch2/catch.hpp>
#include <filesystem>
#include <fstream>

namespace berth::config::reload_test {
namespace {

using namespace std::chrono_literals;
using Keys = std::vector<std::string>;

const std::string first_lines = "apiVersion: berth.dev/v1\nkind: Configuration\n";
const std::string original = "webhook: {port: 9443}\nintegrations: {frameworks: [batch/job, pod]}\n";

struct File {
  File() { write(original); }
  File(const File&) = delete;
  ~File() { std::filesystem::remove(path); }

  void write(const std::string& body) const { std::ofstream(path) << first_lines << body; }

  std::expected<Reload, std::string> change_to(const std::string& body) {
    write(body);
    CHECK_FALSE(follower.poll().has_value());
    auto outcome = follower.poll();
    REQUIRE(outcome.has_value());
    CHECK_FALSE(follower.poll().has_value());
    return *outcome;
  }

  std::string path = std::filesystem::temp_directory_path() / ("berth-reload-" + std::to_string(getpid()));
  FileFollower follower{path, load_text(first_lines + original, path).value(), first_lines + original};
};

TEST_CASE_METHOD(File, "a reload names the keys that need a restart") {
  struct Row {
    std::string body;
    Keys want;
  };
  const Row row = GENERATE(values<Row>({
      {original + "scheduler: {reserveAfter: 1m, holdTimeout: 1h, backoff: {max: 1s}}", {}},
      {original + "scheduler: {name: berth}  # as before", {}},
      {"integrations: {frameworks: [batch/job, pod]}\nwebhook:\n  port: '9443'", {}},
      {original + "scheduler: {name: other}", {"scheduler.name"}},
      {original + "admissionFairSharing: {}", {"admissionFairSharing"}},
      {"webhook: {port: 9444}\nintegrations: {frameworks: [pod]}", {"integrations.frameworks", "webhook.port"}},
      {"integrations: {frameworks: [batch/job, pod]}", {"webhook.port"}},
  }));
  CAPTURE(row.body);
  const Reload reload = change_to(row.body).value();
  CHECK(reload.awaiting_restart == row.want);
  CHECK(reload.scheduler.name.str() == "berth");
}

TEST_CASE_METHOD(File, "a bad file is refused once, and the next good one applies") {
  CHECK_THAT(change_to("scheduler: {replanTimeoutt: 5s}").error(),
             Catch::EndsWith(":3: scheduler.replanTimeoutt: unknown key; did you mean replanTimeout?"));
  CHECK(change_to(original + "scheduler: {replanTimeout: 5s}").value().scheduler.replan_timeout == 5s);
  CHECK(change_to(original).value().scheduler.replan_timeout == 60s);
}

TEST_CASE("what was in force is restored: the start's settings, with the scheduler block of a later reload") {
  InForce texts{.started = first_lines + original};
  texts.reload(first_lines + "webhook: {port: 1}\nscheduler: {name: other, replanTimeout: 5s}");
  const Configuration restored = restore(texts, "f").value().configuration;
  CHECK(restored.webhook.port == 9443);
  CHECK(restored.scheduler.name.str() == "berth");
  CHECK(restored.scheduler.replan_timeout == 5s);
}

TEST_CASE_METHOD(File, "a file that is gone or half written for a moment is not judged") {
  SECTION("gone") { std::filesystem::remove(path); }
  SECTION("half written") { write("webhook: {po"); }
  CHECK_FALSE(follower.poll().has_value());
  write(original);
  CHECK_FALSE(follower.poll().has_value());
  CHECK_FALSE(follower.poll().has_value());
}

}  // namespace
}  // namespace berth::config::reload_test
