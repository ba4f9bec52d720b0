"""Berth with the real JobSet, LeaderWorkerSet, KubeRay, MPI and Kubeflow training operators."""
import json
from pathlib import Path

from rig import kubelet
from rig.api import KINDS
from rig.cluster import GPU, QUEUE_LABEL, condition, is_true, quota, resource_group
from rig.operators import (ENABLED, JOBSET, LWS, PREEMPTS, RACK, VERSIONS, latest, outcome, pod_sets, pool, racks,
                           ray_cluster, replicas, replicated, submit, template, waits)
from rig.scenario import scenario
from rig.systems import documents

EXAMPLES = Path(__file__).parents[3] / "manifests/examples"
WORKLOAD = "kueue.x-k8s.io/workload"
OWNED = {"key": "example.com/owned", "effect": "NoSchedule"}
AMPLE = {"cpu": 500, "memory": "2Ti"}
# The labels that all pods of a pod set may share and that its template still lacks, by the end of their keys.
UNKNOWN_BEFOREHAND = ("-hash", "-key", "-index", "controller-uid", "job-name", "pod-name", "restart-attempt",
                      "/priority", "ray.io/cluster", "ray.io/identifier", "ray.io/serve", "-replica-name", "job-role")
KINDS["EndpointSlice"] = ("discovery.k8s.io/v1", "endpointslices", True)


def with_operator(name):
    return scenario(peers="skip", config=ENABLED, operator=name)


def live_pods(c, name):
    """The running pods of the Workloads that the object of that name owns."""
    workloads = [each["metadata"]["name"] for each in workloads_of(c, name)]
    return [pod for pod in c.api.list("Pod")
            if pod["metadata"].get("annotations", {}).get(WORKLOAD) in workloads
            and pod["status"]["phase"] == "Running" and not pod["metadata"].get("deletionTimestamp")]


def workloads_of(c, name):
    return [each for each in c.api.list("Workload")
            if name in (ref["name"] for ref in each["metadata"].get("ownerReferences", []))]


def runs_whole(c, name):
    return len(live_pods(c, name)) == sum(sum(pod_sets(each).values()) for each in workloads_of(c, name)) > 0


def gpu_nodes(c, name):
    return sorted(pod["spec"]["nodeName"] for pod in live_pods(c, name)
                  if GPU in pod["spec"]["containers"][0]["resources"].get("requests", {}))


def runs_in(c, name, flavor):
    return runs_whole(c, name) and all(node.startswith(flavor) for node in gpu_nodes(c, name))


def evictions(c, name):
    stats = c.workload(name)["status"].get("schedulingStats", {})
    return {each["reason"]: each["count"] for each in stats.get("evictions", [])}


def check_labels(c, name):
    """Berth plans with the labels that the operator really gives."""
    for workload in workloads_of(c, name):
        for pod_set in workload["spec"]["podSets"]:
            planned = pod_set["template"].get("metadata", {}).get("labels", {}).items()
            real = [pod["metadata"]["labels"].items() for pod in live_pods(c, name)
                    if pod["metadata"]["labels"]["kueue.x-k8s.io/podset"] == pod_set["name"]
                    and pod["metadata"]["annotations"][WORKLOAD] == workload["metadata"]["name"]]
            shared = set.intersection(*map(set, real)) if real else planned
            assert not planned - shared, f"{name}: the pods of {pod_set['name']} lack {planned - shared}"
            missed = [key for key, _ in shared - planned
                      if not key.startswith("kueue.x-k8s.io/") and not key.endswith(UNKNOWN_BEFOREHAND)]
            assert not missed, f"{name}: pod set {pod_set['name']} is planned without {missed}"


def lose_node(c, node):
    """As the pod garbage collector would, a minute later."""
    c.api.delete("Node", node)
    for pod in c.api.list("Pod", fieldSelector=f"spec.nodeName={node}"):
        if c.api.get("Pod", pod["metadata"]["name"]):
            c.api.delete("Pod", pod["metadata"]["name"], gracePeriodSeconds=0)


def live_through(c, operator, kind, once_running=lambda: None, **spec):
    """The whole life of a job that has two pods of 8 GPUs: it waits, starts, loses a node, and is preempted."""
    pool(c, "owned", 3, {"tolerations": [{**OWNED, "operator": "Exists"}]}, taints=[OWNED], gpu=8)
    pool(c, "spot", 2, gpu=8)
    owned, spot = (quota(flavor, gpu=16, **AMPLE) for flavor in ("owned", "spot"))
    c.queue("team", PREEMPTS, flavors=[owned])
    c.job("holder", "team", gpu=8)
    c.eventually(lambda: c.running("holder"))
    submit(c, kind, "work", **spec)
    c.settles(lambda: c.workload("work") and not c.admitted("work") and len(c.kubelet.bindings) == 1)
    c.finish("holder")
    c.settles(lambda: runs_in(c, "work", "owned"), 60)
    check_labels(c, "work")
    once_running()
    c.eventually(lambda: is_true(c.workload("work"), "PodsReady"))

    bound = len(c.kubelet.bindings)
    operator.restart()
    c.restart()
    c.consistently(lambda: runs_whole(c, "work") and len(c.kubelet.bindings) == bound)

    lost = gpu_nodes(c, "work")[-1]
    lose_node(c, lost)
    c.settles(lambda: runs_in(c, "work", "owned") and lost not in gpu_nodes(c, "work"), 90)
    assert not evictions(c, "work")

    c.job("urgent", "team", pods=2, priority=100, gpu=8)
    c.eventually(lambda: c.running("urgent") == 2 and not live_pods(c, "work"), 60)
    c.api.patch("ClusterQueue", "team", {"spec": {"resourceGroups": [resource_group(owned, spot)]}})
    c.settles(lambda: runs_in(c, "work", "spot"), 60)
    assert evictions(c, "work") == {"Preempted": 1}

    c.job("next", "team", pods=2, gpu=8)
    c.api.delete(kind, "work")
    c.eventually(lambda: c.running("next") == 2 and not c.workload("work"), 60)
    c.eventually(lambda: all(pod["metadata"]["name"].startswith(("holder", "urgent", "next"))
                             for pod in c.api.list("Pod")))


def run_samples(c, *paths):
    """Each runs whole, with no change but its queue and namespace, and leaves nothing when it is deleted."""
    for i in range(3):
        c.node(f"n{i}", {"cloud.google.com/gke-nodepool": f"pool-{i}"}, gpu=16, **AMPLE)
    c.queue("team", gpu=48, **AMPLE)
    for path in paths:
        job = next(obj for obj in documents(path.read_text()) if obj["kind"] in VERSIONS)
        meta = job["metadata"]
        meta.setdefault("name", "sample")
        meta.update(namespace="default", labels={**meta.get("labels", {}), QUEUE_LABEL: "team"})
        c.apply(json.dumps(job))
        c.eventually(lambda: runs_whole(c, meta["name"]), 60)
        check_labels(c, meta["name"])
        c.api.delete(job["kind"], meta["name"])
        c.eventually(lambda: not c.api.list("Workload") and not c.api.list("Pod"), 60)


def succeed(c, name):
    for pod in live_pods(c, name):
        c.kubelet.end(pod, "Succeeded")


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
