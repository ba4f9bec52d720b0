"""`berth simulate` against the daemon, on the examples, in-house kinds and topologies, and its page in a browser."""
import copy
import html
import json
import re
import subprocess
import time
from pathlib import Path

import yaml

from rig.api import KUEUE
from rig.cluster import QUEUE_LABEL, pod_spec, quota, resource_group, resources
from rig.operators import training_runtime
from rig.scenario import scenario

ROOT = Path(__file__).resolve().parents[3]
EXAMPLES = ROOT / "manifests/examples"


def simulate(c, *args, stdin=""):
    done = subprocess.run([str(c.system.binary), "simulate", *map(str, args), "-o", "json"], input=stdin, text=True,
                          capture_output=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def outcome(c, objects, *args):
    return {found["name"]: found for found in simulate(c, "-f", "-", *args, stdin=yaml.safe_dump_all(objects))["jobs"]}


def runs_of(jobs):
    return {name: [(run["start"], run["end"], run["eviction"]) for run in found["runs"]]
            for name, found in jobs.items()}


def manifest(kind, name, **fields):
    return {"apiVersion": KUEUE, "kind": kind, "metadata": {"name": name}, **fields}


def node(name, labels=None, **room):
    return {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels or {}},
            "status": {"allocatable": resources(room)}}


def queue(name, flavor=None, **amounts):
    """With its flavor, and a priority class `high` that may preempt."""
    spec = {"namespaceSelector": {}, "resourceGroups": [resource_group(quota(**amounts))],
            "preemption": {"withinClusterQueue": "LowerPriority"}}
    return [manifest("ResourceFlavor", "default", spec=flavor or {}), manifest("ClusterQueue", name, spec=spec),
            manifest("LocalQueue", name, spec={"clusterQueue": name}),
            manifest("WorkloadPriorityClass", "high", value=10)]


def job(name, queue, pods, gpu, priority=None, submit=0, run=1, topology=None):
    labels = {QUEUE_LABEL: queue, **({"kueue.x-k8s.io/priority-class": priority} if priority else {})}
    times = {"berth.dev/submit-at": f"{submit}s", "berth.dev/run-for": f"{run}s"}
    asked = {f"kueue.x-k8s.io/podset-{key}": value for key, value in (topology or {}).items()}
    template = {"metadata": {"annotations": asked}, "spec": pod_spec(gpu=gpu)}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name, "labels": labels, "annotations": times},
            "spec": {"parallelism": pods, "completions": pods, "template": template}}


@scenario(peers="skip")
def daemon_admits_in_the_simulated_order_and_on_the_same_nodes(c):
    """The daemon gets the simulation's submissions and ends in the same order, with time to settle after each."""
    for name in ("n1", "n2", "n3"):
        c.node(name, gpu=8)
    c.queue("a", {"cohortName": "lab", "preemption": {"withinClusterQueue": "LowerPriority"}}, gpu=16)
    c.queue("b", {"cohortName": "lab", "queueingStrategy": "StrictFIFO"}, gpu=8)
    c.api.create("WorkloadPriorityClass", "high", value=10)
    site = c.kubectl("get", "nodes,resourceflavors,clusterqueues,localqueues,workloadpriorityclasses", "-o", "yaml")
    jobs = [job("first", "a", 2, 6, submit=0, run=101), job("second", "b", 1, 5, submit=10, run=203),
            job("fragmented", "a", 1, 4, submit=20, run=57), job("wide", "b", 2, 8, submit=30, run=35),
            job("behind", "b", 1, 1, submit=40, run=19), job("passes", "a", 1, 2, submit=50, run=307),
            job("urgent", "a", 1, 8, "high", submit=60, run=23)]
    planned = simulate(c, "-f", "-", stdin=f"{site}---\n{yaml.safe_dump_all(jobs)}")["jobs"]
    starts = sorted((run["start"], found["name"]) for found in planned for run in found["runs"])
    assert [name for _, name in starts] != [found["name"] for found in planned]
    assert any(found["evictions"] for found in planned) and all(found["finished"] for found in planned)

    def expected(now):
        return {found["name"]: sorted(run["nodes"]) for found in planned for run in found["runs"]
                if run["start"] <= now < run["end"]}

    def observed(names):
        return {name: c.nodes_of(name) for name in names if c.running(name) == len(c.pods(name)) > 0}

    submitted = []
    events = [(found["submitted"], i) for i, found in enumerate(planned)]
    for now, i in sorted(events + [(found["finished"], i) for i, found in enumerate(planned)]):
        name = planned[i]["name"]
        if name in submitted:
            c.finish(name)
        else:
            time.sleep(1)  # creation times count in seconds
            c.apply(yaml.safe_dump(jobs[i]))
            submitted.append(name)
            c.eventually(lambda: c.workload(name).get("status") if c.workload(name) else None)
        c.eventually(lambda: observed(submitted) == expected(now))


@scenario(peers="skip")
def examples_run_and_backfill_shortens_the_day(c):
    day = EXAMPLES / "simulation/day"
    strict = simulate(c, "-f", day)
    filled = simulate(c, "-f", day, "-f", EXAMPLES / "simulation/backfill.yaml")
    assert strict["totals"]["finished"] == filled["totals"]["finished"] == 40
    assert filled["totals"]["wait"]["mean"] < strict["totals"]["wait"]["mean"] and filled["end"] < strict["end"]

    room = {"cpu": 1000, "memory": "1000Gi"}
    site = [node("n", **room), manifest("ClusterQueue", "research", spec={
        "namespaceSelector": {}, "resourceGroups": [resource_group(quota("any-node", **room))]})]
    site.append({"apiVersion": "trainer.kubeflow.org/v1alpha1", "kind": "ClusterTrainingRuntime",
                 "metadata": {"name": "torch-distributed"}, "spec": training_runtime()})
    files = sorted([*EXAMPLES.glob("*.yaml"), *EXAMPLES.glob("elastic/*.yaml")])
    kinds = simulate(c, "-f", *files, "-", stdin=yaml.safe_dump_all(site))["jobs"]
    rented, = (found for found in kinds if found["clusterQueue"] == "rented")
    assert rented["started"] == 0
    kinds.remove(rented)
    assert {found["kind"] for found in kinds} >= {
        "Job", "JobSet", "JAXJob", "MPIJob", "PaddleJob", "PyTorchJob", "TFJob", "XGBoostJob", "RayCluster", "RayJob",
        "RayService", "Pod", "PodGroup", "Deployment", "StatefulSet", "LeaderWorkerSet", "TrainJob", "AppWrapper",
        "SparkApplication"}
    for found in kinds:
        assert found["started"] == 0 and found["clusterQueue"] == "research" and set(found["nodes"]) == {"n"}, found


@scenario(peers="skip")
def in_house_kind_queues_starts_whole_and_is_preempted(c):
    """The shipped example has a coordinator and 2 × 2 pods, of one CPU each."""
    example = yaml.safe_load((EXAMPLES / "in-house/simulation.yaml").read_text())

    def simulation(name, submit, cells=2, labels=None):
        made = copy.deepcopy(example)
        made["metadata"].update(name=name, annotations={"berth.dev/submit-at": f"{submit}s", "berth.dev/run-for": "1m"})
        made["metadata"]["labels"].update(labels or {})
        made["spec"]["regions"][0]["cells"] = cells
        return made

    given = [node("n1", cpu=3), node("n2", cpu=3), *queue("experiments", cpu=100),
             simulation("first", 0), simulation("second", 10), simulation("vast", 10, cells=3),
             simulation("urgent", 20, labels={"kueue.x-k8s.io/priority-class": "high"})]
    jobs = outcome(c, given, "--config", EXAMPLES / "in-house/config.yaml")
    assert runs_of(jobs) == {"first": [(0, 20, "Preempted"), (80, 140, None)], "urgent": [(20, 80, None)],
                             "second": [(140, 200, None)], "vast": []}, jobs
    assert jobs["first"]["kind"] == "Simulation" and "no room on the nodes" in jobs["vast"]["reason"], jobs
    assert sorted(map(jobs["first"]["nodes"].count, ("n1", "n2"))) == [2, 3], jobs["first"]
    assert outcome(c, given) == {}


@scenario(peers="skip")
def topology_decides_where_and_when_a_job_runs(c):
    """A node's name is its rack and a number. Each has 8 GPUs, and there is quota to spare."""
    levels = [{"nodeLabel": "rack"}, {"nodeLabel": "kubernetes.io/hostname"}]
    site = [manifest("Topology", "hall", spec={"levels": levels}),
            *(node(name, {"pool": "gpus", "rack": name[0]}, gpu=8) for name in ("a1", "a2", "a3", "b1", "b2")),
            *queue("team", {"nodeLabels": {"pool": "gpus"}, "topologyName": "hall"}, gpu=999)]
    required, preferred = {"required-topology": "rack"}, {"preferred-topology": "rack"}
    pairs = {**preferred, "slice-required-topology": "rack", "slice-size": "2"}

    def gang(name, pods, topology, submit=0, priority=None):
        return job(name, "team", pods, 8, priority, submit, run=100, topology=topology)

    for case, gangs, expected in [
        ("the tightest rack", [gang("x", 2, required)], {"x": (0, "bb")}),
        ("no rack is large enough", [gang("x", 4, required)], {"x": (None, "")}),
        ("a preference gives way", [gang("x", 4, preferred)], {"x": (0, "aaab")}),
        ("slices stay whole", [gang("x", 4, pairs)], {"x": (0, "aabb")}),
        ("free nodes in two racks are not enough",
         [gang("x", 1, required), gang("y", 2, required, 10), gang("z", 2, required, 20)],
         {"x": (0, "b"), "y": (10, "aa"), "z": (100, "bb")}),
        ("only the victim in the right rack goes",
         [gang("x", 3, required), gang("y", 2, required, 10), gang("z", 3, required, 20, "high")],
         {"x": (120, "aaa"), "y": (10, "bb"), "z": (20, "aaa")}),
    ]:
        jobs = outcome(c, site + gangs)
        racks = {name: (found["started"], "".join(sorted(each[0] for each in found["nodes"])))
                 for name, found in jobs.items()}
        assert racks == expected, (case, jobs)
        assert all(found["finished"] or "in one rack" in found["reason"] for found in jobs.values()), (case, jobs)


# Added to the page, to use it as a reader would and leave what it saw.
READER = """<script>
const canvas = document.getElementById("timeline");
const box = canvas.getBoundingClientRect();
const point = (type, x, y) => canvas.dispatchEvent(
  new PointerEvent(type, {clientX: box.left + x * box.width, clientY: box.top + y * box.height}));
const text = (id) => document.getElementById(id).textContent;
const picture = () => canvas.toDataURL();
const seen = {elements: document.querySelectorAll("*").length, injected: document.querySelectorAll("img").length};
const pixels = new Uint32Array(canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.buffer);
seen.colours = new Set(pixels).size;
for (let y = 0.1; y < 0.9 && document.getElementById("tip").hidden; y += 0.01) point("pointermove", 0.5, y);
seen.tip = text("tip");
const whole = picture();
point("pointerdown", 0.3, 0.2); point("pointermove", 0.4, 0.4); point("pointerup", 0.4, 0.4);
seen.zooms = picture() !== whole;
document.getElementById("reset").click();
seen.resets = picture() === whole;
Object.assign(document.getElementById("search"), {value: "onerror"}).dispatchEvent(new Event("input"));
Object.assign(seen, {found: text("jobs"), shown: text("shown"), title: document.title});
document.documentElement.replaceChildren(Object.assign(document.createElement("output"), {
  textContent: JSON.stringify(seen)}));
</script>"""


def in_browser(page):
    offline = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-pings",
               "--disable-default-apps", "--disable-extensions", "--no-first-run", "--no-proxy-server",
               "--host-resolver-rules=MAP * ~NOTFOUND"]
    # Its sandbox cannot start as root, or in most containers.
    done = subprocess.run(["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--window-size=1280,1400",
                           *offline, f"--user-data-dir={page.parent / 'browser'}", "--enable-logging=stderr",
                           "--dump-dom", page.as_uri()], text=True, capture_output=True, timeout=400)
    assert done.returncode == 0 and "Uncaught" not in done.stderr, done.stderr
    return json.loads(html.unescape(re.search("<output>(.*)</output>", done.stdout)[1]))


@scenario(peers="skip")
def page_of_ten_thousand_jobs_works_in_a_browser_and_keeps_names_as_text(c):
    name = "</script><img src=x onerror=document.title=1><!--"
    many = subprocess.run([ROOT / "test/bench/simulate_bench", "--print", "--jobs=10000", "--nodes=200", "steady"],
                          text=True, capture_output=True, check=True).stdout
    page = c.plane.folder / "page.html"
    simulate(c, "-f", "-", "--html", page, stdin=f"{many}---\n{yaml.safe_dump(job(name, 'team-0', 1, 1))}")
    page.write_text(page.read_text().replace("</body>", f"{READER}</body>"))
    seen = in_browser(page)
    assert seen["colours"] > 10 and seen["elements"] < 3000 and seen["zooms"] and seen["resets"], seen
    assert re.match(r"default/job-\d+KindJobQueueteam-\d", seen["tip"]), seen
    assert name in seen["found"] and seen["shown"].startswith("1 of 1,"), seen
    assert seen["injected"] == 0 and seen["title"] == "Berth simulation", seen
