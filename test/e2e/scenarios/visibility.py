"""The daemon's answers, through the real aggregator and with the shipped roles."""
import http.client
import json
import re
import signal
import ssl
import subprocess
import time

from rig.api import refusal
from rig.cluster import GPU, is_true, quota
from rig.faults import two_replicas
from rig.gated import queued_pod
from rig.scenario import scenario
from rig.visibility import BERTH_API, KUEUE_API, User, draft, install_visibility, line_up, start, team

HOUR = {"kueue.x-k8s.io/max-exec-time-seconds": "3600"}
# Every name in the other team's namespace has this word in it.
SECRET = "skunk"
THEIRS = f"{SECRET}works"


def two_teams(c, spec=None, gpus=8):
    """`gpus` is their quota, for one node of 8."""
    c.node("n1", gpu=8)
    c.queue("shared", spec, gpu=gpus)
    install_visibility(c)
    team(c, THEIRS, "shared")
    return team(c, "lab", "shared")


def in_order(c, *jobs):
    """Jobs that are created within one second have no order."""
    for name, ns in jobs:
        line_up(c, name, "shared", ns=ns, labels=HOUR, gpu=8)
        time.sleep(1.1)


def all_that_is_shown(c, user):
    """Every answer, object and event that the user can get about the namespace `lab`."""
    shown = [user.text("get", "jobs,workloads,localqueues,events", "-o", "yaml", program="kubectl"),
             user.api.raw("GET", f"{KUEUE_API}/clusterqueues/shared/pendingworkloads"),
             user.api.raw("GET", f"{BERTH_API}/namespaces/lab/reports/board"),
             json.dumps(c.api.list("Pod", "lab"))]
    for output in ("table", "json"):
        shown += [user.text("queues", "-o", output), user.text("queues", "-A", "-o", output),
                  user.text("usage", "--by", "namespace,queue", "-o", output),
                  user.text("explain", "-f", "-", "-o", output, stdin=draft("new", "shared", gpu=8))]
        shown += [user.text("explain", "job", job["metadata"]["name"], "-o", output)
                  for job in c.api.list("Job", "lab")]
    return "\n".join(shown)


def leaks(text):
    return [line for line in text.splitlines() if SECRET in line]


@scenario(peers="skip")
def user_gets_the_whole_answer_about_their_own_jobs(c):
    user = two_teams(c)
    start(c, f"{SECRET}-runs", "shared", ns=THEIRS, labels=HOUR, gpu=8)
    in_order(c, (f"{SECRET}-first", THEIRS), ("early", "lab"), ("late", "lab"))

    report = c.eventually(lambda: user.json("queues"))
    assert (report["missing"], report["notes"], report["running"]) == ([], [], []), report
    assert [(each["name"], each["position"]) for each in report["waiting"]] == [("early", 2), ("late", 3)], report
    assert (report["runningElsewhere"], report["waitingElsewhere"]) == (1, 1), report
    assert report["clusterQueues"][0]["quotas"][0]["used"] == "8", report

    admin = User(c, "manager", "berth-batch-admin")
    answer, theirs = user.explain("job/late"), admin.explain("job/late", "-n", "lab")
    assert [each["name"] for each in answer["line"]["ahead"]] == ["early"], answer
    assert [each["name"] for each in theirs["line"]["ahead"]] == [f"{SECRET}-first", "early"], theirs
    direct = User(c, "operator", "berth-inspector").explain("job/late", "-n", "lab", "--direct")
    assert answer["start"]["when"] == "By" and {**answer, "line": None} == {**direct, "line": None}, (answer, direct)
    assert "Partial" not in user.text("explain", "job/late")
    assert user.explain("-f", "-", stdin=draft("new", "shared", gpu=8))["line"]["position"] == 4
    assert leaks(all_that_is_shown(c, user)) == []

    c.job("just-now", "shared", ns="lab", gpu=8)
    c.eventually(lambda: c.workload("just-now", "lab"))
    assert user.explain("job/just-now")["line"]["position"] == 4


@scenario(peers="skip")
def standby_answers_too_and_counts_usage_on_from_a_dead_leader(c):
    leader, _ = two_replicas(c)
    user = two_teams(c)
    began = time.monotonic()
    start(c, "runs", "shared", ns="lab", labels=HOUR, gpu=8)
    line_up(c, "next", "shared", ns="lab", gpu=8)
    c.eventually(lambda: user.explain("job/next")["start"]["time"] == user.explain("job/runs")["ends"] is not None)
    c.eventually(lambda: c.api.list("DailyUsage"))
    leader.stop()
    c.finish("runs", ns="lab")
    c.eventually(lambda: c.running("next", "lab") == 1)
    time.sleep(3)
    row, = user.json("usage")["items"]
    assert abs(row["hours"] * 3600 / 8 - (time.monotonic() - began)) < 5, (row, time.monotonic() - began)


@scenario(peers="skip", config={"scheduler": {"reserveAfter": "1s"}})
def no_hold_or_eviction_gives_away_a_name(c):
    user = two_teams(c, {"preemption": {"withinClusterQueue": "LowerPriority"}}, gpus=99)
    admin = User(c, "manager", "berth-batch-admin")
    start(c, "victim", "shared", ns="lab", labels=HOUR, gpu=4)
    line_up(c, f"{SECRET}-starved", "shared", ns=THEIRS, gpu=8)
    c.eventually(lambda: "Room is kept" in json.dumps(c.workload(f"{SECRET}-starved", THEIRS)))
    line_up(c, "kept-out", "shared", ns="lab", gpu=2)
    start(c, "guest", "shared", ns="lab", annotations={"berth.dev/opportunistic": "true"}, gpu=1)
    assert "kept for a Workload of another namespace" in json.dumps(c.events("kept-out", ns="lab"))
    c.eventually(lambda: f"{THEIRS}/job-{SECRET}-starved" in admin.text("explain", "job/kept-out", "-n", "lab"))
    assert f"held for Job {THEIRS}/{SECRET}-starved" in admin.text("explain", "job/guest", "-n", "lab")
    assert leaks(all_that_is_shown(c, user)) == []

    start(c, f"{SECRET}-urgent", "shared", ns=THEIRS, priority=5, gpu=8)
    c.eventually(lambda: c.waiting("victim", "lab") and c.events("victim", "Preempted", "lab"))
    c.eventually(lambda: f"accommodate Job {THEIRS}/{SECRET}-urgent" in admin.text("explain", "job/victim", "-nlab"))
    answer = user.text("explain", "job/victim")
    assert "accommodate a Workload of another namespace" in answer and "UID" not in answer, answer

    top = {"priorityClassName": c.priority(9)}
    victim, = user.explain("-f", "-", stdin=draft("top", "shared", top, gpu=8))["victims"]
    assert (victim["name"], victim["clusterQueue"], victim["priority"]) == (None, "shared", 5), victim
    start(c, "top", "shared", ns="lab", priority=9, gpu=8)
    c.eventually(lambda: c.events("top", "PreemptedWorkload", "lab"))
    assert leaks(all_that_is_shown(c, user)) == []


@scenario(peers="skip")
def pending_workloads_are_listed_as_kueue_lists_them(c):
    user = two_teams(c)
    start(c, "runs", "shared", gpu=8)
    in_order(c, ("one", "lab"), (f"{SECRET}-two", THEIRS), ("three", "lab"))
    line_up(c, f"{SECRET}-urgent", "shared", ns=THEIRS, priority=5, gpu=8)
    admin = User(c, "manager", "berth-batch-admin")

    def places(who, path, root=KUEUE_API):
        return [(item["metadata"]["ownerReferences"][0]["name"], item["positionInClusterQueue"],
                 item["positionInLocalQueue"]) for item in json.loads(who.api.raw("GET", root + path))["items"]]
    whole, own = "/clusterqueues/shared/pendingworkloads", "/namespaces/lab/localqueues/shared/pendingworkloads"
    everyone = [(f"{SECRET}-urgent", 0, 0), ("one", 1, 0), (f"{SECRET}-two", 2, 1), ("three", 3, 1)]
    assert places(admin, whole) == places(admin, whole + "?limit=0") == everyone
    assert places(admin, whole, KUEUE_API.replace("beta2", "beta1")) == everyone
    assert places(admin, whole + "?offset=1&limit=2") == everyone[1:3] and places(admin, whole + "?limit=-1") == []
    assert places(user, own) == places(user, whole) == everyone[1::2]
    assert places(user, own + "?offset=1") == everyone[3:]
    for path, words in [(own + "?limit=many", "HTTP 400"), (own.replace("shared", "gone"), "HTTP 404"),
                        (own.replace("lab", THEIRS), "HTTP 403")]:
        assert words in refusal(user.api.raw, "GET", KUEUE_API + path), path
    assert "reports" in c.kubectl("api-resources", "--api-group=visibility.berth.dev")

    c.api.delete("Namespace", THEIRS)
    c.eventually(lambda: not c.api.get("Namespace", THEIRS), 90)


@scenario(peers="skip", program="kueuectl")
def kueuectl_shows_positions_and_pauses(c, kueuectl):
    user = two_teams(c)
    start(c, "runs", "shared", ns="lab", gpu=8)
    in_order(c, (f"{SECRET}-first", THEIRS), ("early", "lab"), ("late", "lab"))
    listing = user.text("list", "workload", program=kueuectl)
    heading, *rows = listing.splitlines()
    column = heading.index("POSITION IN QUEUE")
    assert [(row.split()[2], row[column]) for row in rows] == [("early", "0"), ("late", "1"), ("runs", " ")], listing
    user.text("stop", "workload", c.workload("runs", "lab")["metadata"]["name"], program=kueuectl)
    c.eventually(lambda: c.running(f"{SECRET}-first", THEIRS) == 1)


@scenario(peers="skip")
def only_the_front_proxy_is_believed_about_who_asks(c):
    user = two_teams(c)
    line_up(c, f"{SECRET}-waits", "shared", ns=THEIRS, gpu=9)
    boss = {"X-Remote-User": "boss", "X-Remote-Group": "system:masters"}

    def ask(path, headers, certificate=None, body=None):
        tls = ssl._create_unverified_context()
        if certificate:
            tls.load_cert_chain(*certificate)
        daemon = http.client.HTTPSConnection("127.0.0.1", c.system.visibility_port, context=tls, timeout=30)
        daemon.request("POST" if body else "GET", BERTH_API + path, body, headers)
        reply = daemon.getresponse()
        return reply.status, reply.read().decode()

    make = c.plane.certificate
    proxy = (c.plane.folder / "front-proxy.crt", c.plane.folder / "front-proxy.key")
    token = {"Authorization": f"Bearer {user.token}"}
    for headers, certificate, status in [
            (boss, proxy, 200), (boss, None, 401), ({}, proxy, 401), ({"X-Remote-User": "nobody"}, proxy, 403),
            (boss, make("own", "/CN=front-proxy"), 401),
            (boss, make("misnamed", "/CN=another", "front-proxy-ca"), 401),
            (boss, make("client", "/CN=front-proxy", "client-ca"), 403),
            ({}, make("master", "/CN=root/O=system:masters", "client-ca"), 200),
            ({**boss, **token}, None, 403), ({"Authorization": "Bearer wrong"}, None, 401)]:
        answer = ask("/reports/queues", headers, certificate)
        assert (answer[0], SECRET in answer[1]) == (status, status == 200), (headers, certificate, answer)
    assert "may not get reports.visibility.berth.dev across the cluster" in ask("/reports/queues", token)[1]
    assert ask("/namespaces/lab/reports/queues", token)[0] == 200

    # The question names the namespace a second time, and that one is not the user's.
    theirs = json.dumps(c.api.get("Job", f"{SECRET}-waits", THEIRS))
    kind = {"apiVersion": "batch/v1", "kind": "Job", "json": theirs}
    for question in ({"objects": [{**kind, "plural": "jobs"}]}, {"drafts": [{**kind, "lines": [1]}]},
                     {"drafts": [{**kind, "json": "[]", "lines": [1]}]}, {"objects": [{**kind, "json": "{"}]}, [], {}):
        status, text = ask("/namespaces/lab/explanations", token, body=json.dumps(question))
        assert status == 400 and SECRET not in text, (question, status, text)


@scenario(peers="skip")
def without_the_daemon_the_cluster_is_read_and_one_line_says_why(c):
    c.node("n1", gpu=8)
    c.queue("shared", gpu=8)
    user, operator = team(c, "lab", "shared"), User(c, "operator", "berth-inspector")
    line_up(c, "large", "shared", ns="lab", gpu=9)

    def caveat(*args):
        line, = [line for line in user.text(*args).splitlines() if line.startswith("Partial:")]
        assert len(line) < 300 and "berth-inspector" in line, line
        return line
    assert "visibility API is not installed" in caveat("explain", "job/large")
    install_visibility(c)
    assert "may not get reports.visibility.berth.dev across the cluster" in caveat("queues", "-A")
    done = user.run("explain", "job/large", "-n", "default")
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and 'cannot get resource "jobs"' in done.stderr, done
    done = user.run("queues", "nowhere")
    assert (done.returncode, done.stderr) == (1, 'berth: there is no ClusterQueue or cohort named "nowhere"\n'), done

    c.system.stop()
    assert "the daemon does not answer" in caveat("queues")
    assert operator.explain("job/large", "-n", "lab")["start"]["when"] == "Never"
    c.system.start()
    c.eventually(lambda: user.explain("job/large")["line"]["position"] == 1, 60)


@scenario(peers="skip")
def queues_show_who_holds_what_and_omit_no_stuck_job(c):
    c.node("n1", gpu=8)
    c.flavor("default")
    c.queue("shared", flavors=[quota(gpu=8, cpu=4, memory=0)])
    install_visibility(c)
    user, operator = team(c, "lab", "shared"), User(c, "operator", "berth-inspector")
    start(c, "train", "shared", ns="lab", labels=HOUR, gpu=6, cpu=1)
    start(c, "index", "shared", ns="lab", cpu=2)
    line_up(c, "sweep", "shared", ns="lab", gpu=4)
    c.job("mistyped", "shared", ns="lab", labels={"kueue.x-k8s.io/priority-class": "urgnet"}, gpu=1)
    c.pod("half", {"schedulerName": "default-scheduler"}, ns="lab", cpu=1,
          labels={"kueue.x-k8s.io/queue-name": "shared", "kueue.x-k8s.io/pod-group-name": "pair"},
          annotations={"kueue.x-k8s.io/pod-group-total-count": "2"})
    queued_pod(c, "elsewhere", "shared", group="pair", size=2, cpu=1)

    for who, flags in ((user, []), (operator, ["-n", "lab", "--direct"])):
        c.eventually(lambda: len(who.json("queues", *flags)["waiting"]) == 3)
        report = who.json("queues", *flags)
        causes = {each["name"]: each["message"] for each in report["waiting"]}
        assert "urgnet" in causes["mistyped"] and "has 1 of the 2 pods" in causes["half"], causes
        train, index = report["running"]
        assert (train["name"], index["ends"]) == ("train", None), report
        assert train["ends"] == who.explain("job/train", *flags)["ends"] is not None, report
        listing = who.text("queues", *flags)
        assert "mistyped" in listing and "half" in listing and "memory" not in listing, listing
        # Stuck jobs count against the limit by themselves, so a long line does not hide them.
        listing = who.text("queues", "--limit=1", *flags)
        assert f"1 cpu, 6 {GPU} in default" in listing and "index" not in listing and "sweep" in listing, listing
        assert ("mistyped" in listing) != ("half" in listing), listing
        listing = who.text("queues", "--resource=gpu", *flags)
        assert "train" in listing and "index" not in listing and "cpu" not in listing, listing
        assert "tpu" in who.run("queues", "--resource=tpu", *flags).stderr

    command = [c.system.binary, "queues", "--watch"]
    with subprocess.Popen(command, env=user.env, stdout=subprocess.PIPE, text=True) as watch:
        try:
            assert any("job/sweep" in line and "insufficient" in line for line in watch.stdout)
            c.finish("train", ns="lab")
            lines = (line for line, _ in zip(watch.stdout, range(300)))
            assert any("job/sweep" in line and "no limit" in line for line in lines)
        finally:
            watch.send_signal(signal.SIGINT)


@scenario(peers="skip")
def messages_about_topology_name_their_cure(c):
    c.node("n1", {"rack": "a", "pool": "racked"}, gpu=8)
    c.api.create("Topology", "hall", spec={"levels": [{"nodeLabel": "rack"}]})
    c.flavor("racked", nodeLabels={"pool": "racked"}, topologyName="hall")
    c.flavor("loose", nodeLabels={"pool": "loose"})
    c.queue("shared", flavors=[quota("racked", gpu=8), quota("loose", gpu=0)])
    line_up(c, "plain", "shared", gpu=1)
    key, = re.findall(r'annotate the pod template with (\S+): "true"', c.events("plain", "Pending")[0]["message"])
    start(c, "cured", "shared", pod_annotations={key: "true"}, gpu=1)

    misplaced = json.loads(draft("misplaced", "shared", gpu=1))
    misplaced["metadata"]["annotations"] = {key: "true"}
    done = User(c, "member", "berth-batch-user", "default").run("create", "-f", "-", program="kubectl",
                                                                stdin=json.dumps(misplaced))
    assert done.returncode == 0 and "Put it on the pod template" in done.stderr, done


@scenario(peers="skip")
def user_may_pause_a_job_and_change_nothing_else(c):
    c.node("n1", gpu=8)
    c.queue("shared", gpu=8)
    user = team(c, "lab", "shared")
    start(c, "train", "shared", ns="lab", gpu=8)
    name = c.workload("train", "lab")["metadata"]["name"]
    c.eventually(lambda: "only spec.active" in refusal(
        user.api.raw, "PATCH", c.api.path("Workload", name, "lab") + "?dryRun=All", {"spec": {"priority": 9}},
        "application/merge-patch+json"))
    for change in ({"metadata": {"finalizers": None}}, {"metadata": {"ownerReferences": None}},
                   {"metadata": {"annotations": {"berth.dev/movable": "true"}}}, {"metadata": {"managedFields": [{}]}},
                   {"spec": {"active": False, "priority": None}}):
        assert "only spec.active" in refusal(user.api.patch, "Workload", name, change, "lab"), change
    assert "HTTP 403" in refusal(user.api.patch, "Workload", name, {"status": {"admission": None}}, "lab", "status")

    user.api.patch("Workload", name, {"spec": {"active": False}}, "lab")
    c.eventually(lambda: c.waiting("train", "lab") and is_true(c.workload("train", "lab"), "Evicted"))
    User(c, "manager", "berth-batch-admin").api.patch("Workload", name, {"spec": {"priority": 9}}, "lab")
    user.api.patch("Workload", name, {"spec": {"active": True}}, "lab")
    c.eventually(lambda: c.running("train", "lab") == 1)

    c.api.patch("ClusterQueue", "shared", {"spec": {"stopPolicy": "Hold"}})
    assert c.kubectl("get", "clusterqueues").split()[-1] == "Hold"
