"""`berth queues` and `berth explain`: true answers, kubectl's habits, and not one write."""
import contextlib
import json
import socket
import time

import yaml

from rig.cluster import GPU, QUEUE_LABEL, quota
from rig.faults import Proxy
from rig.gated import queued_pod, replicas, service
from rig.process import free_port
from rig.scenario import scenario
from rig.visibility import User, draft, line_up, start

HOUR = {"kueue.x-k8s.io/max-exec-time-seconds": "3600"}


@contextlib.contextmanager
def without_writes(c):
    proxy = Proxy(c.plane)
    proxy.open()
    try:
        yield proxy
    finally:
        proxy.close()
    assert proxy.writes == []


@scenario(peers="skip")
def what_explain_foretells_is_what_the_daemon_then_does(c):
    for pool in ("a100", "h100"):
        c.flavor(pool, nodeLabels={"pool": pool})
    for node in ("a1", "a2", "h1"):
        c.node(node, labels={"pool": node[0] + "100"}, gpu=8)
    c.node("h2", labels={"pool": "h100"}, taints=[{"key": "example.com/repair", "effect": "NoSchedule"}], gpu=8)
    c.queue("vision", {"cohortName": "lab", "preemption": {"reclaimWithinCohort": "Any"}},
            flavors=[quota("a100", gpu=12), quota("h100", gpu=16)])
    c.queue("speech", {"cohortName": "lab"}, flavors=[quota("a100", gpu=4)])
    start(c, "segment", "vision", spec={"nodeSelector": {"pool": "h100"}}, labels=HOUR, gpu=6)
    start(c, "whisper", "speech", gpu=8)
    start(c, "detect", "vision", gpu=4)
    line_up(c, "pretrain", "vision", spec={"nodeSelector": {"pool": "h100"}}, gpu=8)
    time.sleep(1.1)
    line_up(c, "dictate", "speech", pods=2, gpu=4)
    line_up(c, "typo", "vison", gpu=1)

    with without_writes(c) as proxy:
        user = User(c, "operator", "berth-inspector", proxy=proxy)
        report = user.json("queues")
        assert (report["missing"], report["notes"]) == ([], []), report
        speech, vision = report["clusterQueues"]
        assert [speech["quotas"][0][key] for key in ("nominal", "used", "borrowed")] == ["4", "8", "4"], speech
        assert (speech["share"], vision["share"], report["cohorts"][0]["quotas"][0]["used"]) == (125, 0, "12"), report
        assert [(each["name"], each["position"]) for each in report["waiting"]] == [
            ("dictate", 1), ("pretrain", 1), ("typo", None)], report

        waiter = user.explain("jobs.batch", "pretrain")
        assert [(row["reason"], row["nodes"]) for row in waiter["nodes"][0]["rejected"]] == [
            ("node(s) didn't match Pod's node affinity/selector", ["a1", "a2"]), (f"Insufficient {GPU}", ["h1"]),
            ("node(s) had untolerated taint(s) example.com/repair", ["h2"])], waiter
        assert waiter["start"] == {"when": "By", "time": user.explain("job/segment")["ends"], "expected": None}, waiter
        assert "vison doesn't exist" in user.text("explain", "job/typo")
        assert user.explain("pod", c.pods("whisper")[0]["metadata"]["name"])["state"] == "Bound"

        small = user.explain("-f", "-", stdin=draft("small", "vision", gpu=4))
        large = user.explain("-f", "-", stdin=draft("large", "vision", gpu=8))
        assert (small["state"], large["state"]) == ("CanStart", "Preempting"), (small, large)
        assert [victim["name"] for victim in large["victims"]] == ["whisper"], large

    c.apply(draft("large", "vision", gpu=8))
    c.eventually(lambda: c.nodes_of("large") == large["assignments"][0]["nodes"] and c.waiting("whisper"))


@scenario(peers="skip")
def topology_that_keeps_a_job_waiting_is_named(c):
    for name in ("n1", "n2"):
        c.node(name, {"rack": name, "pool": "gpus"}, gpu=8)
    c.api.create("Topology", "hall", spec={"levels": [{"nodeLabel": "rack"}]})
    c.flavor("gpus", nodeLabels={"pool": "gpus"}, topologyName="hall")
    c.queue("team", flavors=[quota("gpus", gpu=16)])
    start(c, "first", "team", gpu=1)
    line_up(c, "wide", "team", pods=2, gpu=8, pod_annotations={"kueue.x-k8s.io/podset-required-topology": "rack"})
    with without_writes(c) as proxy:
        answer = User(c, "operator", "berth-inspector", proxy=proxy).explain("job/wide")
    assert answer["start"]["when"] == "Never" and answer["remarks"] == ["All its pods must be in one rack."], answer


@scenario(peers="skip")
def gated_pods_and_their_parents_are_explained(c):
    c.node("n1", cpu=4)
    c.queue("team", cpu=2)
    service(c, "Deployment", "web", "team", 3, cpu=1)
    c.eventually(lambda: replicas(c, "web") == ["gated", "running", "running"])
    service(c, "StatefulSet", "store", "team", 2, cpu=1)
    service(c, "Deployment", "free", None, 0)
    queued_pod(c, "half", "team", group="pair", size=2, cpu=1)
    c.pod("huge", cpu=64)
    c.eventually(lambda: c.workload("store") and replicas(c, "store") and len(c.api.list("Workload")) == 4)
    replica_set = c.eventually(lambda: c.kubectl("get", "rs", "-l", "app=free", "-o", "name").strip())
    with without_writes(c) as proxy:
        user = User(c, "operator", "berth-inspector", proxy=proxy)
        for target, state, words in [("deploy/web", "Waiting", "3 Workloads, with 1 waiting"),
                                     ("sts/store", "Waiting", "2 needed, 0 free"),
                                     ("po/store-0", "Waiting", "2 needed, 0 free"),
                                     ("deployments.apps/free", "NotQueued", QUEUE_LABEL),
                                     ("pod/half", "Gated", "1 of the 2 pods"),
                                     ("pod/huge", "Unschedulable", "Insufficient cpu"),
                                     (replica_set, "NotQueued", "does not queue the kind ReplicaSet")]:
            answer = user.explain(target)
            assert answer["state"] == state and words in json.dumps(answer), (target, answer)


@scenario(peers="skip")
def kubectls_habits_hold_and_missing_rights_are_named(c):
    c.node("n1", gpu=8)
    c.queue("team", gpu=2)
    c.api.create("Namespace", "lab")
    c.api.create("LocalQueue", "team", "lab", spec={"clusterQueue": "team"})
    line_up(c, "theirs", "team", ns="lab", gpu=4)
    line_up(c, "typo", "misspelt", gpu=1)

    with without_writes(c) as proxy:
        user = User(c, "operator", "berth-inspector", proxy=proxy)
        member = User(c, "member", "berth-batch-user", "lab", proxy)
        for each in (user, member):
            kubeconfig = yaml.safe_load(each.kubeconfig.read_text())
            current = kubeconfig["contexts"][0]["context"]
            kubeconfig["contexts"].append({"name": "lab", "context": {**current, "namespace": "lab"}})
            each.kubeconfig.write_text(yaml.safe_dump(kubeconfig))

        for flags, names in [([], ["typo"]), (["-n", "lab"], ["theirs"]), (["--context=lab"], ["theirs"]),
                             (["-A"], ["theirs", "typo"])]:
            assert [each["name"] for each in user.json("queues", *flags)["waiting"]] == names, flags
        assert user.explain("job/theirs", "-A")["namespace"] == "lab"
        for before in (["-n", "lab"], ["-nlab"], ["--context=lab", "--request-timeout", "9s"], ["-A"]):
            assert user.json(*before, "explain", "job/theirs")["items"][0]["namespace"] == "lab", before
        assert user.json("-n", "explain", "queues")["waiting"] == []
        assert "\x1b[" in user.on_a_terminal("queues")
        assert "\x1b" not in user.on_a_terminal("queues", NO_COLOR="1") + user.text("queues")
        for args, status, words in [(["explain", "job/theirs"], 1, "theirs"), (["explain", "gizmo/x"], 1, "gizmo"),
                                    (["explain", "theirs"], 2, "KIND/NAME"), (["queues", "-o", "xml"], 2, "xml"),
                                    (["queues", "--context", "gone"], 1, "gone"), (["qeues"], 2, "queues, explain"),
                                    (["explain", "lq/team"], 1, "berth queues"),
                                    (["explain", "-f", "a", "b"], 2, "its own -f")]:
            done = user.run(*args)
            assert (done.returncode, done.stdout) == (status, "") and words in done.stderr, done

        listing, answer = (member.text(*args, "--context", "lab") for args in (["queues"], ["explain", "job/theirs"]))
        for words in (GPU, "clusterqueues", "nodes", "berth-inspector", "default Configuration is assumed"):
            assert words in listing and words in answer, (words, listing, answer)

        plugins = c.plane.folder / "plugins"
        plugins.mkdir()
        for name in ("berth", "kubectl-berth", "kubectl_complete-berth"):
            (plugins / name).symlink_to(c.system.binary)
        user.env["PATH"] = f"{plugins}:{user.env['PATH']}"
        assert "Usage: kubectl berth explain" in user.text("berth", "explain", "--help", program="kubectl")
        assert "job/typo" in user.run("__complete", "berth", "explain", "job/t", program="kubectl").stdout
        for words, offered in [("qu", "queues"), ("queues -o j", "json"), ("queues --all", "--all-namespaces"),
                               ("explain -n lab jobs t", "theirs"), ("explain pyt", "pytorchjob/"),
                               ("queues --output = j", "json"), ("--namespace = lab explain jobs t", "theirs")]:
            script = (f"source <(berth completion bash); COMP_WORDS=(berth {words}); COMP_CWORD={len(words.split())}; "
                      '_berth; echo "${COMPREPLY[@]}"')
            assert user.text("-c", script, program="bash").split() == [offered], words
        # As zsh, fish and kubectl pass the words on. `:0` asks the shell for files.
        for words, answer in [("queues --output=j", "json\n:4\n"), ("simulate -f a b", ":0\n"),
                              ("simulate -f a -o json b", ":4\n")]:
            assert user.text("__complete", *words.split()) == answer, words

    with socket.create_server(("127.0.0.1", 0)) as mute:
        for port in (free_port(), mute.getsockname()[1]):
            lost = c.plane.write_kubeconfig("lost", "x", port)
            done = user.run("queues", "--request-timeout=1", "--kubeconfig", lost)
            assert done.returncode == 1 and f"127.0.0.1:{port}" in done.stderr, done
    done = user.run("queues", "--kubeconfig", c.plane.write_kubeconfig("stranger", "wrong"))
    assert done.returncode == 1 and "credentials" in done.stderr, done
