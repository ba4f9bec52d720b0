"""hack/setup and hack/download-control-plane, against a release server on loopback and stand-in installers."""
import functools
import hashlib
import http.server
import io
import os
import platform
import shutil
import subprocess
import tarfile
import tempfile
import threading
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
ARCH = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
KUBERNETES = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl")
BASIC_TOOLS = "awk bash chmod curl dirname env grep gzip mkdir mktemp mv rm sed sha256sum tar uname"


class QuietFiles(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


class Setup(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.installed = self.folder / "home/.cache/berth/k8s/bin"
        self.path = self.folder / "bin"
        self.path.mkdir()
        for tool in BASIC_TOOLS.split():
            (self.path / tool).symlink_to(shutil.which(tool))
        self.kubernetes = self.folder / f"site/v1.34.3/bin/linux/{ARCH}"
        self.etcd = self.folder / f"site/v3.6.5/etcd-v3.6.5-linux-{ARCH}.tar.gz"
        self.publish()
        handler = functools.partial(QuietFiles, directory=self.folder / "site")
        server = self.enterContext(http.server.HTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        self.addCleanup(server.shutdown)
        self.site = f"http://127.0.0.1:{server.server_port}"

    def publish(self):
        self.kubernetes.mkdir(parents=True, exist_ok=True)
        for name in KUBERNETES:
            (self.kubernetes / name).write_text(name)
            (self.kubernetes / f"{name}.sha256").write_text(hashlib.sha256(name.encode()).hexdigest())
        self.etcd.parent.mkdir(exist_ok=True)
        with tarfile.open(self.etcd, "w:gz") as archive:
            member = tarfile.TarInfo(self.etcd.name.replace(".tar.gz", "/etcd"))
            member.size = len(b"etcd")
            archive.addfile(member, io.BytesIO(b"etcd"))
        digest = hashlib.sha256(self.etcd.read_bytes()).hexdigest()
        (self.etcd.parent / "SHA256SUMS").write_text(f"{'0' * 64}  other.zip\n{digest}  {self.etcd.name}\n")

    def stand_in(self, name, script=""):
        """A program that notes how it was called."""
        (self.path / name).write_text(f'#!/bin/sh\necho "{name} $*" >>"{self.folder}/calls"\n{script}\n')
        (self.path / name).chmod(0o755)

    def calls(self):
        return (self.folder / "calls").read_text()

    def setup(self, *tasks):
        env = {"PATH": str(self.path), "HOME": str(self.folder / "home"),
               "BERTH_KUBERNETES_RELEASES": self.site, "BERTH_ETCD_RELEASES": self.site}
        return subprocess.run([ROOT / "hack/setup", *tasks], env=env, text=True, timeout=120,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT)

    def assert_refused(self, words):
        done = self.setup("test")
        self.assertEqual(done.returncode, 1, done.stdout)
        self.assertIn(words, done.stdout)
        self.assertEqual(list(self.installed.parents[1].iterdir()), [])

    def test_releases_are_downloaded_once(self):
        done = self.setup("test")
        self.assertEqual(done.returncode, 0, done.stdout)
        for name in (*KUBERNETES, "etcd"):
            self.assertEqual((self.installed / name).read_text(), name)
            self.assertTrue(os.access(self.installed / name, os.X_OK))
        self.assertNotIn("Downloading", self.setup("test").stdout)

    def test_a_release_that_fails_its_checksum_installs_nothing(self):
        for damaged in (self.kubernetes / "kubectl", self.etcd):
            self.publish()
            damaged.write_text("something else")
            self.assert_refused(f"{damaged.name} does not match its published checksum")

    def test_a_release_without_a_checksum_installs_nothing(self):
        (self.etcd.parent / "SHA256SUMS").write_text("")
        self.assert_refused("does not match its published checksum")
        (self.kubernetes / "kubectl.sha256").unlink()
        self.assert_refused("cannot get")

    def test_a_control_plane_on_path_is_used(self):
        for name in (*KUBERNETES, "etcd"):
            self.stand_in(name)
        self.assertEqual(self.setup("test").returncode, 0)
        self.assertFalse(self.installed.exists())

    def test_conda_is_preferred_to_a_download(self):
        self.stand_in("mamba")
        self.assertNotIn("Downloading", self.setup("test").stdout)
        self.assertIn("--channel conda-forge kubernetes-server=1.34.3", self.calls())

    def test_only_missing_packages_are_installed(self):
        self.stand_in("dpkg-query", 'test "$3" = ccache || printf installed')
        self.stand_in("apt-get")
        self.stand_in("sudo", 'exec "$@"')
        self.assertEqual(self.setup("build").returncode, 0)
        self.assertRegex(self.calls(), r"\napt-get install( -\S+)+ ccache\n")
        self.assertEqual("sudo" in self.calls(), os.geteuid() != 0)

    def test_an_unknown_task_is_named(self):
        done = self.setup("biuld")
        self.assertEqual(done.returncode, 1)
        self.assertIn("unknown argument biuld", done.stdout)
