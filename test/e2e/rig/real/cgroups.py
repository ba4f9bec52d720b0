"""Control groups of one's own, on cgroup v1 or v2, with no change to the groups that exist."""
import contextlib
import os
from dataclasses import dataclass
from pathlib import Path

from ..control_plane import run
from ..process import wait_until

ROOT = Path("/sys/fs/cgroup")
NEEDED = {"cpu", "memory", "pids"}


@dataclass
class Hierarchy:
    mount_point: Path
    # Empty for the unified hierarchy.
    controllers: str
    # The group of this process.
    own: Path


def hierarchies():
    found = []
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        wanted = set(controllers.split(",")) if controllers else set()
        points = [Path(point) for _, point, kind, options, *_ in mounts
                  if kind == ("cgroup" if controllers else "cgroup2") and wanted <= set(options.split(","))]
        found += [Hierarchy(point, controllers, point / path.lstrip("/")) for point in points[-1:]]
    return found


def _parent_for_new_group(hierarchy):
    """On v2, a group that has processes cannot pass controllers on, so the new group goes beside the caller's."""
    if hierarchy.mount_point != ROOT:
        return hierarchy.own
    for group in (hierarchy.own, *hierarchy.own.parents):
        if group.is_relative_to(ROOT) and NEEDED <= set((group / "cgroup.subtree_control").read_text().split()):
            return group
    raise RuntimeError(f"no cgroup above {hierarchy.own} passes on the controllers {', '.join(sorted(NEEDED))}")


def create(name):
    """A new group in each hierarchy."""
    groups = []
    for hierarchy in hierarchies():
        group = _parent_for_new_group(hierarchy) / name
        group.mkdir()
        groups.append(group)
        if "cpuset" in hierarchy.controllers:
            for file in ("cpuset.cpus", "cpuset.mems"):
                (group / file).write_text((group.parent / file).read_text())
        # A group otherwise gets the CPU time of one busy process, however many it holds.
        for file, weight in (("cpu.shares", "4096"), ("cpu.weight", "400")):
            if (group / file).exists():
                (group / file).write_text(weight)
    return groups


def join(groups):
    for group in groups:
        (group / "cgroup.procs").write_text(str(os.getpid()))


def remove(groups):
    """With all that is below them. Their processes must have been killed."""
    def is_removed(group):
        for folder, _, _ in os.walk(group, topdown=False):
            with contextlib.suppress(OSError):
                os.rmdir(folder)
        return not group.exists()

    for group in groups:
        wait_until(lambda: is_removed(group), f"the cgroup {group} is removed", 30)


def mount_own(outer):
    """In a new cgroup and mount namespace: shows only this process's groups, as if they were the machine's."""
    if outer[0].mount_point != ROOT:
        run("mount", "-n", "-t", "tmpfs", "tmpfs", ROOT)
    for hierarchy in outer:
        hierarchy.mount_point.mkdir(exist_ok=True)
        kind = "cgroup" if hierarchy.controllers else "cgroup2"
        run("mount", "-n", "-t", kind, "-o", hierarchy.controllers or "rw", kind, hierarchy.mount_point)
    if outer[0].mount_point == ROOT:
        (ROOT / "daemons").mkdir()
        join([ROOT / "daemons"])
        controllers = (ROOT / "cgroup.controllers").read_text().split()
        (ROOT / "cgroup.subtree_control").write_text(" ".join(f"+{name}" for name in controllers))
