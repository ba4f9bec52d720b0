"""The older version of Kueue's API: its manifests, its stored objects, and a cluster whose converter is down."""
import json
import time

import yaml

from rig.api import ApiError
from rig.cluster import condition, pod_spec, quota, resource_group
from rig.manual import Administrator
from rig.scenario import scenario

OLDER = "kueue.x-k8s.io/v1beta1"
HOSTS = {"levels": ["kubernetes.io/hostname"],
         "domains": [{"values": ["n1"], "count": 1}, {"values": ["n2"], "count": 2}]}


def older(kind, name, ns=None, **fields):
    metadata = {"name": name, **({"namespace": ns} if ns else {})}
    return {"apiVersion": OLDER, "kind": kind, "metadata": metadata, **fields}


def cluster_queue(name, cpu=4, **spec):
    groups = [resource_group(quota("any", cpu=cpu))]
    return older("ClusterQueue", name, spec={"namespaceSelector": {}, "resourceGroups": groups, **spec})


def workload(name, ns=None, **spec):
    return older("Workload", name, ns, spec={"podSets": [{"count": 3, "template": {"spec": pod_spec(cpu=1)}}], **spec})


def apply(c, *objects, flags=()):
    c.kubectl("apply", *flags, "-f", "-", stdin=yaml.safe_dump_all(objects))


def request(c, method, path, body=None):
    content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
    return json.loads(c.api.raw(method, f"/apis/{OLDER}/{path}", body, content_type))


def refusal(c, method, path, body=None):
    try:
        request(c, method, path, body)
    except ApiError as error:
        return str(error)
    raise AssertionError(f"accepted {method} {path}")


def store_workloads_as(c, version):
    patch = [{"op": "replace", "path": f"/spec/versions/{i}/storage", "value": name == version}
             for i, name in enumerate(["v1beta2", "v1beta1"])]
    c.kubectl("patch", "crd", "workloads.kueue.x-k8s.io", "--type=json", "-p", json.dumps(patch))
    time.sleep(2)  # nothing shows when the API server has taken it up


MANIFESTS = [
    older("Topology", "hall", spec={"levels": [{"nodeLabel": "kubernetes.io/hostname"}]}),
    older("ResourceFlavor", "any"),
    older("WorkloadPriorityClass", "high", value=100),
    older("AdmissionCheck", "budget", spec={"controllerName": "example.com/budget", "retryDelayMinutes": 5}),
    older("Cohort", "lab", spec={"resourceGroups": [resource_group(quota("any", cpu=4))]}),
    cluster_queue("team", cohort="lab", flavorFungibility={"whenCanBorrow": "Borrow", "whenCanPreempt": "Preempt"}),
    cluster_queue("checked", admissionChecks=["budget"]),
    older("LocalQueue", "team", spec={"clusterQueue": "team"}),
    workload("by-hand", queueName="team", priority=100, priorityClassName="high",
             priorityClassSource="kueue.x-k8s.io/workloadpriorityclass"),
]


def manifests_apply(c):
    c.node("n1")
    c.eventually(lambda: request(c, "GET", "clusterqueues"))
    apply(c, *MANIFESTS, flags=["--server-side"])
    c.job("borrower", "team", cpu=5)
    c.eventually(lambda: c.running("borrower") == 1 and c.admitted("by-hand"))
    team = c.api.get("ClusterQueue", "team")
    assert team["spec"]["flavorFungibility"] == {"whenCanBorrow": "MayStopSearch", "whenCanPreempt": "MayStopSearch"}
    assert team["spec"]["queueingStrategy"] == "BestEffortFIFO" and team["metadata"]["finalizers"]
    assert c.workload("by-hand")["spec"]["priorityClassRef"]["kind"] == "WorkloadPriorityClass"
    assert request(c, "GET", "clusterqueues/team")["spec"]["cohort"] == "lab"
    c.eventually(lambda: request(c, "GET", "namespaces/default/localqueues/team")[
        "status"]["flavorUsage"][0]["resources"][0]["total"] == "8")

    for flags in (["--server-side"], []):
        apply(c, *MANIFESTS, flags=flags)
    assert c.api.get("ClusterQueue", "team")["spec"] == team["spec"] and c.admitted("by-hand")
    checked = c.api.get("ClusterQueue", "checked")
    assert checked["spec"]["admissionChecksStrategy"] == {"admissionChecks": [{"name": "budget"}]}
    assert "budget" in condition(checked, "Active")["message"]


def rules_hold(c):
    for field, queue in {"needs a cohort": cluster_queue("bad", {"nominalQuota": 1, "borrowingLimit": 1}),
                         "nominalQuota": cluster_queue("bad", -1),
                         "queueingStrategy": cluster_queue("bad", queueingStrategy="Random")}.items():
        assert field in refusal(c, "POST", "clusterqueues", queue)
    unranked = workload("bad", priorityClassName="high")
    assert "spec.priority:" in refusal(c, "POST", "namespaces/default/workloads", unranked)
    for field, value in {"queueName": "other", "priorityClassSource": "scheduling.k8s.io/priorityclass"}.items():
        assert "immutable" in refusal(c, "PATCH", "namespaces/default/workloads/by-hand", {"spec": {field: value}})


def stored_objects_lose_nothing(c, administrator):
    store_workloads_as(c, "v1beta1")
    request(c, "POST", "namespaces/default/workloads", workload(
        "old", priority=7, priorityClassName="gone", priorityClassSource="scheduling.k8s.io/priorityclass"))
    finished = {"type": "Finished", "status": "True", "reason": "Succeeded", "message": "",
                "lastTransitionTime": "2025-01-01T00:00:00Z"}
    assignment = {"name": "main", "count": 3, "topologyAssignment": HOSTS}
    written = request(c, "PATCH", "namespaces/default/workloads/old/status", {"status": {
        "conditions": [finished], "accumulatedPastExexcutionTimeSeconds": 42,
        "admission": {"clusterQueue": "team", "podSetAssignments": [assignment]}}})
    store_workloads_as(c, "v1beta2")

    c.system.stop()
    try:
        c.api.get("Workload", "old")
        raise AssertionError("it was not stored as v1beta1")
    except ApiError as error:
        assert "conversion webhook" in str(error)
    c.restart()
    c.job("after", "team", cpu=0)
    c.eventually(lambda: c.running("after") == 1)
    administrator.follow("Stored versions")
    assert c.api.get("Workload", "old")["status"]["accumulatedPastExecutionTimeSeconds"] == 42
    kept = request(c, "GET", "namespaces/default/workloads/old")
    assert (kept["spec"], kept["status"]) == (written["spec"], written["status"])
    assert kept["status"]["admission"]["podSetAssignments"] == [assignment]


def nothing_else_needs_the_converter(c):
    c.api.create("Namespace", "doomed")
    owner = c.api.create("ConfigMap", "owner")
    owned = workload("owned")
    owned["metadata"]["ownerReferences"] = [
        {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": owner["metadata"]["uid"]}]
    apply(c, owned, workload("doomed", "doomed"),
          older("LocalQueue", "doomed", "doomed", spec={"clusterQueue": "team"}))
    c.system.stop()
    assert "conversion webhook" in refusal(c, "GET", "clusterqueues/team")
    assert "old" in [each["metadata"]["name"] for each in c.api.list("Workload")] and c.api.get("Workload", "old")
    c.api.patch("ClusterQueue", "team", {"metadata": {"labels": {"edited": "yes"}}})
    c.api.delete("ConfigMap", "owner")
    c.api.delete("Namespace", "doomed")
    c.eventually(lambda: not c.api.get("Workload", "owned") and not c.api.get("Namespace", "doomed"), 60)
    c.restart()


@scenario(peers="skip")
def manifests_and_stored_objects_keep_working_and_nothing_else_depends_on_berth(c):
    manifests_apply(c)
    rules_hold(c)
    stored_objects_lose_nothing(c, Administrator(c, c.system, {}))
    nothing_else_needs_the_converter(c)


@scenario(peers="skip")
def uninstalling_leaves_the_objects_until_they_are_removed_too(c):
    administrator = Administrator(c, c.system, {})
    manifests_apply(c)
    administrator.follow("Turning it off for Workloads")
    c.eventually(lambda: "404" in refusal(c, "GET", "namespaces/default/workloads/by-hand"))
    c.api.patch("Workload", "by-hand", {"spec": {"active": False}})
    c.pod("lone", labels={"kueue.x-k8s.io/queue-name": "team"}, cpu=1)
    c.eventually(lambda: c.node_of("lone"))

    c.system.stop()
    administrator.follow("Uninstalling")
    assert not c.api.get("Namespace", "berth-system")
    assert c.admitted("borrower") and c.running("borrower") == 1 and c.api.get("ClusterQueue", "team")
    assert c.job("unqueued", "team")["spec"]["suspend"] is False

    administrator.follow("Removing the objects too")
    assert "kueue" not in c.kubectl("get", "crd")
    c.api.delete("Pod", "lone")
    c.eventually(lambda: not c.api.get("Pod", "lone"))
    # The rig expects a daemon at the end.
    c.system.install(c.plane, {})
    c.system.start()
    c.system.wait_ready()
