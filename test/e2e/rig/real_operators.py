"""The real operators, each with its own CRDs, RBAC and webhooks.

The caller names a folder that has each operator's binary in `bin/NAME` and its source in `src/NAME`.
"""
import base64
import ctypes
import fcntl
import os
import socket
import struct
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

import yaml

from .control_plane import run
from .process import wait_until
from .ray_dashboard import RayDashboard
from .spark import Spark
from .systems import documents, on_loopback

# Some operators let neither be set.
WEBHOOK_PORT = 9443
CERTIFICATES = Path("/tmp/k8s-webhook-server/serving-certs")
SPARK_TEMPLATES = Path("/tmp/spark")


@dataclass
class Recipe:
    kustomization: str
    flags: tuple = ()
    config_version: Optional[str] = None
    # Another operator that it needs. That one has the usual port and folder of certificates.
    needs: Optional[str] = None


NO_PROBES = "--health-probe-bind-address=0"
RECIPES = {
    "jobset": Recipe("config/default", config_version="config.jobset.x-k8s.io/v1alpha1"),
    "trainer": Recipe("manifests/overlays/manager", config_version="config.trainer.kubeflow.org/v1alpha1",
                      needs="jobset"),
    "appwrapper": Recipe("config/default"),
    "spark-operator": Recipe("config/default", ("controller", "start", NO_PROBES)),
    "lws": Recipe("config/default", config_version="config.lws.x-k8s.io/v1alpha1"),
    "kuberay": Recipe("config/default-with-webhooks",
                      (NO_PROBES, "--metrics-addr=0", "--enable-leader-election=false")),
    "mpi-operator": Recipe("manifests/overlays/standalone", ("--kube-api-qps=100", "--kube-api-burst=100")),
    "training-operator": Recipe("manifests/overlays/standalone", (NO_PROBES, "--metrics-bind-address=0")),
}


def is_in(folder, name):
    needs = RECIPES[name].needs if name in RECIPES else None
    return (folder is not None and (Path(folder) / "bin" / name).is_file() and (Path(folder) / "src" / name).is_dir()
            and (not needs or is_in(folder, needs)))


def isolate():
    """Gives this process and its children a network that has only loopback, and their own folder of certificates.

    The operators listen on fixed ports of every address, and KubeRay calls Services by name.
    """
    libc = ctypes.CDLL(None, use_errno=True)

    def call(function, *args):
        if getattr(libc, function)(*args):
            raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")

    new_mounts, new_user, new_network = 0x20000, 0x10000000, 0x40000000
    user, group = os.geteuid(), os.getegid()
    call("unshare", new_mounts | new_network | (new_user if user else 0))
    if user:
        for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
            Path("/proc/self", name).write_text(text)
    recursive, private = 0x4000, 0x40000
    call("mount", None, b"/", None, recursive | private, None)
    for fixed in (CERTIFICATES.parent, SPARK_TEMPLATES):
        fixed.mkdir(exist_ok=True)
        call("mount", b"tmpfs", bytes(fixed), b"tmpfs", 0, None)
    set_interface_flags, up = 0x8914, 1
    with socket.socket() as control:
        fcntl.ioctl(control, set_interface_flags, struct.pack("16sH22x", b"lo", up))


def _shipped(kustomization, scratch):
    """Without the other operators that the kustomization would download."""
    settings = yaml.safe_load((kustomization / "kustomization.yaml").read_text())
    own = [each for each in settings.get("resources", []) if "third-party" not in each]
    if own == settings.get("resources", []):
        return documents(run("kubectl", "kustomize", kustomization))
    scratch.mkdir()
    resources = [os.path.relpath(kustomization / each, scratch) for each in own]
    (scratch / "kustomization.yaml").write_text(yaml.safe_dump({**settings, "resources": resources}))
    return documents(run("kubectl", "kustomize", "--load-restrictor=LoadRestrictionsNone", scratch))


def _certify(objects, name, folder):
    """Does what cert-manager or the operator's own rotation would, with one certificate that is its own CA."""
    clients = [webhook["clientConfig"] for obj in objects for webhook in obj.get("webhooks", [])]
    hosts = {f"{name}-ca", *("{name}.{namespace}.svc".format(**client["service"]) for client in clients)}
    folder.mkdir(parents=True)
    key, cert = folder / "tls.key", folder / "tls.crt"
    run("openssl", "genrsa", "-traditional", "-out", key, "2048")
    run("openssl", "req", "-x509", "-key", key, "-days", "3650", "-subj", f"/CN={name}-ca", "-out", cert,
        "-addext", "subjectAltName=" + ",".join(f"DNS:{host}" for host in hosts))
    pem = {path.suffix: base64.b64encode(path.read_bytes()).decode() for path in (key, cert)}
    for client in clients:
        client["caBundle"] = pem[".crt"]
    for obj in objects:
        if obj["kind"] == "Secret":
            obj["data"] = {stem + suffix: text for stem in ("ca", "tls") for suffix, text in pem.items()}
    return bool(clients)


class Operator:
    """Installs one and starts it, as its own ServiceAccount. Call `isolate` before the control plane starts."""

    def __init__(self, plane, folder, name):
        recipe, self.source = RECIPES[name], Path(folder).resolve() / "src" / name
        self._port, temporary = WEBHOOK_PORT, Path("/tmp")
        if recipe.needs:
            Operator(plane, folder, recipe.needs)
            self._port, temporary = WEBHOOK_PORT + 1, CERTIFICATES.parent / name
        certificates = temporary / CERTIFICATES.relative_to("/tmp")
        shipped = _shipped(self.source / recipe.kustomization, plane.folder / f"{name}-manifests")
        objects = on_loopback([obj for obj in shipped if "cert-manager" not in obj["apiVersion"]], self._port)
        self._has_webhooks = _certify(objects, name, certificates)
        for obj in objects:
            if obj["metadata"]["name"] == "appwrapper-operator-config":
                obj["data"] = {"config.yaml": "controllerManager: {leaderElection: false}"}
        plane.install(objects)
        plane.discover_kinds()

        def environment(account):
            token = plane.kubectl("create", "token", account["name"], "-n", account["namespace"]).strip()
            return {"KUBECONFIG": str(plane.write_kubeconfig(account["name"], token)), "TMPDIR": str(temporary),
                    "NAMESPACE": account["namespace"]}

        accounts = [obj["metadata"] for obj in objects if obj["kind"] == "ServiceAccount"]
        binary, env, flags = Path(folder).resolve() / "bin" / name, environment(accounts[0]), list(recipe.flags)
        if name == "kuberay":
            self.dashboard = RayDashboard()
            env.update(ENABLE_WEBHOOKS="true", HTTP_PROXY=self.dashboard.url, NO_PROXY="", no_proxy="")
        elif name == "spark-operator":
            self.spark = Spark(plane, self.source.parent / "spark")
            env.update(self.spark.environment)
            plane.spawn("spark-webhook", binary, "webhook", "start", NO_PROBES, f"--webhook-cert-dir={certificates}",
                        "--webhook-svc-name=spark-operator-webhook-svc", "--webhook-svc-namespace=spark-operator",
                        "--mutating-webhook-name=mutating-webhook-configuration",
                        "--validating-webhook-name=validating-webhook-configuration", env=environment(accounts[1]))
        if recipe.config_version:
            config = plane.folder / f"{name}.yaml"
            own_certificates = ({"certManagement": {"enable": False}, "webhook": {"port": self._port}} if recipe.needs
                                else {"internalCertManagement": {"enable": False},
                                      "webhook": {"certDir": str(certificates)}})
            config.write_text(yaml.safe_dump({
                "apiVersion": recipe.config_version, "kind": "Configuration", "leaderElection": {"leaderElect": False},
                "metrics": {"bindAddress": "0"}, "health": {"healthProbeBindAddress": "0"}, **own_certificates}))
            flags.append(f"--config={config}")
        self._process = plane.spawn(name, binary, *flags, env=env)
        self._wait_ready()
        if name == "spark-operator":
            time.sleep(2)  # its webhook makes a certificate of its own, and then writes the caBundle

    def restart(self):
        self._process.stop()
        self._process.start()
        self._wait_ready()

    def _wait_ready(self):
        def listens():
            socket.create_connection(("127.0.0.1", self._port)).close()
            return True

        if self._has_webhooks:
            wait_until(lambda: not self._process.alive() or listens(), "the operator's webhooks listen", 60)
        assert self._process.alive(), f"the operator exited: {self._process.log.read_text()[-800:]}"
