#include <fmt/core.h>

#include <catch2/catch.hpp>

#include "api/kinds/train_job.h"
#include "test/support/job_objects.h"

namespace berth::test::rendering_test {
namespace {

using Catch::Contains;
using std::string;

// Such as `driver=1x1000m/1408Mi`: pods, and each one's CPU and memory.
string sizes_of(const api::Job& job) {
  string text = job.problem.string();
  for (const api::JobPodSet& pods : job.pod_sets) {
    const api::Resources& requests = pods.pod_template.pod.requests;
    text += fmt::format("{}{}={}x{}m/{}Mi", text.empty() ? "" : " ", pods.name.str(), pods.count,
                        requests.get(api::resource::cpu), requests.get(api::resource::memory) / (1 << 20));
  }
  return text;
}

api::Job job_of(const Name& kind, const string& spec) {
  return decoded(kind_named(kind), object(kind_named(kind), spec));
}

using Row = std::pair<string, string>;

TEST_CASE("a SparkApplication is charged what Spark asks for") {
  const auto [spec, wanted] = GENERATE(values<Row>({
      {"'type': 'Scala'", "driver=1x1000m/1408Mi executor=1x1000m/1408Mi"},
      {"'type': 'Python'", "driver=1x1000m/1433Mi executor=1x1000m/1433Mi"},
      {"'type': 'Java', 'driver': {'cores': 2, 'coreRequest': '1500m', 'memory': '8g'}, 'executor': {'instances': 3, "
       "'cores': 4, 'memory': '600m', 'memoryOverhead': '1g'}",
       "driver=1x1500m/9011Mi executor=3x4000m/1624Mi"},
      {"'type': 'Python', 'memoryOverheadFactor': '0.25', 'executor': {'memory': '4g'}, 'sparkConf': "
       "{'spark.executor.instances': '2', 'spark.executor.pyspark.memory': '256m', 'spark.memory.offHeap.enabled': "
       "'true', 'spark.memory.offHeap.size': '1g'}",
       "driver=1x1000m/1408Mi executor=2x1000m/6400Mi"},
      {"'type': 'Scala', 'driver': {'sidecars': [{'name': 'logs', 'resources': {'requests': {'cpu': '1'}}}]}",
       "driver=1x2000m/1408Mi"},
      {"'driver': {'memory': '512Mi'}", R"(spec.driver.memory: "512Mi" must be a size as Java writes it)"},
      {"'sparkConf': {'spark.executor.instances': 'many'}", "spec.sparkConf[spark.executor.instances]"},
      {"'dynamicAllocation': {'enabled': true}", "spec.dynamicAllocation.enabled: must be false"},
      {"'mode': 'client'", "spec.mode: must be cluster"},
  }));
  CHECK_THAT(sizes_of(job_of("SparkApplication", spec)), Contains(wanted));
}

TEST_CASE("an AppWrapper is charged for the pods that its components will have") {
  const string job =
      "'template': {'apiVersion': 'batch/v1', 'kind': 'Job', 'spec': {'parallelism': 3, 'template': POD}}";
  const auto [components, wanted] = GENERATE_COPY(values<Row>({
      {"{'template': {'apiVersion': 'v1', 'kind': 'Service'}}, {" + job + "}", "train-0=3x1000m/0Mi"},
      {"{" + job + ", 'podSets': [{'path': 'template.spec.template', 'replicas': 1}]}", "train-0=3x1000m/0Mi"},
      {"{'template': {'apiVersion': 'example.com/v1', 'kind': 'Farm', 'spec': {'sheds': [{'pod': POD}]}}, 'podSets': "
       "[{'path': 'template.spec.sheds[0].pod', 'replicas': 5}]}, {" +
           job + "}",
       "train-0=5x1000m/0Mi train-1=3x1000m/0Mi"},
      {"{'template': {'apiVersion': 'kubeflow.org/v1', 'kind': 'PyTorchJob', 'spec': {'pytorchReplicaSpecs': "
       "{'Worker': {'replicas': 2, 'template': POD}}}}, 'podSets': [{'path': "
       "'template.spec.pytorchReplicaSpecs.Worker.template', 'replicas': 2}]}",
       "train-0=2x1000m/0Mi"},
      {"{'template': {'apiVersion': 'ray.io/v1', 'kind': 'RayJob', 'spec': {'rayClusterSpec': {'headGroupSpec': "
       "{'template': POD}}}}}",
       "train-0=1x1000m/0Mi train-1=1x500m/200Mi"},
      {"{'template': {'apiVersion': 'v1', 'kind': 'Service'}}", "spec: must make from 1 to 18 pod sets, not 0"},
  }));
  CHECK(sizes_of(job_of("AppWrapper", "'components': [" + components + "]")) == wanted);
}

TEST_CASE("a TrainJob has its runtime's templates, at its own size") {
  const auto step = [](const string& name, bool trains) {
    return "{'name': '" + name + "', 'template': {'metadata': {'labels': {" +
           (trains ? "'trainer.kubeflow.org/trainjob-ancestor-step': 'trainer'" : "") +
           "}}, 'spec': {'template': {'spec': {'containers': [{'name': 'node', 'resources': {'requests': {'cpu': '1', "
           "'memory': '1Mi'}}}]}}}}}";
  };
  const string torch = "'mlPolicy': {'numNodes': 2}, 'template': {'spec': {'replicatedJobs': [" + step("load", false) +
                       ", " + step("node", true) + "]}}";
  const string mpi =
      "'mlPolicy': {'numNodes': 1, 'mpi': {'runLauncherAsNode': true}}, 'template': {'spec': "
      "{'replicatedJobs': [" +
      step("launcher", true) + ", " + step("node", false) + "]}}";
  const string larger = ", 'trainer': {'numNodes': 4, 'resourcesPerNode': {'requests': {'cpu': '3'}}}";
  const auto [runtime, trainer, wanted] = GENERATE_COPY(table<string, string, string>({
      {torch, "", "load=1x1000m/1Mi node=2x1000m/1Mi"},
      {torch, larger, "load=1x1000m/1Mi node=4x3000m/1Mi"},
      {mpi, larger, "launcher=1x3000m/1Mi node=3x3000m/1Mi"},
      {"", "", "spec.runtimeRef: ClusterTrainingRuntime torch doesn't exist"},
  }));
  const api::JobKind& kind = kind_named("TrainJob");
  const string stored =
      runtime.empty()
          ? ""
          : api::TrainingRuntime::decode(parse("{'metadata': {'name': 'torch'}, 'spec': {" + runtime + "}}")).json;
  JsonParser parser;
  const Json job = parser.parse(object(kind, "'runtimeRef': {'name': 'torch'}" + trainer));
  CHECK(api::Job::decode(kind, job).awaits_runtime);
  CHECK(sizes_of(api::Job::decode(kind, job, stored)) == wanted);
}

}  // namespace
}  // namespace berth::test::rendering_test
