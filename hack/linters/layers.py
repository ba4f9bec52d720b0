"""Keeps each folder, and each part of a folder, to the includes that docs/architecture.md allows it."""
import fnmatch
import posixpath
import re

_DECISIONS = {"api", "config", "cache", "scheduler", "lifecycle"}
# Every folder may include base/ as well.
MAY_INCLUDE = {
    "base": set(),
    "pages": set(),
    "api": set(),
    "config": {"api"},
    "client": {"api"},
    "informers": {"api", "client"},
    "cache": {"api"},
    "scheduler": {"api", "config", "cache"},
    "lifecycle": {"api", "config", "cache", "scheduler"},
    "simulator": _DECISIONS | {"pages"},
    "inspect": _DECISIONS | {"simulator"},
    "controller": _DECISIONS | {"client", "informers", "simulator", "inspect", "pages"},
}
UNRESTRICTED = {"cmd", "test"}

# The parts of each folder. A part may include only itself and the parts before it. A part is a subfolder, or the
# folder's own files that match a pattern; the last match counts. A folder that is not listed has only files of its own.
PARTS = {
    "base": ["*", "cel/"],
    "api": ["*", "core/", "kueue/", "kinds/"],
    "cache": ["*", "devices/", "nodes/", "quota/", "pending/", "context*"],
    "scheduler": ["plugins/", "framework/", "gangs/", "holds/", "preemption/", "pods/", "admission/", "*"],
    "lifecycle": ["workload/", "queue/", "job/", "podgroup/", "webhooks/"],
    "simulator": ["*", "input/", "run/", "report/", "simulate.*"],
    "controller": ["metrics/", "framework/", "queues/", "workloads/", "jobs/", "gated/", "pods/", "server/",
                   "visibility/", "daemon/"],
}

# These folders decide, and talk to no cluster: time is an argument. The first two get their objects decoded, too.
PURE = {"cache", "scheduler", "lifecycle", "simulator", "inspect"}
DECODED = {"cache", "scheduler"}
_IO_HEADER = re.compile(r"boost/(asio|beast)|asio")
_FORMAT_HEADER = re.compile(r"boost/json|nlohmann/|simdjson|yaml\.h|yaml-cpp/")
_CLOCK = re.compile(r"\b\w*[cC]lock::now\b|\b(clock_gettime|gettimeofday|sleep_for|sleep_until)\b|\bstd::time\(")
_INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)')


def _rank(parts):
    """The position in PARTS of the part that holds a file, whose path is split at its slashes. None if unlisted."""
    order = PARTS.get(parts[0], ["*"])
    if len(parts) > 2:
        return order.index(parts[1] + "/") if parts[1] + "/" in order else None
    return max((rank for rank, part in enumerate(order) if fnmatch.fnmatchcase(parts[-1], part)), default=None)


def _include_problem(source, quoted, header):
    layer = source[0]
    target = posixpath.normpath(header).split("/")
    ours = target[0] in MAY_INCLUDE or target[0] in UNRESTRICTED
    if layer in PURE and _IO_HEADER.match(header) or layer in DECODED and _FORMAT_HEADER.match(header):
        return f"{layer}/ does no I/O, so it may not include {header}"
    if quoted and not ours:
        return f"name {header} from the project's root"
    if ours and target[0] not in (layer, "base") and target[0] not in MAY_INCLUDE[layer]:
        return f"{layer}/ may not include {target[0]}/"
    if target[0] == layer and (_rank(target) or 0) > _rank(source):
        order = PARTS[layer]
        return f"{layer}/{order[_rank(source)]} may not include {header}: {layer}/{order[_rank(target)]} comes after it"
    return None


def problems(path, text):
    """Yields a line for each breach. `path` is relative to the root."""
    layer = path.parts[0]
    if layer in UNRESTRICTED:
        return
    if layer not in MAY_INCLUDE or _rank(path.parts) is None:
        yield f"{path}:1: {path.parent} has no place among the layers in hack/linters/layers.py"
        return
    for number, line in enumerate(text.splitlines(), 1):
        include = _INCLUDE.match(line)
        if include and (problem := _include_problem(path.parts, include[1] == '"', include[2])):
            yield f"{path}:{number}: {problem}"
        if layer in PURE and _CLOCK.search(line.split("//")[0]):
            yield f"{path}:{number}: {layer}/ may not use a clock; take the time as an argument"


def check(paths):
    found = [problem for path in paths for problem in problems(path, path.read_text())]
    for problem in found:
        print(problem, flush=True)
    return not found
