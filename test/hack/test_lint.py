"""The linters, on a small project of their own."""
import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "hack"))
from linters import layers  # noqa: E402


class Layers(unittest.TestCase):
    def test_each_folder_keeps_to_its_includes(self):
        for path, line, allowed in (
                ("scheduler/a.h", '#include "cache/locks.h"', True),
                ("scheduler/a.h", '#include "client/api_server.h"', False),
                ("scheduler/a.h", "#include <client/api_server.h>", False),
                ("scheduler/a.h", '#include "api/../client/api_server.h"', False),
                ("scheduler/a.h", '#include "../client/api_server.h"', False),
                ("scheduler/a.h", "#include <boost/asio/post.hpp>", False),
                ("scheduler/a.h", "auto now = std::chrono::steady_clock::now();", False),
                ("scheduler/a.h", "// Not steady_clock::now().", True),
                ("cache/a.h", "#include <nlohmann/json.hpp>", False),
                ("api/a.h", '#include "config/load.h"', False),
                ("client/a.h", "#include <boost/asio/post.hpp>", True),
                ("cmd/a.h", '#include "controller/daemon/controllers.h"', True),
                ("unheard_of/a.h", "", False)):
            with self.subTest(path=path, line=line):
                self.assertEqual(not list(layers.problems(Path(path), line)), allowed)


@unittest.skipUnless(shutil.which("clang-tidy-19") and shutil.which("clang-format-19"), "needs hack/setup lint")
class Tidy(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def lint(self, clone, header):
        root = self.folder / clone
        for folder in ("api", "build"):
            (root / folder).mkdir(parents=True, exist_ok=True)
        for config in (".clang-format", ".clang-tidy"):
            shutil.copy(ROOT / config, root)
        (root / "api/a.cpp").write_text('#include "api/a.h"\n')
        (root / "api/a.h").write_text('#include "api/b.h"\n')
        (root / "api/b.h").write_text(header)
        entry = {"directory": str(root / "build"), "file": "../api/a.cpp", "command": "clang++ -I.. -std=c++23"}
        (root / "build/compile_commands.json").write_text(json.dumps([entry]))
        return subprocess.run([sys.executable, "-B", ROOT / "hack/linters", "build"], cwd=root, capture_output=True,
                              text=True, env={**os.environ, "XDG_CACHE_HOME": str(self.folder)})

    def test_a_clean_result_is_shared_between_clones(self):
        self.assertIn("0 of 1 sources", self.lint("one", "class Good {};\n").stdout)
        self.assertIn("1 of 1 sources", self.lint("two", "class Good {};\n").stdout)

    def test_a_fault_in_a_distant_header_is_found_every_time(self):
        self.assertEqual(self.lint("one", "class Good {};\n").returncode, 0)
        for _ in range(2):
            done = self.lint("one", "class badly_named {};\n")
            self.assertEqual(done.returncode, 1)
            self.assertIn("readability-identifier-naming", done.stdout)
