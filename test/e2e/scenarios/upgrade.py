"""From the last release to this tree in a rolling update, by the commands of the changelog."""
import hashlib
import json

import yaml

from rig.cluster import pod_spec, quota, resource_group
from rig.gated import queued_pod, service, states
from rig.handover import (ALWAYS, CONFIG, OPERATED, at_rest, is_evicted_and_readmitted, is_replaced, join_line,
                          leader_worker_set, recounts, run_every_kind, serve_line, set_up_queues, stays, usage)
from rig.kubectl import kubectl
from rig.kubelet import STOP_SECONDS
from rig.manual import Administrator
from rig.operators import define, pool, running
from rig.scenario import scenario
from rig.systems import merged
from rig.versions import failure_of, storage_version

ELECTED = merged(CONFIG, {"leaderElection": {"leaderElect": True}})
STEPS = "Upgrade in this order"
# Without the two scripts.
JUST_APPLY = slice(2, None)


def administrator_of(c, berth):
    berth.set_up(c.plane, ELECTED)
    return Administrator(c, berth, {"berth": berth})


def upgrade(c, administrator, steps=slice(None)):
    def leader():
        return c.api.get("Lease", "berth", "berth-system")["spec"].get("holderIdentity")

    old = leader()
    administrator.follow(STEPS, steps)
    c.eventually(lambda: leader() not in (old, None, "") and "taking over" in c.system.processes[0].log.read_text())


# Preemptions that are under way. Each has a node of its own, and a victim of two pods of which one is slow to stop.

SLOW = {STOP_SECONDS: "3600"}


def submit_job(c, name, queue, priority, notes=None):
    c.job(name, queue, pods=2, priority=priority, pod_annotations=notes, cpu=4)


def submit_group(c, name, queue, priority, notes=None):
    for i in range(2):
        c.pod(f"{name}-{i}", priority=priority, cpu=4,
              labels={"kueue.x-k8s.io/queue-name": queue, "kueue.x-k8s.io/pod-group-name": name},
              annotations={"kueue.x-k8s.io/pod-group-total-count": "2", **(notes or {})})


CONTESTS = {"jobs": submit_job, "groups": submit_group}


def stopping_pods(c, prefix):
    return [pod for pod in c.api.list("Pod") if pod["metadata"]["name"].startswith(prefix)
            and pod["metadata"].get("deletionTimestamp") and pod["status"]["phase"] == "Running"]


def let_stop(c, pod):
    c.kubelet.end(pod, "Failed")
    c.api.delete("Pod", pod["metadata"]["name"], gracePeriodSeconds=0)


def preempt_by_half(c, contest):
    submit = CONTESTS[contest]
    pool(c, contest, 1, cpu=8)
    c.queue(contest, {"preemption": {"withinClusterQueue": "LowerPriority"}}, flavors=[quota(contest, cpu=8)])
    submit(c, f"{contest}-victim", contest, 1, SLOW)
    c.eventually(lambda: len(running(c, f"{contest}-victim")) == 2)
    submit(c, f"{contest}-preemptor", contest, 100)
    c.eventually(lambda: len(stopping_pods(c, contest)) == 2)
    let_stop(c, stopping_pods(c, contest)[0])
    # It would fit in the half that is free, which is the preemptor's.
    queued_pod(c, f"{contest}-latecomer", contest, cpu=4)
    c.eventually(lambda: c.workload(f"{contest}-latecomer"))


def preemption_completes(c, contest):
    assert not running(c, f"{contest}-preemptor")
    last, = stopping_pods(c, contest)
    let_stop(c, last)
    c.settles(lambda: len(running(c, f"{contest}-preemptor")) == 2 and states(c, f"{contest}-latecomer") == ["gated"])


def evictions(c):
    return {each["metadata"]["name"]: sum(entry["count"] for entry in stats["evictions"])
            for each in c.api.list("Workload") if (stats := each.get("status", {}).get("schedulingStats"))}


@scenario(peers="skip", starts_on="release", config=ELECTED)
def running_waiting_and_half_preempted_work_is_not_disturbed(c, berth):
    define(c, "LeaderWorkerSet", *OPERATED)
    set_up_queues(c)
    run_every_kind(c, "old")
    join_line(c, "line-0-job", "line-5-db", "line-4-group", "line-3-llm", "line-2-web", "line-1-job", "line-9-urgent")
    for contest in CONTESTS:
        preempt_by_half(c, contest)
    before, bindings, evicted = at_rest(c), len(c.kubelet.bindings), evictions(c)
    assert list(evicted.values()) == [1, 1]

    upgrade(c, administrator_of(c, berth), JUST_APPLY)
    stays(c, before)
    assert len(c.kubelet.bindings) == bindings
    recounts(c, "team")
    for contest in CONTESTS:
        preemption_completes(c, contest)
    assert evictions(c).items() <= evicted.items()

    join_line(c, "line-6-job")
    serve_line(c, "line-9-urgent", "line-5-db", "line-4-group", "line-3-llm", "line-2-web", "line-1-job", "line-6-job")
    for prefix in ("old-db", "old-web", "old-llm", "old-ranked"):
        is_replaced(c, prefix)
    is_evicted_and_readmitted(c, "old-job", 2)


# Objects that were written as v1beta1.

def v1beta1(kind, name, **fields):
    return {"apiVersion": "kueue.x-k8s.io/v1beta1", "kind": kind, "metadata": {"name": name}, **fields}


def workload(name, **spec):
    return v1beta1("Workload", name, spec={"podSets": [{"count": 3, "template": {"spec": pod_spec(cpu=1)}}], **spec})


GROUPS = [resource_group(quota("any", cpu=2))]
HIGH = {"priority": 100, "priorityClassName": "high", "priorityClassSource": "kueue.x-k8s.io/workloadpriorityclass"}
OBJECTS = [
    v1beta1("Topology", "hall", spec={"levels": [{"nodeLabel": "kubernetes.io/hostname"}]}),
    v1beta1("ResourceFlavor", "any"),
    v1beta1("WorkloadPriorityClass", "high", value=100),
    v1beta1("AdmissionCheck", "budget", spec={"controllerName": "example.com/budget", "retryDelayMinutes": 5}),
    v1beta1("Cohort", "lab", spec={"resourceGroups": GROUPS}),
    v1beta1("ClusterQueue", "team", spec={"namespaceSelector": {}, "resourceGroups": GROUPS, "cohort": "lab",
                                          "flavorFungibility": {"whenCanPreempt": "Preempt"}}),
    v1beta1("ClusterQueue", "checked", spec={"resourceGroups": GROUPS, "admissionChecks": ["budget"]}),
    v1beta1("LocalQueue", "team", spec={"clusterQueue": "team"}),
    workload("ended"),
    workload("first", queueName="team", **HIGH),
    workload("second", queueName="team"),
]


def apply(c, objects):
    c.kubectl("apply", "--server-side", "-f", "-", stdin=yaml.safe_dump_all(objects))


def write_v1beta1(c):
    c.node("n1")
    apply(c, OBJECTS[:-1])
    c.eventually(lambda: c.admitted("first"))
    apply(c, OBJECTS[-1:])
    hosts = {"levels": ["kubernetes.io/hostname"], "domains": [{"values": ["n1"], "count": 3}]}
    c.api.raw("PATCH", "/apis/kueue.x-k8s.io/v1beta1/namespaces/default/workloads/ended/status", {"status": {
        "accumulatedPastExexcutionTimeSeconds": 42,
        "conditions": [{"type": "Finished", "status": "True", "reason": "Succeeded", "message": "",
                        "lastTransitionTime": "2025-01-01T00:00:00Z"}],
        "admission": {"clusterQueue": "team", "podSetAssignments": [
            {"name": "main", "count": 3, "topologyAssignment": hosts}]}}}, "application/merge-patch+json")
    c.settles(lambda: c.api.get("ClusterQueue", "team")["status"]["pendingWorkloads"] == 1)


def contents(c):
    """The objects in v1beta2, without the conditions, whose wording may change."""
    found = [c.api.get(each["kind"], each["metadata"]["name"]) for each in OBJECTS]
    for each in found:
        each["metadata"] = {key: each["metadata"][key] for key in ("name", "uid", "generation")}
        each.get("status", {}).pop("conditions", None)
    return found


def objects_open_whole_and_take_writes(c, before):
    assert contents(c) == before
    assert "kueue.x-k8s.io/v1beta1" not in kubectl(c, "api-versions").stdout
    c.eventually(lambda: "v1beta1" not in json.dumps(
        [c.api.list(kind) for kind in {each["kind"] for each in OBJECTS}]))

    # Without --force-conflicts, so whoever applied a field must still own it.
    wanted = [{**each, "metadata": {"name": each["metadata"]["name"], "labels": {"edited": "yes"}}} for each in before]
    for each in wanted:
        each.pop("status", None)
    wanted[2]["description"] = "edited"
    wanted[5]["spec"] = {**wanted[5]["spec"], "resourceGroups": [resource_group(quota("any", cpu=4))]}
    apply(c, wanted)
    c.eventually(lambda: c.admitted("second") and c.admitted("first"))

    c.system.stop()
    assert [each["spec"] for each in contents(c) if "spec" in each][-3:] == [each["spec"] for each in before[-3:]]
    c.restart()


@scenario(peers="skip", starts_on="release", config=ELECTED)
def objects_written_as_v1beta1_need_no_step(c, berth):
    write_v1beta1(c)
    before = contents(c)
    upgrade(c, administrator_of(c, berth), JUST_APPLY)
    objects_open_whole_and_take_writes(c, before)


@scenario(peers="skip", starts_on="release", config=ELECTED)
def objects_stored_as_v1beta1_stop_the_upgrade_until_they_are_converted(c, berth):
    release, administrator = c.system, administrator_of(c, berth)
    with storage_version(c, "v1beta1"):
        write_v1beta1(c)
    before = contents(c)

    assert "storedVersions" in failure_of(administrator.follow, STEPS, JUST_APPLY)
    assert "store-as-v1beta2.sh" in failure_of(administrator.follow, STEPS, slice(3, None))
    c.system = release
    c.job("meanwhile", "team", cpu=0)
    c.eventually(lambda: c.running("meanwhile") == 1)
    c.api.delete("Job", "meanwhile")
    c.eventually(lambda: contents(c) == before)

    # Without a converter, the step must not say that nothing is left.
    release.stop()
    assert "run this again" in failure_of(administrator.follow, "Stored versions")
    c.restart()
    administrator.follow("Stored versions")
    assert "v1beta1" not in json.dumps(c.api.list("ClusterQueue") + c.api.list("Workload"))
    upgrade(c, administrator)
    objects_open_whole_and_take_writes(c, before)


# Workloads that Kueue v0.16 made.

def run_sets_of_an_old_kueue(c, era):
    """A StatefulSet whose Workload has no UID in its hash, and a LeaderWorkerSet whose Workload does not name it."""
    marks = {"kueue.x-k8s.io/job-owner-gvk": "apps/v1, Kind=StatefulSet", "kueue.x-k8s.io/job-owner-name": f"{era}-db"}
    name = f"statefulset-{era}-db-" + hashlib.sha1(f"StatefulSet\napps\n{era}-db\n".encode()).hexdigest()[:5]
    service(c, "StatefulSet", f"{era}-db", "team", 0, cpu=1)
    c.api.create("Workload", name, annotations={"kueue.x-k8s.io/is-group-workload": "true", **marks}, spec={
        "queueName": "team", "podSets": [{"name": "main", "count": 2, "template": {"spec": pod_spec(ALWAYS, cpu=1)}}]})
    c.api.patch("StatefulSet", f"{era}-db", {"spec": {"replicas": 2}})
    leader_worker_set(c, f"{era}-llm", "team", 1)
    c.eventually(lambda: len(running(c, era)) == 4 and c.admitted(name), 60)
    group = c.workload(f"{era}-llm")["metadata"]["name"]
    c.api.patch("Workload", group, {"metadata": {"annotations": dict.fromkeys(marks)}})
    pods = [pod for pod in c.api.list("Pod") if pod["metadata"]["name"].startswith(era)]
    return {each["metadata"]["uid"] for each in (c.api.get("Workload", name), c.api.get("Workload", group), *pods)}


def uids(c, kind):
    return {each["metadata"]["uid"] for each in c.api.list(kind)}


@scenario(peers="skip", starts_on="release", config=ELECTED)
def sets_of_an_old_kueue_are_queued_again_before_the_upgrade_or_after(c, berth):
    def requeue(old, sets):
        administrator.follow("Workloads of an old Kueue")
        c.eventually(lambda: not old & (uids(c, "Workload") | uids(c, "Pod")), 60)
        c.settles(lambda: len(uids(c, "Workload")) == sets and len(running(c, "")) == 2 * sets
                  and usage(c.api.get("ClusterQueue", "team"))[0] == [0, sets, sets], 60)
        return uids(c, "Workload")

    administrator = administrator_of(c, berth)
    define(c, "LeaderWorkerSet")
    set_up_queues(c)
    requeued = requeue(run_sets_of_an_old_kueue(c, "early"), 2)
    old = run_sets_of_an_old_kueue(c, "late")
    upgrade(c, administrator, JUST_APPLY)
    assert requeued < requeue(old, 4)
