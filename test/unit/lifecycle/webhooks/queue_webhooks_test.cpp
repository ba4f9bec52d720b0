#include "lifecycle/webhooks/queue_webhooks.h"
#include "test/support/scraps.h"

#include <algorithm>
#include <catch2/catch.hpp>

namespace berth::lifecycle::queue_webhooks_test {
namespace {

using Catch::Contains;
using Catch::StartsWith;
using std::string;

// Objects are written with ' for ".
lifecycle::AdmissionResponse judge(std::string_view kind, string object, string old = "",
                                   std::string_view subresource = "") {
  object = test::json(object);
  old = test::json(old);
  JsonParser parser;
  JsonParser old_parser;
  return lifecycle::validate_queue_object({.operation = old.empty() ? lifecycle::AdmissionRequest::Operation::Create
                                                                    : lifecycle::AdmissionRequest::Operation::Update,
                                           .kind = kind,
                                           .subresource = subresource,
                                           .object = parser.parse(object),
                                           .old_object = old.empty() ? Json{} : old_parser.parse(old)});
}

// An empty `problem` stands for a valid object.
struct Row {
  const char* name;
  string object;
  string problem;
  string old{};
};

void expect(std::string_view kind, const Row& row) {
  CAPTURE(row.name);
  const std::vector<string> problems = judge(kind, row.object, row.old).problems;
  CAPTURE(problems);
  REQUIRE(problems.size() == (row.problem.empty() ? 0U : 1U));
  if (!problems.empty()) CHECK_THAT(problems[0], StartsWith(row.problem));
}

string spec(const string& fields) { return "{'spec': {" + fields + "}}"; }
string annotated(const string& key, const string& value) {
  return "{'metadata': {'annotations': {'" + key + "': '" + value + "'}}}";
}

TEST_CASE("a ResourceFlavor has Kubernetes' label syntax and distinct taints") {
  const auto taints = [](const string& second) {
    return spec("'nodeTaints': [{'key': 'a', 'effect': 'NoSchedule'}, " + second + "]");
  };
  const std::vector<Row> rows = {
      {"no spec", "{}", ""},
      {"label key", spec("'nodeLabels': {'@a': 'b'}"), "spec.nodeLabels[@a]: the key must be"},
      {"label value", spec("'nodeLabels': {'a': 'b c'}"), "spec.nodeLabels[a]: \"b c\" must be"},
      {"one key, two effects", taints("{'key': 'a', 'effect': 'NoExecute'}"), ""},
      {"taint twice", taints("{'key': 'a', 'value': 'b', 'effect': 'NoSchedule'}"), "spec.nodeTaints[1]: has the same"},
      {"taint key", taints("{'key': '', 'effect': 'NoSchedule'}"), "spec.nodeTaints[1].key: "},
      {"toleration of all", spec("'tolerations': [{'operator': 'Exists'}]"), ""},
      {"toleration key", spec("'tolerations': [{'key': '-'}]"), "spec.tolerations[0].key: "},
      {"autoscaled", annotated("berth.dev/autoscaled", "true"), ""},
      {"autoscaled syntax", annotated("berth.dev/autoscaled", "yes"), "metadata.annotations[berth.dev/autoscaled]: "},
  };
  expect("ResourceFlavor", GENERATE_REF(from_range(rows)));
}

string group(const string& flavor, const string& resource, const string& quota = "'nominalQuota': 1") {
  return "{'coveredResources': ['" + resource + "'], 'flavors': [{'name': '" + flavor + "', 'resources': [{'name': '" +
         resource + "', " + quota + "}]}]}";
}
string groups(const string& list, const string& more = "") { return spec("'resourceGroups': [" + list + "]" + more); }
string cpu_quota(const string& quota, const string& more = "") { return groups(group("a", "cpu", quota), more); }
const string first_quota = "spec.resourceGroups[0].flavors[0].resources[0].";

TEST_CASE("a ClusterQueue's quotas are consistent") {
  const string in_cohort = ", 'cohortName': 'lab'";
  const std::vector<Row> rows = {
      {"zero", cpu_quota("'nominalQuota': 0"), ""},
      {"beyond 2^63", cpu_quota("'nominalQuota': '9e99'"), ""},
      {"negative", cpu_quota("'nominalQuota': '-1m'"), first_quota + "nominalQuota: \"-1m\" must not be negative"},
      {"negative limit", cpu_quota("'nominalQuota': 1, 'borrowingLimit': -1", in_cohort),
       first_quota + "borrowingLimit: -1 must not"},
      {"limit without cohort", cpu_quota("'nominalQuota': 1, 'lendingLimit': 0"),
       first_quota + "lendingLimit: needs spec.cohortName"},
      {"lends all", cpu_quota("'nominalQuota': 1, 'lendingLimit': '1000m'", in_cohort), ""},
      {"lends more", cpu_quota("'nominalQuota': 1, 'lendingLimit': '1001m'", in_cohort), first_quota + "lendingLimit"},
      {"resource name", groups(group("a", "@cpu")), "spec.resourceGroups[0].coveredResources[0]: "},
      {"resource twice", groups(group("a", "cpu") + "," + group("b", "cpu")),
       "spec.resourceGroups[1].coveredResources[0]: "},
      {"flavor twice", groups(group("a", "cpu") + "," + group("a", "gpu")), "spec.resourceGroups[1].flavors[0].name: "},
      {"order", groups("{'coveredResources': ['cpu'], 'flavors': [{'name': 'a', 'resources': [{'name': 'gpu'}]}]}"),
       first_quota + "name: \"gpu\" must be coveredResources[0]"},
      {"small weight", spec("'fairSharing': {'weight': '2n'}"), ""},
      {"vanishing weight", spec("'fairSharing': {'weight': '1e-10'}"), "spec.fairSharing.weight: "},
      {"selector values", spec("'namespaceSelector': {'matchExpressions': [{'key': 'a', 'operator': 'In'}]}"),
       "spec.namespaceSelector.matchExpressions[0].values: "},
      {"selector operator", spec("'namespaceSelector': {'matchExpressions': [{'key': 'a', 'operator': 'Gt'}]}"),
       "spec.namespaceSelector.matchExpressions[0].operator: "},
      {"check on a foreign flavor",
       groups(group("a", "cpu"), ", 'admissionChecksStrategy': {'admissionChecks': [{'onFlavors': ['a', 'b']}]}"),
       "spec.admissionChecksStrategy.admissionChecks[0].onFlavors[1]: "},
      {"policy added", spec("'concurrentAdmissionPolicy': {'migration': {'mode': 'TryPreferredFlavors'}}"),
       "spec.concurrentAdmissionPolicy: is immutable", "{}"},
      {"old fault untouched", cpu_quota("'nominalQuota': -1", ", 'stopPolicy': 'Hold'"), "",
       cpu_quota("'nominalQuota': -1")},
      {"old fault changed", cpu_quota("'nominalQuota': -2"), first_quota, cpu_quota("'nominalQuota': -1")},
  };
  expect("ClusterQueue", GENERATE_REF(from_range(rows)));
}

TEST_CASE("a ClusterQueue's annotations are well formed") {
  const string min_runtime = "berth.dev/min-runtime";
  const std::vector<Row> rows = {
      {"duration", annotated(min_runtime, "1h30m"), ""},
      {"zero", annotated(min_runtime, "0s"), ""},
      {"no unit", annotated(min_runtime, "10"), "metadata.annotations[berth.dev/min-runtime]: \"10\" must be a"},
      {"empty", annotated(min_runtime, ""), "metadata.annotations[berth.dev/min-runtime]: "},
      {"negative", annotated(min_runtime, "-1s"), "metadata.annotations[berth.dev/min-runtime]: "},
      {"days", annotated("berth.dev/max-wait", "2d"), ""},
      {"no wait", annotated("berth.dev/max-wait", "0s"), "metadata.annotations[berth.dev/max-wait]: "},
      {"a limit without a unit", annotated("berth.dev/max-time-limit", "60"),
       "metadata.annotations[berth.dev/max-time-limit]: "},
      {"an unknown order", annotated("berth.dev/order", "sjf"),
       "metadata.annotations[berth.dev/order]: \"sjf\" must be short-first or fifo"},
      {"movable syntax", annotated("berth.dev/movable", "yes"), "metadata.annotations[berth.dev/movable]: "},
      {"backfill", annotated("berth.dev/backfill", "false"), ""},
      {"backfill syntax", annotated("berth.dev/backfill", "True"), "metadata.annotations[berth.dev/backfill]: "},
  };
  expect("ClusterQueue", GENERATE_REF(from_range(rows)));
}

// Groups whose flavors list no quotas, which only the schema would notice.
string grid(int group_count, int flavors, int resources) {
  string list;
  for (int g = 0; g < group_count; ++g) {
    const auto names = [g](int count, const char* before, const char* after) {
      string joined;
      for (int i = 0; i < count; ++i) joined += (i > 0 ? "," : "") + (before + std::to_string(g * 100 + i)) + after;
      return joined;
    };
    list += string(g > 0 ? "," : "") + "{'coveredResources': [" + names(resources, "'r", "'") + "], 'flavors': [" +
            names(flavors, "{'name': 'f", "'}") + "]}";
  }
  return groups(list);
}

TEST_CASE("a ClusterQueue's size is bounded") {
  const std::vector<Row> rows = {
      {"at every limit", grid(4, 64, 8), ""},
      {"flavors", grid(5, 52, 1), "spec.resourceGroups: has 260 flavors"},
      {"resources", grid(5, 1, 52), "spec.resourceGroups: has 260 resources"},
      {"pairs", grid(1, 27, 19), "spec.resourceGroups[0]: has 513 pairs"},
  };
  expect("ClusterQueue", GENERATE_REF(from_range(rows)));
}

TEST_CASE("a Cohort's limits need a parent, and may exceed its own quota") {
  const string lends = "'nominalQuota': 1, 'lendingLimit': 5";
  expect("Cohort", {"child", cpu_quota(lends, ", 'parentName': 'all'"), ""});
  expect("Cohort", {"root", cpu_quota(lends), first_quota + "lendingLimit: needs spec.parentName"});
}

TEST_CASE("no kind has a negative weight") {
  expect(GENERATE("ClusterQueue", "Cohort", "LocalQueue"),
         {"negative", spec("'fairSharing': {'weight': -1}"), "spec.fairSharing.weight: -1 must not be negative"});
}

string pod_set(const string& container = "", const string& more = "'count': 4") {
  return "{'name': 'main', " + more + ", 'template': {'spec': {'containers': [{" + container + "}]}}}";
}
string asking(const string& amounts) { return pod_set("'resources': {'requests': {" + amounts + "}}"); }
string workload(const string& pod_sets, const string& status = "") {
  return "{'spec': {'podSets': [" + pod_sets + "]}, 'status': {" + status + "}}";
}
string templated(const string& fields) { return workload("{'template': {" + fields + "}}"); }
const string first_template = "spec.podSets[0].template";
const string first_resources = first_template + ".spec.containers[0].resources.";

TEST_CASE("a Workload's templates are checked, since its schema leaves them alone") {
  const string shrinks = pod_set("", "'count': 4, 'minCount': 1");
  const std::vector<Row> rows = {
      {"plain", workload(asking("'cpu': 0.5, 'memory': '1Gi'")), ""},
      {"pods", workload(asking("'pods': 1")), first_resources + "requests[pods]: may not be asked for"},
      {"negative", workload(asking("'cpu': -1")), first_resources + "requests[cpu]: -1 must not be negative"},
      {"no quantity", workload(asking("'cpu': 'lots'")),
       first_resources + "requests[cpu]: \"lots\" must be a quantity"},
      {"misspelt requests", workload(pod_set("'resources': {'request': {}}")), first_resources + "request: unknown"},
      {"negative for the pod", templated("'spec': {'containers': [], 'resources': {'limits': {'cpu': -1}}}"),
       first_template + ".spec.resources.limits[cpu]: "},
      {"spec left out", templated("'containers': []"), first_template + ".containers: unknown field"},
      {"no containers", templated("'spec': {}"), first_template + ".spec.containers: is required"},
      {"wrong type", templated("'spec': {'containers': 'a'}"),
       first_template + ".spec.containers: \"a\" must be a list"},
      {"wrong type deep down", workload(pod_set("'image': 5")), first_template + ": image: "},
      {"label", templated("'metadata': {'labels': {'a': 1}}"), first_template + ".metadata.labels[a]: 1 must be a str"},
      {"capitals in an annotation", templated("'metadata': {'annotations': {'Example.com/a': 'b c'}}"), ""},
      {"annotation", templated("'metadata': {'annotations': {'a b': ''}}"), first_template + ".metadata.annotations"},
      {"two minCounts", workload(shrinks + "," + shrinks), "spec.podSets[1].minCount: "},
      {"slice without size", workload(pod_set("", "'topologyRequest': {'podSetSliceRequiredTopology': 'rack'}")),
       "spec.podSets[0].topologyRequest.podSetSliceSize: "},
  };
  expect("Workload", GENERATE_REF(from_range(rows)));
}

const string reserved = "'conditions': [{'type': 'QuotaReserved', 'status': 'True', 'reason': 'QuotaReserved'}]";
string admission(const string& assignment = "'name': 'main', 'count': 4, 'resourceUsage': {'cpu': 2}") {
  return reserved + ", 'admission': {'clusterQueue': 'team', 'podSetAssignments': [{" + assignment + "}]}";
}
string reclaiming(int count) { return "'reclaimablePods': [{'name': 'main', 'count': " + std::to_string(count) + "}]"; }
string check_in(const string& state, const string& update) {
  return "'admissionChecks': [{'name': 'a', 'state': '" + state + "', 'podSetUpdates': [{" + update + "}]}]";
}
string status(const string& fields) { return workload(pod_set(), fields); }
const string first_assignment = "status.admission.podSetAssignments[0].";

TEST_CASE("a Workload's status agrees with its spec") {
  const std::vector<Row> rows = {
      {"admitted", status(admission()), ""},
      {"no admission", status(reserved), "status.admission: is required"},
      {"a pod set left out", workload(pod_set() + "," + pod_set(), admission()),
       "status.admission.podSetAssignments: must have one entry"},
      {"unknown pod set", status(admission("'name': 'other'")), first_assignment + "name: "},
      {"flavor name", status(admission("'name': 'main', 'flavors': {'cpu': '@'}")), first_assignment + "flavors[cpu]"},
      {"uneven", status(admission("'name': 'main', 'count': 4, 'resourceUsage': {'gpu': 2}")),
       first_assignment + "resourceUsage[gpu]: 2 must divide evenly"},
      {"all reclaimable", status(reclaiming(4)), ""},
      {"too many reclaimable", status(reclaiming(5)), "status.reclaimablePods[0].count: "},
      {"update's label", status(check_in("Ready", "'name': 'main', 'labels': {'a': '@'}")),
       "status.admissionChecks[0].podSetUpdates[0].labels[a]: "},
      {"update's pod set", status(check_in("Ready", "'name': 'other'")),
       "status.admissionChecks[0].podSetUpdates[0].name: "},
      {"reason", status("'conditions': [{'type': 'A', 'reason': 'two words'}]"), "status.conditions[0].reason: "},
  };
  expect("Workload", GENERATE_REF(from_range(rows)));
}

TEST_CASE("what a reservation rests on is frozen") {
  const string holding = status(admission());
  const auto held = [](const string& pod_sets) { return workload(pod_sets, admission()); };
  const auto held_reclaiming = [](int count) { return status(admission() + "," + reclaiming(count)); };
  const string labelled = "'name': 'main', 'labels': {'a': 'b'}";
  const std::vector<Row> rows = {
      {"edit while waiting", workload(asking("'cpu': 2")), "", workload(asking("'cpu': 1"))},
      {"edit", held(asking("'cpu': 2")), first_template + ": is immutable", held(asking("'cpu': 1"))},
      {"a typed client respells", held(asking("'cpu': '500m'")), "", held(asking("'cpu': 0.5"))},
      {"a typed client adds and drops", held(pod_set("'resources': {}")), "", held(pod_set("'tty': false, 'env': []"))},
      {"count falls", held(pod_set("", "'count': 3")), "", holding},
      {"count rises", held(pod_set("", "'count': 5")), "spec.podSets[0].count: may not rise", holding},
      {"pod set added", workload(pod_set() + "," + pod_set()), "spec.podSets: is immutable", holding},
      {"admission set", holding, "", status("")},
      {"admission cleared", status(""), "", held_reclaiming(2)},
      {"admission edited", status(admission("'name': 'main', 'count': 4, 'resourceUsage': {'cpu': 4}")),
       first_assignment + "resourceUsage: is immutable", holding},
      {"topology filled in", status(admission("'name': 'main', 'delayedTopologyRequest': 'Ready'")), "",
       status(admission("'name': 'main'"))},
      {"reclaimable rises", held_reclaiming(3), "", held_reclaiming(2)},
      {"reclaimable falls", held_reclaiming(1), "status.reclaimablePods: the count for main", held_reclaiming(2)},
      {"reclaimable removed", holding, "status.reclaimablePods: ", held_reclaiming(2)},
      {"a StatefulSet regrows", holding, "",
       "{'metadata': {'ownerReferences': [{'kind': 'StatefulSet'}]}, " + held_reclaiming(2).substr(1)},
      {"updates set with Ready", status(check_in("Ready", labelled)), "",
       status(check_in("Pending", "'name': 'main'"))},
      {"updates edited", status(check_in("Ready", labelled)), "status.admissionChecks[0].podSetUpdates: is immutable",
       status(check_in("Ready", "'name': 'main'"))},
  };
  expect("Workload", GENERATE_REF(from_range(rows)));
}

TEST_CASE("a Workload's queue, priority class and time limit are frozen by its progress") {
  const string admitted = "'conditions': [{'type': 'Admitted', 'status': 'True', 'reason': 'Admitted'}]";
  const auto with = [](const string& field, const string& state) {
    return "{'spec': {" + field + ", 'podSets': [" + pod_set() + "]}, 'status': {" + state + "}}";
  };
  const auto of_class = [&](const string& kind, const string& name, const string& state = admission()) {
    return with("'priorityClassRef': {'kind': '" + kind + "', 'name': '" + name + "'}", state);
  };
  const string limit = "'maximumExecutionTimeSeconds': 5";
  const string frozen_class = "spec.priorityClassRef: is immutable";
  const std::vector<Row> rows = {
      {"moved while waiting", with("'queueName': 'b'", ""), "", with("'queueName': 'a'", "")},
      {"moved", with("'queueName': 'b'", admission()), "spec.queueName: is immutable",
       with("'queueName': 'a'", admission())},
      {"class while waiting", of_class("PriorityClass", "b", ""), "", of_class("PriorityClass", "a", "")},
      {"another Workload class", of_class("WorkloadPriorityClass", "b"), "", of_class("WorkloadPriorityClass", "a")},
      {"another pod class", of_class("PriorityClass", "b"), frozen_class, of_class("PriorityClass", "a")},
      {"another kind", of_class("WorkloadPriorityClass", "a"), frozen_class, of_class("PriorityClass", "a")},
      {"class added", of_class("WorkloadPriorityClass", "a"), frozen_class, status(admission())},
      {"class removed", status(admission()), frozen_class, of_class("WorkloadPriorityClass", "a")},
      {"limit before admission", with(limit, admission()), "", status(admission())},
      {"limit", with(limit, admitted), "spec.maximumExecutionTimeSeconds: is immutable", status(admitted)},
  };
  expect("Workload", GENERATE_REF(from_range(rows)));
}

TEST_CASE("admission gates are well named, and can only be removed") {
  const auto gated = [](const string& gates) { return annotated("kueue.x-k8s.io/admission-gated-by", gates); };
  const string path = "metadata.annotations[kueue.x-k8s.io/admission-gated-by]: ";
  const std::vector<Row> rows = {
      {"none", gated(""), ""},
      {"two", gated("example.com/a, example.com/b/c"), ""},
      {"no domain", gated("a"), path + "must be names"},
      {"trailing comma", gated("example.com/a,"), path + "must be names"},
      {"too long", gated("example.com/" + string(52, 'a')), path + "must be names"},
      {"twice", gated("example.com/a,example.com/a"), path + "must not name a gate twice"},
      {"one removed", gated("example.com/b"), "", gated("example.com/a,example.com/b")},
      {"all removed", "{}", "", gated("example.com/a")},
      {"added", gated("example.com/a"), path + "a gate can be added only", "{}"},
  };
  expect("Workload", GENERATE_REF(from_range(rows)));
}

TEST_CASE("what Berth will not act on is let through with a warning") {
  const lifecycle::AdmissionResponse concurrent =
      judge("ClusterQueue", spec("'concurrentAdmissionPolicy': {'migration': {'mode': 'TryPreferredFlavors'}}"));
  CHECK(concurrent.problems.empty());
  REQUIRE(concurrent.warnings.size() == 1);
  CHECK_THAT(concurrent.warnings[0], Contains("spec.concurrentAdmissionPolicy"));

  const string misspelt = workload(pod_set("'resource': {}"));
  CHECK(judge("Workload", misspelt).warnings ==
        std::vector<string>{first_template + ".spec.containers[0].resource: unknown field, which Berth ignores"});
  CHECK(judge("Workload", misspelt, misspelt, "status").warnings.empty());
}

TEST_CASE("a refusal stays short") {
  string labels = "'a': '";
  for (int i = 0; i < 1000; ++i) labels += "é";
  labels += "x'";
  for (int i = 0; i < 29; ++i) labels += ", '@" + std::to_string(i) + "': ''";
  const std::vector<string> problems = judge("ResourceFlavor", spec("'nodeLabels': {" + labels + "}")).problems;
  REQUIRE(problems.size() == 21);
  CHECK(problems.front().size() < 300);
  CHECK_THAT(problems.front(), Contains("é..."));
  CHECK(problems.back() == "and 10 more");
}

}  // namespace
}  // namespace berth::lifecycle::queue_webhooks_test
