#include "controller/framework/refusals.h"

#include <catch2/catch.hpp>

#include "informers/informer.h"
#include "test/support/fake_api.h"
#include "test/support/fake_loop.h"

namespace berth::controller::refusals_test {
namespace {

using namespace std::chrono_literals;

struct Fixture : EventSink {
  void record(Event /*event*/) override {}
  void note(int status, std::string body = "no") {
    refusals.note(key, {status, std::move(body)}, [] { return client::Request{client::Method::Patch, "/a", "{}"}; });
  }

  api::ObjectKey key{"ml", "a"};
  test::FakeLoop loop;
  test::FakeApi server;
  informers::InformerSet informers{loop, server, {}};
  config::Configuration config;
  ControllerContext ctx{loop, server, informers, *this, config, {}};
  int changes = 0;
  Refusals refusals{ctx, [this](const api::ObjectKey& /*key*/) { ++changes; }};
};

TEST_CASE_METHOD(Fixture, "a refusal lasts once it is repeated late, and until a dry run passes") {
  note(403);
  CHECK(refusals.find(key) != nullptr);
  CHECK(!refusals.is_lasting(key));
  loop.advance(9s);
  note(500, "Internal error occurred: failed calling webhook");
  CHECK(refusals.is_lasting(key));
  for (const int status : {403, 409, 200}) {
    CHECK(changes == 1);
    loop.advance(10s);
    CHECK(server.next().path == "/a?dryRun=All");
    server.answer(status);
  }
  CHECK(changes == 2);
  CHECK(refusals.find(key) == nullptr);
  CHECK(loop.idle());
}

TEST_CASE_METHOD(Fixture, "a refusal for size lasts at once, and no dry run can end it") {
  note(500, "etcdserver: request is too large");
  CHECK(refusals.is_lasting(key));
  CHECK(loop.idle());
}

TEST_CASE_METHOD(Fixture, "a refusal proves nothing while a write whose reply was lost may yet be stored") {
  note(500);
  loop.advance(1min);
  note(422);
  CHECK(refusals.find(key) == nullptr);
  loop.advance(2min);
  note(422);
  CHECK(refusals.find(key) != nullptr);
}

TEST_CASE_METHOD(Fixture, "the dry run of a forgotten write changes nothing") {
  note(403);
  loop.advance(10s);
  refusals.forget(key);
  server.answer(200);
  CHECK(changes == 0);
}

}  // namespace
}  // namespace berth::controller::refusals_test
