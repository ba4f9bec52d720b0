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
                ("lifecycle/job/a.h", "#include <nlohmann/json.hpp>", True),
                ("lifecycle/job/a.h", '#include "informers/informer.h"', False),
                ("simulator/run/a.h", '#include "controller/jobs/job_calls.h"', False),
                ("inspect/a.h", '#include "client/reader.h"', False),
                ("inspect/a.h", "auto now = std::chrono::system_clock::now();", False),
                ("api/kueue/a.h", '#include "api/core/pod.h"', True),
                ("api/core/a.h", '#include "api/kueue/workload.h"', False),
                ("api/core/a.h", '#include "api/meta.h"', True),
                ("api/a.h", '#include "api/core/pod.h"', False),
                ("cache/context_usage.cpp", '#include "cache/pending/pending_queue.h"', True),
                ("cache/pending/a.h", '#include "cache/context.h"', False),
                ("cache/pending/a.h", '#include "cache/locks.h"', True),
                ("scheduler/a.h", '#include "scheduler/admission/assign.h"', True),
                ("scheduler/plugins/filters/a.h", '#include "scheduler/plugins/plugin.h"', True),
                ("scheduler/plugins/filters/a.h", '#include "scheduler/snapshot.h"', False),
                ("controller/framework/a.h", '#include "controller/daemon/manager.h"', False),
                ("controller/a.h", "", False),
                ("controller/unheard_of/a.h", "", False),
                ("client/unheard_of/a.h", "", False),
                ("cmd/a.h", '#include "controller/daemon/controllers.h"', True),
                ("unheard_of/a.h", "", False)):
            with self.subTest(path=path, line=line):
                self.assertEqual(not list(layers.problems(Path(path), line)), allowed)


@unittest.skipUnless(shutil.which("clang-tidy-19") and shutil.which("clang-format-19"), "needs hack/setup lint")
class Tidy(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def lint(self, files, *arguments, clone="one", unity=True):
        """Lints a project with a target of api/a.cpp and api/b.cpp, where only a.cpp reaches api/far.h."""
        root = self.folder / clone
        for folder in ("api", "build/api.p", "build/meson-private"):
            (root / folder).mkdir(parents=True, exist_ok=True)
        for config in (".clang-format", ".clang-tidy"):
            shutil.copy(ROOT / config, root)
        usual = {"a.cpp": '#include "api/a.h"\n', "a.h": '#include "api/far.h"\n', "far.h": "class Good {};\n",
                 "b.cpp": ""}
        for name, text in (usual | files).items():
            (root / "api" / name).write_text(text)
        compiled = ["../api/a.cpp", "../api/b.cpp"]
        if unity:
            units = [f"api.p/api-unity{number}.cpp" for number in range(len(compiled))]
            for unit, source in zip(units, compiled):
                (root / "build" / unit).write_text(f"#include<{root}/build/{source}>\n")
            compiled = units
        entries = [{"directory": str(root / "build"), "file": file, "command": "clang++ -I.. -std=c++23"}
                   for file in compiled]
        (root / "build/compile_commands.json").write_text(json.dumps(entries))
        return subprocess.run([sys.executable, "-B", ROOT / "hack/linters", "build", *arguments], cwd=root,
                              capture_output=True, text=True, env={**os.environ, "XDG_CACHE_HOME": str(self.folder)})

    def assert_finds(self, done, pattern):
        self.assertEqual(done.returncode, 1, done.stdout + done.stderr)
        self.assertRegex(done.stdout, pattern)

    def test_a_clean_result_is_shared_between_clones_and_kinds_of_build(self):
        self.assertIn("0 of 2 sources", self.lint({}).stdout)
        self.assertIn("2 of 2 sources", self.lint({}, clone="two", unity=False).stdout)

    def test_a_fault_in_a_distant_header_is_found_every_time(self):
        self.assertEqual(self.lint({}).returncode, 0)
        for arguments in ((), (), ("api/far.h",)):
            self.assert_finds(self.lint({"far.h": "class badly_named {};\n"}, *arguments),
                              r"api/far.h:1:7: .*readability-identifier-naming")

    def test_a_fault_in_any_source_is_told_by_its_own_line(self):
        # The last two are reported only in a main file.
        for fault, check in (("class badly_named {};", "readability-identifier-naming"),
                             ("namespace alias = outer;", "misc-unused-alias-decls"),
                             ("constexpr int unused = 1;", "unused-const-variable")):
            for name in ("a.cpp", "b.cpp"):
                with self.subTest(check=check, name=name):
                    self.assert_finds(self.lint({name: f"namespace outer {{}}\n{fault}\n"}),
                                      rf"(?m)^api/{name}:2:\d+: .*{check}")

    def test_a_fault_leaves_the_other_sources_of_its_target_known_to_be_clean(self):
        self.lint({"b.cpp": "class badly_named {};\n"})
        done = self.lint({"b.cpp": "class badly_named {};\n"})
        self.assert_finds(done, "1 of 2 sources")

    def test_sources_of_a_unity_target_may_not_repeat_a_name(self):
        clash = {"b.cpp": "class Good {};\n"}
        for _ in range(2):
            self.assert_finds(self.lint(clash), r"api/b.cpp:1:7: .*redefinition")
        self.assertEqual(self.lint(clash, unity=False).returncode, 0)

    def test_a_named_source_is_checked_alone(self):
        self.assert_finds(self.lint({"b.cpp": "Good lacks_its_include;\n"}, "api/b.cpp"), "unknown type name")
        self.assertEqual(self.lint({"b.cpp": "class badly_named {};\n"}, "api/a.cpp").returncode, 0)

    def test_a_file_that_nothing_builds_is_refused(self):
        for name in ("stray.cpp", "stray.h"):
            self.assert_finds(self.lint({name: ""}), f"api/{name}:1: no target builds this file")
