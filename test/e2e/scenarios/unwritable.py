"""Writes that the API server refuses for good. None of them keeps quota, and the job's user is told."""
from rig.api import ApiError
from rig.cluster import condition, is_true, pod_spec
from rig.gated import queued_pod, states
from rig.operators import outcome
from rig.scenario import scenario

ETCD_LIMIT = 1536 * 1024
POLICIES = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolic"
PREEMPTS = {"preemption": {"withinClusterQueue": "LowerPriority"}}


def refuse(c, resources, test):
    """Denies Berth each update or deletion of these resources for which the CEL expression holds."""
    rules = [{"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["UPDATE", "DELETE"], "resources": resources},
             {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]}]
    denied = ("request.name == 'canary' || (request.operation != 'CREATE' && "
              f"request.userInfo.username.endsWith(':berth') && ({test}))")
    c.api.raw("POST", POLICIES + "ies", {"metadata": {"name": "house-rule"}, "spec": {
        "matchConstraints": {"resourceRules": rules},
        "validations": [{"expression": f"!({denied})", "message": "no"}]}})
    c.api.raw("POST", POLICIES + "ybindings", {"metadata": {"name": "house-rule"},
                                               "spec": {"policyName": "house-rule", "validationActions": ["Deny"]}})

    def is_in_force():
        try:
            c.api.raw("POST", c.api.path("ConfigMap") + "?dryRun=All", {"metadata": {"name": "canary"}})
        except ApiError as error:
            return "house-rule" in str(error)
        return False

    c.eventually(is_in_force)


def relent(c):
    c.api.raw("DELETE", POLICIES + "ybindings/house-rule")


def is_told(c, name, words):
    return any(event["type"] == "Warning" and words in event["message"] for event in c.events(name))


@scenario(peers="skip")
def job_too_large_to_admit_holds_nothing_and_is_told(c):
    c.node("n1")
    c.queue("team", cpu=4)
    container = {**pod_spec(cpu=4)["containers"][0], "args": ["x" * (ETCD_LIMIT - 2000)]}
    c.job("vast", "team", spec={"containers": [container]})
    c.eventually(lambda: is_told(c, "vast", "too large"))
    c.job("next", "team", cpu=4)
    c.eventually(lambda: c.running("next") == 1)
    c.api.delete("Job", "vast")
    c.eventually(lambda: not c.workload("vast"))


@scenario(peers="skip")
def workloads_that_take_no_write_at_all_keep_no_quota(c):
    c.node("n1", cpu=5)
    c.queue("team", PREEMPTS, cpu=5)
    frozen = ("ends", "goes", "paused", "low")
    for name in frozen:
        c.job(f"frozen-{name}", "team", priority=0 if name == "low" else 10, cpu=1)
    queued_pod(c, "frozen-pod", "team", cpu=1)
    c.eventually(lambda: all(is_true(c.workload(f"frozen-{name}"), "PodsReady") for name in (*frozen, "pod")))
    refuse(c, ["workloads", "workloads/status"], "request.name.contains('frozen')")

    c.finish("frozen-ends")
    c.api.delete("Job", "frozen-goes")
    c.api.patch("Workload", c.workload("frozen-paused")["metadata"]["name"], {"spec": {"active": False}})
    c.job("next", "team", priority=5, cpu=5)
    c.eventually(lambda: c.running("next") == 1, 60)
    assert not c.pods("frozen-low") and not c.pods("frozen-paused") and states(c, "frozen-pod") != ["running"]
    c.eventually(lambda: all(is_told(c, f"frozen-{name}", "house-rule") for name in ("ends", "paused", "low")))

    relent(c)
    c.eventually(lambda: outcome(c, "frozen-ends") == "Succeeded" and not c.workload("frozen-goes")
                 and c.waiting("frozen-low") and c.waiting("frozen-paused"), 60)
    c.finish("next")
    c.settles(lambda: c.running("frozen-low") == 1 and c.waiting("frozen-paused"))


@scenario(peers="skip")
def job_whose_eviction_cannot_be_stored_queues_afresh(c):
    c.node("n1")
    c.queue("team", PREEMPTS, cpu=1)
    c.job("low", "team", cpu=1)
    c.eventually(lambda: c.running("low") == 1)
    first = c.workload("low")["metadata"]["uid"]
    refuse(c, ["workloads/status"], "object.status.conditions.exists(c, c.type == 'Evicted')")
    c.job("urgent", "team", priority=10, cpu=1)
    c.eventually(lambda: c.running("urgent") == 1 and c.waiting("low"), 45)
    assert c.workload("low")["metadata"]["uid"] != first


@scenario(peers="skip")
def workload_whose_admission_is_refused_evicts_only_once(c):
    c.node("n1")
    c.queue("team", PREEMPTS, cpu=1)
    c.job("low", "team", cpu=1)
    c.eventually(lambda: c.running("low") == 1)
    refuse(c, ["workloads/status"], "request.name.contains('urgent') && has(object.status.admission)")
    c.job("urgent", "team", priority=10, cpu=1)
    c.eventually(lambda: is_told(c, "urgent", "house-rule") and c.running("low") == 1)
    c.consistently(lambda: c.running("low") == 1, 15)
    relent(c)
    c.eventually(lambda: c.running("urgent") == 1)


@scenario(peers="skip")
def jobs_and_pods_that_may_not_be_started_are_put_on_hold(c):
    c.node("n1", cpu=2)
    c.queue("team", cpu=2)
    refuse(c, ["jobs", "pods"], "request.name.startsWith('stuck')")
    c.job("stuck-job", "team", cpu=1)
    queued_pod(c, "stuck-pod", "team", cpu=1)
    c.eventually(lambda: c.admitted("stuck-job") and c.admitted("stuck-pod"))
    c.job("next", "team", cpu=2)
    c.eventually(lambda: c.running("next") == 1, 45)
    for name in ("stuck-job", "stuck-pod"):
        held = condition(c.workload(name), "QuotaReserved")
        assert held["reason"] == "OnHold" and "house-rule" in held["message"] and is_told(c, name, "house-rule")

    relent(c)
    c.finish("next")
    c.eventually(lambda: c.running("stuck-job") == 1 and states(c, "stuck-pod") == ["running"], 45)
