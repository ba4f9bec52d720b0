"""Planning ahead: backfill, start estimates, and room for a Workload that has waited long."""
import calendar
import time

from rig.cluster import condition, is_true, quota
from rig.gangs import cause, keeps_waiting, nodes, start, starts, told
from rig.scenario import scenario

TIME = "%Y-%m-%dT%H:%M:%SZ"
BACKFILL = {"spec": {"queueingStrategy": "StrictFIFO"}, "annotations": {"berth.dev/backfill": "true"}}


def limit(seconds):
    return {"kueue.x-k8s.io/max-exec-time-seconds": str(seconds)}


def line_up(c, job, queue, pods=1, **fields):
    """Submits a Job whose Workload is older than any submitted afterwards."""
    c.job(job, queue, pods, **fields)
    c.eventually(lambda: c.workload(job))
    time.sleep(1.1)


@scenario(peers="fail")
def only_jobs_that_end_in_time_pass_a_blocked_gang(c):
    """KAI#1969. The gang can start in ten minutes at the latest; until then one node is idle."""
    for node in ("n1", "n2"):
        c.node(node, gpu=8)
    c.queue("team", **BACKFILL, gpu=16)
    start(c, "current", "team", labels=limit(600), gpu=8)
    line_up(c, "gang", "team", pods=2, gpu=8)
    line_up(c, "too-long", "team", labels=limit(900), gpu=8)
    line_up(c, "open-ended", "team", gpu=8)
    c.consistently(lambda: all(c.waiting(job) for job in ("gang", "too-long", "open-ended")), 2)

    for job in ("short", "short-again"):
        c.job(job, "team", labels=limit(120), gpu=8)
        c.eventually(lambda: c.running(job) == 1, 10)
        c.finish(job)
        c.eventually(lambda: is_true(c.workload(job), "Finished"))
    c.finish("current")
    c.eventually(lambda: c.running("gang") == 2)
    assert starts(c, "too-long") == starts(c, "open-ended") == 0


@scenario(peers="fail")
def backfill_lets_work_for_another_flavor_pass_only_where_asked_for(c):
    """kueue#8309. The second job for the full flavor is small enough to start, but would delay the head."""
    for pool in ("fast", "slow"):
        c.flavor(pool, nodeLabels={"pool": pool})
        c.node(pool, labels={"pool": pool}, gpu=8)
    c.queue("team", {"queueingStrategy": "StrictFIFO"}, flavors=[quota("fast", gpu=8), quota("slow", gpu=8)])
    fast, slow = ({"nodeSelector": {"pool": pool}} for pool in ("fast", "slow"))
    start(c, "current", "team", spec=fast, labels=limit(600), gpu=6)
    line_up(c, "head", "team", spec=fast, gpu=8)
    line_up(c, "elsewhere", "team", spec=slow, gpu=8)
    line_up(c, "nibbler", "team", spec=fast, gpu=2)
    c.consistently(lambda: all(c.waiting(job) for job in ("head", "elsewhere", "nibbler")))

    c.api.patch("ClusterQueue", "team", {"metadata": {"annotations": BACKFILL["annotations"]}})
    c.eventually(lambda: c.nodes_of("elsewhere") == ["slow"], 10)
    c.consistently(lambda: c.waiting("head") and c.waiting("nibbler"))
    c.finish("current")
    c.eventually(lambda: c.nodes_of("head") == ["fast"])
    assert starts(c, "nibbler") == 0


@scenario(peers="skip", config={"scheduler": {"reserveAfter": "4s"}})
def gang_that_has_waited_long_keeps_each_node_that_frees(c):
    """Without that, another queue's stream of small jobs would take the nodes one by one, for ever."""
    nodes(c, "n1", "n2")
    c.queue("large", gpu=16)
    c.queue("small", gpu=16)
    start(c, "first", "small", gpu=8)
    start(c, "second", "small", gpu=8)
    c.job("gang", "large", pods=2, gpu=8)
    keeps_waiting(c, "gang", seconds=7)

    c.job("third", "small", gpu=8)
    c.finish("first")
    keeps_waiting(c, "gang", "third")
    c.finish("second")
    c.eventually(lambda: c.running("gang") == 2)
    assert starts(c, "third") == 0


@scenario(peers="fail")
def blocked_head_is_told_when_it_will_start(c):
    def end_of(job, seconds):
        admitted = time.strptime(condition(c.workload(job), "Admitted")["lastTransitionTime"], TIME)
        return time.strftime(TIME, time.gmtime(calendar.timegm(admitted) + seconds))

    nodes(c, "n1", "n2")
    c.queue("team", gpu=100)
    start(c, "soon", "team", labels=limit(600), gpu=8)
    start(c, "late", "team", labels=limit(7200), gpu=8)
    c.job("gang", "team", pods=2, gpu=8)
    c.eventually(lambda: f"start by {end_of('late', 7200)} at the latest" in told(c, "gang"), 10)
    c.finish("late")
    c.eventually(lambda: end_of("soon", 600) in cause(c, "gang"), 15)


@scenario(peers="skip", config={"scheduler": {"reserveAfter": "2s"}})
def kept_room_outlasts_a_kill_and_serves_what_ends_in_time(c):
    nodes(c, "n1", "n2")
    c.queue("large", gpu=16)
    c.queue("small", gpu=16)
    start(c, "current", "small", labels=limit(600), gpu=8)
    c.job("gang", "large", pods=2, gpu=8)
    c.eventually(lambda: "Room is kept for it" in cause(c, "gang"))
    c.job("open-ended", "small", gpu=8)
    c.pod("unqueued", gpu=1)
    c.eventually(lambda: "has waited long" in told(c, "open-ended"))

    c.restart()
    c.consistently(lambda: c.waiting("open-ended") and not c.node_of("unqueued"))
    start(c, "short", "small", labels=limit(60), gpu=8)
    for job in ("short", "current"):
        c.finish(job)
    c.eventually(lambda: c.running("gang") == 2)
    assert starts(c, "open-ended") == 0 and not c.node_of("unqueued")
