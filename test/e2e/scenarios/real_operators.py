"""Berth with the real JobSet, LeaderWorkerSet, KubeRay, MPI and Kubeflow training operators."""
from rig import kubelet
from rig.api import KINDS
from rig.cluster import condition, is_true
from rig.elastic import ELASTIC, sizes
from rig.lives import (AMPLE, EXAMPLES, evictions, gpu_nodes, live_pods, live_through, run_samples, runs_whole, succeed,
                       with_operator, workloads_of)
from rig.operators import (JOBSET, LWS, PREEMPTS, RACK, latest, outcome, racks, ray_cluster, replicas, replicated,
                           submit, template, waits)

KINDS["EndpointSlice"] = ("discovery.k8s.io/v1", "endpointslices", True)


def racks_by(c, name, label):
    """The racks of each group of the object's pods, as the label tells them apart."""
    groups = {}
    for pod in live_pods(c, name):
        groups.setdefault(pod["metadata"]["labels"].get(label), set()).add(pod["spec"]["nodeName"][0])
    return sorted("".join(sorted(each)) for each in groups.values())


# JobSet.

@with_operator("jobset")
def jobset_life(c, operator):
    live_through(c, operator, "JobSet", coordinator={"replicatedJob": "driver"},
                 replicatedJobs=[replicated("driver", 1, cpu=1), replicated("train", 2, gpu=8)])


@with_operator("jobset")
def jobset_samples(c, operator):
    run_samples(c, EXAMPLES / "jobset.yaml")


@with_operator("jobset")
def jobset_restarts_within_its_quota_and_completes(c, operator):
    c.node("n1", cpu=32)
    c.queue("team", cpu=8)
    parts = replicated("part", 4, cpu=2)
    parts["template"]["spec"]["backoffLimit"] = 0
    jobset = submit(c, "JobSet", "tune", failurePolicy={"maxRestarts": 1}, replicatedJobs=[parts])
    c.eventually(lambda: runs_whole(c, "tune"))
    c.job("other", "team", cpu=6)
    for i in range(3):
        c.finish(f"tune-part-{i}")
    c.settles(lambda: len(live_pods(c, "tune")) == 1 and c.waiting("other"))
    c.finish("tune-part-3", phase="Failed")
    c.settles(lambda: latest(c, jobset)["status"]["restarts"] == 1 and runs_whole(c, "tune") and c.waiting("other"))
    succeed(c, "tune")
    c.eventually(lambda: outcome(c, "tune") == "Succeeded" and c.running("other"))


@with_operator("jobset")
def jobset_replaces_a_pod_that_is_stuck_on_an_unreachable_node(c, operator):
    racks(c, 3)
    c.queue("team", gpu=16)
    submit(c, "JobSet", "tune", replicatedJobs=[replicated("train", 1, 2, gpu=8)])
    c.eventually(lambda: runs_whole(c, "tune"))
    pod = live_pods(c, "tune")[0]
    node, name = pod["spec"]["nodeName"], pod["metadata"]["name"]
    c.api.patch("Node", node, {"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}}, sub="status")
    c.api.patch("Node", node, {"spec": {"taints": [
        {"key": "node.kubernetes.io/unreachable", "effect": effect} for effect in ("NoSchedule", "NoExecute")]}})
    c.api.patch("Pod", name, {"metadata": {"annotations": {kubelet.STOP_SECONDS: "3600"}}})
    c.api.delete("Pod", name)
    c.eventually(lambda: runs_whole(c, "tune") and node not in gpu_nodes(c, "tune"), 60)


@with_operator("jobset")
def jobset_with_exclusive_placement(c, operator):
    racks(c, 1, 3, 2, 1)
    c.queue("team", gpu=64)
    exclusive = {f"alpha.{JOBSET}/exclusive-topology": RACK}
    submit(c, "JobSet", "tune", exclusive, replicatedJobs=[replicated("slice", 2, 2, gpu=8)])
    c.settles(lambda: runs_whole(c, "tune") and racks_by(c, "tune", f"{JOBSET}/job-key") == ["b", "c"], 60)
    late = submit(c, "JobSet", "late", replicatedJobs=[replicated("slice", 3, annotations=exclusive, gpu=8)])
    c.settles(lambda: waits(c, late))
    c.api.delete("JobSet", "tune")
    c.eventually(lambda: runs_whole(c, "late") and len(set(racks_by(c, "late", f"{JOBSET}/job-key"))) == 3, 60)


# LeaderWorkerSet.

def group_of(size, leader=None, **more):
    always = {"restartPolicy": "Always"}
    return {"size": size, "workerTemplate": template(always, gpu=8),
            **({"leaderTemplate": template(always, **leader)} if leader else {}), **more}


@with_operator("lws")
def leaderworkerset_life(c, operator):
    live_through(c, operator, "LeaderWorkerSet", replicas=1, leaderWorkerTemplate=group_of(3, {"cpu": 1}))


@with_operator("lws")
def leaderworkerset_samples(c, operator):
    samples = operator.source / "docs/examples/sample"
    run_samples(c, EXAMPLES / "leaderworkerset.yaml", samples / "lws.yaml", samples / "lws-multi-template.yaml",
                samples / "lws-rollout-strategy.yaml", samples / "lws-exclusive-placement.yaml")


@with_operator("lws")
def leaderworkerset_rolls_and_scales_within_its_quota(c, operator):
    def images():
        return [pod["spec"]["containers"][0]["image"] for pod in live_pods(c, "llm")]

    racks(c, 8)
    c.queue("team", gpu=48)
    lws = submit(c, "LeaderWorkerSet", "llm", replicas=2, startupPolicy="LeaderReady", leaderWorkerTemplate=group_of(2),
                 rolloutStrategy={"rollingUpdateConfiguration": {"maxSurge": 1, "maxUnavailable": 0}})
    c.eventually(lambda: len(images()) == 4)
    image = "/spec/leaderWorkerTemplate/workerTemplate/spec/containers/0/image"
    c.api.patch("LeaderWorkerSet", "llm", [{"op": "add", "path": image, "value": "example.invalid/new"}], style="json")
    c.settles(lambda: images() == ["example.invalid/new"] * 4 and len(workloads_of(c, "llm")) == 2, 90)
    c.kubectl("scale", lws["kind"], "llm", "--replicas=4")
    c.settles(lambda: len(images()) == 6 and len(workloads_of(c, "llm")) == 4)
    c.kubectl("scale", lws["kind"], "llm", "--replicas=1")
    c.eventually(lambda: len(images()) == 2 and len(workloads_of(c, "llm")) == 1)


@with_operator("lws")
def leaderworkerset_with_exclusive_placement(c, operator):
    racks(c, 2, 4, 3, 2)
    c.queue("team", gpu=96)
    submit(c, "LeaderWorkerSet", "llm", {f"{LWS}/exclusive-topology": RACK}, replicas=2,
           leaderWorkerTemplate=group_of(3, {"gpu": 8}))
    c.settles(lambda: runs_whole(c, "llm") and racks_by(c, "llm", f"{LWS}/group-key") == ["b", "c"], 60)


@with_operator("lws")
def leaderworkerset_with_exclusive_placement_of_subgroups(c, operator):
    racks(c, 1, 3, 2, 1)
    c.queue("team", gpu=96)
    submit(c, "LeaderWorkerSet", "llm", {f"{LWS}/subgroup-exclusive-topology": RACK}, replicas=1,
           leaderWorkerTemplate=group_of(4, subGroupPolicy={"subGroupSize": 2}))
    c.settles(lambda: runs_whole(c, "llm") and racks_by(c, "llm", f"{LWS}/subgroup-key") == ["b", "c"], 60)


# The Kubeflow operators.

def named(container, role):
    """The training operator finds its container by name."""
    role["template"]["spec"]["containers"][0]["name"] = container
    return {**role, "restartPolicy": "OnFailure"}


@with_operator("training-operator")
def pytorchjob_life(c, operator):
    live_through(c, operator, "PyTorchJob",
                 pytorchReplicaSpecs={role: named("pytorch", replicas(1, gpu=8)) for role in ("Master", "Worker")})


@with_operator("training-operator")
def training_operator_samples(c, operator):
    samples = ("pytorch/simple", "tensorflow/dist-mnist/tf_job_mnist", "xgboost/xgboostjob", "paddlepaddle/simple-cpu",
               "jax/cpu-demo/demo")
    run_samples(c, *(EXAMPLES / f"{kind}job.yaml" for kind in ("pytorch", "tf", "xgboost", "paddle", "jax")),
                *(operator.source / f"examples/{sample}.yaml" for sample in samples))


@with_operator("training-operator")
def tfjob_whose_workers_follow_its_chief_succeeds(c, operator):
    racks(c, 1, 3)
    c.queue("team", gpu=32)
    near = {"affinity": {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [
        {"topologyKey": RACK, "labelSelector": {"matchLabels": {"training.kubeflow.org/job-role": "master"}}}]}}}
    submit(c, "TFJob", "mnist", tfReplicaSpecs={"Chief": named("tensorflow", replicas(1, gpu=8)),
                                                "Worker": named("tensorflow", replicas(2, near, gpu=8))})
    c.eventually(lambda: gpu_nodes(c, "mnist") == ["b0", "b1", "b2"])
    succeed(c, "mnist")
    c.eventually(lambda: outcome(c, "mnist") == "Succeeded")


def mpi_roles():
    return {"Launcher": replicas(1, cpu=1), "Worker": replicas(2, gpu=8)}


@with_operator("mpi-operator")
def mpijob_life(c, operator):
    live_through(c, operator, "MPIJob", mpiReplicaSpecs=mpi_roles())


@with_operator("mpi-operator")
def mpijob_whose_launcher_waits_for_its_workers_succeeds(c, operator):
    racks(c, 2)
    c.queue("team", cpu=1, gpu=16)
    submit(c, "MPIJob", "pi", launcherCreationPolicy="WaitForWorkersReady", runPolicy={"cleanPodPolicy": "Running"},
           mpiReplicaSpecs=mpi_roles())
    c.eventually(lambda: runs_whole(c, "pi"))
    c.job("next", "team", gpu=8)
    c.finish("pi-launcher")
    c.eventually(lambda: outcome(c, "pi") == "Succeeded" and c.running("next"))


@with_operator("mpi-operator")
def mpi_operator_samples(c, operator):
    samples = ("pi/pi", "pi/pi-intel", "horovod/tensorflow-mnist", "tensorflow-benchmarks/tensorflow-benchmarks")
    run_samples(c, EXAMPLES / "mpijob.yaml", *(operator.source / f"examples/v2beta1/{each}.yaml" for each in samples))


# KubeRay.

def learners(**more):
    group = {"groupName": "learners", "labels": {"example.com/role": "learner"}, **replicas(2, gpu=8)}
    return ray_cluster(workerGroupSpecs=[group], **more)


REDIS = {"gcsFaultToleranceOptions": {"redisAddress": "redis:6379"}}
RAY_JOB = {"shutdownAfterJobFinishes": True, "entrypoint": "python train.py"}
SERVE = {"serveConfigV2": "applications: [{name: app, import_path: app.graph}]"}


def finish_redis_cleanup(c):
    def cleanup():
        return [pod for pod in c.api.list("Pod", labelSelector="ray.io/node-type=redis-cleanup")
                if pod["status"]["phase"] == "Running"]

    c.kubelet.end(c.eventually(cleanup, 60)[0], "Succeeded")
    c.eventually(lambda: not any(each["metadata"].get("deletionTimestamp") for each in c.api.list("RayCluster")))


def serve(c, name):
    """Stands in for the EndpointSlice controller."""
    c.api.create("EndpointSlice", name, labels={"kubernetes.io/service-name": f"{name}-serve-svc"}, addressType="FQDN",
                 endpoints=[{"addresses": ["head.invalid"], "conditions": {"ready": True},
                             "targetRef": {"kind": "Pod", "name": "head", "uid": "head"}}])


@with_operator("kuberay")
def raycluster_life(c, operator):
    live_through(c, operator, "RayCluster", **learners())


@with_operator("kuberay")
def rayjob_life(c, operator):
    live_through(c, operator, "RayJob", rayClusterSpec=learners(), **RAY_JOB)


@with_operator("kuberay")
def interactive_rayjob_life(c, operator):
    live_through(c, operator, "RayJob", submissionMode="InteractiveMode", shutdownAfterJobFinishes=True,
                 rayClusterSpec=learners())


@with_operator("kuberay")
def rayservice_life(c, operator):
    live_through(c, operator, "RayService", lambda: serve(c, "work"), rayClusterConfig=learners(), **SERVE)


@with_operator("kuberay")
def kuberay_samples(c, operator):
    samples = ("cluster.sample", "cluster.complete", "job.shutdown", "job.kueue-toy-sample", "service.sample")
    run_samples(c, *(EXAMPLES / f"ray{kind}.yaml" for kind in ("cluster", "job", "service")),
                EXAMPLES / "elastic/raycluster.yaml",
                *(operator.source / f"config/samples/ray-{sample}.yaml" for sample in samples))


@with_operator("kuberay")
def redis_is_cleaned_after_a_rayjob_is_preempted_and_after_it_ends(c, operator):
    racks(c, 2)
    c.queue("team", PREEMPTS, gpu=16, **AMPLE)
    submit(c, "RayJob", "ppo", submissionMode="HTTPMode", rayClusterSpec=learners(**REDIS), **RAY_JOB)
    c.eventually(lambda: is_true(c.workload("ppo"), "PodsReady"), 60)
    c.job("urgent", "team", pods=2, priority=100, gpu=8)
    c.eventually(lambda: c.running("urgent") == 2)
    finish_redis_cleanup(c)
    c.finish("urgent")
    c.eventually(lambda: runs_whole(c, "ppo"), 60)
    operator.dashboard.job_status = "SUCCEEDED"
    c.eventually(lambda: outcome(c, "ppo") == "Succeeded")
    finish_redis_cleanup(c)


@with_operator("kuberay")
def redis_is_cleaned_after_a_rayservice_or_a_waiting_raycluster_is_deleted(c, operator):
    racks(c, 2)
    c.queue("team", gpu=16, **AMPLE)
    submit(c, "RayService", "model", rayClusterConfig=learners(**REDIS), **SERVE)
    c.eventually(lambda: runs_whole(c, "model"), 60)
    lab = submit(c, "RayCluster", "lab", **learners(**REDIS))
    c.eventually(lambda: waits(c, lab) and latest(c, lab)["metadata"].get("finalizers"))
    for kind, name in (("RayCluster", "lab"), ("RayService", "model")):
        c.api.delete(kind, name)
        finish_redis_cleanup(c)
    c.eventually(lambda: not c.api.list("Workload") and not c.api.list("RayService"))


@with_operator("kuberay")
def suspended_ray_worker_group_gives_its_quota_back(c, operator):
    def suspend(value):
        c.api.patch("RayCluster", "lab", [{"op": "add", "path": "/spec/workerGroupSpecs/0/suspend", "value": value}],
                    style="json")

    racks(c, 2)
    c.queue("team", gpu=16, **AMPLE)
    submit(c, "RayCluster", "lab", **learners())
    c.eventually(lambda: runs_whole(c, "lab"))
    c.job("next", "team", pods=2, gpu=8)
    suspend(True)
    c.eventually(lambda: c.running("next") == 2 and len(live_pods(c, "lab")) == 1 and not evictions(c, "lab"))
    suspend(False)
    c.settles(lambda: not live_pods(c, "lab") and condition(c.workload("lab"), "QuotaReserved")["status"] == "False")
    operator.restart()  # or for 5 minutes it may expect to see the workers that it made and deleted in one moment
    c.finish("next")
    c.eventually(lambda: len(live_pods(c, "lab")) == 3)


def follows_its_autoscaler(c, kind, spec_with, once_running=lambda: None):
    """The scenario is Ray's autoscaler, which edits the RayCluster and names the workers that are to go."""
    def scale(workers, *leaving):
        group = "/spec/workerGroupSpecs/0"
        c.api.patch("RayCluster", c.api.list("RayCluster")[0]["metadata"]["name"], [
            {"op": "add", "path": f"{group}/replicas", "value": workers},
            {"op": "add", "path": f"{group}/scaleStrategy", "value": {"workersToDelete": list(leaving)}}], style="json")

    def workers(phase):
        return sorted(pod["metadata"]["name"] for pod in c.api.list("Pod", labelSelector="ray.io/node-type=worker")
                      if pod["status"]["phase"] == phase)

    racks(c, 4)
    c.queue("team", PREEMPTS, gpu=24, **AMPLE)
    group = {"groupName": "learners", "minReplicas": 0, "maxReplicas": 8, **replicas(1, gpu=8)}
    submit(c, kind, "ray", ELASTIC, **spec_with(ray_cluster(enableInTreeAutoscaling=True, workerGroupSpecs=[group])))
    first = c.eventually(lambda: workers("Running"), 60)
    once_running()
    planned = c.workload("ray")["spec"]["podSets"][0]["template"]["spec"]["containers"]
    real = c.api.list("Pod", labelSelector="ray.io/node-type=head")[0]["spec"]["containers"]
    assert [each["resources"] for each in planned[1:]] == [each["resources"] for each in real[1:]]

    scale(3)
    c.eventually(lambda: len(workers("Running")) == 3 and sizes(c, "ray", "learners") == [(3, True)])
    scale(4)
    c.settles(lambda: len(workers("Pending")) == 1 and sizes(c, "ray", "learners") == [(3, True), (4, False)])
    c.restart()
    c.consistently(lambda: len(workers("Running")) == 3 and first[0] in workers("Running"))
    c.job("batch", "team", gpu=8)
    scale(2, *workers("Pending"), first[0])
    c.eventually(lambda: c.running("batch") and sizes(c, "ray", "learners") == [(2, True)])
    c.job("urgent", "team", pods=3, priority=100, gpu=8)
    c.eventually(lambda: c.running("urgent") == 3 and not workers("Running"), 60)
    c.api.delete("Job", "batch")
    c.finish("urgent")
    c.eventually(lambda: workers("Running"), 60)


@with_operator("kuberay")
def elastic_raycluster_follows_its_autoscaler(c, operator):
    follows_its_autoscaler(c, "RayCluster", lambda cluster: cluster)


@with_operator("kuberay")
def elastic_rayjob_follows_its_autoscaler(c, operator):
    follows_its_autoscaler(c, "RayJob", lambda cluster: {"rayClusterSpec": cluster, **RAY_JOB})


@with_operator("kuberay")
def elastic_rayservice_follows_its_autoscaler(c, operator):
    follows_its_autoscaler(c, "RayService", lambda cluster: {"rayClusterConfig": cluster, **SERVE},
                           lambda: serve(c, "ray"))
