"""A job that is admitted starts, whole: admission and preemption that know the nodes, and held room."""
import time
from concurrent.futures import ThreadPoolExecutor

from rig.cluster import GPU, condition, is_true, quota
from rig.gangs import (GATED, HOST, cause, cordon, evicted, flavor_of, keeps_waiting, nodes, occupy, on, rank,
                       remove_pods, reserved, start, starts, told, ungate, untouched)
from rig.kubelet import STOP_SECONDS
from rig.scenario import scenario

LOWER = {"preemption": {"withinClusterQueue": "LowerPriority"}}


@scenario(peers="fail")
def job_that_no_node_can_hold_takes_no_quota(c):
    """kueue#407. Eight GPUs are free, four on each node."""
    nodes(c, "n1", "n2")
    c.queue("team", gpu=16)
    start(c, "left", "team", spec=on("n1"), gpu=4)
    start(c, "right", "team", spec=on("n2"), gpu=4)
    c.job("whole-node", "team", gpu=8)
    keeps_waiting(c, "whole-node")
    c.eventually(lambda: GPU in condition(c.workload("whole-node"), "QuotaReserved")["message"])

    start(c, "small", "team", spec=on("n2"), gpu=1)
    c.eventually(lambda: reserved(c, "team") == 9)
    c.finish("right")
    keeps_waiting(c, "whole-node", seconds=2)
    c.finish("left")
    c.eventually(lambda: c.nodes_of("whole-node") == ["n1"])


@scenario(peers="fail")
def next_flavor_is_taken_when_the_first_has_quota_but_no_room(c):
    for pool in ("new", "old"):
        c.flavor(pool, nodeLabels={"pool": pool})
        nodes(c, f"{pool}1", f"{pool}2", labels={"pool": pool})
    c.queue("team", flavors=[quota("new", gpu=16), quota("old", gpu=16)])
    occupy(c, "new2", gpu=1)

    c.job("gang", "team", pods=2, gpu=8)
    c.eventually(lambda: c.admitted("gang"))
    assert flavor_of(c, "gang") == "old"
    c.eventually(lambda: c.nodes_of("gang") == ["old1", "old2"])
    start(c, "single", "team", gpu=8)
    assert (flavor_of(c, "single"), c.nodes_of("single")) == ("new", ["new1"])


@scenario(peers="fail")
def two_queues_are_never_promised_the_same_nodes(c):
    """kueue#14570. Each queue has quota for the whole cluster."""
    nodes(c, "n1", "n2", "n3")
    c.queue("red", gpu=24)
    c.queue("blue", gpu=24)
    for turn in range(5):
        size = {f"red-{turn}": 3 - turn % 2, f"blue-{turn}": 2}
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda job: c.job(job, job.split("-")[0], size[job], gpu=8), size))
        winner = c.eventually(lambda: next((job for job in size if c.admitted(job)), None))
        loser, = set(size) - {winner}
        keeps_waiting(c, loser, seconds=1.5)
        for job in (winner, loser):
            c.eventually(lambda: c.running(job) == size[job])
            c.finish(job)
            c.eventually(lambda: is_true(c.workload(job), "Finished"))


@scenario(peers="fail")
def anti_affinity_and_taints_count_at_admission(c):
    """One node has GPUs enough for all three pods, but they refuse to share a node."""
    nodes(c, "n1", "n2")
    c.queue("team", gpu=24)
    term = {"labelSelector": {"matchLabels": {"app": "apart"}}, "topologyKey": HOST}
    apart = {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}
    c.job("apart", "team", pods=3, spec=apart, pod_labels={"app": "apart"}, gpu=1)
    keeps_waiting(c, "apart")

    nodes(c, "n3", taints=[{"key": "example.com/burn-in", "effect": "NoSchedule"}])
    keeps_waiting(c, "apart")
    c.api.patch("Node", "n3", {"spec": {"taints": None}})
    c.eventually(lambda: c.nodes_of("apart") == ["n1", "n2", "n3"])


@scenario(peers="fail")
def job_waits_for_the_node_that_has_its_volume(c):
    """kueue#14708."""
    nodes(c, "n1", "n2", "n3")
    c.queue("team", gpu=24)
    for node in ("n1", "n2"):
        where = {"nodeSelectorTerms": [{"matchExpressions": [{"key": HOST, "operator": "In", "values": [node]}]}]}
        common = {"accessModes": ["ReadWriteOnce"], "storageClassName": ""}
        c.api.create("PersistentVolume", f"disk-{node}", spec={
            **common, "capacity": {"storage": "1Gi"}, "local": {"path": "/data"}, "nodeAffinity": {"required": where}})
        c.api.create("PersistentVolumeClaim", f"data-{node}", spec={
            **common, "volumeName": f"disk-{node}", "resources": {"requests": {"storage": "1Gi"}}})
    c.eventually(lambda: [claim["status"]["phase"] for claim in c.api.list("PersistentVolumeClaim")] == ["Bound"] * 2)
    occupy(c, "n1", gpu=6)

    for job, node in (("blocked", "n1"), ("free", "n2")):
        volume = {"name": "data", "persistentVolumeClaim": {"claimName": f"data-{node}"}}
        c.job(job, "team", spec={"volumes": [volume]}, gpu=4)
    c.eventually(lambda: c.nodes_of("free") == ["n2"])
    keeps_waiting(c, "blocked")
    c.api.delete("Pod", "on-n1")
    c.eventually(lambda: c.nodes_of("blocked") == ["n1"])


@scenario(peers="fail")
def held_room_is_safe_from_an_unqueued_pod_even_across_a_kill(c):
    """The gang's pods wait behind a gate of their own, so its nodes look empty."""
    nodes(c, "n1", "n2")
    c.queue("team", gpu=32)
    c.job("gang", "team", pods=2, spec=GATED, gpu=6)
    c.eventually(lambda: c.admitted("gang") and len(c.pods("gang")) == 2)
    c.pod("fits-beside", gpu=2)
    c.eventually(lambda: c.node_of("fits-beside"))
    c.pod("intruder", gpu=3)
    c.consistently(lambda: not c.node_of("intruder"))
    c.job("rival", "team", gpu=3)
    keeps_waiting(c, "rival", seconds=2)

    c.restart()
    c.consistently(lambda: not c.node_of("intruder") and c.waiting("rival") and c.admitted("gang"))
    ungate(c, "gang")
    c.eventually(lambda: c.nodes_of("gang") == ["n1", "n2"])
    c.eventually(lambda: c.running("gang") == 2)
    c.finish("gang")
    c.eventually(lambda: c.node_of("intruder") and c.running("rival") == 1)


@scenario(peers="fail")
def terminating_pod_still_occupies_its_node(c):
    """kueue#10076."""
    nodes(c, "n1", "n2")
    c.queue("team", gpu=16)
    start(c, "slow", "team", spec={**on("n1"), "terminationGracePeriodSeconds": 600},
          pod_annotations={STOP_SECONDS: "600"}, gpu=8)
    start(c, "other", "team", gpu=8)
    c.api.delete("Job", "slow")
    c.eventually(lambda: not c.pods("slow") and c.workload("slow") is None)

    c.job("next", "team", gpu=8)
    keeps_waiting(c, "next")
    c.finish("other")
    c.eventually(lambda: c.nodes_of("next") == ["n2"])


@scenario(peers="fail")
def lost_node_is_replaced_before_a_newcomer_gets_the_spare(c):
    """The Job controller waits 10 s before it replaces the lost pod; the spare node is the gang's meanwhile."""
    nodes(c, "n1", "n2", "n3")
    c.queue("team", gpu=24)
    start(c, "gang", "team", pods=2, gpu=8)
    lost, kept = c.nodes_of("gang")
    spare, = {"n1", "n2", "n3"} - {lost, kept}
    c.api.delete("Node", lost)
    remove_pods(c, "gang", lost)
    time.sleep(2)

    c.job("newcomer", "team", gpu=8)
    keeps_waiting(c, "newcomer")
    c.eventually(lambda: c.nodes_of("gang") == sorted([kept, spare]))
    c.eventually(lambda: starts(c, "gang") == 3)
    assert not is_true(c.workload("gang"), "Evicted") and c.waiting("newcomer")


@scenario(peers="skip", config={"scheduler": {"replanTimeout": "6s"}})
def drained_gang_is_requeued_whole_but_a_cordon_alone_harms_nobody(c):
    """volcano#5805. A pod that still runs on a cordoned node does not lack room."""
    nodes(c, "n1", "n2")
    c.queue("team", gpu=24)
    start(c, "gang", "team", pods=2, gpu=8)
    c.job("filler", "team", gpu=8)
    cordon(c, "n2")
    c.consistently(lambda: untouched(c, "gang") and not c.admitted("filler"), 9)

    remove_pods(c, "gang", "n2")
    c.consistently(lambda: c.running("gang") == 1 and not is_true(c.workload("gang"), "Evicted"), 3)
    c.eventually(lambda: evicted(c, "gang") == "NodeFailures")
    c.eventually(lambda: c.running("filler") == 1 and reserved(c, "team") == 8)

    cordon(c, "n2", False)
    keeps_waiting(c, "gang")
    c.finish("filler")
    c.eventually(lambda: c.nodes_of("gang") == ["n1", "n2"], 60)


@scenario(peers="fail")
def nobody_is_evicted_for_a_job_that_still_could_not_start(c):
    """kueue#5243. The low jobs hold eight GPUs between them, but no node would come free."""
    nodes(c, "n1", "n2")
    c.queue("team", LOWER, gpu=16)
    low = [f"low-{i}" for i in range(4)]
    for i, job in enumerate(low):
        c.job(job, "team", labels=rank(c, 1), spec=on(f"n{i % 2 + 1}"), gpu=2)
    for node in ("n1", "n2"):
        c.job(f"high-{node}", "team", labels=rank(c, 10), spec=on(node), gpu=4)
    c.eventually(lambda: untouched(c, *low, "high-n1", "high-n2"))

    c.job("whole-node", "team", labels=rank(c, 10), gpu=8)
    c.eventually(lambda: c.workload("whole-node"))
    c.consistently(lambda: untouched(c, *low) and c.waiting("whole-node"), 5)
    start(c, "modest", "team", labels=rank(c, 10), gpu=2)
    c.settles(lambda: sum(evicted(c, job) == "Preempted" for job in low) == 1 and c.waiting("whole-node"))
    assert sum(untouched(c, job) for job in low) == 3


@scenario(peers="fail")
def victims_are_those_that_free_a_node_not_the_lowest(c):
    nodes(c, "n1", "n2")
    c.queue("team", LOWER, gpu=16)
    for job, value, node in (("keeper", 20, "n1"), ("lowest", 1, "n1"), ("mid-a", 5, "n2"), ("mid-b", 5, "n2")):
        c.job(job, "team", labels=rank(c, value), spec=on(node), gpu=4)
    c.eventually(lambda: untouched(c, "keeper", "lowest", "mid-a", "mid-b"))

    c.job("urgent", "team", labels=rank(c, 10), gpu=8)
    c.eventually(lambda: c.admitted("urgent"))
    assert untouched(c, "keeper", "lowest")
    c.settles(lambda: c.nodes_of("urgent") == ["n2"] and untouched(c, "keeper", "lowest"))
    assert evicted(c, "mid-a") == evicted(c, "mid-b") == "Preempted"


@scenario(peers="fail")
def full_nodes_are_reason_to_preempt_with_quota_to_spare(c):
    """One node would do, but the victim goes whole, and comes back whole."""
    nodes(c, "n1", "n2")
    c.queue("team", LOWER, gpu=100)
    start(c, "gang", "team", pods=2, priority=1, gpu=8)
    c.job("urgent", "team", priority=10, gpu=8)
    c.eventually(lambda: evicted(c, "gang") == "Preempted", 15)
    assert condition(c.workload("gang"), "Preempted")["reason"] == "InClusterQueue"
    c.settles(lambda: c.running("urgent") == 1 and c.waiting("gang"))
    c.finish("urgent")
    c.eventually(lambda: c.running("gang") == 2)


@scenario()
def autoscaled_flavor_admits_on_quota_and_shows_unschedulable_pods(c):
    c.flavor("cloud", annotations={"berth.dev/autoscaled": "true"}, nodeLabels={"pool": "cloud"})
    c.queue("team", flavors=[quota("cloud", gpu=16)])
    nodes(c, "elsewhere")
    c.job("burst", "team", pods=2, gpu=8)

    def asks_for_a_node(pod):
        return (condition(pod, "PodScheduled").get("reason") == "Unschedulable"
                and not pod["status"].get("nominatedNodeName") and pod["spec"]["nodeSelector"]["pool"] == "cloud")

    c.eventually(lambda: c.admitted("burst") and sum(map(asks_for_a_node, c.pods("burst"))) == 2)
    c.job("over-quota", "team", gpu=1)
    keeps_waiting(c, "over-quota")
    nodes(c, "cloud1", "cloud2", labels={"pool": "cloud"})
    c.eventually(lambda: c.nodes_of("burst") == ["cloud1", "cloud2"])


@scenario(peers="fail")
def small_jobs_are_packed_so_that_a_whole_node_stays_free(c):
    nodes(c, "n1", "n2")
    c.queue("team", gpu=16, cpu=16)
    for i in range(4):
        start(c, f"small-{i}", "team", gpu=2, cpu=1)
    c.job("whole-node", "team", gpu=8, cpu=1)
    c.eventually(lambda: c.running("whole-node") == 1, 10)


@scenario(peers="fail")
def one_pod_to_a_node_by_the_job_s_own_label_counts_at_admission(c):
    """The Workload's template lacks this label; the pods will have it."""
    nodes(c, "n1", "n2")
    c.queue("team", gpu=24)
    term = {"labelSelector": {"matchLabels": {"job-name": "ring"}}, "topologyKey": HOST}
    apart = {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}
    c.job("ring", "team", pods=3, spec=apart, gpu=1)
    keeps_waiting(c, "ring")
    nodes(c, "n3")
    c.eventually(lambda: c.nodes_of("ring") == ["n1", "n2", "n3"])


@scenario(peers="fail")
def room_that_another_scheduler_takes_is_found_elsewhere(c):
    nodes(c, "n1")
    c.queue("team", gpu=8)
    c.job("gang", "team", spec=GATED, gpu=8)
    c.eventually(lambda: c.admitted("gang") and c.pods("gang"))
    nodes(c, "n2")
    occupy(c, "n1", gpu=1)
    c.pod("newcomer", gpu=8)
    c.consistently(lambda: not c.node_of("newcomer"), 2)
    ungate(c, "gang")
    c.eventually(lambda: c.nodes_of("gang") == ["n2"])


@scenario(peers="skip", config={"scheduler": {"replanTimeout": "3s"}})
def gang_whose_pods_outgrow_their_template_is_requeued_once(c):
    """The pods are narrowed to one node while gated, as a webhook might do on their creation."""
    nodes(c, "n1", "n2")
    c.queue("team", gpu=16)
    c.job("gang", "team", pods=2, spec=GATED, gpu=8)
    c.eventually(lambda: len(c.pods("gang")) == 2)
    for pod in c.pods("gang"):
        c.api.patch("Pod", pod["metadata"]["name"], {"spec": {"schedulingGates": None, **on("n1")}})
    c.settles(lambda: evicted(c, "gang") == "NodeFailures")
    assert starts(c, "gang") == 0


@scenario()
def placeholder_pods_give_way_to_a_gang(c):
    """kueue#9992."""
    nodes(c, "n1", "n2")
    c.queue("team", gpu=16)
    c.api.create("PriorityClass", "placeholder", value=-1)
    time.sleep(0.5)
    for node in ("n1", "n2"):
        c.pod(f"spare-{node}", {**on(node), "priorityClassName": "placeholder"}, gpu=8)
    c.eventually(lambda: c.node_of("spare-n1") and c.node_of("spare-n2"))
    start(c, "gang", "team", pods=2, gpu=8)
    assert not c.api.get("Pod", "spare-n1") and not c.api.get("Pod", "spare-n2")


@scenario(peers="fail")
def urgent_unqueued_pod_evicts_a_gang_whole(c):
    nodes(c, "n1", "n2")
    c.queue("team", gpu=16)
    start(c, "gang", "team", pods=2, gpu=8)
    c.pod("urgent", priority=1000, gpu=8)
    c.eventually(lambda: c.node_of("urgent"))
    c.eventually(lambda: evicted(c, "gang") == "Preempted", 15)
    c.api.delete("Pod", "urgent")
    c.eventually(lambda: c.running("gang") == 2, 60)


@scenario(peers="fail")
def namespace_resource_quota_never_lets_half_a_gang_start(c):
    """kueue#696. The scenario stands in for the ResourceQuota controller."""
    def allow(count):
        c.api.patch("ResourceQuota", "ceiling", {"spec": {"hard": {"pods": str(count)}}})
        c.api.patch("ResourceQuota", "ceiling", {"status": {"hard": {"pods": str(count)}}}, sub="status")

    nodes(c, "n1")
    c.queue("team", gpu=8)
    c.api.create("ResourceQuota", "ceiling")
    c.api.patch("ResourceQuota", "ceiling", {"status": {"used": {"pods": "0"}}}, sub="status")
    allow(2)
    time.sleep(1)
    c.job("gang", "team", pods=4, gpu=1)
    keeps_waiting(c, "gang")
    c.eventually(lambda: "ceiling" in condition(c.workload("gang"), "QuotaReserved")["message"])
    allow(4)
    c.eventually(lambda: c.running("gang") == 4)


@scenario(peers="skip", config={"scheduler": {"replanTimeout": "5s"}})
def victim_that_never_stops_is_given_up_for_another(c):
    """kueue#6489."""
    nodes(c, "n1", "n2")
    c.queue("team", LOWER, gpu=16)
    start(c, "stuck", "team", labels=rank(c, 1), spec={"terminationGracePeriodSeconds": 3},
          pod_annotations={STOP_SECONDS: "600"}, gpu=8)
    start(c, "other", "team", labels=rank(c, 2), gpu=8)
    stuck, taken = c.pods("stuck")[0]["metadata"]["name"], c.nodes_of("other")

    c.job("urgent", "team", labels=rank(c, 10), gpu=8)
    c.eventually(lambda: not c.pods("stuck"))
    c.consistently(lambda: untouched(c, "other"))
    c.eventually(lambda: c.nodes_of("urgent") == taken)
    c.eventually(lambda: any(stuck in event["message"] for event in c.events("urgent")))


@scenario(peers="fail")
def placeholder_gives_way_to_the_replacement_of_a_lost_node(c):
    nodes(c, "n1", "n2", "n3")
    c.queue("team", gpu=24)
    c.api.create("PriorityClass", "placeholder", value=-1)
    time.sleep(0.5)
    c.pod("spare", {**on("n3"), "priorityClassName": "placeholder"}, gpu=8)
    c.eventually(lambda: c.node_of("spare"))
    start(c, "gang", "team", pods=2, gpu=8)
    assert c.node_of("spare") == "n3"

    c.api.delete("Node", "n1")
    remove_pods(c, "gang", "n1")
    c.eventually(lambda: c.nodes_of("gang") == ["n2", "n3"])
    assert "Workload default/job-gang" in told(c, "spare") and not is_true(c.workload("gang"), "Evicted")


@scenario(peers="fail")
def job_that_could_never_start_says_so_and_blocks_nobody(c):
    nodes(c, "n1", "n2")
    c.queue("team", gpu="1e12")
    c.job("too-wide", "team", gpu=9)
    c.job("countless", "team", pods=2**31 - 1, gpu=1)
    c.eventually(lambda: "No node could hold it" in told(c, "too-wide"), 10)
    c.eventually(lambda: "even on empty nodes" in cause(c, "countless"), 10)
    start(c, "modest", "team", pods=2, gpu=8)
