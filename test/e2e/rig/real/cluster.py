"""A whole cluster in a sandbox: the control plane, kube-scheduler and two nodes. Berth is not installed."""
import contextlib
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from ..cluster import Cluster, is_true
from ..control_plane import ControlPlane, run
from ..process import wait_until
from . import images, sandbox
from .node import BRIDGE, GATEWAY, SERVICES, Node

NODES = (1, 2)


class RealControlPlane(ControlPlane):
    addresses = ("127.0.0.1", GATEWAY, "10.96.0.1")
    users = {**ControlPlane.users, "system:kube-proxy": "daemons",
             **{f"system:node:node-{number}": "system:nodes" for number in NODES}}

    def apiserver_flags(self):
        return ["--bind-address=0.0.0.0", f"--advertise-address={GATEWAY}", f"--service-cluster-ip-range={SERVICES}",
                "--authorization-mode=Node,RBAC", "--kubelet-preferred-address-types=InternalIP"]

    def kubeconfig_of(self, user):
        return self.write_kubeconfig(user.replace(":", "-"), self.tokens[user], host=GATEWAY)

    def start_controllers(self):
        common = (f"--kubeconfig={self.kubeconfig}", "--leader-elect=false", "--secure-port=0")
        self.spawn("scheduler", "kube-scheduler", *common)
        self.controllers = self.spawn(
            "controller-manager", "kube-controller-manager", *common, f"--root-ca-file={self.ca_file}",
            "--use-service-account-credentials", "--flex-volume-plugin-dir=/run/volume-plugins")


class RealCluster(Cluster):
    def __init__(self, plane, nodes):
        super().__init__(plane, system=None, pods_runner=None)
        self.nodes = {node.name: node for node in nodes}

    def attempt(self, command, seconds=180):
        """Runs a shell command in the checkout, as this cluster's administrator."""
        home = {"KUBECONFIG": str(self.plane.kubeconfig), "HOME": str(self.plane.folder)}
        return subprocess.run(["bash", "-e", "-o", "pipefail", "-c", command], cwd=images.CHECKOUT, text=True,
                              env={**os.environ, **home}, capture_output=True, timeout=seconds)

    def shell(self, command, seconds=180):
        done = self.attempt(command, seconds)
        assert done.returncode == 0, f"{command}: {done.stderr.strip()[-1500:]}"
        return done.stdout


@contextlib.contextmanager
def running_real_cluster(folder, archives):
    run("ip", "link", "add", BRIDGE, "address", "02:00:00:00:00:01", "up", "type", "bridge")
    run("ip", "address", "add", f"{GATEWAY}/24", "dev", BRIDGE)
    Path("/proc/sys/net/ipv4/ip_forward").write_text("1")
    with RealControlPlane(folder) as plane:
        plane.start_controllers()
        nodes = [Node(number, plane, archives) for number in NODES]
        # The API server reaches Services through a node's kube-proxy.
        run("ip", "route", "add", SERVICES, "via", nodes[0].address)
        for node in nodes:
            wait_until(lambda: is_true(plane.api.get("Node", node.name), "Ready"), f"{node.name} is ready", 180)
        wait_until(lambda: plane.api.get("ServiceAccount", "default"), "pods can be created", 60)
        wait_until(lambda: plane.kubectl("--server=https://10.96.0.1", "--request-timeout=2s", "get", "--raw=/readyz"),
                   "Services lead to their endpoints", 60)
        yield RealCluster(plane, nodes)


@contextlib.contextmanager
def built_images(berth_build):
    """The archives for `running_real_cluster`. From here on, SIGTERM and SIGHUP clean up as Ctrl-C does."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: sys.exit(143))
    with tempfile.TemporaryDirectory(prefix="berth-images-") as folder:
        if sandbox.call(lambda: images.build(berth_build, folder)):
            sys.exit("the images could not be built")
        yield sorted(Path(folder).iterdir())
