"""What the real operators do that a queue might not expect, played by stand-ins. `real_operators` has the originals."""
from rig import kuberay
from rig.cluster import is_true, quota
from rig.operators import (ENABLED, JOBSET, LWS, PREEMPTS, RACK, child, install, labelled, latest, make_pods,
                           operating, outcome, pod_sets, pool, racks, ray_cluster, replicas, replicated, report,
                           running, started, submit, template, waits)
from rig.scenario import scenario

REDIS = {"gcsFaultToleranceOptions": {"redisAddress": "redis:6379"}}
LEARNERS = [{"groupName": "learners", **replicas(1, gpu=8)}]


def with_kuberay(c):
    install(c, "RayCluster", "RayJob", "RayService")
    c.plane.discover_kinds()
    pool(c, "owned", 1, gpu=8)
    c.queue("team", PREEMPTS, flavors=[quota("owned", cpu=4, memory="4Gi", gpu=8)])
    return operating(lambda: kuberay.reconcile(c))


def gives_way_and_comes_back(c, name, meanwhile=lambda: None):
    c.eventually(lambda: len(running(c, name)) == 2 and is_true(c.workload(name), "PodsReady"))
    c.job("urgent", "team", priority=100, gpu=8)
    c.eventually(lambda: c.running("urgent") == 1 and not running(c, name))
    meanwhile()
    c.finish("urgent")
    c.settles(lambda: len(running(c, name)) == 2)


def finish_cleanup(c, name):
    c.settles(lambda: c.running(f"cleanup-{name}") == 1)
    c.finish(f"cleanup-{name}")
    c.eventually(lambda: not c.api.get("Job", f"cleanup-{name}"))


@scenario(peers="fail", config=ENABLED)
def rayservice_starts_and_stops_though_its_cluster_is_copied_only_once(c):
    with with_kuberay(c):
        c.job("holder", "team", gpu=8)
        c.eventually(lambda: c.running("holder"))
        service = submit(c, "RayService", "model", rayClusterConfig=ray_cluster(workerGroupSpecs=LEARNERS))
        c.settles(lambda: waits(c, service) and not c.api.list("RayCluster"))
        c.finish("holder")
        gives_way_and_comes_back(c, "model")


@scenario(peers="skip", config=ENABLED)
def rayservice_that_was_queued_with_a_suspended_cluster_starts(c):
    """So Kueue and earlier releases leave one."""
    with with_kuberay(c):
        c.job("holder", "team", gpu=8)
        c.eventually(lambda: c.running("holder"))
        submit(c, "RayService", "model", upgradeStrategy={"type": "None"},
               rayClusterConfig=ray_cluster(workerGroupSpecs=LEARNERS))
        c.api.patch("RayService", "model", {"spec": {"suspend": None}})
        c.eventually(lambda: c.api.get("RayCluster", "model-ray")["spec"]["suspend"])
        c.finish("holder")
        gives_way_and_comes_back(c, "model")


@scenario(peers="fail", config=ENABLED)
def interactive_rayjob_is_preempted_and_resumed_while_it_waits_for_a_job_id(c):
    with with_kuberay(c):
        job = submit(c, "RayJob", "shell", submissionMode="InteractiveMode", shutdownAfterJobFinishes=True,
                     rayClusterSpec=ray_cluster(workerGroupSpecs=LEARNERS))
        gives_way_and_comes_back(c, "shell", c.restart)
        assert latest(c, job)["status"]["jobDeploymentStatus"] == "Waiting"


@scenario(peers="fail", config=ENABLED)
def redis_is_cleaned_after_a_rayjob_is_preempted_and_after_it_ends(c):
    with with_kuberay(c):
        job = submit(c, "RayJob", "ppo", shutdownAfterJobFinishes=True,
                     rayClusterSpec=ray_cluster(workerGroupSpecs=LEARNERS, **REDIS))
        gives_way_and_comes_back(c, "ppo", lambda: finish_cleanup(c, "ppo-ray"))
        report(c, job, jobDeploymentStatus="Complete", jobStatus="SUCCEEDED")
        c.eventually(lambda: outcome(c, "ppo") == "Succeeded")
        finish_cleanup(c, "ppo-ray")


@scenario(peers="fail", config=ENABLED)
def redis_is_cleaned_within_quota_after_a_rayservice_is_gone(c):
    with with_kuberay(c):
        submit(c, "RayService", "model", rayClusterConfig=ray_cluster(**REDIS))
        c.eventually(lambda: running(c, "model"))
        c.job("next", "team", cpu=4)
        c.api.delete("RayService", "model")
        c.eventually(lambda: c.running("next"))
        c.api.delete("RayCluster", "model-ray")
        c.settles(lambda: c.waiting("cleanup-model-ray"))
        c.finish("next")
        finish_cleanup(c, "model-ray")


@scenario(peers="fail", config=ENABLED)
def suspended_ray_worker_group_needs_neither_quota_nor_nodes(c):
    def suspend(value):
        path = "/spec/workerGroupSpecs/0/suspend"
        c.api.patch("RayCluster", "lab", [{"op": "add", "path": path, "value": value}], style="json")

    with with_kuberay(c):
        submit(c, "RayCluster", "lab", **ray_cluster(workerGroupSpecs=[
            *LEARNERS, {"groupName": "idle", "suspend": True, **replicas(4, gpu=8)}]))
        c.eventually(lambda: len(running(c, "lab")) == 2)
        assert pod_sets(c.workload("lab")) == {"head": 1, "learners": 1, "idle": 0}
        head = c.api.get("Pod", "lab-head")["metadata"]["uid"]
        c.job("next", "team", gpu=8)
        suspend(True)
        c.settles(lambda: c.running("next") and c.api.get("Pod", "lab-head")["metadata"]["uid"] == head)
        suspend(False)
        c.settles(lambda: not running(c, "lab"))
        c.finish("next")
        c.eventually(lambda: len(running(c, "lab")) == 2)


@scenario(peers="fail", config=ENABLED)
def launcher_that_was_made_before_the_admission_takes_its_held_room(c):
    """Up to 0.7 the MPI operator only resumes that Job. 0.8.2 cannot resume one that has a start time."""
    def suspend_launcher(value):
        c.api.patch("Job", "pi-launcher", {"spec": {"suspend": value}})

    install(c, "MPIJob")
    taint = {"key": "example.com/owned", "effect": "NoSchedule"}
    pool(c, "owned", 1, {"tolerations": [{**taint, "operator": "Exists"}]}, taints=[taint])
    c.node("elsewhere")
    c.queue("team", flavors=[quota("owned", cpu=8)])
    job = submit(c, "MPIJob", "pi", mpiReplicaSpecs={"Launcher": replicas(1, cpu=2), "Worker": replicas(2, cpu=3)})
    launcher = job["spec"]["mpiReplicaSpecs"]["Launcher"]["template"]
    child(c, job, "Job", "pi-launcher", {"suspend": True, "template": launcher})
    job = started(c, job)
    suspend_launcher(False)
    make_pods(c, job, "worker", 2, job["spec"]["mpiReplicaSpecs"]["Worker"]["template"], {})
    c.eventually(lambda: running(c, "pi-") == ["owned-1"] * 3)
    suspend_launcher(True)
    c.eventually(lambda: "startTime" not in c.api.get("Job", "pi-launcher")["status"])


@scenario(config=ENABLED)
def pytorch_workers_may_ask_to_be_near_the_master(c):
    install(c, "PyTorchJob")
    racks(c, 2)
    c.queue("team", gpu=16)
    master = {"training.kubeflow.org/job-role": "master"}
    near = {"affinity": {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [
        {"topologyKey": RACK, "labelSelector": {"matchLabels": master}}]}}}
    job = started(c, submit(c, "PyTorchJob", "bert", pytorchReplicaSpecs={
        "Master": replicas(1, gpu=8), "Worker": replicas(1, near, gpu=8)}))
    for role, labels in (("Master", master), ("Worker", {})):
        make_pods(c, job, role.lower(), 1, job["spec"]["pytorchReplicaSpecs"][role]["template"], labels)
    c.eventually(lambda: running(c, "bert") == ["a0", "a1"])


def exclusive(pod_template, key, value):
    """A leader, as either operator's webhook leaves it."""
    def term(*rules):
        return {"requiredDuringSchedulingIgnoredDuringExecution": [
            {"topologyKey": RACK, "labelSelector": {"matchExpressions": list(rules)}}]}

    own = {"key": key, "values": [value]}
    affinity = {"podAffinity": term({**own, "operator": "In"}),
                "podAntiAffinity": term({"key": key, "operator": "Exists"}, {**own, "operator": "NotIn"})}
    return labelled({**pod_template, "spec": {**pod_template["spec"], "affinity": affinity}}, {key: value})


def following(c, leader, pod_template):
    """Neither operator makes a follower before its leader is bound."""
    rack = c.eventually(lambda: c.node_of(leader))[0]
    return {**pod_template, "spec": {**pod_template["spec"], "nodeSelector": {RACK: rack}}}


@scenario(peers="skip", config=ENABLED)
def jobset_with_exclusive_placement_gets_a_whole_rack_for_each_job(c):
    install(c, "JobSet")
    racks(c, 1, 3, 2, 1)
    c.queue("team", gpu=64)
    jobset = started(c, submit(c, "JobSet", "tune", {f"alpha.{JOBSET}/exclusive-topology": RACK},
                               replicatedJobs=[replicated("slice", 2, 2, gpu=8)]))
    for index in range(2):
        job, key = f"tune-slice-{index}", f"{JOBSET}/job-key"
        pods = labelled(jobset["spec"]["replicatedJobs"][0]["template"]["spec"]["template"],
                        {key: job, f"{JOBSET}/job-index": str(index)})
        child(c, jobset, "Pod", f"{job}-0", **exclusive(pods, key, job))
        child(c, jobset, "Pod", f"{job}-1", **following(c, f"{job}-0", pods))
    c.eventually(lambda: [node[0] for node in running(c, "tune")] == ["b", "b", "c", "c"])


@scenario(peers="skip", config=ENABLED)
def leaderworkerset_with_exclusive_placement_goes_to_a_rack_that_holds_it(c):
    def stateful_set(name, count, pod_template, labels, annotations=None):
        labels = {f"{LWS}/name": "llm", f"{LWS}/group-index": "0", key: "llm-0", "part": name, **labels}
        child(c, lws, "StatefulSet", name, {
            "replicas": count, "podManagementPolicy": "Parallel", "selector": {"matchLabels": labels},
            "template": labelled(pod_template, labels, annotations)})

    install(c, "LeaderWorkerSet")
    racks(c, 2, 2, 3, 2)
    c.queue("team", gpu=96)
    key, pods = f"{LWS}/group-key", template({"restartPolicy": "Always"}, gpu=8)
    lws = submit(c, "LeaderWorkerSet", "llm", {f"{LWS}/exclusive-topology": RACK}, replicas=1,
                 leaderWorkerTemplate={"size": 3, "leaderTemplate": pods, "workerTemplate": pods})
    group = lws["spec"]["leaderWorkerTemplate"]
    stateful_set("llm", 1, exclusive(group["leaderTemplate"], key, "llm-0"), {f"{LWS}/worker-index": "0"})
    stateful_set("llm-0", 2, following(c, "llm-0", group["workerTemplate"]), {}, {f"{LWS}/leader-name": "llm-0"})
    c.eventually(lambda: running(c, "llm") == ["c0", "c1", "c2"])
