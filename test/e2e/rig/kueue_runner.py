"""The benchmark cases that run Kueue's own performance runner, which submits bare Workloads and ends each in time."""
import contextlib
import copy
import signal
import threading
import time
from collections import Counter, defaultdict
from pathlib import Path

import yaml

from .benchmarks import cpu, memory, requests
from .cluster import Cluster, is_true, pod_spec
from .control_plane import ControlPlane
from .kubelet import quantity
from .process import wait_until
from .systems import Peers

LOADS = {"runner_baseline": "baseline", "runner_tas": "tas", "runner_large_scale": "large-scale"}
# This and the client's limits are those of Kueue's own target for running in a cluster.
CAP_SECONDS = 900
ANCHOR = "anchor"


def _scaled(load, scale):
    """Scales the number of Workloads in each queue, and returns their total."""
    total = 0
    for cohorts in load["cohorts"]:
        for queues in cohorts["queuesSets"]:
            for workloads in queues["workloadsSets"]:
                workloads["count"] = max(1, round(workloads["count"] * scale))
                total += cohorts["count"] * queues["count"] * workloads["count"] * len(workloads["workloads"])
    return total


def _anchor(c):
    """Keeps the runner going. It would end when every queue reports no Workloads, which stale counts do too soon."""
    c.queue(ANCHOR, cpu=0)
    c.api.create("Workload", ANCHOR, spec={
        "queueName": ANCHOR, "podSets": [{"name": "main", "count": 1, "template": {"spec": pod_spec(cpu=1)}}]})
    c.eventually(lambda: c.api.get("ClusterQueue", ANCHOR)["status"]["pendingWorkloads"])


class Ledger:
    """What each stored version of a Workload holds, in the API server's order."""

    def __init__(self, api):
        self.finished, self._entries, self._faults, self._queues = set(), [], [], {}
        self._api, self._stop = api, threading.Event()

    def __enter__(self):
        for follow in (self._follow_queues, self._follow_workloads):
            threading.Thread(target=follow, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._stop.set()

    def _follow_queues(self):
        """A list would come too late: the runner deletes its queues as it ends."""
        for _, queue in self._api.watch("ClusterQueue", self._stop, fieldSelector=f"metadata.name!={ANCHOR}"):
            self._queues[queue["metadata"]["name"]] = queue["spec"]

    def _follow_workloads(self):
        for change, workload in self._api.watch("Workload", self._stop, fieldSelector=f"metadata.name!={ANCHOR}"):
            uid, pod_set, pods = workload["metadata"]["uid"], workload["spec"]["podSets"][0], 0
            if is_true(workload, "Finished"):
                self.finished.add(uid)
            elif is_true(workload, "QuotaReserved"):
                pods = pod_set["count"]
                placed = "topologyAssignment" in workload["status"]["admission"]["podSetAssignments"][0]
                if "topologyRequest" in pod_set and not placed:
                    self._faults.append(f"{workload['metadata']['name']} was admitted without its topology")
            each = pod_set["template"]["spec"]["containers"][0]["resources"]["requests"]["cpu"]
            self._entries.append((change, uid, workload["spec"]["queueName"], pods, each))

    def audit(self):
        limits, cohorts = Counter(), {}
        for name, spec in self._queues.items():
            quota = spec["resourceGroups"][0]["flavors"][0]["resources"][0]
            cohorts[name] = spec["cohortName"]
            limits[name] = quantity(quota["nominalQuota"]) + quantity(quota["borrowingLimit"])
            limits[spec["cohortName"]] += quantity(quota["nominalQuota"])
        held, used = Counter(), Counter()
        for change, uid, queue, pods, each in list(self._entries):
            holds = pods * quantity(each)
            for account in (queue, cohorts[queue]):
                used[account] += holds - held[uid]
                # A watch that fell too far behind adds every Workload again, in no order.
                assert change == "ADDED" or used[account] <= limits[account], (
                    f"{account} held {used[account]} of {limits[account]} CPUs")
            held[uid] = holds
        assert not self._faults, self._faults[:10]


def _from_summary(summary):
    """The runner's own figures. The `tas` load has three classes of each size."""
    by_size = defaultdict(list)
    for name, figures in summary["workloadClasses"].items():
        if name:  # the anchor has no class
            by_size[name.split("-")[0]].append(figures)
    waits = {f"{size} wait s": sum(each["count"] * each["averageTimeToAdmissionMs"] for each in classes)
             / sum(each["count"] for each in classes) / 1000 for size, classes in by_size.items()}
    return {**waits, "evictions": sum(each["totalEvictions"] for each in summary["workloadClasses"].values())}


def _first_error(runner):
    """The log ends with the errors of shutting down, and has one for each conflict that the runner got over."""
    lines = runner.log.read_text().splitlines()
    return next((line for line in lines if "Reconciler error" not in line and ("ERROR" in line or "panic" in line)),
                "".join(lines[-1:]))[:800]


class Runner:
    def __init__(self, binary, kueue_source):
        self._binary, self._source = Path(binary).resolve(), Path(kueue_source).resolve()

    def measure(self, case, folder, system, scale):
        folder = Path(folder)
        loads = self._source / "test/performance/scheduler/configs"
        load = yaml.safe_load((loads / LOADS[case] / "generator.yaml").read_text())
        count = _scaled(load, scale)
        (folder / "load.yaml").write_text(yaml.safe_dump(load))
        if isinstance(system, Peers):  # no pod is ever made
            system = copy.copy(system)
            system.scheduler_names = []
        with ControlPlane(folder) as plane, contextlib.ExitStack() as stack:
            system.install(plane, {})
            system.start()
            system.wait_ready()
            _anchor(Cluster(plane, system, None))
            if case == "runner_large_scale":
                # Its 3,000 creates at once outlast a webhook's timeout, and Kueue's own runs have no webhooks.
                plane.kubectl("delete", "mutatingwebhookconfigurations,validatingwebhookconfigurations", "--all")
            ledger = stack.enter_context(Ledger(plane.api))

            def spent():
                return {"cpu ms/workload": 1000 * cpu(system), "plane ms/workload": 1000 * plane.cpu_seconds(),
                        "requests/workload": requests(plane.api)}

            before, started = spent(), time.monotonic()
            runner = plane.spawn(
                "runner", self._binary, f"--kubeconfig={plane.kubeconfig}",
                f"--generatorConfig={folder}/load.yaml", f"-o={folder}", "--qps=1000", "--burst=2000",
                f"--timeout={2 * CAP_SECONDS}s", "--zap-log-level=error", env={"PROJECT_DIR": str(self._source)})
            while len(ledger.finished) < count and runner.alive() and time.monotonic() < started + CAP_SECONDS:
                time.sleep(0.1)
            seconds, finished = time.monotonic() - started, len(ledger.finished)
            assert runner.alive(), f"the runner failed: {_first_error(runner)}"
            assert finished, f"no Workload finished under {system.name}"
            costs = {key: (amount - before[key]) / finished for key, amount in spent().items()}
            runner.send(signal.SIGINT)
            wait_until((folder / "cqStates.csv").exists, "the runner writes its summary", 120)
            runner.stop()  # before it spends long on deleting what it made
            ledger.audit()
            return {"total s": seconds, "finished %": 100 * finished / count, "workloads/s": finished / seconds,
                    **costs, "peak MiB": memory(system),
                    **_from_summary(yaml.safe_load((folder / "summary.yaml").read_text()))}
