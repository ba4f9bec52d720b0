"""A bad Configuration is refused at `kubectl apply`, and one that gets through leaves the webhooks up."""
import json
import socket
import subprocess
from pathlib import Path

from rig.cluster import QUEUE_LABEL, pod_spec
from rig.faults import two_replicas
from rig.kubectl import apply, kubectl
from rig.process import free_port
from rig.scenario import scenario

HOME = "berth-system"
GOOD = "apiVersion: berth.dev/v1\nkind: Configuration\n"
BAD = GOOD + "scheduler: {replanTimeoutt: 5s}\n"


def config_map(data, name="berth-config", ns=HOME):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": ns}, "data": data}


def scheduler_of_a_new_job(c):
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "trial", "labels": {QUEUE_LABEL: "team"}},
           "spec": {"template": {"spec": pod_spec(cpu=1)}}}
    stored = json.loads(c.api.raw("POST", c.api.path("Job") + "?dryRun=All", job))
    assert stored["spec"]["suspend"]
    return stored["spec"]["template"]["spec"]["schedulerName"]


def last_good(c):
    return " ".join((c.api.get("ConfigMap", "berth-last-good", HOME) or {}).get("data", {}).values())


def rejections(c):
    return " ".join(event["message"] for event in c.events("berth-config", "ConfigRejected", HOME))


def restart_after(c, spoil):
    """The file goes bad while Berth is down, so only the new process can report it."""
    c.eventually(lambda: last_good(c))
    c.system.stop()
    spoil()
    c.system.start()


@scenario(peers="skip")
def bad_config_map_is_refused_at_apply(c):
    for data, named in (({"config.yaml": BAD}, "scheduler.replanTimeoutt: unknown key; did you mean replanTimeout?"),
                        ({"config.yaml": GOOD + "webhook: {port: 8443}"}, "webhook.port"),
                        ({"config.yaml": ""}, "is empty"),
                        ({"config.yml": GOOD}, "data[config.yaml]: is required")):
        refused = apply(c, config_map(data))
        assert refused.returncode > 0 and named in refused.stderr, refused
    for other in (config_map({"config.yaml": BAD}, name="other"), config_map({"config.yaml": BAD}, ns="default")):
        assert apply(c, other).returncode == 0
    warned = apply(c, config_map({"config.yaml": GOOD + "internalCertManagement: {webhookServiceName: other}"}))
    assert warned.returncode == 0 and "the webhooks' Service is berth-webhook" in warned.stderr, warned

    c.system.stop()
    for text in (BAD, GOOD, BAD):
        assert apply(c, config_map({"config.yaml": text})).returncode == 0
    c.system.start()
    c.system.wait_ready()
    assert kubectl(c, "-n", HOME, "label", "configmap", "berth-config", "owner=platform").returncode == 0
    mended = apply(c, config_map({"config.yaml": GOOD}))
    assert (mended.returncode, mended.stderr) == (0, ""), mended
    deleted = kubectl(c, "-n", HOME, "delete", "configmap", "berth-config")
    assert deleted.returncode == 0 and "last good configuration" in deleted.stderr, deleted


@scenario(peers="skip")
def restart_with_a_bad_file_keeps_the_last_good(c):
    file = c.system.config_file
    c.system.configure({"scheduler": {"claimQueuedPods": False}})
    c.eventually(lambda: "claimQueuedPods" in last_good(c))
    for spoil, named in ((lambda: file.write_text(BAD), "replanTimeoutt"), (lambda: file.write_text(""), "is empty"),
                         (file.unlink, "cannot be read")):
        restart_after(c, spoil)
        c.system.wait_ready()
        assert scheduler_of_a_new_job(c) == "default-scheduler"
        c.eventually(lambda: named in rejections(c))

    c.system.configure({})
    c.eventually(lambda: scheduler_of_a_new_job(c) == "berth" and "claimQueuedPods" not in last_good(c))

    c.api.delete("ConfigMap", "berth-last-good", HOME)
    file.write_text(BAD)
    c.eventually(lambda: last_good(c))

    c.system.stop()
    c.api.delete("ConfigMap", "berth-last-good", HOME)
    done = subprocess.run(c.system.processes[0].argv, capture_output=True, text=True, timeout=30)
    assert done.returncode == 1 and "scheduler.replanTimeoutt" in done.stderr, done
    c.system.configure({})
    c.restart()


@scenario(peers="skip")
def jobs_run_after_both_replicas_restart_with_a_bad_file(c):
    replicas = two_replicas(c)
    c.node("n1")
    c.queue("team", cpu=1)
    c.eventually(lambda: last_good(c).count("leaderElect: true") == 2)
    for replica in replicas:
        replica.stop()
        Path(replica.argv[-1]).write_text(BAD)
    for replica in replicas:
        replica.start()
    c.eventually(lambda: scheduler_of_a_new_job(c) == "berth")
    c.job("train", "team", cpu=1)
    c.eventually(lambda: c.running("train") == 1)
    assert all(replica.alive() for replica in replicas)


@scenario(peers="skip")
def file_that_loads_but_cannot_be_served_with_gives_way(c):
    """Berth looks for its own pod by the host's name, to learn which ports are called."""
    spec = next(obj for obj in c.system.manifests() if obj["kind"] == "Deployment")["spec"]["template"]["spec"]
    for port in spec["containers"][0]["ports"]:
        port["containerPort"] = getattr(c.system, f"{port['name']}_port")
    c.api.create("Pod", socket.gethostname(), HOME, spec=spec)
    certificate, good = c.api.get("Secret", "berth-webhook-cert", HOME)["data"], c.eventually(lambda: last_good(c))
    with socket.create_server(("127.0.0.1", free_port())) as taken:
        for config, named in (
                ({"metrics": {"bindAddress": f"127.0.0.1:{taken.getsockname()[1]}"}}, "metrics.bindAddress"),
                ({"webhook": {"port": free_port()}}, "webhook.port"),
                ({"namespace": "kueue-system"}, "namespace: the webhooks' Service is in berth-system"),
                ({"internalCertManagement": {"webhookServiceName": "other"}}, "webhookServiceName"),
                ({"internalCertManagement": {"enable": False}}, "internalCertManagement.enable")):
            restart_after(c, lambda: c.system.configure(config))
            c.eventually(lambda: named in rejections(c), 60)
            c.system.wait_ready()
            assert scheduler_of_a_new_job(c) == "berth" and last_good(c) == good
    assert c.api.get("Secret", "berth-webhook-cert", HOME)["data"] == certificate

    restart_after(c, lambda: c.system.configure({"manageJobsWithoutQueueName": True}))
    c.eventually(lambda: "manageJobsWithoutQueueName" in last_good(c))
