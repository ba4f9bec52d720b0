"""What must hold once no Workload or pod changes any more."""
from collections import Counter

from .. import kubelet
from ..cluster import condition, is_true
from ..gangs import RACK
from ..kubelet import quantity
from .accounts import available, charge, gpus, holds_quota, is_in_line
from .site import NODE_GPUS, RACKED

# The causes for which a Workload that fits may wait.
EXCUSES = ("is kept", "is booked", "is StrictFIFO")


class Snapshot:
    def __init__(self, c, site):
        self._site = site
        self._nodes, pods, self._workloads, self._queues = map(c.api.list, ("Node", "Pod", "Workload", "ClusterQueue"))
        self._pods = [pod for pod in pods if not kubelet.finished(pod)]
        self._used = sum(map(charge, self._workloads), Counter())

    def faults(self):
        return [*self._stuck_pods(), *self._pods_beyond_admission(), *self._false_statuses(), *self._stuck_workloads()]

    def _stuck_pods(self):
        for pod in self._pods:
            meta, spec = pod["metadata"], pod["spec"]
            is_admitted = "kueue.x-k8s.io/workload" in meta.get("annotations", {}) and not spec.get("schedulingGates")
            if "deletionTimestamp" in meta or is_admitted and not spec.get("nodeName"):
                yield f"pod {meta['name']} is stuck: {pod['status'].get('conditions')}"

    def _vacant(self, flavor):
        """The GPUs that are admitted, less those of the pods that an admission has sent to the flavor."""
        pods = (pod for pod in self._pods if pod["spec"].get("nodeSelector", {}).get("pool") == flavor)
        return sum(self._used[queue, flavor] for queue in self._site.queues) - sum(gpus(pod["spec"]) for pod in pods)

    def _pods_beyond_admission(self):
        for flavor in self._site.flavors:
            if self._vacant(flavor) < 0:
                yield f"pods run in flavor {flavor} beyond any admission"

    def _queue_of(self, workload):
        return self._site.cluster_queue_of[workload["spec"]["queueName"]]

    def _false_statuses(self):
        for queue in self._queues:
            name, status = queue["metadata"]["name"], queue["status"]
            own = [workload for workload in self._workloads if self._queue_of(workload) == name]
            told = ({each["name"]: quantity(each["resources"][0]["total"]) for each in status["flavorsReservation"]},
                    status["reservingWorkloads"], status["pendingWorkloads"])
            true = ({flavor: self._used[name, flavor] for flavor in self._site.flavors},
                    sum(map(holds_quota, own)), sum(map(is_in_line, own)))
            if told != true:
                yield f"the status of {name} says {told}, and its Workloads add up to {true}"

    def _stuck_workloads(self):
        for workload in self._workloads:
            name, cause = workload["metadata"]["name"], condition(workload, "QuotaReserved").get("message", "")
            is_evicted = is_true(workload, "Evicted") and not is_true(workload, "Finished")
            if is_evicted and is_true(workload, "QuotaReserved"):
                yield f"{name} is evicted, and keeps its quota"
            if is_in_line(workload) and not any(excuse in cause for excuse in EXCUSES) and self._fits(workload):
                yield f"{name} fits, but: {cause}"

    def _free_gpus(self, node):
        """None in a flavor where a pod has yet to be replaced: room is held for it on a node that cannot be seen."""
        if node["spec"].get("unschedulable") or self._vacant(node["metadata"]["labels"]["pool"]):
            return 0
        tenants = (pod for pod in self._pods if pod["spec"].get("nodeName") == node["metadata"]["name"])
        return NODE_GPUS - sum(gpus(pod["spec"]) for pod in tenants)

    def _fits(self, workload):
        (pod_set,) = workload["spec"]["podSets"]
        each, count = gpus(pod_set["template"]["spec"]), pod_set.get("minCount", pod_set["count"])
        request = pod_set.get("topologyRequest", {})
        places = Counter()  # by flavor and, if one is required, rack
        for node in self._nodes:
            labels = node["metadata"]["labels"]
            if (labels["pool"] == RACKED) == ("required" in request or "preferred" in request):
                places[labels["pool"], labels[RACK] if "required" in request else None] += self._free_gpus(node) // each
        queue = self._queue_of(workload)
        return any(room >= count and available(self._site.quotas, self._used, queue, flavor) >= each * count
                   for (flavor, _), room in places.items())
