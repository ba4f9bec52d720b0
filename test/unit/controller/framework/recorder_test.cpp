#include "controller/framework/recorder.h"

#include <catch2/catch.hpp>

#include "test/support/fake_api.h"
#include "test/support/fake_loop.h"

namespace berth::controller::recorder_test {
namespace {

using namespace std::chrono_literals;
using client::Method;

Event event(std::string note = "note", const api::ObjectKey& subject = {"team", "train"}) {
  return {.regarding = {{"batch/v1", "Job", "jobs"}, subject, "uid"}, .reason = "Stopped", .note = std::move(note)};
}

struct Recording {
  Json body() { return parser.parse(server.next().body); }

  void record(const Event& recorded) {
    const bool was_idle = server.pending() == 0;
    recorder.record(recorded);
    if (was_idle) loop.advance(Recorder::first_pause);
  }

  void store(const Event& stored) {
    record(stored);
    server.answer(201);
  }

  test::FakeLoop loop;
  test::FakeApi server;
  Recorder recorder{loop, server, "host"};
  JsonParser parser;
};

TEST_CASE_METHOD(Recording, "an event has all that kubectl looks it up by") {
  record(event());
  CHECK(server.next().path == "/apis/events.k8s.io/v1/namespaces/team/events");
  CHECK(server.next().urgency == client::Urgency::Event);
  CHECK(body()["regarding"].dump() ==
        R"({"apiVersion":"batch/v1","kind":"Job","name":"train","namespace":"team","uid":"uid"})");
  CHECK(body()["eventTime"].text() == "2030-01-01T00:00:00.000000Z");
  CHECK(body()["action"].text() == "Stopped");
  CHECK_FALSE(body()["series"]);
}

TEST_CASE_METHOD(Recording, "an event's name is legal whatever its subject's") {
  const auto [subject, stem] = GENERATE(table<std::string, std::string>(
      {{"system:Node.a", "system--ode-a"}, {"::", "event"}, {std::string(199, 'a') + ".b", std::string(199, 'a')}}));
  record(event("note", {{}, subject}));
  CHECK(server.next().path == "/apis/events.k8s.io/v1/namespaces/default/events");
  CHECK_THAT(body()["metadata"]["name"].string(), Catch::Matches(stem + "\\.[0-9a-f]{16}"));
}

TEST_CASE_METHOD(Recording, "users' text in an event stays text") {
  const std::string text = GENERATE(as<std::string>(), R"(a","type":"b)", "a\\", "a\nb\x01\x7F", "{}", "é");
  Event odd = event(text, {"team", text});
  odd.reason = text;
  record(odd);
  CHECK(body()["note"].text() == text);
  CHECK(body()["reason"].text() == text);
  CHECK(body()["regarding"]["name"].text() == text);
}

TEST_CASE_METHOD(Recording, "a note is cut to 1024 bytes of valid UTF-8") {
  const auto [note, size] = GENERATE(table<std::string, std::size_t>(
      {{std::string(2000, 'a'), 1024}, {std::string(1023, 'a') + "é", 1023}, {std::string(1000, '\xFF'), 1023}}));
  record(event(note));
  CHECK(body()["note"].text().size() == size);
}

TEST_CASE_METHOD(Recording, "behind a backlog, an event of a wait gives way to its object's next step") {
  using Reasons = std::vector<std::string>;
  struct Row {
    std::size_t ahead;
    Reasons recorded;
    Reasons written;
  };
  const Row row = GENERATE(values<Row>({
      {0, {"CreatedWorkload", "Pending", "Started"}, {"CreatedWorkload", "Pending", "Started"}},
      {Recorder::backlog, {"CreatedWorkload", "Pending", "Started", "Stopped"}, {"Started", "Stopped"}},
      {Recorder::backlog, {"Pending", "QuotaReserved", "Admitted"}, {"Admitted"}},
      {Recorder::backlog, {"Pending", "CreatedWorkload", "Refused"}, {"Pending", "CreatedWorkload", "Refused"}},
      {Recorder::backlog, {"Started", "Pending"}, {"Started", "Pending"}},
  }));
  CAPTURE(row.ahead, row.recorded);
  for (std::size_t i = 0; i < row.ahead; ++i) {
    Event other = event();
    other.regarding.uid = std::to_string(i);
    recorder.record(other);
  }
  for (const std::string& reason : row.recorded) {
    Event step = event();
    step.reason = reason;
    recorder.record(step);
  }
  Reasons written;
  std::size_t others = 0;
  for (loop.advance(Recorder::first_pause); server.pending() > 0; server.answer(201))
    body()["regarding"]["uid"].text() == "uid" ? written.push_back(body()["reason"].string()) : void(++others);
  CHECK(written == row.written);
  CHECK((others == row.ahead && recorder.dropped() == 0));
}

TEST_CASE_METHOD(Recording, "the first repeat is written at once, and later ones together") {
  store(event());
  record(event());
  CHECK(server.next().method == Method::Patch);
  CHECK(body()["series"]["count"].integer() == 2);
  server.answer(200);
  for (int i = 0; i < 5; ++i) record(event());
  CHECK(server.pending() == 0);
  loop.advance(30s);
  CHECK(body()["series"]["count"].integer() == 7);

  SECTION("a series that has expired is created again") {
    server.answer(404);
    CHECK(server.next().method == Method::Post);
    CHECK(body()["series"]["count"].integer() == 7);
  }
  SECTION("a quiet series is forgotten") {
    server.answer(200);
    loop.advance(7min);
    CHECK(loop.idle());
    record(event());
    CHECK(server.next().method == Method::Post);
  }
}

TEST_CASE_METHOD(Recording, "another note is another event") {
  record(event("one"));
  const std::string first = body()["metadata"]["name"].string();
  server.answer(201);
  record(event("two"));
  CHECK(server.next().method == Method::Post);
  CHECK(body()["metadata"]["name"].text() != first);
}

TEST_CASE_METHOD(Recording, "an event whose reply is lost is sent again under the same name") {
  record(event());
  const std::string first = server.next().body;
  server.answer(0, "reset");
  loop.advance(1s);
  CHECK(server.next().body == first);
  server.answer(409);
  loop.advance(1h);
  CHECK(server.pending() + recorder.dropped() == 0);
}

TEST_CASE_METHOD(Recording, "an event that cannot be stored is dropped, and counted unless its namespace is going") {
  const auto [status, reply, attempts, dropped] = GENERATE(table<int, std::string, int, std::uint64_t>(
      {{403, "{}", 1, 1}, {500, "{}", 16, 1}, {403, R"({"reason": "NamespaceTerminating"})", 1, 0}}));
  record(event());
  for (int i = 0; i < attempts; ++i) {
    server.answer(status, reply);
    loop.advance(10s);
  }
  CHECK(server.pending() == 0);
  CHECK(recorder.dropped() == dropped);
}

TEST_CASE_METHOD(Recording, "a burst waits in a bounded queue, with few in flight") {
  for (std::size_t i = 0; i < Recorder::max_in_flight + Recorder::max_waiting + 3; ++i) {
    record(event(std::to_string(i)));
  }
  CHECK(server.pending() == Recorder::max_in_flight);
  CHECK(recorder.dropped() == 3);
  server.answer(201);
  CHECK(server.pending() == Recorder::max_in_flight);
  loop.advance(Recorder::lull);
  server.answer(201);
  CHECK(server.pending() == Recorder::max_in_flight_in_lull);
}

TEST_CASE_METHOD(Recording, "an event that finds the queue empty waits a moment, and those behind it no longer") {
  recorder.record(event("one"));
  loop.advance(Recorder::first_pause - 1ms);
  recorder.record(event("two"));
  CHECK(server.pending() == 0);
  loop.advance(1ms);
  recorder.record(event("three"));
  CHECK(server.pending() == 3);
}

TEST_CASE_METHOD(Recording, "events stop giving way once they are late, or the queue is nearly full") {
  const auto [waiting, waited, urgency] = GENERATE(table<std::size_t, Duration, client::Urgency>({
      {10'000, 59s, client::Urgency::Event},
      {1, 60s, client::Urgency::Normal},
      {16'000, 0s, client::Urgency::Normal},
  }));
  for (std::size_t i = 0; i < Recorder::max_in_flight_in_lull + waiting; ++i) record(event(std::to_string(i)));
  loop.advance(waited);
  for (std::size_t sent = server.pending(); sent > 0; --sent) server.answer(201);
  CHECK(server.next().urgency == urgency);
}

}  // namespace
}  // namespace berth::controller::recorder_test
