"""Binding and preempting when writes fail, objects are odd, or the world changes under a decision."""
import time

from rig.cluster import condition
from rig.faults import behind_proxy
from rig.scenario import scenario

ZONE = "topology.kubernetes.io/zone"
SELECTED = "volume.kubernetes.io/selected-node"


def waits(c, name):
    """The reason and message of an unbound pod."""
    pod = c.api.get("Pod", name)
    state = condition(pod, "PodScheduled")
    return "" if pod["spec"].get("nodeName") else f"{state.get('reason')}: {state.get('message')}"


def running(c, name, node, **rest):
    c.pod(name, {"nodeName": node}, **rest)
    c.eventually(lambda: c.api.get("Pod", name)["status"]["phase"] == "Running")


def forbid(c, operation, resource):
    """Has the API server refuse such requests, until the function that is returned is called."""
    root = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolic"
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": [operation], "resources": [resource]}
    c.api.raw("POST", root + "ies", {"metadata": {"name": "freeze"}, "spec": {
        "matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": "false", "message": "frozen"}]}})
    c.api.raw("POST", root + "ybindings", {"metadata": {"name": "freeze"},
                                           "spec": {"policyName": "freeze", "validationActions": ["Deny"]}})
    time.sleep(3)  # the API server reads policies from a cache
    return lambda: c.api.raw("DELETE", root + "ybindings/freeze")


def late_claim(c, name):
    c.api.create("StorageClass", "made", provisioner="disks.example.com", volumeBindingMode="WaitForFirstConsumer")
    c.api.create("PersistentVolumeClaim", name, spec={
        "resources": {"requests": {"storage": "1Gi"}}, "accessModes": ["ReadWriteOnce"], "storageClassName": "made"})
    return {"volumes": [{"name": name, "persistentVolumeClaim": {"claimName": name}}]}


def selected_node(c, claim):
    return c.api.get("PersistentVolumeClaim", claim)["metadata"].get("annotations", {}).get(SELECTED)


@scenario(peers="skip")
def a_pod_that_cannot_be_judged_is_told_so_and_harms_no_other(c):
    c.node("n1", {"gen": "3"})
    c.pod("devices", {"resourceClaims": [{"name": "gpu", "resourceClaimName": "not-made-yet"}]})
    term = {"matchExpressions": [{"key": "gen", "operator": "Gt", "values": ["two"]}]}
    c.pod("malformed", {"affinity": {"nodeAffinity": {
        "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}})
    c.pod("slashes", annotations={"berth.dev/prefix": "///"})
    c.pod("plain")

    c.eventually(lambda: c.node_of("plain") and c.node_of("slashes"))
    assert "berth.dev/prefix" in c.eventually(lambda: c.events("slashes", "InvalidPrefix"))[0]["message"]
    for name, word in (("devices", "not-made-yet"), ("malformed", "integer")):
        c.eventually(lambda: word in waits(c, name))
        assert word in c.eventually(lambda: c.events(name, "FailedScheduling"))[0]["message"]


@scenario(peers="skip")
def a_bound_pod_that_cannot_be_read_closes_its_node(c):
    """The API server takes this time, and gives it back in a year of five digits."""
    c.node("n1")
    running(c, "odd", "n1")
    c.api.patch("Pod", "odd", {"status": {"startTime": "9999-12-31T23:59:59-12:00"}}, sub="status")
    assert "n1" in c.eventually(lambda: c.events("odd", "Undecodable"))[0]["message"]
    c.pod("next")
    c.eventually(lambda: "cannot read" in waits(c, "next"))
    c.api.delete("Pod", "odd", gracePeriodSeconds=0)
    c.eventually(lambda: c.node_of("next") == "n1")


@scenario(peers="skip")
def a_change_of_amounts_alone_rewrites_nothing(c):
    c.node("n1", cpu=4)
    for name in ("one", "two"):
        running(c, name, "n1", cpu=1)
    c.pod("wide", cpu=4)
    c.eventually(lambda: "It needs 4 cpu" in waits(c, "wide") and c.events("wide", "FailedScheduling"))
    version = c.api.get("Pod", "wide")["metadata"]["resourceVersion"]
    c.api.delete("Pod", "one", gracePeriodSeconds=0)
    c.restart()
    c.consistently(lambda: c.api.get("Pod", "wide")["metadata"]["resourceVersion"] == version, 2)
    assert len(c.events("wide", "FailedScheduling")) == 1
    c.kubectl("cordon", "n1")
    c.eventually(lambda: "were unschedulable" in waits(c, "wide") and len(c.events("wide", "FailedScheduling")) == 2)


@scenario()
def a_resized_pod_frees_its_room_once_the_node_has_shrunk_it(c):
    def report(cpu):
        state = {"name": "main", "image": "work", "imageID": "", "ready": True, "restartCount": 0,
                 "allocatedResources": {"cpu": cpu}, "resources": {"requests": {"cpu": cpu}}}
        c.api.patch("Pod", "elastic", {"status": {"containerStatuses": [state]}}, sub="status")

    c.node("n1", cpu=4)
    running(c, "elastic", "n1", cpu=3)
    report("3")
    c.api.patch("Pod", "elastic", {"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "1"}}}]}},
                sub="resize", style="strategic-merge")
    c.pod("next", cpu=3)
    c.settles(lambda: waits(c, "next").startswith("Unschedulable"))
    report("1")
    c.eventually(lambda: c.api.get("Pod", "next")["status"]["phase"] == "Running")


@scenario()
def a_bind_that_is_refused_is_told_and_tried_again(c):
    c.node("n1", cpu=1)
    allow = forbid(c, "CREATE", "pods/binding")
    c.pod("patient", cpu=1)
    c.eventually(lambda: waits(c, "patient").startswith("SchedulerError") and "frozen" in waits(c, "patient"))
    allow()
    c.eventually(lambda: c.node_of("patient") == "n1")


@scenario(peers="skip")
def a_bind_whose_reply_is_lost_keeps_its_room(c):
    """The watch is late too, so for a while nothing tells that the first pod is bound."""
    c.node("n1", cpu=1)
    with behind_proxy(c) as proxy:
        proxy.delay("Pod", 2)
        proxy.spoil("lost", only="/first/binding", limit=1)
        c.pod("first", cpu=1)
        c.pod("second", cpu=1)
        c.settles(lambda: c.node_of("first") and waits(c, "second").startswith("Unschedulable"))
        assert proxy.spoiled and len(c.eventually(lambda: c.events("first", "Scheduled"))) == 1
        assert condition(c.api.get("Pod", "first"), "PodScheduled")["status"] == "True"


@scenario(peers="skip")
def a_namesake_is_not_deleted_in_the_victim_s_place(c):
    """The victim is replaced by a small pod of the same name, and the news of that is late."""
    c.node("n1", cpu=1)
    running(c, "tenant", "n1", priority=1, cpu=1)

    def replace(path):
        if path.endswith("/tenant/status"):
            c.api.delete("Pod", "tenant", gracePeriodSeconds=0)
            c.pod("tenant", {"nodeName": "n1"})

    with behind_proxy(c) as proxy:
        proxy.delay("Pod", 2)
        proxy.on_write = replace
        c.pod("urgent", priority=10, cpu=1)
        c.eventually(lambda: c.node_of("urgent") == "n1")
        assert any(method == "DELETE" for _, method, _ in proxy.writes)
        assert "deletionTimestamp" not in c.api.get("Pod", "tenant")["metadata"]


@scenario(peers="skip")
def a_victim_that_may_not_be_deleted_is_named_to_the_preemptor(c):
    c.node("n1", cpu=1)
    running(c, "tenant", "n1", priority=1, cpu=1)
    allow = forbid(c, "DELETE", "pods")
    c.pod("urgent", priority=10, cpu=1)
    assert "tenant" in c.eventually(lambda: c.events("urgent", "FailedPreemption"))[0]["message"]
    allow()
    c.eventually(lambda: c.node_of("urgent") == "n1", 60)


@scenario()
def a_claim_that_its_provisioner_hands_back_is_tried_again(c):
    c.node("a", {ZONE: "a"})
    c.pod("user", late_claim(c, "data"))
    c.eventually(lambda: selected_node(c, "data") == "a")
    c.node("b", {ZONE: "b"})
    c.pod("ballast", {"nodeName": "a"}, cpu=6)
    c.api.patch("PersistentVolumeClaim", "data", {"metadata": {"annotations": {SELECTED: None}}})
    c.eventually(lambda: selected_node(c, "data") == "b")
    assert not c.node_of("user")


@scenario(peers="skip")
def a_node_that_is_cordoned_while_a_volume_is_made_does_not_get_the_pod(c):
    c.node("a", {ZONE: "a"})
    c.pod("user", late_claim(c, "data"))
    c.eventually(lambda: selected_node(c, "data") == "a")
    c.kubectl("cordon", "a")
    c.eventually(lambda: "were unschedulable" in waits(c, "user"))
    c.api.create("PersistentVolume", "made", spec={
        "capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "storageClassName": "made",
        "csi": {"driver": "disks.example.com", "volumeHandle": "made"},
        "claimRef": {"namespace": "default", "name": "data",
                     "uid": c.api.get("PersistentVolumeClaim", "data")["metadata"]["uid"]}})
    c.consistently(lambda: not c.node_of("user"), 2)
    c.kubectl("uncordon", "a")
    c.eventually(lambda: c.node_of("user") == "a")


@scenario()
def replicas_spread_over_nodes_unasked(c):
    """By the resource scores alone, all would go to the large node."""
    c.node("large", cpu=64, memory="64Gi")
    c.node("small", cpu=4, memory="4Gi")
    time.sleep(1)
    container = {"name": "main", "image": "example.invalid/work",
                 "resources": {"requests": {"cpu": "500m", "memory": "512Mi"}}}
    c.api.create("Deployment", "web", spec={"replicas": 4, "selector": {"matchLabels": {"app": "web"}}, "template": {
        "metadata": {"labels": {"app": "web"}}, "spec": {"schedulerName": "berth", "containers": [container]}}})
    c.eventually(lambda: {pod["spec"].get("nodeName") for pod in c.api.list("Pod")} == {"large", "small"})
