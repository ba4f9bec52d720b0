"""Kinds that an operator runs: JobSet, PyTorchJob, MPIJob and RayJob. The scenario is the operator.

The CRDs here have no defaults, so objects spell out the fields that the real ones would fill in.
"""
from rig.api import ApiError
from rig.cluster import QUEUE_LABEL, condition, is_true, quota
from rig.operators import (ENABLED, child, install, labelled, latest, make_pods, outcome, pod_sets, pool, pools,
                           remove_pods, replicas, report, running, started, submit, suspended, template, waits)
from rig.scenario import scenario


def kubeflow_labels(job, role):
    return {"training.kubeflow.org/job-name": job["metadata"]["name"], "training.kubeflow.org/replica-type": role}


def run_pytorch(c, job):
    roles = job["spec"]["pytorchReplicaSpecs"]
    for role, spec in roles.items():
        make_pods(c, job, role.lower(), spec["replicas"], spec["template"], kubeflow_labels(job, role.lower()))
    report(c, job, "Running", replicaStatuses={role: {"active": spec["replicas"]} for role, spec in roles.items()})


def run_mpi_workers(c, job):
    spec = job["spec"]["mpiReplicaSpecs"]["Worker"]
    make_pods(c, job, "worker", spec["replicas"], spec["template"], kubeflow_labels(job, "worker"))


def run_mpi_launcher(c, job):
    launcher = labelled(job["spec"]["mpiReplicaSpecs"]["Launcher"]["template"], kubeflow_labels(job, "launcher"))
    child(c, job, "Job", f"{job['metadata']['name']}-launcher", {"template": launcher})


@scenario(config=ENABLED)
def jobset_is_one_workload_with_a_flavor_for_each_replicated_job(c):
    def replicated(name, count, parallelism, completions, **requests):
        spec = {"parallelism": parallelism, "completions": completions, "template": template(**requests)}
        return {"name": name, "replicas": count, "template": {"spec": spec}}

    install(c, "JobSet")
    pool(c, "plain", 1)
    pool(c, "fast", 2, gpu=8)
    c.queue("team", flavors=[quota("plain", cpu=6, gpu=0), quota("fast", cpu=4, gpu=16)])
    jobset = submit(c, "JobSet", "tune", replicatedJobs=[
        replicated("driver", 1, 1, 1, cpu=2), replicated("load", 2, 3, 2, cpu=1),
        replicated("train", 2, 2, 2, cpu=1, gpu=4)])
    assert suspended(jobset)
    jobset = started(c, jobset)
    parts = jobset["spec"]["replicatedJobs"]
    assert pod_sets(c.workload("tune")) == {"driver": 1, "load": 4, "train": 4}
    assert pools(*(part["template"]["spec"]["template"] for part in parts)) == ["plain", "plain", "fast"]

    for part in parts:
        spec = part["template"]["spec"]
        labels = {"jobset.sigs.k8s.io/jobset-name": "tune", "jobset.sigs.k8s.io/replicatedjob-name": part["name"]}
        for i in range(part["replicas"]):
            child(c, jobset, "Job", f"tune-{part['name']}-{i}", {
                **spec, "completionMode": "Indexed", "template": labelled(spec["template"], labels)})
    c.eventually(lambda: running(c, "tune") == ["fast-1"] * 2 + ["fast-2"] * 2 + ["plain-1"] * 5)
    assert len(c.api.list("Workload")) == 1

    c.job("prepare", "team", cpu=4)
    c.job("evaluate", "team", cpu=1, gpu=8)
    c.settles(lambda: c.waiting("prepare") and c.waiting("evaluate"))
    c.finish("tune-load-0")
    c.finish("tune-load-1")
    report(c, jobset, replicatedJobsStatus=[
        {"name": "driver", "active": 1, "ready": 1}, {"name": "load", "succeeded": 2},
        {"name": "train", "active": 2, "ready": 2}])
    c.eventually(lambda: c.nodes_of("prepare") == ["plain-1"])
    assert c.waiting("evaluate") and is_true(c.workload("tune"), "PodsReady")

    for job in ("tune-driver-0", "tune-train-0", "tune-train-1"):
        c.finish(job)
    report(c, jobset, "Completed")
    c.eventually(lambda: outcome(c, "tune") == "Succeeded" and c.running("evaluate") == 1)


@scenario(config=ENABLED)
def preempted_pytorchjob_gets_its_templates_back_and_resumes_on_another_flavor(c):
    def placement(job):
        specs = [role["template"]["spec"] for role in job["spec"]["pytorchReplicaSpecs"].values()]
        return [(spec["nodeSelector"], spec.get("tolerations") or []) for spec in specs]

    install(c, "PyTorchJob")
    linux, taint = {"kubernetes.io/os": "linux"}, {"key": "example.com/owned", "effect": "NoSchedule"}
    tolerations = [{**taint, "operator": "Exists"}]
    pool(c, "owned", 2, {"tolerations": tolerations}, taints=[taint], gpu=8)
    pool(c, "spot", 2, gpu=8)
    c.queue("team", {"preemption": {"withinClusterQueue": "LowerPriority"}},
            flavors=[quota("owned", gpu=16), quota("spot", gpu=16)])
    job = submit(c, "PyTorchJob", "bert", pytorchReplicaSpecs={
        "Master": replicas(1, {"nodeSelector": linux}, gpu=4), "Worker": replicas(3, {"nodeSelector": linux}, gpu=4)})
    assert suspended(job)
    job = started(c, job)
    assert pod_sets(c.workload("bert")) == {"master": 1, "worker": 3}
    assert placement(job) == [({**linux, "pool": "owned"}, tolerations)] * 2
    run_pytorch(c, job)
    c.eventually(lambda: running(c, "bert") == ["owned-1"] * 2 + ["owned-2"] * 2)

    c.job("urgent", "team", pods=2, priority=100, spec={"nodeSelector": {"pool": "owned"}}, gpu=8)
    c.eventually(lambda: suspended(latest(c, job)) and placement(latest(c, job)) == [(linux, [])] * 2)
    assert condition(c.workload("bert"), "Evicted")["reason"] == "Preempted"
    c.consistently(lambda: c.waiting("urgent") and suspended(latest(c, job)))  # the operator has yet to stop the pods
    remove_pods(c, "bert")
    report(c, job, "Suspended", replicaStatuses={"Master": {"active": 0}, "Worker": {"active": 0}})
    c.eventually(lambda: c.nodes_of("urgent") == ["owned-1", "owned-2"])

    job = started(c, job)
    assert placement(job) == [({**linux, "pool": "spot"}, [])] * 2
    run_pytorch(c, job)
    c.eventually(lambda: running(c, "bert") == ["spot-1"] * 2 + ["spot-2"] * 2)
    c.job("next", "team", pods=2, gpu=8)
    c.eventually(lambda: c.waiting("next"))
    report(c, job, "Succeeded")
    remove_pods(c, "bert")
    c.eventually(lambda: outcome(c, "bert") == "Succeeded" and c.nodes_of("next") == ["spot-1", "spot-2"])


@scenario(peers="fail", config=ENABLED)
def mpijob_waits_until_its_launcher_fits_without_displacing_a_worker(c):
    """Placed first, the launcher would take a worker's node, whether nodes are packed or spread."""
    install(c, "MPIJob")
    c.node("gpu-1", cpu=18, gpu=8)
    c.node("gpu-2", cpu=23, gpu=8)
    c.queue("team", cpu=100, gpu=16)
    job = submit(c, "MPIJob", "pi", mpiReplicaSpecs={
        "Launcher": replicas(1, cpu=8), "Worker": replicas(2, cpu=16, gpu=8)})
    assert suspended(job)
    assert pod_sets(c.eventually(lambda: c.workload("pi"))) == {"launcher": 1, "worker": 2}
    c.consistently(lambda: waits(c, job), 4)
    c.eventually(lambda: "cpu" in condition(c.workload("pi"), "QuotaReserved")["message"])
    c.eventually(lambda: any("cpu" in event["message"] for event in c.events("pi")))

    c.node("plain-1", cpu=20)
    job = started(c, job)
    run_mpi_launcher(c, job)
    assert c.eventually(lambda: running(c, "pi-launcher")) == ["plain-1"]
    run_mpi_workers(c, job)
    c.eventually(lambda: running(c, "pi-worker") == ["gpu-1", "gpu-2"])
    c.finish("pi-launcher")
    report(c, job, "Succeeded")
    c.eventually(lambda: outcome(c, "pi") == "Succeeded")


@scenario(peers="fail", config=ENABLED)
def room_is_held_for_a_launcher_that_is_created_after_its_workers(c):
    install(c, "MPIJob")
    pool(c, "fast", 2, gpu=8)
    c.queue("team", flavors=[quota("fast", cpu=16, gpu=16)])
    job = started(c, submit(c, "MPIJob", "ring", launcherCreationPolicy="WaitForWorkersReady", mpiReplicaSpecs={
        "Launcher": replicas(1, cpu=2), "Worker": replicas(2, cpu=6, gpu=8)}))
    assert pools(*(role["template"] for role in job["spec"]["mpiReplicaSpecs"].values())) == ["fast"] * 2
    run_mpi_workers(c, job)
    c.eventually(lambda: running(c, "ring") == ["fast-1", "fast-2"])

    c.pod("notebook-a", cpu=2)
    c.pod("notebook-b", cpu=2)
    c.eventually(lambda: running(c, "notebook"))
    c.consistently(lambda: len(running(c, "notebook")) == 1)
    run_mpi_launcher(c, job)
    c.eventually(lambda: c.running("ring-launcher") == 1)
    c.finish("ring-launcher", phase="Failed")
    c.api.delete("Job", "ring-launcher")
    report(c, job, "Failed")
    c.eventually(lambda: outcome(c, "ring") == "Failed" and len(running(c, "notebook")) == 2)


@scenario(config=ENABLED)
def rayjob_pays_once_for_its_head_workers_and_submitter(c):
    """The RayCluster that the operator makes inherits the queue label."""
    install(c, "RayJob", "RayCluster")
    pool(c, "fast", 2, gpu=8)
    c.queue("team", flavors=[quota("fast", cpu=16, memory="8Gi", gpu=16)])
    spec = {"entrypoint": "python train.py", "submissionMode": "K8sJobMode", "rayClusterSpec": {
        "headGroupSpec": {"template": template(cpu=1)},
        "workerGroupSpecs": [{"groupName": "learners", "numOfHosts": 2, **replicas(2, cpu=1, gpu=4)},
                             {"groupName": "actors", "numOfHosts": 1, **replicas(3, cpu=1)}]}}
    try:
        submit(c, "RayJob", "lingers", **spec)
        raise AssertionError("accepted a RayJob whose cluster would outlive its quota")
    except ApiError as error:
        assert "shutdownAfterJobFinishes" in str(error)

    job = submit(c, "RayJob", "ppo", shutdownAfterJobFinishes=True, **spec)
    assert suspended(job)
    job = started(c, job)
    assert pod_sets(c.workload("ppo")) == {"head": 1, "learners": 4, "actors": 3, "submitter": 1}
    cluster = child(c, job, "RayCluster", "ppo-ray", job["spec"]["rayClusterSpec"], {"labels": {QUEUE_LABEL: "team"}})
    groups = [{"groupName": "headgroup", "replicas": 1, "numOfHosts": 1, **cluster["spec"]["headGroupSpec"]},
              *cluster["spec"]["workerGroupSpecs"]]
    submitter = job["spec"]["submitterPodTemplate"]
    assert pools(submitter, *(group["template"] for group in groups)) == ["fast"] * 4
    for group in groups:
        make_pods(c, cluster, group["groupName"], group["replicas"] * group["numOfHosts"], group["template"],
                  {"ray.io/cluster": "ppo-ray", "ray.io/group": group["groupName"]})
    child(c, job, "Job", "ppo-submit", {"template": submitter})
    report(c, job, jobDeploymentStatus="Running", jobStatus="RUNNING", rayClusterName="ppo-ray")
    c.eventually(lambda: len(running(c, "ppo")) == 9)
    assert len(c.api.list("Workload")) == 1 and not suspended(cluster) and not suspended(latest(c, cluster))

    c.job("next", "team", gpu=8)
    report(c, job, jobStatus="SUCCEEDED")
    c.settles(lambda: c.waiting("next") and not outcome(c, "ppo"))
    c.finish("ppo-submit")
    report(c, job, jobDeploymentStatus="Complete")
    remove_pods(c, "ppo-ray")
    c.eventually(lambda: outcome(c, "ppo") == "Succeeded" and c.running("next") == 1)
