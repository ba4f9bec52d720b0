"""LeaderWorkerSets. The scenario is their operator."""
from rig.cluster import is_true, quota
from rig.operators import (ENABLED, LWS, child, define, install, labelled, pod_sets, pool, pools, running, submit,
                           template)
from rig.scenario import scenario


@scenario(config=ENABLED)
def leaderworkerset_is_admitted_group_by_group_each_one_whole(c):
    """Each leader has a StatefulSet of its own here, whose template gives it the labels of the operator's webhook."""
    def stateful_set(name, count, pod_template, labels, annotations=None):
        labels = {f"{LWS}/name": "llm", "part": name, **labels}
        child(c, lws, "StatefulSet", name, {
            "replicas": count, "podManagementPolicy": "Parallel", "selector": {"matchLabels": labels},
            "template": labelled(pod_template, labels, annotations)}, {"labels": labels})

    def groups():
        return [len(running(c, f"llm-{i}")) for i in range(2)]

    def workloads():
        return [w for w in c.api.list("Workload")
                if any(ref["uid"] == lws["metadata"]["uid"] for ref in w["metadata"].get("ownerReferences", []))]

    install(c, "LeaderWorkerSet")
    pool(c, "fast", 3, gpu=8)
    c.node("elsewhere", cpu=64, gpu=8)
    c.queue("team", flavors=[quota("fast", cpu=24, gpu=16)])
    c.job("holder", "team", gpu=4)
    c.eventually(lambda: c.running("holder") == 1)
    always = {"restartPolicy": "Always"}
    lws = submit(c, "LeaderWorkerSet", "llm", replicas=2, leaderWorkerTemplate={
        "size": 3, "leaderTemplate": template(always, cpu=1), "workerTemplate": template(always, cpu=1, gpu=4)})
    templates = lws["spec"]["leaderWorkerTemplate"]
    for i in range(2):
        group = {f"{LWS}/group-index": str(i)}
        stateful_set(f"llm-{i}-leader", 1, templates["leaderTemplate"], {**group, f"{LWS}/worker-index": "0"})
        stateful_set(f"llm-{i}", 2, templates["workerTemplate"], group, {f"{LWS}/leader-name": f"llm-{i}-leader-0"})
    c.settles(lambda: sorted(groups()) == [0, 3])
    assert [pod_sets(w) for w in workloads()] == [{"leader": 1, "worker": 2}] * 2
    assert sum(is_true(w, "QuotaReserved") for w in workloads()) == 1

    c.finish("holder")
    c.eventually(lambda: groups() == [3, 3])
    assert pools(*c.api.list("Pod", labelSelector=f"{LWS}/name=llm")) == ["fast"] * 6
    c.job("batch", "team", gpu=8)
    c.eventually(lambda: c.waiting("batch"))
    c.api.patch("LeaderWorkerSet", "llm", {"spec": {"replicas": 1}})
    c.api.delete("StatefulSet", "llm-1-leader")
    c.api.delete("StatefulSet", "llm-1")
    c.eventually(lambda: groups() == [3, 0] and len(workloads()) == 1 and c.running("batch") == 1)


@scenario(peers="skip", config=ENABLED)
def groups_of_a_late_crd_are_preempted_one_by_one_and_a_surge_group_pays_too(c):
    def make_group(index):
        labels = {f"{LWS}/name": "llm", f"{LWS}/group-index": str(index)}
        child(c, lws, "StatefulSet", f"llm-{index}", {
            "replicas": 2, "podManagementPolicy": "Parallel", "selector": {"matchLabels": labels},
            "template": labelled(lws["spec"]["leaderWorkerTemplate"]["workerTemplate"], labels)})

    def groups():
        return sorted(len(running(c, f"llm-{index}")) for index in range(3))

    define(c, "LeaderWorkerSet")
    c.node("n1", cpu=32)
    c.queue("team", {"preemption": {"withinClusterQueue": "LowerPriority"}}, cpu=4)
    lws = submit(c, "LeaderWorkerSet", "llm", replicas=2, leaderWorkerTemplate={
        "size": 2, "workerTemplate": template({"restartPolicy": "Always"}, cpu=1)})
    for index in range(2):
        make_group(index)
    c.eventually(lambda: groups() == [0, 2, 2])

    c.job("urgent", "team", priority=100, cpu=1)
    c.eventually(lambda: c.running("urgent") == 1 and groups() == [0, 0, 2])
    c.eventually(lambda: any("cpu" in event["message"] for event in c.events("llm", "Pending")))
    c.restart()
    c.finish("urgent")
    c.eventually(lambda: groups() == [0, 2, 2])

    make_group(2)
    c.settles(lambda: len(c.api.list("Workload")) == 4 and groups() == [0, 2, 2])
    c.api.delete("StatefulSet", "llm-2")
    c.eventually(lambda: len(c.api.list("Workload")) == 3)
    c.plane.discover_kinds()
    c.api.delete("LeaderWorkerSet", "llm")
    c.eventually(lambda: len(c.api.list("Workload")) == 1 and not c.api.list("Pod", labelSelector=f"{LWS}/name"))
