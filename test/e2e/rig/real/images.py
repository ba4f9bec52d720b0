"""The images that real nodes are given, built with buildah from this machine's files. Call it in a sandbox."""
import shutil
from pathlib import Path

from ..control_plane import run

CHECKOUT = Path(__file__).resolve().parents[4]
PAUSE = "localhost/pause:1"


def _buildah(*args):
    return run("buildah", "--storage-driver=vfs", "--root=/run/buildah", "--runroot=/run/buildah-run", *args).strip()


def _from_files(name, tree, *settings):
    container = _buildah("from", "scratch")
    _buildah("copy", container, tree, "/")
    _buildah("config", *settings, container)
    _buildah("commit", "--rm", container, name)


def _build_berth(build):
    """From the Containerfile. Its base stands in for Debian with this machine's /usr, and `build` has the binary."""
    base = Path("/run/base")
    base.mkdir()
    for name in ("bin", "sbin", "lib", "lib64"):
        (base / name).symlink_to(f"usr/{name}")
    (base / "tmp").mkdir()
    _from_files("localhost/base", base, "--env=BERTH_BUILD_DIR=/build", "--env=PATH=/usr/bin")
    _buildah("build", "--isolation=chroot", "--pull-never", "--build-arg=BASE=localhost/base", "--volume=/usr:/usr:ro",
             f"--volume={Path(build).resolve()}:/build:ro", "--tag=localhost/berth", "--file=Containerfile", CHECKOUT)


def build(berth_build, folder):
    """Leaves archives in `folder`: Berth's under the name that its manifests give, the examples', and the sandbox's."""
    busybox = Path("/run/busybox/bin")
    busybox.mkdir(parents=True)
    shutil.copy(shutil.which("busybox"), busybox)
    for name in ("sh", "sleep", "true"):
        (busybox / name).symlink_to("busybox")
    _from_files("localhost/busybox", busybox.parent, "--env=PATH=/bin", "--cmd=sleep 2147483647")
    _build_berth(berth_build)
    version = run(Path(berth_build) / "berth", "--version").split()[1]
    for file, image, name in (("berth", "berth", f"berth:{version}"), ("busybox", "busybox", "busybox:1.37"),
                              ("pause", "busybox", PAUSE)):
        _buildah("push", f"localhost/{image}", f"docker-archive:{folder}/{file}.tar:{name}")
