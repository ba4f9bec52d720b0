"""Runs the commands of the manual and the changelog as they are written.

There is no kubelet to run a Deployment. So manifests are applied without theirs, and a command that stops one, or waits
for one, stops or starts its process on this machine.
"""
import json
import os
import re
import shlex
import signal
import subprocess
import textwrap
import time
from pathlib import Path

import yaml

from .control_plane import run
from .systems import Release, documents, on_loopback

PAGES = [Path(__file__).resolve().parents[3] / name
         for name in ("README.md", "CHANGELOG.md", "docs/installing.md", "docs/migrating.md")]


def commands(heading):
    """Those between the heading and the next. A line that is indented continues the one before."""
    text = "".join(page.read_text() for page in PAGES)
    section, = re.findall(rf"^#+ {re.escape(heading)}\n(.*?)(?=^##|^# [A-Z]|\Z)", text, re.S | re.M)
    blocks = [textwrap.dedent(block) for block in re.findall(r"```sh\n(.*?) *```", section, re.S)]
    assert blocks, f"no commands under {heading}"
    return [command for block in blocks for command in re.split(r"\n(?! )", block.strip())]


class Administrator:
    """`deployments` maps a Deployment's name to the System that stands for it."""

    def __init__(self, cluster, berth, deployments):
        self._cluster, self._plane, self._deployments = cluster, cluster.plane, deployments
        self._port = cluster.system.webhook_port
        self.folder = self._plane.folder / "shell"
        (self.folder / "bin").mkdir(parents=True)
        (self.folder / "bin/berth").symlink_to(berth.binary)
        (self.folder / "manifests").symlink_to(Path(berth.kustomization).resolve())

    def follow(self, heading, steps=slice(None)):
        for command in commands(heading)[steps]:
            words = shlex.split(command.replace("\\\n", ""))
            if "scale" in words:
                self._deployments[words[words.index("deployment") + 1]].processes[0].stop(signal.SIGTERM)
            elif "rollout" in words:
                self._start(self._deployments[words[-1]])
            elif "apply" in words:
                self._apply(words)
            else:
                self._shell(command)

    def _start(self, system):
        before, self._cluster.system = self._cluster.system, system
        system.start()
        system.wait_ready()
        if isinstance(before, Release) and before is not system:
            self._finish_rolling_update(before, system)

    def _finish_rolling_update(self, old, new):
        """The old replica has led, and served the webhooks, until the new one was ready."""
        self._port = new.webhook_port
        self._plane.install(on_loopback(new.manifests(), self._port))
        time.sleep(1)  # the API server reads the webhooks from a cache
        assert old.stop(signal.SIGTERM) == 0

    def _shell(self, command):
        env = {**os.environ, "KUBECONFIG": str(self._plane.kubeconfig),
               "KUBECACHEDIR": str(self._plane.folder / "cache"), "PATH": f"{self.folder}/bin:{os.environ['PATH']}"}
        done = subprocess.run(["bash", "-o", "pipefail", "-c", command], cwd=self.folder, env=env, text=True,
                              capture_output=True, timeout=180)
        assert done.returncode == 0, f"{command}: {done.stderr.strip()[-800:]}"

    def _apply(self, words):
        objects, flags, rest = [], [], iter(words[1:])
        for word in rest:
            if word == "-k":
                objects += documents(run("kubectl", "kustomize", self.folder / next(rest)))
            elif word == "-f":
                objects += documents((self.folder / next(rest)).read_text())
            else:
                flags.append(word)
        listing = {"apiVersion": "v1", "kind": "List", "items": on_loopback(objects, self._port)}
        self._plane.kubectl(*flags, "--validate=false", "-f", "-", stdin=json.dumps(listing))
        for deployment in (each for each in objects if each["metadata"]["name"] == "berth-stand-in"):
            if deployment["kind"] == "Deployment":
                self._start_scheduler(deployment)

    def _start_scheduler(self, deployment):
        """With the Deployment's own command, account and configuration."""
        ns, pod = deployment["metadata"]["namespace"], deployment["spec"]["template"]["spec"]
        self._plane.kubectl("apply", "--dry-run=server", "-f", "-", stdin=json.dumps(deployment))
        token = self._plane.kubectl("create", "token", pod["serviceAccountName"], "-n", ns).strip()
        text, = self._plane.api.get("ConfigMap", pod["volumes"][0]["configMap"]["name"], ns)["data"].values()
        connection = {"kubeconfig": str(self._plane.write_kubeconfig("stand-in", token))}
        path = self.folder / "stand-in.yaml"
        path.write_text(yaml.safe_dump({**yaml.safe_load(text), "clientConnection": connection}))
        self._plane.spawn("stand-in", *(f"--config={path}" if word.startswith("--config=") else word
                                        for word in pod["containers"][0]["command"]))
