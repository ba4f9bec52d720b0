#include "cache/pending_reason.h"

#include <catch2/catch.hpp>

#include "test/support/queue_fixture.h"

namespace berth::test::pending_reason_test {
namespace {

using cache::Cause;
using cache::PendingReason;

Cause short_of(const char* resource, const char* flavor, api::Amount needed, api::Amount free) {
  return {
      .kind = Cause::Kind::InsufficientQuota, .resource = resource, .flavor = flavor, .needed = needed, .free = free};
}

PendingReason no_flavor(std::vector<Cause> parts, std::vector<Cause> remarks = {}) {
  return {{.kind = Cause::Kind::NoFlavor, .subject = "main", .parts = std::move(parts)}, std::move(remarks)};
}

Cause starts_by(const char* time) { return {.kind = Cause::Kind::StartsBy, .detail = time}; }

TEST_CASE("a cure is named once, for the flavor that is closest to serving") {
  const Cause tainted{.kind = Cause::Kind::UntoleratedTaint, .flavor = "spot", .detail = "spot:NoSchedule"};
  CHECK(
      no_flavor({tainted, tainted}).message().ends_with("in flavor spot. Add a toleration for it to the pod template"));
  CHECK(no_flavor({tainted}).message(PendingReason::Style::Brief).ends_with("in flavor spot"));
  CHECK(no_flavor({short_of("cpu", "a", 2, 1), tainted}).cure().empty());
}

TEST_CASE("a Workload of another namespace is named only on request") {
  const auto kept_for = [](const char* ns) {
    return PendingReason{cache::cause_naming(Cause::Kind::RivalPod, {ns, "big"}, "lab", "pod")};
  };
  CHECK(kept_for("lab").message().starts_with("Pod lab/big outranks"));
  CHECK(kept_for("shop").message().starts_with("A pod of another namespace outranks"));
  CHECK(kept_for("shop").with_foreign_names().message().starts_with("Pod shop/big outranks"));
}

TEST_CASE("a cause is its kind, resource and flavor, in memory and against a stored message") {
  struct Row {
    const char* name;
    PendingReason other;
    bool same;
  };
  const Cause noon = starts_by("2026-01-01T12:00:00Z");
  const PendingReason reason = no_flavor({short_of("memory", "3090", 1 << 30, 0)}, {noon});
  const Row row = GENERATE_COPY(values<Row>({
      {"other amounts", no_flavor({short_of("memory", "3090", 3000, 1 << 10)}, {noon}), true},
      {"a flavor whose name is another number", no_flavor({short_of("memory", "4090", 1 << 30, 0)}, {noon}), false},
      {"another resource", no_flavor({short_of("cpu", "3090", 1 << 30, 0)}, {noon}), false},
      {"another start", no_flavor({short_of("memory", "3090", 1 << 30, 0)}, {starts_by("2026-01-01T12:00:01Z")}),
       false},
      {"no start", no_flavor({short_of("memory", "3090", 1 << 30, 0)}), false},
      {"one more flavor", no_flavor({short_of("memory", "3090", 2, 1), short_of("memory", "4090", 2, 1)}, {noon}),
       false},
  }));
  CAPTURE(row.name);
  CHECK(reason.is_same_as(row.other) == row.same);
  CHECK(reason.is_stated_by(row.other.message()) == row.same);
  CHECK(row.other.is_stated_by(reason.message()) == row.same);
}

TEST_CASE("text from elsewhere is never read as a pattern or an amount") {
  const PendingReason quoted{cache::quoted("{needed} 12 {")};
  CHECK(quoted.message() == "{needed} 12 {");
  CHECK(quoted.is_stated_by("{needed} 12 {"));
  CHECK_FALSE(quoted.is_stated_by("{needed} 13 {"));
}

TEST_CASE("the shorter styles leave out what a table would repeat") {
  QueueFixture world;
  world.put_node("node", 4);
  world.put(Queue{.name = "team", .quotas = {{.nominal = 99}}});
  world.run({.name = "running", .queue = "team", .gpus = 3, .node = ""});
  world.run({.name = "waiting", .queue = "team", .gpus = 2, .node = ""});
  const PendingReason& reason = *world.entry("waiting").pending_reason;
  const std::string counts = "For the next one, 0/1 nodes are available: 1 Insufficient example.com/gpu. ";
  const std::string amounts = "It needs 2 example.com/gpu, and the nodes that are short of it have at most 1 free.";
  const std::string no_room = "no room on the nodes of flavor default: ";
  CHECK(reason.message() == "couldn't assign flavors to pod set main: " + no_room +
                                "pod set main: 0 of 1 pods fit on the nodes. " + counts + amounts);
  CHECK(reason.message(PendingReason::Style::Brief) == no_room + "0 of 1 pods fit. " + counts + amounts);
  CHECK(reason.message(PendingReason::Style::Briefest) == no_room + "0 of 1 pods fit. " + amounts);
}

TEST_CASE("a message opens with the flavor that could serve, however many come before it that never could") {
  QueueFixture world;
  Queue queue{.name = "team"};
  for (int i = 0; i < 20; ++i) queue.quotas.push_back({.nominal = 1, .flavor = "small-" + std::to_string(i)});
  queue.quotas.push_back({.nominal = 8, .flavor = "h100"});
  world.put(queue);
  world.run({.name = "running", .queue = "team", .gpus = 8});
  world.run({.name = "waiting", .queue = "team", .gpus = 8});
  CHECK_THAT(
      world.told("waiting"),
      Catch::StartsWith(
          "couldn't assign flavors to pod set main: insufficient unused quota for example.com/gpu in flavor h100"));
}

TEST_CASE("a flavor is as close to serving as its worst cause, which comes first") {
  QueueFixture world;
  world.put(Queue{.name = "team",
                  .quotas = {{.nominal = 8, .flavor = "unlicensed"}, {.nominal = 8, .flavor = "h100", .licences = 1}}});
  for (const char* name : {"first", "second"}) world.run({.name = name, .queue = "team", .gpus = 8});
  world.run({.name = "waiting", .queue = "team", .licences = 1});
  std::vector<std::pair<Name, Cause::Kind>> causes;
  for (const Cause& cause : world.entry("waiting").pending_reason->cause.parts)
    causes.emplace_back(cause.flavor, cause.kind);
  CHECK(causes == decltype(causes){{"h100", Cause::Kind::InsufficientQuota},
                                   {"unlicensed", Cause::Kind::ExceedsQuota},
                                   {"unlicensed", Cause::Kind::InsufficientQuota}});
}

}  // namespace
}  // namespace berth::test::pending_reason_test
