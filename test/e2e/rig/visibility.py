"""People who look at the queues, and the API through which the daemon answers them."""
import contextlib
import json
import os
import pty
import subprocess
from pathlib import Path

from .api import Api
from .cluster import QUEUE_LABEL, pod_spec
from .control_plane import run
from .systems import documents, on_loopback

KUEUE_API = "/apis/visibility.kueue.x-k8s.io/v1beta2"
BERTH_API = "/apis/visibility.berth.dev/v1"


def install_visibility(c):
    """Applies manifests/visibility with its Service leading to this machine, and waits until the API server has it."""
    objects = documents(run("kubectl", "kustomize", Path(c.system.kustomization) / "visibility"))
    services = [each for each in objects if each["kind"] == "APIService"]
    for service in services:
        service["spec"]["service"]["port"] = c.system.visibility_port
    c.plane.install(on_loopback(objects, None) + services)
    c.eventually(lambda: c.api.raw("GET", f"{BERTH_API}/reports/usage") and c.api.raw("GET", KUEUE_API), 60)


def team(c, ns, queue):
    """A namespace with a LocalQueue for that ClusterQueue, and a user who has berth-batch-user only there."""
    c.api.create("Namespace", ns)
    c.api.create("LocalQueue", queue, ns, spec={"clusterQueue": queue})
    user = User(c, f"member-{len(c.api.list('Namespace'))}", "berth-batch-user", ns)
    user.text("config", "set-context", "--current", f"--namespace={ns}", program="kubectl")
    return user


class User:
    """A service account with one ClusterRole, which is bound in `ns` or else across the cluster."""

    def __init__(self, c, name, role, ns=None, proxy=None):
        self.c = c
        c.api.create("ServiceAccount", name)
        binding = ["rolebinding", "-n", ns] if ns else ["clusterrolebinding"]
        c.kubectl("create", *binding, name, f"--clusterrole={role}", f"--serviceaccount=default:{name}")
        self.name, self.token = f"system:serviceaccount:default:{name}", c.kubectl("create", "token", name).strip()
        self.api = Api(c.plane.port, str(c.plane.ca_file), self.token)
        self.kubeconfig = c.plane.write_kubeconfig(name, self.token, proxy and proxy.port)
        self.env = {"PATH": os.environ["PATH"], "HOME": str(c.plane.folder), "KUBECONFIG": str(self.kubeconfig)}
        # The shipped roles are put together by a controller, and the API server reads them from a cache.
        c.eventually(lambda: self.api.list("Workload", ns, limit=1) is not None)

    def run(self, *args, stdin="", program=None):
        return subprocess.run([program or self.c.system.binary, *map(str, args)], env=self.env, input=stdin,
                              capture_output=True, text=True, timeout=60)

    def text(self, *args, **more):
        done = self.run(*args, **more)
        assert (done.returncode, done.stderr) == (0, ""), done
        return done.stdout

    def json(self, *args, **more):
        return json.loads(self.text(*args, "-o", "json", **more))

    def explain(self, *args, **more):
        return self.json("explain", *args, **more)["items"][0]

    def on_a_terminal(self, *args, **env):
        ours, theirs = pty.openpty()
        with subprocess.Popen([self.c.system.binary, *args], env={**self.env, **env}, stdout=theirs):
            os.close(theirs)
            shown = b""
            with open(ours, "rb", buffering=0) as screen, contextlib.suppress(OSError):
                while more := screen.read(4096):
                    shown += more
        return shown.decode()


def start(c, job, queue, **fields):
    c.job(job, queue, **fields)
    c.eventually(lambda: c.running(job, fields.get("ns", "default")) == fields.get("pods", 1))


def line_up(c, job, queue, **fields):
    c.job(job, queue, **fields)
    c.eventually(lambda: c.events(job, "Pending", fields.get("ns", "default")))


def draft(name, queue, spec=None, **requests):
    return json.dumps({"apiVersion": "batch/v1", "kind": "Job",
                       "metadata": {"name": name, "labels": {QUEUE_LABEL: queue}},
                       "spec": {"template": {"spec": pod_spec(spec, **requests)}}})
