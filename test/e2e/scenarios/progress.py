"""Evictions stop, no hold lasts for ever, and whoever waits is told the truth."""
import re
import time

from rig.cluster import pod_spec
from rig.devices import from_template
from rig.gangs import HOST, cause, cordon, keeps_waiting, nodes, rank, remove_pods, start, starts, told
from rig.scenario import scenario

LOWER = {"preemption": {"withinClusterQueue": "LowerPriority"}}
STRICT = {"queueingStrategy": "StrictFIFO"}


def deploy(c, name, spec=None, labels=None, replicas=1, **requests):
    template = {"metadata": {"labels": {"app": name}},
                "spec": pod_spec({"restartPolicy": "Always", **(spec or {})}, **requests)}
    c.api.create("Deployment", name, labels=labels or {},
                 spec={"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template})


def serving(c, name):
    return sum(pod["status"]["phase"] == "Running" and "deletionTimestamp" not in pod["metadata"]
               for pod in c.api.list("Pod", labelSelector=f"app={name}"))


@scenario(peers="skip")
def ring_of_pod_and_workload_priorities_comes_to_rest(c):
    """`service` may evict `urgent`, `batch` may evict `service`, and `urgent` may evict `batch`."""
    c.node("n1", cpu=8)
    c.queue("team", LOWER, cpu=8)
    deploy(c, "service", {"schedulerName": "berth", "priorityClassName": c.priority(100)}, cpu=8)
    c.eventually(lambda: serving(c, "service"))
    c.job("urgent", "team", labels=rank(c, 1000), cpu=8)
    c.job("batch", "team", priority=200, cpu=8)
    c.eventually(lambda: c.running("batch") and re.search("outranks its pods|led to its own", cause(c, "urgent")))
    bound = len(c.kubelet.bindings)
    c.consistently(lambda: len(c.kubelet.bindings) == bound, 5)


@scenario(peers="fail", config={"admissionFairSharing": {"usageHalfLifeTime": "24h", "usageSamplingInterval": "1s"}})
def victim_that_is_first_by_usage_does_not_get_its_quota_back(c):
    c.node("n1", cpu=64)
    by_usage = {"admissionScope": {"admissionMode": "UsageBasedAdmissionFairSharing"}}
    c.queue("heavy", {**STRICT, **LOWER, **by_usage}, cpu=64)
    c.api.create("LocalQueue", "light", spec={"clusterQueue": "heavy"})
    start(c, "earlier", "heavy", labels=rank(c, 10), cpu=64)
    c.job("small", "light", cpu=1)
    c.job("important", "heavy", labels=rank(c, 10), cpu=64)
    keeps_waiting(c, "small", "important")
    c.finish("earlier")
    c.eventually(lambda: c.running("important"))
    assert starts(c, "small") <= 1


@scenario(peers="skip", config={"scheduler": {"reserveAfter": "1s", "holdTimeout": "15s"}})
def hold_names_its_owner_lapses_and_never_counts_on_a_service(c):
    nodes(c, "n1", "n2")
    for queue in ("large", "small"):
        c.queue(queue, gpu=16)
    start(c, "open-ended", "small", spec={"nodeSelector": {HOST: "n1"}}, gpu=1)
    c.job("gang", "large", pods=2, gpu=8)
    c.eventually(lambda: "Room is kept for it" in cause(c, "gang"))
    c.job("waiter", "small", gpu=1)
    owner = c.workload("gang")["metadata"]["name"]
    c.eventually(lambda: owner in cause(c, "waiter"))
    c.eventually(lambda: c.running("waiter") and "scheduler.holdTimeout" in cause(c, "gang"), 30)
    c.eventually(lambda: "Room is kept for it" in cause(c, "gang"), 30)

    deploy(c, "dns", {"nodeName": "n2"}, gpu=1)
    c.eventually(lambda: "Room is kept for it" not in cause(c, "gang"))
    assert "scheduler.holdTimeout" not in cause(c, "gang")


@scenario(peers="skip")
def booking_outlasts_a_brief_cordon(c):
    nodes(c, "n1", "n2")
    c.queue("team", STRICT, annotations={"berth.dev/backfill": "true"}, gpu=16)
    start(c, "current", "team", labels={"kueue.x-k8s.io/max-exec-time-seconds": "600"}, gpu=8)
    c.job("head", "team", pods=2, gpu=8)
    c.eventually(lambda: "at the latest" in cause(c, "head"))
    time.sleep(1.1)
    c.job("open-ended", "team", gpu=1)
    cordon(c, c.nodes_of("current")[0])
    keeps_waiting(c, "open-ended", seconds=2)
    cordon(c, c.nodes_of("current")[0], False)
    c.finish("current")
    c.eventually(lambda: c.running("head") == 2)


@scenario(peers="skip", config={"scheduler": {"replanTimeout": "3s"}})
def gang_that_loses_a_node_is_told_which_and_until_when(c):
    nodes(c, "sound", "drained")
    c.queue("team", gpu=16)
    start(c, "gang", "team", pods=2, gpu=8)
    cordon(c, "drained")
    remove_pods(c, "gang", "drained")
    warning, = c.eventually(lambda: [event for event in c.events("gang") if event["reason"] == "RoomLost"])
    assert warning["type"] == "Warning" and re.search(r"requeued whole at \d{4}-.* on node drained", warning["message"])
    c.eventually(lambda: re.search("NodeFailures.* on node drained", told(c, "gang")))


@scenario(peers="skip")
def victim_is_the_one_whose_disruption_budget_allows_it(c):
    c.node("n1", cpu=32)
    c.queue("team", LOWER, cpu=2)
    for name in ("casual", "guarded"):
        deploy(c, name, labels={"kueue.x-k8s.io/queue-name": "team"}, cpu=1)
        c.eventually(lambda: serving(c, name))
        time.sleep(1.1)
    selector = {"matchLabels": {"app": "guarded"}}
    c.api.create("PodDisruptionBudget", "guarded", spec={"minAvailable": 1, "selector": selector})
    c.eventually(lambda: c.api.get("PodDisruptionBudget", "guarded")["status"]["currentHealthy"] == 1)
    start(c, "urgent", "team", labels=rank(c, 10), cpu=1)
    assert (serving(c, "casual"), serving(c, "guarded")) == (0, 1)


@scenario()
def job_whose_claim_template_is_missing_waits_and_is_told_which(c):
    c.node("n1")
    c.queue("team", cpu=4)
    c.job("devices", "team", spec=from_template("not-made-yet"), cpu=1)
    keeps_waiting(c, "devices", seconds=2)
    c.eventually(lambda: "not-made-yet" in cause(c, "devices"))
