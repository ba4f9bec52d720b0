"""Seeded storms of every feature at once, judged from the stored objects alone.

A seed fixes the site and the actions, but not their timing. STORM_SEEDS lists other seeds, as in `7,8,9`.
"""
import os
import time
from contextlib import suppress

from rig.api import ApiError
from rig.scenario import scenario
from rig.storm.audit import Audit
from rig.storm.dice import Dice
from rig.storm.rest import Snapshot
from rig.storm.site import Site
from rig.storm.users import Users

# Without a bound on evictions, 3174 has an unqueued pod and two Workloads evict each other in a ring, and 897 has a
# StrictFIFO queue that goes by past usage give a victim its quota back. 5 has the largest site. Any change to what a
# storm draws gives these seeds other storms.
SEEDS = "3174,897,5"
STILL_SECONDS = 12  # longer than any short job, time limit or replanTimeout of a storm
PATIENCE_SECONDS = 150


class Storm:
    def __init__(self, c, seed):
        self.c, self.dice = c, Dice(seed)
        self.site = Site(c, self.dice)
        self.users = Users(c, self.dice, self.site)

    def blow(self):
        site, users = self.site, self.users
        weights = {users.add_job: 36, users.tend_groups: 8, users.add_queued_deployment: 4,
                   users.add_unqueued_deployment: 6, users.add_unqueued_pod: 6, users.delete_work: 15,
                   users.resize_work: 4, users.fail_pod: 4, site.add_node: 3, site.cordon_node: 4, site.delete_node: 3,
                   site.edit_quota: 4, self.kill_berth: 3}
        for action in self.dice.choices(list(weights), weights.values(), k=site.size * self.dice.randint(6, 16)):
            with suppress(ApiError):  # such as an edit that a webhook forbids, or of what has just gone
                action()
            time.sleep(self.dice.random() * 0.3)

    def kill_berth(self):
        system, site, users = self.c.system, self.site, self.users
        assert system.processes[0].alive(), "Berth had exited"
        system.stop()
        for action in self.dice.sample([users.delete_work, users.fail_pod, site.delete_node, site.cordon_node], 2):
            with suppress(ApiError):
                action()
        system.start()
        system.wait_ready()

    def faults_at_rest(self, audit):
        """Waits until no Workload or pod changes any more. Berth must then be idle, too."""
        berth, deadline = self.c.system.processes[0], time.monotonic() + PATIENCE_SECONDS
        audit.note_input()
        while time.monotonic() < deadline:
            self.site.delete_stranded_pods()
            last_change, cpu_before = audit.last_change, berth.cpu_seconds()
            time.sleep(2)
            if ring := audit.evictions_without_end():
                return [f"evictions do not stop: {ring}"]
            if time.monotonic() - last_change < STILL_SECONDS:
                continue
            spins = berth.cpu_seconds() - cpu_before > 0.2
            faults = Snapshot(self.c, self.site).faults() + (["Berth is busy at rest"] if spins else [])
            if audit.last_change == last_change:
                return faults
        return [f"Workloads or pods still change after {PATIENCE_SECONDS} s"]

    def delete_everything(self):
        """No finalizer may stay."""
        api, kinds = self.c.api, ("Pod", "Node", "LocalQueue", "ClusterQueue", "Cohort", "ResourceFlavor", "Topology")
        for kind in ("Job", "Deployment", *kinds):
            api.raw("DELETE", api.path(kind) + "?propagationPolicy=Background")
        self.users.abandon_groups()
        self.c.eventually(lambda: not any(map(api.list, ("Workload", *kinds))), 60)


@scenario(peers="skip")
def everything_at_once_comes_to_rest(c):
    for seed in map(int, os.environ.get("STORM_SEEDS", SEEDS).split(",")):
        storm = Storm(c, seed)
        storm.site.build()
        with Audit(c, storm.site) as audit:
            storm.blow()
            faults = storm.faults_at_rest(audit) + audit.faults
        print(f"seed {seed}: {dict(audit.tally)}", flush=True)
        assert not faults, f"seed {seed}: " + "\n    ".join(faults)
        storm.delete_everything()
