"""Jobs whose pods do not all run at once: some wait their turn, fail for good, or finish and come back."""
import time

from rig.cluster import condition, is_true
from rig.operators import ENABLED, install, report, started, submit, template, waits
from rig.scenario import scenario

HASTY = {**ENABLED, "waitForPodsReady": {"timeout": "60s", "recoveryTimeout": "2s"}}


def stage(name, replicas=1, **more):
    return {"name": name, "replicas": replicas, "template": {"spec": {"template": template(cpu=1)}}, **more}


def report_stages(c, jobset, **stages):
    report(c, jobset, replicatedJobsStatus=[{"name": name, **counts} for name, counts in stages.items()])


@scenario(peers="fail", config=HASTY)
def pods_that_are_not_meant_to_run_are_not_waited_for(c):
    install(c, "JobSet")
    c.node("n1")
    c.queue("team", cpu=8)
    c.job("shards", "team", pods=2, job_spec={"completionMode": "Indexed", "backoffLimitPerIndex": 0}, cpu=1)
    jobset = started(c, submit(c, "JobSet", "staged", replicatedJobs=[
        stage("fetch"), stage("train", dependsOn=[{"name": "fetch", "status": "Complete"}])]))
    report_stages(c, jobset, fetch={"active": 1, "ready": 1})
    c.eventually(lambda: is_true(c.workload("shards"), "PodsReady") and is_true(c.workload("staged"), "PodsReady"))

    c.finish("shards", 1, "Failed")
    report_stages(c, jobset, fetch={"succeeded": 1}, train={"active": 1})
    c.consistently(lambda: not any(condition(c.workload(job), "Evicted") for job in ("shards", "staged")), 6)
    report_stages(c, jobset, fetch={"succeeded": 1}, train={"active": 1, "ready": 1})
    c.eventually(lambda: is_true(c.workload("staged"), "PodsReady"))
    report_stages(c, jobset, fetch={"succeeded": 1}, train={"active": 1})
    c.eventually(lambda: condition(c.workload("staged"), "Evicted").get("reason") == "PodsReadyTimeout")


@scenario(peers="fail", config=ENABLED)
def jobset_whose_finished_jobs_come_back_stays_within_quota(c):
    install(c, "JobSet")
    c.node("n1", cpu=32)
    c.queue("team", cpu=8)
    restarts = started(c, submit(c, "JobSet", "restarts", failurePolicy={"maxRestarts": 1},
                                 replicatedJobs=[stage("part", 4)]))
    plain = started(c, submit(c, "JobSet", "plain", replicatedJobs=[stage("part", 4)]))
    for jobset in (restarts, plain):
        report_stages(c, jobset, part={"succeeded": 3, "active": 1, "ready": 1})
    c.job("first", "team", cpu=3)
    c.eventually(lambda: c.running("first") == 1)
    time.sleep(1.1)  # Workloads that were created in the same second queue by UID
    c.job("second", "team", cpu=3)
    c.settles(lambda: c.waiting("second"))

    # The operator makes a Job again that somebody has deleted.
    for jobset in (restarts, plain):
        report_stages(c, jobset, part={"succeeded": 0, "active": 0, "ready": 0})
    c.eventually(lambda: waits(c, plain))
    assert condition(c.workload("plain"), "Evicted")["reason"] == "ReclaimedPodsNeeded" and c.admitted("restarts")
    c.finish("first")
    started(c, plain)
    assert not c.workload("plain")["status"].get("reclaimablePods")
