"""For scenarios in which one system takes a cluster over from another: work of every kind, and what must not change."""
import time

from .cluster import QUEUE_LABEL, condition, is_true, pod_spec, quota
from .gangs import RACK, racks, rank
from .gated import queued_pod, service
from .kubelet import finished, quantity
from .operators import ENABLED, LWS, child, labelled, pool, replicas, running, suspended, template
from .systems import merged

CONFIG = merged(ENABLED, {"integrations": {"frameworks": [*ENABLED["integrations"]["frameworks"], "deployment"]}})
OPERATED = ["JobSet", "PyTorchJob", "MPIJob", "RayJob", "RayCluster"]
ALWAYS = {"restartPolicy": "Always"}


def set_up_queues(c):
    pool(c, "plain", 2, cpu=64)
    c.api.create("Cohort", "lab")
    c.queue("team", {"cohortName": "lab"}, flavors=[quota("plain", cpu=100, memory="100Gi")])
    # Under BestEffortFIFO, Kueue may let a Deployment's new pod pass those that it has set aside.
    c.queue("line", {"queueingStrategy": "StrictFIFO"}, flavors=[quota("plain", cpu=2)])
    racks(c, a=2, b=2)
    c.queue("racked", flavors=[quota("racked", gpu=32)])


# Jobs of every kind.

def submit(c, kind, name, queue, **spec):
    return c.api.create(kind, name, labels={QUEUE_LABEL: queue}, spec=spec)


def lone_pod(c, name, queue):
    """With the token volume that the API server adds in a real cluster."""
    spec = pod_spec({"volumes": [{"name": "kube-api-access-x7k2p", "projected": {"sources": []}}]}, cpu=1)
    spec["containers"][0]["volumeMounts"] = [{"name": "kube-api-access-x7k2p", "mountPath": "/token"}]
    submit(c, "Pod", name, queue, **spec)


def pod_group(c, name, queue, cpu):
    for i in range(2):
        queued_pod(c, f"{name}-{i}", queue, name, 2, cpu=cpu)


def leader_worker_set(c, name, queue, cpu):
    """One group. Its leader has a StatefulSet of its own here, in place of the operator's webhook."""
    lws = submit(c, "LeaderWorkerSet", name, queue, replicas=1, leaderWorkerTemplate={
        "size": 2, "leaderTemplate": template(ALWAYS, cpu=cpu), "workerTemplate": template(ALWAYS, cpu=cpu)})
    for index, role in enumerate(["leader", "worker"]):
        labels = {f"{LWS}/name": name, f"{LWS}/group-index": "0", f"{LWS}/worker-index": str(index)}
        notes = {f"{LWS}/leader-name": f"{name}-leader-0"} if index else {}
        pods = labelled(lws["spec"]["leaderWorkerTemplate"][f"{role}Template"], labels, notes)
        child(c, lws, "StatefulSet", f"{name}-{role}",
              {"replicas": 1, "selector": {"matchLabels": labels}, "template": pods}, {"labels": labels})


def operated_jobs(c, era):
    def ray():
        return {"headGroupSpec": {"template": template(cpu=1)},
                "workerGroupSpecs": [{"groupName": "actors", "numOfHosts": 1, **replicas(2, cpu=1)}]}

    job = {"spec": {"parallelism": 2, "completions": 2, "template": template(cpu=1)}}
    submit(c, "JobSet", f"{era}-set", "team", replicatedJobs=[{"name": "part", "replicas": 1, "template": job}])
    submit(c, "PyTorchJob", f"{era}-torch", "team", runPolicy={},
           pytorchReplicaSpecs={"Master": replicas(1, cpu=1), "Worker": replicas(2, cpu="1000m", memory="1024Mi")})
    submit(c, "MPIJob", f"{era}-mpi", "team", runPolicy={},
           mpiReplicaSpecs={"Launcher": replicas(1, cpu=1), "Worker": replicas(2, cpu=1)})
    submit(c, "RayCluster", f"{era}-ray", "team", **ray())
    for mode in ("K8sJobMode", "SidecarMode"):
        submit(c, "RayJob", f"{era}-{mode.lower()}", "team", submissionMode=mode, shutdownAfterJobFinishes=True,
               rayClusterSpec=ray())


def run_every_kind(c, era):
    """The name of each starts with `era`."""
    c.job(f"{era}-job", "team", pods=3, labels=rank(c, 10), cpu=1)
    c.job(f"{era}-ranked", "racked", pods=2, job_spec={"completionMode": "Indexed"}, gpu=8,
          pod_annotations={"kueue.x-k8s.io/podset-required-topology": RACK})
    lone_pod(c, f"{era}-pod", "team")
    pod_group(c, f"{era}-group", "team", 1)
    service(c, "Deployment", f"{era}-web", "team", 2, cpu=1)
    service(c, "StatefulSet", f"{era}-db", "team", 2, cpu=1)
    leader_worker_set(c, f"{era}-llm", "team", 1)
    operated_jobs(c, era)
    c.eventually(lambda: len(running(c, era)) == 14, 90)
    c.eventually(lambda: not any(suspended(job) for kind in OPERATED for job in c.api.list(kind)))
    c.finish(f"{era}-job", 1)
    c.eventually(lambda: c.workload(f"{era}-job")["status"]["reclaimablePods"])


# A line in which each needs all the quota.

WAITERS = {
    "job": lambda c, name: c.job(name, "line", cpu=2),
    "group": lambda c, name: pod_group(c, name, "line", 1),
    "web": lambda c, name: service(c, "Deployment", name, "line", 1, cpu=2),
    "db": lambda c, name: service(c, "StatefulSet", name, "line", 2, cpu=1),
    "llm": lambda c, name: leader_worker_set(c, name, "line", 1),
    "urgent": lambda c, name: c.job(name, "line", labels=rank(c, 10), cpu=2),
}


def line_of(c):
    return [each for each in c.api.list("Workload") if each["spec"].get("queueName") == "line"]


def join_line(c, *names):
    """A second apart, which is as fine as age is stored."""
    for name in names:
        size = len(line_of(c))
        WAITERS[name.split("-")[-1]](c, name)
        c.eventually(lambda: len(line_of(c)) == size + 1)
        time.sleep(1.1)


def serve_line(c, *names):
    """Deactivates whichever has the quota, for each of these to run in its turn."""
    for name in names:
        holder, = [each for each in line_of(c) if each["spec"]["active"] and is_true(each, "QuotaReserved")]
        c.api.patch("Workload", holder["metadata"]["name"], {"spec": {"active": False}})
        pods = 2 if name.endswith(("group", "db", "llm")) else 1
        c.eventually(lambda: len(running(c, name)) == len(running(c, "line")) == pods, 60)


# What must not change.

def usage(queue):
    status = queue["status"]
    totals = {(flavor["name"], each["name"]): quantity(each["total"])
              for flavor in status["flavorsUsage"] for each in flavor["resources"]}
    return [status.get(count, 0) for count in ("pendingWorkloads", "reservingWorkloads", "admittedWorkloads")], totals


def standing(c):
    seen = {}

    def note(obj, *facts):
        meta = obj["metadata"]
        seen[obj["kind"], meta["name"]] = meta["uid"], meta.get("deletionTimestamp"), *facts

    for pod in c.api.list("Pod"):
        if not finished(pod):
            note({**pod, "kind": "Pod"}, pod["spec"].get("nodeName"), pod["status"]["phase"])
    for workload in c.api.list("Workload"):
        status = workload.get("status", {})
        admitted = is_true(workload, "Admitted") and condition(workload, "Admitted")["lastTransitionTime"]
        note(workload, workload["metadata"]["creationTimestamp"], admitted, status.get("admission"),
             status.get("reclaimablePods"), is_true(workload, "Evicted"), is_true(workload, "Finished"))
    for kind in ["Job", "Deployment", "StatefulSet", "LeaderWorkerSet", *OPERATED]:
        for job in c.api.list(kind):
            note({**job, "kind": kind}, job["spec"])
    for queue in c.api.list("ClusterQueue"):
        note(queue, usage(queue))
    return seen


def at_rest(c):
    while True:
        seen = standing(c)
        time.sleep(3)
        if standing(c) == seen:
            return seen


def stays(c, before):
    for _ in range(4):
        time.sleep(2)
        now = standing(c)
        changed = {key: (before.get(key), now.get(key)) for key in {*before, *now} if before.get(key) != now.get(key)}
        assert not changed, str(changed)[:3000]


def recounts(c, queue):
    """Whoever runs now writes the same usage from scratch."""
    before = usage(c.api.get("ClusterQueue", queue))
    c.api.patch("ClusterQueue", queue, {"status": {"flavorsUsage": None, "admittedWorkloads": 0}}, sub="status")
    c.api.patch("ClusterQueue", queue, {"spec": {"queueingStrategy": "StrictFIFO"}})
    c.api.patch("ClusterQueue", queue, {"spec": {"queueingStrategy": "BestEffortFIFO"}})
    c.eventually(lambda: usage(c.api.get("ClusterQueue", queue)) == before)


def is_replaced(c, prefix, name=None):
    """Deletes a running pod, and waits for another to run in its place."""
    def pods():
        return {pod["metadata"]["uid"]: pod for pod in c.api.list("Pod")
                if pod["metadata"]["name"].startswith(prefix) and pod["status"]["phase"] == "Running"}

    before = pods()
    uid, victim = min(before.items(), key=lambda each: each[1]["metadata"]["name"])
    c.api.delete("Pod", victim["metadata"]["name"])
    if name:
        c.eventually(lambda: uid not in pods())
        queued_pod(c, name, "team", prefix, 2, cpu=1)
    c.eventually(lambda: uid not in pods() and len(pods()) == len(before), 60)


def is_evicted_and_readmitted(c, owner, pods):
    name = c.workload(owner)["metadata"]["name"]
    c.api.patch("Workload", name, {"spec": {"active": False}})
    c.eventually(lambda: not running(c, owner) and "admission" not in c.api.get("Workload", name)["status"], 60)
    c.api.patch("Workload", name, {"spec": {"active": True}})
    c.eventually(lambda: len(running(c, owner)) == pods and c.admitted(name), 60)
