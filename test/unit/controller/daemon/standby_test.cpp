#include <fmt/core.h>

#include <catch2/catch.hpp>

#include "controller/daemon/kueue_guard.h"
#include "controller/framework/reconciler.h"
#include "controller/framework/recorder.h"
#include "test/support/fake_api.h"
#include "test/support/fake_loop.h"

namespace berth::controller::standby_test {
namespace {

using namespace std::chrono_literals;
using Names = std::vector<std::string>;

struct Standby : EventSink {
  void record(Event event) override { sent.push_back(event.reason); }

  test::FakeLoop loop;
  test::FakeApi server;
  informers::InformerSet informers{loop, server, {}};
  config::Configuration config;
  Elected elected;
  ControllerContext ctx{
      .loop = loop, .api = server, .informers = informers, .events = *this, .config = config, .elected = &elected};
  Names sent;
};

TEST_CASE_METHOD(Standby, "a standby calls nothing, and on taking over looks again at what was left undone") {
  Names undone{"left", "done"};
  Names looks;
  Reconciler reconciler(ctx, "thing", 4, [&](const api::ObjectKey& key) {
    looks.push_back(key.string());
    if (std::ranges::count(undone, key.string()) == 0) return ReconcileResult{};
    return ReconcileResult{.call = ApiCall{.request = {client::Method::Patch, key.string(), "{}"}}};
  });
  reconciler.start();
  for (const char* name : {"left", "done"}) reconciler.add({{}, name});
  loop.advance(1h);
  undone.pop_back();
  loop.advance(30s);
  CHECK(server.pending() == 0);

  looks.clear();
  elected.set();
  loop.run();
  CHECK(looks == Names{"left"});
  CHECK(server.pending() == 1);
}

TEST_CASE_METHOD(Standby, "a standby sends only the events since the leader was last seen") {
  HeldEvents events(elected, *this);
  events.record({.reason = "told by the leader"});
  events.leave_to_leader();
  events.record({.reason = "in the gap"});
  CHECK(sent.empty());
  elected.set();
  events.record({.reason = "as leader"});
  CHECK(sent == Names{"in the gap", "as leader"});
}

std::string kueue_lease(std::string_view ns, std::string_view holder, Duration age) {
  const std::string renewed = format_micro_time(test::FakeLoop::start_time - age);
  return fmt::format(R"({{"metadata": {{"namespace": "{}", "name": "c1f6bfd2.kueue.x-k8s.io", "resourceVersion": "{}"}},
      "spec": {{"holderIdentity": "{}", "leaseDurationSeconds": 15, "renewTime": "{}"}}}})",
                     ns, renewed, holder, renewed);
}

TEST_CASE_METHOD(Standby, "Kueue counts as running until a while after its Lease has ended") {
  struct Row {
    const char* name;
    std::string listed;
    std::string watched;
    // What a read finds, if that is newer.
    std::string unwatched;
    int seconds;
  };
  const Row row = GENERATE(values<Row>({
      {"just renewed", kueue_lease("kueue", "k", 5s), "", "", 15},
      {"long dead", kueue_lease("kueue", "k", 1h), "", "", 0},
      {"given up", kueue_lease("kueue", "k", 2s), kueue_lease("kueue", "", 0s), "", 5},
      {"its clock is ahead", kueue_lease("kueue", "k", -1h), "", "", 20},
      {"its clock is behind", kueue_lease("kueue", "k", 1h), kueue_lease("kueue", "k", 1h - 2s), "", 20},
      {"renewed behind a silent watch", kueue_lease("kueue", "k", 0s), "", kueue_lease("kueue", "k", -19s), 40},
      {"read as something that is no Lease", kueue_lease("kueue", "k", 0s), "", "<html>", 100},
      {"Berth's own, under Kueue's name", kueue_lease("own", "b", 0s), "", "", 0},
  }));
  CAPTURE(row.name);
  bool running = false;
  std::optional<KueueGuard> guard;
  guard.emplace(loop, server, informers, api::ObjectKey{"own", "c1f6bfd2.kueue.x-k8s.io"},
                [&] { running = guard->rival() != nullptr; });
  informers.start([] {});
  server.answer(200, fmt::format(R"({{"metadata": {{"resourceVersion": "1"}}, "items": [{}]}})", row.listed));
  if (!row.watched.empty()) server.emit(fmt::format(R"({{"type": "MODIFIED", "object": {}}})", row.watched));
  const std::string& stored = !row.unwatched.empty() ? row.unwatched : !row.watched.empty() ? row.watched : row.listed;
  int seconds = 0;
  for (; running && seconds < 100; ++seconds) {
    loop.advance(1s);
    if (server.pending() > 0) server.answer(200, stored);
  }
  CHECK(seconds == row.seconds);
}

}  // namespace
}  // namespace berth::controller::standby_test
