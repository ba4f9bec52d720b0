#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "controller/jobs/job_calls.h"
#include "lifecycle/webhooks/job_webhooks.h"
#include "test/support/job_objects.h"

namespace berth::test::job_calls_test {
namespace {

namespace job_action = lifecycle::job_action;
using nlohmann::json;
using std::string;
using Pointer = json::json_pointer;

// An operator's job and its Workload, changed by the very patches that Berth sends.
class Stored {
 public:
  Stored(const string& kind, const string& spec) : kind_(kind_named(kind)), job(json::parse(object(kind_, spec))) {
    config.frameworks = {kind_.framework()};
    catalog_.flavors.update(nullptr,
                            std::make_shared<const api::ResourceFlavor>(api::ResourceFlavor::decode(
                                parser_.parse(expanded("{'metadata': {'name': 'spot'}, 'spec': {'nodeLabels': {'pool': "
                                                       "'spot'}, 'tolerations': [{'key': 'spot'}]}}")))));
    const lifecycle::AdmissionRequest review{.kind = kind, .object = parser_.parse(job.dump())};
    job = job.patch(json::parse(lifecycle::mutate_job(review, {.ns = {.managed = true}}, config).patch));
  }

  template <typename Action>
  Action expect() {
    read_ = decoded(kind_, job.dump());
    if (!workload.is_null()) stored_ = api::Workload::decode(parser_.parse(workload.dump()));
    return std::get<Action>(lifecycle::next_action(inputs()));
  }

  void create_workload() {
    const auto create = expect<job_action::CreateWorkload>();
    const auto source = lifecycle::JobSource::of(read_, parser_.parse(job.dump()), config.features);
    workload = lifecycle::build_workload(read_, source, create.priority, config);
  }

  void start() {
    for (const json& pod_set : workload["spec"]["podSets"]) {
      workload["status"]["admission"]["podSetAssignments"].push_back(
          {{"name", pod_set["name"]}, {"flavors", {{"cpu", "spot"}}}});
    }
    add_condition("QuotaReserved");
    add_condition("Admitted");
    const auto start = expect<job_action::Start>();
    apply(controller::start_call(read_, start));
  }

  void suspend() {
    const auto suspend = expect<job_action::Suspend>();
    apply(controller::suspend_call(read_, suspend));
  }

  void add_condition(const string& type) {
    workload["status"]["conditions"].push_back(
        {{"type", type}, {"status", "True"}, {"lastTransitionTime", "1970-01-01T00:01:00Z"}});
  }

  void apply(const controller::ApiCall& call) {
    const json patch = json::parse(call.request.body);
    patch.is_array() ? void(job = job.patch(patch)) : job.merge_patch(patch);
  }

  const api::Job& read() const { return read_; }
  lifecycle::JobInputs inputs() const { return {read_, stored_ ? &*stored_ : nullptr, catalog_, config}; }

 private:
  const api::JobKind& kind_;
  JsonParser parser_;
  cache::QueueCatalog catalog_;
  api::Job read_;
  std::optional<api::Workload> stored_;

 public:
  config::Configuration config;
  json job;
  json workload;
};

// Empty objects mean nothing.
json leaves(const json& value) {
  json flat = value.flatten();
  for (auto entry = flat.begin(); entry != flat.end();) entry = entry->is_null() ? flat.erase(entry) : std::next(entry);
  return flat;
}

const string rich =
    "{'metadata': {'name': 'n', 'labels': {'job-name': 'mine'}}, 'spec': {'future': [1], 'nodeSelector': {'os': "
    "'linux'},"
    " 'tolerations': [{'key': 'k', 'operator': 'Exists', 'tolerationSeconds': 5}], 'containers': [{'name': 'a'}]}}";
const string pytorch =
    "'pytorchReplicaSpecs': {'Master': {'template': POD}, 'Worker': {'replicas': 2, 'template': " + rich + "}}";
const string cluster =
    "'headGroupSpec': {'template': POD}, 'workerGroupSpecs': [{'groupName': 'a', 'template': POD}, {'groupName': 'b', "
    "'own': 1, 'template': " +
    rich + "}]";

TEST_CASE("a job is the same after a start and a stop, in what Berth models and what it does not") {
  const auto [kind, spec, last] = GENERATE(table<string, string, string>({
      {"PyTorchJob", pytorch, "/spec/pytorchReplicaSpecs/Worker/template"},
      {"JobSet", "'replicatedJobs': [{'name': 'a', 'template': {'spec': {'template': " + rich + "}}}]",
       "/spec/replicatedJobs/0/template/spec/template"},
      {"RayCluster", cluster + ", 'gcsFaultToleranceOptions': {}", "/spec/workerGroupSpecs/1/template"},
      {"RayService", "'rayClusterConfig': {" + cluster + "}", "/spec/rayClusterConfig/workerGroupSpecs/1/template"},
  }));
  CAPTURE(kind);
  Stored stored(kind, spec);
  const json before = stored.job;
  stored.create_workload();
  stored.expect<job_action::Nothing>();
  stored.start();
  stored.expect<job_action::Nothing>();
  const json pod = stored.job.at(Pointer(last));
  CHECK(pod["spec"]["nodeSelector"] == json{{"os", "linux"}, {"pool", "spot"}});
  CHECK(pod["spec"]["schedulerName"] == "berth");
  CHECK(pod["metadata"]["labels"]["kueue.x-k8s.io/podset"] == stored.workload["spec"]["podSets"].back()["name"]);

  stored.add_condition("Evicted");
  stored.suspend();
  CHECK(leaves(stored.job) == leaves(before));
  stored.expect<job_action::Nothing>();
  CHECK(lifecycle::report_on(stored.inputs()).stopped);
}

TEST_CASE("a Workload shows the planner the operator's labels and ranks") {
  Stored stored(
      "MPIJob",
      "'runLauncherAsWorker': true, 'mpiReplicaSpecs': {'Launcher': {'template': POD}, 'Worker': {'template': POD}}");
  stored.create_workload();
  const json& pod_sets = stored.workload["spec"]["podSets"];
  CHECK(pod_sets[1]["topologyRequest"] == json{{"podIndexLabel", "training.kubeflow.org/replica-index"}});
  CHECK(pod_sets[1]["template"]["metadata"] ==
        json::parse(expanded(R"({'annotations': {'kueue.x-k8s.io/pod-index-offset': '1'},
      'labels': {'training.kubeflow.org/job-name': 'train', 'training.kubeflow.org/job-role': 'worker',
                 'training.kubeflow.org/operator-name': 'mpi-operator'}})")));
  CHECK_FALSE(pod_sets[0]["template"]["metadata"].contains("annotations"));
}

TEST_CASE("a Workload that lacks the operator's labels gains them only while it waits") {
  Stored stored("PyTorchJob", pytorch);
  stored.create_workload();
  stored.workload["spec"]["podSets"][0]["template"].erase("metadata");
  stored.expect<job_action::ReshapeWorkload>();
  stored.start();
  stored.expect<job_action::Nothing>();
  CHECK(stored.job["spec"]["runPolicy"]["suspend"] == false);
}

TEST_CASE("a mark that the operator no longer gives is not written into the job") {
  const string key = "alpha.jobset.sigs.k8s.io/exclusive-topology";
  Stored stored("JobSet", "'replicatedJobs': [{'name': 'a', 'template': {'spec': {'template': POD}}}]");
  const json before = stored.job;
  stored.job["metadata"]["annotations"][key] = "rack";
  stored.create_workload();
  CHECK(stored.workload["spec"]["podSets"][0]["template"]["metadata"]["annotations"][key] == "rack");
  stored.start();
  stored.job["metadata"].erase("annotations");
  stored.add_condition("Evicted");
  stored.suspend();
  CHECK(leaves(stored.job) == leaves(before));
}

TEST_CASE("a JobSet whose nodes were set aside by hand is left to the default scheduler") {
  const Stored stored("JobSet",
                      "'replicatedJobs': [{'name': 'a', 'template': {'spec': {'template': POD}, 'metadata': "
                      "{'annotations': {'alpha.jobset.sigs.k8s.io/node-selector': 'true'}}}}]");
  CHECK(stored.job["spec"]["suspend"] == true);
  CHECK_FALSE(stored.job.dump().contains("schedulerName"));
}

TEST_CASE("a RayService is stopped and started by both of its fields") {
  Stored stored("RayService", "'rayClusterConfig': {" + cluster + "}");
  const auto fields = [&] {
    return json{stored.job["spec"]["suspend"], stored.job["spec"]["rayClusterConfig"]["suspend"]};
  };
  CHECK(fields() == json{true, true});
  stored.create_workload();
  stored.start();
  CHECK(fields() == json{false, false});
}

TEST_CASE("a Ray worker group that is suspended under a reservation is reclaimed") {
  Stored stored("RayCluster", cluster);
  stored.create_workload();
  stored.start();
  stored.job["spec"]["workerGroupSpecs"][0]["suspend"] = true;
  stored.expect<job_action::Nothing>();
  CHECK(lifecycle::report_on(stored.inputs()).reclaimable == NameMap<std::int32_t>{{"a", 1}});
}

TEST_CASE("a template that the operator would supply is written out at the start") {
  Stored stored("RayJob", "'shutdownAfterJobFinishes': true, 'submissionMode': 'K8sJobMode', 'rayClusterSpec': {" +
                              cluster + "}");
  stored.create_workload();
  stored.start();
  stored.expect<job_action::Nothing>();
  const json submitter = stored.job["spec"]["submitterPodTemplate"]["spec"];
  CHECK(submitter["nodeSelector"] == json{{"pool", "spot"}});
  CHECK(submitter["schedulerName"] == "berth");
  CHECK(submitter["containers"][0]["image"] == "work");
}

TEST_CASE("a running job that loses a pod set gets back the templates of the others") {
  Stored stored("PyTorchJob", pytorch);
  json before = stored.job;
  stored.create_workload();
  stored.start();
  for (json* job : {&before, &stored.job}) (*job)["spec"]["pytorchReplicaSpecs"].erase("Master");
  stored.suspend();
  CHECK(leaves(stored.job) == leaves(before));
  stored.expect<job_action::DeleteWorkload>();
}

TEST_CASE("a running job that becomes malformed gets back its templates") {
  Stored stored("PyTorchJob", pytorch);
  json before = stored.job;
  stored.create_workload();
  stored.start();
  for (json* job : {&before, &stored.job}) (*job)["spec"]["pytorchReplicaSpecs"]["Worker"]["replicas"] = -1;
  stored.suspend();
  CHECK(leaves(stored.job) == leaves(before));
  stored.expect<job_action::DeleteWorkload>();
}

TEST_CASE("a toleration with empty fields does not cost an evicted job its Workload") {
  Stored stored("JAXJob",
                "'jaxReplicaSpecs': {'Worker': {'template': {'spec': {'containers': [{}], 'tolerations': [{'key': 'k', "
                "'value': '', 'effect': ''}]}}}}");
  stored.create_workload();
  stored.start();
  stored.add_condition("Evicted");
  stored.suspend();
  stored.expect<job_action::Nothing>();
}

TEST_CASE("a start that is in doubt is ruled out by a write that changes the job, and leaves no trace") {
  Stored stored("PyTorchJob", pytorch);
  const json before = stored.job;
  stored.create_workload();
  stored.apply(controller::suspend_call(stored.read(), {}));
  CHECK(stored.job != before);
  const auto restore = stored.expect<job_action::Restore>();
  stored.apply(controller::restore_call(stored.read(), restore));
  CHECK(leaves(stored.job) == leaves(before));
  stored.expect<job_action::Nothing>();
}

TEST_CASE("a child is not held to the rules for a whole job") {
  const api::JobKind& kind = kind_named("Job");
  JsonParser parser;
  const lifecycle::AdmissionRequest review{
      .kind = "Job",
      .object = parser.parse(
          object(kind,
                 "'template': {'spec': {}, 'metadata': {'annotations': "
                 "{'kueue.x-k8s.io/podset-group-name': 'g', 'kueue.x-k8s.io/podset-required-topology': 'rack'}}}"))};
  const bool is_child = GENERATE(false, true);
  const lifecycle::WebhookContext setting{.ns = {.managed = true}, .has_queued_ancestor = is_child};
  CHECK(lifecycle::validate_job(review, setting, {}).problems.empty() == is_child);
}

TEST_CASE("an evicted job has until the replan timeout to stop") {
  using namespace std::chrono_literals;
  Stored stored("PyTorchJob", pytorch);
  const auto deadline = [&] {
    stored.expect<job_action::Nothing>();
    return lifecycle::stop_deadline(stored.inputs());
  };
  stored.create_workload();
  stored.start();
  stored.job["status"]["replicaStatuses"]["Worker"]["active"] = 2;
  CHECK_FALSE(deadline());
  stored.add_condition("Evicted");
  stored.suspend();
  CHECK(deadline() == Time{2min});
  stored.job.erase("status");
  CHECK_FALSE(deadline());
}

TEST_CASE("no pod set gets Berth's scheduler name unless all can") {
  const Stored stored("PyTorchJob",
                      "'pytorchReplicaSpecs': {'Master': {'template': POD}, 'Worker': {'template': {'spec': "
                      "{'schedulerName': 'volcano'}}}}");
  CHECK(stored.job["spec"]["runPolicy"] == json{{"suspend", true}});
  CHECK_FALSE(stored.job.dump().contains(R"("berth")"));
}

}  // namespace
}  // namespace berth::test::job_calls_test
