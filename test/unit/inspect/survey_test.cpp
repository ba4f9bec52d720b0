#include "inspect/survey.h"

#include <fmt/core.h>

#include <catch2/catch.hpp>
#include <random>

#include "api/kinds/built_in.h"
#include "inspect/pending_workloads.h"
#include "inspect/render.h"
#include "inspect/subjects.h"
#include "test/unit/inspect/inspect_fixture.h"

namespace berth::inspect::survey_test {
namespace {

using Catch::Contains;
using test::InspectFixture;
using test::Work;

// Two queues of one cohort on four nodes, with a random policy, and random work of two namespaces. All the names of the
// namespace `other` have the word "secret" in them.
struct RandomCluster : InspectFixture {
  explicit RandomCluster(unsigned seed) : dice(seed) {
    for (int i = 0; i < 4; ++i) node(fmt::format("n{}", i), 8);
    for (const char* name : {"team", "rival"}) add_queue(name);
    for (int i = 0; i < 4; ++i) {
      if (roll(4) > 0) add_work(fmt::format("n{}", i));
    }
    for (int i = roll(8); i >= 0; --i) add_work("");
  }

  int roll(int sides) { return static_cast<int>(dice() % sides); }

  void add_queue(const std::string& name) {
    const std::string order = roll(2) == 0 ? R"(, "queueingStrategy": "StrictFIFO")" : "";
    const std::string preempts =
        roll(2) == 0 ? R"(, "preemption": {"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "Any"})" : "";
    const std::array notes{"", R"("berth.dev/backfill": "true")", R"("berth.dev/max-wait": "10m")"};
    queue(name, 8 + (4 * roll(4)), R"(, "cohortName": "lab")" + order + preempts, "", notes.at(roll(3)));
  }

  void add_work(const std::string& on_node) {
    const bool is_own = roll(2) == 0;
    const Work work{.name = fmt::format("{}-{}", is_own ? "own" : "secret", submitted++),
                    .queue = roll(2) == 0 ? "team" : "rival",
                    .gpus = 2 << roll(3),
                    .priority = roll(3),
                    .pods = on_node.empty() ? 1 + roll(2) : 1,
                    .seconds = roll(4) > 0 ? std::optional(600 * (1 + roll(5))) : std::nullopt,
                    .node = on_node,
                    .ns = is_own ? "default" : "other"};
    submit(work);
    if (is_own) own_jobs.push_back(question("job/" + work.name));
  }

  std::mt19937 dice;
  int submitted = 0;
  std::vector<Question> own_jobs;
};

std::string all_shown_to(const Viewer& viewer, RandomCluster& cluster) {
  Survey survey(cluster.snapshot());
  const Overview overview = narrowed(survey.overview(), {}, viewer);
  std::string shown = as_json(overview) + as_text(overview, 0, {}) + as_json(board_of(survey, {}, viewer));
  for (const Question& question : cluster.own_jobs) {
    const Explanations answer = explain_objects(question, survey, viewer);
    shown += as_json(answer) + as_text(answer, {});
  }
  return shown;
}

TEST_CASE("no report gives a viewer a name from another namespace") {
  int hidden_owners = 0;
  for (unsigned seed = 1; seed <= 200; ++seed) {
    CAPTURE(seed);
    RandomCluster cluster(seed);
    const std::string shown = all_shown_to({"default"}, cluster);
    REQUIRE_THAT(shown, !Contains("secret") && !Contains("\"other\"") && !Contains("other/"));
    REQUIRE_THAT(all_shown_to({}, cluster), !Contains("another namespace"));
    hidden_owners += shown.contains("for a Workload of another namespace") ? 1 : 0;
  }
  CHECK(hidden_owners > 5);
}

TEST_CASE("an answer depends neither on what was asked before, nor on the way to the daemon") {
  const unsigned seed = GENERATE(range(1U, 100U));
  CAPTURE(seed);
  RandomCluster cluster(seed);
  std::ranges::shuffle(cluster.own_jobs, cluster.dice);
  Survey shared(cluster.snapshot());
  for (const Question& question : cluster.own_jobs) {
    Survey fresh(cluster.snapshot());
    const Question sent = Question::decode(JsonParser().parse(question.encode()));
    CHECK(as_json(explain_objects(sent, shared, {})) == as_json(explain_objects(question, fresh, {})));
  }
  CHECK(as_json(shared.overview()) == as_json(Survey(cluster.snapshot()).overview()));
}

TEST_CASE("the table of quota agrees with the verdict above it") {
  int kept_by_holds = 0;
  for (unsigned seed = 1; seed <= 300; ++seed) {
    RandomCluster cluster(seed);
    Survey survey(cluster.snapshot());
    for (const Question& question : cluster.own_jobs) {
      const Explanation item = explain_objects(question, survey, {}).items.at(0);
      const std::string text = as_text({.items = {item}}, {});
      CAPTURE(seed, text);
      if (text.contains("unused quota")) REQUIRE((text.contains(" short") && !text.contains("✓ enough quota")));
      if (item.verdict.state == State::CanStart) {
        REQUIRE_THAT(text, Contains("✓ enough quota"));
        REQUIRE(item.nodes.at(0).fitting == item.nodes.at(0).pods);
      }
      kept_by_holds += text.contains("kept for others") ? 1 : 0;
    }
  }
  CHECK(kept_by_holds > 5);
}

TEST_CASE("a stored reason is not set above a table that contradicts it") {
  InspectFixture cluster;
  cluster.queue("team", 8);
  cluster.submit({.name = "it", .conditions = R"(, {"type": "QuotaReserved", "status": "False", "message":
      "insufficient unused quota for x.io/gpu in flavor default, 1 more needed"})"});
  cluster.forbidden = {"nodes"};
  CHECK(cluster.explain("job/it").quota.empty());
}

TEST_CASE("a preemptor is named, if the viewer may know it") {
  struct Row {
    const char* uid;
    Name only;
    const char* words;
  };
  const Row row =
      GENERATE(values<Row>({{"Workload-job-theirs", {}, "accommodate Job other/theirs due"},
                            {"Workload-job-theirs", "default", "accommodate a Workload of another namespace due"},
                            {"Workload-job-own", "default", "accommodate Job default/own due"},
                            {"deleted", {}, "accommodate a Workload that is gone due"}}));
  InspectFixture cluster;
  cluster.viewer = {row.only};
  cluster.queue("team", 0);
  cluster.submit({.name = "theirs", .ns = "other"});
  cluster.submit({.name = "own"});
  cluster.submit({.name = "it",
                  .node = GENERATE("", "n1"),
                  .conditions = fmt::format(R"(, {{"type": "Evicted", "status": "True",
      "message": "Preempted to accommodate a workload (UID: {}, JobUID: x) due to it"}})",
                                            row.uid)});
  CHECK_THAT(as_text({.items = {cluster.explain("job/it")}}, {}), Contains(row.words) && !Contains("UID"));
}

TEST_CASE("a job that has no Workload is listed with its cause") {
  InspectFixture cluster;
  cluster.queue("team", 8);
  const auto add_job = [&](const std::string& name, const std::string& labels, const std::string& more = {}) {
    cluster.add(api::batch_job().kind(), {"default", name},
                R"(, "spec": {"suspend": true, "template": {"spec": {"containers": [{"name": "a"}]}}})",
                fmt::format(R"(, "labels": {{"kueue.x-k8s.io/queue-name": "team"{}}}{})", labels, more));
  };
  add_job("mistyped", R"(, "kueue.x-k8s.io/priority-class": "hihg")");
  add_job("child", "",
          R"(, "ownerReferences": [{"kind": "Job", "name": "mistyped", "uid": "Job-mistyped", "controller": true}])");
  for (const char* name : {"half-a", "half-b"}) {
    cluster.add(
        api::Pod::kind, {"default", name},
        R"(, "spec": {"containers": [{"name": "a"}], "schedulingGates": [{"name": "kueue.x-k8s.io/admission"}]})",
        R"(, "labels": {"kueue.x-k8s.io/managed": "true", "kueue.x-k8s.io/queue-name": "team", "kueue.x-k8s.io/pod-group-name": "trio"},
                "annotations": {"kueue.x-k8s.io/pod-group-total-count": "3", "kueue.x-k8s.io/role-hash": "1"})");
  }
  for (const char* name : {"first", "second", "third"}) cluster.submit({.name = name, .gpus = 9});
  const Overview overview = cluster.overview();
  CHECK(overview.waiters.size() == 5);
  CHECK_THAT(as_text(overview, 2, {}), Contains("job/mistyped") && Contains("hihg doesn't exist") &&
                                           Contains("pod/half-a") && Contains("has 2 of the 3 pods") &&
                                           !Contains("job/third"));
}

TEST_CASE("a resource narrows the quota, the holders and the waiters") {
  InspectFixture cluster;
  cluster.node("n1", 8);
  cluster.queue("team", 8);
  cluster.queue("empty", 0);
  cluster.submit({.name = "gpus", .gpus = 8, .node = "n1"});
  cluster.submit({.name = "none", .gpus = 0, .node = "n1"});
  cluster.submit({.name = "waits"});
  Survey survey(cluster.snapshot());
  CHECK_THAT(as_text(narrowed(survey.overview(), {.resources = {GENERATE("gpu", "x.io/gpu")}}, {}), 0, {}),
             Contains("job/gpus") && Contains("job/waits") && !Contains("job/none") && !Contains("0 / 0"));
  CHECK_THROWS_AS(narrowed(survey.overview(), {.resources = {"pu"}}, {}), BadQuestion);
}

TEST_CASE("pending Workloads are paged by their queue's own positions") {
  struct Row {
    api::ObjectKey queue;
    const char* query;
    std::string want;
  };
  const Row row = GENERATE(values<Row>({
      {{{}, "team"}, "", "job-b 0 0, job-a 1 0, job-c 2 1, "},
      {{{}, "team"}, "offset=1&limit=1", "job-a 1 0, "},
      {{{}, "team"}, "offset=3", ""},
      {{{}, "team"}, "limit=-1", ""},
      {{"default", "team"}, "limit=0", "job-a 1 0, job-c 2 1, "},
      {{"default", "team"}, "offset=1", "job-c 2 1, "},
  }));
  CAPTURE(row.query);
  InspectFixture cluster;
  cluster.queue("team", 0);
  for (const Work& work : {Work{.name = "a"}, Work{.name = "b", .priority = 1, .ns = "other"}, Work{.name = "c"}})
    cluster.submit(work);
  const ClusterSnapshot stored = cluster.snapshot();
  const auto snapshot = stored.snapshot();
  const auto page =
      pending_workloads(snapshot->queues, row.queue, PendingWorkloadOptions::decode(api::parse_query(row.query)));
  std::string got;
  for (const PendingWorkload& item : page.value())
    got += fmt::format("{} {} {}, ", item.workload->meta.key.name.str(), item.position_in_cluster_queue,
                       item.position_in_local_queue);
  CHECK(got == row.want);
  CHECK_FALSE(pending_workloads(snapshot->queues, {row.queue.ns, "gone"}, {}));
}

}  // namespace
}  // namespace berth::inspect::survey_test
