"""One node: a kubelet, containerd and kube-proxy on a machine of their own, plugged into the sandbox's network."""
import json
import math
import os
import signal
import socket
from pathlib import Path

import yaml

from ..control_plane import run
from ..process import Process, wait_until
from . import cgroups, images, sandbox

BRIDGE, GATEWAY = "lan", "10.200.0.1"
PODS, SERVICES = "10.244.0.0/16", "10.96.0.0/16"
CPUS = 4
KERNEL_SETTINGS = ("vm/overcommit_memory", "vm/panic_on_oom", "kernel/panic", "kernel/panic_on_oops",
                   "kernel/keys/root_maxkeys", "kernel/keys/root_maxbytes")


def _claim_enough_cpus():
    """The kubelet adds up the CPUs of all NUMA nodes, so each is listed as often as needed. Returns their number."""
    cpus = list(Path("/sys/devices/system/cpu").glob("cpu[0-9]*"))
    copies = math.ceil(CPUS / len(cpus))
    sandbox.mount("-t", "tmpfs", "tmpfs", "/sys/devices/system/node")
    for index in range(copies):
        folder = Path(f"/sys/devices/system/node/node{index}")
        folder.mkdir()
        for cpu in cpus:
            (folder / cpu.name).symlink_to(cpu)
    return copies * len(cpus)


class Node:
    def __init__(self, number, plane, archives):
        self.name, self.address, self._pods = f"node-{number}", f"10.200.0.{10 + number}", f"10.244.{number}.0/24"
        self._folder, self._archives = plane.folder / self.name, archives
        self._folder.mkdir()
        self._kubelet_access = plane.kubeconfig_of(f"system:node:{self.name}")
        self._proxy_access = plane.kubeconfig_of("system:kube-proxy")
        groups = cgroups.create(self.name)
        self._pid = sandbox.fork(lambda: self._boot(groups))
        wait_until((self._folder / "apart").exists, f"{self.name} has its namespaces", 30)
        run("ip", "link", "add", self.name, "master", BRIDGE, "up", "type", "veth", "peer", "eth0", "netns", self._pid)
        run("ip", "route", "add", self._pods, "via", self.address)

    def pid_of(self, container_id):
        """The process of that container."""
        tasks = run("nsenter", f"--target={self._pid}", "--mount", "ctr", "--namespace=k8s.io", "tasks", "list")
        return next(int(line.split()[1]) for line in tasks.splitlines() if line.startswith(container_id.split("/")[-1]))

    def _boot(self, groups):
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        sandbox.become_a_machine(groups)
        socket.sethostname(self.name)
        for setting in KERNEL_SETTINGS:
            sandbox.shadow(setting)
        cpus = _claim_enough_cpus()
        sandbox.mount("--make-rshared", "/")
        (self._folder / "apart").touch()
        wait_until(lambda: run("ip", "link", "set", "eth0", "up") is not None, "eth0 is plugged in", 30)
        run("ip", "address", "add", f"{self.address}/24", "dev", "eth0")
        run("ip", "route", "add", "default", "via", GATEWAY)
        Path("/proc/sys/net/ipv4/ip_forward").write_text("1")
        self._start_containerd()
        self._start_kubelet(cpus)
        self._start("kube-proxy", f"--kubeconfig={self._proxy_access}", f"--cluster-cidr={PODS}", "--oom-score-adj=0",
                    "--conntrack-max-per-core=0", "--conntrack-tcp-timeout-established=0",
                    "--conntrack-tcp-timeout-close-wait=0")
        os.wait()
        raise RuntimeError(f"a daemon of {self.name} has exited: see {self._folder}")

    def _start(self, *argv):
        Process(["setsid", *argv], self._folder / f"{argv[0]}.log")

    def _start_containerd(self):
        (self._folder / "pods.conflist").write_text(json.dumps({"cniVersion": "1.0.0", "name": "pods", "plugins": [{
            "type": "bridge", "bridge": "pods", "isDefaultGateway": True, "hairpinMode": True,
            "ipam": {"type": "host-local", "ranges": [[{"subnet": self._pods}]]}}]}))
        settings = self._folder / "containerd.toml"
        settings.write_text(f"""
            version = 2
            # The first would create a folder in /opt, and the second would load a kernel module.
            disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]
            [plugins."io.containerd.grpc.v1.cri"]
            sandbox_image = "{images.PAUSE}"
            restrict_oom_score_adj = true
            disable_apparmor = true
            cni = {{bin_dir = "/usr/lib/cni", conf_dir = "{self._folder}"}}
        """)
        self._start("containerd", f"--config={settings}")
        wait_until(lambda: run("ctr", "version"), "containerd answers", 120)
        for archive in self._archives:
            run("ctr", "--namespace=k8s.io", "images", "import", archive)

    def _start_kubelet(self, cpus):
        settings = self._folder / "kubelet.yaml"
        settings.write_text(yaml.safe_dump({
            "apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
            "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
            "authorization": {"mode": "AlwaysAllow"}, "systemReserved": {"cpu": str(cpus - CPUS)},
            "featureGates": {"KubeletInUserNamespace": True}, "cgroupDriver": "cgroupfs", "oomScoreAdj": 0,
            "failSwapOn": False, "evictionHard": {"memory.available": "0%"}, "imageGCHighThresholdPercent": 100,
            "volumePluginDir": "/run/volume-plugins", "resolvConf": "", "clusterDNS": ["10.96.0.10"],
            "syncFrequency": "5s"}))
        self._start("kubelet", f"--kubeconfig={self._kubelet_access}", f"--config={settings}",
                    f"--node-ip={self.address}")
