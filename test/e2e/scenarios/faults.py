"""Broken connections, crashes and odd input: the accounts stay right and the work gets done."""
import signal
import time

import yaml

from rig.api import ApiError
from rig.cluster import QUEUE_LABEL, is_true, pod_spec
from rig.faults import Site, behind_proxy, home, insist, usage
from rig.kubelet import NEVER_READY
from rig.scenario import scenario
from rig.systems import http_get

WITH_PODS = {"integrations": {"frameworks": ["batch/job", "pod"]}}


def succeeds(action):
    try:
        action()
        return True
    except (ApiError, OSError):
        return False


@scenario()
def cut_connections_and_expired_watches(c):
    with behind_proxy(c) as proxy, Site(c) as site:
        for fault in (proxy.cut, proxy.expire, proxy.cut):
            site.flow(4)
            fault()
            time.sleep(2)
        site.drains()
        assert not site.stopped


@scenario()
def throttled_and_failed_writes_are_made_good(c):
    with behind_proxy(c) as proxy, Site(c) as site:
        proxy.spoil(429, 500, share=0.4, limit=60, seconds=12)
        site.flow(12)
        site.drains()
        assert proxy.spoiled and not site.stopped


@scenario()
def lost_replies_duplicate_nothing(c):
    """All of these Jobs fit at once. Each write may have been stored although its connection broke."""
    with behind_proxy(c) as proxy, Site(c) as site:
        proxy.spoil("lost", share=0.5, limit=40, seconds=12)
        for i in range(4):
            site.submit(f"job-{i}", pods=3, cpu="500m", seconds=2)
        site.drains()
        assert proxy.spoiled and not site.stopped


@scenario(peers="fail")
def admission_whose_reply_is_lost_still_counts(c):
    """The first Job's pods are slow to start, so no later change to its Workload reminds anyone of it."""
    with behind_proxy(c) as proxy, Site(c, {"stopPolicy": "Hold"}) as site:
        site.submit("first", pods=3, cpu=2, priority=10, pod_annotations={NEVER_READY: "true"})
        site.submit("second", cpu=2)
        c.settles(lambda: c.waiting("first") and c.waiting("second"))
        proxy.spoil("lost", only=c.workload("first")["metadata"]["name"], limit=3, stall=2)
        c.api.patch("ClusterQueue", "team", {"spec": {"stopPolicy": "None"}})
        c.eventually(lambda: len(c.nodes_of("first")) == 3)
        time.sleep(3)
        site.submit("third", cpu=1)
        c.eventually(lambda: c.workload("third"))
        c.consistently(lambda: c.waiting("second") and c.waiting("third"), 5)
        assert proxy.spoiled and usage(c, "team") == 6


@scenario()
def jobs_deleted_and_recreated_unseen(c):
    with behind_proxy(c) as proxy, Site(c) as site:
        site.submit("holder", pods=2, cpu=2)
        site.submit("twin", cpu=2)
        c.eventually(lambda: c.running("holder") == 2 and c.running("twin") == 1)
        site.submit("withdrawn", cpu=1)
        c.eventually(lambda: c.waiting("withdrawn"))
        with proxy.blind():
            for name in ("withdrawn", "holder", "twin"):
                c.api.delete("Job", name)
            c.eventually(lambda: not c.api.list("Pod"))
            twin = site.submit("twin", pods=5, cpu=1)["metadata"]["uid"]
        c.eventually(lambda: c.running("twin") == 5 and usage(c, "team") == 5, 60)
        c.eventually(lambda: [w["metadata"]["ownerReferences"][0]["uid"] for w in c.api.list("Workload")] == [twin])
        c.finish("twin")
        site.drains()


@scenario(peers="fail")
def silent_watches_are_replaced(c):
    """A watch that has died without closing is noticed within a minute. (The peers need HTTP/2 pings for that.)"""
    with behind_proxy(c) as proxy, Site(c) as site:
        site.submit("holder", pods=3, cpu=2)
        c.eventually(lambda: c.running("holder") == 3)
        site.submit("next", cpu=2, seconds=1)
        c.eventually(lambda: c.waiting("next"))
        proxy.silence()
        c.finish("holder")
        c.eventually(lambda: is_true(c.api.get("Job", "next"), "Complete"), 75)
        site.drains()


@scenario()
def api_server_restart(c):
    with Site(c) as site:
        site.submit("holder", pods=2, cpu=2)
        c.eventually(lambda: c.running("holder") == 2)
        for i in range(3):
            site.submit(f"waiter-{i}", pods=3, cpu=1, seconds=1)
        c.plane.apiserver.stop()
        c.plane.apiserver.start()
        c.plane.wait_ready()
        c.eventually(lambda: all(c.waiting(f"waiter-{i}") for i in range(3)), 90)
        site.flow(3)
        c.finish("holder")
        site.drains(180)
        assert "holder" not in site.stopped


@scenario(peers="fail")
def waits_for_an_api_server_that_is_not_there_yet(c):
    with Site(c) as site:
        site.submit("holder", pods=3, cpu=2)
        c.eventually(lambda: c.running("holder") == 3)
        site.flow(3)
        with behind_proxy(c, reachable=False) as proxy:
            c.consistently(c.system.processes[0].alive, 6)
            assert not succeeds(lambda: http_get(c.system.health_port, "/readyz"))
            proxy.open()
            c.system.wait_ready(60)
            c.settles(lambda: all(c.waiting(f"flow-{i}") for i in (1, 2, 3)))
            c.finish("holder")
            site.drains()


@scenario()
def killed_again_and_again_during_a_flow(c):
    daemon = c.system.processes[0]
    with Site(c) as site:
        for pause in (0, 1.3, 0.05, 2.1, 0.4):
            site.flow(8, cpus=("250m", "500m"))
            time.sleep(pause)
            daemon.stop()
            daemon.start()
            c.system.wait_ready()
        site.drains(180)
        assert not site.stopped


@scenario()
def sigterm_ends_it_promptly_and_disturbs_nothing(c):
    daemon = c.system.processes[0]
    with Site(c) as site:
        site.submit("holder", pods=2, cpu=1)
        c.eventually(lambda: c.running("holder") == 2)
        c.consistently(lambda: c.running("holder") == 2, 8)  # well past start-up
        site.flow(6)
        asked = time.monotonic()
        assert daemon.stop(signal.SIGTERM) == 0
        assert time.monotonic() - asked < 10
        daemon.start()
        c.system.wait_ready()
        c.finish("holder")
        site.drains()
        assert not site.stopped


@scenario(peers="fail", config=WITH_PODS)
def cluster_stays_usable_while_the_daemon_is_down(c):
    """kueue#5244"""
    c.node("n1")
    c.queue("team", cpu=1)
    c.job("holder", "team", cpu=1)
    c.eventually(lambda: c.running("holder") == 1)
    c.system.stop()

    assert succeeds(lambda: c.job("plain-job", None, cpu=1))
    assert succeeds(lambda: c.pod("plain-pod", cpu=1))
    c.eventually(lambda: c.pods("plain-job"))
    c.api.patch("Pod", "plain-pod", {"metadata": {"labels": {"edited": "yes"}}})
    job_taken = succeeds(lambda: c.job("queued-job", "team", cpu=1))
    succeeds(lambda: c.pod("queued-pod", labels={QUEUE_LABEL: "team"}, cpu=1))
    c.consistently(lambda: not c.pods("queued-job"))

    c.system.start()
    c.system.wait_ready()
    c.eventually(lambda: c.node_of("plain-pod") == "n1")
    c.settles(lambda: (not job_taken or c.waiting("queued-job")) and not c.node_of("queued-pod"))


@scenario()
def namespace_deleted_under_running_jobs(c):
    with Site(c) as site:
        c.api.create("Namespace", "doomed")
        c.api.create("LocalQueue", "team", "doomed", spec={"clusterQueue": "team"})
        site.submit("runs", pods=3, cpu=2, ns="doomed")
        c.eventually(lambda: c.running("runs", "doomed") == 3)
        site.submit("waits", pods=3, cpu=2, ns="doomed")
        c.eventually(lambda: c.waiting("waits", "doomed"))
        c.api.delete("Namespace", "doomed")
        c.eventually(lambda: not c.api.get("Namespace", "doomed"), 120)
        site.flow(2)
        site.drains()


@scenario()
def absurd_requests_wait_and_wrap_no_account(c):
    """Several of these come to almost nothing in 64-bit arithmetic. Under another scheduler only quota stops them."""
    c.node("n1")
    c.queue("team", cpu=4, memory="8Gi")
    halves = [{**pod_spec(memory="5E")["containers"][0], "name": name} for name in ("left", "right")]
    shapes = {"exa": dict(cpu="9E"), "millis": dict(cpu=2**64 // 1000 + 1), "product": dict(pods=4, memory="4Ei"),
              "crowd": dict(pods=2**31 - 1, cpu=1), "sum": dict(spec={"containers": halves})}
    names = []
    for name, shape in shapes.items():
        for scheduler in ("berth", "elsewhere"):
            names.append(f"{name}-{scheduler}")
            c.job(names[-1], "team", **{**shape, "spec": {**shape.get("spec", {}), "schedulerName": scheduler}})
    c.eventually(lambda: all(c.workload(name) for name in names))
    c.job("speck", "team", cpu="1n")
    c.job("rest", "team", cpu="3999m", memory="8Gi")
    c.eventually(lambda: c.running("speck") == 1 and c.running("rest") == 1)
    c.job("second-speck", "team", cpu="1n")
    c.settles(lambda: all(c.waiting(name) for name in [*names, "second-speck"]))
    c.eventually(lambda: usage(c, "team") == 4 and usage(c, "team", "memory") == 8 * 2**30)


@scenario(peers="fail")
def blocked_jobs_cost_nothing(c):
    """With a blocked StrictFIFO head and parked Jobs beside it: no writes, and under 2% of a core."""
    with behind_proxy(c) as proxy:
        c.node("n1", cpu=16)
        for name, strategy in (("strict", "StrictFIFO"), ("loose", "BestEffortFIFO")):
            insist(c.queue, name, {"queueingStrategy": strategy}, cpu=4)
            c.job(f"{name}-holder", name, cpu=3)
            c.eventually(lambda: c.running(f"{name}-holder") == 1)
            for i in range(10):
                c.job(f"{name}-{i}", name, cpu=f"{2000 + i}m")
        c.eventually(lambda: len(c.api.list("Workload")) == 22)
        c.eventually(lambda: time.monotonic() - proxy.writes[-1][0] > 4)
        daemon = c.system.processes[0]
        writes, spent = len(proxy.writes), daemon.cpu_seconds()
        time.sleep(10)
        spent = daemon.cpu_seconds() - spent
        assert spent < 0.2, f"{spent:.2f} s of CPU in 10 s"
        assert proxy.writes[writes:] == [], proxy.writes[writes:][:3]
        c.finish("strict-holder")
        c.eventually(lambda: any(c.running(f"strict-{i}") for i in range(10)))


@scenario(peers="skip")
def rotated_token_file_is_read_again(c):
    """The first token is tied to a Secret, and dies with it."""
    account = "berth" if c.system.name == "berth" else "kueue-controller-manager"
    token_file, daemon = c.plane.folder / "token", c.system.processes[0]

    def issue(*terms):
        token_file.with_suffix(".new").write_text(c.kubectl("create", "token", account, "-n", home(c), *terms))
        token_file.with_suffix(".new").replace(token_file)

    c.api.create("Secret", "anchor", home(c))
    issue("--bound-object-kind=Secret", "--bound-object-name=anchor")
    kubeconfig = c.plane.folder / f"{account.split('-')[0]}.kubeconfig"
    settings = yaml.safe_load(kubeconfig.read_text())
    settings["users"][0]["user"] = {"tokenFile": str(token_file)}
    kubeconfig.write_text(yaml.safe_dump(settings))
    daemon.stop()
    daemon.start()
    c.system.wait_ready()
    with Site(c) as site:
        site.submit("before", cpu=2)
        c.eventually(lambda: c.running("before") == 1)
        issue()
        c.api.delete("Secret", "anchor", home(c))
        time.sleep(12)  # the API server remembers a good token for 10 s
        site.flow(3)
        c.finish("before")
        site.drains()
