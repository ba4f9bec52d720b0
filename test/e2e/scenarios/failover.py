"""Two replicas, and Berth beside Kueue: only one ever acts."""
import datetime
import signal
import threading
import time

from rig.benchmarks import each
from rig.cluster import is_true
from rig.faults import Site, behind_proxy, lease_holder, two_replicas, usage
from rig.scenario import scenario
from rig.systems import http_get

KUEUE_LEASE = ("Lease", "c1f6bfd2.kueue.x-k8s.io", "default")
SHORT_LEASE = {"leaderElect": True, "leaseDuration": "8s", "renewDeadline": "6s", "retryPeriod": "1s"}


@scenario()
def standby_serves_the_webhook_and_takes_over(c):
    leader, _ = two_replicas(c)
    first = lease_holder(c)
    with Site(c) as site:
        assert c.job("holder", "team", pods=2, cpu=2)["spec"]["suspend"]
        c.eventually(lambda: c.running("holder") == 2)
        site.flow(3)
        assert lease_holder(c) == first
        leader.stop()
        assert c.job("leaderless", "team", pods=3, cpu=1, seconds=1)["spec"]["suspend"]
        c.eventually(lambda: lease_holder(c) not in (first, None, ""))
        c.settles(lambda: c.waiting("leaderless"))
        c.finish("holder")
        site.drains()
        assert not site.stopped


@scenario(peers="skip")
def stopped_leader_hands_over_without_waiting_for_its_lease(c):
    leader, standby = two_replicas(c)
    first = lease_holder(c)
    with Site(c) as site:
        site.flow(10)
        assert leader.stop(signal.SIGTERM) == 0
        assert lease_holder(c) != first
        site.flow(4)
        site.drains()
        assert not site.stopped and f"not acting: {first} holds the Lease" in standby.log.read_text()


@scenario(peers="skip")
def frozen_leader_writes_nothing_when_it_thaws(c):
    """It slept through the other's admissions, and would hand out the same quota."""
    with behind_proxy(c) as proxy, Site(c) as site:
        leader, standby = two_replicas(c)
        first = lease_holder(c)
        leader.send(signal.SIGSTOP)
        site.submit("holder", pods=3, cpu=2)
        c.eventually(lambda: lease_holder(c) != first and c.running("holder") == 3, 60)
        site.submit("next", pods=3, cpu=2, seconds=1)
        c.eventually(lambda: c.waiting("next"))
        c.eventually(lambda: all("leases" in path for at, _, path in proxy.writes if at > time.monotonic() - 3), 60)
        earlier = len(proxy.writes)
        leader.send(signal.SIGCONT)
        c.eventually(lambda: not leader.alive())
        assert leader.stop() == 1 and "Lease" in leader.log.read_text().splitlines()[-1]
        assert [path for _, _, path in proxy.writes[earlier:] if "leases" not in path] == []
        c.finish("holder")
        site.drains()


@scenario(peers="skip", config={"leaderElection": SHORT_LEASE})
def leader_that_cannot_renew_exits_before_its_lease_ends(c):
    with behind_proxy(c) as proxy:
        daemon = c.system.processes[0]
        c.eventually(lambda: daemon.log.read_text().count("leading as") == 2)
        proxy.spoil(500, only="leases", limit=1000, seconds=60)
        c.eventually(lambda: not daemon.alive())
        lease = c.api.get("Lease", "berth", "berth-system")["spec"]
        exited, renewed = (datetime.datetime.fromisoformat(text.rstrip("Z")) for text in (
            daemon.log.read_text().splitlines()[-1].split()[0], lease["renewTime"]))
        assert daemon.stop() == 1 and (exited - renewed).total_seconds() < lease["leaseDurationSeconds"]
        proxy.spoil(limit=0)
        daemon.start()
        c.eventually(lambda: lease_holder(c) != lease["holderIdentity"])


@scenario(peers="skip")
def standby_whose_watches_lag_catches_up_before_it_admits(c):
    with behind_proxy(c) as proxy, Site(c) as site:
        leader, _ = two_replicas(c)
        site.submit("other", cpu=2, spec={"schedulerName": "elsewhere"}, pods=4)
        c.eventually(lambda: c.waiting("other"))
        site.submit("holder", pods=3, cpu=2, spec={"schedulerName": "elsewhere"})
        c.eventually(lambda: c.admitted("holder"))
        # Neither replica hears of this, so only a fresh list can tell that the quota has grown.
        proxy.silence()
        c.api.patch("ClusterQueue", "team", {"spec": {"resourceGroups": [{"coveredResources": ["cpu"], "flavors": [
            {"name": "default", "resources": [{"name": "cpu", "nominalQuota": 14}]}]}]}})
        leader.stop(signal.SIGTERM)
        c.eventually(lambda: c.admitted("other"), 15)
        c.eventually(lambda: usage(c, "team") == 14)


def take_over_with_a_bind_unseen(c, proxy, stall_watches):
    """On a cluster that is large enough for marks, the last free node is taken while no watch shows it.
    Returns the first pages that the new leader asks for, of nodes and of running pods."""
    each(lambda i: c.node(f"n{i}", cpu=1), 520)
    each(lambda i: c.pod(f"p{i}", {"nodeName": f"n{i}"}, cpu=1), 519)
    leader, standby = two_replicas(c)
    c.eventually(lambda: "synced with" in standby.log.read_text())
    leader.stop()
    c.pod("late", cpu=1)
    c.pod("small", cpu=0)
    time.sleep(1)  # for the standby to see those two
    stall_watches()
    c.pod("unseen", {"nodeName": "n519"}, cpu=1)
    proxy.lists.clear()
    c.eventually(lambda: c.node_of("small"))
    c.consistently(lambda: not c.node_of("late"), 1)
    for kind in ("Node", "Pod"):
        c.eventually(lambda: not any("berth.dev/mark" in one["metadata"].get("annotations", {})
                                     for one in c.api.list(kind)))
    return {path.rsplit("/", 1)[1]: query for path, query in proxy.lists if "continue" not in query and (
        path.endswith("/nodes") or "!=Succeeded" in query.get("fieldSelector", ""))}


@scenario(peers="skip")
def standby_proves_its_large_stores_current_without_listing_them(c):
    with behind_proxy(c) as proxy:
        assert take_over_with_a_bind_unseen(c, proxy, proxy.silence) == {}


@scenario(peers="skip")
def standby_lists_a_kind_whose_new_watch_lags_too(c):
    with behind_proxy(c) as proxy:
        lists = take_over_with_a_bind_unseen(c, proxy, lambda: proxy.delay("Pod", 60))
        assert list(lists) == ["pods"] and lists["pods"]["resourceVersionMatch"] == "NotOlderThan", lists


@scenario(peers="skip")
def standby_lists_from_etcd_a_kind_that_it_cannot_mark(c):
    def stall_watches():
        proxy.silence()
        proxy.spoil(500, only="/nodes/", seconds=60)

    with behind_proxy(c) as proxy:
        lists = take_over_with_a_bind_unseen(c, proxy, stall_watches)
        assert list(lists) == ["nodes"] and "resourceVersion" not in lists["nodes"], lists


class Kueue:
    """As far as its Lease shows."""

    def __init__(self, c):
        self.c, self._stop = c, threading.Event()

    def __enter__(self):
        if not self.c.api.get(*KUEUE_LEASE):
            self.c.api.create(*KUEUE_LEASE)
        self._renew()
        self._thread = threading.Thread(target=self._keep_renewing)
        self._thread.start()

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()

    def _renew(self):
        now = datetime.datetime.now(datetime.timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        spec = {"holderIdentity": "kueue-0", "leaseDurationSeconds": 6, "renewTime": now}
        self.c.api.patch(*KUEUE_LEASE[:2], {"spec": spec})

    def _keep_renewing(self):
        while not self._stop.wait(1):
            self._renew()


@scenario(peers="skip")
def berth_stands_aside_while_kueue_renews_its_lease(c):
    def stands_aside():
        return http_get(c.system.health_port, "/readyz") == "ok\nnot acting: Kueue is running\n"

    with Site(c) as site:
        site.submit("before", cpu=2)
        c.eventually(lambda: c.running("before") == 1)
        with Kueue(c):
            c.eventually(stands_aside)
            job = site.submit("during", cpu=2)
            assert job["spec"]["template"]["spec"]["schedulerName"] == "default-scheduler"
            c.consistently(lambda: not c.workload("during"), 2)
            c.restart()
            c.consistently(lambda: stands_aside() and not c.workload("during"), 2)
            told = c.eventually(lambda: c.events("berth", "KueueRunning", "berth-system"))
            assert "default/c1f6bfd2.kueue.x-k8s.io" in told[0]["message"] and told[0]["type"] == "Warning"
        c.eventually(lambda: c.admitted("during") and not stands_aside())
        site.submit("after", cpu=2, seconds=1)
        c.eventually(lambda: is_true(c.api.get("Job", "after"), "Complete"))
        assert c.running("before") == 1 and not site.stopped
