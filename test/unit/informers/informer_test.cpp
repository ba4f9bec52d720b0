#include "informers/informer.h"

#include <fmt/core.h>

#include <catch2/catch.hpp>

#include "base/json.h"
#include "test/support/fake_api.h"
#include "test/support/fake_loop.h"

namespace berth::informers::informer_test {
namespace {

using namespace std::chrono_literals;
using Lines = std::vector<std::string>;

struct Thing {
  static constexpr api::Kind kind{"v1", "Thing", "things"};
  static Thing decode(Json json) { return {api::decode_meta(json), json["size"].integer()}; }

  api::ObjectMeta meta;
  std::int64_t size;
};

std::string thing(std::string_view name, int version, std::string_view rest = "", std::string_view uid = "u") {
  return fmt::format(R"({{"metadata": {{"name": "{}", "uid": "{}", "resourceVersion": "{}"}}{}}})", name, uid, version,
                     rest);
}

std::string page(const Lines& items, std::string_view token = "") {
  std::string joined;
  for (const std::string& item : items) joined += (joined.empty() ? "" : ",") + item;
  return fmt::format(R"({{"metadata": {{"resourceVersion": "50", "continue": "{}"}}, "items": [{}]}})", token, joined);
}

std::string event(std::string_view type, std::string_view object) {
  return fmt::format(R"({{"type": "{}", "object": {}}})", type, object);
}

struct Fixture {
  Fixture() {
    things.on_change([this](const auto& before, const auto& after) {
      const auto show = [](const auto& each) { return each ? each->meta.resource_version : "-"; };
      const api::ObjectKey& key = (after ? after : before)->meta.key;
      CHECK(things.get(key) == after);
      changes.push_back(fmt::format("{} {}>{}", key.string(), show(before), show(after)));
    });
  }

  void start() {
    set.start([this] { ++synced; });
  }

  void sync(const Lines& items) {
    start();
    server.answer(200, page(items));
    changes.clear();
  }

  void relist(const Lines& items) {
    server.emit(event("ERROR", R"({"code": 410})"));
    loop.advance(10s);
    server.answer(200, page(items));
  }

  test::FakeLoop loop;
  test::FakeApi server;
  Lines changes;
  Lines reports;
  int synced = 0;
  InformerSet set{loop, server, [this](const api::ObjectRef& object, std::string_view problem) {
                    reports.push_back(fmt::format("{} {}", object.key.string(), problem));
                  }};
  Informer<Thing> things{set};
};

TEST_CASE_METHOD(Fixture, "a list is applied once it is complete, and watched from its own version") {
  start();
  CHECK(server.next().path == "/api/v1/things?limit=250");
  server.answer(200, page({thing("a", 1)}, "x/y="));
  CHECK(server.next().path == "/api/v1/things?limit=250&continue=x%2Fy%3D");
  server.answer(200, page({}, "more"));
  loop.run();
  CHECK((things.size() == 0 && synced == 0));
  server.answer(200, page({thing("b", 2)}));
  loop.run();
  CHECK(changes == Lines{"a ->1", "b ->2"});
  CHECK(synced == 1);
  const auto seconds = server.open_watch().deadline / 1s - 10;
  CHECK((seconds >= 30 && seconds <= 45));
  CHECK(server.open_watch().path ==
        fmt::format("/api/v1/things?watch=1&allowWatchBookmarks=true&timeoutSeconds={}&resourceVersion=50", seconds));
}

TEST_CASE_METHOD(Fixture, "a list that fails starts over, without its earlier pages") {
  const auto [status, body, limit] = GENERATE(table<int, std::string, int>({{410, page({}, "inconsistent"), 250},
                                                                            {0, "reset", 250},
                                                                            {200, "<html>", 250},
                                                                            {200, "{}", 250},
                                                                            {413, "", 62}}));
  start();
  server.answer(200, page({thing("stale", 1)}, "more"));
  server.answer(status, body);
  CHECK(server.pending() == 0);
  loop.advance(200ms);
  CHECK(server.next().path == fmt::format("/api/v1/things?limit={}", limit));
  server.answer(200, page({thing("a", 2)}));
  CHECK(changes == Lines{"a ->2"});
}

TEST_CASE_METHOD(Fixture, "the wait between failures grows to between five and ten seconds") {
  start();
  for (int i = 0; i < 8; ++i) {
    server.answer(404, "404 page not found");
    loop.advance(10s);
  }
  server.answer(404, "404 page not found");
  loop.advance(4999ms);
  CHECK(server.pending() == 0);
  loop.advance(5001ms);
  CHECK(server.pending() == 1);
}

TEST_CASE_METHOD(Fixture, "a later stage lists once the earlier one has synced") {
  const Informer<Thing> later(set, {.field_selector = "a!=b", .label_selector = "c in (d)", .stage = 2});
  start();
  CHECK(server.pending() == 1);
  server.answer(200, page({}));
  loop.run();
  CHECK(synced == 0);
  CHECK(server.next().path == "/api/v1/things?limit=250&fieldSelector=a%21%3Db&labelSelector=c%20in%20%28d%29");
  server.answer(200, page({}));
  loop.run();
  CHECK(synced == 1);
}

TEST_CASE_METHOD(Fixture, "a source without a stage holds up no stage, but the set waits for it") {
  const Informer<Thing> later(set, {.label_selector = "later", .stage = 1});
  const Informer<Thing> beside(set, {.label_selector = "beside", .stage = std::nullopt});
  const auto answer = [&](std::string_view query, std::string_view token = "") {
    CHECK(synced == 0);
    CHECK(server.next().path == fmt::format("/api/v1/things?limit=250{}", query));
    server.answer(200, page({}, token));
    loop.run();
  };
  start();
  SECTION("when it ends first") {
    answer("&labelSelector=beside");
    CHECK(server.pending() == 1);
    answer("");
    answer("&labelSelector=later");
  }
  SECTION("when it ends last") {
    answer("&labelSelector=beside", "2");
    answer("");
    answer("&continue=2&labelSelector=beside", "3");
    answer("&labelSelector=later");
    answer("&continue=3&labelSelector=beside");
  }
  CHECK(synced == 1);
}

TEST_CASE_METHOD(Fixture, "an optional kind that is missing holds nothing up, and is looked for once a minute") {
  const auto [status, availability] =
      GENERATE(table<int, Availability>({{404, Availability::NotInstalled}, {403, Availability::Forbidden}}));
  const Informer<Thing> optional(set, {.stage = 1, .need = Need::Optional});
  sync({});
  server.answer(500);
  loop.advance(200ms);
  CHECK(synced == 0);
  server.answer(status);
  loop.advance(59s);
  CHECK((synced == 1 && server.pending() == 0 && optional.availability() == availability));
  loop.advance(1s);
  if (status == 404) server.answer(503);
  server.answer(200, page({thing("a", 1)}));
  CHECK((optional.size() == 1 && optional.availability() == Availability::Listed));
}

TEST_CASE("kinds whose groups are not installed share one request a minute") {
  test::FakeLoop loop;
  test::FakeApi server;
  InformerSet set(loop, server, {});
  const Informer<Thing> mice(set, {.need = Need::Optional, .kind = api::Kind{"a.io/v1", "Mouse", "mice"}});
  const Informer<Thing> cats(set, {.need = Need::Optional, .kind = api::Kind{"b.io/v1", "Cat", "cats"}});
  set.start([] {});
  server.answer(404);
  server.answer(404);
  for (const std::string version : {"b.io/v2", "b.io/v1"}) {
    loop.advance(1min);
    REQUIRE((server.pending() == 1 && server.next().path == "/apis"));
    server.answer(200, R"({"groups": [{"versions": [{"groupVersion": ")" + version + R"("}]}]})");
  }
  REQUIRE(server.pending() == 1);
  CHECK(server.next().path == "/apis/b.io/v1/cats?limit=250");
}

TEST_CASE_METHOD(Fixture, "a kind on demand costs nothing until it is expected, and is then tried for a while") {
  Informer<Thing> lazy(set, {.need = Need::OnDemand});
  sync({});
  loop.advance(5min);
  CHECK((synced == 1 && server.pending() == 0));
  lazy.expect();
  lazy.expect();
  for (int look = 0; look < 4; ++look) {
    REQUIRE(server.pending() == 1);
    server.answer(404);
    loop.advance(1s);
  }
  CHECK(server.pending() == 0);
  lazy.expect();
  server.answer(200, page({thing("a", 1)}));
  lazy.expect();
  loop.advance(1min);
  server.answer(200, R"({"groups": []})");
  loop.advance(5min);
  CHECK((lazy.size() == 1 && server.pending() == 0));
}

TEST_CASE("an optional kind is found by its name, and takes its objects with it when it is removed") {
  test::FakeLoop loop;
  test::FakeApi server;
  InformerSet set(loop, server, {});
  const Informer<Thing> mice(set, {.need = Need::Optional, .kind = api::Kind{"a.io/v1", "Mouse", ""}});
  set.start([] {});
  CHECK(server.next().path == "/apis/a.io/v1");
  server.answer(200, R"({"resources": [{"name": "mice/status", "kind": "Mouse"}, {"name": "mice", "kind": "Mouse"}]})");
  CHECK(server.next().path == "/apis/a.io/v1/mice?limit=250");
  server.answer(200, page({thing("a", 1)}));
  server.end_watch(404);
  loop.advance(200ms);
  server.answer(404);
  CHECK((mice.size() == 0 && mice.availability() == Availability::NotInstalled));
}

TEST_CASE_METHOD(Fixture, "watch events change the store") {
  sync({thing("a", 1)});
  server.emit(event("MODIFIED", thing("a", 51)));
  server.emit(event("MODIFIED", thing("b", 52)));
  server.emit(event("ADDED", thing("b", 53, "", "another")));
  server.emit(event("DELETED", thing("a", 54)));
  server.emit(event("DELETED", thing("unknown", 55)));
  CHECK(changes == Lines{"a 1>51", "b ->52", "b 52>-", "b ->53", "a 51>-"});
}

TEST_CASE_METHOD(Fixture, "a relist reports what was missed, deletions first") {
  sync({thing("same", 1), thing("edited", 2), thing("twin", 3), thing("gone", 4)});
  relist({thing("same", 1), thing("edited", 5), thing("twin", 6, "", "another"), thing("new", 7)});
  CHECK(changes == Lines{"gone 4>-", "edited 2>5", "twin 3>-", "twin ->6", "new ->7"});
  CHECK(synced == 1);
}

TEST_CASE_METHOD(Fixture, "how a watch ends decides between watching on and listing again") {
  struct Row {
    int status;
    std::string line;
    bool resumes;
  };
  const Row row = GENERATE(values<Row>({
      {200, "", true},
      {0, "", true},
      {429, "", true},
      {503, "", true},
      {410, "", false},
      {403, "", false},
      {413, "", false},
      {0, event("ERROR", R"({"code": 410, "metadata": {"resourceVersion": "99"}})"), false},
      {0, event("ERROR", R"({"code": 500})"), false},
      {0, event("ERROR", R"({"code": 429})"), true},
      {0, event("ADDED", "{}"), false},
      {0, event("INVENTED", thing("a", 99)), false},
      {0, "not JSON", false},
  }));
  CAPTURE(row.status, row.line);
  sync({});
  server.emit(event("BOOKMARK", R"({"metadata": {"resourceVersion": "60"}})"));
  row.line.empty() ? server.end_watch(row.status) : server.emit(row.line);
  CHECK(server.watches() + server.pending() == 0);
  loop.advance(200ms);
  CHECK(server.pending() == (row.resumes ? 0 : 1));
  if (row.resumes) CHECK_THAT(server.open_watch().path, Catch::EndsWith("resourceVersion=60"));
}

TEST_CASE_METHOD(Fixture, "a watch that has run its time is renewed at once") {
  sync({});
  server.emit(event("ADDED", thing("a", 61)));
  loop.advance(30s);
  server.end_watch(200);
  CHECK_THAT(server.open_watch().path, Catch::EndsWith("resourceVersion=61"));
}

TEST_CASE_METHOD(Fixture, "an undecodable version is reported once, and the last good one stays") {
  const std::string bad = R"(, "size": "large")";
  sync({thing("never", 1, bad), thing("a", 2), thing("twin", 3)});
  server.emit(event("MODIFIED", thing("a", 51, bad)));
  relist({thing("never", 1, bad), thing("a", 51, bad), thing("twin", 52, bad, "another")});
  CHECK(reports ==
        Lines{"never size: must be an integer", "a size: must be an integer", "twin size: must be an integer"});
  CHECK(changes == Lines{"twin 3>-"});
  server.emit(event("DELETED", thing("a", 53, bad)));
  CHECK(things.size() == 0);
}

TEST_CASE_METHOD(Fixture, "values that the parser rejects hold up neither their own object nor any other") {
  const std::string value = GENERATE(as<std::string>(), "100000000000000000000", "-100000000000000000000", "1e999",
                                     std::string(5000, '[') + R"("]\"")" + std::string(5000, ']'));
  const std::string rest = fmt::format(R"(, "opaque": {}, "size": -7)", value);
  sync({thing("a", 1, rest), thing("b", 2)});
  server.emit(event("ADDED", thing("c", 51, rest)));
  server.emit(event("ADDED", thing("d", 52, R"(, "size": 100000000000000000000)")));
  CHECK(things.size() == 3);
  CHECK(things.get({{}, "c"})->size == -7);
  CHECK(reports == Lines{"d size: must be an integer"});
  CHECK(server.watches() == 1);
}

TEST_CASE("lenient parsing still refuses what is not JSON") {
  JsonParser parser;
  for (const char* text : {"", "\"", "\"\\", "[1,", "-", "]]", "{\"a\": 1e}"}) {
    CHECK_THROWS_AS(parse_leniently(parser, text), DecodeError);
  }
}

TEST_CASE_METHOD(Fixture, "catching up lists afresh, and tells of only what the watch had not") {
  sync({thing("same", 1), thing("edited", 2), thing("gone", 3)});
  loop.run();
  bool caught_up = false;
  set.catch_up([&] { caught_up = true; });
  loop.run();
  CHECK(server.watches() == 0);
  CHECK_FALSE(caught_up);
  server.answer(200, page({thing("same", 1), thing("edited", 4)}));
  loop.run();
  CHECK(caught_up);
  CHECK(changes == Lines{"gone 3>-", "edited 2>4"});
  CHECK(server.watches() == 1);
}

struct Leading : Fixture {
  void catch_up(const Lines& items) {
    sync(items);
    loop.run();
    set.allow({.kinds = {Thing::kind}, .least_objects = 1});
    set.catch_up([this] { ++synced; });
  }

  // The thing `a` as the pending write would leave it.
  std::string marked(int version) const {
    JsonParser parser;
    return fmt::format(R"({{"metadata": {{"name": "a", "uid": "u", "resourceVersion": "{}", "annotations": {}}}}})",
                       version, parser.parse(server.next().body)["metadata"]["annotations"].dump());
  }

  void answer_removal() {
    CHECK(server.next().body == R"({"metadata":{"annotations":{"berth.dev/mark":null}}})");
    server.answer(200);
  }
};

TEST_CASE_METHOD(Leading, "a store has caught up once a new watch shows the mark, whenever the reply comes") {
  catch_up({thing("a", 1)});
  CHECK_THAT(server.open_watch().path, Catch::EndsWith("resourceVersion=50"));
  CHECK(server.next().path == "/api/v1/things/a");
  const std::string mark = marked(53);
  const bool replies_first = GENERATE(true, false);
  if (replies_first) server.answer(200, mark);
  server.emit(event("ADDED", thing("missed", 51)));
  server.emit(event("MODIFIED", R"({"metadata": {"name": "a", "uid": "u", "resourceVersion": "52",
                                                 "annotations": {"berth.dev/mark": "an earlier leader's"}}})"));
  loop.run();
  CHECK(synced == 1);
  server.emit(event("MODIFIED", mark));
  loop.run();
  CHECK(synced == 2);
  if (!replies_first) server.answer(200, mark);
  answer_removal();
  loop.advance(10s);
  CHECK(server.pending() == 0);
}

TEST_CASE_METHOD(Leading, "a watch that does not show the mark gives way to a list that is no older") {
  catch_up({thing("a", 1)});
  server.answer(200, marked(53));
  answer_removal();
  loop.advance(2s);
  CHECK((synced == 1 && server.watches() == 0));
  CHECK(server.next().path == "/api/v1/things?limit=250&resourceVersionMatch=NotOlderThan&resourceVersion=53");
  SECTION("whose later pages name no version") {
    server.answer(200, page({}, "more"));
    CHECK(server.next().path == "/api/v1/things?limit=250&continue=more");
  }
  SECTION("or, if that fails, to one as of now") {
    server.answer(504);
    loop.advance(200ms);
    CHECK(server.next().path == "/api/v1/things?limit=250");
  }
  server.answer(200, page({}));
  loop.run();
  CHECK(synced == 2);
}

TEST_CASE_METHOD(Leading, "without a mark that is known to be stored, the list is as of now") {
  catch_up({thing("a", 1)});
  const auto [status, body, may_be_stored] = GENERATE(table<int, std::string, bool>(
      {{403, "", false}, {404, "", false}, {0, "lost", true}, {200, thing("a", 1), true}, {200, "<html>", true}}));
  CAPTURE(status, body);
  server.answer(status, body);
  if (may_be_stored) answer_removal();
  CHECK(server.next().path == "/api/v1/things?limit=250");
}

TEST_CASE_METHOD(Leading, "a mark that hangs holds up the list for two seconds, and its reply starts no other") {
  catch_up({thing("a", 1)});
  loop.advance(2s);
  REQUIRE(server.pending() == 2);
  server.answer(200, marked(53));
  CHECK(server.next().path == "/api/v1/things?limit=250");
  server.answer(200, page({}));
  answer_removal();
  CHECK(server.pending() == 0);
}

TEST_CASE_METHOD(Leading, "a leader's first list of a large kind may come from the API server's cache") {
  const bool is_large = GENERATE(true, false);
  set.allow({.kinds = {Thing::kind}, .least_objects = 10});
  start();
  CHECK(server.next().path == "/api/v1/things?limit=1");
  server.answer(200, fmt::format(R"({{"metadata": {{"remainingItemCount": {}}}, "items": [{}]}})", is_large ? 9 : 8,
                                 thing("a", 1)));
  if (is_large) {
    server.answer(200, marked(53));
    answer_removal();
  }
  CHECK(server.next().path == fmt::format("/api/v1/things?limit=250{}",
                                          is_large ? "&resourceVersionMatch=NotOlderThan&resourceVersion=53" : ""));
}

TEST_CASE_METHOD(Fixture, "a kind is stale once its watch has failed for a minute, and until one ends properly") {
  sync({});
  loop.advance(2min);
  CHECK(set.stale_kind().empty());
  server.end_watch(200);

  for (int seconds = 0; seconds < 60; seconds += 10) {
    CHECK(set.stale_kind().empty());
    server.end_watch(0);
    loop.advance(10s);
  }
  CHECK(set.stale_kind() == "things");
  server.end_watch(0);
  loop.advance(10s);
  CHECK(server.open_watch().path.contains("timeoutSeconds=2&"));
  loop.advance(2s);
  server.end_watch(200);
  CHECK(set.stale_kind().empty());
}

}  // namespace
}  // namespace berth::informers::informer_test
