"""Time limits, run times that are learnt, Reservations, guests and moves, as the API server stores and shows them."""
import calendar
import json
import re
import time
from pathlib import Path

from rig.api import refusal
from rig.cluster import condition, is_true
from rig.gangs import cause, evicted, keeps_waiting, nodes, start, starts, told
from rig.metrics import total
from rig.scenario import scenario

EXAMPLES = Path(__file__).resolve().parents[3] / "manifests/examples"
TIME = "%Y-%m-%dT%H:%M:%SZ"


def annotate(c, kind, name, annotations):
    c.api.patch(kind, name, {"metadata": {"annotations": annotations}})


def reserve(c, name, after, seconds, **spec):
    """Returns the start, as `time.time` counts."""
    begins = int(time.time()) + after
    c.api.create("Reservation", name,
                 spec={"start": time.strftime(TIME, time.gmtime(begins)), "duration": f"{seconds}s", **spec})
    return begins


def status_of(c, reservation):
    stored = c.api.get("Reservation", reservation)
    return stored.get("status", {}).get("nodes", []), condition(stored, "NodesReserved").get("reason")


@scenario(peers="skip")
def limit_is_set_at_admission_and_an_administrator_extends_it(c):
    nodes(c, "n1")
    c.queue("team", annotations={"berth.dev/max-time-limit": "8s"}, gpu=8)
    for job in ("plain", "extended"):
        start(c, job, "team", gpu=1)
    annotate(c, "Workload", c.workload("extended")["metadata"]["name"], {"berth.dev/extra-time": "1h"})
    c.job("long", "team", job_spec={"activeDeadlineSeconds": 60}, gpu=1)
    c.eventually(lambda: "its time limit of 1m is above 8s" in cause(c, "long"))
    c.api.patch("Job", "long", {"spec": {"activeDeadlineSeconds": 8}})
    c.eventually(lambda: c.admitted("long"))
    annotate(c, "ClusterQueue", "team", {"berth.dev/max-time-limit": None})
    c.restart()
    c.eventually(lambda: evicted(c, "plain") == "DeactivatedDueToMaximumExecutionTimeExceeded")
    assert "maximum execution time" in told(c, "plain")
    c.eventually(lambda: condition(c.api.get("Job", "long"), "Failed").get("reason") == "DeadlineExceeded")
    c.consistently(lambda: c.running("extended") == 1)


@scenario(peers="skip")
def run_times_outlast_their_workloads_and_a_restart(c):
    nodes(c, "n1")
    c.queue("team", annotations={"berth.dev/order": "short-first"}, gpu=8)
    c.job("quick-1", "team", seconds=1, gpu=4)
    c.job("slow-1", "team", seconds=6, gpu=4)

    def stored():
        text = c.api.get("LocalQueue", "team")["metadata"].get("annotations", {}).get("berth.dev/run-times", "{}")
        return {row[0] for row in json.loads(text).get("rows", [])}
    c.eventually(lambda: stored() == {"quick", "slow", "*"}, 90)
    for job in ("quick-1", "slow-1"):
        c.kubectl("delete", "job", job)
    c.eventually(lambda: not c.api.list("Workload"))
    c.restart()
    start(c, "current", "team", gpu=8)
    for job in ("slow-2", "quick-2"):
        c.job(job, "team", gpu=8)
        keeps_waiting(c, job, seconds=1.1)
    c.finish("current")
    c.settles(lambda: c.running("quick-2") == 1 and c.waiting("slow-2"))


@scenario(peers="skip")
def every_waiting_job_is_told_when_it_is_expected_to_start(c):
    nodes(c, "n1")
    c.queue("team", gpu=8)
    annotate(c, "LocalQueue", "team", {
        "berth.dev/run-times": json.dumps({"until": "2026-01-01T00:00:00Z", "rows": [["train", -1, -1, 3600]]})})
    c.restart()
    start(c, "train-1", "team", gpu=8)
    for job in ("train-2", "train-3"):
        c.job(job, "team", gpu=8)
        time.sleep(1.1)
    for hours, job in enumerate(("train-2", "train-3"), 1):
        found = c.eventually(lambda: re.search(r"expected to start around (\S+),", cause(c, job)))
        assert abs(calendar.timegm(time.strptime(found[1], TIME)) - time.time() - 3600 * hours) < 120
        assert "at the latest" not in cause(c, job)


@scenario(peers="skip")
def maintenance_window_drains_its_nodes_and_tells_of_each_step(c):
    nodes(c, "n1", labels={"rack": "a"})
    nodes(c, "n2", labels={"rack": "b"})
    c.queue("team", gpu=16)
    start(c, "gang", "team", pods=2, gpu=8)
    c.pod("unqueued", {"schedulerName": "berth", "nodeSelector": {"rack": "a"}}, cpu=1)
    c.eventually(lambda: c.node_of("unqueued") == "n1")
    begins = reserve(c, "firmware", 8, 12, nodeSelector={"matchLabels": {"rack": "a"}})
    c.eventually(lambda: re.search(r"firmware .* 12s +1 +Scheduled +True", c.kubectl("get", "reservations")))
    c.eventually(lambda: c.events("firmware", "Scheduled"))
    c.restart()
    c.consistently(lambda: c.running("gang") == 2, begins - 1 - time.time())
    c.eventually(lambda: evicted(c, "gang") == "Preempted" and not c.api.get("Pod", "unqueued"), 8)
    assert "Reservation firmware" in told(c, "gang")
    c.eventually(lambda: total(c, "berth_reservation_nodes", reservation="firmware", state="Active") == 1, 5)
    c.consistently(lambda: starts(c, "gang") == 2, begins + 11 - time.time())
    c.eventually(lambda: c.running("gang") == 2 and status_of(c, "firmware") == ([], "Expired"))
    c.eventually(lambda: {(each["type"], each["reason"]) for each in c.events("firmware")} == {
        ("Normal", reason) for reason in ("Reserved", "Scheduled", "Active", "Expired")})


@scenario(peers="skip")
def bad_reservation_says_so_and_keeps_nothing(c):
    nodes(c, "n1", "n2")
    c.queue("team", gpu=16)
    reserve(c, "first", 7 * 86400, 600, nodes=2)
    c.eventually(lambda: status_of(c, "first") == (["n1", "n2"], "Reserved"))
    time.sleep(1.1)
    reserve(c, "overlap", 7 * 86400 + 60, 600, nodes=1)
    reserve(c, "expired", -600, 60)
    reserve(c, "toofewnodes", 0, 600, nodes=3)
    for reason in ("Overlap", "Expired", "TooFewNodes"):
        c.eventually(lambda: status_of(c, reason.lower()) == ([], reason))
        c.eventually(lambda: [each["type"] for each in c.events(reason.lower(), reason)] == ["Warning"])
    start(c, "gang", "team", pods=2, gpu=8)
    assert "spec.duration" in refusal(c.api.create, "Reservation", "vague",
                                      spec={"start": "2027-03-01T06:00:00Z", "duration": "a while"})
    c.api.delete("Reservation", "first")
    c.eventually(lambda: status_of(c, "overlap")[1] == "Reserved")


@scenario(peers="skip")
def malformed_annotations_are_refused_by_name(c):
    c.queue("team", gpu=8)
    start_of = "metadata.annotations[berth.dev/"
    for key, value in (("order", "sjf"), ("max-wait", "48"), ("default-time-limit", "0s"), ("movable", "yes")):
        assert start_of + key in refusal(annotate, c, "ClusterQueue", "team", {f"berth.dev/{key}": value})
    assert "must not exceed berth.dev/max-time-limit" in refusal(
        annotate, c, "ClusterQueue", "team", {"berth.dev/default-time-limit": "2d", "berth.dev/max-time-limit": "1d"})
    assert "berth.dev/opportunistic" in refusal(c.job, "bad", "team", annotations={"berth.dev/opportunistic": "1"})
    c.job("good", "team", gpu=1)
    name = c.eventually(lambda: c.workload("good"))["metadata"]["name"]
    assert start_of + "extra-time" in refusal(annotate, c, "Workload", name, {"berth.dev/extra-time": "more"})


@scenario(peers="skip")
def examples_of_a_policy_and_of_reservations_are_accepted(c):
    nodes(c, "n1", "n2", "n3", labels={"example.com/rack": "a"})
    c.kubectl("apply", "-f", EXAMPLES / "queues.yaml", "-f", EXAMPLES / "planning/short-first.yaml")
    c.apply((EXAMPLES / "planning/reservations.yaml").read_text().replace('"2027-', f'"{time.gmtime().tm_year + 1}-'))
    c.eventually(lambda: is_true(c.api.get("ClusterQueue", "shared"), "Active"))
    c.eventually(lambda: [len(status_of(c, name)[0]) for name in ("firmware", "deadline")] == [3, 2])
    assert not c.events("shared", "Unsupported")
