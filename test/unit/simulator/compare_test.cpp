// Two runs of one input, without a change and with it.

#include <catch2/catch.hpp>
#include <regex>

#include "simulator/report/report.h"
#include "test/unit/simulator/inputs.h"

namespace berth::simulator::compare_test {
namespace {

using namespace inputs;

Comparison compared(const string& text, const Changes& changes) {
  Notes notes;
  return compare(read_text(text, "in"), usual(), changes, notes);
}

Changes adding(std::string_view nodes) { return {.nodes = {MoreNodes::parse(nodes)}}; }
Changes annotating(std::string_view annotation) { return {.annotations = {QueueAnnotation::parse(annotation)}}; }

string node(const string& name, const string& room, const string& labels = "", const string& spec = "") {
  return object("v1", "Node", fmt::format("name: {}, labels: {{{}}}", name, labels),
                fmt::format("spec: {{{}}}, status: {{capacity: {{{}}}}}", spec, room));
}

const string two_jobs = job({.name = "a"}) + job({.name = "b"});

TEST_CASE("a change applies to the second run alone") {
  struct Row {
    const char* name;
    string input;
    Changes changes;
    string want;
    string words;
  };
  const string timed = job({.name = "a"}) + job({.name = "b", .at = 1, .labels = limit(900)}) +
                       job({.name = "c", .at = 2, .run = 10, .labels = limit(10)});
  const string daemon =
      object("v1", "Pod",
             "name: d, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: d, uid: d, controller: true}]",
             Work{.gpus = 4, .spec = "nodeName: n1"}.pod_spec());
  const string cordoned =
      node("n1", "a.dev/gpu: 8", "",
           "unschedulable: true, taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule}]");
  const string sliced =
      node("n1", "cpu: 1") +
      object("resource.k8s.io/v1", "DeviceClass", "name: g", "spec: {extendedResourceName: a.dev/gpu}") +
      object("resource.k8s.io/v1", "ResourceSlice", "name: s",
             "spec: {driver: d.io, nodeName: n1, pool: {name: n1, resourceSliceCount: 1}, devices: [{name: g}]}");
  const string one_more = "1 more node like n1, quota to match";
  config::Configuration unqueued = usual();
  unqueued.frameworks = {};
  const std::vector<Row> rows{
      {"a node and its quota", two_jobs, adding("1"), "a 0-100; b 0-100", one_more},
      {"a node alone",
       two_jobs,
       {.nodes = {MoreNodes::parse("1")}, .keeps_quota = true},
       "a 0-100; b 100-200",
       "1 more node like n1, the same quota"},
      {"one with devices, though others are more", two_jobs + node("c1", "cpu: 8") + node("c2", "cpu: 8"), adding("1"),
       "a 0-100; b 0-100", one_more},
      {"the one that is named", two_jobs + node("c1", "cpu: 8"), adding("2:c1"), "a 0-100; b 100-200",
       "2 more nodes like c1, quota to match"},
      {"with its DaemonSets' pods", daemon + job({.name = "a", .gpus = 4}) + job({.name = "b", .gpus = 5}), adding("1"),
       "a 0-100; b -", one_more},
      {"without its cordon", cordoned + two_jobs, adding("1"), "a 0-100; b 100-200", one_more},
      {"with its ResourceSlices", sliced + job({.name = "a", .gpus = 1}) + job({.name = "b", .gpus = 1}), adding("1"),
       "a 0-100; b 0-100", one_more},
      {"an annotation", timed, annotating("berth.dev/order=short-first"), "a 0-100; b 110-210; c 100-110",
       "berth.dev/order=short-first"},
      {"on one queue, by its short name", two_jobs, annotating("q:default-time-limit=30s"), "a 0-30!; b 30-60!",
       "berth.dev/default-time-limit=30s on q"},
      {"removed", cluster_queue("8", "", "annotations: {berth.dev/default-time-limit: 30s}") + two_jobs,
       annotating("default-time-limit-"), "a 0-100; b 100-200", "no berth.dev/default-time-limit"},
      {"objects",
       two_jobs,
       {.objects = read_text(job({.name = "a", .run = 5}) + job({.name = "c"}), "more"), .sources = {"more"}},
       "a 0-5; b 5-105; c 105-205",
       "more"},
      {"a Configuration",
       cluster_queue("0") + job({.name = "a"}),
       {.config = unqueued, .sources = {"file"}},
       "a 0-100",
       "file"},
  };
  for (const Row& row : rows) {
    CAPTURE(row.name);
    const Comparison both = compared(site(1) + row.input, row.changes);
    CHECK(written(write_json, both.as_it_is) == written(write_json, run(site(1) + row.input)));
    CHECK(history(both.changed) == row.want);
    CHECK(both.change == row.words);
  }
}

TEST_CASE("a quota gets the share of the new nodes that it has of its flavor's others") {
  const auto [quota, added, want] = GENERATE(table<string, string, api::Amount>({
      {"16", "1:n1", 24},
      {"4", "2:n1", 8},
      {"0", "2:n1", 0},
      {"1000", "1:n1", 1008},
      {"16", "1:other", 16},
  }));
  const string nodes = kueue("ResourceFlavor", "name: f", "spec: {nodeLabels: {make: f}}") +
                       node("n1", "a.dev/gpu: 8", "make: f") + node("n2", "a.dev/gpu: 8", "make: f") +
                       node("other", "a.dev/gpu: 8");
  CHECK(compared(site(0) + nodes + cluster_queue(quota), adding(added)).changed.queues.at(0).uses.at(0).quota == want);
}

TEST_CASE("a Cohort's quota and a borrowing limit grow too") {
  const string cohort = kueue("Cohort", "name: all",
                              "spec: {resourceGroups: [{coveredResources: [a.dev/gpu], flavors: [{name: f, resources: "
                              "[{name: a.dev/gpu, nominalQuota: 8}]}]}]}");
  const string input = site(1) + cohort + cluster_queue("0, borrowingLimit: 8", "cohortName: all") + two_jobs;
  CHECK(history(compared(input, adding("1")).changed) == "a 0-100; b 0-100");
}

TEST_CASE("new nodes take no name that is in use") {
  const Changes twice{.nodes = {MoreNodes::parse("1:n1"), MoreNodes::parse("1:n1")}};
  CHECK(compared(site(1) + node("n1-new-1", "cpu: 1"), twice).changed.nodes ==
        std::vector<Name>{"n1", "n1-new-1", "n1-new-2", "n1-new-3"});
}

TEST_CASE("a change that cannot be made is refused by its flag's name") {
  for (const string text : {"", "0", "-1", "5001", "8x", "8:", ":n1", "99999999999"})
    CHECK_THROWS_WITH(adding(text), Catch::StartsWith("--add-nodes " + text + ": must be a number from 1 to 5000"));
  CHECK_THROWS_WITH(compared(site(1), adding("1:n2")), "--add-nodes: the input has no Node n2");
  CHECK_THROWS_WITH(compared(site(0), adding("1")), "--add-nodes: the input has no Node to copy");
  CHECK_THROWS_WITH(compared(node("n", "cpu: 1", "", "taints: [a]"), adding("1:n")),
                    Catch::StartsWith("in:2: Node n: "));

  const std::vector<std::pair<string, string>> rows{
      {"short-first", "must be [CLUSTERQUEUE:]KEY=VALUE"},
      {":order=fifo", "must be [CLUSTERQUEUE:]KEY=VALUE"},
      {"q:=fifo", "must be [CLUSTERQUEUE:]KEY=VALUE"},
      {"order=shortest", "its value must be short-first or fifo"},
      {"berth.dev/ordr=fifo", "did you mean berth.dev/order?"},
      {"run-for=1h", "it goes on a job"},
      {"example.com/team=a", "Berth reads only its own annotations"},
      {"r:order=fifo", "the input has no ClusterQueue r"},
      {"q:order-", "no ClusterQueue q has the annotation berth.dev/order"},
  };
  for (const auto& [text, error] : rows)
    CHECK_THROWS_WITH(compared(site(1), annotating(text)), Catch::StartsWith("--annotate") && Catch::Contains(error));
}

TEST_CASE("the table has both runs' figures, and their difference") {
  Changes changes = adding("1");
  changes.objects = read_text(kueue("ClusterQueue", "name: new", "spec: {}"), "more");
  const string table =
      std::regex_replace(written(write_table, compared(site(1) + two_jobs, changes)), std::regex(" {2,}"), "|");
  for (const char* line :
       {"CLUSTERQUEUE|FIGURE|AS IT IS|CHANGED|DIFFERENCE\n", "(all)|jobs|2|2|0\n", "(all)|mean wait|50s|0s|-50s\n",
        "q|slowdown|1.5|1.0|-0.5\n", "q|f a.dev/gpu: quota|8|16|+8\n", "q|f a.dev/gpu: of quota|100%|100%|0\n",
        "new|jobs|-|0|-\n", "With 1 more node like n1, quota to match: 2 jobs on 2 nodes in 1m40s"})
    CHECK_THAT(table, Catch::Contains(line));
}

TEST_CASE("each of two runs has a label, which stays text") {
  const Comparison both = compared(site(1) + two_jobs, {.sources = {"</script>\x1b[2J"}});
  CHECK_THAT(written(write_table, both), Catch::Contains(R"(With </script>\x1b[2J: )"));
  const string json = written(write_json, both);
  JsonParser parser;
  CHECK(parser.parse(json)["runs"].list([](Json each) { return each["label"].string(); }) ==
        std::vector<string>{"as it is", "with </script>\x1b[2J"});
  CHECK_THAT(written(write_html, both), Catch::Contains("{\"runs\":[\n{\"label\":\"as it is\",\n\"end\":200,") &&
                                            Catch::Contains(R"("label":"with \u003c/script>\u001b[2J")"));
}

}  // namespace
}  // namespace berth::simulator::compare_test
