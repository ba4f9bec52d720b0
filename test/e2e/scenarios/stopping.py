"""Pods that catch SIGTERM and exit 0. Their phase is Succeeded, but their work is not done."""
import contextlib

from rig.api import ApiError
from rig.cluster import condition, is_true
from rig.gated import end, queued_pod, states
from rig.kubelet import STOP_SECONDS
from rig.operators import outcome
from rig.scenario import scenario

# The scenario ends these pods itself.
SLOW = {STOP_SECONDS: "600"}


def exit_cleanly(c, name):
    """As a kubelet does with a pod that is being deleted."""
    c.eventually(lambda: c.api.get("Pod", name)["metadata"].get("deletionTimestamp"))
    end(c, name)
    with contextlib.suppress(ApiError):
        c.api.delete("Pod", name, gracePeriodSeconds=0)


def drain(c, name):
    c.api.raw("POST", c.api.path("Pod", name, sub="eviction"),
              {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}})


def run_group(c, group, *names):
    for name in names:
        queued_pod(c, name, "team", group, len(names), SLOW, cpu=1)
    c.eventually(lambda: set(states(c, *names)) == {"running"})


@scenario(peers="skip")
def evicted_group_that_exits_0_starts_again_whole(c):
    c.node("n1")
    c.queue("team", {"preemption": {"withinClusterQueue": "LowerPriority"}}, cpu=2)
    run_group(c, "pair", "a", "b")
    c.job("urgent", "team", priority=100, cpu=2)
    for name in "ab":
        exit_cleanly(c, name)
    c.eventually(lambda: c.running("urgent") == 1)
    c.restart()
    c.finish("urgent")
    run_group(c, "pair", "c", "d")
    assert not c.workload("pair")["status"].get("reclaimablePods")


@scenario(peers="skip")
def only_pods_that_ended_by_themselves_have_succeeded_even_across_a_restart(c):
    c.node("n1", cpu=16)
    c.queue("team", cpu=16)
    run_group(c, "ring", "deleted", "drained", "deleted-unseen", "drained-unseen", "done", "done-unseen", "stays")
    queued_pod(c, "lone", "team", annotations=SLOW, cpu=1)
    c.eventually(lambda: states(c, "lone") == ["running"])
    # Keeps the Workload after its pod has gone.
    lone = c.workload("lone")["metadata"]
    c.api.patch("Workload", lone["name"], {"metadata": {"finalizers": [*lone["finalizers"], "example.com/keep"]}})

    def succeeded():
        return sum(pods["count"] for pods in c.workload("ring")["status"].get("reclaimablePods", []))

    c.api.delete("Pod", "deleted")
    drain(c, "drained")
    for name in ("deleted", "drained"):
        exit_cleanly(c, name)
    end(c, "done")
    c.api.delete("Pod", "done")
    c.settles(lambda: succeeded() == 1 and is_true(c.api.get("Pod", "done"), "EndedByItself"))

    c.system.stop()
    end(c, "done-unseen")
    for name in ("deleted-unseen", "lone"):
        c.api.delete("Pod", name)
    drain(c, "drained-unseen")
    for name in ("deleted-unseen", "drained-unseen", "lone"):
        exit_cleanly(c, name)
    c.restart()
    c.settles(lambda: succeeded() == 2 and is_true(c.workload("ring"), "WaitingForReplacementPods"))
    assert outcome(c, lone["name"]) != "Succeeded"

    for name in "wxyz":
        queued_pod(c, name, "team", "ring", 7, cpu=1)
    c.eventually(lambda: set(states(c, *"wxyz")) == {"running"})
    for name in (*"wxyz", "stays"):
        end(c, name)
    c.eventually(lambda: condition(c.workload("ring"), "Finished").get("message") == "Pods succeeded: 7/7.")


@scenario(peers="skip")
def preempted_job_whose_pod_exits_0_runs_again(c):
    c.node("n1")
    c.queue("team", {"preemption": {"withinClusterQueue": "LowerPriority"}}, cpu=1)
    c.job("polite", "team", pod_annotations=SLOW, job_spec={"podReplacementPolicy": "Failed"}, cpu=1)
    c.eventually(lambda: c.running("polite") == 1)
    pod = c.pods("polite")[0]["metadata"]["name"]
    c.job("urgent", "team", priority=100, cpu=1)
    exit_cleanly(c, pod)
    c.eventually(lambda: c.running("urgent") == 1)
    c.finish("urgent")
    c.eventually(lambda: c.running("polite") == 1)
