// Which devices a pod gets, and what it is told when there are none.

#include <fmt/format.h>

#include <catch2/catch.hpp>

#include "test/support/device_fixture.h"

namespace berth::test::devices_test {
namespace {

using Catch::Contains;

const std::string one = exactly({asking(1)});
const std::string all = "'allocationMode':'All'";
const std::string faulty = "'taints':[{'key':'xid','effect':'NoSchedule'}]";

std::string selecting(std::string_view expression, std::string_view more = "'count':1") {
  return fmt::format("'deviceClassName':'gpu','selectors':[{{'cel':{{'expression':'{}'}}}}],{}", expression, more);
}

std::string first_available(const std::string& big, const std::string& small) {
  return fmt::format("'requests':[{{'name':'r','firstAvailable':[{{'name':'big',{}}},{{'name':'small',{}}}]}}]", big,
                     small);
}

std::string slice_of_gpu(std::string_view name, std::string_view model, std::string_view counters) {
  return device(name, model, 0, fmt::format("'consumesCounters':[{{'counterSet':'gpu','counters':{{{}}}}}]", counters));
}

const std::string left = "'left':{'value':1}";
const std::string right = "'right':{'value':1}";
const SliceSketch partitioned{.pool = "n",
                              .devices = {slice_of_gpu("whole", "whole", left + "," + right),
                                          slice_of_gpu("l", "half", left), slice_of_gpu("r", "half", right)},
                              .more = "'sharedCounters':[{'name':'gpu','counters':{" + left + "," + right + "}}]"};

const std::string shareable =
    "'allowMultipleAllocations':true,'capacity':{'memory':{'value':'80Gi','requestPolicy':{'default':'10Gi',"
    "'validRange':{'min':'10Gi','step':'10Gi','max':'60Gi'}}}}";
std::string share(std::string_view amount) {
  return exactly({asking(1, {}, fmt::format("'capacity':{{'requests':{{'memory':'{}'}}}}", amount))});
}

PodSketch naming(const std::string& pod, const std::string& claim, const std::string& more = {}) {
  return {.name = pod, .spec = "'resourceClaims':[{'name':'gpus','resourceClaimName':'" + claim + "'}]" + more};
}

TEST_CASE("claims get the first devices that meet them") {
  struct Row {
    const char* name;
    std::vector<SliceSketch> slices;
    // One pod after another, and what each gets or is told.
    std::vector<std::pair<std::string, std::string>> pods;
  };
  const SliceSketch mixed{"n", gpus({"t4", "h100", "h100"})};
  const std::string lacks =
      "Request r0 needs 1 device(s) of class gpu, and the nodes that are short of them have at most 0 free.";
  const Row row = GENERATE_COPY(values<Row>({
      {"selectors and counts",
       {mixed},
       {{exactly({asking(2, "h100")}), "n/g1 n/g2"}, {exactly({asking(1, "h100")}), lacks}}},
      {"an earlier request gives way",
       {{"n", gpus({"h100", "t4"})}},
       {{exactly({asking(1), asking(1, "h100")}), "n/g0 n/g1"}}},
      {"all, and only while none is in use",
       {mixed},
       {{exactly({asking(1, "h100", all)}), "n/g1 n/g2"}, {exactly({asking(1, {}, all)}), "needs 3 device(s)"}}},
      {"the first alternative that is available",
       {mixed},
       {{first_available(asking(1, "t4"), asking(2)), "n/g0"},
        {first_available(asking(1, "t4"), asking(2)), "n/g1 n/g2"}}},
      {"the node with the better alternative",
       {{"a", gpus({"t4", "t4"})}, {"b", gpus({"h100"})}, {"c", gpus({"t4", "t4"})}},
       {{first_available(asking(1, "h100"), asking(2)), "b/g0"}}},
      {"a matching attribute",
       {{"n", {device("a", "h100", 0), device("b", "h100", 1), device("c", "h100", 2), device("d", "h100", 1)}}},
       {{exactly({asking(2)}, same_root), "n/b n/d"}, {exactly({asking(2)}, same_root), "within their constraints"}}},
      {"a distinct attribute",
       {{"n", {device("a", "h100", 0), device("b", "h100", 0), device("c", "h100", 1)}}},
       {{exactly({asking(2)}, "'constraints':[{'distinctAttribute':'d.io/root'}]"), "n/a n/c"}}},
      {"admin access neither needs a free device nor takes one",
       {{"n", gpus({"t4", "h100"})}},
       {{one, "n/g0"}, {exactly({asking(2, {}, "'adminAccess':true")}), "n/g0 n/g1"}, {one, "n/g1"}}},
      {"a taint",
       {{"n", {device("a", "h100", 0, faulty)}}},
       {{one, "taints that are not tolerated by request r0"},
        {exactly({asking(1, {}, "'tolerations':[{'operator':'Exists'}]")}), "n/a"}}},
      {"a taint without effect",
       {{"n", {device("a", "h100", 0, "'taints':[{'key':'k','effect':'None'}]")}}},
       {{one, "n/a"}}},
      {"partitions",
       {partitioned},
       {{exactly({asking(1, "half")}), "n/l"}, {exactly({asking(1, "whole")}), lacks}, {one, "n/r"}}},
      {"shares are rounded up",
       {{"n", {device("a", "h100", 0, shareable)}}},
       {{share("61Gi"), lacks}, {share("31Gi"), "n/a"}, {share("21Gi"), "n/a"}, {share("11Gi"), lacks}, {one, "n/a"}}},
      {"only the newest generation",
       {mixed, {.pool = "n", .devices = {device("new")}, .generation = 2}},
       {{one, "n/new"}, {one, lacks}}},
      {"an incomplete pool",
       {{.pool = "n", .devices = gpus({"t4"}), .parts = 2}},
       {{one, "incomplete pool of devices from driver d.io"}}},
      {"a repeated name", {{"n", {device("a"), device("a")}}}, {{one, "invalid pool of devices from driver d.io"}}},
      {"a counter that does not exist", {{"n", {slice_of_gpu("a", "half", left)}}}, {{one, "invalid pool"}}},
      {"devices that every node reaches",
       {{"a", {}}, {"b", {}}, {"fabric", gpus({"t4"}), "'allNodes':true"}},
       {{one, "fabric/g0"}, {one, lacks}}},
      {"a pool that makes pods wait comes last",
       {{"n", gpus({"t4"})}, {"fabric", {device("a", "t4", 0, "'bindingConditions':['Attached']")}, "'allNodes':true"}},
       {{one, "n/g0"}, {one, "fabric/a"}}},
  }));
  CAPTURE(row.name);
  DeviceFixture world(row.slices);
  for (std::size_t i = 0; i < row.pods.size(); ++i) {
    const auto& [claim, want] = row.pods[i];
    const std::string got = world.give({.name = fmt::format("p{}", i)}, claim);
    if (want.contains('/')) {
      CHECK(got == want);
    } else {
      CHECK_THAT(got, Contains(want));
    }
  }
}

TEST_CASE("a bad claim stops only its own pod, which is told why") {
  struct Row {
    std::string claim;
    std::string told;
  };
  const Row row = GENERATE(values<Row>({
      {exactly({selecting(R"(device.attributes[\'d.io\'].modle == 1)")}),
       "request r0 fails on device d.io/n/g0: no such key: modle"},
      {exactly({selecting("device.driver")}), "not a boolean"},
      {exactly({"'deviceClassName':'tpu'"}), "DeviceClass tpu, which does not exist"},
      {exactly({asking(api::uncountable), asking(api::uncountable)}),
       "18446744073709551614 devices, and a claim holds at most 32"},
      {exactly({asking(1, {}, "'allocationMode':'Some'")}), "allocationMode: must be ExactCount or All"},
      {"'requests':[{'name':'r','anyOf':[]}]", "must each have exactly or firstAvailable"},
  }));
  DeviceFixture world({{"n", gpus({"t4"})}});
  CHECK_THAT(world.give({.name = "bad"}, row.claim), Contains(row.told));
  CHECK(world.give({.name = "good"}, one) == "n/g0");
}

TEST_CASE("a selector that fails on one node keeps an unqueued pod off the others, as under kube-scheduler") {
  DeviceFixture world({{"a", gpus({"t4"})}, {"b", {"{'name':'bare'}"}}});
  CHECK_THAT(world.give({.name = "any"}, exactly({asking(1, "t4")})), Contains("no such key: model"));
  CHECK(world.give({.name = "pinned", .spec = "'nodeSelector':{'" + host + "':'a'}"}, exactly({asking(1, "t4")})) ==
        "a/g0");
}

TEST_CASE("a search that would explode is bounded, and says so") {
  // Twenty-five devices with distinct roots, of which there are twenty-four.
  Scraps devices;
  for (int i = 0; i < 96; ++i) devices.push_back(device(fmt::format("g{}", i), "t4", i / 4));
  DeviceFixture world({{"n", devices}});
  CHECK_THAT(world.give({}, exactly({asking(25)}, "'constraints':[{'distinctAttribute':'d.io/root'}]")),
             Contains("too many combinations"));
}

TEST_CASE("a selector is evaluated once for devices that differ only in identifiers that it does not read") {
  const auto evaluations = [](const char* expression) {
    cache::DeviceSelector selector(expression);
    for (int i = 0; i < 200; ++i) {
      const auto slice =
          api::ResourceSlice::decode(parse(fmt::format("{{'spec':{{'driver':'d.io','devices':[{{'attributes':{{'uuid':{"
                                                       "{'string':'u{}'}},'index':{{'int':{}}}}}}}]}}}}",
                                                       i % 100, i % 2)));
      CHECK(selector.test(slice.devices[0]).selects ==
            (i % 100 == 7 || (i % 2 == 1 && !std::string_view(expression).contains("uuid"))));
    }
    return selector.evaluations();
  };
  CHECK(evaluations("device.attributes['d.io'].index == 1") == 2);
  CHECK(evaluations("device.attributes['d.io'].uuid == 'u7'") == 100);
}

TEST_CASE("a selector that is costly on every device is cut off") {
  cache::DeviceSelector selector("device.attributes['d.io'].uuid != '' && lists.range(100000).size() > 0");
  std::string error;
  for (int i = 0; i < 100 && error.empty(); ++i) {
    const auto slice = api::ResourceSlice::decode(parse(
        fmt::format("{{'spec':{{'driver':'d.io','devices':[{{'attributes':{{'uuid':{{'string':'u{}'}}}}}}]}}}}", i)));
    error = selector.test(slice.devices[0]).error.string();
    CHECK((i > 0 || error.empty()));
  }
  CHECK_THAT(error, Contains("costs too much"));
}

TEST_CASE("a waiting pod is tried again for whatever it lacked") {
  DeviceFixture world({{"n", {}}});
  const auto bound = [&] { return world.settle().bindings.size(); };
  world.add_pod(naming("p", "c"));
  CHECK(bound() == 0);
  world.put_claim("c", exactly({"'deviceClassName':'late'"}));
  CHECK(bound() == 0);
  put_class(world, "late");
  CHECK(bound() == 0);
  world.put_allocated("other", "n", {"g0"});
  world.put_json<api::DeviceTaintRule>(
      "'name':'rule'", "'spec':{'deviceSelector':{'pool':'n'},'taint':{'key':'k','effect':'NoExecute'}}");
  put_slice(world, {"n", gpus({"t4"})});
  CHECK(bound() == 0);
  const bool rule_goes_first = GENERATE(true, false);
  rule_goes_first ? world.erase<api::DeviceTaintRule>("rule") : world.erase<api::ResourceClaim>("other");
  CHECK(bound() == 0);
  rule_goes_first ? world.erase<api::ResourceClaim>("other") : world.erase<api::DeviceTaintRule>("rule");
  CHECK(bound() == 1);
}

TEST_CASE("pods that share a claim share its node and its devices") {
  DeviceFixture world({{"a", gpus({"t4", "t4"})}, {"b", gpus({"t4", "t4"})}});
  world.put_claim("c", one);
  const std::string first = world.give(naming("p0", "c"));
  CHECK(world.give(naming("p1", "c")) == first);
  CHECK(world.usage() == "1/0/3");
  world.remove_pod("p0");
  CHECK(world.usage() == "1/0/3");
  world.remove_pod("p1");
  CHECK(world.usage() == "0/0/4");
}

TEST_CASE("a claim that only keeps its own pod off the nodes is deallocated") {
  DeviceFixture world({{"a", gpus({"t4"})}, {"b", gpus({"t4"})}});
  world.put_allocated("p", "a", {"g0"});
  world.cordon("a");
  const bool is_its_own = GENERATE(true, false);
  world.add_pod(naming(is_its_own ? "p" : "another", "p"));
  CHECK(world.settle().deallocations.size() == (is_its_own ? 1 : 0));
}

TEST_CASE("the devices that an unfinished attempt has left to a pod are freed if the pod finds no room") {
  DeviceFixture world({{"a", gpus({"t4"})}});
  world.put_allocated("p", "a", {"g0"});
  const bool fits = GENERATE(true, false);
  PodSketch pod = naming("p", "p");
  pod.requests = cpu(fits ? 1 : 1000);
  world.add_pod(pod);
  CHECK(world.settle().deallocations.size() == (fits ? 0 : 1));
}

TEST_CASE("the devices of a pod that has left count as free, and a binding waits for their release") {
  using Kind = cache::ClaimCache::Clash::Kind;
  DeviceFixture world({{"n", gpus({"t4"})}});
  world.put_allocated("old", "n", {"g0"});
  PodSketch old = naming("old", "old");
  old.node = "n";
  world.add_pod(old);
  world.add_pod(world.claimant({.name = "new"}, one));
  CHECK(world.settle().bindings.empty());

  world.remove_pod("old");
  const auto choice = std::get<cache::DeviceChoice>(world.settle().bindings.at(0).choices.at(0));
  const auto clash = [&] {
    return world.nodes.cluster()
        .devices()
        .claims.clash_of(choice.claim, *choice.allocation)
        .transform([](const auto& each) { return each.kind; });
  };
  CHECK(clash() == Kind::Releasing);
  world.erase<api::ResourceClaim>("old");
  CHECK_FALSE(clash());
  world.put_allocated("foreign", "n", {"g0"});
  CHECK(clash() == Kind::Taken);
  world.erase<api::ResourceSlice>("n-1-0");
  CHECK(clash() == Kind::Gone);
}

TEST_CASE("an unqueued pod preempts only the pod that has the device which it needs") {
  DeviceFixture world({{"n", gpus({"t4", "h100"})}});
  CHECK(world.give({.name = "on-t4", .priority = 1}, exactly({asking(1, "t4")})) == "n/g0");
  CHECK(world.give({.name = "on-h100", .priority = 2}, exactly({asking(1, "h100")})) == "n/g1");
  world.add_pod(world.claimant({.name = "hopeless", .priority = 9}, exactly({asking(2, "h100")})));
  world.add_pod(world.claimant({.name = "urgent", .priority = 9}, exactly({asking(1, "h100")})));
  const auto evictions = world.settle().evictions;
  REQUIRE(evictions.size() == 1);
  CHECK(evictions[0].victim->meta.key.name.str() == "on-h100");

  world.remove_pod("on-h100");
  world.add_pod(world.claimant({.name = "rival", .priority = 5}, exactly({asking(1, "h100")})));
  const auto bindings = world.settle().bindings;
  REQUIRE(bindings.size() == 1);
  CHECK(bindings[0].pod->meta.key.name.str() == "urgent");
}

TEST_CASE("an extended resource comes from a device plugin if the node has one, and else from devices") {
  DeviceFixture world({{"driver", gpus({"t4", "t4", "t4"})}, {"plugin", gpus({"t4"})}});
  put_class(world, "gpu", "'extendedResourceName':'a.io/gpu'");
  world.add_node({.name = "plugin", .allocatable = "'a.io/gpu':4"});
  const auto on = [](const std::string& node) { return "'nodeSelector':{'" + host + "':'" + node + "'}"; };
  CHECK(world.give({.name = "a", .requests = "'a.io/gpu':4"}).empty());
  CHECK(world.give({.name = "b", .spec = on("driver")}, one) == "driver/g0");
  CHECK(world.give({.name = "c", .requests = "'deviceclass.resource.kubernetes.io/gpu':1", .spec = on("driver")}) ==
        "driver/g1");
  CHECK_THAT(world.give({.name = "d", .requests = "'a.io/gpu':2"}),
             Contains("Request a.io/gpu needs 2 device(s) of class gpu"));
  CHECK(world.give({.name = "e", .requests = "'a.io/gpu':1"}) == "driver/g2");
}

TEST_CASE("an init container uses the devices of the containers that start after it") {
  using enum api::ContainerResources::Role;
  const std::vector<api::ExtendedRequest> containers{
      {"sidecar", "a.io/gpu", 1, Sidecar}, {"init", "a.io/gpu", 3, Init}, {"main", "a.io/gpu", 2, App}};
  api::ExtendedResourceClaim claim;
  claim.add("a.io/gpu", "gpu", 4, containers);
  std::map<std::string, Scraps> counts;
  for (const auto& each : claim.mappings)
    counts[each.container.string()].push_back(
        fmt::format("{}x{}", each.request.str(), claim.spec()->find(each.request)->count));
  CHECK(counts == std::map<std::string, Scraps>{{"init", {"request-0x1", "request-1x2"}},
                                                {"main", {"request-1x2"}},
                                                {"sidecar", {"request-2x1"}}});
}

}  // namespace
}  // namespace berth::test::devices_test
