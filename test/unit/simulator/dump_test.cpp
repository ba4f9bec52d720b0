#include <catch2/catch.hpp>

#include "test/unit/simulator/inputs.h"

namespace berth::simulator::dump_test {
namespace {

using namespace inputs;

const string began = "'2027-01-01T00:00:00Z'";
const string a_minute_later = "'2027-01-01T00:01:00Z'";

string beating_node() {
  return object("v1", "Node", "name: n1, uid: n1",
                "status: {capacity: {a.dev/gpu: 8}, conditions: [{type: Ready, status: 'True', lastHeartbeatTime: " +
                    a_minute_later + "}]}");
}

string lease() {
  return object("coordination.k8s.io/v1", "Lease", "name: n1, uid: l", "spec: {renewTime: " + a_minute_later + "}");
}

string condition(const string& type, const string& status = "True", const string& reason = "Any") {
  return fmt::format("{{type: {}, status: '{}', reason: {}, message: '', lastTransitionTime: {}}},", type, status,
                     reason, began);
}

string admitted(int run_for, const string& spec = "", const string& conditions = "") {
  return kueue("Workload", Work{.name = "w", .run = run_for}.metadata() + ", uid: w, creationTimestamp: " + began,
               fmt::format("spec: {{queueName: q, podSets: [{{name: main, template: {{{}}}}}], {}}}, status: "
                           "{{conditions: [{}], admission: {{clusterQueue: q, podSetAssignments: [{{name: main, count: "
                           "1, flavors: {{a.dev/gpu: f}}, resourceUsage: {{a.dev/gpu: 8}}}}]}}}}",
                           Work{}.pod_spec(), spec, condition("QuotaReserved") + condition("Admitted") + conditions));
}

string running_pod(bool queued, const string& labels = "") {
  const Work work{.name = "p", .queued = queued, .labels = labels, .spec = "nodeName: n1"};
  return object("v1", "Pod", work.metadata() + ", uid: p, creationTimestamp: " + began,
                work.pod_spec() + ", status: {phase: Running, startTime: " + began + "}");
}

TEST_CASE("work that runs in a dump keeps the time that it has used") {
  struct Row {
    const char* name;
    string input;
    string want;
  };
  const string saved = site(1, preempts) + beating_node();
  const string urgent = job({.name = "x", .at = 5, .spec = high});
  const std::vector<Row> rows{
      {"its run time", saved + admitted(100), "w 0-40"},
      {"by a Lease", site(1) + lease() + admitted(100), "w 0-40"},
      {"nothing shows that time has passed", site(1) + admitted(100), "w 0-100"},
      {"all of it", saved + admitted(10), "w 0-0"},
      {"its time limit", saved + admitted(-1, "maximumExecutionTimeSeconds: 90"), "w 0-30!"},
      {"its minimum run time",
       saved + cluster_queue("8", preempts, "annotations: {berth.dev/min-runtime: 80s}") + admitted(-1) + urgent,
       "w 0-20! 120-; x 20-120"},
      {"until it is evicted", saved + admitted(100) + urgent, "w 0-5! 105-205; x 5-105"},
      {"unless its pods had not started", saved + admitted(100, "", condition("PodsReady", "False", "WaitForStart")),
       "w 0-100"},
      {"an unqueued pod", saved + running_pod(false), "p 0-40"},
      {"a pod whose Workload is not in the dump", saved + running_pod(true, limit(90)), "p 0-30!"},
  };
  for (const Row& row : rows) {
    CAPTURE(row.name);
    CHECK(history(run(row.input)) == row.want);
  }
}

}  // namespace
}  // namespace berth::simulator::dump_test
