"""The benchmark cases that give Berth and its rivals the same gangs, timed from the first submission to the last bind.

No pod starts, since a kubelet's writes would cost every system the same, and the API server is busy enough.
"""
import threading
import time
from collections import Counter, defaultdict

from .benchmarks import add_nodes, cpu, each, memory, requests
from .cluster import GPU, Cluster
from .control_plane import ControlPlane
from .process import wait_until

PODS = 2000
QUEUES = [f"q{i}" for i in range(10)]
# GPUs run out first on the nodes of `add_nodes`.
POD, NODE_GPUS = {"cpu": 4, "gpu": 1}, 8
# A system that needs longer gets the rate that it had reached by then.
CAP_SECONDS = 75
SETTLE_SECONDS = 20
PATIENCE = 180


class RoomyControlPlane(ControlPlane):
    """With the limits of YuniKorn's performance tutorial. Under the usual ones, its events crowd out its binds."""

    def apiserver_flags(self):
        return [*super().apiserver_flags(), "--max-requests-inflight=3000", "--max-mutating-requests-inflight=3000"]


class Binds:
    """Follows the bound pods. YuniKorn's placeholders fill nodes too, but belong to no Job."""

    def __init__(self, api):
        self.times = defaultdict(list)  # by Job
        self.overfilled = set()
        self._api, self._stop = api, threading.Event()

    def __enter__(self):
        threading.Thread(target=self._follow, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._stop.set()

    def of(self, gangs):
        return [when for gang in gangs for when in self.times[gang]]

    def _follow(self):
        seen, gpus = set(), Counter()
        for change, pod in self._api.watch("Pod", self._stop, fieldSelector="spec.nodeName!="):
            meta, node = pod["metadata"], pod["spec"]["nodeName"]
            asked = int(pod["spec"]["containers"][0]["resources"]["requests"][GPU])
            if meta["uid"] not in seen:
                seen.add(meta["uid"])
                self.times[meta["labels"].get("batch.kubernetes.io/job-name")].append(time.monotonic())
                gpus[node] += asked
                if gpus[node] > NODE_GPUS:
                    self.overfilled.add(node)
            if change == "DELETED":
                gpus[node] -= asked


def _settle(plane):
    """Until late writes are done. Only the API server tells: Volcano and KAI copy the cluster each second for ever."""
    for _ in range(SETTLE_SECONDS):
        before = plane.apiserver.cpu_seconds()
        time.sleep(1)
        if plane.apiserver.cpu_seconds() - before < 0.1:
            return


def _check_alive(system):
    for process in system.processes:
        assert process.alive(), f"{system.name} exited: {process.log.read_text()[-800:]}"


def _prove_gangs(c, system, binds):
    """Shows that the system is ready, and that as set up here it binds nothing of a gang that half fits."""
    def until_bound(gang):
        system.submit(c, gang, QUEUES[0], 2, {}, POD)
        wait_until(lambda: len(binds.times[gang]) == 2 or not all(process.alive() for process in system.processes),
                   f"{system.name} binds a gang", PATIENCE)
        _check_alive(system)

    c.node("lone", {"lone": "true"}, cpu=64, gpu=NODE_GPUS)
    system.submit(c, "half", QUEUES[1], 2, {"nodeSelector": {"lone": "true"}}, {**POD, "gpu": NODE_GPUS - 3})
    until_bound("first")
    until_bound("second")
    assert not binds.times["half"], f"{system.name} bound part of a gang"
    c.api.delete("Job", "half")
    wait_until(lambda: not c.pods("half"), "the gang that half fits is gone", PATIENCE)


def _gangs(folder, system, scale, size):
    gangs = [f"g{i}" for i in range(max(1, round(PODS * scale / size)))]
    pods = size * len(gangs)
    with RoomyControlPlane(folder) as plane, Binds(plane.api) as binds:
        c = Cluster(plane, system, None)
        add_nodes(c, max(5000 * scale, 2 + pods // 4))
        system.launch(c, QUEUES, {name: amount * (pods + 4 * NODE_GPUS) for name, amount in POD.items()})
        plane.start_controllers("job,garbagecollector")
        _prove_gangs(c, system, binds)
        _settle(plane)

        def spent():
            return {"cpu ms/pod": 1000 * cpu(system), "plane ms/pod": 1000 * plane.cpu_seconds(),
                    "requests/pod": requests(plane.api)}

        def submit(i):
            if time.monotonic() < deadline:
                system.submit(c, gangs[i], QUEUES[i % len(QUEUES)], size, {}, POD)

        before, started = spent(), time.monotonic()
        deadline = started + CAP_SECONDS
        each(submit, len(gangs))
        while len(binds.of(gangs)) < pods and time.monotonic() < deadline:
            time.sleep(0.2)
        _check_alive(system)
        times, ended = binds.of(gangs), time.monotonic()
        begun = [gang for gang in gangs if binds.times[gang]]
        assert times, f"{system.name} bound nothing in {CAP_SECONDS} s"
        if len(times) == pods:
            ended = max(times)
            _settle(plane)
        costs = {key: (amount - before[key]) / len(times) for key, amount in spent().items()}
        figures = {"pods/s": len(times) / (ended - started), **costs, "peak MiB": memory(system),
                   "bound %": 100 * len(times) / pods}
        wait_until(lambda: all(len(binds.times[gang]) == size for gang in begun),
                   f"{system.name} binds the rest of each gang that it began, and no more", PATIENCE)
        assert not binds.overfilled, f"{system.name} overfilled {sorted(binds.overfilled)}"
        return figures


def gangs_1(folder, system, scale):
    """2,000 Jobs of one pod with one GPU, from 10 teams that have the quota, on 5,000 empty nodes."""
    return _gangs(folder, system, scale, 1)


def gangs_16(folder, system, scale):
    """The same with 125 Jobs of 16 pods."""
    return _gangs(folder, system, scale, 16)


def gangs_500(folder, system, scale):
    """The same with 4 Jobs of 500 pods."""
    return _gangs(folder, system, scale, 500)


CASES = {case.__name__: case for case in (gangs_1, gangs_16, gangs_500)}
