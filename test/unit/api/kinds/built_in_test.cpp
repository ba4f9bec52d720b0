#include <fmt/core.h>

#include <catch2/catch.hpp>

#include "config/load.h"
#include "test/support/job_objects.h"

namespace berth::test::built_in_test {
namespace {

using Catch::Contains;
using std::string;

const string head = "'headGroupSpec': {'template': POD}";
const string ray = head +
                   ", 'workerGroupSpecs': [{'groupName': 'Big', 'replicas': 2, 'numOfHosts': 3, 'template': POD},"
                   " {'groupName': 'least', 'replicas': 0, 'minReplicas': 2, 'numOfHosts': 0, 'template': POD}]";
const string ray_job = "'shutdownAfterJobFinishes': true, 'rayClusterSpec': {" + head + "}";
const string job_set =
    "'replicatedJobs': [{'name': 'a', 'replicas': 3, 'template': {'spec': {'parallelism': 4, 'completions': 2, "
    "'template': POD}}},"
    " {'name': 'b', 'template': {'spec': {'template': POD}}}]";
const string roles = "ReplicaSpecs': {'Worker': {'replicas': 3, 'template': POD}, 'Master': {'template': POD}}";

// Such as `driver=1 worker=4/2`, where 2 pods of the 4 remain.
string pod_sets_of(const api::Job& job) {
  string text = job.problem.string();
  for (const api::JobPodSet& pods : job.pod_sets) {
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", pods.name.str(), pods.count);
    if (pods.remaining) text += fmt::format("/{}", *pods.remaining);
  }
  return text;
}

struct Row {
  string kind;
  string spec;
  string wanted;
  string status{};

  api::Job job() const { return decoded(kind_named(kind), object(kind_named(kind), spec, status)); }
};

TEST_CASE("each built-in kind has its pod sets") {
  const Row row = GENERATE(values<Row>({
      {"Job", "'parallelism': 4, 'completions': 3, 'template': POD", "main=3"},
      {"Job", "'parallelism': 4, 'template': POD", "main=4/3", "'succeeded': 1"},
      {"Job", "'parallelism': 4, 'completions': 9, 'completionMode': 'Indexed', 'template': POD", "main=4/4",
       "'completedIndexes': '0,2-4', 'failedIndexes': '1'"},
      {"JobSet", job_set, "a=6 b=1"},
      {"JobSet", job_set, "a=6/2 b=1/0",
       "'replicatedJobsStatus': [{'name': 'b', 'succeeded': 5}, {'name': 'a', 'succeeded': 2}]"},
      {"PyTorchJob", "'pytorch" + roles, "master=1 worker=3"},
      {"PyTorchJob",
       "'pytorchReplicaSpecs': {'Worker': {'template': POD}, 'master': {'template': POD}, 'Aide': {'template': POD}}",
       "master=1 worker=1 aide=1"},
      {"XGBoostJob", "'xgb" + roles, "master=1 worker=3"},
      {"PaddleJob", "'paddle" + roles, "master=1 worker=3"},
      {"TFJob",
       "'tfReplicaSpecs': {'Evaluator': {'template': POD}, 'Worker': {'replicas': 0, 'template': POD}, 'PS': "
       "{'replicas': 2, 'template': POD}, 'Chief': {'template': POD}}",
       "chief=1 ps=2 worker=0 evaluator=1"},
      {"JAXJob", "'jaxReplicaSpecs': {'Worker': {'replicas': 8, 'template': POD}}", "worker=8"},
      {"MPIJob", "'mpiReplicaSpecs': {'Worker': {'replicas': 2, 'template': POD}, 'Launcher': {'template': POD}}",
       "launcher=1 worker=2"},
      {"RayCluster", ray, "head=1 big=6 least=2"},
      {"RayCluster", head + ", 'workerGroupSpecs': [{'groupName': 'a', 'suspend': true, 'template': POD}]",
       "head=1 a=0/0"},
      {"RayService", "'rayClusterConfig': {" + ray + "}", "head=1 big=6 least=2"},
      {"RayJob", ray_job + ", 'submissionMode': 'K8sJobMode'", "head=1 submitter=1"},
      {"RayJob", ray_job + ", 'submissionMode': 'HTTPMode'", "head=1"},
      {"RayJob", "'clusterSelector': {'a': 'b'}", ""},
  }));
  CAPTURE(row.kind, row.spec);
  CHECK(pod_sets_of(row.job()) == row.wanted);
}

TEST_CASE("a malformed job names the field, and has no pod sets") {
  const auto worker = [](const string& fields) { return "'jaxReplicaSpecs': {'Worker': {" + fields + "}}"; };
  const Row row = GENERATE_COPY(values<Row>({
      {"JAXJob", "", "spec.jaxReplicaSpecs: must make from 1 to 18 pod sets, not 0"},
      {"JAXJob", "'jaxReplicaSpecs': 3", "spec.jaxReplicaSpecs: must be a list or a map"},
      {"JAXJob", "'jaxReplicaSpecs': {'Worker': 3}", "spec.jaxReplicaSpecs[Worker]: must be an object"},
      {"JAXJob", worker(""), "spec.jaxReplicaSpecs[Worker].template: is required"},
      {"JAXJob", worker("'template': {}"), "[Worker].template.spec.containers: is required"},
      {"JAXJob", worker("'template': {'spec': {'containers': [{'resources': {'requests': {'cpu': 'lots'}}}]}}"),
       "[Worker].template: cpu: must be a quantity"},
      {"JAXJob", worker("'replicas': -1, 'template': POD"), "[Worker].replicas: must come to between 0 and"},
      {"JAXJob", worker("'replicas': 3000000000, 'template': POD"), "[Worker].replicas: must come to between 0 and"},
      {"JAXJob", "'runPolicy': {'suspend': 'yes'}", "spec.runPolicy.suspend: must be true or false"},
      {"JAXJob", worker("'template': POD"), "status.replicaStatuses[*].active: must be",
       "'replicaStatuses': {'Worker': {'active': 'all'}}"},
      {"JAXJob", "'runPolicy': {'managedBy': 5}, " + worker("'template': POD"),
       "spec.runPolicy.managedBy: must be a string"},
      {"JobSet", "'replicatedJobs': [{'name': 'a_b'}]",
       "spec.replicatedJobs[0].name: the pod set's name \"a_b\" must be a DNS label"},
      {"RayCluster", head + ", 'workerGroupSpecs': [{'groupName': 'a', 'template': POD}, {'groupName': 'A'}]",
       "spec.workerGroupSpecs[1].groupName: the pod set's name \"a\" must be unique"},
      {"RayCluster", head + ", 'workerGroupSpecs': [{'groupName': 'head'}]", "kept for the head group"},
      {"RayCluster", "", "spec.headGroupSpec.template: is required"},
      {"RayJob", ray_job + ", 'clusterSelector': {'a': 'b'}", "spec.clusterSelector"},
      {"RayJob", "", "spec.rayClusterSpec: is required"},
  }));
  const api::Job job = row.job();
  CHECK_THAT(job.problem.string(), Contains(row.wanted));
  CHECK(job.pod_sets.empty());
}

TEST_CASE("a job's status says how far it has come") {
  const auto condition = [](const string& type) {
    return "'conditions': [{'type': '" + type + "', 'status': 'True', 'message': 'm'}]";
  };
  const auto deployment = [](const string& state) { return "'jobDeploymentStatus': '" + state + "'"; };
  const string pytorch = "'pytorch" + roles;
  const Row row = GENERATE_COPY(values<Row>({
      {"Job", "'parallelism': 2, 'template': POD", "active ready ",
       "'active': 1, 'ready': 1, 'uncountedTerminatedPods': {'succeeded': ['u']}"},
      {"Job", "'template': POD", "", condition("FailureTarget")},
      {"Job", "", "Succeeded m", condition("Complete")},
      {"JobSet", job_set, "active ", "'replicatedJobsStatus': [{'active': 3, 'ready': 2}]"},
      {"JobSet", job_set, "ready ", "'replicatedJobsStatus': [{'ready': 3}, {'succeeded': 1}]"},
      {"JobSet", job_set, "Succeeded m", condition("Completed")},
      {"PyTorchJob", pytorch, "active ready ",
       condition("Running") + ", 'replicaStatuses': {'Master': {}, 'Worker': {'active': 1}}"},
      {"PyTorchJob", pytorch, "Failed m", condition("Failed")},
      {"RayCluster", head, "active ready ", "'state': 'ready'"},
      {"RayCluster", head, "", "'state': 'suspended'"},
      {"RayService", "'rayClusterConfig': {" + head + "}", "active ready ", condition("Ready")},
      {"RayService", "'rayClusterConfig': {" + head + "}", "active ", condition("Suspending")},
      {"RayService", "'suspend': true, 'rayClusterConfig': {" + head + "}", "active ",
       "'pendingServiceStatus': {'rayClusterName': 'a'}"},
      {"RayService", "'rayClusterConfig': {" + head + "}", "", "'pendingServiceStatus': {'rayClusterName': 'a'}"},
      {"RayJob", ray_job, "", ""},
      {"RayJob", ray_job, "active ready ", deployment("Waiting")},
      {"RayJob", ray_job + ", 'suspend': true", "", deployment("Waiting")},
      {"RayJob", ray_job, "", deployment("Suspended")},
      {"RayJob", ray_job, "active ", deployment("Suspending") + ", 'jobStatus': 'SUCCEEDED'"},
      {"RayJob", ray_job, "held ", deployment("ValidationFailed")},
      {"RayJob", ray_job, "active Succeeded ", deployment("Complete") + ", 'jobStatus': 'SUCCEEDED'"},
      {"RayJob", ray_job, "active Failed m", deployment("Complete") + ", 'jobStatus': 'STOPPED', 'message': 'm'"},
  }));
  CAPTURE(row.kind, row.status);
  const api::Job job = row.job();
  CHECK(job.problem.string() + (job.active ? "active " : "") + (job.pods_ready ? "ready " : "") +
            (job.on_hold ? "held " : "") +
            (job.ending ? job.ending->reason.string() + " " + job.ending->message : "") ==
        row.wanted);
}

TEST_CASE("Ray's pods are charged for what the operator adds") {
  const string small =
      "'headGroupSpec': {'template': {'spec': {'containers': [{'resources': {'limits': {'cpu': '100m', 'memory': "
      "'1Gi'}}}]}}}";
  const auto [row, position, cpu] = GENERATE_COPY(table<Row, std::size_t, string>({
      {Row{"RayJob", ray_job + ", 'submissionMode': 'SidecarMode'", ""}, 0, "1500m"},
      {Row{"RayJob", ray_job + ", 'submissionMode': 'K8sJobMode'", ""}, 1, "500m"},
      {Row{"RayJob", ray_job + ", 'submissionMode': 'K8sJobMode', 'submitterPodTemplate': POD", ""}, 1, "1"},
      {Row{"RayCluster", small + ", 'gcsFaultToleranceOptions': {}", ""}, 0, "200m"},
      {Row{"RayCluster", head + ", 'gcsFaultToleranceOptions': {}", ""}, 0, "1"},
  }));
  CAPTURE(row.spec);
  CHECK(api::total_requests(row.job().pod_sets.at(position).pod_template.resources).get("cpu") == Quantity::parse(cpu));
}

TEST_CASE("a pod set has the labels that its operator gives to all its pods") {
  const string grouped =
      "'coordinator': {'replicatedJob': 'b'}, 'replicatedJobs': [{'name': 'a', 'replicas': 3, 'groupName': 'g', "
      "'template': {'spec': {'template': POD}}}, {'name': 'b', 'template': {'spec': {'template': POD}}}]";
  const string mpi = "'mpiReplicaSpecs': {'Launcher': {'template': POD}, 'Worker': {'template': POD}}";
  const string labelled = "'headGroupSpec': {'labels': {'zone': 'a', 'ray.io/group': 'mine'}, 'template': POD}";
  const auto [row, position, key] = GENERATE_COPY(table<Row, std::size_t, string>({
      {Row{"JobSet", grouped, "u1"}, 0, "jobset.sigs.k8s.io/jobset-uid"},
      {Row{"JobSet", grouped, "4"}, 0, "jobset.sigs.k8s.io/global-replicas"},
      {Row{"JobSet", grouped, "3"}, 0, "jobset.sigs.k8s.io/group-replicas"},
      {Row{"JobSet", grouped, "default"}, 1, "jobset.sigs.k8s.io/group-name"},
      {Row{"JobSet", grouped, "train-b-0-0.train"}, 0, "jobset.sigs.k8s.io/coordinator"},
      {Row{"PyTorchJob", "'pytorch" + roles, "master"}, 0, "training.kubeflow.org/job-role"},
      {Row{"PyTorchJob", "'pytorch" + roles, ""}, 1, "training.kubeflow.org/job-role"},
      {Row{"TFJob", "'tfReplicaSpecs': {'Chief': {'template': POD}}", "master"}, 0, "training.kubeflow.org/job-role"},
      {Row{"TFJob", "'tfReplicaSpecs': {'Worker': {'template': POD}}", "master"}, 0, "training.kubeflow.org/job-role"},
      {Row{"XGBoostJob", "'xgb" + roles, "xgboostjob-controller"}, 1, "training.kubeflow.org/operator-name"},
      {Row{"MPIJob", mpi, "train-launcher"}, 0, "batch.kubernetes.io/job-name"},
      {Row{"MPIJob", mpi, ""}, 1, "batch.kubernetes.io/job-name"},
      {Row{"RayCluster", ray, "train-worker"}, 1, "ray.io/identifier"},
      {Row{"RayCluster", labelled, "headgroup"}, 0, "ray.io/group"},
      {Row{"RayService", "'rayClusterConfig': {" + labelled + "}", "a"}, 0, "zone"},
      {Row{"RayJob", ray_job, ""}, 0, "ray.io/cluster"},
  }));
  CAPTURE(row.kind, position, key);
  CHECK(row.job().pod_sets.at(position).marks.labels.get(key).str() == row.wanted);
}

TEST_CASE("a JobSet's exclusive placement is resolved as its operator does") {
  const string key = "alpha.jobset.sigs.k8s.io/exclusive-topology";
  const string by_hand = "'alpha.jobset.sigs.k8s.io/node-selector': 'true'";
  const auto at = [&](const string& level) { return "'" + key + "': '" + level + "'"; };
  const auto [on_the_set, on_the_job, level] = GENERATE_COPY(table<string, string, string>({
      {"", "", ""},
      {at("rack"), "", "rack"},
      {"", at("rack"), "rack"},
      {at("zone"), at("rack"), "rack"},
      {at("rack") + "," + by_hand, "", ""},
      {at("rack"), by_hand, ""},
      {by_hand, at("rack"), "rack"},
  }));
  CAPTURE(on_the_set, on_the_job);
  const api::Job job =
      decoded(kind_named("JobSet"),
              expanded("{'metadata': {'name': 'a', 'annotations': {" + on_the_set +
                       "}}, 'spec': {'replicatedJobs': [{'name': 'a', 'template': {'metadata': {'annotations': {" +
                       on_the_job + "}}, 'spec': {'template': POD}}}]}}"));
  CHECK(job.pod_sets.at(0).marks.annotations.get(key).str() == level);
}

TEST_CASE("a job's own priority class outranks the first of its templates'") {
  const string spec =
      "'pytorchReplicaSpecs': {'Master': {'template': POD}, 'Worker': {'template': {'spec': {'priorityClassName': "
      "'pods', 'containers': [{}]}}}}";
  CHECK(Row{"PyTorchJob", spec, ""}.job().pod_class == "pods");
  CHECK(Row{"PyTorchJob", spec + ", 'runPolicy': {'schedulingPolicy': {'priorityClass': 'own'}}", ""}.job().pod_class ==
        "own");
}

// Kinds in the Configuration.

auto load(const string& integrations) {
  return config::load_text("apiVersion: berth.dev/v1\nkind: Configuration\nintegrations: {" + integrations + "}",
                           "berth.yaml");
}

const string names = "apiVersion: example.com/v1, kind: Run, resource: runs, ";
const string fields = "suspend: spec.paused, active: status.busy, ";
const string one_pod_set = "podSets: [{name: main, template: spec.pod}]";

string custom(const string& entry) { return "customFrameworks: [{" + entry + "}]"; }
string with_pod_sets(const string& list) { return custom(names + fields + "podSets: [" + list + "]"); }

TEST_CASE("a kind that the configuration describes is enabled, and read by that description") {
  const auto loaded = load(
      "frameworks: [statefulset], " +
      with_pod_sets(
          R"({forEach: spec.roles, order: [z], when: "!item.off", template: item.pod, count: item.count * 2, podLabels: {role: podSet}})"));
  if (!loaded) FAIL(loaded.error());
  CHECK(loaded->configuration.frameworks == std::vector<string>{"statefulset", "pod", "example.com/run"});
  const api::JobKind& kind = *loaded->configuration.custom_kinds.at(0);
  const api::Job job = decoded(
      kind,
      object(kind, "'roles': {'a': {'count': 1, 'pod': POD}, 'b': {'off': true}, 'Z': {'count': 2, 'pod': POD}}"));
  CHECK(pod_sets_of(job) == "z=4 a=2");
  CHECK(job.pod_sets.at(0).marks.labels == api::Labels{{"role", "z"}});
  CHECK(job.pods_ready);
}

TEST_CASE("a mistake in a description is refused by its key") {
  const auto [text, message] = GENERATE(table<string, string>({
      {custom(fields + one_pod_set), "customFrameworks[0].apiVersion: "},
      {custom("apiVersion: v1, kind: Run, resource: runs, " + fields + one_pod_set),
       "apiVersion: must be a group and a version"},
      {custom("apiVersion: a.io/v1, kind: Run, resource: runs/../x, " + fields + one_pod_set), "resource: must be"},
      {custom("apiVersion: ray.io/v2, kind: RayJob, resource: rayjobs, " + fields + one_pod_set),
       "kind: ray.io/rayjob is described already"},
      {custom(names + "suspend: status.paused, active: status.busy, " + one_pod_set),
       "suspend: expected field names alone"},
      {custom(names + "suspend: spec.paused, " + one_pod_set), "customFrameworks[0].active: "},
      {custom(names + fields + "ready: status.a + 1, " + one_pod_set), "ready: expected true or false, not a number"},
      {custom(names + fields + "failed: item.a, " + one_pod_set), "failed: can use item only"},
      {custom(names + fields + "suceeded: status.a, " + one_pod_set), "suceeded: unknown key; did you mean succeeded?"},
      {with_pod_sets(""), "podSets: must list at least one"},
      {with_pod_sets("{template: spec.pod}"), "podSets[0].name: "},
      {with_pod_sets("{name: a, template: item.pod}"), "podSets[0].template: can use item only"},
      {with_pod_sets("{name: a, template: spec.a}, {name: a, template: spec.b}"),
       "podSets[1].name: is that of an earlier"},
      {with_pod_sets("{forEach: spec.all, template: spec.pod}"), "template: must start with item"},
      {with_pod_sets("{forEach: spec.all, name: a, template: item}"), "name: would be the same"},
      {with_pod_sets("{name: a, template: spec.a, podLabels: {role: worker}}"), "text goes in quotes"},
      {with_pod_sets("{name: a, template: spec.a, subGroupCount: 2}"), "subGroupCount: must be set if"},

  }));
  const auto loaded = load(text);
  CHECK_THAT(loaded ? "accepted" : loaded.error(), Contains(message));
}

TEST_CASE("an external kind that is misnamed is passed over with a warning") {
  const string name = GENERATE(as<string>(), "Run", "Run.v1", "run.V1.a_b", "''");
  const auto loaded = load("externalFrameworks: [" + name + ", Study.v1.example.com]");
  if (!loaded) FAIL(loaded.error());
  CHECK(loaded->configuration.external_kinds.size() == 1);
  CHECK_THAT(loaded->warnings.at(0), Contains("externalFrameworks[0]: changes nothing"));
}

}  // namespace
}  // namespace berth::test::built_in_test
