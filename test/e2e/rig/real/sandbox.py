"""Runs a function as the first process of new namespaces, which have no way to any network."""
import ctypes
import os
import signal
import sys
import traceback
from pathlib import Path

from ..control_plane import run
from . import cgroups

MOUNT, CGROUP, UTS, IPC, PID, NETWORK = 0x20000, 0x2000000, 0x4000000, 0x8000000, 0x20000000, 0x40000000
_SET_PARENT_DEATH_SIGNAL = 1
_OUTER_PID = Path("/run/outer-pid")
_LIBC = ctypes.CDLL(None, use_errno=True)


def unshare(namespaces):
    if _LIBC.unshare(namespaces):
        raise OSError(ctypes.get_errno(), "cannot make namespaces")


def mount(*args):
    run("mount", "-n", *args)


def fork(body):
    """Returns the child's pid. Its exit status is what `body` returns."""
    sys.stdout.flush()
    if pid := os.fork():
        return pid
    status = 1
    try:
        _LIBC.prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
        status = body() or 0
    except KeyboardInterrupt:
        status = 130
    except SystemExit as leaving:
        status = leaving.code
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        os._exit(status)


def _exit_status(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def become_a_machine(groups):
    """Gives this process a network, a host name, cgroups and state folders of its own."""
    outer = cgroups.hierarchies()
    cgroups.join(groups)
    unshare(MOUNT | CGROUP | UTS | IPC | NETWORK)
    mount("--make-rprivate", "/")
    mount("-t", "sysfs", "-o", "ro", "sysfs", "/sys")
    cgroups.mount_own(outer)
    for folder in ("/run", "/var/lib", "/var/log"):
        mount("-t", "tmpfs", "-o", "mode=755", "tmpfs", folder)
    run("ip", "link", "set", "lo", "up")


def _first_process(groups, body):
    outer = os.readlink("/proc/self")
    become_a_machine(groups)
    _OUTER_PID.write_text(outer)
    mount("-t", "proc", "proc", "/proc")
    # Of the kernel's settings, only the network's belong to a namespace. The others cannot be written from here.
    mount("--bind", "/proc/sys", "/proc/sys")
    mount("--bind", "/proc/sys/net", "/proc/sys/net")
    mount("-o", "remount,bind,ro", "/proc/sys")
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]
    # Whatever loses its parent comes to this process, and must be reaped. Ctrl-C is for the body.
    child = fork(body)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    while (ended := os.wait())[0] != child:
        continue
    return os.waitstatus_to_exitcode(ended[1])


def call(body):
    """Returns the exit status of `body`. By then every process, mount, interface and cgroup that it made is gone."""
    def keeper():
        unshare(PID)
        first = fork(lambda: _first_process(groups, body))
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        return _exit_status(first)

    groups = cgroups.create(f"berth-test-{os.getpid()}")
    try:
        child = fork(keeper)
        try:
            return _exit_status(child)
        except BaseException:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
            raise
    finally:
        cgroups.remove(groups)


def outer_pid():
    """That of the sandbox's first process, as the machine knows it."""
    return int(_OUTER_PID.read_text())


def shadow(setting):
    """Puts a copy that nothing reads in the place of a kernel setting, for a program that insists on writing it."""
    copy = Path("/run", setting.replace("/", "."))
    copy.write_text(Path("/proc/sys", setting).read_text())
    mount("--bind", copy, f"/proc/sys/{setting}")
