"""docs/tutorial.md and docs/submitting.md, by their own commands and against the output that they show."""
import copy
import json

import yaml

from rig.cluster import GPU, QUEUE_LABEL, condition, is_true
from rig.kubelet import quantity
from rig.manual import ROOT, Reader, blocks_of
from rig.scenario import scenario
from rig.systems import documents

FILES = ROOT / "manifests/examples/tutorial"
FAIR_SHARING = {"fairSharing": yaml.safe_load((FILES / "config.yaml").read_text())["fairSharing"]}
TIME_LIMIT = "kueue.x-k8s.io/max-exec-time-seconds"
TEAM = "vision"


def is_part_of(excerpt, whole):
    if not (isinstance(excerpt, dict) and isinstance(whole, dict)):
        return excerpt == whole
    return all(is_part_of(value, whole.get(key)) for key, value in excerpt.items())


def use_of(c, queue):
    """The GPUs that the ClusterQueue has reserved, and how many of those it borrows."""
    gpus = c.api.get("ClusterQueue", queue)["status"]["flavorsReservation"][0]["resources"][0]
    return quantity(gpus.get("total", 0)), quantity(gpus.get("borrowed", 0))


def preempted_for(c, job, ns):
    return condition(c.workload(job, ns), "Preempted").get("reason")


def is_told(c, job, words):
    return any(words in event["message"] for event in c.events(job, ns=TEAM))


def play_the_demo(c):
    """Leaves the objects that hack/demo does."""
    for name in ("node-a", "node-b"):
        c.node(name, cpu=4)
    c.kubectl("apply", "-f", FILES.parent / "queues.yaml", "-f", FILES.parent / "jobs.yaml")


@scenario(peers="skip", config=FAIR_SHARING)
def three_teams_get_from_nothing_to_racks(c):
    reader = Reader(c, "docs/tutorial.md")
    objects = [each for path in FILES.rglob("*.yaml") for each in documents(path.read_text())]
    for excerpt in (each for block in blocks_of(reader.text, "yaml") for each in documents(block)):
        assert any(is_part_of(excerpt, each) for each in objects), f"no file has {excerpt}"

    play_the_demo(c)
    reader.follow("Start a cluster")
    reader.follow("1. Give each team a quota")
    c.eventually(lambda: use_of(c, "vision") == (8, 0) and c.running("detect", "vision") == 2)

    reader.follow("2. Lend idle GPUs in a cohort")
    c.eventually(lambda: use_of(c, "vision") == (16, 8) and c.running("segment", "vision") == 2)
    assert reader.shell("berth queues -A").returncode == 0

    reader.follow("3. Take a loan back")
    c.eventually(lambda: c.waiting("segment", "vision") and c.running("grasp", "robotics") == 2)
    assert preempted_for(c, "segment", "vision") == "InCohortReclamation"
    assert not c.events("transcribe", "PreemptedWorkload", "speech")
    assert not c.api.get("Job", "segment", "vision")["status"].get("failed")

    reader.follow("4. Put urgent jobs first")
    assert preempted_for(c, "transcribe", "speech") == "InClusterQueue"
    assert not preempted_for(c, "detect", "vision") and not preempted_for(c, "grasp", "robotics")

    reader.follow("5. Divide the spare GPUs fairly")
    c.settles(lambda: use_of(c, "vision") == (14, 6) and use_of(c, "speech") == (10, 2))
    assert [preempted_for(c, f"sweep-{n}", "speech") for n in range(1, 5)].count("InCohortFairSharing") == 3

    reader.follow("6. Keep a job in one rack")
    reader.follow("7. Let the teams in")
    as_member = "--namespace vision --as member --as-group vision"
    assert reader.shell(f"kubectl auth can-i create jobs {as_member}").stdout == "yes\n"
    assert reader.shell(f"kubectl auth can-i list pods {as_member}").stdout == "no\n"

    reader.follow("Without a cluster")
    assert reader.has_finished()


def member_of_a_team(c):
    """A reader of docs/submitting.md, whose team has 8 GPUs and no cohort, and the page's Job."""
    c.kubectl("apply", *(f"--filename={FILES}/{name}.yaml" for name in ("0-nodes", "1-queues", "4-priorities")))
    c.api.patch("ClusterQueue", TEAM, {"spec": {"cohortName": None}})
    c.kubectl("create", "rolebinding", "submitters", "-n", TEAM, "--clusterrole=berth-batch-user", "--user=member")
    settings = yaml.safe_load(c.plane.kubeconfig.read_text())
    settings["users"][0]["user"]["as"] = "member"
    settings["contexts"][0]["context"]["namespace"] = TEAM
    kubeconfig = c.plane.folder / "member.kubeconfig"
    kubeconfig.write_text(yaml.safe_dump(settings))
    reader = Reader(c, "docs/submitting.md", c.plane.folder, kubeconfig)
    manifest = blocks_of(reader.text, "yaml")[0]
    (c.plane.folder / "train.yaml").write_text(manifest)
    c.eventually(lambda: reader.shell("kubectl auth can-i create jobs").returncode == 0)
    return reader, yaml.safe_load(manifest)


def submit(reader, example, name, labels=None, pods=2, pod_labels=None, **limits):
    """The page's Job, with changes. A label of None is left out."""
    job = copy.deepcopy(example)
    labels = {**job["metadata"]["labels"], **(labels or {})}
    job["metadata"] = {"name": name, "labels": {key: value for key, value in labels.items() if value is not None}}
    job["spec"].update(parallelism=pods, completions=pods)
    job["spec"]["template"]["metadata"] = {"labels": pod_labels or {}}
    job["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"].update(limits)
    return reader.shell("kubectl apply -f -", json.dumps(job))


@scenario(peers="skip")
def batch_user_submits_waits_preempts_and_pauses(c):
    reader, example = member_of_a_team(c)
    submit(reader, example, "detect", {TIME_LIMIT: "3600"})
    reader.follow("Submit a job")

    # The role berth-inspector gives the full answers that the visibility API would.
    c.kubectl("create", "clusterrolebinding", "inspector", "--clusterrole=berth-inspector", "--user=member")
    reader.follow("See your place in line")
    c.kubectl("delete", "clusterrolebinding", "inspector")
    c.eventually(lambda: "\nPartial:" in reader.shell("berth explain job/train").stdout)

    reader.follow("Find out why it waits")
    assert "Forbidden" in reader.shell("kubectl get workloadpriorityclasses").stderr
    reader.follow("Set a priority")
    reader.follow("When your job is evicted")
    c.eventually(lambda: c.waiting("detect", TEAM))
    assert not c.api.get("Job", "detect", TEAM)["status"].get("failed")

    reader.follow("Pause and resume")
    assert reader.has_finished()


@scenario(peers="skip")
def batch_user_meets_the_traps(c):
    reader, example = member_of_a_team(c)
    mistakes = {"request > maximum capacity": {"pods": 100}, "No node could hold it": {"pods": 1, GPU: 8},
                "unavailable in ClusterQueue": {"cpu": 1}, "doesn't exist": {"labels": {QUEUE_LABEL: "bach"}}}
    for number, (words, changes) in enumerate(mistakes.items()):
        assert f"`{words}`" in reader.text
        submit(reader, example, f"mistake-{number}", **changes)
        c.eventually(lambda: is_told(c, f"mistake-{number}", words))
    for limit in ("2h", 7200):
        assert submit(reader, example, "refused", {TIME_LIMIT: limit}).returncode != 0

    submit(reader, example, "brief", {TIME_LIMIT: "2"})
    c.eventually(lambda: c.events("brief", "MaximumExecutionTimeExceeded", TEAM) and c.waiting("brief", TEAM))
    assert not is_true(c.api.get("Job", "brief", TEAM), "Failed")

    submit(reader, example, "suspended")
    c.eventually(lambda: c.running("suspended", TEAM) == 2)
    assert reader.shell(f"kubectl label job suspended {TIME_LIMIT}=60").returncode != 0
    assert reader.shell("""kubectl patch job suspended -p '{"spec": {"suspend": true}}'""").returncode == 0
    # The Job controller may replace the pods, if it sees the Job before Berth has started it again.
    c.settles(lambda: not c.api.get("Job", "suspended", TEAM)["spec"]["suspend"])
    c.eventually(lambda: c.running("suspended", TEAM) == 2)
    assert "Forbidden" in reader.shell("kubectl logs job/suspended").stderr
    reader.shell("kubectl delete job suspended")

    submit(reader, example, "halved", {QUEUE_LABEL: None, "app": "halved"}, pods=4, pod_labels={QUEUE_LABEL: "batch"})
    c.settles(lambda: c.running("halved", TEAM) == 2 and not c.workload("halved", TEAM))
