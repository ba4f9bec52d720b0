"""A client that does a benchmark's work with the fewest writes and no decisions, to show what the control plane must
spend on that work. It writes no events, reasons, finalizers or queue statuses, and meets no webhook."""
from pathlib import Path

from .cluster import GPU
from .control_plane import run
from .systems import documents

DEFINITIONS = Path(__file__).resolve().parents[3] / "manifests/definitions"


class LeastWrites:
    """Takes a system's place, but has no process: the benchmark calls the functions below."""
    name = "least-writes"
    processes = ()

    def install(self, plane, config):
        plane.install(documents(run("kubectl", "kustomize", DEFINITIONS)))

    def start(self):
        pass

    def wait_ready(self):
        pass


def _conditions(*kinds):
    since = "2030-01-01T00:00:00Z"
    return [{"type": kind, "status": "True", "reason": kind, "message": "", "lastTransitionTime": since}
            for kind in kinds]


def bind(api, pod, node):
    api.raw("POST", api.path("Pod", pod, sub="binding"), {"metadata": {"name": pod}, "target": {"name": node}})


def admit(api, workload, queue, resource, amount, count=1):
    assignment = {"name": "main", "count": count, "flavors": {resource: "default"},
                  "resourceUsage": {resource: str(amount)}}
    status = {"admission": {"clusterQueue": queue, "podSetAssignments": [assignment]},
              "conditions": _conditions("QuotaReserved", "Admitted")}
    api.patch("Workload", workload, {"status": status}, sub="status")


def start_job(api, job, queue):
    """Gives a suspended Job, whose pods each ask for one GPU, an admitted Workload of its own name."""
    name, count = job["metadata"]["name"], job["spec"]["parallelism"]
    api.create("Workload", name, spec={
        "queueName": queue, "podSets": [{"name": "main", "count": count, "template": job["spec"]["template"]}]})
    admit(api, name, queue, GPU, count, count)
    api.patch("Job", name, {"spec": {"suspend": False}})


def finish(api, workload):
    conditions = _conditions("QuotaReserved", "Admitted", "Finished")
    api.patch("Workload", workload, {"status": {"conditions": conditions}}, sub="status")
