#include <fmt/core.h>

#include <catch2/catch.hpp>
#include <map>
#include <random>
#include <set>

#include "test/support/gang_fixture.h"

namespace berth::test::topology_plan_test {
namespace {

using Request = api::TopologyRequest;
using Mode = Request::Mode;
using Catch::Contains;

const Name block = "block";
const Name rack = "rack";
const Name index_label = "index";

Request in_one(const Name& level) { return {.mode = Mode::Required, .level = level}; }
Request rather_in_one(const Name& level) { return {.mode = Mode::Preferred, .level = level}; }

Request sliced(Request request, std::vector<Request::Slices> slices) {
  request.slices = std::move(slices);
  return request;
}

Request grouped(Request request) {
  request.group = "pair";
  return request;
}

PodSetShape placed(std::int32_t count, Request request, const PodSketch& pod = whole,
                   const std::string& name = "main") {
  request.index_label = index_label;
  PodSetShape set = set_of(count, pod, name);
  set.topology = std::make_shared<const cache::TopologyNeed>(cache::TopologyNeed{
      "hall", {block, rack, host}, std::move(request), count, api::TopologyAssignment::over({block, rack, host}), {}});
  return set;
}

// A node's name is its block, its rack and a digit.
struct Hall : GangFixture {
  explicit Hall(std::initializer_list<std::string> names) {
    for (const std::string& name : names) add_to_hall(name);
  }

  void add_to_hall(const std::string& name, const std::string& allocatable = "") {
    add_node({name, fmt::format("'block':'{}','rack':'{}'", name[0], name[1]), allocatable});
  }

  // In the order of the sets, and of their ranks. Otherwise the message.
  std::string ranked(const Sets& sets) {
    const auto found = plan(sets);
    if (!found) return found.error().cause.message();
    std::vector<std::string> names;
    for (const auto& set : found->pod_sets) {
      for (const Name& node : set.nodes) names.push_back(node.string());
    }
    return joined(names);
  }

  // As admission would, with the plan as each set's stored layout.
  void admit_laid_out(Sets sets) {
    const cache::Plan where = plan(sets).value();
    for (PodSetShape& set : sets) {
      cache::TopologyNeed need = *set.topology;
      for (const Name& node : where.nodes_of(set.name)) need.stored.append({node});
      set.topology = std::make_shared<const cache::TopologyNeed>(std::move(need));
    }
    admitted = sets;
    open(sets, where);
  }

  std::string start(int rank, const std::string& suffix = "") {
    return place(
        member(fmt::format("p{}{}", rank, suffix), {.requests = cpu(4), .labels = fmt::format("'index':'{}'", rank)}));
  }

  void lose(const std::string& node, int rank) {
    nodes.remove_node(node);
    remove_pod(fmt::format("p{}", rank));
  }

  Sets admitted;
};

std::string hosts_of(const api::TopologyAssignment& layout) {
  std::vector<std::string> names;
  for (const auto& domain : layout.domains) names.insert(names.end(), domain.pods, domain.values.front().string());
  return joined(names);
}

TEST_CASE("pods get the tightest domain that holds them") {
  Hall hall{"xa1", "xa2", "xa3", "xb1", "xb2", "xc1", "ya1", "yb1", "yb2", "yb3", "yb4"};
  struct Row {
    const char* name;
    Sets sets;
    const char* want;
  };
  const Row row = GENERATE(values<Row>({
      {"one pod", {placed(1, in_one(rack))}, "xc1"},
      {"racks of one name in two blocks are two racks", {placed(4, in_one(rack))}, "yb1 yb2 yb3 yb4"},
      {"an exact fit", {placed(2, in_one(rack))}, "xb1 xb2"},
      {"the smaller block, and the largest rack first", {placed(5, in_one(block))}, "ya1 yb1 yb2 yb3 yb4"},
      {"within a block, the tightest rack", {placed(1, in_one(block))}, "ya1"},
      {"a preference widens", {placed(6, rather_in_one(rack))}, "xa1 xa2 xa3 xb1 xb2 xc1"},
      {"and then spreads", {placed(7, rather_in_one(rack))}, "xa1 xa2 xa3 xb1 xb2 xc1 ya1"},
      {"slices leave the odd nodes", {placed(4, sliced(in_one(block), {{rack, 2}}))}, "xa1 xa2 xb1 xb2"},
      {"slices alone", {placed(6, sliced({}, {{rack, 3}}))}, "xa1 xa2 xa3 yb1 yb2 yb3"},
      {"layers of slices", {placed(8, sliced({}, {{block, 4}, {rack, 2}}))}, "xa1 xa2 xb1 xb2 yb1 yb2 yb3 yb4"},
      {"a last slice that is short", {placed(3, sliced(in_one(block), {{rack, 2}}))}, "xa1 xa2 xb1"},
      {"two sets go their own ways", {placed(2, in_one(rack), whole, "a"), placed(1, in_one(rack))}, "xb1 xb2 xc1"},
      {"a group stays together",
       {placed(2, grouped(in_one(rack)), whole, "a"), placed(1, grouped(in_one(rack)))},
       "xa1 xa2 xa3"},
      {"anti-affinity counts",
       {placed(3, in_one(rack), {.labels = app("a"), .spec = apart(pods_of("a", host))})},
       "xa1 xa2 xa3"},
      {"spread counts",
       {placed(3, in_one(block), {.requests = cpu(1), .labels = app("a"), .spec = spread(pods_of("a", "rack"))})},
       "xa1 xb1 xc1"},
  }));
  CAPTURE(row.name);
  CHECK(hall.ranked(row.sets) == row.want);
}

TEST_CASE("pods that ask nothing of the topology fill the smallest gaps, and keep to its nodes") {
  Hall hall{"xa1", "xa2", "xb1"};
  hall.add_node({"outside"});
  hall.add_pod({.name = "x", .node = "xb1", .requests = cpu(3)});
  hall.add_pod({.name = "y", .node = "outside", .requests = cpu(3)});
  const PodSketch small{.requests = cpu(1)};
  CHECK(hall.ranked({placed(1, {}, small)}) == "xb1");
  CHECK(hall.ranked({placed(2, {}, small)}) == "xa1 xa1");
  CHECK(hall.ranked({placed(3, {}, {.labels = app("a"), .spec = apart(pods_of("a", host))})}) == "xa1 xa2 xb1");
  CHECK_THAT(hall.ranked({placed(10, {}, small)}), Contains("1 node(s) lack a label of the topology"));
}

TEST_CASE("a pod set that no domain holds is told how many would fit") {
  Hall hall{"xa1", "xa2", "xb1"};
  CHECK_THAT(hall.ranked({placed(3, in_one(rack))}),
             Contains("only 2 out of 3 pod(s) in one rack") && Contains("would not fit even on empty nodes"));
  CHECK_THAT(hall.ranked({placed(1, in_one("row"))}), Contains("has no level row"));
  CHECK(hall.plan({placed(std::numeric_limits<std::int32_t>::max(), rather_in_one(rack))}).error().unresolvable);

  hall.add_pod({.name = "x", .node = "xa1", .requests = cpu(1)});
  const scheduler::FitError no_room = hall.plan({placed(2, in_one(rack))}).error();
  CHECK_THAT(no_room.cause.message(), Contains("only 1 out of 2") && Contains("Insufficient cpu"));
  CHECK_FALSE(no_room.unresolvable);
}

TEST_CASE("each pod takes the placeholder of its rank, in whatever order they come") {
  Hall hall{"xa1", "xa2", "xb1", "xb2"};
  hall.admit_laid_out({placed(4, sliced(in_one(block), {{rack, 2}}))});
  CHECK(hall.start(1) == "xa2");
  CHECK(hall.start(2) == "xb1");
  CHECK(hall.start(0) == "xa1");
  SECTION("a replacement waits for its own place") {
    hall.add_pod(member("p0", {.node = "xa1", .requests = cpu(4), .labels = "'index':'0'", .meta = terminating}));
    CHECK(hall.start(0, "-again").empty());
    hall.remove_pod("p0");
    CHECK(hall.settle().bindings.at(0).node == "xa1");
  }
  SECTION("a rank that is out of range takes what is left") { CHECK(hall.start(9) == "xb2"); }
}

TEST_CASE("a lost node is replaced within the domain that the rest are in") {
  Hall hall{"xa1", "xa2", "xb1", "xb2"};
  const bool by_slices = GENERATE(false, true);
  hall.admit_laid_out({placed(2, by_slices ? sliced({}, {{rack, 2}}) : in_one(rack))});
  REQUIRE((hall.start(0) == "xa1" && hall.start(1) == "xa2"));

  hall.lose("xa1", 0);
  CHECK(hall.settle().layouts.empty());
  CHECK(hall.start(0, "-again").empty());
  CHECK(hall.empty_nodes() == "xb1 xb2");

  hall.add_to_hall("xa3");
  const auto decisions = hall.settle();
  CHECK(decisions.bindings.at(0).node == "xa3");
  CHECK(hosts_of(decisions.layouts.at(0).layout) == "xa3 xa2");
}

TEST_CASE("a lost node of a preferred domain is replaced as near as can be") {
  Hall hall{"xa1", "xa2", "xb1", "ya1"};
  hall.admit_laid_out({placed(2, rather_in_one(rack))});
  REQUIRE((hall.start(0) == "xa1" && hall.start(1) == "xa2"));
  hall.lose("xa2", 1);
  CHECK(hall.start(1, "-again") == "xb1");
}

TEST_CASE("a slice that is lost whole may move, and the others stay") {
  Hall hall{"xa1", "xa2", "xb1", "xb2", "xc1", "xc2", "ya1", "ya2"};
  hall.admit_laid_out({placed(4, sliced(in_one(block), {{rack, 2}}))});
  for (int rank = 0; rank < 4; ++rank) hall.start(rank);
  hall.lose("xa1", 0);
  hall.lose("xa2", 1);
  CHECK(hosts_of(hall.settle().layouts.at(0).layout) == "xc1 xc2 xb1 xb2");
}

TEST_CASE("a leader's replacement joins its group") {
  Hall hall{"xa1", "xa2", "xa3", "xa4", "xb1"};
  hall.admit_laid_out({placed(2, grouped(in_one(rack))), placed(1, grouped(in_one(rack)), whole, "leader")});
  REQUIRE(hall.start(0) == "xa1");
  hall.nodes.remove_node("xa3");
  CHECK(hosts_of(hall.settle().layouts.at(0).layout) == "xa4");
}

TEST_CASE("a gang that has not started moves whole to another domain") {
  Hall hall{"xa1", "xa2", "xb1", "xb2"};
  hall.admit_laid_out({placed(2, in_one(rack))});
  hall.nodes.remove_node("xa1");
  CHECK(hosts_of(hall.settle().layouts.at(0).layout) == "xb1 xb2");
  CHECK(hall.empty_nodes() == "xa2");
}

TEST_CASE("after a restart the placeholders are where the stored assignment says") {
  Hall before{"xa1", "xa2", "xa3"};
  before.admit_laid_out({placed(2, in_one(rack))});
  Hall after{"xa0", "xa1", "xa2", "xa3", "xb1", "xb2"};
  after.open(before.admitted);
  CHECK(after.settle().layouts.empty());
  CHECK(after.start(1) == "xa2");
}

TEST_CASE("for identical pods, a domain is found if there is one, and none is tighter") {
  const unsigned seed = GENERATE(range(Catch::rngSeed(), Catch::rngSeed() + 400));
  CAPTURE(seed);
  std::mt19937 random(seed);
  const auto pick = [&](int least, int most) { return std::uniform_int_distribution(least, most)(random); };
  Hall hall{};
  std::map<std::string, int> cpus;
  for (int i = 0; i < 10; ++i) {
    const std::string name = fmt::format("{}{}{}", pick(0, 2), pick(0, 2), i);
    hall.add_to_hall(name, cpu(cpus[name] = pick(0, 4)));
  }
  const int size = pick(1, 3);
  const int count = size * pick(1, 4);
  std::map<std::string, int> by_rack;
  for (const auto& [name, amount] : cpus) by_rack[name.substr(0, 2)] += amount;
  std::map<char, int> by_block;
  for (const auto& [name, amount] : by_rack) by_block[name[0]] += amount / size * size;
  std::set<int> enough;
  for (const auto& [name, amount] : by_block) {
    if (amount >= count) enough.insert(amount);
  }

  const auto plan = hall.plan({placed(count, sliced(in_one(block), {{rack, size}}), {.requests = cpu(1)})});
  REQUIRE(plan.has_value() == !enough.empty());
  if (!plan) return;
  const std::vector<Name>& nodes = plan->pod_sets.front().nodes;
  REQUIRE(std::ssize(nodes) == count);
  CHECK(std::ranges::is_sorted(nodes));
  CHECK(by_block[nodes.front().str()[0]] == *enough.begin());
  for (int rank = 0; rank < count; ++rank) {
    CHECK(--cpus[nodes[rank].string()] >= 0);
    CHECK(nodes[rank].str()[0] == nodes.front().str()[0]);
    CHECK(nodes[rank].str()[1] == nodes[rank - (rank % size)].str()[1]);
  }
}

TEST_CASE("a pod's labels give its rank") {
  struct Row {
    const char* name;
    api::Labels labels;
    std::optional<std::int32_t> want;
    std::int32_t subgroups = 0;
    std::int32_t first_index = 0;
  };
  const Row row = GENERATE(values<Row>({
      {"an index", {{"i", "3"}}, 3},
      {"none", {}, std::nullopt},
      {"no number", {{"i", "3x"}}, std::nullopt},
      {"past the count", {{"i", "6"}}, std::nullopt},
      {"the second Job of two", {{"i", "1"}, {"j", "1"}}, 4, 2},
      {"past its own Job", {{"i", "3"}, {"j", "0"}}, std::nullopt, 2},
      {"a Job past the last", {{"i", "0"}, {"j", "2147483647"}}, std::nullopt, 2},
      {"workers that count from one", {{"i", "6"}}, 5, 0, 1},
  }));
  CAPTURE(row.name);
  const Request request{
      .first_index = row.first_index, .subgroups = row.subgroups, .index_label = "i", .subgroup_label = "j"};
  CHECK(request.rank_of(row.labels, 6) == row.want);
}

}  // namespace
}  // namespace berth::test::topology_plan_test
