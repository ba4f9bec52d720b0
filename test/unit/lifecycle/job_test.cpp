#include <fmt/core.h>

#include <catch2/catch.hpp>

#include "api/keys.h"
#include "lifecycle/webhooks/job_webhooks.h"
#include "test/unit/lifecycle/world.h"

namespace berth::test {
namespace {

namespace label = api::label;
namespace job_action = lifecycle::job_action;
using Catch::Contains;
using std::string;

struct Change {
  const char* name;
  Edit edit;
  // The writes that follow, in order.
  string actions{};
};

void expect(World& world, const Change& change) {
  CAPTURE(change.name);
  world.actions.clear();
  change.edit(world);
  world.settle_with_pods();
  CHECK(world.actions == change.actions);
}

void name_class(World& world, const string& name) {
  world.put<api::WorkloadPriorityClass>(name, "'value': " + std::to_string(name.size()));
  world.job.meta.labels[label::priority_class] = name;
}

// Leaves a Workload that fits the Job and has no owner.
void prebuild(World& world) {
  world.settle();
  world.workload.value().meta = {.key = {"ml", "ready-made"}};
  world.job.prebuilt_workload = "ready-made";
}

void leave_queue(World& world) { world.job.meta.labels.erase(label::queue_name); }

TEST_CASE("a new Job gets a Workload if it is queued") {
  World world;
  expect(world,
         GENERATE(values<Change>({
             {"labelled", [](World&) {}, "Create"},
             {"it slipped past the webhook", [](World& w) { w.job.suspended = false; }, "Suspend Restore Create"},
             {"unlabelled", leave_queue, ""},
             {"unlabelled, and all Jobs are managed",
              [](World& w) {
                leave_queue(w);
                w.config.manage_jobs_without_queue_name = true;
              },
              "Create"},
             {"unlabelled and running, with a copied mark of stopping",
              [](World& w) {
                leave_queue(w);
                w.job.suspended = false;
                w.job.stopping = true;
              },
              ""},

             {"already ended", [](World& w) { w.job.ending = {"Succeeded", ""}; }, ""},
         })));
}

TEST_CASE("a Job that waits for another object names it") {
  const Change row = GENERATE(values<Change>({
      {"WorkloadPriorityClass urgent", [](World& w) { w.job.meta.labels[label::priority_class] = "urgent"; }},
      {"PriorityClass high", [](World& w) { w.job.pod_template.priority_class = "high"; }},
      {"Workload ready-made", [](World& w) { w.job.prebuilt_workload = "ready-made"; }},
      {"belongs to Job rival",
       [](World& w) {
         prebuild(w);
         w.workload.value().meta.controller = {"batch/v1", "Job", "rival", "u2"};
       }},
  }));
  World world;
  row.edit(world);
  CHECK_THAT(std::get<job_action::Wait>(world.next_action()).why, Contains(row.name));
}

TEST_CASE("a waiting Job's edits reach its Workload in place") {
  World world;
  world.settle();
  expect(world, GENERATE(values<Change>({
                    {"parallelism", [](World& w) { w.job.parallelism = 2; }, "Reshape"},
                    {"parallelism beyond the completions", [](World& w) { w.job.parallelism = 9; }, ""},
                    {"least parallelism", [](World& w) { w.job.min_parallelism = 2; }, "Reshape"},
                    {"node selector", [](World& w) { w.job.pod_template.info.node_selector["a"] = "b"; }, "Reshape"},
                    {"time limit", [](World& w) { w.job.meta.labels[label::max_exec_time] = "60"; }, "Reshape"},
                    {"queue", [](World& w) { w.job.meta.labels[label::queue_name] = "other"; }, "Relabel"},
                    {"priority class", [](World& w) { name_class(w, "high"); }, "Relabel"},
                    {"no queue", leave_queue, "Delete"},
                    {"resumed by hand", [](World& w) { w.job.suspended = false; }, "Suspend Restore"},
                })));
}

TEST_CASE("a running Job stops when its admission no longer stands for it") {
  const string stop = "Suspend ClearStartTime Restore";
  World world;
  name_class(world, "low");
  world.run();
  expect(world, GENERATE_COPY(values<Change>({
                    {"evicted", [](World& w) { w.evict("Preempted"); }, stop},
                    {"deactivated", [](World& w) { w.workload.value().active = false; }, stop},
                    {"admission cleared", [](World& w) { w.workload.value().status.admission.reset(); }, stop},
                    {"Workload deleted", [](World& w) { w.delete_workload(); }, stop + " Create"},
                    {"Workload gone at once", [](World& w) { w.workload.reset(); }, stop + " Create"},
                    {"resized", [](World& w) { w.job.parallelism = 2; }, stop + " Delete Create"},
                    {"suspended and moved in one edit",
                     [](World& w) {
                       w.job.suspended = true;
                       w.job.meta.labels[label::queue_name] = "other";
                     },
                     "ClearStartTime Restore Delete Create"},
                    {"suspended by hand", [](World& w) { w.job.suspended = true; }, "Start"},
                    {"another priority class", [](World& w) { name_class(w, "high"); }, "Relabel"},
                })));
}

TEST_CASE("a start adds the admission to the Job, and a stop takes it out") {
  World world;
  world.job.min_parallelism = 2;
  const api::PodSetInfo original = world.job.pod_template.info;
  const api::PodSetInfo& pod = world.job.pod_template.info;
  world.run(3);
  CHECK(world.job.parallelism == 3);
  CHECK(pod.node_selector == api::Labels{{"pool", "spot"}});
  CHECK(pod.labels ==
        api::Labels{{label::pod_set, "main"}, {label::local_queue, "team"}, {label::cluster_queue, "shared"}});
  CHECK(pod.annotations.get(api::annotation::workload) == world.workload.value().meta.key.name);

  world.evict("Preempted");
  world.settle_with_pods();
  CHECK(world.job.parallelism == 4);
  CHECK(pod == original);
}

TEST_CASE("a Job that is resumed by hand as it is admitted runs on only if it is already on the right nodes") {
  World world;
  world.settle();
  world.admit();
  world.step_workload();
  world.job.suspended = false;
  expect(world,
         GENERATE(values<Change>({
             {"no node selector", [](World&) {}, "Suspend Restore Start"},
             {"the flavor's selector", [](World& w) { w.job.pod_template.info.node_selector["pool"] = "spot"; }, ""},
         })));
}

TEST_CASE("a Job does not start on pods that were made before its admission") {
  World world;
  world.settle();
  world.admit();
  world.step_workload();
  world.job.active = 1;
  CHECK_THAT(std::get<job_action::Wait>(world.next_action()).why, Contains("earlier pods"));
  world.job.active = 0;
  CHECK(std::holds_alternative<job_action::Start>(world.next_action()));
}

TEST_CASE("another controller's assignment goes with the pod set whatever its name") {
  World world;
  world.settle();
  world.admit();
  world.step_workload();
  world.workload.value().status.admission.value().pod_sets.at(0).name = "workers";
  CHECK(std::holds_alternative<job_action::Start>(world.next_action()));
}

TEST_CASE("a Job that cannot follow its Workload ends it, and stays suspended") {
  const Change row = GENERATE(values<Change>({
      {"True/FailedToStart", [](World& w) { w.job.pod_template.info.node_selector["pool"] = "reserved"; }},
      {"True/OutOfSync",
       [](World& w) {
         prebuild(w);
         w.job.parallelism = 2;
       }},
  }));
  World world;
  row.edit(world);
  world.run();
  CHECK(world.condition("Finished") == row.name);
  CHECK(world.job.suspended);
  CHECK(world.charged() == 0);
}

TEST_CASE("a prebuilt Workload is adopted, and its admission starts the Job") {
  World world;
  prebuild(world);
  expect(world, {"admitted", [](World& w) { w.run(); }, "Adopt Start"});
}

TEST_CASE("quota goes back once fewer completions are left than pods") {
  const auto [completions, done, gate, charged] = GENERATE(table<int, int, bool, int>({
      {6, 2, true, 4},
      {6, 3, true, 3},
      {4, 3, true, 1},
      {4, 3, false, 4},
  }));
  World world;
  world.job.completions = completions;
  world.config.features.reclaimable_pods = gate;
  world.run();
  world.job.done = done;
  world.settle_with_pods();
  CHECK(world.charged() == charged);
}

TEST_CASE("a requeued Job that shrinks is not let off the pods that its old size gave back") {
  World world;
  world.run();
  world.job.done = 2;
  world.settle_with_pods();
  world.evict("Preempted");
  world.settle_with_pods();
  world.job.parallelism = 3;
  world.step_job();
  world.admit();
  world.settle_with_pods();
  world.run();
  CHECK(world.job.active == 2);
  CHECK(world.charged() == 2);
}

TEST_CASE("a child runs only under its ancestor's admission") {
  const auto [child, admitted, stopped] = GENERATE(table<api::Job, bool, bool>({
      {api::Job{}, false, true},
      {api::Job{}, true, false},
      {api::Job{.suspended = true}, false, false},
      {api::Job{.ending = api::Ending{}}, false, false},
  }));
  CHECK(std::holds_alternative<job_action::SuspendChild>(lifecycle::next_action_of_child(child, admitted)) == stopped);
}

// The webhooks.

struct Manifest {
  string labels = "'kueue.x-k8s.io/queue-name': 'team'";
  string annotations;
  string spec = "'parallelism': 4, 'completions': 4";
  bool suspended = false;
  string pod;
  string pod_annotations;

  string text() const {
    return json("{'apiVersion': 'batch/v1', 'metadata': {'labels': {" + labels + "}, 'annotations': {" + annotations +
                "}}, 'spec': {" + spec + ", 'suspend': " + (suspended ? "true" : "false") +
                ", 'template': {'metadata': {'annotations': {" + pod_annotations + "}}, 'spec': {" + pod + "}}}}");
  }
};

using Setting = lifecycle::WebhookContext;
const Setting managed{.ns = {.managed = true}};
const Setting with_default_queue{.ns = {.managed = true, .has_default_queue = true}};

template <typename Webhook>
lifecycle::AdmissionResponse ask(Webhook webhook, const Setting& setting, const Manifest& job,
                                 const std::optional<Manifest>& old = {}) {
  using Operation = lifecycle::AdmissionRequest::Operation;
  JsonParser parser;
  JsonParser old_parser;
  return webhook({.operation = old ? Operation::Update : Operation::Create,
                  .kind = "Job",
                  .object = parser.parse(job.text()),
                  .old_object = old ? old_parser.parse(old->text()) : Json{}},
                 setting, {});
}

string kueue(const string& key, const string& value) { return "'kueue.x-k8s.io/" + key + "': '" + value + "'"; }
string queued(const string& key, const string& value) { return Manifest{}.labels + ", " + kueue(key, value); }

TEST_CASE("the webhook labels, suspends and claims a new Job") {
  struct Row {
    const char* name;
    Setting setting;
    Manifest job;
    string changes;
  };
  const Row row = GENERATE_COPY(values<Row>({
      {"queued", managed, {}, "suspend schedulerName "},
      {"unmanaged namespace", {}, {}, ""},
      {"unlabelled", managed, {.labels = ""}, ""},
      {"default queue", with_default_queue, {.labels = ""}, "queue-name suspend schedulerName "},
      {"made by a job", {.ns = with_default_queue.ns, .belongs_to_job = true}, {.labels = ""}, ""},
      {"labelled, and made by an unqueued job",
       {.ns = managed.ns, .belongs_to_job = true},
       {},
       "suspend schedulerName "},
      {"labelled, and made by a queued job", {managed.ns, true, true}, {}, ""},
      {"another scheduler", managed, {.pod = "'schedulerName': 'volcano'"}, "suspend "},
      {"device claims", managed, {.pod = "'resourceClaims': [{'name': 'gpu'}]"}, "suspend "},
      {"opted out", managed, {.annotations = "'berth.dev/claim': 'false'"}, "suspend "},
  }));
  CAPTURE(row.name);
  const string patch = ask(lifecycle::mutate_job, row.setting, row.job).patch;
  string changes;
  for (const string field : {"queue-name", "suspend", "schedulerName"})
    changes += patch.contains(field) ? field + " " : "";
  CHECK(changes == row.changes);
}

TEST_CASE("the webhook refuses a Job by naming the field") {
  struct Row {
    const char* name;
    Manifest job;
    // Empty if the Job is let through.
    string field;
    std::optional<Manifest> old{};
  };
  const Manifest running;
  const Manifest waiting{.suspended = true};
  const string least = kueue("job-min-parallelism", "2");
  const string equal = "job-completions-equal-parallelism";
  const string indexed = "'parallelism': 4, 'completions': 4, 'completionMode': 'Indexed'";
  const string fewer = "'parallelism': 3, 'completions': 4";
  const string moved = kueue("queue-name", "other");
  const string rack = kueue("podset-required-topology", "example.com/rack");
  const string bad_flag = kueue("podset-unconstrained-topology", "maybe");
  const string slices = kueue("podset-slice-required-topology", "rack") + ", ";
  const auto layers = [](int outer, const string& level, int inner) {
    return kueue("podset-slice-required-topology-constraints",
                 fmt::format(R"([{{\"topology\": \"a\", \"size\": {}}}, {{\"topology\": \"{}\", \"size\": {}}}])",
                             outer, level, inner));
  };
  const Row row = GENERATE_COPY(values<Row>({
      {"plain", {}, ""},
      {"queue name", {.labels = kueue("queue-name", "Team_A")}, "queue-name"},
      {"time limit of zero", {.labels = queued("max-exec-time-seconds", "0")}, "max-exec-time-seconds"},
      {"time limit with a unit", {.labels = queued("max-exec-time-seconds", "5m")}, "max-exec-time-seconds"},
      {"least parallelism", {.annotations = least}, ""},
      {"least is all", {.annotations = kueue("job-min-parallelism", "4")}, "job-min-parallelism"},
      {"equal completions, in Go's spelling", {.annotations = kueue(equal, "True"), .spec = indexed}, ""},
      {"equal completions, not indexed", {.annotations = kueue(equal, "1")}, equal},
      {"equal completions, no boolean", {.annotations = kueue(equal, "yes"), .spec = indexed}, equal},
      {"claim", {.annotations = "'berth.dev/claim': 'no'"}, "berth.dev/claim"},
      {"moved while waiting", {.labels = moved, .suspended = true}, "", waiting},
      {"moved and suspended", {.labels = moved, .suspended = true}, "", running},
      {"moved and resumed", {.labels = moved}, "queue-name", waiting},
      {"moved while running", {.labels = moved}, "queue-name", running},
      {"leaves a default queue", {.labels = "", .suspended = true}, "queue-name", waiting},
      {"class added while running", {.labels = queued("priority-class", "a")}, "priority-class", running},
      {"class changed",
       {.labels = queued("priority-class", "a")},
       "",
       Manifest{.labels = queued("priority-class", "b")}},
      {"class removed", waiting, "priority-class", Manifest{.labels = queued("priority-class", "b")}},
      {"limited and suspended",
       {.labels = queued("max-exec-time-seconds", "9"), .suspended = true},
       "max-exec",
       running},
      {"resized while running", {.spec = fewer}, "", running},
      {"resized, perhaps admitted in part",
       {.annotations = least, .spec = fewer},
       "spec.parallelism",
       Manifest{.annotations = least}},
      {"resumed in part", {.annotations = least, .spec = fewer}, "", Manifest{.annotations = least, .suspended = true}},
      {"a level", {.pod_annotations = rack}, ""},
      {"two levels",
       {.pod_annotations = rack + ", " + kueue("podset-preferred-topology", "zone")},
       "spec.template.metadata.annotations[kueue.x-k8s.io/podset-preferred-topology]"},
      {"a level that is no label", {.pod_annotations = kueue("podset-required-topology", "a b")}, "required-topology"},
      {"a bad level that it had",
       {.spec = fewer, .pod_annotations = bad_flag},
       "",
       Manifest{.pod_annotations = bad_flag}},
      {"unconstrained, no boolean", {.pod_annotations = bad_flag}, "unconstrained-topology"},
      {"slices", {.pod_annotations = slices + kueue("podset-slice-size", "2")}, ""},
      {"slices larger than the Job", {.pod_annotations = slices + kueue("podset-slice-size", "5")}, "slice-size"},
      {"slices of no size", {.pod_annotations = slices + rack}, "slice-size"},
      {"layers", {.pod_annotations = layers(4, "b", 2)}, ""},
      {"layers that do not divide", {.pod_annotations = layers(4, "b", 3)}, "must divide"},
      {"one layer twice", {.pod_annotations = layers(4, "a", 2)}, "twice"},
      {"a group of one pod set", {.pod_annotations = rack + ", " + kueue("podset-group-name", "g")}, "exactly 2"},
      {"gate added", {.annotations = kueue("admission-gated-by", "a.io/b"), .suspended = true}, "gated-by", waiting},
  }));
  CAPTURE(row.name);
  const std::vector<string> problems = ask(lifecycle::validate_job, with_default_queue, row.job, row.old).problems;
  CAPTURE(problems);
  REQUIRE(problems.size() == (row.field.empty() ? 0U : 1U));
  if (!problems.empty()) CHECK_THAT(problems[0], Contains(row.field));
}

TEST_CASE("a queue label in an unmanaged namespace gets a warning") {
  const lifecycle::AdmissionResponse verdict = ask(lifecycle::validate_job, {}, {});
  CHECK(verdict.problems.empty());
  CHECK_THAT(verdict.warnings.at(0), Contains("managedJobsNamespaceSelector"));
}

}  // namespace
}  // namespace berth::test
