"""hack/build-release, on a history of its own and with stand-ins for the build tools."""
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
COMMIT, = re.findall(r"^commit=(\w+)$", (ROOT / "hack/build-release").read_text(), re.M)


class BuildRelease(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for name in ("hack", "bin", "manifests"):
            (self.folder / name).mkdir()
        for name in ("build-release", "lib.sh"):
            shutil.copy(ROOT / "hack" / name, self.folder / "hack")
        self.stand_in("hack/setup", "")
        self.stand_in("bin/meson", 'mkdir "$2"')
        self.stand_in("bin/ninja", 'echo building; echo program >"$2/berth"')
        (self.folder / "manifests/version").write_text("released")
        self.git("init")
        self.git("add", "manifests")
        self.git("-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-m", "Release")
        (self.folder / "manifests/version").write_text("edited since")

    def stand_in(self, path, script):
        (self.folder / path).write_text(f"#!/bin/sh\n{script}\n")
        (self.folder / path).chmod(0o755)

    def git(self, *words):
        subprocess.run(["git", "-C", self.folder, *words], check=True, capture_output=True,
                       env={"PATH": os.environ["PATH"]})

    def build(self):
        return subprocess.run([self.folder / "hack/build-release"], text=True, capture_output=True, env={
            "PATH": f"{self.folder}/bin:{os.environ['PATH']}", "XDG_CACHE_HOME": str(self.folder / "cache")})

    def test_release_is_built_once_from_its_commit(self):
        self.git("tag", COMMIT)
        first = self.build()
        release = Path(first.stdout.strip())
        self.assertEqual((release / "manifests/version").read_text(), "released")
        self.assertEqual((release / "berth").read_text(), "program\n")
        second = self.build()
        self.assertEqual((second.stdout, second.stderr), (first.stdout, ""))

    def test_failed_build_leaves_nothing(self):
        self.git("tag", COMMIT)
        self.stand_in("bin/ninja", "exit 1")
        self.assertEqual(self.build().returncode, 1)
        self.assertEqual(list((self.folder / "cache/berth").iterdir()), [])

    def test_history_without_the_release_is_skipped_with_the_reason(self):
        done = self.build()
        self.assertEqual((done.returncode, done.stdout), (0, ""))
        self.assertIn(f"lacks the released commit {COMMIT}", done.stderr)
