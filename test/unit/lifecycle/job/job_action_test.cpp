#include <fmt/core.h>

#include <catch2/catch.hpp>

#include "api/keys.h"
#include "api/kinds/job_kind.h"
#include "test/unit/lifecycle/job_fixture.h"

namespace berth::test::job_action_test {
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

void expect(JobFixture& world, const Change& change) {
  CAPTURE(change.name);
  world.actions.clear();
  change.edit(world);
  world.settle_with_pods();
  CHECK(world.actions == change.actions);
}

void name_class(JobFixture& world, const string& name) {
  world.put_named<api::WorkloadPriorityClass>(name, "'value': " + std::to_string(name.size()));
  world.job.meta.labels[label::priority_class] = name;
}

// Leaves a Workload that fits the Job and has no owner.
void prebuild(JobFixture& world) {
  world.settle();
  world.workload.value().meta = {.key = {"ml", "ready-made"}};
  world.job.prebuilt_workload = "ready-made";
}

void leave_queue(JobFixture& world) { world.job.meta.labels.erase(label::queue_name); }

TEST_CASE("a new Job gets a Workload if it is queued") {
  JobFixture world;
  expect(world,
         GENERATE(values<Change>({
             {"labelled", [](JobFixture&) {}, "Create"},
             {"it slipped past the webhook", [](JobFixture& w) { w.job.suspended = false; }, "Suspend Restore Create"},
             {"unlabelled", leave_queue, ""},
             {"unlabelled, and all Jobs are managed",
              [](JobFixture& w) {
                leave_queue(w);
                w.config.manage_jobs_without_queue_name = true;
              },
              "Create"},
             {"unlabelled and running, with a copied mark of stopping",
              [](JobFixture& w) {
                leave_queue(w);
                w.job.suspended = false;
                w.job.stopping = true;
              },
              ""},

             {"already ended", [](JobFixture& w) { w.job.ending = {"Succeeded", ""}; }, ""},
         })));
}

TEST_CASE("a Job that waits for another object names it") {
  const Change row = GENERATE(values<Change>({
      {"WorkloadPriorityClass urgent", [](JobFixture& w) { w.job.meta.labels[label::priority_class] = "urgent"; }},
      {"PriorityClass high", [](JobFixture& w) { w.job.pod_template.priority_class = "high"; }},
      {"Workload ready-made", [](JobFixture& w) { w.job.prebuilt_workload = "ready-made"; }},
      {"belongs to Job rival",
       [](JobFixture& w) {
         prebuild(w);
         w.workload.value().meta.controller = {"batch/v1", "Job", "rival", "u2"};
       }},
  }));
  JobFixture world;
  row.edit(world);
  CHECK_THAT(std::get<job_action::Wait>(world.next_action()).why, Contains(row.name));
}

TEST_CASE("a waiting Job's edits reach its Workload in place") {
  JobFixture world;
  world.settle();
  expect(world,
         GENERATE(values<Change>({
             {"parallelism", [](JobFixture& w) { w.job.parallelism = 2; }, "Reshape"},
             {"parallelism beyond the completions", [](JobFixture& w) { w.job.parallelism = 9; }, ""},
             {"least parallelism", [](JobFixture& w) { w.job.min_parallelism = 2; }, "Reshape"},
             {"node selector", [](JobFixture& w) { w.job.pod_template.info.node_selector["a"] = "b"; }, "Reshape"},
             {"time limit", [](JobFixture& w) { w.job.meta.labels[label::max_exec_time] = "60"; }, "Reshape"},
             {"queue", [](JobFixture& w) { w.job.meta.labels[label::queue_name] = "other"; }, "Relabel"},
             {"priority class", [](JobFixture& w) { name_class(w, "high"); }, "Relabel"},
             {"deadline", [](JobFixture& w) { w.job.terms.deadline_seconds = 60; }, "Relabel"},
             {"no queue", leave_queue, "Delete"},
             {"resumed by hand", [](JobFixture& w) { w.job.suspended = false; }, "Suspend Restore"},
         })));
}

TEST_CASE("a running Job stops when its admission no longer stands for it") {
  const string stop = "Suspend ClearStartTime Restore";
  JobFixture world;
  name_class(world, "low");
  world.run();
  expect(world, GENERATE_COPY(values<Change>({
                    {"evicted", [](JobFixture& w) { w.evict("Preempted"); }, stop},
                    {"deactivated", [](JobFixture& w) { w.workload.value().active = false; }, stop},
                    {"admission cleared", [](JobFixture& w) { w.workload.value().status.admission.reset(); }, stop},
                    {"Workload deleted", [](JobFixture& w) { w.delete_workload(); }, stop + " Create"},
                    {"Workload gone at once", [](JobFixture& w) { w.workload.reset(); }, stop + " Create"},
                    {"resized", [](JobFixture& w) { w.job.parallelism = 2; }, stop + " Delete Create"},
                    {"suspended and moved in one edit",
                     [](JobFixture& w) {
                       w.job.suspended = true;
                       w.job.meta.labels[label::queue_name] = "other";
                     },
                     "ClearStartTime Restore Delete Create"},
                    {"suspended by hand", [](JobFixture& w) { w.job.suspended = true; }, "Start"},
                    {"another priority class", [](JobFixture& w) { name_class(w, "high"); }, "Relabel"},
                })));
}

TEST_CASE("a start adds the admission to the Job, and a stop takes it out") {
  JobFixture world;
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
  JobFixture world;
  world.settle();
  world.admit();
  world.step_workload();
  world.job.suspended = false;
  expect(
      world,
      GENERATE(values<Change>({
          {"no node selector", [](JobFixture&) {}, "Suspend Restore Start"},
          {"the flavor's selector", [](JobFixture& w) { w.job.pod_template.info.node_selector["pool"] = "spot"; }, ""},
      })));
}

TEST_CASE("a Job does not start on pods that were made before its admission") {
  JobFixture world;
  world.settle();
  world.admit();
  world.step_workload();
  world.job.active = 1;
  CHECK_THAT(std::get<job_action::Wait>(world.next_action()).why, Contains("earlier pods"));
  world.job.active = 0;
  CHECK(std::holds_alternative<job_action::Start>(world.next_action()));
}

TEST_CASE("another controller's assignment goes with the pod set whatever its name") {
  JobFixture world;
  world.settle();
  world.admit();
  world.step_workload();
  world.workload.value().status.admission.value().pod_sets.at(0).name = "workers";
  CHECK(std::holds_alternative<job_action::Start>(world.next_action()));
}

TEST_CASE("a Job that cannot follow its Workload ends it, and stays suspended") {
  const Change row = GENERATE(values<Change>({
      {"True/FailedToStart", [](JobFixture& w) { w.job.pod_template.info.node_selector["pool"] = "reserved"; }},
      {"True/OutOfSync",
       [](JobFixture& w) {
         prebuild(w);
         w.job.parallelism = 2;
       }},
  }));
  JobFixture world;
  row.edit(world);
  world.run();
  CHECK(world.condition("Finished") == row.name);
  CHECK(world.job.suspended);
  CHECK(world.charged() == 0);
}

TEST_CASE("a prebuilt Workload is adopted, and its admission starts the Job") {
  JobFixture world;
  prebuild(world);
  expect(world, {"admitted", [](JobFixture& w) { w.run(); }, "Adopt Start"});
}

TEST_CASE("quota goes back once fewer completions are left than pods") {
  const auto [completions, done, gate, charged] = GENERATE(table<int, int, bool, int>({
      {6, 2, true, 4},
      {6, 3, true, 3},
      {4, 3, true, 1},
      {4, 3, false, 4},
  }));
  JobFixture world;
  world.job.completions = completions;
  world.config.features.reclaimable_pods = gate;
  world.run();
  world.job.done = done;
  world.settle_with_pods();
  CHECK(world.charged() == charged);
}

TEST_CASE("a requeued Job that shrinks is not let off the pods that its old size gave back") {
  JobFixture world;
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

TEST_CASE("a child whose maker leaves it alone follows that parent") {
  struct Row {
    const char* name;
    api::Job child;
    api::Job parent;
    lifecycle::JobAction wanted;
  };
  const api::JobKind plain;
  const api::JobKind mpi{.early_pod_set = "launcher"};
  const api::PodSetInfo admitted{.node_selector = {{"pool", "spot"}}};
  const auto parent = [&](bool suspended, bool leaves_children) {
    return api::Job{.kind = &plain,
                    .pod_sets = {{.name = "head", .pod_template = {.info = admitted}}},
                    .suspended = suspended,
                    .leaves_children = leaves_children};
  };
  const api::Job stopped{.pod_sets = {{.name = "head"}}, .suspended = true};
  for (const Row& row : std::vector<Row>{
           {"the operator will stop it", {}, parent(true, false), job_action::Nothing{}},
           {"the operator will not", {}, parent(true, true), job_action::SuspendChild{}},
           {"the operator will resume it", stopped, parent(false, false), job_action::Nothing{}},
           {"nobody else will", stopped, parent(false, true), job_action::Start{}},
           {"it is still stopping",
            {.pod_sets = stopped.pod_sets, .suspended = true, .active = true},
            parent(false, true),
            job_action::Nothing{}},
           {"the parent lacks its pod set",
            {.pod_sets = {{.name = "main"}}, .suspended = true},
            parent(false, true),
            job_action::Nothing{}},
           {"a launcher that has run",
            {.suspended = true, .has_start_time = true},
            {.kind = &mpi},
            job_action::ClearStartTime{}},
       }) {
    CAPTURE(row.name);
    const lifecycle::JobAction action = lifecycle::next_action_of_child(row.child, true, &row.parent);
    CHECK(action.index() == row.wanted.index());
    if (const auto* start = std::get_if<job_action::Start>(&action)) CHECK(start->pods == std::vector{admitted});
  }
}

TEST_CASE(
    "a new job that names no WorkloadPriorityClass gets the one called default, and a running job is left alone") {
  const bool runs_already = GENERATE(false, true);
  JobFixture world;
  if (runs_already) world.run();
  world.put_named<api::WorkloadPriorityClass>("default", "'value': 7");
  world.settle_with_pods();
  CHECK(world.workload.value().priority == (runs_already ? 0 : 7));
  CHECK(world.job.suspended != runs_already);
}

}  // namespace
}  // namespace berth::test::job_action_test
