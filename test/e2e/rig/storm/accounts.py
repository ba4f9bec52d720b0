"""What is in use and what is free, worked out afresh from the stored objects. The only resource is GPUs."""
import math
from collections import Counter

from ..cluster import GPU, is_true
from ..kubelet import quantity

# Of each ClusterQueue and Cohort that a site may have.
PARENT = {"a": "left", "b": "left", "c": "right", "d": "right", "e": "root", "left": "root", "right": "root"}


def gpus(pod_spec):
    return quantity(pod_spec["containers"][0]["resources"]["requests"][GPU])


def holds_quota(workload):
    """A deactivated Workload gives up its quota as it is evicted, and any other once its pods have stopped."""
    gave_up = is_true(workload, "Finished") or is_true(workload, "Evicted") and not workload["spec"]["active"]
    return "admission" in workload.get("status", {}) and not gave_up


def is_in_line(workload):
    out_of_line = ("QuotaReserved", "Finished", "WaitingForReplacementPods")
    return workload["spec"].get("active", True) and not any(is_true(workload, kind) for kind in out_of_line)


def charge(workload):
    """GPUs by (ClusterQueue, flavor), less those of the pods that the Workload has given back."""
    total = Counter()
    if not holds_quota(workload):
        return total
    admission = workload["status"]["admission"]
    given_back = {entry["name"]: entry["count"] for entry in workload["status"].get("reclaimablePods", [])}
    asked = {entry["name"]: entry["count"] for entry in workload["spec"]["podSets"]}
    for part in admission["podSetAssignments"]:
        count = min(part["count"], asked[part["name"]] - given_back.get(part["name"], 0))
        if count > 0:
            each = quantity(part["resourceUsage"][GPU]) / part["count"]
            total[admission["clusterQueue"], part["flavors"][GPU]] += each * count
    return total


def _tally(quotas, used, name, flavor):
    """Of a queue or a cohort: its quota with what is lent to it, the part that it does not lend on, and its use."""
    own = quotas.get((name, flavor), {})
    pool, use = own.get("nominalQuota", 0), used[name, flavor]
    for child in (child for child, parent in PARENT.items() if parent == name):
        child_pool, child_kept, child_use = _tally(quotas, used, child, flavor)
        pool += child_pool - child_kept
        use += max(0, child_use - child_kept)
    return pool, max(0, pool - own.get("lendingLimit", pool)), use


def available(quotas, used, name, flavor):
    """What a queue or a cohort may still take. `quotas` and `used` are by (ClusterQueue, flavor)."""
    pool, kept, use = _tally(quotas, used, name, flavor)
    if name not in PARENT:
        return pool - use
    cap = pool - max(kept, use) + quotas.get((name, flavor), {}).get("borrowingLimit", math.inf)
    return max(0, kept - use) + min(cap, available(quotas, used, PARENT[name], flavor))
