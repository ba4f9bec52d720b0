"""A template is not a pod: admission plugins, webhooks and policies change it or refuse it."""
import json
import time

from rig.admission import denying, mutating_webhook, on_create, restart_api_server
from rig.cluster import GPU, condition, is_true, pod_spec, quota
from rig.gangs import GATED, cause, evicted, keeps_waiting, nodes, occupy, start, told, ungate
from rig.gated import replicas, service
from rig.operators import ENABLED
from rig.scenario import scenario

HASTY = {"scheduler": {"replanTimeout": "4s"}}
GPU_TAINT = [{"key": GPU, "value": "present", "effect": "NoSchedule"}]
TOLERATE = {"op": "add", "path": "/spec/tolerations/-", "value": {"key": GPU, "operator": "Exists"}}


def pod_webhook(c, patch_for):
    return mutating_webhook(c, "policy", on_create("pods"), patch_for)


def ceiling(c, pods, **scope):
    """No controller keeps a ResourceQuota's status here."""
    hard = {"pods": str(pods)}
    c.api.create("ResourceQuota", "ceiling", spec={"hard": hard, **scope})
    c.api.patch("ResourceQuota", "ceiling", {"status": {"hard": hard, "used": {"pods": "0"}}}, sub="status")
    time.sleep(1)


@scenario(peers="skip", config={**ENABLED, **HASTY})
def toleration_from_the_api_server_is_planned_with_even_after_a_restart(c):
    restart_api_server(c, "--enable-admission-plugins=ExtendedResourceToleration")
    nodes(c, "n1", "n2", taints=GPU_TAINT)
    c.queue("team", gpu=99)
    service(c, "StatefulSet", "db", "team", 1, gpu=8)
    c.job("train", "team", spec=GATED, gpu=8)
    c.eventually(lambda: replicas(c, "db") == ["running"] and c.pods("train"))
    c.job("next", "team", gpu=8)
    c.eventually(lambda: "Insufficient" in cause(c, "next"))
    c.restart()
    keeps_waiting(c, "next", seconds=6)
    ungate(c, "train")
    c.eventually(lambda: c.running("train") == 1)
    assert not c.events("train", "RoomLost")


@scenario(peers="skip")
def selector_and_sidecar_from_a_webhook_are_planned_with_one_dry_run(c):
    dry_runs = []

    def patch_for(request):
        dry_runs.append(request["dryRun"])
        sidecar = {"name": "proxy", "image": "example.invalid/proxy", "resources": {"requests": {"cpu": "3"}}}
        return [{"op": "add", "path": "/spec/containers/-", "value": sidecar},
                {"op": "add", "path": "/spec/nodeSelector", "value": {"mesh": "yes"}}]

    c.node("plain", cpu=64)
    c.node("meshed", {"mesh": "yes"}, cpu=8)
    c.queue("team", cpu=99)
    with pod_webhook(c, patch_for):
        for name in ("first", "second"):
            start(c, name, "team", cpu=1)
        c.job("third", "team", cpu=1)
        keeps_waiting(c, "third")
    assert c.nodes_of("first") == c.nodes_of("second") == ["meshed"]
    assert "It needs 4 cpu" in cause(c, "third")
    assert dry_runs.count(True) == 1, dry_runs


@scenario(peers="skip")
def policy_that_comes_later_lets_a_waiting_job_start(c):
    nodes(c, "n1", taints=GPU_TAINT)
    c.queue("team", gpu=8)
    c.job("train", "team", gpu=8)
    c.eventually(lambda: "untolerated taint" in cause(c, "train"))
    with pod_webhook(c, lambda _: [TOLERATE]):
        c.eventually(lambda: c.running("train") == 1)


@scenario(peers="skip")
def template_that_pod_security_refuses_holds_no_quota(c):
    def enforce(level):
        c.kubectl("label", "namespace", "default", "--overwrite", f"pod-security.kubernetes.io/enforce={level}")

    c.node("n1")
    c.queue("team", {"queueingStrategy": "StrictFIFO"}, cpu=1)
    enforce("baseline")
    time.sleep(1)
    c.job("nosy", "team", spec={"hostPID": True}, cpu=1)
    c.eventually(lambda: 'violates PodSecurity "baseline:latest": host namespaces' in told(c, "nosy"))
    start(c, "modest", "team", cpu=1)
    assert c.waiting("nosy") and not condition(c.workload("nosy"), "Evicted")
    c.finish("modest")
    enforce("privileged")
    c.eventually(lambda: c.running("nosy") == 1, 10)


@scenario(peers="skip")
def job_that_a_new_policy_refuses_gives_its_quota_back(c):
    c.node("n1")
    c.queue("team", cpu=2)
    start(c, "before", "team", cpu=1)
    with denying(c, "pods", "true"):
        c.job("after", "team", cpu=1)
        c.eventually(lambda: evicted(c, "after") == "PodsRefused" and "the house rule says no" in told(c, "after"))
        keeps_waiting(c, "after")
    c.eventually(lambda: c.running("after") == 1)
    assert not is_true(c.workload("before"), "Evicted")


@scenario()
def policy_that_asks_for_what_admission_adds_is_met(c):
    c.node("n1", {"pool": "spot"})
    c.flavor("spot", nodeLabels={"pool": "spot"})
    c.queue("team", flavors=[quota("spot", cpu=1)])
    with denying(c, "pods", "!has(object.spec.nodeSelector) || !has(object.metadata.ownerReferences) || "
                            "!('kueue.x-k8s.io/podset' in object.metadata.labels)"):
        start(c, "train", "team", cpu=1)


@scenario(peers="skip")
def webhook_that_hangs_or_fails_on_a_dry_run_does_not_block_the_job(c):
    def patch_for(request):
        if not request["dryRun"]:
            return []
        time.sleep(8 if request["name"].startswith("job-slow") else 0)
        return "no patch"

    c.node("n1")
    c.queue("team", cpu=8)
    with pod_webhook(c, patch_for):
        c.job("slow", "team", cpu=1)
        c.eventually(lambda: c.running("slow") == 1, 6)
        start(c, "failing", "team", cpu=2)


@scenario(peers="skip")
def real_pod_that_tolerates_more_than_its_template_gets_the_nodes_for_that(c):
    nodes(c, "plain")
    nodes(c, "tainted", taints=GPU_TAINT)
    c.queue("team", gpu=8)
    with pod_webhook(c, lambda request: [] if request["dryRun"] else [TOLERATE]):
        c.job("train", "team", spec=GATED, gpu=8)
        c.eventually(lambda: c.pods("train"))
    occupy(c, "plain", gpu=8)
    ungate(c, "train")
    c.eventually(lambda: c.nodes_of("train") == ["tainted"], 10)


@scenario(peers="skip")
def berth_may_create_pods_only_as_a_dry_run(c):
    def create(*flags):
        manifest = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "stowaway"}, "spec": pod_spec()}
        try:
            return c.kubectl("create", "--as=system:serviceaccount:berth-system:berth", "-f-", *flags,
                             stdin=json.dumps(manifest))
        except RuntimeError as error:
            return str(error)

    time.sleep(2)  # the API server reads policies from a cache
    assert "created" in create("--dry-run=server")
    assert "Berth may create pods only as a dry run" in create()
    assert not c.api.list("Pod")


@scenario(peers="fail")
def resource_quota_holds_back_only_the_gangs_within_its_scope(c):
    c.node("n1")
    c.queue("team", cpu=8)
    ceiling(c, 2, scopes=["Terminating"])
    start(c, "open-ended", "team", pods=3, cpu=1)
    c.job("timed", "team", pods=3, spec={"activeDeadlineSeconds": 600}, cpu=1)
    keeps_waiting(c, "timed")
    assert "ResourceQuota ceiling" in cause(c, "timed")
    start(c, "short", "team", pods=2, spec={"activeDeadlineSeconds": 600}, cpu=1)


@scenario(peers="fail", config=ENABLED)
def stateful_set_waits_whole_for_a_resource_quota_that_counts_its_gated_pod(c):
    c.node("n1")
    c.queue("team", cpu=8)
    ceiling(c, 2)
    service(c, "StatefulSet", "db", "team", 3, cpu=1)
    c.eventually(lambda: "ResourceQuota ceiling" in cause(c, "db") and replicas(c, "db") == ["gated"])
    hard = {"hard": {"pods": "3"}}
    c.api.patch("ResourceQuota", "ceiling", {"status": hard}, sub="status")
    c.api.patch("ResourceQuota", "ceiling", {"spec": hard})
    c.eventually(lambda: replicas(c, "db") == ["running"] * 3)
