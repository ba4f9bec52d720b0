"""Annotations that look like Berth's and have no effect."""
import json
import subprocess

from rig.cluster import QUEUE_LABEL, pod_spec
from rig.kubectl import apply
from rig.scenario import scenario

KUEUE = "kueue.x-k8s.io/v1beta2"


def manifest(version, kind, name, spec, annotations=None, labels=None):
    return {"apiVersion": version, "kind": kind, "spec": spec,
            "metadata": {"name": name, "annotations": annotations or {}, "labels": labels or {}}}


def template(annotations, **spec):
    return {"metadata": {"labels": {"app": "a"}, "annotations": annotations}, "spec": pod_spec(spec, cpu=1)}


def replicas(annotations):
    return {"selector": {"matchLabels": {"app": "a"}}, "template": template(annotations, restartPolicy="Always")}


def told(c, name):
    return " ".join(event["message"] for event in c.events(name, "Unsupported") if event["type"] == "Warning")


QUEUED, SLIP, PREFIX = {QUEUE_LABEL: "team"}, {"berth.dev/prefx": "a/b"}, "did you mean berth.dev/prefix?"


@scenario(peers="skip")
def each_kind_is_warned_at_apply(c):
    for obj, words, has_event in (
            (manifest(KUEUE, "ResourceFlavor", "flavor", {}, {"berth.io/autoscaled": "true"}),
             "did you mean berth.dev/autoscaled?", True),
            (manifest(KUEUE, "ClusterQueue", "queue", {}, {"berth.dev/min_runtime": "1m"}),
             "did you mean berth.dev/min-runtime?", True),
            (manifest(KUEUE, "LocalQueue", "local", {"clusterQueue": "queue"}, {"berth.dev/backfill": "true"}),
             "it goes on a ClusterQueue", True),
            (manifest(KUEUE, "Workload", "workload", {"podSets": [{"template": template(SLIP)}]}), PREFIX, True),
            (manifest("batch/v1", "Job", "job", {"template": template(SLIP)}, labels=QUEUED), PREFIX, True),
            (manifest("batch/v1", "Job", "unqueued", {"template": template(SLIP)}), PREFIX, False),
            (manifest("batch/v1", "CronJob", "cron", {"schedule": "0 0 29 2 *", "jobTemplate": {
                "spec": {"template": template(SLIP)}}}), PREFIX, False),
            (manifest("v1", "Pod", "pod", pod_spec(cpu=1), SLIP), PREFIX, False),
            (manifest("v1", "Pod", "queued-pod", pod_spec(cpu=1), {"berth.dev/prefix": "/"}, QUEUED),
             "its value must be", False),
            (manifest("apps/v1", "Deployment", "web", replicas({"berth.dev/claim": "false"}), labels=QUEUED),
             "it goes on a job or a pod itself", False)):
        applied = apply(c, obj)
        assert applied.returncode == 0 and applied.stderr.count(words) == 1, (obj, applied)
        if has_event:
            c.eventually(lambda: told(c, obj["metadata"]["name"]).count(words) == 1)


@scenario(peers="skip")
def right_annotations_and_berths_own_raise_no_alarm(c):
    c.node("n1")
    c.queue("team", {"queueingStrategy": "StrictFIFO"}, annotations={"berth.dev/backfill": "true"}, cpu=8)
    claim = {"metadata": {"name": "data"},
             "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}}
    prefix = {"berth.dev/prefix": "a/b"}
    for obj in (manifest("batch/v1", "Job", "job", {"template": template(prefix)}, {"berth.dev/run-for": "1h"}, QUEUED),
                manifest("v1", "Pod", "pod", pod_spec(cpu=1), {**prefix, "berth.dev/steered-to": "n1"}, QUEUED),
                manifest("apps/v1", "StatefulSet", "set", {**replicas(prefix), "volumeClaimTemplates": [claim]},
                         {"berth.dev/claim": "true"}, QUEUED)):
        applied = apply(c, obj)
        assert (applied.returncode, applied.stderr) == (0, ""), applied
    c.eventually(lambda: c.running("job") == 1 and c.workload("pod") and c.workload("set"))
    c.consistently(lambda: not c.api.list("Event", fieldSelector="reason=Unsupported"), 2)

    c.system.stop()
    assert apply(c, manifest("v1", "Pod", "unqueued", pod_spec(cpu=1), SLIP)).returncode == 0
    c.restart()


@scenario(peers="skip")
def simulate_gives_the_same_warnings(c):
    objects = [manifest(KUEUE, "ClusterQueue", "queue", {}, {"berth.dev/backfil": "true"}),
               manifest("batch/v1", "Job", "job", {"template": template(SLIP)}, labels=QUEUED),
               manifest("v1", "Pod", "pod", pod_spec(cpu=1), {"berth.dev/clam": "false"}, QUEUED)]
    file = c.plane.folder / "input.json"
    file.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
    done = subprocess.run([c.system.binary, "simulate", "-f", file], capture_output=True, text=True, timeout=60)
    for name in ("backfill", "prefix", "claim"):
        assert done.stderr.count(f"did you mean berth.dev/{name}?") == 1, done
