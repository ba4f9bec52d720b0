"""What Kueue's users rely on beyond the common path."""
from rig.api import ApiError
from rig.cluster import QUEUE_LABEL, condition, is_true, pod_spec, quota, resource_group
from rig.scenario import scenario

KUEUE = "kueue.x-k8s.io/"


def state(obj, kind):
    return condition(obj, kind).get("status"), condition(obj, kind).get("reason")


def told(c, name, reason, ns="default"):
    return "\n".join(event.get("message", "") for event in c.events(name, reason, ns))


def refusal(write):
    try:
        write()
    except ApiError as error:
        return str(error)
    raise AssertionError("the write was accepted")


def edit_job(c, job, **metadata):
    c.api.patch("Job", job, {"metadata": metadata})


def cluster(c, cpu=4):
    c.node("n1", cpu=32)
    c.queue("team", cpu=cpu)


@scenario(peers="skip")
def prebuilt_workload_is_adopted_if_it_matches(c):
    def prebuild(name):
        pod_set = {"name": "main", "count": 2, "template": {"spec": pod_spec(cpu=1)}}
        c.api.create("Workload", name, spec={"queueName": "team", "podSets": [pod_set]})

    cluster(c)
    c.job("early", "team", pods=2, labels={KUEUE + "prebuilt-workload-name": "fitting"}, cpu=1)
    c.eventually(lambda: "fitting" in told(c, "early", "Pending"))
    prebuild("fitting")
    prebuild("too-small")
    c.job("large", "team", pods=3, annotations={KUEUE + "prebuilt-workload-name": "too-small"}, cpu=1)
    c.eventually(lambda: c.running("early") == 2)
    c.eventually(lambda: state(c.workload("too-small"), "Finished") == ("True", "OutOfSync"))
    assert c.workload("early")["metadata"]["name"] == "fitting"
    assert len(c.api.list("Workload")) == 2 and not c.pods("large")


@scenario(peers="skip", config={"manageJobsWithoutQueueName": True,
                                "managedJobsNamespaceSelector": {"matchLabels": {"managed": "yes"}}})
def unlabelled_jobs_and_their_children_wait_in_managed_namespaces(c):
    ours = {"schedulerName": "berth"}

    def child(name, parent):
        owner = {"apiVersion": "batch/v1", "kind": "Job", "name": "parent", "uid": parent["metadata"]["uid"],
                 "controller": True}
        c.api.raw("POST", c.api.path("Job", ns="lab"), {"metadata": {"name": name, "ownerReferences": [owner]},
                                                        "spec": {"template": {"spec": pod_spec(ours, cpu=1)}}})

    cluster(c)
    c.api.create("Namespace", "lab", labels={"managed": "yes"})
    c.api.create("LocalQueue", "team", "lab", spec={"clusterQueue": "team"})
    c.eventually(lambda: is_true(c.api.get("LocalQueue", "team", "lab"), "Active"))
    c.job("free", None, spec=ours, cpu=8)
    parent = c.job("parent", None, ns="lab", cpu=1)
    child("too-soon", parent)
    c.eventually(lambda: c.running("free") == 1 and c.waiting("parent", "lab"))
    c.eventually(lambda: c.waiting("too-soon", "lab"))

    c.api.patch("Job", "parent", {"metadata": {"labels": {QUEUE_LABEL: "team"}}}, "lab")
    c.eventually(lambda: c.running("parent", "lab") == 1)
    child("in-time", parent)
    c.eventually(lambda: c.running("in-time", "lab") == 1)
    assert c.workload("in-time", "lab")["spec"]["queueName"] == "team"


@scenario(peers="skip")
def local_queue_holds_and_drains_only_its_own_jobs(c):
    def stop_policy(policy):
        c.api.patch("LocalQueue", "team", {"spec": {"stopPolicy": policy}})

    cluster(c)
    c.api.create("LocalQueue", "sibling", spec={"clusterQueue": "team"})
    c.job("started", "team", cpu=1)
    c.eventually(lambda: c.running("started") == 1)
    stop_policy("Hold")
    c.eventually(lambda: state(c.api.get("LocalQueue", "team"), "Active") == ("False", "Stopped"))
    c.job("held", "team", cpu=1)
    c.job("bystander", "sibling", cpu=1)
    c.eventually(lambda: state(c.workload("held"), "QuotaReserved") == ("False", "Inadmissible"))
    c.eventually(lambda: c.running("bystander") == c.running("started") == 1)

    stop_policy("HoldAndDrain")
    c.eventually(lambda: c.waiting("started"))
    assert state(c.workload("started"), "Evicted") == ("True", "LocalQueueStopped") and c.running("bystander") == 1
    stop_policy("None")
    c.eventually(lambda: c.running("started") == c.running("held") == 1)
    assert state(c.workload("started"), "Requeued") == ("True", "LocalQueueRestarted")


@scenario(peers="skip")
def priority_follows_its_class_and_a_missing_class_blocks(c):
    cluster(c, cpu=1)
    c.job("holder", "team", cpu=1)
    c.eventually(lambda: c.running("holder") == 1)
    c.job("older", "team", cpu=1)
    c.job("classy", "team", labels={KUEUE + "priority-class": "gold"}, cpu=1)
    c.eventually(lambda: "WorkloadPriorityClass gold" in told(c, "classy", "Pending"))
    assert not c.workload("classy")
    c.api.create("WorkloadPriorityClass", "gold", value=-5)
    c.eventually(lambda: c.workload("classy")["spec"]["priority"] == -5)
    c.api.patch("WorkloadPriorityClass", "gold", {"value": 5})
    c.eventually(lambda: c.workload("classy")["spec"]["priority"] == 5)
    c.finish("holder")
    c.eventually(lambda: c.running("classy") == 1 and c.waiting("older"))

    c.api.create("WorkloadPriorityClass", "silver", value=3)
    edit_job(c, "classy", labels={KUEUE + "priority-class": "silver"})
    c.eventually(lambda: c.workload("classy")["spec"]["priority"] == 3)
    assert c.running("classy") == 1 and not c.events("classy", "Stopped")


@scenario(peers="skip")
def gated_job_waits_until_its_last_gate_is_removed(c):
    gates = KUEUE + "admission-gated-by"
    cluster(c)
    c.job("gated", "team", annotations={gates: "example.com/a,example.com/b"}, cpu=1)
    c.eventually(lambda: state(c.workload("gated"), "QuotaReserved") == ("False", "AdmissionGated"))
    edit_job(c, "gated", annotations={gates: "example.com/b"})
    c.eventually(lambda: "example.com/a" not in condition(c.workload("gated"), "QuotaReserved")["message"])
    assert gates in refusal(lambda: edit_job(c, "gated", annotations={gates: "example.com/b,example.com/c"}))
    assert c.waiting("gated")
    edit_job(c, "gated", annotations={gates: None})
    c.eventually(lambda: c.running("gated") == 1)


@scenario(peers="skip",
          config={"waitForPodsReady": {"timeout": "10m", "recoveryTimeout": "5s", "blockAdmission": True}})
def unready_job_blocks_admission_until_its_recovery_times_out(c):
    cluster(c)
    c.job("frail", "team", cpu=1)
    c.eventually(lambda: is_true(c.workload("frail"), "PodsReady"))
    unready = {"status": {"conditions": [{"type": "Ready", "status": "False"}]}}
    c.api.patch("Pod", c.pods("frail")[0]["metadata"]["name"], unready, sub="status")
    c.eventually(lambda: state(c.workload("frail"), "PodsReady") == ("False", "WaitForRecovery"))
    c.job("next", "team", cpu=1)
    c.eventually(lambda: c.running("next") == 1)
    assert "PodsReady" in told(c, "next", "Pending") and c.waiting("frail")
    assert c.workload("frail")["status"]["schedulingStats"]["evictions"] == [
        {"reason": "PodsReadyTimeout", "underlyingCause": "WaitForRecovery", "count": 1}]


@scenario(peers="skip", config={"objectRetentionPolicies": {"workloads": {"afterDeactivatedByKueue": "1s"}}})
def job_is_deleted_after_a_deactivation_unless_its_user_asked_for_it(c):
    cluster(c)
    c.job("paused", "team", cpu=1)
    c.eventually(lambda: c.running("paused") == 1)
    c.api.patch("Workload", c.workload("paused")["metadata"]["name"], {"spec": {"active": False}})
    c.eventually(lambda: c.waiting("paused"))
    c.job("overdue", "team", labels={KUEUE + "max-exec-time-seconds": "2"}, cpu=1)
    c.eventually(lambda: not c.api.get("Job", "overdue") and not c.workload("overdue"))
    assert c.waiting("paused")


@scenario(peers="skip")
def cohort_cycle_stops_admission_and_heals(c):
    def totals(cohort):
        status = c.api.get("Cohort", cohort)["status"]
        cpu = status["flavorsUsage"][0]["resources"][0]
        return status["admittedWorkloads"], cpu["total"], cpu["borrowed"]

    c.node("n1", cpu=32)
    c.api.create("Cohort", "company", spec={"parentName": "division", "resourceGroups": [resource_group(quota(cpu=4))]})
    c.api.create("Cohort", "division", spec={"parentName": "company"})
    c.queue("team", {"cohortName": "division"}, cpu=1)
    c.eventually(lambda: state(c.api.get("ClusterQueue", "team"), "Active") == ("False", "CohortCycle"))
    c.eventually(lambda: state(c.api.get("Cohort", "division"), "Active") == ("False", "CohortCycle"))
    c.job("borrower", "team", cpu=3)
    c.eventually(lambda: c.waiting("borrower") and "cycle" in told(c, "borrower", "Pending"))

    c.api.patch("Cohort", "company", {"spec": {"parentName": None}})
    c.eventually(lambda: c.running("borrower") == 1)
    c.eventually(lambda: totals("division") == (1, "3", "2") and totals("company") == (1, "3", "0"))
    assert is_true(c.api.get("Cohort", "division"), "Active")


@scenario(peers="skip")
def unsupported_fields_are_told_on_their_objects(c):
    backfill = "berth.dev/backfill"
    c.node("n1", cpu=32)
    c.queue("team", annotations={backfill: "true"}, cpu=4)
    c.eventually(lambda: backfill in condition(c.api.get("ClusterQueue", "team"), "Unsupported")["message"])
    c.eventually(lambda: backfill in told(c, "team", "Unsupported"))
    c.api.patch("ClusterQueue", "team", {"metadata": {"annotations": {backfill: None}}})
    c.eventually(lambda: not condition(c.api.get("ClusterQueue", "team"), "Unsupported"))


@scenario(peers="skip")
def running_job_queues_afresh_when_resized_moved_or_robbed_of_its_workload(c):
    def requeued(change, pods):
        before = c.workload("job")["metadata"]["uid"]
        change()
        c.eventually(lambda: c.workload("job")["metadata"]["uid"] != before and c.admitted("job"))
        c.eventually(lambda: c.running("job") == pods)
        return c.api.get("Job", "job")["spec"]["template"]["spec"]["nodeSelector"]

    for pool in ("a", "b"):
        c.node(pool, {"pool": pool})
        c.flavor(pool, nodeLabels={"pool": pool})
        c.queue(pool, flavors=[quota(pool, cpu=4)])
    c.job("job", "a", pods=2, job_spec={"completions": 9}, cpu=1)
    c.eventually(lambda: c.running("job") == 2)
    assert requeued(lambda: c.api.patch("Job", "job", {"spec": {"parallelism": 3}}), 3) == {"pool": "a"}
    assert requeued(lambda: c.api.delete("Workload", c.workload("job")["metadata"]["name"]), 3) == {"pool": "a"}
    move = {"metadata": {"labels": {QUEUE_LABEL: "b"}}, "spec": {"suspend": True}}
    assert requeued(lambda: c.api.patch("Job", "job", move), 3) == {"pool": "b"}

    c.api.patch("Job", "job", {"spec": {"suspend": True}})
    c.eventually(lambda: not c.api.get("Job", "job")["spec"]["suspend"] and c.running("job") == 3)


@scenario(peers="skip")
def orphaned_workload_finishes_and_frees_its_quota(c):
    cluster(c, cpu=1)
    c.job("gone", "team", cpu=1)
    c.eventually(lambda: c.running("gone") == 1)
    name = c.workload("gone")["metadata"]["name"]
    c.job("next", "team", cpu=1)
    c.api.delete("Job", "gone", propagationPolicy="Orphan")
    c.eventually(lambda: c.running("next") == 1 and not c.workload(name)["metadata"].get("finalizers"))
    assert state(c.workload(name), "Finished") == ("True", "OwnerNotFound")


@scenario(peers="skip")
def bad_job_labels_and_annotations_are_refused_by_name(c):
    cluster(c)
    for place, key, value in [("labels", "queue-name", "Team_A"), ("labels", "max-exec-time-seconds", "soon"),
                              ("annotations", "job-min-parallelism", "2"), ("annotations", "admission-gated-by", "x"),
                              ("annotations", "job-completions-equal-parallelism", "true")]:
        assert key in refusal(lambda: c.job("bad", "team", pods=2, cpu=1, **{place: {KUEUE + key: value}}))
    c.job("good", "team", cpu=1)
    c.eventually(lambda: c.running("good") == 1)
    for key, value in [("queue-name", None), ("max-exec-time-seconds", "60"), ("priority-class", "gold")]:
        assert key in refusal(lambda: edit_job(c, "good", labels={KUEUE + key: value}))
