// The search for devices, held against an exhaustive search and against kube-scheduler's recorded answers.

#include <fmt/format.h>

#include <catch2/catch.hpp>
#include <fstream>
#include <random>

#include "test/support/device_fixture.h"

namespace berth::test::allocator_test {
namespace {

// A small problem in terms of its own, so that the exhaustive search shares no code with the allocator.
struct Problem {
  struct Device {
    int model = 0;
    int root = 0;
    // A bit for each counter that it uses up.
    unsigned counters = 0;
    // Zero unless it is shareable.
    int capacity = 0;
  };
  struct Request {
    // Negative for any.
    int model = -1;
    // Zero for all.
    int count = 1;
    int share = 1;
  };
  struct Claim {
    enum class Roots : std::uint8_t { Any, Same, Distinct };
    std::vector<std::vector<Request>> requests;
    Roots roots = Roots::Any;
  };

  std::vector<Device> devices;
  std::vector<Claim> claims;
};

struct Pick {
  std::size_t claim;
  std::size_t device;
  int share;
};

class Exhaustive {
 public:
  explicit Exhaustive(const Problem& problem) : problem_(problem) {}

  // The first solution, in the order of alternatives and then of devices.
  std::optional<std::vector<Pick>> solve() && { return serve(0, 0) ? std::optional(picks_) : std::nullopt; }

 private:
  bool serve(std::size_t claim, std::size_t request) {
    if (claim == problem_.claims.size()) return true;
    if (request == problem_.claims[claim].requests.size()) return serve(claim + 1, 0);
    return std::ranges::any_of(problem_.claims[claim].requests[request], [&](const Problem::Request& each) {
      std::vector<std::size_t> suitable;
      for (std::size_t i = 0; i < problem_.devices.size(); ++i) {
        const Problem::Device& device = problem_.devices[i];
        if (each.model < 0 || each.model == device.model) suitable.push_back(i);
      }
      const std::size_t count = each.count > 0 ? each.count : std::max<std::size_t>(1, suitable.size());
      return choose(claim, request, each.share, suitable, count);
    });
  }

  bool choose(std::size_t claim, std::size_t request, int share, std::span<const std::size_t> among,
              std::size_t count) {
    if (count == 0) return serve(claim, request + 1);
    for (std::size_t i = 0; i < among.size(); ++i) {
      picks_.push_back({claim, among[i], share});
      if (is_valid() && choose(claim, request, share, among.subspan(i + 1), count - 1)) return true;
      picks_.pop_back();
    }
    return false;
  }

  // Whether the last pick goes with the others.
  bool is_valid() const {
    using Roots = Problem::Claim::Roots;
    const Pick& last = picks_.back();
    const Problem::Device& device = problem_.devices[last.device];
    const Roots roots = problem_.claims[last.claim].roots;
    int shares = last.share;
    for (const Pick& earlier : std::span(picks_).first(picks_.size() - 1)) {
      const Problem::Device& other = problem_.devices[earlier.device];
      if (earlier.device == last.device) shares += earlier.share;
      if (earlier.device == last.device ? shares > device.capacity : (other.counters & device.counters) != 0)
        return false;
      if (earlier.claim == last.claim && roots != Roots::Any && (other.root == device.root) != (roots == Roots::Same))
        return false;
    }
    return true;
  }

  const Problem& problem_;
  std::vector<Pick> picks_;
};

Problem random_problem(std::mt19937& random) {
  const auto below = [&](int bound) { return static_cast<int>(random() % bound); };
  Problem problem;
  const bool has_counters = below(3) == 0;
  const bool has_shares = below(3) == 0;
  for (int i = 3 + below(6); i > 0; --i) {
    problem.devices.push_back({below(2), below(3),
                               has_counters ? static_cast<unsigned>(below(16) & (1 + below(15))) : 0U,
                               has_shares && below(3) == 0 ? 2 + below(3) : 0});
  }
  for (int claims = 1 + below(4); claims > 0; --claims) {
    if (!problem.claims.empty() && below(2) == 0) {
      problem.claims.push_back(problem.claims.back());
      continue;
    }
    Problem::Claim& claim = problem.claims.emplace_back();
    claim.roots = below(2) == 0 ? Problem::Claim::Roots::Any : static_cast<Problem::Claim::Roots>(below(3));
    claim.requests.resize(1 + (below(3) / 2));
    for (auto& alternatives : claim.requests) {
      for (int i = 1 + (below(4) / 3); i > 0; --i)
        alternatives.push_back({below(3) - 1, below(12) == 0 ? 0 : 1 + (below(3) / 2), 1 + below(2)});
    }
  }
  return problem;
}

SliceSketch slice_of(const Problem& problem) {
  const auto counters = [](unsigned bits) {
    Scraps drawn;
    for (unsigned bit = 0; bit < 4; ++bit) {
      if (((bits >> bit) & 1U) != 0) drawn.push_back(fmt::format("'c{}':{{'value':1}}", bit));
    }
    return fmt::format("'counters':{{{}}}", fmt::join(drawn, ","));
  };
  SliceSketch slice{.pool = "n", .more = "'sharedCounters':[{'name':'set'," + counters(15) + "}]"};
  for (const Problem::Device& each : problem.devices) {
    std::string more = fmt::format("'allowMultipleAllocations':{},'capacity':{{'units':{{'value':{}}}}}",
                                   each.capacity > 0, std::max(2, each.capacity));
    if (each.counters != 0) more += ",'consumesCounters':[{'counterSet':'set'," + counters(each.counters) + "}]";
    slice.devices.push_back(
        device(fmt::format("g{}", slice.devices.size()), std::to_string(each.model), each.root, more));
  }
  return slice;
}

std::string scrap_of(const Problem::Claim& claim) {
  Scraps requests;
  for (const auto& alternatives : claim.requests) {
    Scraps entries;
    for (const Problem::Request& each : alternatives) {
      const std::string more =
          fmt::format("'name':'e{}','allocationMode':'{}','capacity':{{'requests':{{'units':{}}}}}", entries.size(),
                      each.count == 0 ? "All" : "ExactCount", each.share);
      entries.push_back("{" + asking(each.count, each.model < 0 ? "" : std::to_string(each.model), more) + "}");
    }
    requests.push_back(fmt::format("{{'name':'r{}','firstAvailable':[{}]}}", requests.size(), fmt::join(entries, ",")));
  }
  const std::array<const char*, 3> constraints{"", "{'matchAttribute':'d.io/root'}",
                                               "{'distinctAttribute':'d.io/root'}"};
  return fmt::format("'requests':[{}],'constraints':[{}]", fmt::join(requests, ","),
                     constraints.at(std::to_underlying(claim.roots)));
}

TEST_CASE("the allocator finds the first solution that an exhaustive search does, or none") {
  int solved = 0;
  constexpr int seeds = 1500;
  for (unsigned seed = 1; seed <= seeds; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const Problem problem = random_problem(random);
    const auto want = Exhaustive(problem).solve();
    solved += want ? 1 : 0;
    DeviceFixture world({slice_of(problem)});

    // As the claims of one pod, and as the pod sets of a gang, which are planned one by one.
    Sets sets;
    std::vector<cache::ClaimMatcherPtr> matchers;
    std::vector<const cache::ClaimMatcher*> claims;
    for (const Problem::Claim& claim : problem.claims) {
      sets.push_back(DeviceFixture::claiming(1, scrap_of(claim), fmt::format("s{}", sets.size())));
      matchers.push_back(
          world.nodes.cluster().devices().inventory.matcher_for(sets.back().pod->rules().resource_claims[0].spec));
      claims.push_back(matchers.back().get());
    }
    const std::string unused = world.usage();
    const cache::SearchResult found = cache::search_devices(world.nodes.cluster()[0].devices(), claims, 1'000'000);
    REQUIRE(static_cast<bool>(found) == want.has_value());
    if (want) REQUIRE(std::ranges::equal(found.devices, *want, {}, &cache::DeviceUse::slot, &Pick::device));
    REQUIRE(world.plan(sets).has_value() == want.has_value());
    REQUIRE(world.usage() == unused);
  }
  CHECK(solved > seeds / 4);
  CHECK(solved < seeds * 3 / 4);
}

// test/e2e/record-allocations makes the file.
TEST_CASE("a pod is bound exactly where kube-scheduler binds it") {
  std::ifstream recording("test/unit/scheduler/plugins/kube_scheduler_allocations.jsonl");
  JsonParser parser;
  int line = 0;
  for (std::string text; std::getline(recording, text);) {
    CAPTURE(++line);
    const Json recorded = parser.parse(text);
    PodFixture world({{"node"}}, {});
    for (const Json object : recorded["objects"].items()) {
      cache::DeviceKinds::for_each([&]<typename Object> {
        if (object["kind"].text() == Object::kind.name) world.put(shared(Object::decode(object)));
      });
    }
    const Scraps entries = recorded["claims"].list(
        [](Json name) { return fmt::format("{{'name':'{0}','resourceClaimName':'{0}'}}", name.text()); });
    const std::string node = world.place({.spec = fmt::format("'resourceClaims':[{}]", fmt::join(entries, ","))});
    CHECK(!node.empty() == recorded["scheduled"].boolean());
  }
  CHECK(line >= 300);
}

}  // namespace
}  // namespace berth::test::allocator_test
