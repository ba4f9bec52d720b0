"""Nodes that die, reject pods, or cannot be bound to."""
from rig.admission import denying
from rig.cluster import quota
from rig.gangs import HOST, RACK, cordon, evicted, nodes, racks, remove_pods, set_reachable, start, told, untouched
from rig.gated import end, queued_pod, states
from rig.kubelet import REJECTS
from rig.operators import ENABLED
from rig.scenario import scenario

HASTY = {**ENABLED, "scheduler": {"replanTimeout": "4s"}}
ONE_RACK = {"kueue.x-k8s.io/podset-required-topology": RACK}


def racked_queue(c, **sizes):
    racks(c, **sizes)
    c.queue("team", flavors=[quota("racked", gpu=99)])


@scenario(peers="skip", config=HASTY)
def pod_that_is_stranded_on_a_dead_node_is_replaced_in_its_rack(c):
    racked_queue(c, a=3)
    start(c, "gang", "team", pods=2, pod_annotations=ONE_RACK, gpu=8)
    dead, _ = c.nodes_of("gang")
    set_reachable(c, dead, False)
    remove_pods(c, "gang", dead)
    c.eventually(lambda: c.nodes_of("gang") == sorted({"a1", "a2", "a3"} - {dead}))
    c.restart()
    c.consistently(lambda: c.running("gang") == 2 and not evicted(c, "gang"), 6)


@scenario(peers="skip", config=HASTY)
def gang_with_a_stranded_pod_and_no_spare_is_requeued_whole(c):
    nodes(c, "n1", "n2")
    c.queue("team", gpu=16)
    start(c, "gang", "team", pods=2, gpu=8)
    set_reachable(c, "n1", False)
    remove_pods(c, "gang", "n1")
    c.eventually(lambda: evicted(c, "gang") == "NodeFailures" and "lost its room on node n1" in told(c, "gang"))
    set_reachable(c, "n1", True)
    c.eventually(lambda: c.running("gang") == 2)


@scenario(peers="skip", config=HASTY)
def pod_group_replaces_a_pod_that_is_stranded(c):
    nodes(c, "n1", "n2", "n3")
    c.queue("team", gpu=16)
    for name in ("left", "right"):
        queued_pod(c, name, "team", "pair", 2, gpu=8)
    c.eventually(lambda: states(c, "left", "right") == ["running"] * 2)
    set_reachable(c, c.node_of("right"), False)
    c.api.delete("Pod", "right", gracePeriodSeconds=1)
    queued_pod(c, "stand-in", "team", "pair", 2, gpu=8)
    c.settles(lambda: states(c, "left", "stand-in") == ["running"] * 2)


@scenario(peers="skip", config=HASTY)
def node_whose_kubelet_rejects_a_pod_gets_neither_its_replacement_nor_the_next_job(c):
    nodes(c, "broken", "n2", "n3")
    c.queue("team", gpu=24)
    c.pod("bait", {"nodeName": "broken"}, gpu=1)
    c.eventually(lambda: states(c, "bait") == ["running"])
    c.api.patch("Node", "broken", {"metadata": {"annotations": {REJECTS: "UnexpectedAdmissionError"}}})
    c.job("train", "team", gpu=6)
    c.eventually(lambda: "Node broken rejected pod train-" in told(c, "train"))
    c.job("next", "team", gpu=6)
    c.eventually(lambda: c.running("train") == 1 and c.running("next") == 1)
    assert sorted(pod["spec"]["nodeName"] for _, pod in c.kubelet.bindings) == ["broken", "broken", "n2", "n3"]


@scenario(peers="skip", config=HASTY)
def worker_that_keeps_failing_moves_once_there_is_another_node(c):
    def replace(attempt):
        end(c, f"shaky-{attempt - 1}", "Failed")
        queued_pod(c, f"shaky-{attempt}", "team", "pair", 2, gpu=8)
        c.eventually(lambda: states(c, f"shaky-{attempt}") == ["running"])
        return c.node_of(f"shaky-{attempt}")

    nodes(c, "n1", "n2")
    c.queue("team", gpu=16)
    for name in ("steady", "shaky-0"):
        queued_pod(c, name, "team", "pair", 2, gpu=8)
    c.eventually(lambda: states(c, "steady", "shaky-0") == ["running"] * 2)
    assert {replace(attempt) for attempt in range(1, 5)} == {c.node_of("shaky-4")}
    nodes(c, "spare")
    assert replace(5) == "spare" and states(c, "steady") == ["running"]
    c.eventually(lambda: c.events("pair", "NodeAvoided"))


@scenario(peers="skip", config=HASTY)
def place_moves_off_a_node_that_refuses_binds(c):
    nodes(c, "barred", "open")
    c.queue("team", gpu=16)
    cordon(c, "open")
    start(c, "bait", "team", gpu=1)
    cordon(c, "open", False)
    with denying(c, "pods/binding", "object.target.name == 'barred'"):
        start(c, "train", "team", gpu=4)
    assert c.nodes_of("train") == ["open"] and untouched(c, "bait", "train")
    c.eventually(lambda: "could not be bound to node barred" in told(c, "train"))


@scenario(peers="skip", config=HASTY)
def job_that_can_be_bound_nowhere_gives_up_its_room_for_a_while(c):
    nodes(c, "n1")
    c.queue("team", gpu=8)
    with denying(c, "pods/binding", "request.name.startsWith('barred')"):
        c.job("barred", "team", gpu=8)
        c.eventually(lambda: evicted(c, "barred") == "NodeFailures")
        start(c, "lawful", "team", gpu=8)
    c.finish("lawful")
    c.eventually(lambda: c.running("barred") == 1, 40)


@scenario(peers="skip", config=HASTY)
def pod_that_was_steered_to_a_failed_node_is_ended_and_steered_anew(c):
    def steered():
        return sorted(pod["spec"]["nodeSelector"].get(HOST, "") for pod in c.pods("theirs"))

    racked_queue(c, a=3)
    c.job("theirs", "team", pods=2, spec={"schedulerName": "another"}, pod_annotations=ONE_RACK, gpu=8)
    c.eventually(lambda: steered() == ["a1", "a2"])
    set_reachable(c, "a1", False)
    set_reachable(c, "a1", True)
    c.consistently(lambda: steered() == ["a1", "a2"], 7)
    c.api.delete("Node", "a1")
    c.eventually(lambda: steered() == ["a2", "a3"])
    assert c.api.list("Event", fieldSelector="reason=SteeredNodeFailed")
