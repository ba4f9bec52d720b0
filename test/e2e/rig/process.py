"""Child processes with a log file, and what the kernel has accounted to them."""
import os
import random
import signal
import socket
import subprocess
import time
from pathlib import Path

_claims = []


def free_port():
    """A port that is this process's until it exits.

    It lies below the kernel's range for outgoing connections, so none of those takes it before a server does.
    A socket in the abstract namespace keeps other runs of the rig from choosing it.
    """
    first_outgoing = int(Path("/proc/sys/net/ipv4/ip_local_port_range").read_text().split()[0])
    candidates = range(10000, max(first_outgoing, 20000))
    for port in random.SystemRandom().sample(candidates, 1000):
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0berth-rig-port-{port}")
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
        except OSError:
            claim.close()
            continue
        _claims.append(claim)
        return port
    raise RuntimeError("no free port on 127.0.0.1")


def wait_until(condition, what, seconds, every=0.1):
    """Polls until `condition()` is truthy and returns that value; a raised error counts as not yet."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            seen = condition()
            if seen:
                return seen
        except Exception as error:
            seen = error
        if time.monotonic() > deadline:
            raise AssertionError(f"not within {seconds} s: {what} (last: {seen!r})")
        time.sleep(every)


class Process:
    def __init__(self, argv, log, env=None):
        self.argv, self.log, self._env = [str(word) for word in argv], Path(log), env or {}
        self.start()

    def start(self):
        with self.log.open("ab") as out:
            self._child = subprocess.Popen(
                self.argv, stdout=out, stderr=out, stdin=subprocess.DEVNULL, env={**os.environ, **self._env})

    def alive(self):
        return self._child.poll() is None

    def send(self, number):
        self._child.send_signal(number)

    def stop(self, number=signal.SIGKILL):
        if self.alive():
            self.send(number)
        return self._child.wait(60)

    def cpu_seconds(self):
        fields = Path(f"/proc/{self._child.pid}/stat").read_text().rsplit(")", 1)[1].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def peak_mib(self):
        return self._status_mib("VmHWM")

    def heap_mib(self):
        """Resident now, without the program's own pages."""
        return self._status_mib("RssAnon")

    def _status_mib(self, key):
        status = Path(f"/proc/{self._child.pid}/status").read_text()
        return int(status.split(f"{key}:")[1].split()[0]) / 1024
