"""Whatever waits says why, where its user looks."""
import contextlib
import itertools
import threading
import time

from rig.cluster import GPU, condition, pod_spec, quota
from rig.scenario import scenario


def told(c, job):
    """All that the events on the Job itself say."""
    return "\n".join(event.get("message", "") for event in c.events(job))


def submit(c, name, queue, cpu=1):
    c.api.create("Workload", name, spec={
        "queueName": queue, "podSets": [{"name": "main", "count": 1, "template": {"spec": pod_spec(cpu=cpu)}}]})


@contextlib.contextmanager
def lasting_burst(c):
    """Workloads keep arriving in a queue of their own."""
    def arrive():
        for index in itertools.count():
            submit(c, f"busy{index}", "busy")
            if over.wait(0.1):
                return

    c.queue("busy", cpu=1000)
    over, arrivals = threading.Event(), threading.Thread(target=arrive)
    arrivals.start()
    try:
        c.eventually(lambda: c.admitted("busy15"))
        yield
    finally:
        over.set()
        arrivals.join()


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
        submit(c, name, "team")
    c.eventually(lambda: counts("ClusterQueue") == counts("LocalQueue") == (20, 40))
    # Behind a backlog, Admitted takes the place of a QuotaReserved that has not been written yet.
    c.eventually(lambda: len(told_of("Admitted")) == 40)
    assert told_of("QuotaReserved") <= told_of("Admitted")
    # One that was admitted may have waited too, if Berth saw it before its queue.
    c.eventually(lambda: told_of("Pending", "quota for cpu") == names - told_of("Admitted"))
    assert all(condition(workload, "QuotaReserved") for workload in c.api.list("Workload"))


@scenario(peers="skip")
def burst_does_not_hide_whether_a_queue_is_empty(c):
    """Other counts wait 10 s from the last write."""
    def counted():
        statuses = [c.api.get(kind, "team")["status"] for kind in ("ClusterQueue", "LocalQueue")]
        return [status["pendingWorkloads"] + status["reservingWorkloads"] for status in statuses]

    c.queue("team", cpu=1)
    with lasting_burst(c):
        for cpu in (1, 2):  # one is admitted, and one waits
            submit(c, "only", "team", cpu)
            c.eventually(lambda: counted() == [1, 1], 4)
            c.api.delete("Workload", "only")
            c.eventually(lambda: counted() == [0, 0], 4)


@scenario(peers="skip")
def burst_puts_off_only_the_routine_reasons_of_a_long_line(c):
    def reason(name):
        return condition(c.api.get("Workload", name), "QuotaReserved").get("reason")

    c.queue("team", cpu=1)
    with lasting_burst(c):
        for index in range(50):
            submit(c, f"w{index}", "team")
        submit(c, "too-large", "team", cpu=2)
        c.eventually(lambda: reason("w10") == "WaitingForQuota" and reason("too-large") == "ExceedsMaxQuota", 15)
        c.consistently(lambda: reason("w49") is None, 2)
    c.eventually(lambda: reason("w49") == "WaitingForQuota", 10)
