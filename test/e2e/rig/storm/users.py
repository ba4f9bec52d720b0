"""The users: submit work of every kind, queued or not, and resize, break and delete it."""
import time
from contextlib import suppress
from dataclasses import dataclass

from ..api import ApiError
from ..cluster import QUEUE_LABEL, pod_spec
from ..gangs import RACK, rank
from ..kubelet import RUN_SECONDS, STOP_SECONDS
from .site import RACKED

KUEUE = "kueue.x-k8s.io/"


@dataclass
class Work:
    """What the pods of one submission have in common."""
    labels: dict  # its queue and its Workload's priority
    pods: int
    gpus: int
    spec: dict  # its pods' priority
    annotations: dict  # how long its pods run, and take to stop


class Users:
    def __init__(self, c, dice, site):
        self._c, self._dice, self._site = c, dice, site
        self._submitted = []  # (kind, name)
        self._groups = {}  # Work by name

    def _draw_work(self):
        """The two priorities are drawn apart, so they often disagree on who matters more."""
        c, dice = self._c, self._dice
        return Work(labels={QUEUE_LABEL: dice.choice(list(self._site.cluster_queue_of)),
                            **rank(c, dice.one_of(0, 0, 5, 9))},
                    pods=min(dice.one_of(1, 1, 2, 3, 4), self._site.size), gpus=dice.one_of(1, 2, 4, 8, 8),
                    spec={"priorityClassName": c.priority(dice.one_of(-10, 0, 0, 50, 100))},
                    annotations={STOP_SECONDS: dice.choice("0002"),
                                 **dice.maybe(35, {RUN_SECONDS: dice.choice("1248")})})

    def _new(self, kind, stem):
        self._submitted.append((kind, self._dice.name(stem)))
        return self._submitted[-1][1]

    def add_job(self):
        dice, work = self._dice, self._draw_work()
        topology = {KUEUE + dice.one_of("podset-required-topology", "podset-preferred-topology"): RACK}
        limit = {KUEUE + "max-exec-time-seconds": dice.one_of("6", "1800", "3600")}
        self._c.job(self._new("Job", "job"), None, work.pods, spec=work.spec, gpu=work.gpus,
                    labels=work.labels | dice.maybe(50, limit),
                    annotations=dice.maybe(25 if work.pods > 1 else 0, {KUEUE + "job-min-parallelism": "1"}),
                    pod_annotations=work.annotations | dice.maybe(40 if RACKED in self._site.flavors else 0, topology),
                    job_spec={"backoffLimit": dice.one_of(0, 99)})

    def tend_groups(self):
        """May add a group. As their owner would, makes a new pod for each that has failed or gone."""
        if self._dice.percent(50):
            self._groups[self._dice.name("group")] = self._draw_work()
        for group, work in self._groups.items():
            labels = {KUEUE + "pod-group-name": group, **work.labels}
            annotations = {KUEUE + "pod-group-total-count": str(work.pods), **work.annotations}
            pods = self._c.api.list("Pod", labelSelector=f"{KUEUE}pod-group-name={group}")
            sound = sum(p["status"]["phase"] != "Failed" and "deletionTimestamp" not in p["metadata"] for p in pods)
            for _ in range(work.pods - sound):
                self._c.api.create("Pod", f"{group}-{time.monotonic_ns():x}", labels=labels, annotations=annotations,
                                   spec=pod_spec(work.spec, gpu=work.gpus))

    def add_queued_deployment(self):
        work = self._draw_work()
        self._add_deployment(self._new("Deployment", "web"), work, work.labels, {})

    def add_unqueued_deployment(self):
        """Unlike a bare pod, its pods come back when they are evicted."""
        self._add_deployment(self._new("Deployment", "service"), self._draw_work(), {}, {"schedulerName": "berth"})

    def _add_deployment(self, name, work, labels, spec):
        template = {"metadata": {"labels": {"app": name}},
                    "spec": pod_spec({"restartPolicy": "Always", **work.spec, **spec}, gpu=work.gpus)}
        self._c.api.create("Deployment", name, labels=labels, spec={
            "replicas": work.pods, "selector": {"matchLabels": {"app": name}}, "template": template})

    def add_unqueued_pod(self):
        work = self._draw_work()
        self._c.pod(self._new("Pod", "pod"), work.spec, annotations=work.annotations, gpu=work.gpus)

    def delete_work(self):
        if self._submitted:
            self._c.api.delete(*self._submitted.pop(self._dice.randrange(len(self._submitted))))

    def resize_work(self):
        fields = {"Job": "parallelism", "Deployment": "replicas"}
        if resizable := [(kind, name) for kind, name in self._submitted if kind in fields]:
            kind, name = self._dice.choice(resizable)
            self._c.api.patch(kind, name, {"spec": {fields[kind]: self._dice.randint(1, 4)}})

    def fail_pod(self):
        position, running = self._dice.random(), self._c.api.list("Pod", fieldSelector="status.phase=Running")
        if running:
            self._c.kubelet.end(running[int(position * len(running))], "Failed")

    def abandon_groups(self):
        """An evicted group's Workload outlives its pods on purpose."""
        for group in self._groups:
            with suppress(ApiError):
                self._c.api.delete("Workload", group)
