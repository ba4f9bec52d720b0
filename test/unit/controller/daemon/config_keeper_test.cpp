#include "controller/daemon/config_keeper.h"

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "informers/informer.h"
#include "test/support/fake_api.h"
#include "test/support/fake_loop.h"

namespace berth::controller::config_keeper_test {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;

const std::string header = "apiVersion: berth.dev/v1\nkind: Configuration\n";

constexpr const char* own_pod = R"({"spec": {"containers": [{"name": "sidecar"}, {
  "ports": [{"name": "webhook", "containerPort": 9443}, {"name": "health", "containerPort": 8081}],
  "readinessProbe": {"httpGet": {"port": "health"}}}]}})";

struct NoEvents : EventSink {
  void record(Event /*event*/) override {}
};

// A replica that starts with `body` where the last good file had `earlier`.
struct Replica {
  Replica(const std::string& body, const std::optional<std::string>& earlier, bool with_cert_manager = false)
      : config(config::load_text(header + body, "/f").value().configuration),
        keeper(ctx, ConfigSource{"/f", LastGood("home", "/f"), {.started = header + body}},
               [this](const Fallback& fallback) { failure = fallback.why; }) {
    keeper.start([this] { proceeds = true; });
    api.answer(earlier ? 200 : 404, nlohmann::json{{"data", {{"_f", header + earlier.value_or("")}}}}.dump());
    api.answer(200, own_pod);
    nlohmann::json registration;
    registration["webhooks"][0]["clientConfig"]["service"] = {{"namespace", "berth-system"}, {"name", "berth-webhook"}};
    if (with_cert_manager) registration["metadata"]["annotations"]["cert-manager.io/inject-ca-from"] = "a/b";
    api.answer(200, nlohmann::json{{"items", nlohmann::json::array({registration})}}.dump());
  }

  test::FakeLoop loop;
  test::FakeApi api;
  NoEvents events;
  informers::InformerSet informers{loop, api, {}};
  config::Configuration config;
  ControllerContext ctx{loop, api, informers, events, config, {}};
  ConfigKeeper keeper;
  bool proceeds = false;
  std::string failure;
};

const std::string external = "internalCertManagement: {enable: false}";

TEST_CASE("a file that does not fit the manifests gives way to a last good one that does") {
  const auto [body, key] = GENERATE(table<std::string, std::string>({
      {"webhook: {port: 9444}", "webhook.port"},
      {"webhook: {host: 127.0.0.1}", "webhook.host"},
      {"health: {healthProbeBindAddress: '0'}", "health.healthProbeBindAddress"},
      {"namespace: kueue-system", "namespace"},
      {"internalCertManagement: {webhookServiceName: other}", "internalCertManagement.webhookServiceName"},
  }));
  CAPTURE(body);
  const Replica replica(body, "");
  CHECK_THAT(replica.failure, Catch::StartsWith("/f: " + key + ": "));
  CHECK_FALSE(replica.proceeds);
  CHECK(Replica(body, std::nullopt).proceeds);
  CHECK(Replica(body + "\nmanageJobsWithoutQueueName: true", body).proceeds);
}

TEST_CASE("Berth's own certificate does not displace cert-manager's") {
  CHECK_THAT(Replica("", external, true).failure, Contains("internalCertManagement.enable"));
  Replica waiting(external, "", true);
  waiting.loop.advance(1h);
  CHECK(waiting.proceeds);
  CHECK(waiting.api.pending() == 0);
}

TEST_CASE("a replica that stays unready gives way, but not while the API server is down") {
  Replica replica("clientConnection: {qps: 0.001}", "");
  replica.keeper.note_certificate();
  replica.loop.advance(2min);
  replica.api.answer(0);
  CHECK(replica.failure.empty());
  replica.loop.advance(2min);
  replica.api.answer(200);
  CHECK_THAT(replica.failure, Contains("clientConnection.qps") && Contains("not ready"));
  replica.keeper.note_ready();
  CHECK(replica.api.pending() == 0);
}

TEST_CASE("a file is stored once the replica is ready with it, and only if it is new") {
  Replica replica(external, "");
  CHECK(replica.api.pending() == 0);
  replica.keeper.note_ready();
  replica.api.answer(503);
  replica.loop.advance(1h);
  CHECK_THAT(replica.api.next().body, Contains(external));
  replica.api.answer(200);
  CHECK(replica.failure.empty());
  CHECK(replica.loop.idle());

  Replica same(external, external);
  same.keeper.note_ready();
  CHECK(same.api.pending() == 0);
}

}  // namespace
}  // namespace berth::controller::config_keeper_test
