"""What every kind of job goes through with its real operator."""
import json
from pathlib import Path

from .cluster import GPU, QUEUE_LABEL, is_true, quota, resource_group
from .operators import ENABLED, PREEMPTS, VERSIONS, pod_sets, pool, submit
from .scenario import scenario
from .systems import documents

EXAMPLES = Path(__file__).parents[3] / "manifests/examples"
WORKLOAD = "kueue.x-k8s.io/workload"
OWNED = {"key": "example.com/owned", "effect": "NoSchedule"}
AMPLE = {"cpu": 500, "memory": "2Ti"}
# The labels that all pods of a pod set may share and that its template still lacks, by the end of their keys.
UNKNOWN_BEFOREHAND = ("-hash", "-key", "-index", "-uid", "job-name", "pod-name", "restart-attempt",
                      "/priority", "ray.io/cluster", "ray.io/identifier", "ray.io/serve", "-replica-name", "job-role",
                      "spark-version", "spark-app-name", "spark-app-selector", "submission-id", "spark-exec-id",
                      "-resourceprofile-id", "-by-spark-operator")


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


def live_through(c, operator, kind, once_running=lambda: None, patience=60, **spec):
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
    c.settles(lambda: runs_in(c, "work", "owned"), patience)
    check_labels(c, "work")
    once_running()
    c.eventually(lambda: is_true(c.workload("work"), "PodsReady"))

    bound = len(c.kubelet.bindings)
    operator.restart()
    c.restart()
    c.consistently(lambda: runs_whole(c, "work") and len(c.kubelet.bindings) == bound)

    # A SparkApplication fails with its driver.
    vital = [pod["spec"]["nodeName"] for pod in c.api.list("Pod", labelSelector="spark-role=driver")]
    lost = [node for node in gpu_nodes(c, "work") if node not in vital][-1]
    lose_node(c, lost)
    c.settles(lambda: runs_in(c, "work", "owned") and lost not in gpu_nodes(c, "work"), 90)
    assert not evictions(c, "work")

    c.job("urgent", "team", pods=2, priority=100, gpu=8)
    c.eventually(lambda: c.running("urgent") == 2 and not live_pods(c, "work"), patience)
    c.api.patch("ClusterQueue", "team", {"spec": {"resourceGroups": [resource_group(owned, spot)]}})
    c.settles(lambda: runs_in(c, "work", "spot"), patience)
    assert evictions(c, "work") == {"Preempted": 1}

    c.job("next", "team", pods=2, gpu=8)
    c.api.delete(kind, "work")
    c.eventually(lambda: c.running("next") == 2 and not c.workload("work"), patience)
    c.eventually(lambda: all(pod["metadata"]["name"].startswith(("holder", "urgent", "next"))
                             for pod in c.api.list("Pod")))


def run_samples(c, *paths, patience=60):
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
        c.eventually(lambda: runs_whole(c, meta["name"]), patience)
        check_labels(c, meta["name"])
        c.api.delete(job["kind"], meta["name"])
        c.eventually(lambda: not c.api.list("Workload") and not c.api.list("Pod"), patience)


def succeed(c, name):
    for pod in live_pods(c, name):
        c.kubelet.end(pod, "Succeeded")
