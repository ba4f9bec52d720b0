"""Whatever waits says why, where its user looks."""
import time

from rig.cluster import GPU, condition, pod_spec, quota
from rig.scenario import scenario


def told(c, job):
    """All that the events on the Job itself say."""
    return "\n".join(event.get("message", "") for event in c.events(job))


@scenario(peers="fail")
def each_cause_of_waiting_is_told_on_the_users_own_job(c):
    fpga = "example.com/fpga"
    for node in ("n1", "n2"):
        c.node(node, gpu=8, cpu=32, **{"ephemeral-storage": "10Gi"})
        c.pod(f"on-{node}", {"nodeName": node}, memory="20Gi")
    c.node("n3", taints=[{"key": "example.com/repair", "effect": "NoSchedule"}], **{fpga: 4})
    c.queue("team", gpu=2, memory="1Ti", **{"ephemeral-storage": "1Ti", fpga: 4})
    c.api.create("Cohort", "department", spec={
        "resourceGroups": [{"coveredResources": ["cpu"], "flavors": [quota(cpu=3)]}]})
    c.queue("child", {"cohortName": "department"}, cpu=0)
    time.sleep(1)

    c.job("a", "team", gpu=5)
    c.job("b", "child", cpu=7)
    c.job("c", "team", memory="16Gi")
    c.job("d", "team", **{"ephemeral-storage": "50Gi"})
    c.job("e", "team", **{fpga: 1})
    c.job("f", "misspelt", gpu=1)
    causes = {"a": GPU, "b": "cpu", "c": "memory", "d": "ephemeral-storage", "f": "misspelt"}
    c.eventually(lambda: all(name in told(c, job) for job, name in causes.items()), 10)
    c.eventually(lambda: "example.com/repair" in told(c, "e") or "taint" in told(c, "e").lower())
    for job, name in causes.items():
        c.eventually(lambda: name in condition(c.workload(job), "QuotaReserved")["message"])
    assert all(c.waiting(job) for job in "abcdef")
    assert "memory" in c.kubectl("describe", "job", "c").split("Events:")[1]


@scenario(peers="skip")
def what_a_burst_puts_off_is_told_afterwards(c):
    def told_of(reason, words=""):
        events = c.api.list("Event", fieldSelector=f"reason={reason}")
        return {event["involvedObject"]["name"] for event in events if words in event["message"]}

    def counts(kind):
        status = c.api.get(kind, "team").get("status", {})
        return status.get("pendingWorkloads"), status.get("admittedWorkloads")

    c.queue("team", cpu=40)
    names = {f"w{index}" for index in range(60)}
    for name in names:
        c.api.create("Workload", name, spec={
            "queueName": "team", "podSets": [{"name": "main", "count": 1, "template": {"spec": pod_spec(cpu=1)}}]})
    c.eventually(lambda: counts("ClusterQueue") == counts("LocalQueue") == (20, 40))
    # Behind a backlog, Admitted takes the place of a QuotaReserved that has not been written yet.
    c.eventually(lambda: len(told_of("Admitted")) == 40)
    assert told_of("QuotaReserved") <= told_of("Admitted")
    # One that was admitted may have waited too, if Berth saw it before its queue.
    c.eventually(lambda: told_of("Pending", "quota for cpu") == names - told_of("Admitted"))
    assert all(condition(workload, "QuotaReserved") for workload in c.api.list("Workload"))
