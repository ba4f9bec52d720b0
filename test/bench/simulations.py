"""What the benchmarks of `berth simulate` share: writing manifests, and running the command on them."""
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import namedtuple
from pathlib import Path

KUEUE, DRA = "kueue.x-k8s.io/v1beta2", "resource.k8s.io/v1"
GPU = "nvidia.com/gpu"
Simulation = namedtuple("Simulation", "jobs wall_seconds cpu_seconds mebibytes")


def document(version, kind, name, annotations=None, labels=None, **fields):
    metadata = {"name": name, "annotations": annotations or {}, "labels": labels or {}}
    return f"---\n{json.dumps({'apiVersion': version, 'kind': kind, 'metadata': metadata, **fields})}\n"


def cluster_queue(name, quotas, annotations=None, **spec):
    """Its quotas are in the flavor `default`."""
    amounts = [{"name": resource, "nominalQuota": amount} for resource, amount in quotas.items()]
    groups = [{"coveredResources": list(quotas), "flavors": [{"name": "default", "resources": amounts}]}]
    return document(KUEUE, "ClusterQueue", name, annotations,
                    spec={"namespaceSelector": {}, "resourceGroups": groups, **spec})


def job(name, queue, submit, run=None, limit=None, pods=1, resources=None, **pod_spec):
    """Times are in seconds. Without `run` it never ends."""
    labels, times = {"kueue.x-k8s.io/queue-name": queue}, {"berth.dev/submit-at": f"{submit}s"}
    if run is not None:
        times["berth.dev/run-for"] = f"{run}s"
    if limit is not None:
        labels["kueue.x-k8s.io/max-exec-time-seconds"] = str(limit)
    container = {"name": "main", "image": "example.com/train:1", "resources": {"limits": resources or {}}}
    return document("batch/v1", "Job", name, times, labels, spec={
        "parallelism": pods, "completions": pods,
        "template": {"spec": {"restartPolicy": "Never", "containers": [container], **pod_spec}}})


def simulate(berth, documents, *flags, **configuration):
    """The jobs are those of `-o json`, without their nodes. Of two runs, they are the last one's."""
    with tempfile.TemporaryDirectory() as folder:
        given, result, config = (Path(folder, name) for name in ("input.yaml", "output.json", "config.yaml"))
        config.write_text(json.dumps({"apiVersion": "berth.dev/v1", "kind": "Configuration", **configuration}))
        with given.open("w") as out:
            out.writelines(documents)
        began = time.monotonic()
        with result.open("w") as out:
            process = subprocess.Popen([berth, "simulate", "--config", config, "-f", given, "-o", "json", *flags],
                                       stdout=out)
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - began
        if status != 0:
            sys.exit("berth simulate failed")
        report = json.loads(result.read_text(), object_hook=lambda value: {**value, "nodes": None})
        jobs = report.get("runs", [report])[-1]["jobs"]
    return Simulation(jobs, seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024)
