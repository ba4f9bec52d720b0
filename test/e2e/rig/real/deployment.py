"""What scenarios on real nodes do to Berth's Deployment, and see of it."""
import contextlib
import threading
from pathlib import Path

from ..api import ApiError
from ..cluster import QUEUE_LABEL, pod_spec
from ..manual import commands

HOME = "berth-system"
IDLE = {"image": "busybox:1.37", "command": ["sh", "-c", "trap exit TERM; sleep 3600 & wait"]}


def follow(c, heading, steps=slice(None)):
    """The manual's commands, back to back. The nodes have the image under its plain name, so no overlay is needed."""
    return c.shell("\n".join(commands(heading)[steps]).replace("$REGISTRY/", "").replace("-k cluster", "-k manifests"))


def replicas(c, ns=HOME):
    return [pod for pod in c.api.list("Pod", ns) if not pod["metadata"].get("deletionTimestamp")]


def process_status(c, pod):
    """The first word of each line of the container's /proc/PID/status."""
    pid = c.nodes[pod["spec"]["nodeName"]].pid_of(pod["status"]["containerStatuses"][0]["containerID"])
    lines = [line.split() for line in Path(f"/proc/{pid}/status").read_text().splitlines()]
    return {words[0].rstrip(":"): words[1] for words in lines if len(words) > 1}


def idle_job(c, name, pods, cpu, queue="experiments"):
    containers = [{**pod_spec(cpu=cpu)["containers"][0], **IDLE}]
    return c.job(name, queue, pods, spec={"containers": containers})


def configuration(c, ns=HOME):
    return c.api.get("ConfigMap", "berth-config", ns)["data"]["config.yaml"]


def edit_configuration(c, ns=HOME):
    c.shell(f"""KUBE_EDITOR="sed -i 's/claimQueuedPods: true/&\\\\n      reserveAfter: 9m/'" """
            f"kubectl -n {ns} edit configmap berth-config")
    assert "\n  reserveAfter: 9m\n" in configuration(c, ns)


@contextlib.contextmanager
def submitting(c):
    """Has four users call the webhooks that fail closed, without a pause. None of their calls may be refused."""
    job = {"metadata": {"name": "probe", "labels": {QUEUE_LABEL: "experiments"}},
           "spec": {"template": {"spec": pod_spec(cpu=1)}}}
    stop, accepted, refused = threading.Event(), [], []

    def submit():
        while not stop.wait(0.02):
            try:
                accepted.append(len(c.api.raw("POST", c.api.path("Job") + "?dryRun=All", job)))
            except ApiError as error:
                refused.append(str(error))

    users = [threading.Thread(target=submit) for _ in range(4)]
    for user in users:
        user.start()
    try:
        yield
    finally:
        stop.set()
        for user in users:
            user.join()
    print(f"    {len(accepted)} submissions were accepted, and {len(refused)} refused")
    assert accepted and not refused, refused[:3]
