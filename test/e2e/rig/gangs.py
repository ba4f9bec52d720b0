"""What the scenarios on gangs, topology and backfill share."""
import time

from .cluster import GPU, condition, is_true
from .kubelet import UNREACHABLE, quantity

HOST, RACK = "kubernetes.io/hostname", "example.com/rack"
GATED = {"schedulingGates": [{"name": "example.com/data-ready"}]}


def nodes(c, *names, **fields):
    for name in names:
        c.node(name, **{"gpu": 8, **fields})


def racks(c, /, **sizes):
    """The flavor `racked`, and for `a=2` the nodes a1 and a2 in rack a."""
    c.api.create("Topology", "hall", spec={"levels": [{"nodeLabel": RACK}, {"nodeLabel": HOST}]})
    c.flavor("racked", nodeLabels={"pool": "racked"}, topologyName="hall")
    for rack, size in sizes.items():
        nodes(c, *(f"{rack}{i + 1}" for i in range(size)), labels={"pool": "racked", RACK: rack})


def on(node):
    return {"nodeSelector": {HOST: node}}


def rank(c, value):
    """Job labels that give its Workload this priority and leave its pods' priority alone."""
    if not c.api.get("WorkloadPriorityClass", f"rank-{value}"):
        c.api.create("WorkloadPriorityClass", f"rank-{value}", value=value)
    return {"kueue.x-k8s.io/priority-class": f"rank-{value}"}


def start(c, job, queue, pods=1, **fields):
    c.job(job, queue, pods, **fields)
    c.eventually(lambda: c.running(job) == pods)


def occupy(c, *names, **requests):
    """Puts a pod that belongs to no queue on each node, and lets the news spread."""
    for name in names:
        c.pod(f"on-{name}", {"nodeName": name}, **requests)
    c.eventually(lambda: all(c.api.get("Pod", f"on-{name}")["status"]["phase"] == "Running" for name in names))
    time.sleep(1)


def keeps_waiting(c, *jobs, seconds=4):
    c.eventually(lambda: all(c.workload(job) for job in jobs))
    c.consistently(lambda: all(c.waiting(job) for job in jobs), seconds)


def starts(c, job):
    """How many of the Job's pods were ever bound."""
    return sum(pod["metadata"]["labels"].get("batch.kubernetes.io/job-name") == job
               for _, pod in c.kubelet.bindings if "labels" in pod["metadata"])


def untouched(c, *jobs):
    return all(0 < c.running(j) == starts(c, j) and not is_true(c.workload(j), "Evicted") for j in jobs)


def evicted(c, job):
    """The reason for which the Job was sent back to wait, else None."""
    found = condition(c.workload(job), "Evicted")
    return found["reason"] if found.get("status") == "True" and c.waiting(job) else None


def reserved(c, queue):
    flavors = c.api.get("ClusterQueue", queue)["status"]["flavorsReservation"]
    return sum(quantity(r["total"]) for flavor in flavors for r in flavor["resources"] if r["name"] == GPU)


def flavor_of(c, job):
    return c.workload(job)["status"]["admission"]["podSetAssignments"][0]["flavors"][GPU]


def ungate(c, job):
    for pod in c.pods(job):
        gates = [gate for gate in pod["spec"].get("schedulingGates", []) if gate not in GATED["schedulingGates"]]
        c.api.patch("Pod", pod["metadata"]["name"], {"spec": {"schedulingGates": gates}})


def remove_pods(c, job, node):
    for pod in c.pods(job):
        if pod["spec"].get("nodeName") == node:
            c.api.delete("Pod", pod["metadata"]["name"])


def cordon(c, node, closed=True):
    c.api.patch("Node", node, {"spec": {"unschedulable": closed}})


def set_reachable(c, node, reachable):
    """As the node controller does. The kubelet of an unreachable node confirms no deletion."""
    taints = [{"key": UNREACHABLE, "effect": effect} for effect in ("NoSchedule", "NoExecute")]
    c.api.patch("Node", node, {"spec": {"taints": None if reachable else taints}})


def told(c, job):
    """All that the events on the Job itself say."""
    return "\n".join(event.get("message", "") for event in c.events(job))


def cause(c, job):
    return condition(c.workload(job), "QuotaReserved").get("message", "")
