"""Gated pods when things go wrong: Berth is down or killed, input is bad, and users change their minds."""
import json
import random
import time
from pathlib import Path

from rig.api import refusal
from rig.cluster import QUEUE_LABEL, condition, is_true, pod_spec
from rig.faults import behind_proxy, insist, usage
from rig.gated import end, queued_pod, replicas, service, state, states
from rig.operators import ENABLED, define
from rig.scenario import scenario

KUEUE = "kueue.x-k8s.io/"
EXAMPLES = Path(__file__).resolve().parents[3] / "manifests" / "examples"


def told(c, name, reason=None):
    return "\n".join(event.get("message", "") for event in c.events(name, reason))


def scale(c, name, count):
    c.kubectl("scale", "statefulset", name, f"--replicas={count}")


def unlabelled_scope(c):
    path = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/berth"
    found = next(w for w in json.loads(c.api.raw("GET", path))["webhooks"] if w["name"] == "unlabelled-pods.berth.dev")
    return next(iter(found["namespaceSelector"].get("matchExpressions", [])), {})


@scenario(peers="fail")
def pods_start_whole_and_their_owners_are_told_what_they_wait_for(c):
    c.node("n1", cpu=4)
    c.node("n2", cpu=2)
    c.queue("team", cpu=100)
    for name in ("left", "right"):
        queued_pod(c, name, "team", "pair", 2, cpu=3)
    service(c, "StatefulSet", "db", "team", 4, cpu=2)
    service(c, "Deployment", "web", "team", 1, cpu=5)
    queued_pod(c, "theirs", "team", annotations={"berth.dev/claim": "false"}, cpu=50)
    for name in ("left", "right", "db", "web"):
        c.eventually(lambda: "cpu" in told(c, name, "Pending"))
    assert states(c, "left", "right", "db-0") == ["gated"] * 3 and usage(c, "team") in (0, 50)
    c.eventually(lambda: states(c, "theirs") == ["pending"])
    assert c.api.get("Pod", "theirs")["spec"]["schedulerName"] == "default-scheduler"

    c.api.delete("StatefulSet", "db")
    c.api.delete("Deployment", "web")
    c.eventually(lambda: len(c.api.list("Workload")) == 2)
    c.node("n3", cpu=3)
    c.eventually(lambda: states(c, "left", "right") == ["running"] * 2)
    assert sorted(map(c.node_of, ("left", "right"))) == ["n1", "n3"]


@scenario(peers="skip")
def berth_being_down_blocks_only_what_is_queued_and_strands_no_finalizer(c):
    c.node("n1", cpu=32)
    c.queue("team", cpu=8)
    c.api.create("Namespace", "lab")
    c.api.create("LocalQueue", "team", "lab", spec={"clusterQueue": "team"})
    for name in ("a", "b"):
        queued_pod(c, name, "team", "pair", 2, ns="lab", cpu=1)
    queued_pod(c, "half", "team", "incomplete", 2, ns="lab", cpu=1)
    for name in ("ends", "deleted", "freed"):
        queued_pod(c, name, "team", cpu=1)
    service(c, "StatefulSet", "db", "team", 1, cpu=1)
    c.eventually(lambda: usage(c, "team") == 6 and states(c, "ends", "deleted", "freed", "db-0") == ["running"] * 4)

    c.system.stop()
    assert "webhook" in refusal(queued_pod, c, "late", "team", cpu=1)
    assert "webhook" in refusal(service, c, "Deployment", "late", "team", 1, cpu=1)
    assert "webhook" in refusal(c.api.patch, "Pod", "ends", {"metadata": {"labels": {KUEUE + "managed": None}}})
    c.api.create("Pod", "ordinary", spec=pod_spec(cpu=1))
    service(c, "Deployment", "ordinary", None, 1, cpu=1)
    assert state(queued_pod(c, "system", "team", ns="kube-system", cpu=1)) == "pending"
    c.api.patch("Pod", "ends", {"metadata": {"labels": {"mine": "yes"}, "annotations": {"mine": "yes"}}})
    c.api.patch("Pod", "freed", {"metadata": {"finalizers": None}})
    end(c, "ends")
    for name in ("deleted", "freed", "db-0"):
        c.api.delete("Pod", name)
    c.api.delete("Namespace", "lab")
    c.eventually(lambda: states(c, "freed", "db-0") == ["gone"] * 2 and replicas(c, "ordinary"))
    c.consistently(lambda: states(c, "db-0") == ["gone"], 1)

    c.system.start()
    c.eventually(lambda: states(c, "deleted", "db-0") == ["gone", "running"] and not c.api.get("Namespace", "lab"), 60)
    assert condition(c.workload("ends"), "Finished")["reason"] == "Succeeded"
    c.eventually(lambda: usage(c, "team") == 1 and not c.api.get("Pod", "ends")["metadata"].get("finalizers"))


@scenario(peers="skip")
def groups_run_within_quota_and_leave_nothing_through_kills_and_lost_replies(c):
    def is_over(pod):
        return state(pod) == "ended" and not pod["metadata"].get("finalizers")

    def within_quota():
        pods = c.api.list("Pod")
        assert sum(state(pod) in ("pending", "running") for pod in pods) <= 4
        return pods

    c.node("n1", cpu=32)
    c.queue("team", cpu=4)
    brief = {"acceptance/run-seconds": "1"}
    dice = random.Random(7)
    with behind_proxy(c) as proxy:
        proxy.spoil("lost", 500, share=0.3, limit=40, seconds=15)
        for group in range(3):
            for member in range(3):
                insist(queued_pod, c, f"g{group}-{member}", "team", f"g{group}", 3, brief, cpu=1)
        c.eventually(lambda: all(map(is_over, within_quota())), 60)
        assert proxy.spoiled
    for group in range(3, 7):
        for member in range(3):
            insist(queued_pod, c, f"g{group}-{member}", "team", f"g{group}", 3, brief, cpu=1)
        insist(queued_pod, c, f"lone-{group}", "team", annotations=brief, cpu=1)
        time.sleep(dice.random() / 4)
        within_quota()
        c.restart()
    c.eventually(lambda: all(map(is_over, within_quota())), 60)
    assert [pod["status"]["phase"] for pod in c.api.list("Pod")] == ["Succeeded"] * 25
    assert [condition(each, "Finished")["reason"] for each in c.api.list("Workload")] == ["Succeeded"] * 11


@scenario(peers="skip")
def preempted_group_waits_for_replacements_and_a_deleted_one_goes_at_once(c):
    c.node("n1", cpu=32)
    c.queue("team", {"preemption": {"withinClusterQueue": "LowerPriority"}}, cpu=4)
    for name in ("a", "b"):
        queued_pod(c, name, "team", "pair", 2, {"acceptance/stop-seconds": "2"}, cpu=2)
    c.eventually(lambda: states(c, "a", "b") == ["running"] * 2)
    uid = c.workload("pair")["metadata"]["uid"]
    c.job("urgent", "team", priority=100, cpu=1)
    c.eventually(lambda: states(c, "a", "b") == ["ended"] * 2)
    assert c.waiting("urgent")
    assert condition(c.api.get("Pod", "a"), "TerminationTarget")["reason"] == "WorkloadEvictedDueToPreempted"
    c.eventually(lambda: c.running("urgent") == 1)
    c.finish("urgent")
    c.settles(lambda: is_true(c.workload("pair"), "WaitingForReplacementPods") and usage(c, "team") == 0)

    for name in ("c", "d"):
        queued_pod(c, name, "team", "pair", 2, cpu=2)
    c.eventually(lambda: states(c, "a", "b", "c", "d") == ["gone", "gone", "running", "running"])
    assert c.workload("pair")["metadata"]["uid"] == uid
    for name in ("c", "d"):
        c.api.delete("Pod", name)
    c.eventually(lambda: states(c, "c", "d") == ["gone"] * 2)
    for name in ("c", "d"):
        queued_pod(c, name, "team", "pair", 2, cpu=1)
    c.eventually(lambda: states(c, "c", "d") == ["running"] * 2 and usage(c, "team") == 2)


@scenario(peers="skip")
def bad_groups_say_which_field_and_waiting_pods_follow_their_edits(c):
    c.node("n1", {"disk": "fast"}, cpu=32)
    c.queue("team", cpu=8)
    assert "pod-group-total-count" in refusal(queued_pod, c, "odd", "team", "odd", "two", cpu=1)
    assert "spec.nodeName" in refusal(c.pod, "odd", {"nodeName": "n1"}, labels={QUEUE_LABEL: "team"})
    queued_pod(c, "a", "team", "split", 2, cpu=1)
    queued_pod(c, "b", "elsewhere", "split", 2, cpu=1)
    queued_pod(c, "half", "team", "incomplete", 2, cpu=1)
    queued_pod(c, "lost", "elsewhere", cpu=1)
    queued_pod(c, "early", "team", annotations={KUEUE + "prebuilt-workload-name": "ready-made"}, cpu=1)
    c.eventually(lambda: QUEUE_LABEL in told(c, "b") and "1 of the 2" in told(c, "half"))
    c.eventually(lambda: "ready-made" in told(c, "early"))
    assert [each["spec"]["queueName"] for each in c.api.list("Workload")] == ["elsewhere"]

    pod_set = {"name": "main", "template": {"spec": pod_spec(cpu=1)}}
    c.api.create("Workload", "ready-made", spec={"queueName": "team", "podSets": [pod_set]})
    c.api.patch("Pod", "lost", {"spec": {"nodeSelector": {"disk": "fast"}}})
    for name in ("b", "lost"):
        c.api.patch("Pod", name, {"metadata": {"labels": {QUEUE_LABEL: "team"}}})
    c.eventually(lambda: states(c, "a", "b", "lost", "early") == ["running"] * 4)
    assert c.workload("lost")["spec"]["podSets"][0]["template"]["spec"]["nodeSelector"] == {"disk": "fast"}
    assert "immutable" in refusal(c.api.patch, "Pod", "a", {"metadata": {"labels": {QUEUE_LABEL: "elsewhere"}}})

    queued_pod(c, "squatter", "team", "ready-made", 1, cpu=1)
    c.eventually(lambda: told(c, "squatter", "WorkloadNameConflict"))
    c.api.patch("Pod", "half", {"spec": {"schedulingGates": None}})
    c.api.delete("Pod", "squatter")
    c.eventually(lambda: states(c, "half", "squatter", "early") == ["gone", "gone", "running"])
    assert all(pod["metadata"]["name"] != "half" for _, pod in c.kubelet.bindings)


@scenario(peers="skip")
def statefulset_rolls_scales_through_zero_and_never_outgrows_its_quota(c):
    def images():
        return [pod["spec"]["containers"][0]["image"] for pod in c.api.list("Pod") if state(pod) == "running"]

    c.node("n1", cpu=32)
    c.queue("team", cpu=8)
    service(c, "StatefulSet", "db", "team", 2, cpu=1)
    c.eventually(lambda: replicas(c, "db") == ["running"] * 2)
    admitted = condition(c.workload("db"), "Admitted")
    c.kubectl("set", "image", "statefulset/db", "main=example.invalid/newer")
    c.eventually(lambda: images() == ["example.invalid/newer"] * 2)
    assert "spec.replicas" in refusal(c.api.patch, "StatefulSet", "db", {"spec": {"replicas": 3}})
    scale(c, "db", 3)
    c.eventually(lambda: "scale it to 0" in told(c, "db", "Pending"))
    assert replicas(c, "db") == ["gated", "running", "running"] and condition(c.workload("db"), "Admitted") == admitted

    scale(c, "db", 0)
    c.eventually(lambda: condition(c.workload("db"), "QuotaReserved")["reason"] == "OnHold" and usage(c, "team") == 0)
    c.restart()
    scale(c, "db", 3)
    c.eventually(lambda: replicas(c, "db") == ["running"] * 3 and usage(c, "team") == 3)
    c.api.delete("Workload", c.workload("db")["metadata"]["name"])
    c.eventually(lambda: "deleted" in told(c, "db", "Stopped"))
    c.eventually(lambda: replicas(c, "db") == ["running"] * 3 and c.admitted("db"))


@scenario(peers="skip")
def statefulset_that_shrinks_gives_back_the_difference_and_regrows_without_stopping(c):
    c.node("n1", cpu=4)
    c.queue("team", cpu=4)
    service(c, "StatefulSet", "db", "team", 4, cpu=1)
    c.eventually(lambda: replicas(c, "db") == ["running"] * 4)
    first = c.api.get("Pod", "db-0")["metadata"]["uid"]
    c.job("next", "team", cpu=3)
    scale(c, "db", 1)
    c.eventually(lambda: c.running("next") == 1)
    scale(c, "db", 3)
    c.eventually(lambda: "quota for 2 more" in told(c, "db", "Pending"))
    c.restart()
    c.consistently(lambda: replicas(c, "db") == ["gated", "running"])
    assert c.api.get("Pod", "db-0")["metadata"]["uid"] == first
    c.finish("next")
    c.eventually(lambda: replicas(c, "db") == ["running"] * 3 and usage(c, "team") == 3)
    c.api.create("Pod", "unqueued", spec={**pod_spec(cpu=1), "nodeName": "n1"})
    scale(c, "db", 4)
    c.eventually(lambda: "quota for 1 more" in told(c, "db", "Pending"))
    assert replicas(c, "db").count("running") == 3 and usage(c, "team") == 3
    c.api.delete("Pod", "unqueued")
    c.eventually(lambda: replicas(c, "db") == ["running"] * 4 and usage(c, "team") == 4)
    assert c.api.get("Pod", "db-0")["metadata"]["uid"] == first


@scenario(peers="skip")
def unlabelled_pods_meet_berth_only_where_there_is_a_default_queue(c):
    c.node("n1", cpu=32)
    c.queue("team", cpu=8)
    c.eventually(lambda: unlabelled_scope(c).get("operator") == "DoesNotExist")
    c.api.create("LocalQueue", "default", spec={"clusterQueue": "team"})
    c.eventually(lambda: is_true(c.api.get("LocalQueue", "default"), "Active"))
    assert state(c.api.create("Pod", "plain", spec=pod_spec(cpu=1))) == "gated"
    assert unlabelled_scope(c)["values"] == ["default"]
    service(c, "StatefulSet", "db", None, 2, cpu=1)
    c.job("job", None, pods=2, pod_labels={QUEUE_LABEL: "team"}, cpu=1)
    c.eventually(lambda: states(c, "plain", "db-0", "db-1") == ["running"] * 3 and c.running("job") == 2)
    c.eventually(lambda: usage(c, "team") == 5)
    assert len(c.api.list("Workload")) == 3
    assert not any(KUEUE + "managed" in pod["metadata"]["labels"] for pod in c.pods("job"))

    c.system.configure({"integrations": {"frameworks": ["batch/job"]}})
    c.restart()
    c.eventually(lambda: unlabelled_scope(c).get("operator") == "DoesNotExist")
    assert state(queued_pod(c, "outside", "team", cpu=1)) == "pending"
    c.api.delete("Pod", "plain")
    c.eventually(lambda: states(c, "plain") == ["gone"])


@scenario(peers="skip", config={"integrations": {"frameworks": [*ENABLED["integrations"]["frameworks"], "deployment"]}})
def examples_are_admitted(c):
    define(c, "LeaderWorkerSet")
    c.node("n1", cpu=32)
    for name in ("queues", "pod", "pod-group", "deployment", "statefulset", "leaderworkerset"):
        c.kubectl("apply", "-f", EXAMPLES / f"{name}.yaml")
    c.eventually(lambda: [is_true(each, "Admitted") for each in c.api.list("Workload")] == [True] * 7)
    c.eventually(lambda: [state(pod) for pod in c.api.list("Pod")] == ["running"] * 8)
    for name in ("pod", "pod-group", "deployment", "statefulset", "leaderworkerset"):
        c.kubectl("apply", "-f", EXAMPLES / f"{name}.yaml")
        c.kubectl("delete", "--timeout=30s", "-f", EXAMPLES / f"{name}.yaml")
    c.eventually(lambda: not c.api.list("Pod") and not c.api.list("Workload"), 60)


@scenario(peers="fail")
def statefulset_comes_back_only_when_the_nodes_of_its_volumes_have_room(c):
    c.queue("team", cpu=100)
    c.api.create("StorageClass", "local", provisioner="kubernetes.io/no-provisioner",
                 volumeBindingMode="WaitForFirstConsumer")
    common = {"accessModes": ["ReadWriteOnce"], "storageClassName": "local"}
    for node in ("a-diskless", "n1", "n2"):
        c.node(node, cpu=4)
    for node in ("n1", "n2"):
        there = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [node]}]}
        c.api.create("PersistentVolume", node, spec={
            **common, "capacity": {"storage": "1Gi"}, "local": {"path": "/data"},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [there]}}})
    claim = {"metadata": {"name": "data"}, "spec": {**common, "resources": {"requests": {"storage": "1Gi"}}}}
    service(c, "StatefulSet", "db", "team", 2, {"volumeClaimTemplates": [claim]}, cpu=2)
    c.eventually(lambda: replicas(c, "db") == ["running"] * 2, 60)
    homes = [c.node_of("db-0"), c.node_of("db-1")]
    old = c.api.get("Pod", "db-1")["metadata"]["uid"]
    c.api.delete("Pod", "db-1")
    c.eventually(lambda: states(c, "db-1") == ["running"] and c.api.get("Pod", "db-1")["metadata"]["uid"] != old)

    scale(c, "db", 0)
    c.eventually(lambda: not replicas(c, "db") and usage(c, "team") == 0)
    c.pod("squatter", {"nodeName": homes[1]}, cpu=3)
    scale(c, "db", 2)
    c.settles(lambda: replicas(c, "db") == ["gated"] and usage(c, "team") == 0)
    c.api.delete("Pod", "squatter")
    c.eventually(lambda: replicas(c, "db") == ["running"] * 2)
    assert [c.node_of("db-0"), c.node_of("db-1")] == homes


@scenario(peers="skip")
def groups_keep_to_a_required_rack_whoever_binds_them(c):
    c.api.create("Topology", "racks", spec={"levels": [{"nodeLabel": "rack"}, {"nodeLabel": "kubernetes.io/hostname"}]})
    c.flavor("default", nodeLabels={"pool": "racked"}, topologyName="racks")
    for node in ("a1", "b1", "b2", "c1", "c2"):
        c.node(node, {"pool": "racked", "rack": node[0]}, cpu=4)
    c.queue("team", cpu=100)
    one_rack = {KUEUE + "podset-required-topology": "rack"}
    for i in range(2):
        queued_pod(c, f"ours-{i}", "team", "ours", 2, one_rack, cpu=4)
    c.eventually(lambda: states(c, "ours-0", "ours-1") == ["running"] * 2)
    rack = c.node_of("ours-0")[0]
    assert c.node_of("ours-1")[0] == rack

    for i in range(2):
        queued_pod(c, f"theirs-{i}", "team", "theirs", 2, {**one_rack, "berth.dev/claim": "false"}, cpu=4)
    c.eventually(lambda: states(c, "theirs-0", "theirs-1") == ["pending"] * 2)
    hosts = {c.api.get("Pod", f"theirs-{i}")["spec"]["nodeSelector"]["kubernetes.io/hostname"] for i in range(2)}
    assert hosts == ({"c1", "c2"} if rack == "b" else {"b1", "b2"})


@scenario(peers="skip", config={"integrations": {"frameworks": ["batch/job"]}})
def labelled_objects_whose_framework_is_off_are_told_so(c):
    queued_pod(c, "lone", "team", cpu=1)
    service(c, "Deployment", "web", "team", 1, cpu=1)
    service(c, "StatefulSet", "store", "team", 1, cpu=1)
    for name, framework in (("lone", "pod"), ("web", "deployment"), ("store", "statefulset")):
        c.eventually(lambda: f"integrations.frameworks lacks {framework}" in told(c, name, "NotQueued"))
    assert states(c, "lone") == ["pending"] and not c.api.list("Workload")
