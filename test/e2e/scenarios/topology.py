"""Topology: pods in one domain, in the order of their ranks, and an assignment that says where."""
import time

from rig.cluster import is_true, quota
from rig.gangs import (GATED, HOST, RACK, cause, evicted, keeps_waiting, nodes, occupy, on, racks, remove_pods, start,
                       told, ungate, untouched)
from rig.scenario import scenario

FAIR = {"fairSharing": {"preemptionStrategies": ["LessThanOrEqualToFinalShare", "LessThanInitialShare"]}}
ONE_RACK = {"kueue.x-k8s.io/podset-required-topology": RACK}
RATHER_ONE_RACK = {"kueue.x-k8s.io/podset-preferred-topology": RACK}
PAIRS = {"kueue.x-k8s.io/podset-slice-required-topology": RACK, "kueue.x-k8s.io/podset-slice-size": "2"}
INDEXED = {"completionMode": "Indexed"}


def assignment(c, job):
    return c.workload(job)["status"]["admission"]["podSetAssignments"][0]["topologyAssignment"]


def assigned_hosts(c, job):
    """One for each pod, as the Workload's status lists them."""
    found, = assignment(c, job)["slices"]
    values, counts = found["valuesPerLevel"][0], found["podCounts"]
    parts = values.get("individual", {"roots": [values.get("universal")]})
    hosts = [parts.get("prefix", "") + root + parts.get("suffix", "") for root in parts["roots"]]
    return [host for i, host in enumerate(hosts) for _ in range(counts.get("universal") or counts["individual"][i])]


def by_rank(c, job):
    pods = {int(pod["metadata"]["labels"]["batch.kubernetes.io/job-completion-index"]): pod for pod in c.pods(job)}
    return [pods[rank]["spec"].get("nodeName") for rank in sorted(pods)]


@scenario()
def required_rack_waits_where_preferred_rack_spreads(c):
    racks(c, a=2, b=2, c=3)
    c.queue("team", flavors=[quota("racked", gpu=100)])
    occupy(c, "a1", "b1", "c1", gpu=1)
    start(c, "first", "team", pods=2, pod_annotations=ONE_RACK, gpu=8)
    assert c.nodes_of("first") == ["c2", "c3"]

    c.job("strict", "team", pods=2, pod_annotations=ONE_RACK, gpu=8)
    keeps_waiting(c, "strict")
    start(c, "easy", "team", pods=2, pod_annotations=RATHER_ONE_RACK, gpu=8)
    assert c.nodes_of("easy") == ["a2", "b2"]
    c.finish("first")
    c.eventually(lambda: c.nodes_of("strict") == ["c2", "c3"])


@scenario(peers="fail", config=FAIR)
def owner_reclaims_one_whole_rack(c):
    """kueue#10815. The two newest borrowers, which quota alone would pick, are in different racks."""
    racks(c, a=2, b=2)
    for name in ("owner", "guest"):
        c.queue(name, {"cohortName": "lab", "preemption": {"reclaimWithinCohort": "Any"}},
                flavors=[quota("racked", gpu=16)])
    order = ["a1", "b1", "a2", "b2"]
    for node in order:
        start(c, f"guest-{node}", "guest", spec=on(node), gpu=8)
        time.sleep(1.1)

    c.job("mine", "owner", pods=2, pod_annotations=ONE_RACK, gpu=8)
    c.eventually(lambda: c.running("mine") == 2, 15)
    taken = c.nodes_of("mine")
    assert taken in (["a1", "a2"], ["b1", "b2"])
    c.settles(lambda: all(evicted(c, f"guest-{n}") if n in taken else untouched(c, f"guest-{n}") for n in order))


@scenario(peers="skip")
def ranks_keep_their_slices_across_a_kill_and_a_lost_node(c):
    racks(c, a=1, b=2, c=3)
    c.queue("team", flavors=[quota("racked", gpu=100)])
    c.job("ring", "team", pods=4, spec=GATED, job_spec=INDEXED, pod_annotations=PAIRS, gpu=8)
    c.eventually(lambda: c.admitted("ring") and len(c.pods("ring")) == 4)
    assert assignment(c, "ring")["levels"] == [HOST] and assigned_hosts(c, "ring") == ["b1", "b2", "c1", "c2"]

    c.restart()
    ungate(c, "ring")
    c.eventually(lambda: by_rank(c, "ring") == ["b1", "b2", "c1", "c2"])
    c.api.delete("Node", "c1")
    remove_pods(c, "ring", "c1")
    c.eventually(lambda: assigned_hosts(c, "ring") == ["b1", "b2", "c3", "c2"])
    c.eventually(lambda: len(c.pods("ring")) == 4)
    for pod in c.pods("ring"):
        c.api.patch("Pod", pod["metadata"]["name"], {"spec": {"schedulingGates": None}})
    c.eventually(lambda: by_rank(c, "ring") == ["b1", "b2", "c3", "c2"])
    assert not is_true(c.workload("ring"), "Evicted")


@scenario(peers="skip", config={"scheduler": {"replanTimeout": "3s"}})
def gang_whose_rack_has_no_spare_moves_whole(c):
    racks(c, a=2, b=3)
    c.queue("team", flavors=[quota("racked", gpu=100)])
    start(c, "gang", "team", pods=2, pod_annotations=ONE_RACK, gpu=8)
    assert c.nodes_of("gang") == ["a1", "a2"]
    c.api.delete("Node", "a1")
    remove_pods(c, "gang", "a1")
    c.eventually(lambda: c.nodes_of("gang") == ["b1", "b2"], 60)
    assert assigned_hosts(c, "gang") == ["b1", "b2"]
    assert c.events(c.workload("gang")["metadata"]["name"], "EvictedDueToNodeFailures")


@scenario()
def pods_of_another_scheduler_are_steered_by_a_node_selector(c):
    """The scenario stands in for that scheduler, by reading the selectors."""
    def selected():
        pods = [pod["spec"] for pod in c.pods("theirs")]
        return sorted(spec["nodeSelector"].get(HOST, "") for spec in pods if not spec.get("schedulingGates"))

    racks(c, a=3, b=2)
    c.queue("team", flavors=[quota("racked", gpu=100)])
    c.job("theirs", "team", pods=2, spec={"schedulerName": "another"}, pod_annotations=ONE_RACK, gpu=8)
    c.eventually(lambda: selected() == ["b1", "b2"])
    assert assigned_hosts(c, "theirs") == ["b1", "b2"]

    c.restart()
    start(c, "ours", "team", pods=2, pod_annotations=ONE_RACK, gpu=8)
    assert c.nodes_of("ours") == ["a1", "a2"] and not c.nodes_of("theirs")


@scenario(peers="skip")
def request_that_no_flavor_can_serve_is_told_why(c):
    racks(c, a=1)
    nodes(c, "plain")
    c.queue("team", flavors=[quota("racked", gpu=100)])
    c.queue("flat", gpu=100)
    c.job("lost", "team", pod_annotations={"kueue.x-k8s.io/podset-required-topology": "example.com/row"}, gpu=1)
    c.job("misplaced", "flat", pod_annotations=ONE_RACK, gpu=1)
    c.eventually(lambda: "example.com/row" in told(c, "lost") and RACK in cause(c, "lost"))
    c.eventually(lambda: "does not support TopologyAwareScheduling" in told(c, "misplaced"))
    start(c, "indifferent", "team", gpu=1)
    assert assigned_hosts(c, "indifferent") == ["a1"] and c.waiting("lost") and c.waiting("misplaced")
