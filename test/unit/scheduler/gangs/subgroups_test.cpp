// Plans that rest on labels which a controller adds, and pod sets that others must follow.

#include <fmt/core.h>

#include <algorithm>
#include <catch2/catch.hpp>
#include <random>

#include "scheduler/gangs/planned_pods.h"
#include "test/support/gang_fixture.h"

namespace berth::test::subgroups_test {
namespace {

const std::string job_key = "jobset.sigs.k8s.io/job-key";
const std::string job_index = "jobset.sigs.k8s.io/job-index";
const std::string pod_index = "batch.kubernetes.io/job-completion-index";
const std::string of_a_job_set = "'jobset.sigs.k8s.io/jobset-name':'tune'";
const std::string exclusive_jobs = "'alpha.jobset.sigs.k8s.io/exclusive-topology':'" + zone + "'";

struct SetSketch {
  std::string name = "main";
  int pods = 1;
  int jobs = 0;
  std::string labels{};
  std::string annotations{};
  std::string spec{};
};

std::string by_own(const std::string& key, const std::string& level) {
  return pods_of("tune", level, "'matchLabelKeys':['" + key + "']");
}

std::string near_label(const std::string& key, const std::string& value) {
  return near(fmt::format("'topologyKey':'{}','labelSelector':{{'matchLabels':{{'{}':'{}'}}}}", zone, key, value));
}

// Zones a onwards, with that many nodes each. A pod takes a whole node.
struct Zones : GangFixture {
  explicit Zones(const std::vector<int>& sizes) {
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      const std::string name = i < 26 ? std::string(1, static_cast<char>('a' + i)) : fmt::format("z{}-", i);
      for (int node = 1; node <= sizes[i]; ++node) add_node({name + std::to_string(node), in_zone(name)});
    }
  }

  // The pods of a Workload with these pod sets, as they would be planned.
  Sets shapes(const std::vector<SetSketch>& sketches, const std::string& name = "gang") {
    std::string sets;
    for (const SetSketch& set : sketches) {
      sets += fmt::format(
          "{}{{'name':'{}','count':{},'topologyRequest':{{'podIndexLabel':'{}'{}}},"
          "'template':{{'metadata':{{'labels':{{'app':'tune'{}{}}},'annotations':{{{}}}}},"
          "'spec':{{'schedulerName':'berth','containers':[{{'resources':{{'requests':{{'cpu':4}}}}}}]{}{}}}}}}}",
          sets.empty() ? "" : ",", set.name, set.pods, pod_index,
          set.jobs > 0 ? fmt::format(",'subGroupIndexLabel':'{}','subGroupCount':{}", job_index, set.jobs) : "",
          set.labels.empty() ? "" : ",", set.labels, set.annotations, set.spec.empty() ? "" : ",", set.spec);
    }
    const auto workload = api::Workload::decode(parse(fmt::format(
        "{{'metadata':{{'namespace':'default','name':'{0}','uid':'{0}',"
        "'ownerReferences':[{{'apiVersion':'batch/v1','kind':'Job','name':'{0}','uid':'job-{0}','controller':true}}]}},"
        "'spec':{{'podSets':[{1}]}}}}",
        name, sets)));
    api::Admission admission;
    for (const api::PodSet& set : workload.pod_sets)
      admission.pod_sets.push_back({.name = set.name, .count = set.count});
    return scheduler::pods_to_place(workload, admission, queues);
  }

  // The zone of each pod, with a space between subgroups, sorted. Nothing if they do not fit.
  std::string zones(const Sets& sets) {
    std::vector<std::string> words;
    for (const auto& set : plan(sets).value_or(cache::Plan()).pod_sets) {
      words.emplace_back();
      for (const Name& node : set.nodes) words.back() += node.str().front();
      std::ranges::sort(words.back());
    }
    std::ranges::sort(words);
    return joined(words);
  }
};

TEST_CASE("a plan goes by the labels that the controller will add") {
  struct Row {
    const char* name;
    std::vector<int> zones;
    std::vector<SetSketch> sets;
    std::string want;
  };
  const std::string group = "'leaderworkerset.sigs.k8s.io/name':'llm'";
  const std::string one_group = "'leaderworkerset.sigs.k8s.io/exclusive-topology':'" + zone + "'";
  const std::string pairs =
      "'leaderworkerset.sigs.k8s.io/subgroup-size':'2',"
      "'leaderworkerset.sigs.k8s.io/subgroup-exclusive-topology':'" +
      zone + "'";
  const std::vector<Row> rows{
      {"each Job keeps to a zone",
       {3, 1, 2},
       {{"main", 4, 2, of_a_job_set, "", near(by_own(job_index, zone))}},
       "aa cc"},
      {"or two share one", {4, 1}, {{"main", 4, 2, of_a_job_set, "", near(by_own(job_key, zone))}}, "aa aa"},
      {"but none is split", {3, 1}, {{"main", 4, 2, of_a_job_set, "", near(by_own(job_index, zone))}}, ""},
      {"each Job spreads by itself",
       {2, 2},
       {{"main", 4, 2, of_a_job_set, "", apart(by_own("job-name", zone))}},
       "ab ab"},
      {"exclusive Jobs", {4, 1, 2}, {{"main", 4, 2, of_a_job_set, exclusive_jobs}}, "aa cc"},
      {"share no zone", {4, 1}, {{"main", 4, 2, of_a_job_set, exclusive_jobs}}, ""},
      {"not even with the JobSet's other Jobs",
       {3},
       {{"main", 2, 1, of_a_job_set, exclusive_jobs}, {"driver", 1, 1, of_a_job_set}},
       ""},
      {"an exclusive group",
       {2, 2, 3, 2},
       {{"leader", 1, 0, group, one_group}, {"worker", 2, 0, group, one_group}},
       "c cc"},
      {"exclusive subgroups", {1, 4, 2}, {{"main", 4, 0, group, pairs}}, "bb cc"},
      {"with the leader as one more", {3, 2}, {{"main", 5, 0, group, pairs}}, "aaa bb"},
      {"near the first pod", {2, 3}, {{"main", 3, 0, "", "", near_label(pod_index, "0")}}, "b bb"},
      {"near the Job's own name",
       {1, 2},
       {{"main", 2, 1, of_a_job_set, "", near_label("job-name", "tune-main-0")}},
       "bb"},
      {"near a pod that will not exist", {3}, {{"main", 3, 0, "", "", near_label(pod_index, "3")}}, ""},
  };
  for (const Row& row : rows) {
    CAPTURE(row.name);
    Zones world(row.zones);
    CHECK(world.zones(world.shapes(row.sets)) == row.want);
  }
}

TEST_CASE("a rule that compares a label of one run binds only that run's pods") {
  const std::string key = GENERATE("batch.kubernetes.io/controller-uid", "example.com/added-by-an-operator");
  Zones world({2, 2});
  const std::vector<SetSketch> sets{{.pods = 2, .spec = apart(by_own(key, zone))}};
  world.admit(world.shapes(sets));
  CHECK(world.zones(world.shapes(sets, "other")).size() == 2);
}

TEST_CASE("a pod set with too many subgroups leaves their rules to the real pods") {
  Zones world({513});
  const Sets sets = world.shapes({{.pods = 513, .spec = apart(by_own(pod_index, zone))}});
  REQUIRE(sets.size() == 1);
  CHECK(world.zones(sets).size() == 513);
}

TEST_CASE("the real pods of exclusive Jobs take the places of one subgroup each") {
  Zones world({2, 2, 2});
  const Sets sets = world.shapes({{"main", 4, 2, of_a_job_set, exclusive_jobs}});
  const auto pod = [](const std::string& name, const std::string& job, const std::string& spec,
                      const std::string& node = "") {
    return member(name,
                  {.node = node, .requests = cpu(4), .labels = fmt::format("'{}':'{}'", job_key, job), .spec = spec});
  };
  const auto leading = [](const std::string& job) {
    return apart(
        fmt::format("'topologyKey':'{0}','labelSelector':{{'matchExpressions':[{{'key':'{1}','operator':'Exists'}},"
                    "{{'key':'{1}','operator':'NotIn','values':['{2}']}}]}}",
                    zone, job_key, job));
  };
  const auto following = [](const std::string& node) { return "'nodeSelector':{" + in_zone(node.substr(0, 1)) + "}"; };

  std::string first = "b1";
  if (GENERATE(false, true)) {
    // As after a restart.
    world.add_pod(pod("x-0", "x", leading("x"), first));
    world.open(sets);
  } else {
    world.admit(sets);
    first = world.place(pod("x-0", "x", leading("x")));
  }
  world.settle();
  const std::string spare = world.empty_nodes();
  const std::string second = world.place(pod("y-0", "y", leading("y")));
  REQUIRE(first.at(0) != second.at(0));
  CHECK(world.place(pod("y-1", "y", following(second))).at(0) == second.at(0));
  CHECK(world.place(pod("x-1", "x", following(first))).at(0) == first.at(0));
  CHECK(world.empty_nodes() == spare);

  // Whichever Job has succeeded, its room is what comes back.
  for (const char* name : {"x-0", "x-1"}) world.remove_pod(name);
  world.open({sets.front()});
  world.settle();
  CHECK(world.nodes.gangs().placements_of({"default", "gang"}).size() == 2);
  CHECK_THAT(world.empty_nodes(), Catch::Contains(first));
}

TEST_CASE("a guessed label is dropped if the real pods lack it") {
  Zones world({2, 2});
  const std::string rule = apart(by_own("example.com/nobody-adds-this", zone));
  world.admit(world.shapes({{.spec = rule}}));
  REQUIRE_FALSE(world.place(member("1", {.requests = cpu(4), .labels = app("tune"), .spec = rule})).empty());
  world.remove_pod("1");
  CHECK_FALSE(world.nodes.gangs()
                  .placements_of({"default", "gang"})
                  .at(0)
                  .pod->meta.labels.contains("example.com/nobody-adds-this"));
}

TEST_CASE("a pod set goes where others can follow, however many domains are too small") {
  const unsigned seed = GENERATE(range(0U, 20U)) + Catch::rngSeed();
  CAPTURE(seed);
  std::mt19937 random(seed);
  const int workers = 2 + static_cast<int>(random() % 3);
  std::vector<int> sizes(60);
  std::ranges::generate(sizes, [&] { return 1 + static_cast<int>(random() % static_cast<unsigned>(workers)); });
  Sets sets{set_of(1, {.requests = cpu(1), .labels = app("head")}, "head"),
            set_of(workers, {.requests = cpu(4), .spec = near(pods_of("head", zone))}, "workers")};
  std::ranges::shuffle(sets, random);
  CHECK(Zones(sizes).zones(sets).empty());

  const std::size_t large = random() % 26;
  sizes[large] = workers + 1;
  std::string zones = Zones(sizes).zones(sets);
  std::erase(zones, ' ');
  CHECK(zones == std::string(static_cast<std::size_t>(workers) + 1, static_cast<char>('a' + large)));
}

TEST_CASE("pod sets that share a claim go to the volume that all can reach") {
  Zones world({1, 1, 2});
  world.put_json<api::StorageClass>("'name':'local'", "'volumeBindingMode':'WaitForFirstConsumer'");
  world.put_json<api::PersistentVolumeClaim>("'namespace':'default','name':'data'",
                                             "'spec':{'storageClassName':'local'}");
  for (const std::string name : {"a", "b", "c"}) {
    world.put_json<api::PersistentVolume>(
        "'name':'" + name + "'",
        fmt::format(
            "'status':{{'phase':'Available'}},'spec':{{'storageClassName':'local','nodeAffinity':{{'required':"
            "{{'nodeSelectorTerms':[{{'matchExpressions':[{{'key':'{}','operator':'In','values':['{}']}}]}}]}}}}}}",
            zone, name));
  }
  const PodSketch reader{.requests = cpu(4), .spec = mounting("data")};
  CHECK(world.zones({set_of(1, reader, "one"), set_of(1, reader, "other")}) == "c c");
}

}  // namespace
}  // namespace berth::test::subgroups_test
