// The planner against a search of every assignment, on clusters small enough for that. The search judges by rules of
// its own, which share nothing with the filters.

#include <fmt/core.h>

#include <catch2/catch.hpp>
#include <random>

#include "test/support/gang_fixture.h"

namespace berth::test::planner_test {
namespace {

struct Host {
  int cpus = 0;
  int memory = 0;
  int zone = 0;
};

enum class Rule : std::uint8_t { None, InFirstZone, OnePerHost, OneZone, EvenOverZones, AwayFromFirstSet };

struct Role {
  int count = 1;
  int cpus = 1;
  int memory = 1;
  Rule rule = Rule::None;
};

struct Problem {
  std::vector<Host> hosts;
  std::vector<Role> roles;
};

// For each role, the host of each pod.
using Answer = std::vector<std::vector<std::size_t>>;

enum class Mix : std::uint8_t { Identical, Unequal, Constrained };

Problem random_problem(unsigned seed, Mix mix) {
  std::mt19937 random(seed);
  const auto pick = [&](int least, int most) {
    return least + static_cast<int>(random() % static_cast<unsigned>(most - least + 1));
  };
  Problem problem;
  for (int host = pick(2, 5); host > 0; --host) problem.hosts.push_back({pick(2, 8), pick(2, 8), host % 2});
  for (int role = mix == Mix::Identical ? 1 : pick(2, 3); role > 0; --role) {
    problem.roles.push_back({mix == Mix::Identical ? pick(1, 9) : pick(1, 3), pick(1, 4), pick(1, 4),
                             mix == Mix::Constrained ? static_cast<Rule>(pick(0, 5)) : Rule::None});
  }
  if (problem.roles.front().rule == Rule::AwayFromFirstSet) problem.roles.front().rule = Rule::None;
  return problem;
}

bool has_the_resources(const Problem& problem, const Answer& answer) {
  std::vector<Host> left = problem.hosts;
  for (std::size_t role = 0; role < answer.size(); ++role) {
    for (const std::size_t host : answer[role]) {
      left[host].cpus -= problem.roles[role].cpus;
      left[host].memory -= problem.roles[role].memory;
    }
  }
  return std::ranges::all_of(left, [](const Host& host) { return host.cpus >= 0 && host.memory >= 0; });
}

bool keeps_its_rule(const Problem& problem, const Answer& answer, std::size_t role) {
  const std::vector<std::size_t>& hosts = answer[role];
  const auto in_first = std::ranges::count_if(hosts, [&](std::size_t host) { return problem.hosts[host].zone == 0; });
  const auto shares_with = [&](const std::vector<std::size_t>& others, std::ptrdiff_t most) {
    return std::ranges::any_of(hosts, [&](std::size_t host) { return std::ranges::count(others, host) > most; });
  };
  switch (problem.roles[role].rule) {
    case Rule::InFirstZone: return in_first == std::ssize(hosts);
    case Rule::OnePerHost: return !shares_with(hosts, 1);
    case Rule::OneZone: return in_first == 0 || in_first == std::ssize(hosts);
    case Rule::EvenOverZones: return std::abs((2 * in_first) - std::ssize(hosts)) <= 1;
    case Rule::AwayFromFirstSet: return !shares_with(answer.front(), 0);
    case Rule::None: break;
  }
  return true;
}

// A role's pods are alike, so their hosts are tried in ascending order only.
bool can_complete(const Problem& problem, Answer& answer, std::size_t role) {
  if (role == problem.roles.size()) return true;
  std::vector<std::size_t>& hosts = answer[role];
  if (std::ssize(hosts) == problem.roles[role].count) {
    return keeps_its_rule(problem, answer, role) && can_complete(problem, answer, role + 1);
  }
  for (std::size_t host = hosts.empty() ? 0 : hosts.back(); host < problem.hosts.size(); ++host) {
    hosts.push_back(host);
    if (has_the_resources(problem, answer) && can_complete(problem, answer, role)) return true;
    hosts.pop_back();
  }
  return false;
}

std::string spec_of(Rule rule, const std::string& role) {
  switch (rule) {
    case Rule::InFirstZone: return "'nodeSelector':{" + in_zone("0") + "}";
    case Rule::OnePerHost: return apart(pods_of(role, host));
    case Rule::OneZone: return near(pods_of(role, zone));
    case Rule::EvenOverZones: return spread(pods_of(role, zone));
    case Rule::AwayFromFirstSet: return apart(pods_of("role0", host));
    case Rule::None: break;
  }
  return {};
}

std::optional<Answer> ask_the_planner(const Problem& problem) {
  const auto amounts = [](int cpus, int memory) { return fmt::format("'cpu':{},'memory':'{}Gi'", cpus, memory); };
  GangFixture world;
  for (std::size_t i = 0; i < problem.hosts.size(); ++i) {
    const Host& each = problem.hosts[i];
    world.add_node({std::to_string(i), in_zone(std::to_string(each.zone)), amounts(each.cpus, each.memory)});
  }
  Sets sets;
  for (const Role& role : problem.roles) {
    const std::string name = fmt::format("role{}", sets.size());
    sets.push_back(set_of(
        role.count,
        {.requests = amounts(role.cpus, role.memory), .labels = app(name), .spec = spec_of(role.rule, name)}, name));
  }
  const auto plan = world.plan(sets);
  if (!plan) return std::nullopt;
  Answer answer;
  for (const cache::Plan::PodSet& set : plan->pod_sets) {
    answer.emplace_back();
    for (const Name& node : set.nodes) answer.back().push_back(std::stoul(node.string()));
  }
  return answer;
}

struct Score {
  int solvable = 0;
  int missed = 0;
};

// Every plan must be valid.
Score compare(Mix mix) {
  constexpr unsigned problems = 3000;
  Score score;
  for (unsigned seed = Catch::rngSeed(); seed < Catch::rngSeed() + problems; ++seed) {
    CAPTURE(seed);
    const Problem problem = random_problem(seed, mix);
    Answer found(problem.roles.size());
    const bool solvable = can_complete(problem, found, 0);
    const std::optional<Answer> planned = ask_the_planner(problem);
    score.solvable += solvable ? 1 : 0;
    score.missed += solvable && !planned ? 1 : 0;
    if (!planned) continue;
    REQUIRE(has_the_resources(problem, *planned));
    for (std::size_t role = 0; role < problem.roles.size(); ++role) {
      REQUIRE(std::ssize(planned->at(role)) == problem.roles[role].count);
      REQUIRE(keeps_its_rule(problem, *planned, role));
    }
  }
  REQUIRE(score.solvable > 500);
  return score;
}

TEST_CASE("the planner misses no plan for identical pods", "[exhaustive]") {
  const Score score = compare(Mix::Identical);
  CAPTURE(score.solvable);
  CHECK(score.missed == 0);
}

// With -s, this prints the rates that docs/gangs.md gives.
TEST_CASE("the planner misses few plans for mixed pod sets", "[exhaustive]") {
  const Mix mix = GENERATE(Mix::Unequal, Mix::Constrained);
  const Score score = compare(mix);
  CAPTURE(mix, score.solvable, score.missed);
  CHECK(score.missed * 50 < score.solvable);
}

TEST_CASE("arithmetic lets a large set spread exactly as far as placing its pods one by one would") {
  const unsigned seed = GENERATE(range(Catch::rngSeed(), Catch::rngSeed() + 30));
  CAPTURE(seed);
  std::mt19937 random(seed);
  const auto pick = [&](int least, int most) { return std::uniform_int_distribution(least, most)(random); };
  GangFixture world;
  for (int i = 0; i < 7; ++i) {
    const std::string name = fmt::format("n{}", i);
    world.add_node({.name = name, .labels = in_zone(std::to_string(i % 3)), .allocatable = cpu(pick(20, 60))});
    for (int j = pick(0, 3); j > 0; --j)
      world.add_pod({.name = fmt::format("{}-{}", name, j), .node = name, .requests = cpu(1), .labels = app("web")});
  }
  const PodSketch pod{.requests = cpu(1),
                      .labels = app("web"),
                      .spec = spread(pods_of("web", seed % 2 == 0 ? zone : host), pick(1, 3))};
  const Sets all{set_of(1000, pod)};
  const auto most =
      static_cast<std::int32_t>(scheduler::plan_what_fits(world.handle(), all).pod_sets.front().nodes.size());
  REQUIRE(most > 64);
  CHECK(world.plan({set_of(most, pod)}));
  const auto refused = world.plan({set_of(most + 1, pod)});
  REQUIRE_FALSE(refused);
  CHECK(refused.error().cause.kind == cache::Cause::Kind::TooManyPods);
  CHECK(refused.error().cause.free == most);
}

}  // namespace
}  // namespace berth::test::planner_test
