"""From a real Kueue to Berth and back, by the commands of docs/migrating.md."""
import yaml

from rig.api import KINDS
from rig.gated import service
from rig.handover import (CONFIG, OPERATED, at_rest, is_evicted_and_readmitted, is_replaced, join_line, lone_pod,
                          recounts, run_every_kind, serve_line, set_up_queues, stays)
from rig.manual import Administrator
from rig.operators import define, running
from rig.process import free_port
from rig.scenario import scenario
from rig.systems import merged, start_kube_scheduler
from rig.versions import failure_of, storage_version

ELECTED = {"leaderElection": {"leaderElect": True, "resourceName": "c1f6bfd2.kueue.x-k8s.io",
                              "resourceNamespace": "kueue-system"}}
KINDS["APIService"] = ("apiregistration.k8s.io/v1", "apiservices", False)
KINDS["MultiKueueCluster"] = ("kueue.x-k8s.io/v1beta2", "multikueueclusters", False)


def prepare(c, berth, *kinds):
    """Kueue as it is shipped, with an election and a visibility API, beside a scheduler for the default name alone."""
    kueue = c.system
    if kinds:
        define(c, *kinds)
    kueue.stop()
    kueue.scheduler_names = []
    start_kube_scheduler(c.plane, ["default-scheduler"])
    kueue.configure(merged(CONFIG, ELECTED))
    c.restart()
    c.api.create("MultiKueueCluster", "east", spec={"clusterSource": {"kubeConfig": {"location": "east"}}})
    berth.set_up(c.plane, CONFIG, kueue.webhook_port)
    administrator = Administrator(c, berth, {"kueue-controller-manager": kueue, "berth": berth})
    (administrator.folder / "kueue.yaml").write_text(yaml.dump_all(kueue.rendered, Dumper=yaml.CSafeDumper))
    return administrator


def add_dead_visibility_api(c):
    c.api.create("APIService", "v1beta2.visibility.kueue.x-k8s.io", labels={"app.kubernetes.io/name": "kueue"}, spec={
        "group": "visibility.kueue.x-k8s.io", "version": "v1beta2", "groupPriorityMinimum": 100, "versionPriority": 100,
        "insecureSkipTLSVerify": True,
        "service": {"namespace": "kueue-system", "name": "kueue-visibility-server", "port": free_port()}})


def scheduler_names(c, era):
    return {pod["spec"]["schedulerName"] for pod in c.api.list("Pod") if pod["metadata"]["name"].startswith(era)}


def leaves_nothing_dead(c):
    c.api.create("Namespace", "passing")
    c.api.delete("Namespace", "passing")
    c.eventually(lambda: not c.api.get("Namespace", "passing"), 60)
    assert c.api.get("MultiKueueCluster", "east")["spec"]["clusterSource"]
    assert "v1beta1" not in c.kubectl("get", "crd", "multikueueclusters.kueue.x-k8s.io", "workloads.kueue.x-k8s.io",
                                      "-o=jsonpath={.items[*].spec.versions[*].name}")


@scenario(peers="skip", starts_on="kueue")
def every_kind_runs_on_and_waits_in_its_order_there_and_back(c, berth):
    administrator = prepare(c, berth, "LeaderWorkerSet", *OPERATED)
    set_up_queues(c)
    run_every_kind(c, "kueue")
    join_line(c, "line-0-job", "line-5-db", "line-4-group", "line-3-llm", "line-2-web", "line-1-job", "line-9-urgent")
    before = at_rest(c)
    ranked = c.workload("kueue-ranked")["status"]["admission"], c.nodes_of("kueue-ranked")

    administrator.follow("Before you start")
    add_dead_visibility_api(c)
    administrator.follow("Moving to Berth")
    stays(c, before)
    recounts(c, "team")
    leaves_nothing_dead(c)
    for prefix in ("kueue-db", "kueue-web", "kueue-llm", "kueue-ranked"):
        is_replaced(c, prefix)
    assert (c.workload("kueue-ranked")["status"]["admission"], c.nodes_of("kueue-ranked")) == ranked
    for owner, pods in {"kueue-job": 2, "kueue-db": 2}.items():
        is_evicted_and_readmitted(c, owner, pods)
    c.api.patch("Deployment", "kueue-web", {"spec": {"replicas": 3}})
    c.eventually(lambda: len(running(c, "kueue-web")) == 3)
    assert scheduler_names(c, "kueue") == {"default-scheduler"}
    is_replaced(c, "kueue-group", "kueue-group-2")
    serve_line(c, "line-9-urgent", "line-5-db", "line-4-group", "line-3-llm", "line-2-web")

    run_every_kind(c, "berth")
    assert scheduler_names(c, "berth") == {"berth"}
    join_line(c, "line-8-llm", "line-7-db", "line-6-group", "line-6-job")
    before = at_rest(c)

    administrator.follow("Going back to Kueue")
    stays(c, before)
    recounts(c, "team")
    assert not c.api.get("Namespace", "berth-system")
    for owner, pods in {"berth-job": 2, "berth-db": 2, "berth-llm": 2, "berth-ranked": 2, "kueue-db": 2}.items():
        is_evicted_and_readmitted(c, owner, pods)
    is_replaced(c, "berth-web")
    serve_line(c, "line-1-job", "line-8-llm", "line-7-db", "line-6-group", "line-6-job")


@scenario(peers="skip", starts_on="kueue")
def berth_waits_for_kueue_to_stop_and_works_on_its_crds(c, berth):
    def cohort_writes():
        lines = c.api.raw("GET", "/metrics").splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith("apiserver_request_total")
                   and 'resource="cohorts"' in line and 'verb="PATCH"' in line)

    administrator = prepare(c, berth)
    set_up_queues(c)
    c.job("first", "team", cpu=60)
    c.job("second", "team", cpu=60)
    c.eventually(lambda: c.running("first") + c.running("second") == 1)

    c.plane.install([each for each in berth.manifests() if each["kind"] == "Namespace" or "Role" in each["kind"]
                     or each["kind"] == "ServiceAccount"])
    berth.set_up(c.plane, CONFIG)
    berth.start()
    c.pod("unqueued", cpu=1)
    c.eventually(lambda: c.api.list("Event", "berth-system", fieldSelector="reason=KueueRunning"), 60)
    c.consistently(lambda: not c.node_of("unqueued"))
    berth.stop()
    berth.set_up(c.plane, CONFIG, c.system.webhook_port)

    administrator.follow("Moving to Berth", slice(4))
    administrator.follow("Keeping Kueue's CRDs")
    c.eventually(lambda: c.node_of("unqueued"), 60)
    assert "controller-gen" in c.kubectl("get", "crd", "workloads.kueue.x-k8s.io", "-o=jsonpath={.metadata}")
    c.job("claimed", "team", pods=2, cpu=1)
    lone_pod(c, "lone", "team")
    service(c, "StatefulSet", "db", "team", 2, cpu=1)
    c.eventually(lambda: c.running("claimed") == 2 and running(c, "lone") and len(running(c, "db")) == 2)
    is_evicted_and_readmitted(c, "claimed", 2)
    ahead, behind = ("first", "second") if c.running("first") else ("second", "first")
    c.finish(ahead)
    c.eventually(lambda: c.running(behind) == 1)
    leaves_nothing_dead(c)
    assert cohort_writes() <= 3


@scenario(peers="skip", starts_on="kueue")
def objects_stored_as_v1beta1_stop_the_move_until_kueue_has_converted_them(c, berth):
    kueue = c.system
    administrator = prepare(c, berth, "LeaderWorkerSet", *OPERATED)
    with storage_version(c, "v1beta1"):
        set_up_queues(c)
        c.job("first", "team", cpu=1)
        c.eventually(lambda: c.running("first") == 1)
        before = at_rest(c)
        assert "Upgrade to Kueue v0.19 first" in failure_of(administrator.follow, "Stored versions")

    assert "storedVersions" in failure_of(administrator.follow, "Moving to Berth")
    assert "store-as-v1beta2.sh" in failure_of(administrator.follow, "Moving to Berth", slice(-1, None))
    c.system = kueue
    kueue.start()
    kueue.wait_ready()
    administrator.follow("Stored versions")
    administrator.follow("Moving to Berth")
    stays(c, before)
    assert c.api.get("ClusterQueue", "team")["spec"]["cohortName"] == "lab"
    is_evicted_and_readmitted(c, "first", 1)
