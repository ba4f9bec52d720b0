"""The manifests: what schema, CEL and webhook refuse and how they say so, defaults, kubectl's views, and the roles."""
import json
from pathlib import Path

from rig.api import ApiError
from rig.cluster import QUEUE_LABEL, is_true, pod_spec, quota, resource_group
from rig.kubectl import kubectl
from rig.scenario import scenario

ACCOUNT = "system:serviceaccount:berth-system:berth"
EXAMPLES = Path(__file__).parents[3] / "manifests/examples"
KINDS = ("resourceflavor", "clusterqueue", "localqueue", "cohort", "workload", "workloadpriorityclass",
         "admissioncheck", "topology")


def refusal(write, *args, **fields):
    try:
        write(*args, **fields)
    except ApiError as error:
        return str(error)
    raise AssertionError(f"accepted: {args} {fields}")


def groups(**amounts):
    return {"resourceGroups": [resource_group(quota(**amounts))]}


def pod_sets(fields=None, **requests):
    return {"podSets": [{"template": {"spec": pod_spec(**requests)}, **(fields or {})}]}


def levels(*labels):
    return {"levels": [{"nodeLabel": label} for label in labels]}


@scenario(peers="skip")
def invalid_objects_are_refused_by_field(c):
    first_quota = "spec.resourceGroups[0].flavors[0].resources[0]"
    wrong_class = {"group": "kueue.x-k8s.io", "kind": "PriorityClass", "name": "a"}
    for kind, spec, field in (
            # By schema.
            ("ClusterQueue", {"queueingStrategy": "Random"}, "spec.queueingStrategy"),
            ("ClusterQueue", groups(cpu="lots"), f"{first_quota}.nominalQuota"),
            ("LocalQueue", {"clusterQueue": "Not A Name"}, "spec.clusterQueue"),
            ("AdmissionCheck", {}, "spec.controllerName"),
            ("Topology", levels("not a label"), "spec.levels[0].nodeLabel"),
            ("Workload", {"podSets": []}, "spec.podSets"),
            # By CEL.
            ("ClusterQueue", groups(cpu={"nominalQuota": 1, "borrowingLimit": 1}), "spec.resourceGroups"),
            ("ClusterQueue", {"preemption": {"borrowWithinCohort": {"policy": "LowerPriority"}}},
             "spec.preemption.borrowWithinCohort.policy"),
            ("ClusterQueue", {"flavorFungibility": {"preference": "BorrowingOverPreemption"}},
             "spec.flavorFungibility.preference"),
            ("Cohort", {"resourceGroups": [{"coveredResources": ["cpu", "memory"], "flavors": [quota(cpu=1)]}]},
             "spec.resourceGroups[0].flavors"),
            ("ResourceFlavor", {"tolerations": [{"value": "a"}]}, "spec.tolerations[0].operator"),
            ("ResourceFlavor", {"topologyName": "racks"}, "spec.nodeLabels"),
            ("Topology", levels("kubernetes.io/hostname", "rack"), "spec.levels"),
            ("Topology", levels("rack", "rack"), "spec.levels"),
            ("Workload", pod_sets({"count": 1, "minCount": 2}), "spec.podSets[0].minCount"),
            ("Workload", {**pod_sets(), "priority": 1, "priorityClassRef": wrong_class}, "spec.priorityClassRef.kind"),
            # By webhook.
            ("ClusterQueue", groups(cpu=-1), f"{first_quota}.nominalQuota"),
            ("Cohort", groups(cpu={"nominalQuota": 1, "lendingLimit": 1}), f"{first_quota}.lendingLimit"),
            ("LocalQueue", {"clusterQueue": "a", "fairSharing": {"weight": -1}}, "spec.fairSharing.weight"),
            ("ResourceFlavor", {"nodeLabels": {"pool": "not a value"}}, "spec.nodeLabels[pool]"),
            ("Workload", pod_sets(cpu=-1), "spec.podSets[0].template.spec.containers[0].resources.requests[cpu]")):
        said = refusal(c.api.create, kind, "bad", spec=spec)
        assert f"{field}: " in said, said

    c.api.create("ClusterQueue", "sound", spec=groups(cpu=1))
    for key in ("berth.dev/min-runtime", "berth.dev/backfill"):
        assert key in refusal(c.api.patch, "ClusterQueue", "sound", {"metadata": {"annotations": {key: "soon"}}})


@scenario(peers="skip")
def a_reservation_freezes_what_it_rests_on(c):
    c.queue("team", cpu=4)
    c.api.create("WorkloadPriorityClass", "low", value=1)
    c.api.create("WorkloadPriorityClass", "high", value=2)
    low = {"group": "kueue.x-k8s.io", "kind": "WorkloadPriorityClass", "name": "low"}
    c.api.create("Workload", "held", spec={
        "queueName": "team", "priority": 1, "priorityClassRef": low, **pod_sets(cpu="0.5")})
    c.eventually(lambda: c.admitted("held"))
    for patch, field in (
            ({"spec": {"queueName": "other"}}, "spec.queueName"),
            ({"spec": {"priorityClassRef": None}}, "spec.priorityClassRef"),
            ({"spec": {"maximumExecutionTimeSeconds": 5}}, "spec.maximumExecutionTimeSeconds"),
            ({"spec": pod_sets(cpu=1)}, "spec.podSets[0].template"),
            ({"status": {"admission": {"clusterQueue": "other"}}}, "status.admission.clusterQueue"),
            ({"status": {"admission": {"clusterQueue": "@"}}}, "status.admission.clusterQueue"),
            ({"status": {"admission": {"podSetAssignments": []}}}, "status.admission.podSetAssignments"),
            ({"status": {"reclaimablePods": [{"name": "main", "count": 2}]}}, "status.reclaimablePods[0].count")):
        said = refusal(c.api.patch, "Workload", "held", patch, sub="status" if "status" in patch else None)
        assert f"{field}: " in said, said
    c.api.patch("Workload", "held", {"spec": {"priority": 2, "priorityClassRef": {"name": "high"}}})
    c.api.patch("Workload", "held", {"spec": pod_sets(cpu="500m")})
    assert [w["metadata"]["name"] for w in c.api.list("Workload", fieldSelector="status.admission.clusterQueue=team")]

    c.flavor("racked", nodeLabels={"pool": "a"}, topologyName="racks")
    c.api.patch("ResourceFlavor", "racked", {"spec": {"nodeLabels": {"pool": "b"}, "tolerations": [{"key": "a"}]}})
    assert "spec.topologyName: " in refusal(c.api.patch, "ResourceFlavor", "racked", {"spec": {"topologyName": None}})


@scenario(peers="skip")
def queues_and_flavors_are_created_with_their_finalizer(c):
    in_use, other = "kueue.x-k8s.io/resource-in-use", "example.com/hold"
    for kind in ("ClusterQueue", "ResourceFlavor"):
        for given, want in (([], [in_use]), ([other], [other, in_use]), ([in_use], [in_use])):
            body = {"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": kind, "spec": {},
                    "metadata": {"name": "trial", "finalizers": given}}
            stored = json.loads(c.api.raw("POST", c.api.path(kind) + "?dryRun=All", body))
            assert stored["metadata"]["finalizers"] == want, stored


@scenario(peers="skip")
def examples_apply_and_kubectl_explains_them(c):
    def columns(kind):
        return c.kubectl("get", kind).splitlines()[0].split()

    c.node("n1", cpu=8)
    for name in ("queues.yaml", "jobs.yaml"):
        applied = kubectl(c, "apply", "-f", EXAMPLES / name)
        assert (applied.returncode, applied.stderr) == (0, ""), applied.stderr
    c.eventually(lambda: c.running("train") == 2)

    spec = c.api.get("ClusterQueue", "research")["spec"]
    assert spec["flavorFungibility"] == {"whenCanBorrow": "MayStopSearch", "whenCanPreempt": "TryNextFlavor"}
    assert spec["preemption"]["borrowWithinCohort"] == {"policy": "Never"}
    spec = c.api.create("Workload", "bare", spec=pod_sets())["spec"]
    assert (spec["active"], spec["podSets"][0]["name"], spec["podSets"][0]["count"]) == (True, "main", 1)

    assert columns("cq") == "NAME COHORT PENDING WORKLOADS STOP POLICY".split()
    assert columns("kwl") == "NAME QUEUE RESERVED IN ADMITTED FINISHED AGE".split()
    row = c.kubectl("get", "kwl", c.workload("train")["metadata"]["name"], "--no-headers")
    assert row.split()[1:4] == ["experiments", "research", "True"]
    for kind in KINDS:
        c.eventually(lambda: "<no description>" not in c.kubectl("explain", kind))
    assert "may borrow" in " ".join(c.kubectl("explain", "cq.spec.resourceGroups.flavors.resources").split())

    queue = c.api.get("ClusterQueue", "research")
    queue["metadata"] = {"name": "concurrent"}
    queue["spec"]["concurrentAdmissionPolicy"] = {"migration": {"mode": "TryPreferredFlavors"}}
    applied = kubectl(c, "apply", "-f", "-", stdin=json.dumps(queue))
    assert applied.returncode == 0 and "Warning: spec.concurrentAdmissionPolicy" in applied.stderr, applied.stderr


@scenario(peers="skip")
def without_the_daemon_objects_can_be_released_but_not_edited(c):
    c.node("n1")
    c.queue("team", cpu=1)
    c.job("queued", "team", cpu=1)
    c.eventually(lambda: c.running("queued") == 1 and is_true(c.api.get("ClusterQueue", "team"), "Active"))
    workload = c.workload("queued")["metadata"]["name"]
    c.system.stop()

    c.job("plain", None, cpu=1)
    c.api.create("LocalQueue", "side", spec={"clusterQueue": "team"})
    assert "webhook" in refusal(c.job, "late", "team", cpu=1)
    assert "webhook" in refusal(c.api.patch, "Job", "plain", {"metadata": {"labels": {QUEUE_LABEL: "team"}}})
    assert "webhook" in refusal(c.api.patch, "Job", "queued", {"metadata": {"labels": {QUEUE_LABEL: None}}})
    assert "webhook" in refusal(c.api.patch, "ClusterQueue", "team", {"spec": groups(cpu=2)})
    for key in (("Workload", workload), ("Job", "queued"), ("ClusterQueue", "team"), ("ResourceFlavor", "default")):
        c.api.patch(*key, {"metadata": {"finalizers": ["example.com/hold"]}})
        c.api.delete(*key)
        c.api.patch(*key, {"metadata": {"finalizers": None}})
        assert not c.api.get(*key), key

    c.system.start()
    c.system.wait_ready()
    c.queue("next", cpu=1)
    c.job("late", "next", cpu=1)
    c.eventually(lambda: c.running("late") == 1)


@scenario(peers="skip")
def an_unreadable_workload_is_reported_and_the_rest_go_on(c):
    """A Workload's template is opaque to its schema, and Berth's own account skips the webhook."""
    def reports():
        return [event["message"] for event in c.api.list("Event", fieldSelector="involvedObject.name=garbled")]

    c.node("n1")
    c.queue("team", cpu=2)
    workload = {"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "Workload", "metadata": {"name": "garbled"},
                "spec": {"queueName": "team", **pod_sets(cpu="lots")}}
    assert "must be a quantity" in kubectl(c, "create", "-f", "-", stdin=json.dumps(workload)).stderr
    c.kubectl("create", f"--as={ACCOUNT}", "-f", "-", stdin=json.dumps(workload))
    c.eventually(lambda: any("cpu: must be a quantity" in report for report in reports()))
    c.restart()
    c.job("sound", "team", cpu=1)
    c.eventually(lambda: c.running("sound") == 1)
    c.api.patch("Workload", "garbled", {"spec": pod_sets(cpu=1)})
    c.eventually(lambda: c.admitted("garbled"))


@scenario(peers="skip")
def roles_give_each_party_what_it_needs_and_no_more(c):
    def can(user, *action):
        return kubectl(c, "auth", "can-i", f"--as={user}", *action).returncode == 0

    c.kubectl("create", "rolebinding", "ada", "--clusterrole=berth-batch-user", "--user=ada")
    c.kubectl("create", "clusterrolebinding", "bob", "--clusterrole=berth-batch-admin", "--user=bob")
    c.eventually(lambda: can("ada", "create", "jobs") and can("ada", "list", "workloads"))
    c.eventually(lambda: can("bob", "patch", "clusterqueues"))
    # An admission policy narrows the right to patch to pausing and resuming.
    assert can("ada", "patch", "workloads") and not can("ada", "patch", "workloads", "--subresource=status")
    for action in (("create", "workloads"), ("delete", "workloads"), ("patch", "localqueues")):
        assert not can("ada", *action), action

    assert can(ACCOUNT, "get", "secret/berth-webhook-cert", "--namespace=berth-system")
    for action in (("list", "secrets", "--namespace=berth-system"), ("get", "secrets"), ("create", "jobs"),
                   ("delete", "nodes"), ("list", "configmaps"), ("patch", "mutatingwebhookconfigurations/other")):
        assert not can(ACCOUNT, *action), action
