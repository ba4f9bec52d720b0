"""For scenarios that play an operator: CRDs without schemas, and the objects and status that an operator writes."""
import contextlib
import threading
import time

from .api import KINDS, ApiError
from .cluster import QUEUE_LABEL, condition, is_true, pod_spec

VERSIONS = {"JobSet": "jobset.x-k8s.io/v1alpha2", "MPIJob": "kubeflow.org/v2beta1",
            "LeaderWorkerSet": "leaderworkerset.x-k8s.io/v1", "TrainJob": "trainer.kubeflow.org/v1alpha1",
            "AppWrapper": "workload.codeflare.dev/v1beta2", "SparkApplication": "sparkoperator.k8s.io/v1beta2",
            **{f"{name}Job": "kubeflow.org/v1" for name in ("PyTorch", "TF", "XGBoost", "Paddle", "JAX")},
            **{f"Ray{name}": "ray.io/v1" for name in ("Job", "Cluster", "Service")}}
KINDS.update({kind: (version, f"{kind.lower()}s", True) for kind, version in VERSIONS.items()})
KINDS.update(ClusterTrainingRuntime=(VERSIONS["TrainJob"], "clustertrainingruntimes", False),
             TrainingRuntime=(VERSIONS["TrainJob"], "trainingruntimes", True))
ENABLED = {"integrations": {"frameworks": [
    "batch/job", "pod", "statefulset", *(f"{v.split('/')[0]}/{kind.lower()}" for kind, v in VERSIONS.items())]},
    "featureGates": {"SparkApplicationIntegration": True}}
JOBSET, LWS = "jobset.sigs.k8s.io", "leaderworkerset.sigs.k8s.io"
PREEMPTS = {"preemption": {"withinClusterQueue": "LowerPriority"}}
RACK = "example.com/rack"


def define(c, *kinds):
    def crd(kind):
        (group, version), plural = KINDS[kind][0].split("/"), KINDS[kind][1]
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        served = {"name": version, "served": True, "storage": True, "schema": schema, "subresources": {"status": {}}}
        spec = {"group": group, "scope": "Namespaced" if KINDS[kind][2] else "Cluster",
                "names": {"kind": kind, "plural": plural}, "versions": [served]}
        return {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
                "metadata": {"name": f"{plural}.{group}"}, "spec": spec}

    c.plane.install([crd(kind) for kind in kinds])


def install(c, *kinds):
    define(c, *kinds)
    c.restart()


@contextlib.contextmanager
def operating(reconcile):
    """Calls `reconcile` again and again beside the scenario. It may lose a race, as an operator does."""
    stop = threading.Event()

    def loop():
        while not stop.wait(0.2):
            try:
                reconcile()
            except ApiError as error:
                if error.status not in (404, 409, 500):
                    raise

    thread = threading.Thread(target=loop)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def pool(c, name, size, flavor=None, **fields):
    """A flavor and its nodes, `name-1` onwards."""
    c.flavor(name, nodeLabels={"pool": name}, **(flavor or {}))
    for i in range(size):
        c.node(f"{name}-{i + 1}", {"pool": name}, **fields)


def racks(c, *sizes):
    """Racks `a` onwards, with that many nodes of 8 GPUs each: `a0`, `a1` and so on."""
    for rack, size in zip("abcd", sizes):
        for i in range(size):
            c.node(f"{rack}{i}", {RACK: rack}, gpu=8)


def template(spec=None, **requests):
    return {"spec": pod_spec(spec, **requests)}


def replicas(count, spec=None, **requests):
    return {"replicas": count, "template": template(spec, **requests)}


def replicated(name, jobs, pods=1, annotations=None, **requests):
    spec = {"parallelism": pods, "completions": pods, "completionMode": "Indexed", "template": template(**requests)}
    return {"name": name, "replicas": jobs, "template": {"metadata": {"annotations": annotations or {}}, "spec": spec}}


def ray_cluster(**more):
    return {"headGroupSpec": {"template": template(cpu=2)}, **more}


def training_runtime(**policy):
    pod = template()
    pod["spec"]["containers"][0]["name"] = "node"
    labels = {"trainer.kubeflow.org/trainjob-ancestor-step": "trainer"}
    job = {"name": "node", "template": {"metadata": {"labels": labels}, "spec": {"template": pod}}}
    return {"mlPolicy": {"numNodes": 1, **policy}, "template": {"spec": {"replicatedJobs": [job]}}}


def trainer(nodes, **requests):
    return {"numNodes": nodes, "resourcesPerNode": pod_spec(**requests)["containers"][0]["resources"]}


def submit(c, kind, name, annotations=None, **spec):
    return c.api.create(kind, name, labels={QUEUE_LABEL: "team"}, annotations=annotations, spec=spec)


def latest(c, obj):
    return c.api.get(obj["kind"], obj["metadata"]["name"])


def suspended(obj):
    return bool(obj["spec"].get("runPolicy", obj["spec"]).get("suspend"))


def started(c, obj):
    c.eventually(lambda: not suspended(latest(c, obj)))
    return latest(c, obj)


def waits(c, obj):
    found = c.workload(obj["metadata"]["name"])
    return found is not None and not is_true(found, "QuotaReserved") and suspended(latest(c, obj))


def pod_sets(workload):
    return {pod_set["name"]: pod_set["count"] for pod_set in workload["spec"]["podSets"]}


def pools(*templates):
    return [each["spec"].get("nodeSelector", {}).get("pool") for each in templates]


def labelled(pod_template, labels, annotations=None):
    meta = pod_template.get("metadata", {})
    return {"spec": pod_template["spec"], "metadata": {
        "labels": {**meta.get("labels", {}), **labels},
        "annotations": {**meta.get("annotations", {}), **(annotations or {})}}}


def child(c, owner, kind, name, spec, metadata=None):
    ref = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True,
           "name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"]}
    return c.api.create(kind, name, spec=spec, metadata={**(metadata or {}), "name": name, "ownerReferences": [ref]})


def make_pods(c, owner, role, count, pod_template, labels):
    for i in range(count):
        child(c, owner, "Pod", f"{owner['metadata']['name']}-{role}-{i}", **labelled(pod_template, labels))


def running(c, prefix):
    """The nodes of the running pods whose names start so."""
    return sorted(pod["spec"]["nodeName"] for pod in c.api.list("Pod")
                  if pod["metadata"]["name"].startswith(prefix) and pod["status"]["phase"] == "Running")


def remove_pods(c, prefix):
    for pod in c.api.list("Pod"):
        if pod["metadata"]["name"].startswith(prefix):
            c.api.delete("Pod", pod["metadata"]["name"])
    c.eventually(lambda: not any(pod["metadata"]["name"].startswith(prefix) for pod in c.api.list("Pod")))


def report(c, obj, reached=None, **status):
    """Writes the operator's status; `reached` is the one condition that is true."""
    if reached:
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        status["conditions"] = [
            {"type": reached, "status": "True", "reason": reached, "message": reached, "lastTransitionTime": now}]
    c.api.patch(obj["kind"], obj["metadata"]["name"], {"status": status}, sub="status")


def outcome(c, name):
    return is_true(c.workload(name), "Finished") and condition(c.workload(name), "Finished")["reason"]
