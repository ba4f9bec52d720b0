"""Runs clang-tidy in parallel, skipping each source that it has found clean before with the same inputs."""
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TOOL = "clang-tidy-19"
# Shared by every clone and build folder, so a key holds no path but those relative to the root.
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "berth" / "tidy"


def compile_flags(build):
    """{source: the flags that decide what its code means}, which are the same for every build type."""
    flags = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(os.path.relpath(Path(entry["directory"], entry["file"]).resolve()))
        words = shlex.split(entry["command"])
        flags[source] = ["-I.", *(word for word in words if word.startswith(("-D", "-std=", "-I/", "-isystem/")))]
    return flags


@functools.cache
def direct_includes(path):
    names = re.findall(r'^\s*#\s*include\s*"([^"]+)"', path.read_text(), re.M)
    return [found for name in names for found in (path.parent / name, Path(name)) if found.is_file()]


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
    configs = [folder / ".clang-tidy" for folder in source.parents if (folder / ".clang-tidy").exists()]
    contents = [(str(path), path.read_text()) for path in sorted(inputs(source)) + configs]
    return CACHE / hashlib.sha256(json.dumps([version, flags, contents]).encode()).hexdigest()


def check(paths, build):
    flags = compile_flags(build)
    sources, unbuilt = sources_covering(paths, flags)
    for path in unbuilt:
        print(f"{path}:1: no target builds this file")
    version = re.search(r"version \S+", subprocess.check_output([TOOL, "--version"], text=True))[0]
    entries = {source: cache_entry(source, flags[source], version) for source in sources}
    stale = [source for source in sources if not entries[source].exists()]
    print(f"{len(sources) - len(stale)} of {len(sources)} sources are known to be clean", flush=True)

    def is_clean(source):
        done = subprocess.run([TOOL, "--quiet", source, "--", *flags[source]], capture_output=True, text=True)
        if done.returncode != 0:
            print(done.stdout or f"{source}: {done.stderr}", end="", flush=True)
        elif cache_entry(source, flags[source], version) == entries[source]:  # not edited meanwhile
            entries[source].touch()
        return done.returncode == 0

    CACHE.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return all(list(pool.map(is_clean, stale))) and not unbuilt
