"""Stands in for KubeRay 1.7, with the habits that bear on a queue."""
from .cluster import is_true
from .operators import child, labelled, report, template

CLEANUP = "ray.io/gcs-ft-redis-cleanup-finalizer"


def reconcile(c):
    for kind, step in (("RayService", _service), ("RayJob", _job), ("RayCluster", _cluster)):
        for obj in c.api.list(kind):
            step(c, obj)


def _cluster_of(c, owner):
    return c.api.get("RayCluster", f"{owner['metadata']['name']}-ray")


def _make_cluster(c, owner, spec):
    """The spec is copied once, `suspend` and all, and never followed after."""
    finalizers = [CLEANUP] if "gcsFaultToleranceOptions" in spec else []
    child(c, owner, "RayCluster", f"{owner['metadata']['name']}-ray", spec,
          {"labels": owner["metadata"]["labels"], "finalizers": finalizers})


def _delete(c, cluster):
    if cluster and not cluster["metadata"].get("deletionTimestamp"):
        c.api.delete("RayCluster", cluster["metadata"]["name"])


def _is_ready(cluster):
    return (cluster or {}).get("status", {}).get("state") == "ready"


def _service(c, service):
    cluster = _cluster_of(c, service)
    if service["spec"].get("suspend"):
        reached = "Suspending" if cluster else "Suspended"
        _delete(c, cluster)
    else:
        reached = "Ready" if _is_ready(cluster) else "Initializing"
        if not cluster:
            _make_cluster(c, service, service["spec"]["rayClusterConfig"])
    if not is_true(service, reached):
        report(c, service, reached)


def _job(c, job):
    cluster, state = _cluster_of(c, job), job.get("status", {}).get("jobDeploymentStatus", "Suspended")
    if state == "Waiting":  # for a jobId, and for nothing else
        return
    if state == "Complete":
        _delete(c, cluster)
    elif job["spec"].get("suspend") or state == "Suspending":
        _delete(c, cluster)
        report(c, job, jobDeploymentStatus="Suspending" if cluster else "Suspended")
    elif not cluster:
        report(c, job, jobDeploymentStatus="Initializing")
        _make_cluster(c, job, job["spec"]["rayClusterSpec"])
    elif state == "Initializing" and _is_ready(cluster):
        if job["spec"].get("submissionMode") == "InteractiveMode":
            report(c, job, jobDeploymentStatus="Waiting")
        else:
            report(c, job, jobDeploymentStatus="Running", rayClusterStatus={"state": "ready"})


def _cluster(c, cluster):
    name, spec, deleted = cluster["metadata"]["name"], cluster["spec"], "deletionTimestamp" in cluster["metadata"]
    head = spec["headGroupSpec"]["template"]
    wanted = {f"{name}-head": head}
    for group in spec.get("workerGroupSpecs", []):
        count = 0 if group.get("suspend") else group["replicas"]
        wanted.update({f"{name}-{group['groupName']}-{i}": group["template"] for i in range(count)})
    if deleted or spec.get("suspend"):
        wanted = {}
    pods = {pod["metadata"]["name"]: pod for pod in c.api.list("Pod", labelSelector=f"ray.io/cluster={name}")}
    for pod in pods.keys() - wanted.keys():
        c.api.delete("Pod", pod)
    for pod in wanted.keys() - pods.keys():
        child(c, cluster, "Pod", pod, **labelled(wanted[pod], {"ray.io/cluster": name}))
    if deleted and not pods:
        _clean_redis(c, cluster, head)
    elif pods.keys() == wanted.keys() and all(pod["status"]["phase"] == "Running" for pod in pods.values()):
        report(c, cluster, state="ready" if pods else "suspended")


def _clean_redis(c, cluster, head):
    """The Job is made from the head's template, with whatever an admission has left in that."""
    name = f"cleanup-{cluster['metadata']['name']}"
    job = c.api.get("Job", name)
    if not job:
        small = template(cpu="200m", memory="256Mi")["spec"]["containers"]
        child(c, cluster, "Job", name, {"template": {**head, "spec": {**head["spec"], "containers": small}}})
    elif is_true(job, "Complete"):
        c.api.delete("Job", name)
        c.api.patch("RayCluster", cluster["metadata"]["name"], {"metadata": {"finalizers": None}})
