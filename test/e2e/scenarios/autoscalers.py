"""Pools that grow and shrink: what Berth sees of an autoscaler, and what it shows one."""
import time

from rig.api import Api, refusal
from rig.cluster import condition, quota
from rig.control_plane import run
from rig.gangs import cause, keeps_waiting, nodes
from rig.operators import ENABLED, child, define, install, latest, running, started, submit, template
from rig.scenario import scenario

KEEP = ("cluster-autoscaler.kubernetes.io/scale-down-disabled", "karpenter.sh/do-not-disrupt")
CLOUD = {"pool": "cloud"}


def cloud_queue(c):
    c.flavor("cloud", nodeLabels=CLOUD)
    c.queue("team", flavors=[quota("cloud", cpu=64, gpu=32)])


def ask_for_nodes(c, job):
    return [condition(pod, "PodScheduled").get("reason") for pod in c.pods(job)].count("Unschedulable")


def annotations(c, node):
    return c.api.get("Node", node)["metadata"].get("annotations", {})


def two_stages(c):
    """The second stage needs a node with GPUs, and has no pod until `start_stage` makes its Job."""
    return started(c, submit(c, "JobSet", "tune", replicatedJobs=[
        {"name": "load", "replicas": 1, "template": {"spec": {"template": template(cpu=8)}}},
        {"name": "train", "replicas": 1, "dependsOn": [{"name": "load", "status": "Complete"}],
         "template": {"spec": {"template": template(cpu=1, gpu=8)}}}]))


def start_stage(c, jobset, index):
    stage = latest(c, jobset)["spec"]["replicatedJobs"][index]
    child(c, jobset, "Job", f"tune-{stage['name']}-0", stage["template"]["spec"])


@scenario(peers="skip")
def gang_waits_whole_for_the_nodes_of_an_autoscaler_that_appears(c):
    cloud_queue(c)
    nodes(c, "c1", labels=CLOUD)
    c.job("train", "team", 3, gpu=8)
    c.eventually(lambda: "berth.dev/autoscaled=true" in cause(c, "train"))
    c.api.create("ConfigMap", "cluster-autoscaler-status")
    keeps_waiting(c, "train", seconds=2)

    c.api.create("ConfigMap", "cluster-autoscaler-status", "kube-system")
    c.eventually(lambda: ask_for_nodes(c, "train") == 3 and c.events("train", "WaitingForNodes"))
    nodes(c, "c2", labels=CLOUD)
    c.restart()
    c.consistently(lambda: not c.nodes_of("train"))
    explained = run(c.system.binary, "explain", "job/train", "--kubeconfig", c.plane.kubeconfig)
    assert "It waits for an autoscaler" in explained, explained
    nodes(c, "c3", labels=CLOUD)
    c.eventually(lambda: c.running("train") == 3)


@scenario(peers="skip")
def node_pool_grows_only_the_flavors_that_it_could_serve(c):
    define(c, "NodePool")
    c.api.create("NodePool", "burst", spec={"template": {"metadata": {"labels": CLOUD}}})
    c.restart()
    c.flavor("cloud", nodeLabels=CLOUD)
    c.flavor("fixed", nodeLabels={"pool": "fixed"})
    c.queue("team", flavors=[quota("fixed", gpu=8), quota("cloud", gpu=8)])
    c.job("train", "team", gpu=8)
    c.eventually(lambda: ask_for_nodes(c, "train") == 1)
    assert c.pods("train")[0]["spec"]["nodeSelector"] == CLOUD


@scenario(peers="skip", config=ENABLED)
def held_node_is_annotated_until_its_pod_comes_and_an_administrators_value_stays(c):
    install(c, "JobSet")
    c.node("plain", cpu=8)
    c.node("fast", cpu=1, gpu=8)
    c.api.patch("Node", "fast", {"metadata": {"annotations": {KEEP[1]: "true"}}})
    c.queue("team", cpu=9, gpu=8)
    jobset = two_stages(c)
    start_stage(c, jobset, 0)
    c.eventually(lambda: running(c, "tune-load") and not annotations(c, "plain"))
    c.restart()
    c.consistently(lambda: all(annotations(c, "fast").get(key) == "true" for key in KEEP), 6)
    c.system.stop()
    start_stage(c, jobset, 1)
    c.restart()
    c.eventually(lambda: running(c, "tune-train") and annotations(c, "fast") == {KEEP[1]: "true"})


@scenario(peers="skip")
def berth_may_change_nothing_else_of_a_node(c):
    c.node("n1")
    token = c.kubectl("create", "token", "berth", "-n", "berth-system").strip()
    as_berth = Api(c.plane.port, str(c.plane.ca_file), token)
    time.sleep(2)  # the API server reads policies from a cache
    for patch in ({"spec": {"unschedulable": True}}, {"metadata": {"labels": {"a": "b"}}},
                  {"metadata": {"annotations": {"a": "b"}}}):
        assert "Berth may change only the annotations" in refusal(as_berth.patch, "Node", "n1", patch)


@scenario(peers="skip", operator="cluster-autoscaler", config=ENABLED)
def real_cluster_autoscaler_goes_up_from_zero_for_a_gang_and_down_again(c, autoscaler):
    autoscaler.start(cloud={"cpu": 8, "gpu": 8})
    cloud_queue(c)
    c.job("train", "team", 3, gpu=8)
    c.eventually(lambda: c.running("train") == 3, 90)
    assert len(c.api.list("Node")) == 3 and not condition(c.workload("train"), "Evicted")
    c.finish("train")
    c.eventually(lambda: not c.api.list("Node"), 120)


@scenario(peers="skip", operator="cluster-autoscaler", config=ENABLED)
def real_cluster_autoscaler_serves_a_job_in_stages_and_spares_its_held_node(c, autoscaler):
    install(c, "JobSet")
    autoscaler.start(cloud={"cpu": "8500m", "gpu": 8})
    cloud_queue(c)
    jobset = two_stages(c)
    start_stage(c, jobset, 0)
    c.eventually(lambda: running(c, "tune-load"), 90)
    start_stage(c, jobset, 1)
    held, = c.eventually(lambda: running(c, "tune-train"), 90)

    c.api.delete("Job", "tune-train-0")
    c.eventually(lambda: not running(c, "tune-train"))
    c.consistently(lambda: c.api.get("Node", held), 3 * autoscaler.UNNEEDED_SECONDS)
    c.api.delete("JobSet", "tune")
    c.eventually(lambda: not c.api.list("Node"), 120)
