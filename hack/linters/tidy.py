"""Runs clang-tidy in parallel, skipping each source that it has found clean before with the same inputs.

Most of a run's time goes into library headers, so the sources of one unity target are checked as one file.
"""
import collections
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TOOL = "clang-tidy-19"
CONFIG = Path(".clang-tidy")
# Shared by every clone and build folder, so a key holds no path but those relative to the root.
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "berth" / "tidy"

# Sources that can be compiled as one file. `flags` decide what their code means, and are the same for every build type.
Group = collections.namedtuple("Group", "name flags")


def source_groups(build):
    """{source: its Group}: its target in a unity build, or else the source alone."""
    groups = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["directory"], entry["file"])
        words = shlex.split(entry["command"])
        flags = ("-I.", "-Wunused", *(word for word in words if word.startswith(("-D", "-std=", "-I/", "-isystem/"))))
        if re.search(r"-unity\d+$", file.stem):
            name, sources = file.parent, re.findall(r"^#include<(.+)>$", file.read_text(), re.M)
        else:
            name, sources = file, [file]
        for source in sources:
            groups.setdefault(Path(os.path.relpath(Path(source).resolve())), Group(name, flags))
    return groups


@functools.cache
def direct_includes(path):
    names = re.findall(r'^\s*#\s*include\s*"([^"]+)"', path.read_text(), re.M)
    return [Path(name) for name in names if Path(name).is_file()]


def inputs(source):
    """The source, and every header of ours that it reaches."""
    seen, unread = {source}, [source]
    while unread:
        fresh = {Path(os.path.normpath(path)) for path in direct_includes(unread.pop())} - seen
        seen |= fresh
        unread += fresh
    return seen


def sources_covering(paths, compiled):
    """Those of `paths` that are compiled, and one more source for each header that none of them reaches."""
    sources = [path for path in paths if path in compiled]
    reached = set().union(*map(inputs, sources))
    for header in paths:
        users = [] if header in reached else [source for source in compiled if header in inputs(source)]
        if users:
            sources.append(min(users, key=lambda source: source.with_suffix(".h") != header))
            reached |= inputs(sources[-1])
    return sources, [path for path in paths if path not in reached]


def cache_entry(source, flags, version):
    contents = [(str(path), path.read_text()) for path in [*sorted(inputs(source)), CONFIG]]
    return CACHE / hashlib.sha256(json.dumps([version, flags, contents]).encode()).hexdigest()


def findings(sources, flags):
    """What clang-tidy says of the sources as one file, with their own names and line numbers. Empty if all are clean.

    The sources are pasted, not included, since some checks and warnings look only at the main file.
    """
    lines = [(f"{source}:{number}", line)
             for source in sources for number, line in enumerate(source.read_text().split("\n"), 1)]
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as unity:
        unity.write("\n".join(line for _, line in lines))
        unity.flush()
        done = subprocess.run([TOOL, "--quiet", f"--config-file={CONFIG}", unity.name, "--", *flags],
                              capture_output=True, text=True)
    if done.returncode == 0:
        return ""
    text = re.sub(rf"{re.escape(unity.name)}:(\d+)", lambda found: lines[int(found[1]) - 1][0], done.stdout)
    # The numbers beside quoted code are those of the pasted file.
    text = re.sub(r"^ *\d* \|", "    |", text, flags=re.M)
    return text or f"{' '.join(map(str, sources))}: {TOOL} failed with status {done.returncode}\n{done.stderr}"


def cleared(sources, text):
    """Those of `sources` that the findings in `text` do not touch. None is cleared if the check was cut short."""
    named = {Path(os.path.relpath(name)) for name in re.findall(r"^(\S.*?):\d+:\d+: ", text, re.M)}
    untouched = [source for source in sources if not inputs(source) & named]
    return [] if text and (untouched == sources or "[clang-diagnostic-error" in text) else untouched


def check(paths, build):
    groups = source_groups(build)
    sources, unbuilt = sources_covering(paths, groups)
    for path in unbuilt:
        print(f"{path}:1: no target builds this file")
    version = re.search(r"version \S+", subprocess.check_output([TOOL, "--version"], text=True))[0]
    entries = {source: cache_entry(source, groups[source].flags, version) for source in sources}
    stale = collections.defaultdict(list)
    for source in sources:
        if not entries[source].exists():
            stale[groups[source]].append(source)
    known = len(sources) - sum(map(len, stale.values()))
    print(f"{known} of {len(sources)} sources are known to be clean", flush=True)

    def is_clean(group):
        text = findings(stale[group], group.flags)
        print(text, end="", flush=True)
        for source in cleared(stale[group], text):
            if cache_entry(source, group.flags, version) == entries[source]:  # not edited meanwhile
                entries[source].touch()
        return not text

    CACHE.mkdir(parents=True, exist_ok=True)
    largest_first = sorted(stale, key=lambda group: -len(stale[group]))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return all(list(pool.map(is_clean, largest_first))) and not unbuilt
