"""`berth simulate` replays what a cluster really ran, and compares two runs."""
import json
import os
import re
import subprocess
import time
from datetime import datetime
from pathlib import Path

import yaml

from rig.cluster import QUEUE_LABEL, condition, is_true, pod_spec
from rig.kubelet import RUN_SECONDS
from rig.scenario import scenario

ROOT = Path(__file__).resolve().parents[3]
EXAMPLE = ROOT / "manifests/examples/simulation"
REPLAY = "berth simulate --config config.yaml -f cluster.yaml --replay"


def commands(heading):
    """Those between a heading of the manual and the next."""
    section = (ROOT / "docs/simulating.md").read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return "".join(re.findall(r"```sh\n(.*?)```", section, re.S)).replace("\\\n", "").splitlines()


def take_dump(c):
    for command in commands("Taking a dump"):
        shell(c, command)


def shell(c, command, status=0):
    folder = c.plane.folder / "shell"
    if not folder.exists():
        (folder / "bin").mkdir(parents=True)
        (folder / "bin/berth").symlink_to(Path(c.system.binary).resolve())
    env = {**os.environ, "KUBECONFIG": str(c.plane.kubeconfig), "KUBECACHEDIR": str(c.plane.folder / "cache"),
           "PATH": f"{folder}/bin:{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-c", command], cwd=folder, env=env, text=True, capture_output=True, timeout=120,
                          stdin=subprocess.DEVNULL)
    assert done.returncode == status, f"{command}: {done.stderr}"
    return done.stderr if status else done.stdout


def printed(c, command):
    return json.loads(shell(c, f"{command} -o json"))


def by_name(run):
    return {job["name"]: job for job in run["jobs"]}


def seconds_between(workload, first, last):
    start, end = (datetime.fromisoformat(condition(workload, kind)["lastTransitionTime"]) for kind in (first, last))
    return (end - start).total_seconds()


def live_a_week(c):
    """On one node, four Jobs take turns. Then one runs, one waits, and one is deactivated."""
    c.node("n1", gpu=8)
    c.queue("team", gpu=8)
    c.pod("agent", spec={"nodeName": "n1"}, cpu=1)
    for name, limit in (("first", 60), ("long", 600), ("short", 30), ("overrun", 2)):
        c.job(name, "team", labels={"kueue.x-k8s.io/max-exec-time-seconds": str(limit)}, gpu=8)
        c.eventually(lambda: c.workload(name))
        time.sleep(1)  # creation times count in seconds
    for name, seconds in (("first", 2), ("long", 6), ("short", 2)):
        c.eventually(lambda: c.running(name))
        time.sleep(seconds)
        c.finish(name)
        c.eventually(lambda: is_true(c.workload(name), "Finished"))
    c.eventually(lambda: not c.workload("overrun")["spec"]["active"] and not c.admitted("overrun"))
    c.job("runs", "team", gpu=8)
    c.eventually(lambda: c.running("runs"))
    for name in ("waits", "withdrawn"):
        c.job(name, "team", gpu=8)
        c.eventually(lambda: c.waiting(name))
    c.kubectl("patch", "workload", c.workload("withdrawn")["metadata"]["name"], "--type=merge", "-p",
              '{"spec": {"active": false}}')
    c.kubectl("delete", "job", "long", "--cascade=orphan")


@scenario(peers="skip")
def manual_replays_what_the_daemon_ran_and_shows_what_would_have_helped(c):
    live_a_week(c)
    take_dump(c)
    plain, more_nodes, short_first, save_workloads, with_history = commands("Replaying last week")

    replayed = printed(c, plain)
    jobs = by_name(replayed)
    assert [replayed["replay"][state] for state in ("ended", "running", "waiting")] == [4, 1, 1], replayed["replay"]
    assert replayed["replay"]["leftOut"] == {"endedEarlier": 0, "neverRan": 0, "inactive": 1, "withoutWorkload": 0}
    assert len(replayed["jobs"]) == 7 and (jobs["agent"]["started"], jobs["agent"]["finished"]) == (0, None)
    for name in ("first", "short"):
        ran = seconds_between(c.workload(name), "Admitted", "Finished")
        assert jobs[name]["kind"] == "Job" and jobs[name]["finished"] - jobs[name]["started"] == ran
    assert jobs["short"]["recorded"]["wait"] >= 8 and jobs["waits"]["recorded"]["wait"] is None
    assert replayed["replay"]["deviation"]["max"] <= 5, replayed["jobs"]
    assert re.search(r"team +mean wait +\d+s +\d+s", shell(c, plain))

    before, after = printed(c, more_nodes)["runs"]
    assert before["jobs"] == replayed["jobs"] and after["label"] == "with 8 more nodes like n1, quota to match"
    assert after["queued"]["wait"]["max"] == 0 and after["queues"][0]["resources"][0]["quota"] == 72
    assert after["label"] in (c.plane.folder / "shell/week.html").read_text()

    before, after = map(by_name, printed(c, short_first)["runs"])
    assert after["short"]["wait"] < before["short"]["wait"]
    assert re.search(r"RECORDED +AS IT IS +CHANGED +DIFFERENCE", shell(c, short_first))

    assert printed(c, f"{REPLAY} --since 1s")["replay"]["leftOut"]["endedEarlier"] >= 3

    shell(c, f"mkdir history && {save_workloads}")
    c.kubectl("delete", "job", "first")
    c.eventually(lambda: not c.workload("first"))
    take_dump(c)
    assert "first" not in by_name(printed(c, plain)) and by_name(printed(c, with_history))["first"] == jobs["first"]


@scenario(peers="skip")
def pods_groups_services_and_victims_are_each_replayed_once(c):
    c.node("n1", gpu=8)
    c.queue("team", {"preemption": {"withinClusterQueue": "LowerPriority"}}, gpu=8)
    queued = {QUEUE_LABEL: "team"}
    c.api.create("Deployment", "server", labels=queued, spec={
        "replicas": 2, "selector": {"matchLabels": {"app": "server"}},
        "template": {"metadata": {"labels": {"app": "server"}}, "spec": pod_spec(
            {"restartPolicy": "Always", "priorityClassName": c.priority(20)}, gpu=1)}})
    c.pod("lone", labels=queued, annotations={RUN_SECONDS: "2"}, gpu=1)
    for name in ("member-1", "member-2"):
        c.pod(name, labels={**queued, "kueue.x-k8s.io/pod-group-name": "group"},
              annotations={RUN_SECONDS: "2", "kueue.x-k8s.io/pod-group-total-count": "2"}, gpu=2)
    c.eventually(lambda: all(is_true(c.workload(name), "Finished") for name in ("lone", "group")))
    c.job("victim", "team", seconds=5, gpu=6)
    c.eventually(lambda: c.running("victim"))
    time.sleep(1)  # creation times count in seconds
    c.job("urgent", "team", priority=10, seconds=2, gpu=6)
    c.eventually(lambda: is_true(c.workload("victim"), "Finished"))
    take_dump(c)

    replayed = printed(c, REPLAY)
    fates = [(job["name"], job["kind"], job["nodes"], job["finished"] is not None) for job in replayed["jobs"]]
    assert sorted(fates) == [
        ("group", "PodGroup", ["n1", "n1"], True), ("lone", "Pod", ["n1"], True),
        ("server", "Deployment", ["n1", "n1"], False), ("urgent", "Job", ["n1"], True), ("victim", "Job", ["n1"], True)]
    assert replayed["queued"]["evictions"] == replayed["queued"]["recorded"]["evictions"] == 1


@scenario(peers="skip")
def each_run_of_a_comparison_is_the_run_that_its_own_files_give(c):
    day = f"berth simulate -f {EXAMPLE}/day"
    alone = [printed(c, day), printed(c, f"{day} {EXAMPLE}/backfill.yaml")]
    assert set(alone[0]) == {"end", "cutShort", "totals", "queues", "reservations", "jobs"}
    for change in ("--annotate berth.dev/backfill=true", "--annotate language:backfill=true vision:backfill=true",
                   f"--with {EXAMPLE}/backfill.yaml", f"--with - < {EXAMPLE}/backfill.yaml"):
        assert [run["jobs"] for run in printed(c, f"{day} {change}")["runs"]] == [run["jobs"] for run in alone], change

    shown = re.search(r"```console\n\$ (.*?)\n(.*?)```", (ROOT / "docs/simulating.md").read_text(), re.S)
    table = shell(c, f"cd {ROOT} && {shown[1]}").splitlines()
    assert [line for line in shown[2].splitlines() if line not in table] == ["..."]

    unqueued = {"apiVersion": "config.kueue.x-k8s.io/v1beta2", "kind": "Configuration",
                "integrations": {"frameworks": ["pod"]}}
    (c.plane.folder / "shell/other.yaml").write_text(yaml.safe_dump(unqueued))
    assert [run["queued"]["jobs"] for run in printed(c, f"{day} --with-config other.yaml")["runs"]] == [40, 0]


@scenario(peers="skip")
def flag_that_cannot_be_followed_is_named(c):
    for flags, status, error in (("--replay", 1, "--replay: the input has no Workload that ran and finished"),
                                 ("--since 7d", 2, "--since requires --replay"),
                                 ("--replay --since week", 2, "--since: must be a duration"),
                                 ("--keep-quota", 2, "--keep-quota requires --add-nodes"),
                                 ("--add-nodes many", 1, "--add-nodes many: must be a number"),
                                 ("--add-nodes 8:gpu-9", 1, "--add-nodes: the input has no Node gpu-9"),
                                 ("--annotate oder=fifo", 1, "did you mean berth.dev/order?"),
                                 ("--annotate $'\\e[2J:order=fifo'", 1, "no ClusterQueue \\x1b[2J"),
                                 ("--with missing.yaml", 1, "missing.yaml: cannot be read"),
                                 ("- --with -", 1, "--with -: standard input is already read by -f"),
                                 ("--with-config missing.yaml", 1, "missing.yaml")):
        assert error in shell(c, f"berth simulate -f {EXAMPLE}/day {flags}", status), flags
