"""How work could run outside quota: outages, other webhooks, owner references, resizes and late frameworks."""
import json
import time
from unittest import mock

from rig.admission import ADMISSION, mutating_webhook
from rig.api import KINDS, refusal
from rig.cluster import QUEUE_LABEL, is_true, pod_spec
from rig.faults import usage
from rig.gated import queued_pod, replicas, service, state, states
from rig.operators import ENABLED, child, define, install, make_pods, running, started, submit, template
from rig.scenario import scenario
from rig.systems import on_loopback

WORKLOAD = "kueue.x-k8s.io/workload"
OURS = {"schedulerName": "berth"}


def told(c, name, reason):
    return "\n".join(event["message"] for event in c.events(name, reason))


def guards(c):
    """The webhooks that refuse unlabelled objects while Berth is down."""
    found = json.loads(c.api.raw("GET", f"{ADMISSION}/validatingwebhookconfigurations/berth"))["webhooks"]
    return [webhook for webhook in found if webhook["name"].startswith("unlabelled-")]


def await_guards(c, text):
    c.eventually(lambda: all(each.get("rules") and text in json.dumps(each["namespaceSelector"]) for each in guards(c)))
    time.sleep(1)  # the API server reads them from a cache


def start(c):
    c.system.start()
    c.system.wait_ready()


def other_webhook(c, name, patch_for):
    """For the objects whose names start with `policed`."""
    rule = {"apiGroups": ["", "apps", "batch"], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"],
            "resources": ["pods", "deployments", "jobs"]}
    policed = ("request.userInfo.username == 'admin' && !has(object.metadata.ownerReferences) && "
               "object.metadata.name.startsWith('policed')")
    return mutating_webhook(c, name, rule, lambda request: patch_for(request["object"]),
                            matchConditions=[{"name": "policed", "expression": policed}])


@scenario(peers="skip")
def outage_refuses_unlabelled_work_only_where_it_would_be_queued(c):
    c.node("n1", cpu=32)
    c.queue("default", cpu=1)
    c.api.create("Namespace", "free")
    await_guards(c, '"default"')
    assert "spec.nodeName" in refusal(c.pod, "pinned", {"nodeName": "n1"}, cpu=8)
    queued_pod(c, "waits", "default", cpu=8)

    c.system.stop()
    c.plane.install(on_loopback(c.system.manifests(), c.system.webhook_port))
    assert "unlabelled-jobs.berth.dev" in refusal(c.job, "job", None, cpu=8)
    assert "unlabelled-pods.berth.dev" in refusal(c.pod, "pod", cpu=8)
    assert "unlabelled-pods.berth.dev" in refusal(service, c, "Deployment", "web", None, 1, cpu=8)
    assert "queued-pods.berth.dev" in refusal(c.api.patch, "Pod", "waits", {"spec": {"schedulingGates": None}})
    c.job("job", None, ns="free", cpu=8)
    c.pod("pod", ns="free", cpu=8)
    node = c.api.get("Node", "n1")
    child(c, node, "Pod", "static", pod_spec({"nodeName": "n1"}, cpu=1))

    start(c)
    c.api.delete("LocalQueue", "default")
    await_guards(c, "DoesNotExist")
    c.system.stop()
    c.job("job", None, cpu=8)
    c.pod("pod", cpu=8)
    start(c)


@scenario(peers="skip", config={"manageJobsWithoutQueueName": True,
                                "managedJobsNamespaceSelector": {"matchLabels": {"managed": "yes"}}})
def outage_refuses_unlabelled_work_in_managed_namespaces_and_a_providers_selector_stays(c):
    await_guards(c, "managed")
    extra = {"key": "example.com/provider", "operator": "DoesNotExist"}
    selector = guards(c)[0]["namespaceSelector"]
    c.api.raw("PATCH", f"{ADMISSION}/validatingwebhookconfigurations/berth", {"webhooks": [{
        "name": guards(c)[0]["name"], "namespaceSelector": {"matchExpressions": [*selector["matchExpressions"], extra]},
    }]}, "application/strategic-merge-patch+json")
    c.consistently(lambda: extra in guards(c)[0]["namespaceSelector"]["matchExpressions"], 2)

    c.system.stop()
    c.api.create("Namespace", "lab", labels={"managed": "yes"})
    assert "webhook" in refusal(c.job, "job", None, ns="lab", cpu=8)
    assert "webhook" in refusal(c.pod, "pod", ns="lab", cpu=8)
    c.job("job", None, cpu=8)
    c.pod("pod", cpu=8)
    start(c)


@scenario(peers="skip")
def work_that_follows_a_default_queue_made_during_an_outage_is_brought_under_it(c):
    c.node("n1", cpu=64)
    c.queue("team", cpu=1)
    c.job("earlier", None, spec=OURS, cpu=4)
    c.pod("earlier-pod", cpu=4)
    await_guards(c, "DoesNotExist")
    c.system.stop()
    c.api.create("LocalQueue", "default", spec={"clusterQueue": "team"})
    c.job("job", None, spec=OURS, cpu=8)
    c.pod("pod", cpu=8)
    c.pod("pinned", {"nodeName": "n1"}, cpu=8)
    service(c, "Deployment", "web", None, 1, cpu=8)
    c.eventually(lambda: replicas(c, "web") == ["pending"])

    start(c)
    c.eventually(lambda: c.waiting("job") and states(c, "pod", "pinned") == ["gone"] * 2)
    c.eventually(lambda: replicas(c, "web") == ["gated"] and "not gated" in told(c, "pinned", "OutsideQuota"))
    assert c.running("earlier") == 1 and states(c, "earlier-pod") == ["running"]
    assert all(pod["metadata"]["name"] != "pod" for _, pod in c.kubelet.bindings)


@scenario(peers="skip")
def label_from_another_webhook_queues_the_object_or_refuses_it(c):
    def add_label(obj):
        return [{"op": "add", "path": "/metadata/labels",
                 "value": {**obj["metadata"].get("labels", {}), QUEUE_LABEL: "team"}}]

    c.node("n1", cpu=32)
    c.queue("team", cpu=2)
    c.job("policed-old", None, spec=OURS, cpu=4)
    c.pod("policed-old-pod", cpu=4)
    service(c, "Deployment", "policed-old-web", None, 0, cpu=4)
    edit = {"metadata": {"annotations": {"edited": "yes"}}}
    with other_webhook(c, "gatekeeper", add_label):
        c.job("policed", None, cpu=1)
        c.pod("policed-pod", cpu=6)
        service(c, "Deployment", "policed-web", None, 1, cpu=6)
        c.api.patch("Deployment", "policed-old-web", {"spec": {"replicas": 1}})
        assert QUEUE_LABEL in refusal(c.api.patch, "Job", "policed-old", edit)
        assert QUEUE_LABEL in refusal(c.api.patch, "Pod", "policed-old-pod", edit)
    c.eventually(lambda: c.running("policed") == 1 and c.admitted("policed") and states(c, "policed-pod") == ["gated"])
    c.eventually(lambda: replicas(c, "policed-web") == ["gated"] and "gated" in replicas(c, "policed-old-web"))
    c.eventually(lambda: replicas(c, "policed-old-web") == ["gated"])

    with other_webhook(c, "zzz-last", add_label):
        assert "spec.suspend" in refusal(c.job, "policed-last", None, cpu=6)
        assert "spec.schedulingGates" in refusal(c.pod, "policed-last", cpu=6)
        assert QUEUE_LABEL in refusal(service, c, "Deployment", "policed-last", None, 1, cpu=6)


@scenario(peers="skip", config=ENABLED)
def job_that_its_owners_workload_does_not_count_is_queued_on_its_own(c):
    install(c, "JobSet")
    c.node("n1", cpu=32)
    c.queue("team", cpu=4)
    owner = c.job("owner", "team", cpu=1)
    jobset = started(c, submit(c, "JobSet", "tune", replicatedJobs=[
        {"name": "part", "replicas": 2, "template": {"spec": {"template": template(cpu=1)}}}]))
    part = jobset["spec"]["replicatedJobs"][0]["template"]["spec"]
    assert child(c, jobset, "Job", "too-large", {"template": template(OURS, cpu=8)})["spec"]["suspend"]
    for i in range(2):
        assert not child(c, jobset, "Job", f"part-{i}", part)["spec"]["suspend"]
    c.eventually(lambda: len(running(c, "part")) == 2 and c.running("owner") == 1)
    child(c, owner, "Job", "small", {"template": template(cpu=1)})
    c.eventually(lambda: c.running("small") == 1 and usage(c, "team") == 4)
    child(c, jobset, "Job", "one-too-many", part)

    c.system.stop()
    child(c, owner, "Job", "in-outage", {"template": template(OURS, cpu=8)})
    start(c)
    c.settles(lambda: all(map(c.waiting, ("too-large", "one-too-many", "in-outage"))))
    assert len(running(c, "part")) == 2 and not c.workload("part-0") and not c.workload("part-1")


@scenario(peers="skip", config=ENABLED)
def pod_that_its_workload_does_not_count_does_not_run(c):
    def gpus(count):
        return {**worker["spec"], "containers": pod_spec(gpu=count)["containers"]}

    install(c, "PyTorchJob")
    c.node("n1", gpu=32)
    c.queue("team", gpu=2)
    job = started(c, submit(c, "PyTorchJob", "bert", pytorchReplicaSpecs={
        "Worker": {"replicas": 2, "template": template(gpu=1)}}))
    worker = job["spec"]["pytorchReplicaSpecs"]["Worker"]["template"]
    child(c, job, "Pod", "too-large", gpus(8), worker["metadata"])
    make_pods(c, job, "worker", 2, worker, {})
    c.eventually(lambda: len(running(c, "bert")) == 2)
    child(c, job, "Pod", "spare", worker["spec"], worker["metadata"])
    child(c, job, "Pod", "pinned", {**worker["spec"], "nodeName": "n1"}, worker["metadata"])
    child(c, job, "Pod", "plain", pod_spec({"nodeName": "n1"}, gpu=1))
    assert state(child(c, job, "Pod", "labelled", pod_spec(gpu=1), {"labels": {QUEUE_LABEL: "team"}})) == "gated"
    child(c, c.api.get("Node", "n1"), "Pod", "forged", pod_spec({"nodeName": "n1"}, gpu=1),
          {"labels": {QUEUE_LABEL: "team"}, "annotations": {WORKLOAD: "none"}})
    c.eventually(lambda: states(c, "pinned", "plain", "forged") == ["gone"] * 3)
    c.eventually(lambda: "more nvidia.com/gpu" in told(c, "too-large", None))
    c.restart()
    c.consistently(lambda: states(c, "too-large", "spare") == ["pending"] * 2 and len(running(c, "bert")) == 2)
    assert WORKLOAD in refusal(c.api.patch, "Pod", "bert-worker-0", {"metadata": {"annotations": {WORKLOAD: None}}})

    c.api.delete("Pod", "bert-worker-0")
    c.eventually(lambda: states(c, "too-large", "spare") == ["pending", "running"])


@scenario(peers="skip")
def queued_pods_are_resized_only_within_their_charge(c):
    def resize(pod, cpu):
        change = {"name": "main", "resources": {"requests": {"cpu": cpu}}}
        c.api.patch("Pod", pod, {"spec": {"containers": [change]}}, sub="resize", style="strategic-merge")

    c.node("n1", cpu=32)
    c.queue("team", cpu=4)
    c.job("job", "team", cpu=1)
    queued_pod(c, "lone", "team", cpu=1)
    queued_pod(c, "member", "team", "group", 1, cpu=1)
    service(c, "StatefulSet", "db", "team", 1, cpu=1)
    c.pod("unqueued", cpu=1)
    c.eventually(lambda: c.running("job") == 1 and states(c, "lone", "member", "db-0") == ["running"] * 3)
    for pod in ("lone", "member", "db-0", c.pods("job")[0]["metadata"]["name"]):
        assert "cannot grow in place beyond the 1 of cpu" in refusal(resize, pod, "2")
        resize(pod, "500m")
        resize(pod, "1")
    c.system.stop()
    assert "resized-pods.berth.dev" in refusal(resize, "lone", "2")
    resize("unqueued", "2")
    start(c)


@scenario(peers="skip", config=ENABLED)
def kind_that_is_served_only_in_another_version_is_refused_or_has_its_pods_queued(c):
    c.queue("default", cpu=1)
    await_guards(c, '"default"')
    with mock.patch.dict(KINDS, MPIJob=("kubeflow.org/v1", "mpijobs", True)):
        define(c, "MPIJob")
        assert "only as kubeflow.org/v2beta1" in refusal(submit, c, "MPIJob", "labelled")
        job = c.api.create("MPIJob", "plain", spec={})
        assert QUEUE_LABEL in refusal(c.api.patch, "MPIJob", "plain", {"metadata": {"labels": {QUEUE_LABEL: "team"}}})
    assert state(child(c, job, "Pod", "worker", pod_spec(cpu=8))) == "gated"


@scenario(peers="skip", config={"integrations": {"frameworks": ["batch/job"]}})
def objects_labelled_before_their_framework_was_enabled_come_under_quota(c):
    def serve(kind, name, queue):
        pods = {"metadata": {"labels": {"app": name}}, "spec": pod_spec({"restartPolicy": "Always", **OURS}, cpu=1)}
        c.api.create(kind, name, labels={QUEUE_LABEL: queue},
                     spec={"replicas": 2, "selector": {"matchLabels": {"app": name}}, "template": pods})

    c.node("n1", cpu=32)
    c.queue("tight", cpu=1)
    c.queue("ample", cpu=8)
    apps = {"web": ("Deployment", "tight"), "db": ("StatefulSet", "tight"), "api": ("Deployment", "ample")}
    for name, (kind, queue) in apps.items():
        serve(kind, name, queue)
    c.pod("bare", labels={QUEUE_LABEL: "tight"}, cpu=4)
    c.eventually(lambda: all(replicas(c, name) == ["running"] * 2 for name in apps))

    c.system.configure({})
    c.restart()
    c.settles(lambda: replicas(c, "web") == ["gated", "running"] and "running" not in replicas(c, "db"), 60)
    c.eventually(lambda: usage(c, "ample") == 2 and usage(c, "tight") == 1 and replicas(c, "api") == ["running"] * 2)
    assert states(c, "bare") == ["gone"] and not is_true(c.workload("db"), "Admitted")
    assert "stopped" in told(c, "web", "OutsideQuota")
