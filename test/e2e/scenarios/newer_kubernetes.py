"""What Kubernetes asks of a scheduler from 1.35 on, with an API server that really stores those fields."""
from rig.admission import restart_api_server
from rig.api import KINDS
from rig.cluster import condition
from rig.control_plane import run
from rig.gangs import RACK, cause, keeps_waiting, nodes, start
from rig.scenario import scenario

KINDS["PodGroup"] = ("scheduling.k8s.io/v1beta1", "podgroups", True)
KINDS["CSIDriver"] = ("storage.k8s.io/v1", "csidrivers", False)
newest = scenario(peers="skip", kubernetes=37)


def serve_pod_groups(c):
    restart_api_server(c, "--feature-gates=GenericWorkload=true,TopologyAwareWorkloadScheduling=true",
                       "--runtime-config=scheduling.k8s.io/v1beta1=true")


def pod_group(c, name, size, **spec):
    c.api.create("PodGroup", name, spec={"schedulingPolicy": {"gang": {"minCount": size}}, **spec})


def member_of(group):
    return {"schedulingGroup": {"podGroupName": group}}


def members(c, group, ranks, **fields):
    for rank in ranks:
        c.pod(f"{group}-{rank}", member_of(group), gpu=8, **fields)


def bound(c, group):
    return sorted(pod["spec"]["nodeName"] for pod in c.api.list("Pod")
                  if pod["metadata"]["name"].startswith(group) and "nodeName" in pod["spec"])


def why(c, pod):
    return condition(c.api.get("Pod", pod), "PodScheduled").get("message", "")


@newest
def native_gang_starts_whole_or_not_at_all(c):
    serve_pod_groups(c)
    nodes(c, "n1", "n2")
    members(c, "ring", [0, 1])
    c.eventually(lambda: "PodGroup ring doesn't exist" in why(c, "ring-0"))
    pod_group(c, "ring", 3)
    c.eventually(lambda: "has 2 of the 3 pods" in why(c, "ring-0"))
    members(c, "ring", [2])
    c.eventually(lambda: "lacks room for the 3 pod(s)" in why(c, "ring-0"))
    explained = run(c.system.binary, "explain", "pod/ring-0", "--kubeconfig", c.plane.kubeconfig)
    assert "PodGroup ring lacks room" in explained, explained
    c.restart()
    c.consistently(lambda: not bound(c, "ring"))
    nodes(c, "n3")
    c.eventually(lambda: bound(c, "ring") == ["n1", "n2", "n3"])


@newest
def native_gang_keeps_to_one_domain_and_is_preempted_whole(c):
    serve_pod_groups(c)
    for name in ("a1", "b1", "b2"):
        c.node(name, {RACK: name[0]}, gpu=8)
    pod_group(c, "ring", 2, disruptionMode={"all": {}}, schedulingConstraints={"topology": [{"key": RACK}]})
    members(c, "ring", [0, 1])
    c.eventually(lambda: bound(c, "ring") == ["b1", "b2"])
    c.pod("urgent", {"nodeSelector": {RACK: "b"}}, priority=100, gpu=8)
    c.eventually(lambda: c.node_of("urgent") and not bound(c, "ring"))


@newest
def native_gang_evicts_nobody_unless_all_of_it_then_fits(c):
    serve_pod_groups(c)
    nodes(c, "n1", "n2")
    for name in ("low-0", "low-1"):
        c.pod(name, gpu=8)
    c.eventually(lambda: bound(c, "low") == ["n1", "n2"])
    pod_group(c, "ring", 3, priorityClassName=c.priority(100))
    members(c, "ring", range(3), priority=100)
    c.settles(lambda: "lacks room" in why(c, "ring-0") and len(bound(c, "low")) == 2)
    c.api.patch("PodGroup", "ring", {"spec": {"schedulingPolicy": {"gang": {"minCount": 2}}}})
    c.eventually(lambda: bound(c, "ring") == ["n1", "n2"] and not bound(c, "low"))


@newest
def queued_job_waits_for_its_pod_group(c):
    serve_pod_groups(c)
    nodes(c, "n1", "n2")
    c.queue("team", gpu=16)
    c.job("train", "team", pods=2, spec=member_of("ring"), gpu=8)
    c.settles(lambda: len(c.pods("train")) == 2 and not bound(c, "train"))
    pod_group(c, "ring", 2)
    c.eventually(lambda: c.running("train") == 2)


@newest
def job_waits_for_a_node_that_declares_the_feature_it_needs(c):
    rule = {"action": "RestartAllContainers", "exitCodes": {"operator": "In", "values": [88]}}
    watcher = {"name": "watcher", "image": "example.invalid/watcher", "restartPolicy": "Always",
               "restartPolicyRules": [rule]}
    nodes(c, "old", "new")
    c.queue("team", gpu=8)
    c.job("train", "team", spec={"initContainers": [watcher]}, gpu=8)
    keeps_waiting(c, "train")
    assert "features" in cause(c, "train")
    c.api.patch("Node", "new", {"status": {"declaredFeatures": ["RestartAllContainersOnContainerExits"]}}, sub="status")
    c.eventually(lambda: c.nodes_of("train") == ["new"])


@newest
def numeric_toleration_is_compared(c):
    restart_api_server(c, "--feature-gates=TaintTolerationComparisonOperators=true")
    for level in ("900", "1000"):
        c.node(f"sla-{level}", taints=[{"key": "example.com/sla", "value": level, "effect": "NoSchedule"}], gpu=8)
    c.queue("team", gpu=16)
    picky = {"tolerations": [{"key": "example.com/sla", "operator": "Gt", "value": "950"}]}
    start(c, "first", "team", spec=picky, gpu=8)
    c.job("second", "team", spec=picky, gpu=8)
    keeps_waiting(c, "second")
    assert c.nodes_of("first") == ["sla-1000"]


@newest
def pod_that_is_shrinking_as_a_whole_counts_at_what_it_still_has(c):
    def report(cpu):
        status = {"allocatedResources": {"cpu": cpu}, "resources": {"requests": {"cpu": cpu}}}
        c.api.patch("Pod", "shrinking", {"status": status}, sub="status")

    c.node("n1", cpu=8)
    c.pod("shrinking", {"nodeName": "n1", "resources": {"requests": {"cpu": "1"}}})
    report("6")
    c.pod("next", cpu=6)
    c.eventually(lambda: "Insufficient cpu" in why(c, "next"))
    report("1")
    c.eventually(lambda: c.node_of("next"))


@newest
def pod_waits_for_a_driver_that_must_be_on_its_node(c):
    driver, size = "disk.example.com", {"storage": "1Gi"}
    modes = {"accessModes": ["ReadWriteOnce"], "storageClassName": ""}
    c.node("n1")
    c.api.create("CSIDriver", driver, spec={"preventPodSchedulingIfMissing": True})
    c.api.create("PersistentVolume", "disk",
                 spec={**modes, "capacity": size, "csi": {"driver": driver, "volumeHandle": "disk"}})
    c.api.create("PersistentVolumeClaim", "data", spec={**modes, "resources": {"requests": size}})
    c.pod("reader", {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]})
    c.eventually(lambda: "CSI driver" in why(c, "reader"))
    c.api.create("CSINode", "n1", spec={"drivers": [{"name": driver, "nodeID": "n1"}]})
    c.eventually(lambda: c.node_of("reader"))
