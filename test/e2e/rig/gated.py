"""Queued pods, Deployments and StatefulSets, in the words of their users."""
from . import kubelet
from .cluster import QUEUE_LABEL, pod_spec


def queued_pod(c, name, queue, group=None, size=None, annotations=None, ns="default", **requests):
    """A pod as Kueue's users write it: a queue label and no scheduler name."""
    labels = {QUEUE_LABEL: queue, **({"kueue.x-k8s.io/pod-group-name": group} if group else {})}
    notes = {"kueue.x-k8s.io/pod-group-total-count": str(size)} if group else {}
    return c.api.create("Pod", name, ns, labels, {**notes, **(annotations or {})}, spec=pod_spec(**requests))


def service(c, kind, name, queue, replicas, spec=None, **requests):
    template = {"metadata": {"labels": {"app": name}}, "spec": pod_spec({"restartPolicy": "Always"}, **requests)}
    return c.api.create(kind, name, labels={QUEUE_LABEL: queue} if queue else {}, spec={
        "replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template, **(spec or {})})


def state(pod):
    if pod["metadata"].get("deletionTimestamp") or kubelet.finished(pod):
        return "ended"
    return "gated" if pod["spec"].get("schedulingGates") else pod["status"]["phase"].lower()


def states(c, *names):
    return [state(pod) if pod else "gone" for pod in (c.api.get("Pod", name) for name in names)]


def replicas(c, app):
    return sorted(state(pod) for pod in c.api.list("Pod", labelSelector=f"app={app}"))


def end(c, name, phase="Succeeded"):
    c.kubelet.end(c.api.get("Pod", name), phase)
