#include <fmt/core.h>
#include <unistd.h>

#include <catch2/catch.hpp>
#include <filesystem>
#include <fstream>
#include <map>
#include <numeric>
#include <random>

#include "config/load.h"
#include "simulator/input/reader.h"
#include "simulator/input/submission.h"
#include "simulator/report/report.h"
#include "simulator/simulate.h"
#include "test/unit/simulator/inputs.h"

namespace berth::simulator::simulate_test {
namespace {

using namespace inputs;

TEST_CASE("a Reservation is reported with its nodes, or with why it lacks them") {
  const auto window = [](const string& name, int nodes) {
    return object("berth.dev/v1", "Reservation", "name: " + name + ", annotations: {berth.dev/submit-at: 1h}",
                  fmt::format("spec: {{start: '2027-03-01T06:00:00Z', duration: 1h, nodes: {}}}", nodes));
  };
  const SimulationResult outcome = run(site(2) + job({.name = "a"}) + window("fair", 1) + window("greedy", 3));
  CHECK_THAT(written(write_json, outcome),
             Catch::Contains(R"("start":3600,"end":7200,"nodes":["n1"],"shortcoming":null)"));
  CHECK_THAT(written(write_table, outcome), Catch::Contains("It asks for 3 nodes"));
}

TEST_CASE("work of each sort runs when the daemon would run it") {
  struct Row {
    const char* name;
    string input;
    string want;
  };
  const string shuns_a =
      "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: "
      "kubernetes.io/hostname, labelSelector: {matchLabels: {job-name: a}}}]}}";
  const std::vector<Row> rows{
      {"ties go by name", site(1) + job({.name = "j10"}) + job({.name = "j2"}), "j2 0-100; j10 100-200"},
      {"no run time", site(1) + job({.name = "a", .run = -1}) + job({.name = "b", .at = 1}), "a 0-; b -"},
      {"no time at all", site(1) + job({.name = "a", .run = 0}) + job({.name = "b"}), "a 0-0; b 0-100"},
      {"a time limit", site(1) + job({.name = "a", .labels = limit(40)}) + job({.name = "b"}), "a 0-40!; b 40-140"},
      {"just in time", site(1) + job({.name = "a", .labels = limit(100)}), "a 0-100"},
      {"a minimum run time",
       site(1, preempts, "annotations: {berth.dev/min-runtime: 1m}") + job({.name = "a"}) +
           job({.name = "b", .at = 5, .spec = high}),
       "a 0-60! 160-260; b 60-160"},
      {"the queue's time limit", site(1, "", "annotations: {berth.dev/max-time-limit: 40s}") + job({.name = "a"}),
       "a 0-40!"},
      {"a Job's deadline",
       site(1) +
           object("batch/v1", "Job", Work{.name = "a"}.metadata(),
                  "spec: {activeDeadlineSeconds: 40, template: {" + Work{}.pod_spec() + "}}") +
           job({.name = "b"}),
       "a 0-40!; b 40-140"},
      {"short-first learns as it goes",
       site(1, "", "annotations: {berth.dev/order: short-first}") + job({.name = "slow-1"}) +
           job({.name = "quick-1", .at = 100, .run = 10}) + job({.name = "slow-2", .at = 101}) +
           job({.name = "quick-2", .at = 102, .run = 10}),
       "slow-1 0-100; quick-1 100-110; slow-2 120-220; quick-2 110-120"},
      {"a maintenance window",
       site(2) + job({.name = "a"}) + job({.name = "b", .at = 1, .run = 10, .labels = limit(20)}) +
           object("berth.dev/v1", "Reservation", "name: r, annotations: {berth.dev/submit-at: 50s}",
                  "spec: {start: '2027-03-01T06:00:00Z', duration: 1h, leadTime: 0s}"),
       "a 0-50! 3650-3750; b 1-11"},
      {"partial admission", site(2) + job({.name = "a", .pods = 4, .notes = "kueue.x-k8s.io/job-min-parallelism: 1"}),
       "a 0-100"},
      {"a group waits for its last pod", site(2) + member("a", 0) + member("b", 7), "g 7-107"},
      {"a Deployment goes pod by pod", site(1) + app("Deployment", {.name = "d", .pods = 2}), "d 0-100 100-200"},
      {"a StatefulSet goes whole", site(2) + job({.name = "a"}) + app("StatefulSet", {.name = "s", .pods = 2}),
       "a 0-100; s 100-200"},
      {"unqueued work takes room", site(1) + job({.name = "a", .queued = false}) + pod({.name = "b", .at = 1}),
       "a 0-100; b 100-200"},
      {"an unqueued pod gives way",
       site(1) + pod({.name = "a", .queued = false, .spec = "nodeName: n1"}) +
           job({.name = "b", .at = 5, .spec = high}),
       "a 0-5! 105-205; b 5-105"},
      {"a pod that runs is charged",
       site(2) + cluster_queue("8") + pod({.name = "z", .spec = "nodeName: n1"}) + job({.name = "a"}),
       "a 100-200; z 0-100"},
      {"a bare Workload",
       site(1) +
           kueue("Workload", Work{.name = "w"}.metadata(),
                 "spec: {queueName: q, podSets: [{template: {" + Work{}.pod_spec() + "}}]}") +
           job({.name = "x"}),
       "w 0-100; x 100-200"},
      {"checks pass",
       site(1, "admissionChecksStrategy: {admissionChecks: [{name: c}]}") +
           kueue("AdmissionCheck", "name: c", "spec: {controllerName: a.dev/c}") + job({.name = "a"}),
       "a 0-100"},
      {"one that is shunned does not hold up its like",
       site(1) + pod({.name = "p", .gpus = 1, .queued = false, .spec = "nodeName: n1, " + shuns_a}) +
           job({.name = "a", .at = 1, .gpus = 1}) + job({.name = "b", .at = 1, .gpus = 1}),
       "p 0-100; a 100-200; b 1-101"},
      {"nor one that could preempt",
       site(1, preempts) +
           pod({.name = "p", .gpus = 0, .queued = false, .spec = "nodeName: n1, " + high + ", " + shuns_a}) +
           job({.name = "z"}) + job({.name = "a", .at = 1, .spec = high}) + job({.name = "b", .at = 2, .spec = high}),
       "p 0-100; z 0-2! 202-302; a 102-202; b 2-102"},
      {"a generated name is a new one", site(2) + job({.name = "a-1"}) + job({.name = "'', generateName: a-"}),
       "a-1 0-100; a-2 0-100"},
      {"a pod that names a full node is refused",
       site(1) + job({.name = "a"}) + pod({.name = "b", .at = 1, .queued = false, .spec = "nodeName: n1"}),
       "a 0-100; b -"},
  };
  for (const Row& row : rows) {
    CAPTURE(row.name);
    CHECK(history(run(row.input)) == row.want);
  }
}

TEST_CASE("a dump's work is counted once, and as it now is") {
  const auto owned_by = [](const string& version, const string& kind) {
    return ", ownerReferences: [{apiVersion: " + version + ", kind: " + kind + ", name: z, uid: z, controller: true}]";
  };
  const auto stored_job = [](const string& metadata, const Work& work, const string& status) {
    return object("batch/v1", "Job", work.metadata() + metadata,
                  fmt::format("spec: {{parallelism: {0}, completions: {0}, template: {{{1}}}}}, status: {{{2}}}",
                              work.pods, work.pod_spec(), status));
  };
  const auto workload = [&](const string& owner, int pods) {
    return kueue(
        "Workload", "name: w, uid: w, annotations: {berth.dev/run-for: 100s}" + owner,
        fmt::format("spec: {{queueName: q, podSets: [{{count: {}, template: {{{}}}}}]}}", pods, Work{}.pod_spec()));
  };
  const string of_job = owned_by("batch/v1", "Job");
  const string of_set = owned_by("jobset.x-k8s.io/v1alpha2", "JobSet");
  const string running = object("v1", "Pod", "name: p, uid: p" + of_job, Work{.spec = "nodeName: n1"}.pod_spec());

  CHECK(history(run(site(2) + workload(of_set, 1) + stored_job(", uid: c" + of_set, {.name = "child"}, ""))) ==
        "w 0-100");
  CHECK(history(run(site(2) + stored_job(", uid: z", {.name = "z", .pods = 2}, "active: 1, succeeded: 1") + running +
                    job({.name = "new"}))) == "new 0-100; z 0-100");
  CHECK(history(run(site(2) + stored_job(", uid: z", {.name = "z", .pods = 9}, "") + workload(of_job, 9) +
                    job({.name = "z"}))) == "z 0-100");
}

TEST_CASE("a run goes on while past usage can still change who is first") {
  config::Configuration config = with_every_kind(config::defaults().configuration);
  config.admission_fair_sharing = {.half_life = std::chrono::minutes{10}, .sampling_interval = std::chrono::minutes{1}};
  const string other = "kueue.x-k8s.io/queue-name: other";
  const string input =
      site(1, "queueingStrategy: StrictFIFO, admissionScope: {admissionMode: UsageBasedAdmissionFairSharing}") +
      kueue("LocalQueue", "name: other", "spec: {clusterQueue: q}") +
      job({.name = "a", .run = 1000, .queued = false, .labels = other}) +
      job({.name = "b", .at = 1000, .run = -1, .gpus = 4}) + job({.name = "c", .at = 1001}) +
      job({.name = "d", .at = 1002, .gpus = 4, .queued = false, .labels = other});
  Notes notes;
  CHECK(simulate(read_text(input, "in"), config, notes).jobs.back().started > std::chrono::seconds{1002});
}

TEST_CASE("a job that never starts has a reason") {
  const std::vector<std::pair<string, string>> rows{
      {job({.name = "a", .pods = 3}), "insufficient quota for a.dev/gpu"},
      {job({.name = "a", .gpus = 9}), "even if it were empty"},
      {job({.name = "a", .spec = "priorityClassName: none"}), "PriorityClass none doesn't exist"},
      {job({.name = "a", .queued = false, .labels = "kueue.x-k8s.io/queue-name: x"}), "LocalQueue x doesn't exist"},
      {job({.name = "a", .pods = 3, .queued = false}), "1 of its 3 pods found no node"},
      {job({.name = "a", .pods = 2'000'000'000, .queued = false}), "no more than 150000"},
      {job({.name = "a", .queued = false, .spec = "nodeName: typo"}), "typo, which does not exist"},
      {member("a", 0), "has 1 of the 2 pods"},
      {job({.name = "a", .gpus = 9, .notes = "berth.dev/claim: false"}), "PodsReady timeout"},
  };
  for (const auto& [work, reason] : rows) {
    const JobOutcome outcome = run(site(2) + work).jobs.at(0);
    CHECK_THAT(outcome.reason, Catch::Contains(reason));
    CHECK(!outcome.started);
  }
}

TEST_CASE("what a cluster would refuse is refused by line and field") {
  const auto flavor = [](const string& spec) { return kueue("ResourceFlavor", "name: f", "spec: {" + spec + "}"); };
  const auto topology = [](const string& levels) {
    return kueue("Topology", "name: t", "spec: {levels: [" + levels + "]}");
  };
  const std::vector<std::pair<string, string>> rows{
      {cluster_queue("8 GPUs"), "spec.resourceGroups[0].flavors[0].resources[0].nominalQuota: \"8 GPUs\" must be"},
      {cluster_queue("-1"), "nominalQuota"},
      {cluster_queue("1, borrowingLimit: 1"), "spec.resourceGroups: a borrowingLimit needs a cohortName"},
      {cluster_queue("1", "queueingStrategy: Strict"), "must be one of StrictFIFO, BestEffortFIFO"},
      {cluster_queue("1", "cohortname: c"), "spec.cohortname: is no known field"},
      {cluster_queue("1", "preemption: {borrowWithinCohort: {policy: LowerPriority}}"), "borrowWithinCohort.policy"},
      {cluster_queue("1", "flavorFungibility: {preference: BorrowingOverPreemption}"), "flavorFungibility.preference"},
      {flavor("topologyName: t"), "nodeLabels"},
      {flavor("tolerations: [{operator: Exists, value: a}]"), "spec.tolerations[0]"},
      {topology("{nodeLabel: kubernetes.io/hostname}, {nodeLabel: rack}"), "can only be the last level"},
      {topology("{nodeLabel: rack}, {nodeLabel: rack}"), "spec.levels"},
      {kueue("Workload", "name: w", "spec: {podSets: [{minCount: 2, template: {}}]}"), "must not exceed count"},
      {kueue("LocalQueue", ""), "metadata.name: is required"},
      {job({.name = "a", .at = -1}), "metadata.annotations[berth.dev/submit-at]"},
      {job({.name = "a", .labels = limit(0)}), "metadata.labels[kueue.x-k8s.io/max-exec-time-seconds]"},
      {job({.name = "a", .spec = "overhead: {cpu: lots}"}), "spec.template.spec.overhead.cpu: must be a quantity"},
      {object("batch/v1", "Job", Work{.name = "a"}.metadata()), "spec"},
      {object("v1", "Node", "name: n", "status: {allocatable: {cpu: []}}"), "status.allocatable.cpu"},
  };
  for (const auto& [text, error] : rows)
    CHECK_THROWS_WITH(run(text), Catch::StartsWith("in:2: ") && Catch::Contains(error));
}

TEST_CASE("a v1beta1 object is refused with the changes that it needs, and no others") {
  const auto [kind, fields, changes] = GENERATE(table<string, string, string>({
      {"ResourceFlavor", "spec: {nodeLabels: {cohort: a}}", ""},
      {"ClusterQueue", "spec: {flavorFungibility: {whenCanBorrow: TryNextFlavor}}", ""},
      {"ClusterQueue", "spec: {cohort: a, flavorFungibility: {whenCanBorrow: Borrow, whenCanPreempt: Preempt}}",
       "; change spec.cohort to spec.cohortName; change whenCanBorrow: Borrow to MayStopSearch; change "
       "whenCanPreempt: Preempt to MayStopSearch"},
      {"ClusterQueue", "spec: {admissionChecks: [a]}", "Strategy: {admissionChecks: [{name: NAME}]}"},
      {"LocalQueue", "status: {flavorUsage: [{name: f}]}", "to status.flavorsUsage"},
      {"Workload", "spec: {priorityClassName: a, priorityClassSource: scheduling.k8s.io/priorityclass}",
       "{group: scheduling.k8s.io, kind: PriorityClass, name: NAME}"},
      {"Workload", "spec: {priorityClassName: a, priorityClassSource: kueue.x-k8s.io/workloadpriorityclass}",
       "{group: kueue.x-k8s.io, kind: WorkloadPriorityClass, name: NAME}"},
      {"Workload", "status: {accumulatedPastExexcutionTimeSeconds: 1}",
       "to status.accumulatedPastExecutionTimeSeconds"},
      {"Workload", "status: {admission: {podSetAssignments: [{}, {topologyAssignment: {domains: [{count: 1}]}}]}}",
       "a new dump with `kubectl get`"},
  }));
  const string advice = "apiVersion: v1beta1 is not supported. Change it to kueue.x-k8s.io/v1beta2";
  CHECK_THROWS_WITH(
      run(object("kueue.x-k8s.io/v1beta1", kind, "name: a", fields)),
      Catch::StartsWith("in:2: " + kind + " a: " + advice) && Catch::EndsWith(changes.empty() ? advice : changes));
  CHECK_NOTHROW(run(site(1) + job({.name = "a"}) + object("kueue.x-k8s.io/v1beta1", "MultiKueueConfig", "name: a")));
}

TEST_CASE("a queue's use and waits add up") {
  const QueueOutcome queue = run(site(2) + job({.name = "a"}) + job({.name = "b", .pods = 2})).queues.at(0);
  CHECK(queue.uses.at(0).peak == 16);
  CHECK(queue.uses.at(0).mean == 12);
  CHECK(queue.totals.waits.value().mean == std::chrono::seconds{50});
  CHECK(queue.totals.waits->longest == std::chrono::seconds{100});
}

TEST_CASE("the table writes times in one way, and shows when a job was stopped for good") {
  const SimulationResult outcome =
      run(site(1) + job({.name = "a", .run = -1, .labels = limit(7500)}) + job({.name = "b"}));
  CHECK_THAT(written(write_table, outcome), Catch::Contains(" 2h5m (evicted) ") && Catch::Contains(" 2h5m\n") &&
                                                Catch::Contains("a mean wait of 1h2m."));
}

Notes notes_on(std::vector<Manifest> manifests) {
  Notes notes;
  simulate(std::move(manifests), config::defaults().configuration, notes);
  return notes;
}

TEST_CASE("what has no effect gets a note") {
  const std::vector<std::pair<string, Notes>> rows{
      {job({.name = "a", .notes = "example.com/rerun-for: 1h"}), {}},
      {job({.name = "a", .run = -1, .notes = "berth.dev/run_for: 1h"}),
       {"in:2: Job a: metadata.annotations[berth.dev/run_for]: has no effect; did you mean berth.dev/run-for?"}},
      {job({.name = "a", .notes = "submitAt: 1h"}),
       {"in:2: Job a: metadata.annotations.submitAt: has no effect; did you mean berth.dev/submit-at?"}},
      {object("v1", "Secret", "name: z") + object("v1", "Secret", "name: a") + job({.name = "a"}),
       {"in:2: skipped 2 objects of kind Secret in v1"}},
  };
  for (const auto& [text, notes] : rows) CHECK(notes_on(read_text(text + site(1), "in")) == notes);
}

TEST_CASE("a folder may hold files that are not manifests") {
  const string folder = std::filesystem::temp_directory_path() / fmt::format("berth-simulator-{}", getpid());
  std::filesystem::create_directory(folder);
  const auto write = [&](const char* name, const string& text) { std::ofstream(folder + name) << text; };
  write("/all.YML", site(1) + job({.name = "a"}));
  write("/kustomization.yaml", "resources: [all.YML]\n");
  write("/patch.json", R"([{"op": "remove", "path": "/spec"}])");
  CHECK(notes_on(read_manifests(std::array{folder})) ==
        Notes{folder + "/kustomization.yaml:1: skipped 2 documents without a kind"});
  CHECK_THROWS_WITH(read_manifests(std::array{folder + "/kustomization.yaml"}), Catch::Contains("kind: is required"));
  write("/job.yaml", "metadata: {name: b}\n");
  CHECK_THROWS_WITH(read_manifests(std::array{folder}), Catch::Contains("job.yaml:1: object b: kind: is required"));
  std::filesystem::remove_all(folder);
}

TEST_CASE("names stay text") {
  const SimulationResult outcome = run(site(1) + job({.name = R"("</script>\e[2J\u009b")"}));
  CHECK_THAT(written(write_table, outcome), Catch::Contains(R"(</script>\x1b[2J\u009b)"));
  CHECK_THAT(written(write_json, outcome), Catch::Contains(R"(</script>\u001b[2J\u009b)"));
  CHECK_THAT(written(write_html, outcome), Catch::Contains(R"("\u003c/script>\u001b[2J\u009b")"));
}

TEST_CASE("every job finishes, on nodes that hold it, whatever the order of the input") {
  const unsigned seed = GENERATE(range(0U, 8U));
  CAPTURE(seed);
  std::mt19937 dice(seed);
  const auto below = [&](unsigned bound) { return static_cast<int>(dice() % bound); };
  std::vector<string> parts{seed % 2 == 0
                                ? site(4, preempts)
                                : site(4, "queueingStrategy: StrictFIFO", "annotations: {berth.dev/backfill: true}")};
  for (int i = 0; i < 40; ++i) {
    parts.push_back(job({.name = fmt::format("j{}", i),
                         .at = 100 * below(20),
                         .run = 1 + below(900),
                         .pods = 1 + below(4),
                         .gpus = 1 + below(8),
                         .labels = limit(900 + (100 * below(2))),
                         .spec = below(5) == 0 ? high : ""}));
  }
  const auto run_shuffled = [&] {
    std::ranges::shuffle(parts, dice);
    return run(std::accumulate(parts.begin(), parts.end(), string()));
  };
  const SimulationResult outcome = run_shuffled();
  CHECK(written(write_json, outcome) == written(write_json, run_shuffled()));

  std::map<Name, std::map<Duration, float>> changes;
  for (const JobOutcome& each : outcome.jobs) {
    // A victim's earlier runs count against its time limit.
    CHECK((each.finished || each.reason.contains("maximum execution time")));
    for (const Run& ran : each.runs) {
      for (const Run::PodOnNode& placed : ran.pods) {
        changes[placed.node][ran.start] += placed.share;
        changes[placed.node][ran.end.value()] -= placed.share;
      }
    }
  }
  for (const auto& [node, steps] : changes) {
    float taken = 0;
    for (const auto& [time, change] : steps) REQUIRE((taken += change) <= 1);
  }
}

}  // namespace
}  // namespace berth::simulator::simulate_test
