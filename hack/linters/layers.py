"""Keeps each folder to the includes that docs/architecture.md allows it."""
import posixpath
import re

_BELOW_THE_TOP = {"base", "lifecycle", "api", "config", "client", "cache", "informers", "scheduler"}
MAY_INCLUDE = {
    "base": set(),
    "api": set(),
    "config": {"api"},
    "client": {"api"},
    "cache": {"api"},
    "informers": {"api", "client"},
    "scheduler": {"api", "cache", "config"},
    "lifecycle": {"api", "cache", "config", "scheduler"},
    "controller": _BELOW_THE_TOP,
    "simulator": _BELOW_THE_TOP | {"controller"},
    "inspect": _BELOW_THE_TOP | {"controller", "simulator"},
}
UNRESTRICTED = {"cmd", "test"}

# These decide, and do no I/O: time is an argument, and objects arrive decoded.
PURE = {"cache", "scheduler", "lifecycle"}
_IO_HEADER = re.compile(r"boost/(asio|beast|json)|asio|nlohmann/|simdjson|yaml\.h")
_CLOCK = re.compile(r"\b\w*[cC]lock::now\b|\b(clock_gettime|gettimeofday|sleep_for|sleep_until)\b|\bstd::time\(")
_INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)')


def _include_problem(layer, quoted, header):
    target = posixpath.normpath(header).split("/")[0]
    ours = target in MAY_INCLUDE or target in UNRESTRICTED
    if layer in PURE and _IO_HEADER.match(header):
        return f"{layer}/ does no I/O, so it may not include {header}"
    if quoted and not ours:
        return f"name {header} from the project's root"
    if ours and target not in (layer, "base") and target not in MAY_INCLUDE[layer]:
        return f"{layer}/ may not include {target}/"
    return None


def problems(path, text):
    """Yields a line for each breach. `path` is relative to the root."""
    layer = path.parts[0]
    if layer in UNRESTRICTED:
        return
    if layer not in MAY_INCLUDE:
        yield f"{path}:1: {layer} is not a layer in hack/linters/layers.py"
        return
    for number, line in enumerate(text.splitlines(), 1):
        include = _INCLUDE.match(line)
        if include and (problem := _include_problem(layer, include[1] == '"', include[2])):
            yield f"{path}:{number}: {problem}"
        if layer in PURE and _CLOCK.search(line.split("//")[0]):
            yield f"{path}:{number}: {layer}/ may not use a clock; take the time as an argument"


def check(paths):
    found = [problem for path in paths for problem in problems(path, path.read_text())]
    for problem in found:
        print(problem, flush=True)
    return not found
