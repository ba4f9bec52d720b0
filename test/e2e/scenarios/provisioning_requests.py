"""The admission check that orders nodes. Unless the autoscaler is real, the scenario answers for it."""
from pathlib import Path

from rig.cluster import condition, is_true, pod_spec, quota
from rig.elastic import elastic_job, resize, sizes
from rig.operators import ENABLED, define, replicated, report, submit
from rig.scenario import scenario

EXAMPLE = Path(__file__).parents[3] / "manifests/examples/provisioning.yaml"
CONSUMES = "autoscaling.x-k8s.io/consume-provisioning-request"
CLOUD = {"pool": "cloud"}


def checked_queue(c, **config):
    c.api.create("ProvisioningRequestConfig", "cloud",
                 spec={"provisioningClassName": "best-effort-atomic-scale-up.autoscaling.x-k8s.io", **config})
    c.api.create("AdmissionCheck", "nodes", spec={
        "controllerName": "kueue.x-k8s.io/provisioning-request",
        "parameters": {"apiGroup": "kueue.x-k8s.io", "kind": "ProvisioningRequestConfig", "name": "cloud"}})
    c.flavor("cloud", nodeLabels=CLOUD)
    c.queue("team", {"admissionChecksStrategy": {"admissionChecks": [{"name": "nodes"}]}}, [quota("cloud", gpu=32)])


def requests(c):
    return sorted(c.api.list("ProvisioningRequest"), key=lambda each: int(each["metadata"]["resourceVersion"]))


def told(c, job, words):
    return any(words in event["message"] for event in c.events(job))


@scenario(peers="skip", config={"scheduler": {"holdTimeout": "6s"}})
def job_whose_autoscaler_never_answers_is_told_and_gives_its_quota_back(c):
    define(c, "ProvisioningRequest")
    checked_queue(c, retryStrategy={"backoffLimitCount": 1, "backoffBaseSeconds": 1})
    c.job("train", "team", gpu=8)
    names = set()

    def gives_up():
        names.update(each["metadata"]["uid"] for each in requests(c))
        return not c.workload("train")["spec"]["active"] and c.waiting("train") and not requests(c)

    c.eventually(gives_up, 45)
    c.eventually(lambda: told(c, "train", "No autoscaler has accepted"))
    assert len(names) == 2


@scenario(peers="skip")
def check_says_what_it_lacks(c):
    checked_queue(c)
    c.eventually(lambda: "does not serve" in condition(c.api.get("AdmissionCheck", "nodes"), "Active")["message"])
    define(c, "ProvisioningRequest")
    c.api.delete("ProvisioningRequestConfig", "cloud")
    c.restart()
    c.eventually(lambda: "cloud doesn't exist" in condition(c.api.get("AdmissionCheck", "nodes"), "Active")["message"])
    c.job("train", "team", gpu=8)
    c.eventually(lambda: c.waiting("train") and told(c, "train", "inactive"))


@scenario(peers="skip")
def refused_request_is_reported_and_a_planted_pod_template_is_overwritten(c):
    define(c, "ProvisioningRequest")
    c.job("train", "team", gpu=8)
    planted = f"ppt-{c.eventually(lambda: c.workload('train'))['metadata']['name']}-nodes-1-main"
    c.api.create("PodTemplate", planted, template={"spec": pod_spec(gpu=800)})
    counted = "count/provisioningrequests.autoscaling.x-k8s.io"
    c.api.create("ResourceQuota", "none", spec={"hard": {counted: "0"}})
    c.api.patch("ResourceQuota", "none", {"status": {"hard": {counted: "0"}, "used": {counted: "0"}}}, sub="status")
    checked_queue(c)
    c.eventually(lambda: told(c, "train", "exceeded quota")
                 and c.events(c.workload("train")["metadata"]["name"], "FailedCreate"))

    c.api.delete("ResourceQuota", "none")
    request, = c.eventually(lambda: requests(c), 45)
    c.eventually(lambda: c.api.get("PodTemplate", planted)["metadata"]["ownerReferences"][0]["uid"]
                 == request["metadata"]["uid"])
    assert c.api.get("PodTemplate", planted)["template"]["spec"]["containers"][0]["resources"]["limits"] == {
        "nvidia.com/gpu": "8"}


@scenario(peers="skip", config=ENABLED)
def like_pod_sets_are_ordered_as_one_and_an_edit_of_the_config_orders_anew(c):
    define(c, "ProvisioningRequest", "JobSet")
    checked_queue(c, podSetMergePolicy="IdenticalWorkloadSchedulingRequirements", parameters={"zone": "a", "ttl": "1"})
    submit(c, "JobSet", "tune", {"provreq.kueue.x-k8s.io/ttl": "9"},
           replicatedJobs=[replicated("leader", 1, gpu=8), replicated("workers", 2, gpu=8)])
    first, = c.eventually(lambda: requests(c))
    assert [each["count"] for each in first["spec"]["podSets"]] == [3]
    c.consistently(lambda: requests(c)[0]["metadata"]["uid"] == first["metadata"]["uid"])

    c.api.patch("ProvisioningRequestConfig", "cloud", {"spec": {"parameters": {"zone": "b"}}})
    c.eventually(lambda: [each["spec"]["parameters"] for each in requests(c)] == [{"zone": "b", "ttl": "9"}])
    c.node("n1", CLOUD, gpu=24)
    report(c, requests(c)[0], "Provisioned")
    c.eventually(lambda: c.admitted("tune"))
    updates = c.workload("tune")["status"]["admissionChecks"][0]["podSetUpdates"]
    assert [each["name"] for each in updates] == ["leader", "workers"]


@scenario(peers="skip")
def elastic_job_orders_only_the_nodes_that_it_adds(c):
    def grant(pods, *nodes):
        request = c.eventually(lambda: next(each for each in requests(c) if "status" not in each))
        assert [each["count"] for each in request["spec"]["podSets"]] == [pods]
        report(c, request, "Provisioned")
        for node in nodes:
            c.node(node, CLOUD, gpu=8)
        return request["metadata"]["name"]

    define(c, "ProvisioningRequest")
    checked_queue(c)
    elastic_job(c, "train", 1, gpu=8)
    first = grant(1, "n1")
    c.eventually(lambda: c.running("train") == 1)
    resize(c, "train", 3)
    second = grant(2, "n2")
    c.settles(lambda: c.running("train") == 1 and sizes(c, "train") == [(1, True), (3, True)])
    c.restart()
    c.node("n3", CLOUD, gpu=8)
    c.eventually(lambda: c.running("train") == 3 and sizes(c, "train") == [(3, True)])
    consumed = [pod["metadata"]["annotations"][CONSUMES] for pod in c.pods("train")]
    assert sorted(consumed) == sorted([first, second, second])

    c.consistently(lambda: len(requests(c)) == 2)
    report(c, c.api.get("ProvisioningRequest", first), "CapacityRevoked")
    c.eventually(lambda: not c.pods("train") and not requests(c))


@scenario(peers="skip", operator="cluster-autoscaler")
def real_cluster_autoscaler_provisions_the_example_and_takes_its_nodes_back(c, autoscaler):
    autoscaler.take_provisioning_requests()
    autoscaler.start(cloud={"cpu": 8, "gpu": 8})
    c.apply(EXAMPLE.read_text())
    c.eventually(lambda: c.running("train") == 2, 120)
    request, = requests(c)
    assert is_true(request, "Provisioned") and len(c.api.list("Node")) == 2
    assert all(pod["metadata"]["annotations"][CONSUMES] == request["metadata"]["name"] for pod in c.pods("train"))
    assert not condition(c.workload("train"), "Evicted")
    c.finish("train")
    c.eventually(lambda: not requests(c) and not c.api.list("PodTemplate") and not c.api.list("Node"), 120)
