"""kubectl as a user sees it."""
import json
import subprocess


def kubectl(c, *args, stdin=None):
    """Unlike `c.kubectl`, it returns the exit code and the warnings too."""
    return subprocess.run(["kubectl", f"--kubeconfig={c.plane.kubeconfig}", f"--cache-dir={c.plane.folder}/cache",
                           *args], input=stdin, capture_output=True, text=True, timeout=60)


def apply(c, obj):
    return kubectl(c, "apply", "--server-side", "--force-conflicts", "-f", "-", stdin=json.dumps(obj))
