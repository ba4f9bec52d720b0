"""hack/test skips the real nodes only where they cannot run."""
import subprocess
import sys
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


class RealNodesTest(unittest.TestCase):
    def test_a_machine_that_can_make_a_sandbox_is_not_said_to_lack_the_right(self):
        sandbox = "from rig.real import sandbox; raise SystemExit(sandbox.call(lambda: 0))"
        made = subprocess.run([sys.executable, "-B", "-c", sandbox], cwd=ROOT / "test/e2e", capture_output=True)
        if made.returncode != 0:
            self.skipTest("no sandbox can be made here")
        asked = subprocess.run(["bash", "-c", "source hack/lib.sh; why_no_real_nodes", "hack/test"], cwd=ROOT,
                               capture_output=True, text=True, check=True)
        self.assertNotRegex(asked.stdout, "root|namespaces")
