#include <catch2/catch.hpp>

#include "api/kinds/built_in.h"
#include "inspect/render.h"
#include "test/unit/inspect/inspect_fixture.h"

namespace berth::inspect::reports_test {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;
using test::InspectFixture;
using test::Work;
using When = Explanation::StartEstimate::When;
using Names = std::vector<std::string>;

const std::string in_lab = R"(, "cohortName": "lab")";
const std::string preempts = R"(, "preemption": {"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "Any"})";
const std::string strict = R"(, "queueingStrategy": "StrictFIFO")";
const std::string ours = R"(, "schedulerName": "berth")";

std::string condition(const std::string& type, const std::string& status, const std::string& reason,
                      const std::string& message) {
  return R"(, {"type": ")" + type + R"(", "status": ")" + status + R"(", "reason": ")" + reason + R"(", "message": ")" +
         message + R"(", "lastTransitionTime": "2026-01-01T00:00:00Z"})";
}

// Two nodes of 8 GPUs.
struct TwoNodes : InspectFixture {
  TwoNodes(int quota, const std::string& spec, const std::vector<Work>& works) {
    node("n1", 8);
    node("n2", 8);
    queue("team", quota, spec);
    for (const Work& work : works) submit(work);
  }
};

Work runs(const std::string& name, const std::string& node, int gpus, std::optional<int> seconds = {}) {
  return {.name = name, .gpus = gpus, .seconds = seconds, .node = node};
}

std::string text_of(const Explanation& item) { return as_text({.now = InspectFixture::today, .items = {item}}, {}); }

Names victims_in(const Explanation& item) {
  Names names;
  for (const Explanation::ReportedVictim& victim : item.victims) names.push_back(victim.object_name.spelled());
  return names;
}

TEST_CASE("a job is explained whatever its state") {
  struct Row {
    Work work;
    State state;
    const char* words;
  };
  const Row row = GENERATE(values<Row>({
      {{.gpus = 9}, State::Waiting, "9 needed, 8 at most"},
      {{.gpus = 8}, State::CanStart, "1 pod in flavor default, on n"},
      {{.queue = "misspelt"}, State::Waiting, "LocalQueue misspelt doesn't exist"},
      {{.spec = R"(, "active": false)"}, State::Deactivated, "spec.active"},
      {{.pods = 2, .seconds = 60, .node = "n2"}, State::Admitted, "by 2026-01-01T00:01:00Z"},
      {{.pods = 2, .node = "n2"}, State::Admitted, "on n2 ×2"},
      {{.node = "n1", .conditions = condition("Evicted", "True", "Preempted", "Gave way")}, State::Evicted, "Gave way"},
      {{.conditions = condition("Finished", "True", "Failed", "It broke")}, State::Finished, "Failed. It broke"},
      {{.conditions = condition("QuotaReserved", "False", "OnHold", "Scaled to zero")},
       State::Waiting,
       "Scaled to zero"},
  }));
  CAPTURE(row.words);
  Work work = row.work;
  work.name = "it";
  TwoNodes cluster(8, "", {work});
  for (const char* target : {"job/it", "workload/job-it"}) {
    const Explanation item = cluster.explain(target);
    CHECK(item.verdict.state == row.state);
    CHECK_THAT(text_of(item), Contains(row.words));
  }
}

TEST_CASE("a start is estimated from the time limits of what runs and what is ahead") {
  struct Row {
    const char* name;
    int quota;
    std::vector<Work> works;
    When when;
    Duration after{};
  };
  const Row row = GENERATE(values<Row>({
      {"quota frees", 8, {runs("a", "n1", 8, 600)}, When::By, 600s},
      {"the sooner node frees", 99, {runs("a", "n1", 4, 900), runs("b", "n2", 4, 300)}, When::By, 300s},
      {"another goes first", 8, {runs("a", "n1", 8, 600), {.name = "b", .gpus = 8, .seconds = 100}}, When::By, 700s},
      {"that one never ends", 8, {runs("a", "n1", 8, 600), {.name = "b", .gpus = 8}}, When::Unknown},
      {"no time limit", 8, {runs("a", "n1", 8)}, When::Unknown},
      {"more than the quota", 4, {runs("a", "n1", 4, 600)}, When::Never},
      {"an evicted one has yet to stop",
       8,
       {{.name = "a",
         .gpus = 8,
         .priority = -1,
         .node = "n1",
         .conditions = condition("Evicted", "True", "NodeFailures", "")}},
       When::AfterEvictions},
  }));
  CAPTURE(row.name);
  TwoNodes cluster(row.quota, "", row.works);
  cluster.submit({.name = "it", .gpus = 8});
  const Explanation::StartEstimate start = cluster.explain("job/it").start.value();
  CHECK(start.when == row.when);
  CHECK(start.time.value_or(InspectFixture::today) - InspectFixture::today == row.after);
}

TEST_CASE("a job behind a head that can never start is told so") {
  const int gpus = GENERATE(8, 9);
  TwoNodes cluster(8, strict, {runs("a", "n1", 4), {.name = "head", .gpus = gpus}, {.name = "it"}});
  CHECK(text_of(cluster.explain("job/it")).contains("first in line, job/head, would not fit") == (gpus > 8));
}

TEST_CASE("victims are those that the daemon would choose, or has") {
  const Work urgent{.name = "it", .gpus = 8, .priority = 9};
  SECTION("the one that frees a node, and not the lowest") {
    TwoNodes cluster(99, preempts,
                     {runs("low", "n1", 1),
                      {.name = "high", .gpus = 1, .priority = 10, .node = "n1"},
                      {.name = "middle", .gpus = 1, .priority = 5, .node = "n2"},
                      urgent});
    const Explanation item = cluster.explain("job/it");
    CHECK(item.verdict.state == State::Preempting);
    CHECK(victims_in(item) == Names{"job/middle"});
    CHECK(item.placements.at(0).nodes.at(0).str() == "n2");
  }
  SECTION("one that is stopping already") {
    Work victim = runs("low", "n1", 8);
    victim.conditions = condition("Evicted", "True", "Preempted", "") +
                        condition("Preempted", "True", "InClusterQueue", "(UID: Workload-job-it)");
    const Explanation item = TwoNodes(8, preempts, {victim, urgent}).explain("job/it");

    CHECK(item.verdict.state == State::Preempting);
    CHECK(victims_in(item) == Names{"job/low"});
    CHECK(item.victims.at(0).evicted);
  }
  SECTION("none without the policy") {
    CHECK_THAT(TwoNodes(8, "", {runs("low", "n1", 8), urgent}).explain("job/it").no_victims,
               Contains("does not preempt"));
  }
}

TEST_CASE("room that is held for pods which do not exist yet is in the way") {
  TwoNodes cluster(99, "", {{.name = "held", .gpus = 8, .pods = 2, .node = "gone"}, {.name = "it"}});
  CHECK(cluster.explain("job/it").nodes.at(0).rejections.passing.empty());
}

TEST_CASE("a waiting job's page") {
  TwoNodes cluster(12, in_lab + strict,
                   {runs("a", "n1", 4, 600),
                    runs("b", "n2", 6),
                    {.name = "first", .gpus = 8, .seconds = 60},
                    {.name = "it", .gpus = 8}});
  cluster.queue("spare", 4, in_lab);
  cluster.node("small", 2);
  cluster.node("sick", 8, R"("taints": [{"key": "x.io/repair", "effect": "NoSchedule"}])");
  CHECK(text_of(cluster.explain("job/it")) == R"(Job default/it is waiting (for 59m57s)
  ClusterQueue team is StrictFIFO, and a Workload ahead of this one cannot start yet

  Workload  job-it
  Queue     team → ClusterQueue team in cohort lab
  Priority  0
  Asks for  1 pod with 8 x.io/gpu
  In line   2nd of 2 (StrictFIFO)
  Behind    job/first
  Preempts  nobody: ClusterQueue team does not preempt
  Starts    by 2026-01-01T00:11:00Z, in 11m00s, going by time limits

Quota
  FLAVOR   RESOURCE  NEEDS  QUOTA  USED  FREE  TO BORROW
  default  x.io/gpu      8     12    10     2          4  ✗ 2 short

Nodes for flavor default  room for 0 of 1 pod
  2  ✗ short of x.io/gpu: 8 needed, at most 4 free         n1, n2
  1  ✗ too small for x.io/gpu: 8 needed, at most 2 in all  small
  1  ✗ had untolerated taint(s) x.io/repair                sick
)");
}

TEST_CASE("a job that has run out of time says so, and is not listed as waiting") {
  const std::string evicted = condition("Evicted", "True", "DeactivatedDueToMaximumExecutionTimeExceeded", "");
  TwoNodes cluster(16, "", {{.name = "it", .spec = R"(, "active": false)", .conditions = evicted}});
  CHECK_THAT(text_of(cluster.explain("job/it")), Contains("has run out of time") && !Contains("is waiting"));
  CHECK(cluster.overview().waiters.empty());
  CHECK_THAT(as_text(cluster.overview(), 0, {}), Contains("Out of time: job/it"));
}

TEST_CASE("a Reservation is named wherever it is in the way") {
  TwoNodes cluster(16, "", {runs("current", "n1", 8), {.name = "it", .gpus = 8}});
  cluster.add(api::Reservation::kind, {{}, "firmware"},
              R"(, "spec": {"start": "2026-01-01T01:00:00Z", "duration": "1h"},
      "status": {"nodes": ["n1", "n2"]})");
  CHECK_THAT(text_of(cluster.explain("job/it")),
             Contains("2  ✗ are kept for Reservation firmware") && Contains("by 2026-01-01T02:00:00Z"));
  CHECK_THAT(text_of(cluster.explain("job/current")), Contains("evicted at 2026-01-01T01:00:00Z"));
  CHECK_THAT(as_text(cluster.overview(), 0, {}), Contains("2026-01-01T02:00:00Z      2  maintenance"));
}

TEST_CASE("a pod is explained whatever its state") {
  struct Row {
    int gpus;
    std::string spec;
    State state;
    const char* words;
  };
  const Row row = GENERATE(values<Row>({
      {4, ours, State::CanStart, "Node n1 has room"},
      {8, ours, State::Unschedulable, "8 needed, at most 4 free"},
      {8, ours + R"(, "priority": 9)", State::Preempting, "pod/filler"},
      {9, ours, State::Unschedulable, "9 needed, at most 8 in all"},
      {1, ours + R"(, "nodeName": "n1")", State::Bound, "on node n1"},
      {1, ours + R"(, "schedulingGates": [{"name": "x.io/wait"}])", State::Gated, "schedulingGates"},
      {1, R"(, "schedulerName": "volcano")", State::Waiting, "for volcano to bind"},
  }));
  CAPTURE(row.words);
  TwoNodes cluster(8, "", {runs("a", "n2", 8)});
  cluster.pod("filler", 4, R"(, "nodeName": "n1")");
  cluster.pod("it", row.gpus, row.spec);
  const Explanation item = cluster.explain("pod/it");
  CHECK(item.verdict.state == row.state);
  CHECK_THAT(text_of(item), Contains(row.words));
  CHECK(cluster.explain("pod/a-0").queueing.value().workload.str() == "job-a");
}

TEST_CASE("jobs in a file are judged behind what waits, and behind each other") {
  TwoNodes cluster(16, "", {runs("a", "n1", 8)});
  const Explanations all = cluster.explain_file(
      test::job_manifest("b", "team", 8) + "\n---\n" + test::job_manifest("c", "team", 8) + "\n---\n" +
      test::job_manifest("d", "", 1) + "\n---\n" + test::job_manifest("e", "nowhere", 1));
  std::vector<State> states;
  for (const Explanation& item : all.items) states.push_back(item.verdict.state);
  CHECK(states == std::vector{State::CanStart, State::Waiting, State::NotQueued, State::Waiting});
  CHECK(api::saturate(all.items.at(0).quota.at(0).sums.at(0).available) == 8);
  CHECK(all.items.at(1).place.value().position == 2);
}

TEST_CASE("a job without a Workload says why, and a child speaks of its parent") {
  TwoNodes cluster(1, "", {{.name = "parent", .gpus = 2}});
  const api::Kind job = api::batch_job().kind();
  cluster.add(job, {"default", "free"}, "");
  cluster.add(
      job, {"default", "child"}, "",
      R"(, "ownerReferences": [{"apiVersion": "batch/v1", "kind": "Job", "name": "parent", "uid": "Job-parent", "controller": true}])");
  CHECK(cluster.explain("job/free").verdict.state == State::NotQueued);
  CHECK(cluster.explain("job/child").queueing.value().workload.str() == "job-parent");
  CHECK_THROWS_WITH(cluster.explain("job/gone"), Contains("\"gone\"") && Contains("namespace default"));
}

TEST_CASE("the page of the queues") {
  TwoNodes cluster(8, in_lab + strict,
                   {runs("a", "n1", 8),
                    runs("b", "n2", 4),
                    {.name = "late", .gpus = 8},
                    {.name = "urgent", .gpus = 8, .priority = 5},
                    {.name = "theirs", .priority = 1, .ns = "other"},
                    {.name = "lost", .queue = "misspelt"}});
  cluster.queue("spare", 8, in_lab);
  cluster.queue("closed", 2, R"(, "stopPolicy": "Hold")");
  CHECK(as_text(cluster.overview("default"), 0, {}) == R"(lab  cohort, 2 running, 3 waiting
│  default     x.io/gpu  ███████████████░░░░░  12 / 16
├─ spare  0 running, 0 waiting
│     default  x.io/gpu  ░░░░░░░░░░░░░░░░░░░░   0 / 8
└─ team  2 running, 3 waiting, StrictFIFO  share ██░░░░░░ 250
      default  x.io/gpu  █████████████▓▓▓▓▓▓▓  12 / 8   borrows 4

closed  0 running, 0 waiting
   Can't admit new workloads: is stopped.
   default     x.io/gpu  ░░░░░░░░░░░░░░░░░░░░   0 / 2

Running in namespace default
QUEUE  NAME   PRIORITY  AGE  UNTIL     HOLDS
team   job/a         0   0s  no limit  8 x.io/gpu in default
team   job/b         0   0s  no limit  4 x.io/gpu in default

Waiting in namespace default
QUEUE  #  NAME        PRIORITY     AGE  CAUSE
team   1  job/urgent         5  59m57s  insufficient unused quota for x.io/gpu in flavor default, 4 more needed (8 needed, 4 free)
team   3  job/late           0  59m58s  insufficient unused quota for x.io/gpu in flavor default, 4 more needed (8 needed, 4 free)
-      -  job/lost           0  59m55s  LocalQueue misspelt doesn't exist
1 waiting in other namespaces: -A lists them.

Note:  The default Configuration is assumed: there is no ConfigMap berth-system/berth-config. Give the daemon's with --config.
)");
  CHECK_THAT(as_text(cluster.overview(), 1, {}), Contains("and 2 more"));
  CHECK(cluster.overview({}, {"spare"}).waiters.empty());
  CHECK(cluster.overview({}, {"lab"}).waiters.size() == 3);
  CHECK_THROWS_WITH(cluster.overview({}, {"nope"}), Contains("\"nope\""));

  JsonParser parser;
  const Json first = *parser.parse(as_json(cluster.overview()))["waiting"].items();
  CHECK(first["name"].text() == "urgent");
  CHECK(first["position"].integer() == 1);
}

TEST_CASE("a lack of room is told in a line or two") {
  TwoNodes cluster(99, "", {runs("a", "n1", 4), runs("b", "n2", 6), {.name = "it", .gpus = 8}});
  CHECK_THAT(as_text(cluster.overview(), 0, {}),
             Contains("  no room on the nodes of flavor default: 0 of 1 pods fit. It needs 8 x.io/gpu, and the nodes "
                      "that are short of it have at most 4 free.\n"));
}

TEST_CASE("what cannot be seen is named, and nothing is concluded from its absence") {
  TwoNodes cluster(
      8, "", {{.name = "it", .gpus = 2, .conditions = condition("QuotaReserved", "False", "Pending", "As stored")}});
  cluster.queue("team", 8, "",
                R"("flavorsReservation": [{"name": "default", "resources": [{"name": "x.io/gpu", "total": "7"}]}])");
  struct Row {
    std::set<std::string> forbidden;
    bool has_place;
    std::optional<api::Amount> available;
  };
  const Row row = GENERATE(values<Row>({{{"nodes"}, true, 8},
                                        {{"pods"}, true, 8},
                                        {{"workloads"}, false, 1},
                                        {{"clusterqueues", "localqueues", "workloads"}, false, {}}}));
  CAPTURE(row.forbidden);
  cluster.forbidden = row.forbidden;
  CHECK(cluster.snapshot().caveats.missing == Names(row.forbidden.begin(), row.forbidden.end()));
  CHECK(cluster.overview().waiters.at(0).standing.why.message() == "As stored");
  const Explanation item = cluster.explain("job/it");
  CHECK(item.verdict.message == "As stored");
  CHECK(item.place.has_value() == row.has_place);
  CHECK((item.quota.empty() ? std::nullopt : std::optional(api::saturate(item.quota[0].sums.at(0).available))) ==
        row.available);
  CHECK(item.nodes.empty());
  CHECK(cluster.explain_file(test::job_manifest("new", "team", 1)).items.at(0).verdict.state == State::Unknown);
}

TEST_CASE("a priority class is called missing only by a user who may list such classes") {
  const bool may_list = GENERATE(true, false);
  const std::string kind = GENERATE(
      R"("apiVersion": "v1", "kind": "Pod", "spec": {"containers": [{"name": "a"}], "priorityClassName": "high"})",
      R"("apiVersion": "batch/v1", "kind": "Job",
         "spec": {"template": {"spec": {"containers": [{"name": "a"}], "priorityClassName": "high"}}})");
  const std::string labels = GENERATE("", R"("kueue.x-k8s.io/queue-name": "team")");
  CAPTURE(may_list, kind, labels);
  InspectFixture cluster;
  if (!may_list) cluster.forbidden = {"priorityclasses"};
  const std::string file = "{" + kind + R"(, "metadata": {"name": "new", "labels": {)" + labels + "}}}";
  CHECK(cluster.explain_file(file).items.at(0).verdict.message ==
        (may_list ? "PriorityClass high doesn't exist" : "You may not see its priority class"));
}

TEST_CASE("the daemon's ConfigMap is used, or its lack is noted") {
  InspectFixture cluster;
  CHECK_THAT(cluster.snapshot().caveats.notes.at(0), Contains("default Configuration is assumed"));
  cluster.add(
      api::config_maps, {"berth-system", "berth-config"},
      R"(, "data": {"config.yaml": "{apiVersion: berth.dev/v1, kind: Configuration, scheduler: {name: dock}}"})");
  cluster.requests.clear();
  const ClusterSnapshot snapshot = cluster.snapshot();
  CHECK(snapshot.config.scheduler.name.str() == "dock");
  CHECK(snapshot.caveats.notes.empty());
  CHECK(std::set(cluster.requests.begin(), cluster.requests.end()).size() == cluster.requests.size());
}

}  // namespace
}  // namespace berth::inspect::reports_test
