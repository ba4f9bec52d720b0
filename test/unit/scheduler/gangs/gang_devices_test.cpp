// The devices that are planned and held for a gang, and what they are charged.

#include <fmt/format.h>

#include <catch2/catch.hpp>
#include <random>

#include "test/support/device_fixture.h"
#include "test/support/queue_fixture.h"

namespace berth::test::gang_devices_test {
namespace {

using Catch::Contains;

const std::string any = exactly({asking(1)});
const std::string h100 = exactly({asking(1, "h100")});
const std::string pair = exactly({asking(2)});

TEST_CASE("a gang is planned only if all its pods can have devices at once") {
  struct Row {
    const char* name;
    std::vector<SliceSketch> slices;
    std::vector<std::pair<int, std::string>> sets;
    std::string nodes;
  };
  const SliceSketch rooted{"n",
                           {device("a", "t4", 0), device("b", "t4", 0), device("c", "t4", 1), device("d", "t4", 2)}};
  const Row row = GENERATE_COPY(values<Row>({
      {"enough in all, but not by node", {{"a", gpus({"t4", "t4", "t4"})}, {"b", gpus({"t4"})}}, {{2, pair}}, ""},
      {"two nodes", {{"a", gpus({"t4", "t4", "t4"})}, {"b", gpus({"t4", "t4"})}}, {{2, pair}}, "a b"},
      {"an earlier pod gives way", {{"n", gpus({"h100", "t4"})}}, {{1, any}, {1, h100}}, "n n"},
      {"it gives way to a constraint", {rooted}, {{1, pair}, {1, exactly({asking(2)}, same_root)}}, "n n"},
      {"it moves to another node", {{"a", gpus({"h100"})}, {"b", gpus({"t4"})}}, {{1, any}, {1, h100}}, "a b"},
      {"devices that every node reaches count once",
       {{"a", {}}, {"b", {}}, {"fabric", gpus({"t4"}), "'allNodes':true"}},
       {{2, any}},
       ""},
  }));
  CAPTURE(row.name);
  DeviceFixture world(row.slices);
  Sets sets;
  for (const auto& [count, claim] : row.sets)
    sets.push_back(DeviceFixture::claiming(count, claim, fmt::format("s{}", sets.size())));
  CHECK(world.planned(sets) == row.nodes);
}

TEST_CASE("a gang that lacks devices is told of which request, how many and of which class") {
  DeviceFixture world({{"a", gpus({"t4", "t4", "t4"})}, {"b", gpus({"t4", "t4"})}});
  world.put_allocated("other", "b", {"g0"});
  const std::int32_t pods = GENERATE(2, 100);
  const scheduler::FitError error = world.plan({DeviceFixture::claiming(pods, pair)}).error();
  CHECK_THAT(error.cause.message(),
             Contains("Request r0 needs 2 device(s) of class gpu") && Contains("at most 1 free"));
  CHECK(error.unresolvable == (pods > 2));
}

TEST_CASE("held devices go to the gang's pods and their replacements, and to nobody else") {
  DeviceFixture world({{"n", gpus({"h100", "t4", "t4"})}});
  world.admit({DeviceFixture::claiming(2, any)});
  CHECK(world.usage() == "0/2/1");
  // The hold moves off the device that only this pod cares about.
  CHECK(world.give({.name = "picky"}, h100) == "n/g0");
  CHECK_THAT(world.give({.name = "intruder"}, any), Contains("is kept for Workload default/gang"));

  CHECK(world.give(member("m0", {}), any).starts_with("n/"));
  CHECK(world.give(member("m1", {}), any).starts_with("n/"));
  world.remove_pod("m0");
  CHECK(world.settle().bindings.empty());
  CHECK(world.usage() == "2/1/0");
  CHECK(world.give(member("m2", {}), any).starts_with("n/"));
}

TEST_CASE("a held device that is taken or withdrawn is planned again elsewhere") {
  DeviceFixture world({{"a", gpus({"t4"})}, {"b", gpus({"t4"})}});
  world.open({DeviceFixture::claiming(1, any)}, {.pod_sets = {{"main", {"a"}}}});
  world.settle();
  const int how = GENERATE(0, 1, 2);
  if (how == 0) world.put_allocated("foreign", "a", {"g0"});
  if (how == 1) world.erase<api::ResourceSlice>("a-1-0");
  if (how == 2) put_slice(world, {"a", {device("g0", "t4", 0, "'taints':[{'key':'xid','effect':'NoExecute'}]")}});
  world.settle();
  CHECK(world.nodes.cluster()[world.nodes.gangs().placements_of({"default", "gang"}).at(0).node].name.str() == "b");
  CHECK(world.give(member("m", {}), any) == "b/g0");
}

TEST_CASE("a pod that a restart finds allocated and unbound is bound with the devices that it has") {
  DeviceFixture world({{"a", gpus({"t4"})}, {"b", gpus({"t4"})}});
  world.add_pod(world.claimant(member("m0", {}), any));
  world.add_pod(world.claimant(member("m1", {}), any));
  world.put_allocated("m1", "a", {"g0"});
  world.open({DeviceFixture::claiming(2, any)});
  const scheduler::Decisions decisions = world.settle();
  CHECK(decisions.bindings.size() == 2);
  CHECK(decisions.warnings.empty());
}

TEST_CASE("a pod whose claim is not the one that was admitted gets no devices, and its gang is requeued") {
  DeviceFixture world({{"n", gpus({"t4", "t4"})}});
  world.admit({DeviceFixture::claiming(1, any)});
  world.add_pod(world.claimant(member("m", {}), pair));
  const scheduler::Decisions decisions = world.settle();
  CHECK(decisions.bindings.empty());
  CHECK_THAT(decisions.lost_rooms.at(0).why, Contains("asks for other devices"));
}

TEST_CASE("no device is given twice, and a gang's pods always get theirs, whatever comes and goes") {
  const std::array claims{any, h100, pair, exactly({asking(2)}, same_root), exactly({asking(1, "t4"), asking(1)})};
  int members_bound = 0;
  for (unsigned seed = 1; seed <= 40; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const auto some_devices = [&](std::size_t count) {
      Scraps devices;
      while (devices.size() < count)
        devices.push_back(device(fmt::format("g{}", devices.size()), random() % 2 == 0 ? "t4" : "h100",
                                 static_cast<int>(random() % 2)));
      return devices;
    };
    DeviceFixture world(
        {{"a", some_devices(4)}, {"b", some_devices(5)}, {"fabric", some_devices(seed % 3), "'allNodes':true"}});
    const std::array<std::string, 2> wanted{claims.at(random() % claims.size()), claims.at(random() % claims.size())};
    const Sets sets{DeviceFixture::claiming(1, wanted[0], "s0"), DeviceFixture::claiming(1, wanted[1], "s1")};
    if (!world.plan(sets)) continue;
    world.admit(sets);

    std::map<std::string, std::string> given;
    for (int step = 0; step < 40; ++step) {
      const std::size_t which = random() % 8;
      const std::string name = fmt::format("p{}", which);
      const bool arrives = !world.all<api::Pod>().contains({"default", name});
      if (!arrives) {
        world.remove_pod(name);
        world.erase<api::ResourceClaim>(name);
        given.erase(name);
      } else if (which < sets.size()) {
        world.add_pod(world.claimant(member(name, {}, "gang", sets[which].name.string()), wanted.at(which)));
      } else {
        world.add_pod(world.claimant({.name = name}, claims.at(random() % claims.size())));
      }
      const scheduler::Decisions decisions = world.settle();
      for (const scheduler::Binding& binding : decisions.bindings)
        given[binding.pod->meta.key.name.string()] = devices_in(binding);
      REQUIRE(decisions.warnings.empty());
      if (arrives && which < sets.size()) {
        REQUIRE(given.contains(name));
        ++members_bound;
      }
      std::set<std::string> seen;
      for (const auto& [pod, devices] : given) {
        std::istringstream words(devices);
        for (std::string each; words >> each;) REQUIRE(seen.insert(each).second);
      }
    }
  }
  CHECK(members_bound > 100);
}

config::Configuration mapping(std::vector<api::DeviceClassMapping::Source> sources = {}) {
  config::Configuration config;
  config.resources.device_class_mappings = {{gpu, {"gpu"}, std::move(sources)}};
  return config;
}

// One pod's charge, or why it cannot be charged.
std::string charge_for(const std::string& claim, const config::Configuration& config) {
  QueueFixture world(config);
  world.put(Queue{.name = "team", .quotas = {{.nominal = 1000}}});
  world.run({.name = "job", .queue = "team", .gpus = 0, .claim_template = "t"});
  CHECK_THAT(world.told("job"), Contains("ResourceClaimTemplate t doesn't exist"));
  put_claim_template(world, "team", "t", claim);
  put_class(world);
  const auto part = [](const char* name, int size) {
    return device(
        name, name, 0,
        fmt::format("'consumesCounters':[{{'counterSet':'s','counters':{{'memory':{{'value':{}}}}}}}]", size));
  };
  const std::string shareable =
      "'allowMultipleAllocations':true,'capacity':{'memory':{'value':80,'requestPolicy':{'default':20,'validValues':["
      "20,40]}}}";
  put_slice(world, {.pool = "n",
                    .devices = {part("small", 10), part("large", 40), device("shared", "shared", 0, shareable)},
                    .more = "'sharedCounters':[{'name':'s','counters':{'memory':{'value':40}}}]"});
  world.settle();
  const api::Admission* admission = world.entry("job").admission();
  return admission != nullptr ? std::to_string(admission->pod_sets[0].usage.get(gpu)) : world.told("job");
}

TEST_CASE("devices are charged to the resource of their class, or their Workload waits") {
  using Kind = api::DeviceClassMapping::Source::Kind;
  const config::Configuration by_counter = mapping({{Kind::Counter, "memory", "d.io", {}}});
  const config::Configuration by_capacity = mapping({{Kind::Capacity, "memory", "d.io", {}}});
  CHECK(charge_for(exactly({asking(2), asking(3)}), mapping()) == "5");
  CHECK(charge_for(exactly({asking(2, "small")}), by_counter) == "20");
  CHECK(charge_for(pair, by_counter) == "80");
  CHECK(charge_for(any, by_capacity) == "20");
  CHECK(charge_for(exactly({asking(1, {}, "'capacity':{'requests':{'memory':21}}")}), by_capacity) == "40");

  CHECK_THAT(charge_for(h100, by_counter), Contains("no such device is published"));
  CHECK_THAT(charge_for(any, {}), Contains("DeviceClass gpu, which is not in resources.deviceClassMappings"));
  CHECK_THAT(charge_for(exactly({asking(1, {}, "'allocationMode':'All'")}), mapping()), Contains("allocationMode All"));
  CHECK(charge_for(exactly({asking(1, {}, "'adminAccess':true")}), mapping()) == "0");
  CHECK_THAT(charge_for("'requests':[{'name':'r','firstAvailable':[{'name':'a'," + asking(1) + "}]}]", mapping()),
             Contains("firstAvailable"));
  CHECK_THAT(charge_for(exactly(Scraps(4, asking(std::int64_t{1} << 62U))), mapping()), Contains("too large to count"));
}

TEST_CASE("a restart holds a Workload's devices again, but no more than it is charged for") {
  QueueFixture world(mapping());
  world.put(Queue{.name = "team", .quotas = {{.nominal = 1}}});
  world.put_node("n", 0);
  put_class(world);
  put_slice(world, {"n", gpus({"t4", "t4"})});
  put_claim_template(world, "team", "t", any);
  world.submit({.name = "job", .queue = "team", .gpus = 0, .node = "", .claim_template = "t"});
  world.decide();
  world.store_next_status("job", nullptr);

  const bool is_swapped = GENERATE(false, true);
  if (is_swapped) put_claim_template(world, "team", "t", pair);
  const auto restarted = world.restarted(GENERATE(range(0U, 6U)));
  restarted->decide();
  CHECK(restarted->nodes.cluster().devices().usage_by_class().at(0).held == (is_swapped ? 0 : 1));
}

}  // namespace
}  // namespace berth::test::gang_devices_test
