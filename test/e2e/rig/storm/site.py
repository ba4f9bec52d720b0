"""The administrator: sets up a Configuration, nodes and queues as the seed has them, and disturbs them."""
import time
from contextlib import suppress

from .. import kubelet
from ..api import ApiError
from ..cluster import quota, resource_group
from ..gangs import HOST, RACK, cordon
from .accounts import PARENT

NODE_GPUS = 8
RACKED = "racked"  # the flavor that has a topology


class Site:
    """Most sites are small, since work that has somewhere else to go seldom evicts in a ring."""

    def __init__(self, c, dice):
        self._c, self._dice = c, dice
        queues, flavors, self._pool_size = dice.one_of((1, 1, 1), (1, 1, 2), (2, 1, 2), (3, 2, 2), (5, 3, 4))
        self.queues = dice.sample("abcde", queues)
        self.flavors = ["old", RACKED, "new"][:flavors]
        self.size = flavors * self._pool_size
        self.nodes = []
        self.cluster_queue_of = {}  # by LocalQueue
        self.quotas = {}  # the fields of each, by (ClusterQueue, flavor)
        self._past_quotas = []  # (monotonic time of their replacement, quotas)

    def build(self):
        c = self._c
        c.system.configure(self._draw_configuration())
        c.restart()
        c.api.create("Topology", "hall", spec={"levels": [{"nodeLabel": RACK}, {"nodeLabel": HOST}]})
        for flavor in self.flavors:
            c.flavor(flavor, nodeLabels={"pool": flavor}, **({"topologyName": "hall"} if flavor == RACKED else {}))
            for _ in range(self._pool_size):
                self.add_node(flavor)
        for cohort in ("root", "left", "right"):
            c.api.create("Cohort", cohort, spec={"parentName": PARENT[cohort]} if cohort in PARENT else {})
        for queue in self.queues:
            self._add_queue(queue)

    def _draw_configuration(self):
        dice = self._dice
        strategies = ["LessThanOrEqualToFinalShare", "LessThanInitialShare"]
        return {"scheduler": {"replanTimeout": "4s", "reserveAfter": dice.one_of("3s", "1h")},
                "admissionFairSharing": {"usageHalfLifeTime": "24h", "usageSamplingInterval": "2s"},
                **dice.maybe(50, {"fairSharing": {"preemptionStrategies": strategies}})}

    def _add_queue(self, name):
        """With two LocalQueues, so that past usage has some to choose between."""
        dice = self._dice
        strict, reclaim = dice.percent(40), dice.one_of("Never", "LowerPriority", "Any", "Any")
        policy = {"withinClusterQueue": dice.one_of("Never", "LowerPriority", "LowerOrNewerEqualPriority"),
                  "reclaimWithinCohort": reclaim,
                  **dice.maybe(0 if reclaim == "Never" else 50, {"borrowWithinCohort": {"policy": "LowerPriority"}})}
        spec = {"cohortName": PARENT[name], "preemption": policy, "fairSharing": {"weight": dice.one_of(1, 1, 3)},
                "queueingStrategy": "StrictFIFO" if strict else "BestEffortFIFO",
                **dice.maybe(40, {"admissionScope": {"admissionMode": "UsageBasedAdmissionFairSharing"}})}
        annotations = {**dice.maybe(50 if strict else 0, {"berth.dev/backfill": "true"}),
                       **dice.maybe(25, {"berth.dev/min-runtime": "3s"})}
        self._c.queue(name, spec, self._draw_quotas(name), annotations)
        self._c.api.create("LocalQueue", f"{name}-guests",
                           spec={"clusterQueue": name, "fairSharing": {"weight": dice.one_of(0, 1, 100)}})
        self.cluster_queue_of |= {name: name, f"{name}-guests": name}

    def _draw_quotas(self, queue):
        self._past_quotas.append((time.monotonic(), self.quotas))
        for flavor in self.flavors:
            nominal = self._dice.choice((0, 4, 8, 8, 16) if len(self.queues) > 1 else (8, 16))
            limit = self._dice.one_of({}, {}, {"borrowingLimit": 8}, {"lendingLimit": nominal // 2})
            self.quotas = {**self.quotas, (queue, flavor): {"nominalQuota": nominal, **limit}}
        return [quota(flavor, gpu=self.quotas[queue, flavor]) for flavor in self.flavors]

    def quotas_since(self, moment):
        """All that have been in force since that monotonic time."""
        return [self.quotas, *(quotas for replaced, quotas in self._past_quotas if replaced > moment)]

    def edit_quota(self):
        queue = self._dice.choice(self.queues)
        groups = [resource_group(*self._draw_quotas(queue))]
        self._c.api.patch("ClusterQueue", queue, {"spec": {"resourceGroups": groups}})

    def add_node(self, pool=None):
        self.nodes.append(self._dice.name("node"))
        labels = {"pool": pool or self._dice.choice(self.flavors), RACK: self._dice.choice("xy")}
        self._c.node(self.nodes[-1], labels, gpu=NODE_GPUS)

    def cordon_node(self):
        cordon(self._c, self._dice.choice(self.nodes), self._dice.percent(40))

    def delete_node(self):
        if len(self.nodes) > (self.size + 1) // 2:
            self._c.api.delete("Node", self.nodes.pop(self._dice.randrange(len(self.nodes))))
        self.delete_stranded_pods()

    def delete_stranded_pods(self):
        """As the pod garbage collector would, a minute later."""
        for pod in self._c.api.list("Pod", fieldSelector="spec.nodeName!="):
            if pod["spec"]["nodeName"] not in self.nodes and not kubelet.finished(pod):
                with suppress(ApiError):
                    self._c.api.delete("Pod", pod["metadata"]["name"])
