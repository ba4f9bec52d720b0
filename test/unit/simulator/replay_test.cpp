// Replays of dumps. Times are seconds after the dumps' own zero.

#include <catch2/catch.hpp>
#include <map>
#include <random>

#include "simulator/report/report.h"
#include "test/unit/simulator/inputs.h"

namespace berth::simulator::replay_test {
namespace {

using namespace inputs;
using std::chrono::seconds;

string date(int second) { return "'" + format_time(*parse_time("2027-01-01T00:00:00Z") + seconds{second}) + "'"; }

string condition(const string& type, int since, const string& status = "True", const string& reason = "Any") {
  return fmt::format("{{type: {}, status: '{}', reason: {}, message: '', lastTransitionTime: {}}},", type, status,
                     reason, date(since));
}

string saved_at(int second) {
  return object("coordination.k8s.io/v1", "Lease", "name: l, uid: l", "spec: {renewTime: " + date(second) + "}");
}

string owned_by(const string& version, const string& kind, const string& name) {
  return fmt::format("ownerReferences: [{{apiVersion: {}, kind: {}, name: {}, uid: {}, controller: true}}]", version,
                     kind, name, name);
}

// A Job's Workload. A negative time is one that has not come.
struct Past {
  string job;
  int created = 0;
  int admitted = -1;
  int finished = -1;
  int pods = 1;
  int gpus = 8;
  string name = "job-" + job;
  string reason = "Succeeded";
  string notes{};
  string spec{};
  string conditions{};
  string status{};
  string pod_spec{};
};

string workload(const Past& past) {
  string conditions = past.conditions;
  string status = past.status;
  if (past.admitted >= 0) {
    conditions += condition("QuotaReserved", past.admitted) + condition("Admitted", past.admitted);
    status = fmt::format(
        "admission: {{clusterQueue: q, podSetAssignments: [{{name: main, count: {}, flavors: {{a.dev/gpu: f}}, "
        "resourceUsage: {{a.dev/gpu: {}}}}}]}}, {}",
        past.pods, past.pods * past.gpus, status);
  }
  if (past.finished >= 0) conditions += condition("Finished", past.finished, "True", past.reason);
  return kueue(
      "Workload",
      fmt::format("name: {0}, uid: {0}, creationTimestamp: {1}, {2}, annotations: {{{3}}}", past.name,
                  date(past.created), owned_by("batch/v1", "Job", past.job), past.notes),
      fmt::format("spec: {{queueName: q, podSets: [{{name: main, count: {}, template: {{{}}}}}], {}}}, "
                  "status: {{conditions: [{}], {}}}",
                  past.pods, Work{.gpus = past.gpus, .spec = past.pod_spec}.pod_spec(), past.spec, conditions, status));
}

string stored_job(const string& name, const string& status = "") {
  return object("batch/v1", "Job",
                fmt::format("name: {0}, uid: {0}, creationTimestamp: {1}, labels: {{kueue.x-k8s.io/queue-name: q}}",
                            name, date(0)),
                Work{}.with_template("parallelism") + ", status: {" + status + "}");
}

string live_pod(const string& name, const string& metadata, int gpus = 8, const string& spec = "") {
  return object("v1", "Pod", fmt::format("name: {0}, uid: {0}, creationTimestamp: {1}, {2}", name, date(0), metadata),
                Work{.gpus = gpus, .spec = "nodeName: n1, " + spec}.pod_spec() + ", status: {phase: Running}");
}

string pod_of(const string& job, int gpus = 8, const string& spec = "") {
  return live_pod(job + "-0",
                  owned_by("batch/v1", "Job", job) + ", annotations: {kueue.x-k8s.io/workload: job-" + job + "}", gpus,
                  spec);
}

SimulationResult replay(const string& dump, std::optional<Duration> since = {},
                        const config::Configuration& config = usual()) {
  Notes notes;
  return simulate(read_text(dump, "in"), config, notes, {.replay = true, .since = since});
}

const string complete = "conditions: [" + condition("Complete", 100) + "]";
const string out_of_time = condition("Evicted", 160, "True", "DeactivatedDueToMaximumExecutionTimeExceeded");
const string first = workload({"a", 0, 0, 100});

string slice(const string& replaces) {
  return "kueue.x-k8s.io/elastic-job: 'true', kueue.x-k8s.io/workload-slice-name: z" +
         (replaces.empty() ? "" : ", kueue.x-k8s.io/workload-slice-replacement-for: default/" + replaces);
}

TEST_CASE("a replay submits each Workload when it was created, and runs it for as long as it ran") {
  struct Row {
    const char* name;
    string dump;
    string want;
  };
  const std::vector<Row> rows{
      {"a wait is simulated, and not copied", workload({"b", 10, 500, 530}), "a 0-100; b 100-130"},
      {"the Job is in the dump too", stored_job("a", complete), "a 0-100"},
      {"the Job has yet to hear of the end", stored_job("a") + pod_of("a"), "a 0-100"},
      {"the Workload has yet to hear of the end", stored_job("b", complete) + workload({"b", 10, 100}) + saved_at(120),
       "a 0-100; b 100-120"},
      {"a name that was used twice",
       workload({.job = "a", .created = 200, .admitted = 200, .finished = 210, .name = "job-a2"}),
       "a 0-100; a 200-210"},
      {"a tie goes to the one that started first", workload({"b", 5, 110, 120}) + workload({"c", 5, 100, 110}),
       "a 0-100; b 110-120; c 100-110"},
      {"only the last attempt counts",
       workload({.job = "b", .admitted = 300, .finished = 310, .status = "accumulatedPastExecutionTimeSeconds: 50"}),
       "a 0-100; b 100-110"},
      {"pods that ended early are wanted again",
       workload({.job = "b", .admitted = 100, .finished = 110, .status = "reclaimablePods: [{name: main, count: 1}]"}),
       "a 0-100; b 100-110"},
      {"one that ran out of time",
       workload({.job = "b", .spec = "active: false, maximumExecutionTimeSeconds: 60", .conditions = out_of_time}),
       "a 0-100; b 100-160"},
      {"one that still runs has no pods until it starts",
       stored_job("b") + workload({"b", 50, 100}) + pod_of("b") + saved_at(130), "a 0-100; b 100-130"},
      {"the same without its Job", workload({"b", 50, 100}) + pod_of("b") + saved_at(130), "a 0-100; b 100-130"},
      {"one that still runs, and says for how long",
       workload({.job = "b", .created = 50, .admitted = 100, .notes = "berth.dev/run-for: 7s"}), "a 0-100; b 100-107"},
      {"one that still waits takes the median",
       workload({"b", 1, 100, 110}) + workload({"c", 2, 110, 130}) + workload({"d", 3}),
       "a 0-100; b 100-110; c 110-130; d 130-150"},
      {"an elastic job's slices are one job",
       workload({.job = "b",
                 .created = 10,
                 .admitted = 100,
                 .finished = 120,
                 .gpus = 4,
                 .name = "z",
                 .reason = "WorkloadSliceReplaced",
                 .notes = slice("")}) +
           workload({.job = "b", .created = 120, .admitted = 100, .finished = 150, .name = "zz", .notes = slice("z")}),
       "a 0-100; b 100-150"},
      {"a new job counts from the start", job({.name = "b", .at = 20, .run = 5}), "a 0-100; b 100-105"},
      {"a DaemonSet's pod stays", live_pod("d", owned_by("apps/v1", "DaemonSet", "d"), 1), "a -"},
      {"an unqueued pod stays", live_pod("p", "", 1), "a -; p 0-"},
      {"a Reservation keeps its date",
       object("berth.dev/v1", "Reservation", "name: r, uid: r",
              "spec: {start: " + date(40) + ", duration: 10s, leadTime: 1s}, status: {conditions: [" +
                  condition("NodesReserved", 50, "False", "Expired") + "]}"),
       "a 0-40! 50-150"},
  };
  for (const Row& row : rows) {
    CAPTURE(row.name);
    CHECK(history(replay(site(1) + first + row.dump)) == row.want);
  }
}

TEST_CASE("a replayed job that asked for the default scheduler gets Berth's, unless it declined") {
  const string dump = site(1) + cluster_queue("16") + first + workload({"b", 10, 10, 120});
  const auto quota_used = [](const string& text) { return replay(text).queues.at(0).uses.at(0).peak; };
  CHECK(quota_used(dump) == 8);
  CHECK(quota_used(dump + object("batch/v1", "Job", "name: b, uid: b, annotations: {berth.dev/claim: 'false'}")) == 16);
}

TEST_CASE("a replay of the last 100 seconds begins with what ran and waited then") {
  const auto [dump, want] = GENERATE(table<string, string>({
      {workload({"b", 100, 100, 200}), ""},
      {workload({"b", 100, 100, 230}) + workload({"c", 150, 230, 240}), "b 0-30; c 30-40"},
      {workload({"c", 90, 100, 230}) + workload({"b", 210, 230, 240}), "c 0-30; b 30-40"},
      {workload({"c", 150, 200, 210}) + workload({"b", 160, 210, 240}), "b 10-40; c 0-10"},
      {stored_job("b") + workload({"b", 100, 100}) + pod_of("b"), "b 0-100"},
      {workload({.job = "b", .admitted = 100, .finished = 290, .spec = "maximumExecutionTimeSeconds: 120"}), "b 0-20!"},
  }));
  CHECK(history(replay(site(1) + first + saved_at(300) + dump, seconds{100})) == want);
}

TEST_CASE("a replay says what it left out, and how far it is from the record") {
  const SimulationResult outcome =
      replay(site(1) + first + workload({"b", 200, 230, 240}) + workload({"c", 240, 240}) + workload({"d", 250}) +
                 workload({"never", 210, -1, 220}) + workload({.job = "off", .spec = "active: false"}) +
                 stored_job("gone", complete) + saved_at(300),
             seconds{100});
  CHECK_THAT(written(write_json, outcome),
             Catch::Contains(R"("replay":{"from":"2027-01-01T00:03:20Z","to":"2027-01-01T00:05:00Z","ended":1,)"
                             R"("running":1,"waiting":1,"leftOut":{"endedEarlier":1,"neverRan":1,"inactive":1,)"
                             R"("withoutWorkload":1},"deviation":{"mean":15,"median":0,"p95":30,"max":30}})") &&
                 Catch::Contains(R"("recorded":{"started":30,"finished":40,"wait":30,"evictions":0})"));
  CHECK_THAT(written(write_table, outcome), Catch::Contains("Left out: 1 finished job whose Workload is not") &&
                                                Catch::Contains("1 Workload that had ended, 1 still running") &&
                                                Catch::Contains("all within 30s."));
  CHECK(outcome.recorded.started == 2);
  CHECK(outcome.recorded.slowdown == 4);
  CHECK_THAT(written(write_html, outcome), !Catch::Contains(R"("recorded":)"));
}

TEST_CASE("a replay needs a finished Workload, and goes back no further than the oldest") {
  CHECK_THROWS_WITH(replay(site(1) + workload({"a", 0, 0}) + job({.name = "b"})),
                    Catch::StartsWith("--replay: ") && Catch::Contains("ttlSecondsAfterFinished"));
  Notes notes;
  const SimulationResult outcome =
      simulate(read_text(site(1) + first, "in"), usual(), notes, {.replay = true, .since = std::chrono::hours{1}});
  CHECK(history(outcome) == "a 0-100");
  CHECK_THAT(notes.at(0), Catch::StartsWith("--since: the finished Workloads go back only 1m40s"));
}

TEST_CASE("several dumps make one history") {
  Notes notes;
  const string dumps = site(1) + first + workload({"b", 10, 100}) + workload({"b", 10, 100, 150});
  CHECK(history(simulate(read_text(dumps, "in"), usual(), notes, {.replay = true})) == "a 0-100; b 100-150");
  CHECK(notes.empty());
}

TEST_CASE("a change to a queue's time limit does not change how long its jobs really ran") {
  const string dump = site(1, "", "annotations: {berth.dev/default-time-limit: 60s}") +
                      workload({.job = "a", .spec = "active: false", .conditions = out_of_time});
  Notes notes;
  const Changes unlimited{.annotations = {QueueAnnotation::parse("default-time-limit-")}};
  const Comparison both = compare(read_text(dump, "in"), usual(), unlimited, notes, {.replay = true});
  CHECK(history(both.as_it_is) == "a 0-60");
  CHECK(history(both.changed) == "a 0-60");
}

TEST_CASE("a replay knows the run times from before its start, and no later ones") {
  const string queue = site(1, "", "annotations: {berth.dev/order: short-first}");
  const string line = workload({"x", 1000, 1000, 1100}) + workload({"slow-2", 1001, 1100, 1700}) +
                      workload({"quick-2", 1002, 1700, 1710});
  const string earlier = workload({"slow-1", 0, 0, 600}) + workload({"quick-1", 0, 600, 610});
  CHECK(history(replay(queue + earlier + line, seconds{710})) == "x 0-100; slow-2 110-710; quick-2 100-110");

  const string learnt = kueue(
      "LocalQueue",
      R"(name: q, annotations: {berth.dev/run-times: '{"rows": [["slow", -1, -1, 600], ["quick", -1, -1, 10]]}'})",
      "spec: {clusterQueue: q}");
  CHECK(history(replay(queue + learnt + line)) == "x 0-100; slow-2 100-700; quick-2 700-710");
  const string live =
      job({.name = "x"}) + job({.name = "slow-2", .at = 1, .run = 600}) + job({.name = "quick-2", .at = 2, .run = 10});
  CHECK(history(run(queue + learnt + live)) == "x 0-100; slow-2 110-710; quick-2 100-110");
}

TEST_CASE("the devices of a replayed job's pods are free until it starts") {
  const auto dra = [](std::string_view kind, const string& name, const string& rest) {
    return object("resource.k8s.io/v1", kind, "name: " + name, rest);
  };
  const string request = "devices: {requests: [{name: r, exactly: {deviceClassName: gpu}}]}";
  const string claims = "resourceClaims: [{name: c, resourceClaimTemplateName: one}]";
  const string dump =
      site(1) + dra("DeviceClass", "gpu", "spec: {extendedResourceName: a.dev/gpu}") +
      dra("ResourceSlice", "s",
          "spec: {driver: d.io, nodeName: n1, pool: {name: p, resourceSliceCount: 1}, devices: [{name: g}]}") +
      dra("ResourceClaimTemplate", "one", "spec: {spec: {" + request + "}}") +
      dra("ResourceClaim", "held, finalizers: [resource.kubernetes.io/delete-protection]",
          "spec: {" + request +
              "}, status: {allocation: {devices: {results: [{request: r, driver: d.io, pool: p, device: g}]}}, "
              "reservedFor: [{resource: pods, name: b-0, uid: b-0}]}") +
      workload({.job = "a", .admitted = 0, .finished = 100, .gpus = 0, .pod_spec = claims}) +
      workload({.job = "b", .created = 10, .admitted = 100, .gpus = 0, .pod_spec = claims}) + pod_of("b", 0) +
      saved_at(130);
  config::Configuration config = usual();
  config.resources.device_class_mappings = {{.resource = "a.dev/gpu", .device_classes = {"gpu"}}};
  CHECK(history(replay(dump, {}, config)) == "a 0-100; b 100-130");
}

TEST_CASE("replaying a simulated history on the same cluster gives the same runs") {
  const unsigned seed = GENERATE(range(0U, 8U));
  CAPTURE(seed);
  std::mt19937 dice(seed);
  const auto below = [&](unsigned bound) { return static_cast<int>(dice() % bound); };
  const std::array sites{site(4), site(4, preempts),
                         site(4, "queueingStrategy: StrictFIFO", "annotations: {berth.dev/backfill: true}"),
                         site(4, "", "annotations: {berth.dev/order: short-first}")};
  const string& cluster = sites[seed % sites.size()];
  std::map<Name, Work> works;
  string jobs;
  for (int i = 0, at = 0; i < 30; ++i, at += 1 + below(200)) {
    const string name = fmt::format("{}-{:02}", i % 2 == 0 ? "train" : "test", i);
    jobs += job(works[name] = {.name = name,
                               .at = at,
                               .run = 1 + below(900),
                               .pods = 1 + below(4),
                               .gpus = 1 + below(8),
                               .labels = limit(90'000),
                               .spec = below(5) == 0 ? high : ""});
  }
  const SimulationResult lived = run(cluster + jobs);

  string dump = cluster;
  const auto whole = [](const Moment& moment) { return static_cast<int>(moment.value() / seconds{1}); };
  for (const JobOutcome& each : lived.jobs) {
    const Work& work = works.at(each.key.name);
    dump += workload({.job = work.name,
                      .created = work.at,
                      .admitted = whole(each.started),
                      .finished = whole(each.finished),
                      .pods = work.pods,
                      .gpus = work.gpus,
                      .spec = fmt::format("priority: {}, maximumExecutionTimeSeconds: 90000", each.priority),
                      .pod_spec = work.spec});
  }
  const SimulationResult replayed = replay(dump);
  CHECK(lived.totals.waits.value().longest > Duration{});
  CHECK(history(replayed) == history(lived));
  CHECK(replayed.replay.value().deviation.value().longest < seconds{1});
}

}  // namespace
}  // namespace berth::simulator::replay_test
