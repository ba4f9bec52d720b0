"""Elastic Jobs: growing, and giving up pods to a preemptor."""
import time

from rig.api import refusal
from rig.cluster import condition, is_true
from rig.control_plane import run
from rig.elastic import ELASTIC, elastic_job, resize, sizes, slices
from rig.operators import PREEMPTS, RACK, racks
from rig.scenario import scenario


def uids(c, job):
    return {pod["metadata"]["uid"] for pod in c.pods(job) if pod["status"]["phase"] == "Running"}


def told(c, job, reason):
    return " ".join(event["message"] for event in c.events(job, reason))


def ask_berth(c, *words):
    return run(c.system.binary, *words, "--kubeconfig", c.plane.kubeconfig)


@scenario(peers="skip")
def waiting_growth_starts_once_it_asks_for_less(c):
    c.node("n1", cpu=32)
    c.queue("team", cpu=3)
    c.job("other", "team", cpu=1)
    elastic_job(c, "sweep", 1, cpu=1)
    c.eventually(lambda: c.running("sweep") == c.running("other") == 1)
    resize(c, "sweep", 3)
    c.settles(lambda: sizes(c, "sweep") == [(1, True), (3, False)])
    resize(c, "sweep", 2)
    c.eventually(lambda: c.running("sweep") == 2, 15)


@scenario(peers="skip")
def job_gives_up_pods_for_quota_and_grows_back_as_it_frees(c):
    c.node("n1", cpu=32)
    c.queue("team", PREEMPTS, cpu=8)
    elastic_job(c, "sweep", 8, least=3, cpu=1)
    c.eventually(lambda: c.running("sweep") == 8)
    before = uids(c, "sweep")

    c.job("urgent", "team", 2, priority=10, cpu=1)
    c.settles(lambda: c.running("urgent") == 2 and sizes(c, "sweep") == [(6, True), (8, False)])
    c.job("later", "team", 3, priority=10, cpu=1)
    c.eventually(lambda: c.running("later") == 3 and c.running("sweep") == 3)
    c.eventually(lambda: "from 8 to 6 pods" in told(c, "sweep", "Shrunk")
                 and "Shrank" in told(c, "urgent", "PreemptedWorkload"))
    assert "growth of an elastic job" in ask_berth(c, "explain", "job/sweep")
    c.restart()
    c.consistently(lambda: c.running("sweep") == 3 and uids(c, "sweep") < before)

    c.finish("urgent")
    c.settles(lambda: c.running("sweep") == 5)
    c.finish("later")
    c.eventually(lambda: c.running("sweep") == 8 and sizes(c, "sweep") == [(8, True)])
    assert len(uids(c, "sweep") & before) == 3 and not c.api.get("Job", "sweep")["status"].get("failed")


@scenario(peers="skip")
def job_gives_up_the_pods_of_one_node_and_is_evicted_only_below_its_least_size(c):
    racks(c, 3)
    c.queue("team", PREEMPTS, gpu=64)
    elastic_job(c, "sweep", 6, least=3, gpu=4)
    c.eventually(lambda: c.running("sweep") == 6)
    c.job("wide", "team", priority=10, gpu=8)
    c.settles(lambda: c.running("wide") == 1 and c.running("sweep") == 4 and len(set(c.nodes_of("sweep"))) == 2)

    c.job("wider", "team", priority=10, gpu=8)
    c.settles(lambda: c.running("wider") == 1 and not c.pods("sweep") and sizes(c, "sweep") == [(6, False)])
    c.finish("wide")
    c.finish("wider")
    c.eventually(lambda: c.running("sweep") == 6)


@scenario(peers="skip")
def job_gives_up_a_pod_to_an_unqueued_one(c):
    c.node("n1", cpu=4)
    c.queue("team", cpu=4)
    elastic_job(c, "sweep", 4, least=1, cpu=1)
    c.eventually(lambda: c.running("sweep") == 4)
    c.pod("server", priority=10, cpu=1)
    c.settles(lambda: c.node_of("server") and c.running("sweep") == 3)
    c.api.delete("Pod", "server")
    c.eventually(lambda: c.running("sweep") == 4)


@scenario(peers="skip")
def count_that_flaps_stays_within_quota_and_leaves_few_workloads(c):
    c.node("n1", cpu=32)
    c.queue("team", cpu=5)
    elastic_job(c, "sweep", 2, cpu=1)
    c.eventually(lambda: c.running("sweep") == 2)
    for turn in range(45):
        resize(c, "sweep", (4, 9, 2)[turn % 3])
        time.sleep(0.4)
        assert c.running("sweep") <= 5
        if turn == 20:
            c.restart()
    c.job("rest", "team", cpu=3)
    c.settles(lambda: c.running("rest") == 1 and c.running("sweep") == 2 and sizes(c, "sweep") == [(2, True)])
    assert len(slices(c, "sweep")) <= 11 and not c.events("sweep", "Stopped")


@scenario(peers="skip", config={"scheduler": {"replanTimeout": "3s"}})
def pod_that_its_job_fails_to_give_up_is_deleted_and_counts_as_no_failure(c):
    c.node("n1", cpu=32)
    c.queue("team", cpu=2)
    elastic_job(c, "sweep", 2, cpu=1)
    c.eventually(lambda: c.running("sweep") == 2)
    c.plane.controllers.stop()
    resize(c, "sweep", 1)
    c.eventually(lambda: sizes(c, "sweep") == [(1, True)])
    resize(c, "sweep", 3)
    c.eventually(lambda: c.running("sweep") == 1)
    c.plane.controllers.start()
    c.settles(lambda: len(c.pods("sweep")) == 3 and c.running("sweep") == 1)
    assert not c.api.get("Job", "sweep")["status"].get("failed")


@scenario(peers="skip")
def job_grows_within_a_topology_and_needs_less_as_it_completes(c):
    racks(c, 2, 2)
    c.api.create("Topology", "racks", spec={"levels": [{"nodeLabel": RACK}, {"nodeLabel": "kubernetes.io/hostname"}]})
    c.flavor("default", nodeLabels={"kubernetes.io/os": "linux"}, topologyName="racks")
    c.queue("team", gpu=32)
    c.job("sweep", "team", 1, job_spec={"completions": 4}, annotations=ELASTIC, gpu=8)
    c.eventually(lambda: c.running("sweep") == 1)
    resize(c, "sweep", 3)
    c.eventually(lambda: c.running("sweep") == 3 and sizes(c, "sweep") == [(3, True)])
    present = next(each for each in slices(c, "sweep") if not is_true(each, "Finished"))
    assert present["status"]["admission"]["podSetAssignments"][0]["topologyAssignment"]

    c.finish("sweep", 2)
    c.eventually(lambda: c.running("sweep") == 2 and sizes(c, "sweep") == [(2, True)])
    c.finish("sweep")
    c.eventually(lambda: sorted(condition(each, "Finished")["reason"] for each in slices(c, "sweep"))
                 == ["Succeeded", "WorkloadSliceReplaced"])


@scenario(peers="skip")
def what_cannot_be_elastic_is_refused_by_name(c):
    c.queue("team", cpu=4)
    assert "berth.dev/min-pods" in refusal(c.job, "rigid", "team", annotations={"berth.dev/min-pods": "1"})
    assert "berth.dev/min-pods" in refusal(c.job, "vague", "team", annotations={**ELASTIC, "berth.dev/min-pods": "few"})
    assert "unconstrained" in refusal(c.job, "near", "team", annotations=ELASTIC,
                                      pod_annotations={"kueue.x-k8s.io/podset-required-topology": RACK})
