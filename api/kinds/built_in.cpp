#include "api/kinds/built_in.h"

#include <fmt/core.h>

#include "api/keys.h"
#include "api/kinds/refinements.h"
#include "api/kinds/rendering.h"
#include "api/kinds/train_job.h"

namespace berth::api {
namespace {

using fmt::format;

const char* const completion_index = "batch.kubernetes.io/job-completion-index";

EndingRule upon(std::string_view condition) {
  return {format("condition('{}')", condition), format("status.conditions[type == '{}'].message", condition)};
}

Remark no_multi_kueue(std::string_view field) {
  return {format("{} == 'kueue.x-k8s.io/multikueue'", field),
          format("{} MultiKueue is not supported: nothing runs this job's pods", field)};
}

JobKind job() {
  const std::string count = "min(spec.parallelism ?? 1, spec.completions)";
  return {.api_version = "batch/v1",
          .name = "Job",
          .plural = "jobs",
          .suspend = "spec.suspend",
          .pod_sets =
              {{.name = "main", .pod_template = "spec.template", .count = count, .pod_index_label = completion_index}},
          .active = "status.active > 0",
          .ready = "status.ready + status.succeeded + size(status.uncountedTerminatedPods.succeeded) >= " + count,
          .ready_pods = "status.ready ?? 0",
          .succeeded = upon("Complete"),
          .failed = upon("Failed"),
          .warnings = {no_multi_kueue("spec.managedBy")},
          .refine = refine_batch_job};
}

JobKind job_set() {
  const std::string exclusive = format("metadata.annotations['{}']", annotation::job_set_exclusive.str());
  // The node selector strategy of exclusive placement.
  const std::string pinned = format("has(item.template.{1}) || has({0}) && has({1})", exclusive,
                                    "metadata.annotations['alpha.jobset.sigs.k8s.io/node-selector']");
  const std::string each = " * min(item.template.spec.parallelism ?? 1, item.template.spec.completions)";
  return {.api_version = "jobset.x-k8s.io/v1alpha2",
          .name = "JobSet",
          .plural = "jobsets",
          .suspend = "spec.suspend",
          .pod_sets = {{.for_each = "spec.replicatedJobs",
                        .name_from = "item.name",
                        .pod_template = "item.template.spec.template",
                        .count = "(item.replicas ?? 1)" + each,
                        .reclaimable = "status.replicatedJobsStatus[name == item.name].succeeded" + each,
                        .pod_labels = {{"jobset.sigs.k8s.io/jobset-name", "metadata.name"},
                                       {"jobset.sigs.k8s.io/jobset-uid", "metadata.uid"},
                                       {"jobset.sigs.k8s.io/replicatedjob-name", "item.name"}},
                        .pod_annotations = {{annotation::job_set_exclusive,
                                             format("item.template.{0} ?? {0}", exclusive), format("!({})", pinned)}},
                        .compute_labels = job_set_labels,
                        .is_pinned = pinned,
                        .pod_index_label = completion_index,
                        .sub_group_index_label = "jobset.sigs.k8s.io/job-index",
                        .sub_group_count = "item.replicas ?? 1"}},
          .active = "sum(status.replicatedJobsStatus[*].active) > 0",
          .ready =
              "sum(status.replicatedJobsStatus[*].ready) + sum(status.replicatedJobsStatus[*].succeeded) >= "
              "max(1, sum(spec.replicatedJobs[*].replicas))",
          .succeeded = upon("Completed"),
          .failed = upon("Failed"),
          .warnings = {no_multi_kueue("spec.managedBy")},
          .refine = refine_job_set};
}

// A job with neither a master nor a chief gives the role to its first worker, which may be a whole pod set.
MarkRule master_role(std::string_view name, std::string_view replica_specs) {
  std::string when = "podSet == 'master' || podSet == 'chief'";
  if (name != "XGBoostJob" && name != "PaddleJob") {
    when += format(" || podSet == 'worker' && (item.replicas ?? 1) == 1 && !has({0}.Master) && !has({0}.Chief)",
                   replica_specs);
  }
  return {"training.kubeflow.org/job-role", "'master'", when};
}

JobKind kubeflow(std::string_view name, std::string_view replica_specs, std::vector<std::string> roles) {
  return {
      .api_version = "kubeflow.org/v1",
      .name = name,
      .plural = lower_case(name) + "s",
      .suspend = "spec.runPolicy.suspend",
      .pod_sets = {{.for_each = replica_specs,
                    .order = std::move(roles),
                    .pod_template = "item.template",
                    .count = "item.replicas",
                    .pod_labels = {{"training.kubeflow.org/job-name", "metadata.name"},
                                   {"training.kubeflow.org/operator-name", format("'{}-controller'", lower_case(name))},
                                   {"training.kubeflow.org/replica-type", "podSet"},
                                   master_role(name, replica_specs)},
                    .pod_index_label = "training.kubeflow.org/replica-index"}},
      .active = "sum(status.replicaStatuses[*].active) > 0",
      .ready = "condition('Running')",
      .succeeded = upon("Succeeded"),
      .failed = upon("Failed"),
      .priority_class = "spec.runPolicy.schedulingPolicy.priorityClass",
      .warnings = {no_multi_kueue("spec.runPolicy.managedBy"),
                   {"spec.elasticPolicy.maxReplicas > spec.elasticPolicy.minReplicas",
                    "spec.elasticPolicy is not supported: a job that is resized is stopped and queued again"}}};
}

JobKind mpi_job() {
  JobKind kind = kubeflow("MPIJob", "spec.mpiReplicaSpecs", {"Launcher", "Worker"});
  kind.api_version = "kubeflow.org/v2beta1";
  kind.early_pod_set = "launcher";
  PodSetRule& rule = kind.pod_sets.front();
  rule.pod_labels = {{"training.kubeflow.org/job-name", "metadata.name"},
                     {"training.kubeflow.org/job-role", "podSet"},
                     {"training.kubeflow.org/operator-name", "'mpi-operator'"}};
  rule.compute_labels = [](const Scope& scope) {
    if (scope.pod_set != "launcher") return Labels{};
    const Name job = format("{}-launcher", scope.object["metadata"]["name"].text());
    return Labels{{label::job_name, job}, {"job-name", job}};
  };
  // In a group of pod sets, the launcher's place in the ranks follows from the group.
  rule.follows_a_leader =
      "podSet == 'worker' && spec.runLauncherAsWorker && has(spec.mpiReplicaSpecs.Launcher) && "
      "!has(spec.mpiReplicaSpecs.Launcher.template.metadata.annotations['kueue.x-k8s.io/podset-group-name'])";
  return kind;
}

std::string is_fault_tolerant(std::string_view ray_cluster_spec) {
  return format("(has({}.gcsFaultToleranceOptions) || metadata.annotations['ray.io/ft-enabled'] == 'true')",
                ray_cluster_spec);
}

// What the Ray kinds have in common: a RayClusterSpec at `spec`.
JobKind ray(std::string_view name, std::string_view spec) {
  const Test survives_head = is_fault_tolerant(spec);
  const std::string groups = format("{}.workerGroupSpecs", spec);
  return {.api_version = "ray.io/v1",
          .name = name,
          .plural = lower_case(name) + "s",
          .suspend = "spec.suspend",
          .pod_sets = {{.name = "head",
                        .pod_template = format("{}.headGroupSpec.template", spec),
                        .compute_labels = ray_head_labels,
                        .complete =
                            [survives_head](Json job, Json head) {
                              return ray_head(job, head, holds(survives_head, {.object = job}));
                            }},
                       {.for_each = groups,
                        .name_from = "item.groupName",
                        .pod_template = "item.template",
                        .count = "max(item.replicas ?? 1, item.minReplicas) * max(1, item.numOfHosts)",
                        .paused = "item.suspend",
                        .compute_labels = ray_worker_labels,
                        .complete = ray_worker}},
          .cleans_up = survives_head,
          .refusals = {{format("{}.enableInTreeAutoscaling && metadata.annotations['{}'] != 'true'", spec,
                               annotation::elastic_job.str()),
                        format("{}.enableInTreeAutoscaling: needs the annotation {}: \"true\", or the cluster would "
                               "outgrow its quota",
                               spec, annotation::elastic_job.str())},
                       {format("has({}[groupName == 'head'])", groups),
                        groups + ": the name head is kept for the head group"},
                       {format("size({}) > 17", groups), groups + ": must have at most 17 groups"}},
          .warnings = {no_multi_kueue("spec.managedBy")}};
}

JobKind ray_cluster() {
  JobKind kind = ray("RayCluster", "spec");
  kind.active = "status.state == 'ready' || condition('RayClusterSuspending')";
  kind.ready = "status.state == 'ready'";
  kind.ready_pods = "status.readyWorkerReplicas + 1";
  return kind;
}

JobKind ray_job() {
  JobKind kind = ray("RayJob", "spec.rayClusterSpec");
  kind.pod_sets.push_back({.when = "spec.submissionMode == 'K8sJobMode'",
                           .name = "submitter",
                           .pod_template = "spec.submitterPodTemplate",
                           .pod_labels = {{"app.kubernetes.io/created-by", "'kuberay-operator'"},
                                          {label::job_name, "metadata.name"},
                                          {"job-name", "metadata.name"},
                                          {"ray.io/originated-from-cr-name", "metadata.name"},
                                          {"ray.io/originated-from-crd", "'RayJob'"}},
                           .complete = [](Json job, Json written) {
                             return written ? ""
                                            : ray_submitter(job["spec"]["rayClusterSpec"]["headGroupSpec"]["template"]);
                           }});
  kind.active =
      "status.jobDeploymentStatus != '' && status.jobDeploymentStatus != 'Suspended' && "
      "status.jobDeploymentStatus != 'ValidationFailed' && !(status.jobDeploymentStatus == 'Waiting' && spec.suspend)";
  // KubeRay ignores `suspend` while an interactive job waits for its jobId. A fault-tolerant job is Suspending until
  // Redis is clean, which takes quota that the job itself would be keeping.
  kind.leaves_children = "status.jobDeploymentStatus == 'Waiting' || status.jobDeploymentStatus == 'Suspending' && " +
                         is_fault_tolerant("spec.rayClusterSpec");
  // An interactive job is Waiting once its cluster is ready, and never copies that cluster's status meanwhile.
  kind.ready = "status.rayClusterStatus.state == 'ready' || status.jobDeploymentStatus == 'Waiting' && !spec.suspend";
  kind.ready_pods = "status.rayClusterStatus.readyWorkerReplicas + 2";
  kind.is_sized_by_children = true;
  const std::string ended = "(status.jobDeploymentStatus == 'Complete' || status.jobDeploymentStatus == 'Failed')";
  kind.succeeded = {ended + " && status.jobStatus == 'SUCCEEDED'", "status.message"};
  kind.failed = {ended + " && status.jobStatus != 'SUCCEEDED'", "status.message"};
  kind.on_hold = "status.jobDeploymentStatus == 'ValidationFailed'";
  kind.exempt = "size(spec.clusterSelector) > 0 && !has(spec.rayClusterSpec)";
  kind.refusals.push_back(
      {"size(spec.clusterSelector) > 0", "spec.clusterSelector: cannot be set together with spec.rayClusterSpec"});
  kind.refusals.push_back(
      {"!has(spec.rayClusterSpec)", "spec.rayClusterSpec: is required without spec.clusterSelector"});
  kind.refusals.push_back({"!spec.shutdownAfterJobFinishes",
                           "spec.shutdownAfterJobFinishes: must be true, or the cluster would outlive its quota"});
  return kind;
}

JobKind ray_service() {
  JobKind kind = ray("RayService", "spec.rayClusterConfig");
  kind.suspend = "spec.rayClusterConfig.suspend";
  kind.pod_sets.back().pod_labels = {{"ray.io/serve", "'true'"}};
  // From 1.7, KubeRay copies the former field to a cluster only as it makes one.
  kind.newer_suspend = "spec.suspend";
  kind.active =
      "condition('Ready') || condition('Suspending') || spec.suspend && "
      "(status.activeServiceStatus.rayClusterName != '' || status.pendingServiceStatus.rayClusterName != '')";
  kind.ready = "condition('Ready')";
  kind.ready_pods = "status.activeServiceStatus.rayClusterStatus.readyWorkerReplicas + 1";
  kind.is_sized_by_children = true;
  // A service that was queued without the newer field has a suspended cluster, which `None` forbids KubeRay to replace.
  kind.leaves_children =
      "has(spec.suspend) && !spec.suspend && spec.upgradeStrategy.type == 'None' || "
      "condition('Suspending') && " +
      is_fault_tolerant("spec.rayClusterConfig");
  return kind;
}

JobKind train_job() {
  JobKind kind = job_set();
  kind.api_version = TrainingRuntime::cluster_kind.api_version;
  kind.name = "TrainJob";
  kind.plural = "trainjobs";
  kind.render = render_train_job;
  kind.needs_runtime = true;
  kind.admission_site = AdmissionSite::RuntimePatch;
  kind.active = "sum(status.jobsStatus[*].active) > 0";
  // Only the rendered JobSet says how many Jobs must be ready.
  kind.ready = "false";
  kind.succeeded = upon("Complete");
  return kind;
}

JobKind app_wrapper() {
  const char* const message = "status.conditions[type == 'QuotaReserved'].message";
  return {.api_version = "workload.codeflare.dev/v1beta2",
          .name = "AppWrapper",
          .plural = "appwrappers",
          .suspend = "spec.suspend",
          .render = render_app_wrapper,
          .pod_sets = {{.for_each = "spec.podSets",
                        .name_from = "item.name",
                        .pod_template = "item.template",
                        .count = "item.count",
                        .pod_labels = {{"workload.codeflare.dev/appwrapper", "metadata.name"}},
                        .compute_ranks = app_wrapper_ranks}},
          .admission_site = AdmissionSite::PodSetInfos,
          .active = "condition('QuotaReserved')",
          .ready = "condition('PodsReady')",
          .succeeded = {"status.phase == 'Succeeded'", message},
          .failed = {"status.phase == 'Failed' && !condition('ResourcesDeployed')", message},
          .warnings = {no_multi_kueue("spec.managedBy")}};
}

JobKind spark_application() {
  const auto is = [](std::string_view state) { return format("status.applicationState.state == '{}'", state); };
  const char* const message = "status.applicationState.errorMessage";
  return {.api_version = "sparkoperator.k8s.io/v1beta2",
          .name = "SparkApplication",
          .plural = "sparkapplications",
          .suspend = "spec.suspend",
          .render = render_spark_application,
          .pod_sets = {{.for_each = "spec.podSets",
                        .name_from = "item.name",
                        .pod_template = "item.template",
                        .count = "item.count",
                        // With `launched-by-spark-operator`, the operator's webhook would apply the application
                        // to a dry run a second time.
                        .pod_labels = {{"spark-role", "podSet"}, {"sparkoperator.k8s.io/app-name", "metadata.name"}}}},
          .admission_site = AdmissionSite::SparkRoles,
          .active = format("{} || {} || status.driverInfo.podName != '' && !({})", is("SUBMITTED"), is("RUNNING"),
                           is("SUSPENDED")),
          .ready = is("RUNNING"),
          .succeeded = {is("COMPLETED"), message},
          .failed = {is("FAILED"), message},
          .refusals = {{"(spec.mode ?? 'cluster') != 'cluster'",
                        "spec.mode: must be cluster, or the driver would run outside quota"},
                       {"spec.dynamicAllocation.enabled",
                        "spec.dynamicAllocation.enabled: must be false, or the application would outgrow its quota"},
                       {"spec.sparkConf['spark.dynamicAllocation.enabled'] == 'true'",
                        "spec.sparkConf[spark.dynamicAllocation.enabled]: must be false, or the application would "
                        "outgrow its quota"}},
          .refine = refine_spark_application};
}

}  // namespace

const std::vector<JobKind>& built_in_kinds() {
  static const std::vector<JobKind> kinds{
      job(),
      job_set(),
      kubeflow("PyTorchJob", "spec.pytorchReplicaSpecs", {"Master", "Worker"}),
      kubeflow("TFJob", "spec.tfReplicaSpecs", {"Chief", "Master", "PS", "Worker", "Evaluator"}),
      kubeflow("XGBoostJob", "spec.xgbReplicaSpecs", {"Master", "Worker"}),
      kubeflow("PaddleJob", "spec.paddleReplicaSpecs", {"Master", "Worker"}),
      kubeflow("JAXJob", "spec.jaxReplicaSpecs", {"Worker"}),
      mpi_job(),
      ray_cluster(),
      ray_job(),
      ray_service(),
      train_job(),
      app_wrapper(),
      spark_application(),
  };
  return kinds;
}

}  // namespace berth::api
