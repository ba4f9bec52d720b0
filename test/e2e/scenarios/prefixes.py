"""Pods go where pods with the same `berth.dev/prefix` have lately run."""
from concurrent.futures import ThreadPoolExecutor

from rig.scenario import scenario

HOST = "kubernetes.io/hostname"


def on(node):
    return {"nodeSelector": {HOST: node}}


def prefix(path):
    return {"berth.dev/prefix": path}


def land(c, name, path, spec=None):
    """Runs a small pod with that prefix to its end, and returns the node that it was given."""
    c.pod(name, spec, annotations=prefix(path), cpu=1)
    c.eventually(lambda: c.api.get("Pod", name)["status"]["phase"] == "Running")
    c.kubelet.end(c.api.get("Pod", name), "Succeeded")
    return c.node_of(name)


@scenario(peers="fail")
def longest_prefix_wins_among_the_nodes_that_pass_the_filters(c):
    for i in range(12):
        c.node(f"n{i}", cpu=64)
    seeds = {"n3": "models/llama/70b", "n7": "models/llama/8b", "n9": "models/qwen/8b", "n5": "data/llama/70b"}
    for node, path in seeds.items():
        assert land(c, f"seed-{node}", path, on(node)) == node

    probes = {f"probe-{node}": path + "/int8" for node, path in seeds.items()}
    assert [land(c, name, path) for name, path in probes.items()] == list(seeds)

    def avoiding(*names):
        terms = [{"matchExpressions": [{"key": HOST, "operator": "NotIn", "values": list(names)}]}]
        return {"affinity": {"nodeAffinity": {
            "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}}

    assert land(c, "second-best", "models/llama/70b", avoiding("n3")) == "n7"
    assert land(c, "third-best", "models/llama/70b", avoiding("n3", "n7")) == "n9"


@scenario(peers="fail")
def pods_created_together_with_a_new_prefix_land_together(c):
    """Left to the default spreading, each pod would get an empty node of its own."""
    for i in range(16):
        c.node(f"n{i}", cpu=32)
    for turn in range(6):
        pair = [f"pair{turn}-{side}" for side in "ab"]
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda name: c.pod(name, annotations=prefix(f"set{turn}/part"), cpu=1), pair))
        c.eventually(lambda: all(c.node_of(name) for name in pair))
        assert c.node_of(pair[0]) == c.node_of(pair[1])
    assert len({c.node_of(f"pair{turn}-a") for turn in range(6)}) == 6


@scenario(peers="fail")
def running_pods_warm_their_nodes_again_after_a_restart(c):
    for i in range(8):
        c.node(f"n{i}")
    c.pod("resident", {"nodeName": "n5"}, annotations=prefix("models/llama"), cpu=6)
    c.restart()
    assert land(c, "visitor", "models/llama/70b") == "n5"


@scenario(peers="fail")
def a_node_that_comes_back_is_cold(c):
    for node in ("n1", "n2"):
        c.node(node)
    assert land(c, "seed", "data/imagenet", on("n1")) == "n1"
    c.api.delete("Node", "n1")
    c.node("n1", {"again": "yes"})
    c.pod("ballast", {"nodeSelector": {"again": "yes"}}, cpu=4)
    c.eventually(lambda: c.node_of("ballast"))
    assert land(c, "visitor", "data/imagenet") == "n2"


@scenario(peers="fail")
def a_queued_job_is_planned_onto_the_warm_node(c):
    """Packing alone would choose the fuller node."""
    for node in ("full", "warm"):
        c.node(node)
    c.queue("team", cpu=8)
    c.pod("ballast", {"nodeName": "full"}, cpu=6)
    assert land(c, "seed", "data/imagenet", on("warm")) == "warm"
    c.job("train", "team", pod_annotations=prefix("data/imagenet/train"), cpu=1)
    assert c.eventually(lambda: c.nodes_of("train")) == ["warm"]
