"""Follows every change to Workloads and pods: no admission exceeds the quota, and evictions stop."""
import threading
import time
from collections import Counter

from ..cluster import condition, is_true
from .accounts import available, charge
from .dice import submission_of

# Lowering a quota evicts nobody, and Berth may not have heard of it yet.
QUOTA_LAG_SECONDS = 10
# Of one submission, with no new input. Far more than the ends of the short jobs can account for.
MOST_EVICTIONS = 20


class Audit:
    def __init__(self, c, site):
        self.faults, self.tally = [], Counter()
        self.last_change = time.monotonic()
        self._c, self._site, self._stop = c, site, threading.Event()
        self._charges = {}  # by UID
        self._evicted = set()  # UIDs
        self._evictions = []  # (submission, reason)

    def __enter__(self):
        for kind, note in (("Workload", self._note_workload), ("Pod", self._note_pod)):
            threading.Thread(target=self._follow, args=(kind, note), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._stop.set()

    def note_input(self):
        self._evictions = []

    def evictions_without_end(self):
        """Who has been evicted since the last input, and why, if anyone has been too often. Else empty."""
        evictions = list(self._evictions)
        if max(Counter(name for name, _ in evictions).values(), default=0) <= MOST_EVICTIONS:
            return ""
        return ", ".join(f"{name} {count} times ({why})" for (name, why), count in Counter(evictions).most_common())

    def _follow(self, kind, note):
        try:
            for change, obj in self._c.api.watch(kind, self._stop):
                self.last_change = time.monotonic()
                note(obj, change == "DELETED")
        except Exception as error:
            self.faults.append(f"the audit of each {kind} ended early: {error!r}")

    def _note_workload(self, workload, is_gone):
        uid = workload["metadata"]["uid"]
        before, now = self._charges.pop(uid, None), Counter() if is_gone else charge(workload)
        if now and not before:
            self._check_admission(workload, now)
        self._charges[uid] = now
        reason = condition(workload, "Preempted" if is_true(workload, "Preempted") else "Evicted").get("reason")
        self._note_eviction(workload, is_true(workload, "Evicted"), reason)

    def _note_pod(self, pod, _):
        reason = condition(pod, "DisruptionTarget").get("reason")
        self._note_eviction(pod, is_true(pod, "DisruptionTarget"), reason)

    def _note_eviction(self, obj, is_evicted, reason):
        uid = obj["metadata"]["uid"]
        if not is_evicted:
            self._evicted.discard(uid)
        elif uid not in self._evicted:
            self._evicted.add(uid)
            self._evictions.append((submission_of(obj), reason))
            self.tally[reason] += 1

    def _check_admission(self, workload, wanted):
        self.tally["admitted"] += 1
        used = sum(self._charges.values(), Counter())
        if not any(all(available(quotas, used, *key) >= amount for key, amount in wanted.items())
                   for quotas in self._site.quotas_since(time.monotonic() - QUOTA_LAG_SECONDS)):
            self.faults.append(f"{workload['metadata']['name']} was admitted beyond the quota")
