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

from .cluster import QUEUE_LABEL, condition
from .control_plane import run
from .systems import Release, documents, on_loopback

ROOT = Path(__file__).resolve().parents[3]
PAGES = [ROOT / name for name in ("README.md", "CHANGELOG.md", "docs/installing.md", "docs/migrating.md")]
# The parts that differ from one run to the next: times, ages, and the random ends of names.
VARYING = re.compile(r"\d{4}-\d\d-\d\dT[\d:]+Z|\b(\d+[hms])+\b|-[a-z0-9]{5}\b")


def commands(heading):
    """Those between the heading and the next. A line that is indented continues the one before."""
    text = "".join(page.read_text() for page in PAGES)
    section, = re.findall(rf"^#+ {re.escape(heading)}\n(.*?)(?=^##|^# [A-Z]|\Z)", text, re.S | re.M)
    blocks = [textwrap.dedent(block) for block in re.findall(r"```sh\n(.*?) *```", section, re.S)]
    assert blocks, f"no commands under {heading}"
    return [command for block in blocks for command in re.split(r"\n(?! )", block.strip())]


def blocks_of(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.S | re.M)


def looks_like(output, shown):
    """Whether the output is what a page shows, but for spacing, line breaks and what varies. `...` is any text."""
    def plain(text):
        return " ".join(VARYING.sub("_", text).split())
    return bool(re.fullmatch(".*".join(re.escape(plain(part)) for part in shown.split("...")), plain(output)))


class Reader:
    """Types the commands of a page's `console` blocks into a shell, and expects the output that the page shows."""

    def __init__(self, cluster, page, folder=ROOT, kubeconfig=None):
        self._cluster, self._folder, self.text = cluster, folder, (ROOT / page).read_text()
        self._unread = [heading for heading, text in self._sections().items() if blocks_of(text, "console")]
        tools = cluster.plane.folder / "reader"
        tools.mkdir()
        (tools / "berth").symlink_to(cluster.system.binary)
        self._env = {**os.environ, "KUBECONFIG": str(kubeconfig or cluster.plane.kubeconfig),
                     "KUBECACHEDIR": str(cluster.plane.folder / "cache"), "PATH": f"{tools}:{os.environ['PATH']}"}

    def follow(self, heading):
        """Sections must be followed in the page's order, so that none is left out."""
        assert heading == self._unread.pop(0), f"a section before {heading} was not followed"
        transcript = "".join(blocks_of(self._sections()[heading], "console")).replace("\\\n", "")
        for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", transcript, re.M):
            if command.startswith("cd "):
                self._folder /= command.removeprefix("cd ")
            elif shown:
                self._expect(command, shown)
            else:
                done = self.shell(self._with_real_names(command))
                assert done.returncode == 0 and not done.stderr, f"{command}: {done.stderr.strip()[-800:]}"
                self._pause()

    def has_finished(self):
        return not self._unread

    def shell(self, command, stdin=None):
        return subprocess.run(["bash", "-o", "pipefail", "-c", command], cwd=self._folder, env=self._env, text=True,
                              input=stdin, capture_output=True, timeout=180)

    def _sections(self):
        return dict(re.findall(r"^## (.*?)\n(.*?)(?=^## |\Z)", self.text, re.S | re.M))

    def _expect(self, command, shown):
        """A command whose output is shown only reads, so it can be repeated until the cluster has caught up."""
        deadline = time.monotonic() + 30
        while not looks_like((done := self.shell(command)).stdout, shown):
            assert time.monotonic() < deadline, f"{command} printed:\n{done.stdout}{done.stderr}"
            time.sleep(0.3)

    def _with_real_names(self, command):
        def real_name(match):
            names = (each["metadata"]["name"] for each in self._cluster.api.list("Workload", None))
            return next(name for name in names if name.startswith(match[1]))
        return re.sub(r"\b(job-\w+-)[0-9a-f]{5}\b", real_name, command)

    def _pause(self):
        """A person is slower than Berth, and than the whole seconds by which Workloads are ordered."""
        api = self._cluster.api

        def has_caught_up():
            jobs = {job["metadata"]["uid"] for job in api.list("Job", None, labelSelector=QUEUE_LABEL)}
            workloads = api.list("Workload", None)
            owners = {each["metadata"]["ownerReferences"][0]["uid"] for each in workloads + api.list("Pod", None)}
            return owners == jobs and all(condition(each, "QuotaReserved") for each in workloads)
        self._cluster.eventually(has_caught_up)
        time.sleep(1)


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
