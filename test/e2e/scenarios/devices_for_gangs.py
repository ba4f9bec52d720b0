"""Devices for queued jobs: they are counted, planned, held and freed for all the pods at once."""
import json
import subprocess
import time
from pathlib import Path

import yaml

from rig.cluster import GPU, is_true, quota
from rig.devices import (GPUS, allocate, charged, charging, claim, claims_of, device, device_class, devices_of,
                         first_available, from_template, go_without, gpu_node, having, job_devices, mapping, opaque,
                         publish, request, runs_with, succeed, template, wanted, with_claims)
from rig.gangs import GATED, HOST, cause, evicted, keeps_waiting, on, rank, reserved, start, starts, ungate, untouched
from rig.kubelet import STOP_SECONDS, quantity
from rig.process import wait_until
from rig.scenario import scenario

EXAMPLES = Path(__file__).resolve().parents[3] / "manifests/examples/devices"
AS_GPUS = charging(mapping(GPU, GPUS))
CLIQUE, CHANNEL = "nvidia.com/gpu.clique", "example.com/imex-channel"


def explain(c, *what):
    """The command reads the Configuration from the ConfigMap, which the rig's daemon does not."""
    c.api.patch("ConfigMap", "berth-config", {"data": {"config.yaml": c.system.config_file.read_text()}},
                "berth-system")
    done = subprocess.run([c.system.binary, "explain", *what, "--kubeconfig", c.plane.kubeconfig],
                          capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done
    return done.stdout


@scenario(peers="skip", config=charging(mapping(GPU, GPUS, "newest")))
def classes_share_a_quota_and_what_cannot_be_counted_is_named(c):
    gpu_node(c, "n1", *["new"] * 8)
    for name, expression in ((GPUS, having(type="gpu")), ("newest", having(model="new")), ("off-the-books", having())):
        device_class(c, name, expression)
    c.queue("team", cpu=16, gpu=7)
    template(c, "mixed", request("plain", count=2), request("fast", of="newest"))
    template(c, "outside", request("gpu", of="off-the-books"))
    template(c, "greedy", request("gpus", allocationMode="All"))
    template(c, "undecided", first_available("gpus", many=wanted(count=8), one=wanted()))
    template(c, "wrapping", request("a", count=2**63 - 1), request("b", count=2**63 - 1), request("c", count=3))
    claim(c, "ready-made", request("gpu"))
    # Each job's spec, and the name that it must be told. The counts of the last add up to 1 in 64 bits.
    refused = {"j1": (from_template("outside"), "off-the-books"), "j2": (from_template("greedy"), "greedy"),
               "j3": (from_template("undecided"), "undecided"), "j4": (with_claims("ready-made"), "ready-made"),
               "j5": (from_template("belated"), "belated"), "j6": (from_template("wrapping"), "")}
    for job, (spec, _) in refused.items():
        c.job(job, "team", spec=spec, cpu=1)
    keeps_waiting(c, *refused, seconds=2)
    for job, (_, name) in refused.items():
        wait_until(lambda: (said := cause(c, job)) and name in said, f"{job} is told of {name!r}", 30)

    start(c, "counted", "team", pods=2, spec=from_template("mixed"), cpu=1)
    assert charged(c, "counted") == {"cpu": 2, GPU: 6} and len(job_devices(c, "counted")) == 6
    template(c, "belated", request("gpus", count=2))
    c.eventually(lambda: GPU in cause(c, "j5") and c.waiting("j5"))
    c.finish("counted")
    c.eventually(lambda: c.running("j5") == 1)
    assert all(c.waiting(job) for job in refused if job != "j5")


@scenario(peers="skip", config=AS_GPUS)
def gang_takes_no_quota_until_all_its_devices_are_free_and_says_of_which_class(c):
    """Six GPUs are free for three pods of two, but as three and three."""
    gpu_node(c, "n1", *["new"] * 4)
    gpu_node(c, "n2", *["new"] * 3)
    device_class(c)
    template(c, "one", request("gpu"))
    template(c, "two", request("gpus", count=2))
    c.queue("team", gpu=6)
    c.pod("notebook", from_template("one", **on("n1")))
    runs_with(c, "notebook")

    c.job("gang", "team", pods=3, spec=from_template("two"))
    keeps_waiting(c, "gang", seconds=2)
    c.eventually(lambda: GPUS in cause(c, "gang"))
    assert GPUS in (answer := explain(c, "job/gang")), answer
    start(c, "small", "team", spec=from_template("one"))
    c.eventually(lambda: reserved(c, "team") == 1)

    c.finish("small")
    succeed(c, "notebook")
    c.eventually(lambda: c.running("gang") == 3)
    assert c.nodes_of("gang") == ["n1", "n1", "n2"] and charged(c, "gang") == {GPU: 6}


@scenario(peers="fail", config=AS_GPUS)
def devices_are_held_across_a_kill_and_for_a_failed_pods_replacement(c):
    """While the gang's pods are gated, and again after one has failed, no claim has the devices that it needs."""
    gpu_node(c, "n1", "new", "old")
    gpu_node(c, "n2", "new")
    device_class(c)
    template(c, "new", request("gpu", having(model="new")))
    template(c, "any", request("gpu"))
    c.queue("team", gpu=4)
    c.job("gang", "team", pods=2, spec=from_template("new", **GATED))
    c.eventually(lambda: len(c.pods("gang")) == 2)
    c.pod("neighbour", from_template("any"))
    assert runs_with(c, "neighbour") == ["n1/gpu-1"]
    c.pod("waiter", from_template("any"))
    go_without(c, "waiter")

    c.restart()
    go_without(c, "waiter", seconds=3)
    ungate(c, "gang")
    c.eventually(lambda: c.running("gang") == 2)

    c.finish("gang", 1, "Failed")
    c.eventually(lambda: len(c.pods("gang")) == 2)  # after the Job's backoff of 10 s
    go_without(c, "waiter", seconds=1)
    ungate(c, "gang")
    c.eventually(lambda: c.running("gang") == 2)
    assert job_devices(c, "gang") == ["n1/gpu-0", "n2/gpu-0"] and starts(c, "gang") == 3
    c.finish("gang")
    assert len(runs_with(c, "waiter")) == 1


@scenario(peers="fail", config=AS_GPUS)
def preemption_frees_the_device_that_is_needed_or_evicts_nobody(c):
    """Either running job would free the quota. The rare GPU is with a pod that no job may evict."""
    models = ("old", "new", "rare")
    gpu_node(c, "n1", *models)
    device_class(c)
    for model in models:
        template(c, model, request("gpu", having(model=model)))
    c.queue("team", {"preemption": {"withinClusterQueue": "LowerPriority"}}, gpu=2)
    c.pod("service", from_template("rare"), priority=100)
    runs_with(c, "service")
    start(c, "lowest", "team", labels=rank(c, 1), spec=from_template("old"))
    start(c, "low", "team", labels=rank(c, 2), spec=from_template("new"), pod_annotations={STOP_SECONDS: "2"})

    c.job("hopeless", "team", labels=rank(c, 10), spec=from_template("rare"))
    keeps_waiting(c, "hopeless", seconds=3)
    assert untouched(c, "lowest", "low")

    start(c, "urgent", "team", labels=rank(c, 10), spec=from_template("new"))
    assert job_devices(c, "urgent") == ["n1/gpu-1"]
    c.settles(lambda: evicted(c, "low") == "Preempted" and untouched(c, "lowest", "urgent") and c.waiting("hopeless"))
    assert devices_of(c, "service") == ["n1/gpu-2"]


@scenario(peers="fail", config=AS_GPUS)
def held_device_that_another_scheduler_takes_is_planned_again_elsewhere(c):
    for name in ("n1", "n2"):
        gpu_node(c, name, "new")
    device_class(c)
    template(c, "one", request("gpu"))
    c.queue("team", gpu=2)
    c.job("gang", "team", pods=2, spec=from_template("one", **GATED))
    c.eventually(lambda: len(c.pods("gang")) == 2)

    gpu_node(c, "spare", "new")
    claim(c, "theirs", request("gpu"))
    theirs = c.pod("theirs", with_claims("theirs", schedulerName="another"))
    allocate(c.api, "theirs", theirs["metadata"]["uid"], "n1", "gpu-0")
    time.sleep(1)  # nothing shows when Berth has seen it
    c.pod("newcomer", from_template("one"))
    go_without(c, "newcomer")

    ungate(c, "gang")
    c.eventually(lambda: c.running("gang") == 2)
    assert job_devices(c, "gang") == ["n2/gpu-0", "spare/gpu-0"] and devices_of(c, "theirs") == ["n1/gpu-0"]
    assert starts(c, "gang") == 2 and not is_true(c.workload("gang"), "Evicted")


@scenario(peers="fail", config=charging(mapping(CHANNEL, "channels")))
def job_gets_a_channel_on_each_node_of_one_nvlink_domain(c):
    """A node's letter is its domain. Each has GPUs for a whole job but one channel, and a3 has none."""
    driver = "compute-domain.nvidia.com"
    for name in ("a1", "a2", "a3", "b1", "b2", "b3", "c1", "d1"):
        c.node(name, {CLIQUE: name[0], "pool": "nvl"}, gpu=4)
        if name != "a3":
            publish(c, name, [device("channel-0", {"type": "channel", "id": 0})], driver=driver)
    device_class(c, "channels", having(driver, type="channel"))
    settings = opaque(driver, kind="ComputeDomainChannelConfig", domainID="training")
    template(c, "domain", request("channel", of="channels"), config=[{"requests": ["channel"], **settings}])
    c.api.create("Topology", "nvlink", spec={"levels": [{"nodeLabel": CLIQUE}, {"nodeLabel": HOST}]})
    c.flavor("cliques", nodeLabels={"pool": "nvl"}, topologyName="nvlink")
    c.queue("by-affinity", gpu=32, **{CHANNEL: 8})
    c.queue("by-topology", flavors=[quota("cliques", gpu=32, **{CHANNEL: 8})])

    together = {"topologyKey": CLIQUE, "labelSelector": {"matchLabels": {"app": "three"}}}
    affinity = {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [together]}}
    start(c, "three", "by-affinity", pods=3, spec=from_template("domain", affinity=affinity),
          pod_labels={"app": "three"}, gpu=1)
    assert c.nodes_of("three") == ["b1", "b2", "b3"] and charged(c, "three") == {GPU: 3, CHANNEL: 3}
    for pod in c.pods("three"):
        made, = claims_of(c, pod["metadata"]["name"])
        assert [entry["opaque"] for entry in made["status"]["allocation"]["devices"]["config"]] == [settings["opaque"]]

    pair = {"pods": 2, "spec": from_template("domain"), "gpu": 1,
            "pod_annotations": {"kueue.x-k8s.io/podset-required-topology": CLIQUE}}
    start(c, "two", "by-topology", **pair)
    assert c.nodes_of("two") == ["a1", "a2"]
    c.job("late", "by-topology", **pair)
    keeps_waiting(c, "late", seconds=2)
    c.finish("three")
    c.eventually(lambda: c.running("late") == 2)
    assert [node[0] for node in c.nodes_of("late")] == ["b", "b"]


@scenario(peers="skip", config={"resources": yaml.safe_load((EXAMPLES / "config.yaml").read_text())["resources"]},
          device_gates=True)
def examples_run_and_are_charged_as_the_manual_says_and_as_simulated(c):
    made_up = list(yaml.safe_load_all((EXAMPLES / "cluster.yaml").read_text()))
    for found in made_up:
        name = found["metadata"]["name"]
        if found["kind"] == "Node":
            c.node(name, found["metadata"]["labels"])
        elif name not in ("c1-counters", "c1-partitions"):
            c.apply(yaml.safe_dump(found))
    # Where a pool keeps its counters depends on the release.
    partitions = next(found for found in made_up if found["metadata"]["name"] == "c1-partitions")["spec"]
    publish(c, "c1", partitions["devices"], driver=partitions["driver"],
            counters={"gpu-0-counter-set": {"memory": "40Gi"}})
    c.apply((EXAMPLES / "queues.yaml").read_text())
    done = subprocess.run([c.system.binary, "simulate", "--config", "config.yaml", "-f", "cluster.yaml", "queues.yaml",
                           "jobs", "-o", "json"], cwd=EXAMPLES, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done
    simulated = {job["name"]: sorted(job["nodes"]) for job in json.loads(done.stdout)["jobs"]}

    for job, nodes, charge in (("nvlink", ["a1", "a2"], {"nvidia.com/gpu": 4, CHANNEL: 2}),
                               ("whole-gpus", ["b1"], {"nvidia.com/gpu": 2}),
                               ("mig", ["c1"] * 2, {"example.com/gpu-memory": quantity("40Gi")}),
                               ("shares", ["c1"] * 4, {"example.com/shared-memory": quantity("64Gi")})):
        foretold, = json.loads(explain(c, "-f", EXAMPLES / f"jobs/{job}.yaml", "-o", "json"))["items"]
        assert foretold["state"] == "CanStart", foretold
        c.apply((EXAMPLES / f"jobs/{job}.yaml").read_text())
        wait_until(lambda: c.running(job) == len(nodes), f"{job} runs", 30)
        assert c.nodes_of(job) == simulated[job] == nodes
        assert charged(c, job) == {"cpu": len(nodes), **charge}
