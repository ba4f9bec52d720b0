"""The metrics page: what it holds, and that faults and failovers leave it right."""
import contextlib
import json
import re
import signal
import time
from pathlib import Path

import yaml

from rig.api import ApiError
from rig.cluster import is_true, pod_spec
from rig.devices import GPUS, device_class, gpus, publish
from rig.elastic import elastic_job, resize
from rig.faults import Site, behind_proxy, insist, two_replicas
from rig.gated import queued_pod, states
from rig.metrics import Page, family, total
from rig.process import free_port, wait_until
from rig.scenario import scenario

ROOT = Path(__file__).resolve().parents[3]
METRIC = r"\b(?:kueue|berth|process)_\w+"
TYPES = {"C": "counter", "G": "gauge", "H": "histogram"}
EVERYTHING = {"metrics": {"enableClusterQueueResources": True},
              "fairSharing": {"preemptionStrategies": ["LessThanInitialShare"]},
              "admissionFairSharing": {"usageHalfLifeTime": "1h"}}


def documented():
    """{name: (type, labels)} from the tables of docs/metrics.md."""
    found = {}
    for section in (ROOT / "docs/metrics.md").read_text().split("## What Berth lacks")[0].split("\n### ")[1:]:
        implied = {"cluster_queue"} if "`cluster_queue` besides" in section else set()
        for names, kind, labels in re.findall(r"^\|(.*?)\| ([CGH]) \|(.*?)\|", section, re.M):
            for name, own in zip(re.findall(METRIC, names), (implied, {"name", "namespace"})):
                role = set() if name.startswith("process_") else {"replica_role"}
                found[name] = (TYPES[kind], own | role | set(re.findall(r"`(\w+)`", labels)))
    return found


def shipped_queries():
    folder = ROOT / "manifests/monitoring"
    dashboard = json.loads((folder / "dashboard.json").read_text())
    rules = yaml.safe_load((folder / "alerts.yaml").read_text())["groups"][0]["rules"]
    targets = [target for panel in dashboard["panels"] for target in panel.get("targets", [])]
    return [each["expr"] for each in rules + targets] + [each["query"] for each in dashboard["templating"]["list"]]


def check_query(query, page):
    """Its metrics are served, with the labels that it selects and groups by."""
    served = {"job", "instance"}
    for name, selector in re.findall(rf"({METRIC})(?:\{{(.*?)\}})?", query):
        assert page.total(name) is not None, f"{name} is not served: {query}"
        assert set(re.findall(r"(\w+)[=!][=~]?\"", selector)) <= page.labels(name), query
        served |= page.labels(family(name))
    for labels in re.findall(r"\b(?:by|on) \((.*?)\)", query):
        assert set(labels.split(", ")) <= served, query


def run_a_job_that_is_checked_and_has_no_pods(c):
    """Its Workload has no Job, so the room for its two pods stays held."""
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    c.api.create("AdmissionCheck", "approval", spec={"controllerName": "example.com/approver"})
    ready = {"type": "Active", "status": "True", "reason": "Active", "message": "", "lastTransitionTime": now}
    c.api.patch("AdmissionCheck", "approval", {"status": {"conditions": [ready]}}, sub="status")
    c.queue("checked", {"cohortName": "lab", "admissionChecksStrategy": {"admissionChecks": [{"name": "approval"}]}},
            cpu={"nominalQuota": "1", "lendingLimit": "0"})
    template = {"spec": pod_spec({"schedulerName": "berth"}, cpu="250m")}
    c.api.create("Workload", "bare", spec={"queueName": "checked",
                                           "podSets": [{"name": "main", "count": 2, "template": template}]})
    c.eventually(lambda: is_true(c.workload("bare"), "QuotaReserved"))
    checks = [{**c.workload("bare")["status"]["admissionChecks"][0], "state": "Ready"}]
    c.api.patch("Workload", "bare", {"status": {"admissionChecks": checks}}, sub="status")
    c.eventually(lambda: c.admitted("bare"))


@scenario(peers="skip", config=EVERYTHING)
def all_that_is_documented_or_queried_is_served_and_goes_with_its_queue(c):
    c.node("n1")
    publish(c, "n1", gpus("new", "new"))
    device_class(c)
    c.queue("team", {"cohortName": "lab", "preemption": {"withinClusterQueue": "LowerPriority"}}, cpu=2)
    run_a_job_that_is_checked_and_has_no_pods(c)
    c.job("low", "team", cpu=2)
    c.eventually(lambda: is_true(c.workload("low"), "PodsReady"))
    c.job("high", "team", priority=10, cpu=2)
    c.eventually(lambda: c.running("high") == 1)
    queued_pod(c, "gated", "team", cpu=0)
    c.pod("vast", cpu=64)
    c.finish("high")
    c.eventually(lambda: c.running("low") == 1 and states(c, "gated") == ["running"])
    c.job("waiter", "team", cpu="1500m")
    c.api.create("Reservation", "far-off", spec={"start": "2100-01-01T00:00:00Z", "duration": "1h"})
    with contextlib.suppress(ApiError):
        c.job("misnamed", "Not_A_Queue")

    team = {"cluster_queue": "team", "replica_role": "standalone"}
    expected = [
        ("kueue_admitted_workloads_total", {**team, "priority_class": ""}, 3),
        ("kueue_admitted_workloads_total", {**team, "priority_class": "priority-10"}, 1),
        ("kueue_evicted_workloads_total", {**team, "reason": "Preempted"}, 1),
        ("kueue_preempted_workloads_total", {"preempting_cluster_queue": "team", "reason": "InClusterQueue"}, 1),
        ("kueue_local_queue_finished_workloads_total", {"name": "team", "namespace": "default"}, 1),
        ("kueue_pending_workloads", {**team, "status": "inadmissible"}, 1),
        ("kueue_cluster_queue_resource_pending", {**team, "resource": "cpu"}, 1.5),
        ("kueue_cohort_subtree_resource_reservations", {"cohort": "lab", "resource": "cpu"}, 2.5),
        ("kueue_cohort_subtree_admitted_workloads_total", {"cohort": "lab"}, 5),
        ("kueue_workload_creation_latency_seconds_count", {"job_kind": "Job"}, 3),
        ("kueue_workload_creation_latency_seconds_count", {"job_kind": "Pod"}, 1),
        ("kueue_pod_scheduling_gate_removal_seconds_count", {**team, "is_group": "false"}, 1),
        ("berth_held_room_resources", {"cluster_queue": "checked", "resource": "cpu"}, 0.5),
        ("berth_reservation_nodes", {"reservation": "far-off", "state": "Scheduled"}, 1),
        ("berth_devices", {"device_class": GPUS, "state": "free"}, 2),
        ("berth_pending_pods", {"reason": "Unschedulable"}, 1),
        ("berth_bindings_total", {"result": "bound"}, 4),
        ("berth_api_requests_total", {"method": "POST", "resource": "pods/binding", "code": "201"}, 4),
        ("berth_webhook_reviews_total", {"webhook": "/validate-job", "result": "denied"}, 1),
        ("berth_leader", {}, 1)]
    for metric, labels, value in expected:
        wait_until(lambda: total(c, metric, **labels) == value, f"{metric}{labels} is {value}", 30)

    elastic_job(c, "growing", 1, cpu=0)
    c.eventually(lambda: c.running("growing") == 1)
    resize(c, "growing", 2)
    c.eventually(lambda: total(c, "kueue_replaced_workload_slices_total", **team) == 1)

    page = Page(c.system.metrics_port)
    served, told = {name: (kind, page.labels(name) - {"le"}) for name, kind in page.types.items()}, documented()
    assert served == told, [name for name in {*served, *told} if served.get(name) != told.get(name)]
    for query in shipped_queries():
        check_query(query, page)
    assert page.total("berth_certificate_expiry_timestamp_seconds") > time.time()

    for workload in c.api.list("Workload"):
        c.api.patch("Workload", workload["metadata"]["name"], {"spec": {"active": False}})
    c.api.delete("Workload", "bare")
    for name in ("team", "checked"):
        c.api.delete("LocalQueue", name)
        c.api.delete("ClusterQueue", name)

    def metrics_that_name_a_queue():
        return set(re.findall(r'^(\w+)\{.*"(?:team|checked|lab)"', Page(c.system.metrics_port).text, re.M))

    # Usage stays, so that a scrape finds the last seconds of a deleted queue.
    usage = {"berth_resource_seconds_total", "berth_lost_resource_seconds_total"}
    c.eventually(lambda: metrics_that_name_a_queue() == usage)


@scenario(peers="skip")
def metrics_are_well_formed_and_survive_a_restart(c):
    def pending_and_admitted():
        names = ("kueue_pending_workloads", "kueue_admitted_active_workloads")
        return [total(c, name, cluster_queue="team") for name in names]

    c.node("n1")
    c.queue("team", cpu=2)
    c.job("holder", "team", cpu=2)
    c.eventually(lambda: c.running("holder") == 1)
    for name in ("second", "third"):
        c.job(name, "team", cpu=1)
    c.eventually(lambda: pending_and_admitted() == [2, 1])
    c.restart()
    c.eventually(lambda: pending_and_admitted() == [2, 1])
    assert total(c, "kueue_admitted_workloads_total") is None
    assert total(c, "kueue_workload_creation_latency_seconds_count") is None
    assert total(c, "kueue_cluster_queue_nominal_quota") is None
    c.finish("holder")
    c.eventually(lambda: pending_and_admitted() == [0, 2] and total(c, "kueue_admitted_workloads_total") == 2)


@scenario(peers="skip")
def lost_replies_and_relists_count_nothing_twice(c):
    with behind_proxy(c) as proxy, Site(c) as site:
        proxy.spoil("lost", 500, share=0.5, limit=12, only="/workloads")
        site.flow(3)
        time.sleep(1)
        proxy.expire()
        site.flow(3)
        c.eventually(lambda: total(c, "kueue_finished_workloads", cluster_queue="team") == 6, 90)
        proxy.expire()
        counters = ("quota_reserved_workloads_total", "admitted_workloads_total", "finished_workloads_total",
                    "workload_creation_latency_seconds_count")
        c.settles(lambda: [total(c, f"kueue_{name}") for name in counters] == [6] * 4)
        spoiled = [total(c, "berth_api_requests_total", code=code) or 0 for code in ("none", "500")]
        assert sum(spoiled) >= proxy.spoiled > 0


@scenario(peers="skip")
def a_standby_shows_the_gauges_and_counts_only_once_it_leads(c):
    leader, standby = two_replicas(c)
    file, port = c.plane.folder / "standby.yaml", free_port()
    config = {**yaml.safe_load(file.read_text()), "metrics": {"bindAddress": f"127.0.0.1:{port}"}}
    standby.stop()
    file.write_text(yaml.safe_dump(config))
    standby.start()
    c.node("n1")
    insist(c.flavor, "default")
    c.queue("team", cpu=1)
    c.job("first", "team", cpu=1)
    c.eventually(lambda: total(c, "kueue_admitted_workloads_total", replica_role="leader") == 1)
    c.eventually(lambda: Page(port).total("kueue_admitted_active_workloads", replica_role="follower") == 1)
    page = Page(port)
    assert page.total("berth_leader") == 0 and page.total("kueue_admitted_workloads_total") is None

    file.write_text(yaml.safe_dump({**config, "schedular": {}}))
    c.eventually(lambda: Page(port).total("berth_config_last_reload_successful") == 0)
    leader.stop(signal.SIGTERM)
    c.eventually(lambda: Page(port).total("berth_leader", replica_role="leader") == 1)
    c.job("second", "team", cpu=0)
    c.settles(lambda: Page(port).total("kueue_admitted_workloads_total") == 1 and c.admitted("second"))
