"""Queued work that is not a Job: plain Pods, pod groups, Deployments and StatefulSets."""
from rig.cluster import condition, is_true
from rig.gated import end, queued_pod, replicas, service, states
from rig.scenario import scenario


@scenario()
def plain_pod_waits_behind_a_gate_and_leaves_nothing_behind(c):
    c.node("cheap-1", {"pool": "cheap"}, cpu=32)
    c.node("other-1", {"pool": "other"}, cpu=32)
    c.flavor("default", nodeLabels={"pool": "cheap"})
    c.queue("team", cpu=2)
    queued_pod(c, "first", "team", cpu=2)
    c.eventually(lambda: states(c, "first") == ["running"])
    assert c.admitted("first") and c.node_of("first") == "cheap-1"
    queued_pod(c, "second", "team", cpu=2)
    queued_pod(c, "misdirected", "no-such-queue", cpu=1)
    c.settles(lambda: states(c, "second", "misdirected") == ["gated"] * 2 and c.workload("second"))
    c.api.delete("Pod", "misdirected")
    c.eventually(lambda: states(c, "misdirected") == ["gone"] and not c.workload("misdirected"), 15)

    end(c, "first")
    c.eventually(lambda: states(c, "second") == ["running"] and is_true(c.workload("first"), "Finished"))
    queued_pod(c, "third", "team", cpu=2)
    c.api.delete("Pod", "first")
    c.api.delete("Pod", "second")
    c.eventually(lambda: states(c, "first", "second", "third") == ["gone", "gone", "running"])
    c.eventually(lambda: len(c.api.list("Workload")) == 1)


@scenario()
def pod_group_starts_only_when_complete_and_only_whole(c):
    c.node("n1", cpu=32)
    c.queue("team", cpu=6)
    members = ("leader", "worker-a", "worker-b")
    queued_pod(c, "leader", "team", "ring", 3, cpu=1)
    queued_pod(c, "worker-a", "team", "ring", 3, cpu=2)
    c.consistently(lambda: states(c, "leader", "worker-a") == ["gated"] * 2 and not c.admitted("ring"))
    c.job("holder", "team", cpu=2)
    c.eventually(lambda: c.running("holder") == 1)
    queued_pod(c, "worker-b", "team", "ring", 3, cpu=2)
    c.settles(lambda: c.workload("ring") and states(c, *members) == ["gated"] * 3)
    assert sorted(pod_set["count"] for pod_set in c.workload("ring")["spec"]["podSets"]) == [1, 2]

    c.finish("holder")
    c.eventually(lambda: states(c, *members) == ["running"] * 3)
    for name in members:
        end(c, name)
    c.eventually(lambda: condition(c.workload("ring"), "Finished")["reason"] == "Succeeded")
    c.eventually(lambda: not any(c.api.get("Pod", name)["metadata"].get("finalizers") for name in members))


@scenario()
def pod_group_keeps_its_quota_for_a_replacement_pod(c):
    c.node("n1", cpu=32)
    c.queue("team", cpu=4)
    queued_pod(c, "left", "team", "pair", 2, cpu=2)
    queued_pod(c, "right", "team", "pair", 2, cpu=2)
    c.eventually(lambda: states(c, "left", "right") == ["running"] * 2)
    c.job("rival", "team", cpu=2)
    end(c, "right", "Failed")
    c.eventually(lambda: is_true(c.workload("pair"), "WaitingForReplacementPods"))
    c.settles(lambda: c.waiting("rival") and c.admitted("pair"))

    queued_pod(c, "stand-in", "team", "pair", 2, cpu=2)
    c.eventually(lambda: states(c, "left", "stand-in") == ["running"] * 2)
    c.eventually(lambda: not is_true(c.workload("pair"), "WaitingForReplacementPods"))
    c.api.delete("Pod", "right")
    c.eventually(lambda: states(c, "right") == ["gone"], 15)
    queued_pod(c, "surplus", "team", "pair", 2, cpu=2)
    c.eventually(lambda: states(c, "left", "stand-in", "surplus") == ["running", "running", "gone"])

    c.api.delete("Workload", "pair")
    c.eventually(lambda: states(c, "left", "stand-in") == ["gone"] * 2 and not c.workload("pair"))
    c.eventually(lambda: c.running("rival") == 1)


@scenario()
def deployment_is_admitted_pod_by_pod(c):
    c.node("n1", cpu=32)
    c.queue("team", cpu=4)
    c.job("holder", "team", cpu=2)
    c.eventually(lambda: c.running("holder") == 1)
    service(c, "Deployment", "web", "team", 3, cpu=1)
    c.settles(lambda: replicas(c, "web") == ["gated", "running", "running"])
    c.finish("holder")
    c.eventually(lambda: replicas(c, "web") == ["running"] * 3)

    c.job("batch", "team", cpu=3)
    c.eventually(lambda: c.waiting("batch"))
    c.api.patch("Deployment", "web", {"spec": {"replicas": 1}})
    c.eventually(lambda: replicas(c, "web") == ["running"] and c.running("batch") == 1)
    c.api.delete("Deployment", "web")
    c.eventually(lambda: not replicas(c, "web") and len(c.api.list("Workload")) == 2)


@scenario()
def preempted_statefulset_gets_its_pods_back_without_churn(c):
    """kueue#13830"""
    def uids():
        return {pod["metadata"]["uid"] for pod in c.api.list("Pod", labelSelector="app=db")}

    c.node("n1", cpu=32)
    c.queue("team", {"preemption": {"withinClusterQueue": "LowerPriority"}}, cpu=4)
    service(c, "StatefulSet", "db", "team", 2, {"podManagementPolicy": "Parallel"}, cpu=2)
    c.eventually(lambda: replicas(c, "db") == ["running"] * 2)
    assert len(c.api.list("Workload")) == 1
    evicted = uids()
    c.job("urgent", "team", priority=100, cpu=1)
    c.eventually(lambda: c.running("urgent") == 1 and replicas(c, "db") == ["gated"] * 2)
    waiting = uids()
    assert not waiting & evicted
    c.consistently(lambda: uids() == waiting)

    c.finish("urgent")
    c.eventually(lambda: states(c, "db-0", "db-1") == ["running"] * 2)
    c.api.delete("StatefulSet", "db")
    c.eventually(lambda: not uids() and not c.workload("db"))


@scenario()
def statefulset_starts_although_its_claims_do_not_exist_yet(c):
    """After kueue#14708. Only one node has disks."""
    for node in ("n1", "n2", "n3"):
        c.node(node)
    c.queue("team", cpu=4)
    c.api.create("StorageClass", "local", provisioner="kubernetes.io/no-provisioner",
                 volumeBindingMode="WaitForFirstConsumer")
    common = {"accessModes": ["ReadWriteOnce"], "storageClassName": "local"}
    there = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": ["n2"]}]}
    for name in ("left", "right"):
        c.api.create("PersistentVolume", name, spec={
            **common, "capacity": {"storage": "1Gi"}, "local": {"path": f"/{name}"},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [there]}}})
    claim = {"metadata": {"name": "data"}, "spec": {**common, "resources": {"requests": {"storage": "1Gi"}}}}
    service(c, "StatefulSet", "db", "team", 2, {"volumeClaimTemplates": [claim]}, cpu=2)
    c.eventually(lambda: replicas(c, "db") == ["running"] * 2, 60)
    assert c.node_of("db-0") == c.node_of("db-1") == "n2"
