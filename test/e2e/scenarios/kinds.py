"""Kinds as descriptions: an in-house kind, CRDs that come and go, ancestors, and bad input."""
import json
import subprocess
from pathlib import Path
from unittest import mock

import yaml
from rig.api import KINDS, refusal
from rig.cluster import QUEUE_LABEL, is_true, quota
from rig.elastic import ELASTIC
from rig.operators import (child, define, labelled, latest, make_pods, outcome, pod_sets, pool, pools, remove_pods,
                           replicas, report, running, started, submit, suspended, template)
from rig.scenario import scenario

MANIFESTS = Path(__file__).parents[3] / "manifests"
EXAMPLES = {
    "JobSet": {"driver": 1, "workers": 4},
    "PyTorchJob": {"master": 1, "worker": 3},
    "TFJob": {"chief": 1, "ps": 2, "worker": 3},
    "XGBoostJob": {"master": 1, "worker": 2},
    "PaddleJob": {"master": 1, "worker": 2},
    "JAXJob": {"worker": 4},
    "MPIJob": {"launcher": 1, "worker": 2},
    "RayCluster": {"head": 1, "workers": 2},
    "RayJob": {"head": 1, "workers": 2, "submitter": 1},
    "RayService": {"head": 1, "workers": 2},
}
VERSIONS = {"TrainJob": "trainer.kubeflow.org/v1alpha1", "Simulation": "example.com/v1"}
KINDS.update({kind: (version, f"{kind.lower()}s", True) for kind, version in VERSIONS.items()})
KINDS["Study"] = ("example.com/v1", "studies", True)


def manifest(path):
    return yaml.safe_load((MANIFESTS / path).read_text())


SHIPPED = {"integrations": yaml.safe_load(manifest("config.yaml")["data"]["config.yaml"])["integrations"]}


def create(c, obj):
    return json.loads(c.api.raw("POST", c.api.path(obj["kind"]), obj))


def warnings(c, kind, name, annotations=None, **spec):
    """What kubectl shows the user who submits it."""
    obj = {"apiVersion": KINDS[kind][0], "kind": kind, "spec": spec,
           "metadata": {"name": name, "labels": {QUEUE_LABEL: "team"}, "annotations": annotations or {}}}
    done = subprocess.run(["kubectl", f"--kubeconfig={c.plane.kubeconfig}", f"--cache-dir={c.plane.folder}/cache",
                           "create", "--validate=false", "-f", "-"],
                          input=json.dumps(obj), capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    return done.stderr


def told(c, name, reason, text=""):
    return any(text in event["message"] for event in c.events(name, reason))


def without_empty(value):
    if isinstance(value, list):
        return [without_empty(item) for item in value]
    if isinstance(value, dict):
        return {key: without_empty(item) for key, item in value.items() if item != {}}
    return value


def set_active(c, name, active):
    c.api.patch("Workload", c.workload(name)["metadata"]["name"], {"spec": {"active": active}})


def route_to_webhooks(c, group, resource):
    for kind, webhook, operations in (("mutating", 0, ["CREATE", "UPDATE"]), ("mutating", 1, ["CREATE"]),
                                      ("validating", 0, ["CREATE", "UPDATE"])):
        rule = {"apiGroups": [group], "apiVersions": ["v1"], "resources": [resource], "operations": operations}
        c.kubectl("patch", f"{kind}webhookconfiguration", "berth", "--type=json", "-p",
                  json.dumps([{"op": "add", "path": f"/webhooks/{webhook}/rules/-", "value": rule}]))


@scenario(peers="skip", config={"integrations": manifest("examples/in-house/config.yaml")["integrations"],
                                "scheduler": {"replanTimeout": "2s"}})
def in_house_kind_is_queued_from_configuration_alone(c):
    def paused():
        return latest(c, job)["spec"]["control"]["paused"]

    route_to_webhooks(c, "example.com", "simulations")
    define(c, "Simulation")
    assert "RBAC did not let Berth list simulations" in warnings(c, "Simulation", "unseen", coordinator=template())
    c.kubectl("apply", "-f", MANIFESTS / "examples/in-house/rbac.yaml")
    pool(c, "plain", 1)
    c.queue("experiments", {"preemption": {"withinClusterQueue": "LowerPriority"}}, flavors=[quota("plain", cpu=5)])
    c.job("holder", "experiments", cpu=1)
    c.eventually(lambda: c.running("holder") == 1)
    job = create(c, manifest("examples/in-house/simulation.yaml"))
    assert paused() and job["spec"]["regions"][0]["template"]["spec"]["schedulerName"] == "berth"
    assert pod_sets(c.eventually(lambda: c.workload("tides"))) == {"coordinator": 1, "north": 4}
    c.eventually(lambda: told(c, "tides", "Pending", "cpu"))

    # An operator that does not wait for admission, by way of a Deployment and its ReplicaSet.
    early = labelled(template({"schedulerName": "berth", "restartPolicy": "Always"}), {"app": "early"})
    child(c, job, "Deployment", "early", {"selector": {"matchLabels": {"app": "early"}}, "template": early})
    c.eventually(lambda: c.api.list("Pod", labelSelector="app=early"))
    c.consistently(lambda: not running(c, "early"), 2)

    c.finish("holder")
    c.eventually(lambda: not paused() and running(c, "early"))
    spec = latest(c, job)["spec"]
    assert pools(spec["coordinator"], spec["regions"][0]["template"]) == ["plain"] * 2
    make_pods(c, job, "coordinator", 1, spec["coordinator"], {})
    make_pods(c, job, "north", 4, spec["regions"][0]["template"], {"example.com/simulation": "tides"})
    report(c, job, phase="Running", livePods=5)
    c.eventually(lambda: len(running(c, "tides")) == 5 and is_true(c.workload("tides"), "PodsReady"))
    c.restart()

    c.job("urgent", "experiments", priority=100, cpu=2)
    c.eventually(lambda: paused() and told(c, "tides", "Preempted", "Job default/urgent"))
    assert without_empty(latest(c, job)["spec"]) == job["spec"] and not told(c, "tides", "Stopped", "no Workload")
    c.eventually(lambda: told(c, "tides", "NotStopped") and told(c, "urgent", "NotStopped", "Simulation default/tides"))
    assert c.waiting("urgent")
    remove_pods(c, "tides")
    report(c, job, livePods=0, regions=[{"name": "north", "donePods": 2}])
    c.eventually(lambda: c.running("urgent") == 1 and not paused())
    report(c, job, phase="Done", summary="The tide is out")
    c.eventually(lambda: outcome(c, "tides") == "Succeeded")


@scenario(peers="skip", config=SHIPPED)
def examples_run_once_their_crds_appear_and_give_way_when_those_go(c):
    def stopped(obj):
        spec = latest(c, obj)["spec"]
        return suspended({"spec": spec.get("rayClusterConfig", spec)})

    pool(c, "plain", 1, {"tolerations": [{"key": "spot", "operator": "Exists"}]}, cpu=64, memory="128Gi")
    c.queue("experiments", flavors=[quota("plain", cpu=64, memory="128Gi")])
    define(c, *EXAMPLES)
    jobs = [create(c, manifest(f"examples/{kind.lower()}.yaml")) for kind in EXAMPLES]
    for job in jobs:
        name = job["metadata"]["name"]
        c.eventually(lambda: c.admitted(name) and not stopped(job), 15)
        assert pod_sets(c.workload(name)) == EXAMPLES[job["kind"]]
        assert json.dumps(latest(c, job)["spec"]).count('"pool": "plain"') == len(EXAMPLES[job["kind"]])
        assert {each["template"]["spec"]["schedulerName"] for each in c.workload(name)["spec"]["podSets"]} == {"berth"}
        set_active(c, name, False)
        c.eventually(lambda: stopped(job) and not is_true(c.workload(name), "QuotaReserved"))
        restored = without_empty(latest(c, job)["spec"])
        restored.pop("submitterPodTemplate", None)
        assert restored == without_empty(job["spec"]), job["kind"]
        set_active(c, name, True)
    c.eventually(lambda: not any(stopped(job) for job in jobs))
    assert c.workload("sweep")["spec"]["podSets"][1]["topologyRequest"] == {
        "podIndexLabel": "batch.kubernetes.io/job-completion-index",
        "subGroupIndexLabel": "jobset.sigs.k8s.io/job-index", "subGroupCount": 2}

    # Applying a manifest again replaces its lists, with all that Berth had put in them.
    groups = manifest("examples/raycluster.yaml")["spec"]["workerGroupSpecs"]
    c.api.patch("RayCluster", "shared", {"spec": {"workerGroupSpecs": groups}})
    workers = c.eventually(lambda: [
        group["template"] for group in c.api.get("RayCluster", "shared")["spec"]["workerGroupSpecs"]
        if pools(group["template"]) == ["plain"]])
    assert workers[0]["spec"]["schedulerName"] == "berth"

    c.kubectl("delete", "crd", "jaxjobs.kubeflow.org")
    c.eventually(lambda: not c.workload("jax") or outcome(c, "jax") == "OwnerNotFound")
    define(c, "JAXJob")
    started(c, create(c, manifest("examples/jaxjob.yaml")))
    assert not [event for event in c.api.list("Event") if event["reason"] == "Refused"]


@scenario(peers="skip", config={"integrations": {"frameworks": [
    "batch/job", "kubeflow.org/pytorchjob", "ray.io/rayjob"]}})
def bad_input_is_named_and_holds_no_quota(c):
    def pytorch(count, **more):
        return {"pytorchReplicaSpecs": {"Worker": replicas(count, cpu=1)}, **more}

    define(c, "PyTorchJob", "TFJob", "TrainJob", "RayJob")
    c.node("node-1")
    c.queue("team", cpu=4, memory="4Gi")
    assert "lacks kubeflow.org/tfjob" in warnings(c, "TFJob", "not-enabled", tfReplicaSpecs={"Worker": replicas(1)})
    assert "lacks trainer.kubeflow.org/trainjob" in warnings(c, "TrainJob", "lacking")
    c.eventually(lambda: all(told(c, name, "NotQueued", "outside any quota") for name in ("not-enabled", "lacking")))
    assert not suspended(c.api.get("TFJob", "not-enabled"))
    assert "no pods to queue" in warnings(c, "RayJob", "guest", clusterSelector={"ray.io/cluster": "shared"})
    assert not suspended(c.api.get("RayJob", "guest"))

    assert "can be elastic" in refusal(lambda: submit(c, "PyTorchJob", "elastic", ELASTIC, **pytorch(1)))
    shown = warnings(c, "PyTorchJob", "sent", **pytorch(1, runPolicy={"managedBy": "kueue.x-k8s.io/multikueue"}))
    assert "MultiKueue is not supported" in shown
    c.eventually(lambda: told(c, "sent", "Unsupported", "MultiKueue"))

    field = "spec.pytorchReplicaSpecs[Worker].replicas"
    assert field in warnings(c, "PyTorchJob", "typo", **pytorch("three"))
    c.eventually(lambda: told(c, "typo", "Malformed", field))
    typo = c.api.get("PyTorchJob", "typo")
    assert suspended(typo) and not c.workload("typo")
    c.api.patch("PyTorchJob", "typo", {"spec": pytorch(3)})
    started(c, typo)
    c.job("next", "team", cpu=3)
    c.eventually(lambda: c.waiting("next"))
    c.api.patch("PyTorchJob", "typo", {"spec": pytorch(-1)})
    c.eventually(lambda: c.running("next") == 1 and not c.workload("typo") and suspended(latest(c, typo)))

    cluster = {"headGroupSpec": {"template": template()}, "enableInTreeAutoscaling": True}
    assert "enableInTreeAutoscaling" in refusal(
        lambda: submit(c, "RayJob", "grows", shutdownAfterJobFinishes=True, rayClusterSpec=cluster))
    assert "immutable" in refusal(
        lambda: c.api.patch("PyTorchJob", "sent", {"metadata": {"labels": {QUEUE_LABEL: "other"}}}))

    c.system.stop()
    assert "queued-jobs.berth.dev" in refusal(lambda: submit(c, "PyTorchJob", "labelled", **pytorch(1)))
    c.api.create("PyTorchJob", "unlabelled", spec=pytorch(1))
    c.api.patch("PyTorchJob", "sent", {"metadata": {"finalizers": ["example.com/keep"]}})
    c.system.start()


@scenario(peers="skip", config={"integrations": {
    "frameworks": ["batch/job", "ray.io/rayjob"], "externalFrameworks": ["Study.v1.example.com"]}})
def descendants_follow_their_queued_ancestor_through_any_kind(c):
    def job_under(owner, name, labels=None):
        return child(c, owner, "Job", name, {"template": ours}, {"labels": labels or {}})

    ours = template({"schedulerName": "berth"}, cpu=1)
    c.api.raw("POST", "/apis/rbac.authorization.k8s.io/v1/clusterroles", {"metadata": {"name": "studies"}, "rules": [
        {"apiGroups": ["example.com"], "resources": ["studies"], "verbs": ["list", "watch"]}]})
    c.kubectl("create", "clusterrolebinding", "studies", "--clusterrole=studies", "--serviceaccount=berth-system:berth")
    define(c, "Study", "RayJob", "RayCluster")
    c.restart()
    c.node("node-1")
    c.queue("team", {"stopPolicy": "Hold"}, cpu=2)

    # The Study's own controller would make its Workload.
    study = submit(c, "Study", "queued")
    job_under(study, "too-soon")
    c.eventually(lambda: told(c, "too-soon", "Suspended") and not c.pods("too-soon"))
    owner = {"apiVersion": "example.com/v1", "kind": "Study", "name": "queued", "uid": study["metadata"]["uid"],
             "controller": True}
    c.api.create("Workload", "study", metadata={"name": "study", "ownerReferences": [owner]},
                 spec={"queueName": "team", "podSets": [{"name": "main", "count": 1, "template": template(cpu=1)}]})
    c.eventually(lambda: told(c, "queued", "Pending"))
    c.api.patch("ClusterQueue", "team", {"spec": {"stopPolicy": "None"}})
    c.eventually(lambda: c.admitted("study"))
    assert not suspended(job_under(study, "in-time", {QUEUE_LABEL: "team"}))
    job_under(c.api.create("Study", "free", spec={}), "on-its-own", {QUEUE_LABEL: "team"})
    c.eventually(lambda: c.running("in-time") == c.running("on-its-own") == 1)
    assert c.admitted("on-its-own") and not c.workload("in-time")

    # RayCluster is not enabled, and still links the pod to its RayJob.
    ray = submit(c, "RayJob", "ray", shutdownAfterJobFinishes=True,
                 rayClusterSpec={"headGroupSpec": {"template": ours}})
    make_pods(c, child(c, ray, "RayCluster", "ray-cluster", {}, {"labels": {QUEUE_LABEL: "team"}}), "head", 1, ours, {})
    c.eventually(lambda: c.workload("ray"))
    c.consistently(lambda: not running(c, "ray") and not c.events("ray-cluster"))
    c.finish("on-its-own")
    c.eventually(lambda: running(c, "ray"))

    # A child is a child, even beside the Workload of an earlier Job of its name.
    c.api.patch("Workload", c.workload("on-its-own")["metadata"]["name"],
                {"metadata": {"finalizers": ["example.com/keep"]}})
    c.finish("in-time")
    c.api.delete("Job", "on-its-own")
    c.eventually(lambda: not c.pods("on-its-own") and is_true(c.api.get("Job", "in-time"), "Complete"))
    spawned = job_under(study, "on-its-own", {QUEUE_LABEL: "team"})
    c.eventually(lambda: c.running("on-its-own") == 1)
    assert not suspended(spawned) and not suspended(latest(c, spawned))
    assert spawned["metadata"]["uid"] not in json.dumps(c.api.list("Workload"))


@scenario(peers="skip", config=SHIPPED)
def quota_is_freed_after_a_refused_start_and_another_version_holds_up_nothing(c):
    define(c, "PyTorchJob")
    c.node("node-1")
    c.queue("team", cpu=2)
    # As an operator's webhook might, the CRD refuses to let the job be resumed.
    c.kubectl("patch", "crd", "pytorchjobs.kubeflow.org", "--type=json", "-p", json.dumps([{
        "op": "add", "path": "/spec/versions/0/schema/openAPIV3Schema/properties", "value": {"spec": {
            "type": "object", "x-kubernetes-preserve-unknown-fields": True, "properties": {"runPolicy": {
                "type": "object", "properties": {"suspend": {"type": "boolean", "enum": [True]}}}}}}}]))
    # The Training Operator's MPIJob is of a version that Berth does not queue.
    with mock.patch.dict(KINDS, MPIJob=("kubeflow.org/v1", "mpijobs", True)):
        define(c, "MPIJob")
        owner = c.api.create("MPIJob", "old", spec={})
    make_pods(c, owner, "worker", 1, template({"schedulerName": "berth"}), {})
    c.eventually(lambda: running(c, "old"))

    job = submit(c, "PyTorchJob", "stuck", pytorchReplicaSpecs={"Worker": replicas(2, cpu=1)})
    c.eventually(lambda: told(c, "stuck", "Refused", "Could not start"))
    c.job("next", "team", cpu=2)
    set_active(c, "stuck", False)
    c.eventually(lambda: c.running("next") == 1)

    # Deactivation frees the quota at once, so the mark that rules the start out may be still to come.
    def was_marked_and_unmarked():
        metadata = latest(c, job)["metadata"]
        return metadata["resourceVersion"] != job["metadata"]["resourceVersion"] and not metadata.get("annotations")

    c.settles(was_marked_and_unmarked)
