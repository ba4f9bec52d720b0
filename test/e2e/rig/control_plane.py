"""etcd, kube-apiserver and kube-controller-manager on loopback, taken from PATH."""
import functools
import json
import secrets
import subprocess
from pathlib import Path

import yaml

from .api import Api
from .process import Process, free_port, wait_until

CONTROLLERS = ("job,cronjob,garbagecollector,namespace,deployment,replicaset,statefulset,disruption,"
               "persistentvolume-binder,podgc,clusterrole-aggregation,resourceclaim-controller")
# Each is on by default from 1.36.
DEVICE_GATES = ("DRAPartitionableDevices", "DRAConsumableCapacity", "DRADeviceTaints", "DRADeviceBindingConditions",
                "DRAExtendedResource")


def run(*argv, stdin=None):
    done = subprocess.run([str(word) for word in argv], input=stdin, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{Path(str(argv[0])).name} failed: {done.stderr.strip()[-1500:]}")
    return done.stdout


@functools.cache
def minor_version():
    return int(run("kube-apiserver", "--version").split(".")[1])


class ControlPlane:
    # Those in the API server's certificate.
    addresses = ("127.0.0.1",)
    # The group of each user that gets a token.
    users = {"admin": "system:masters"}

    def __init__(self, folder, device_gates=False):
        """With `device_gates`, an older Kubernetes has the features for devices that 1.36 has."""
        self.folder = Path(folder)
        self.gate_flags = []
        if device_gates and minor_version() < 36:
            self.gate_flags = [f"--feature-gates={gate}=true" for gate in DEVICE_GATES]
        self.port = free_port()
        self.ca_file = self.folder / "apiserver.crt"
        self._processes = []

    def __enter__(self):
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for process in reversed(self._processes):
            process.stop()

    def spawn(self, name, *argv, env=None):
        """Starts a process that ends with the control plane."""
        self._processes.append(Process(argv, self.folder / f"{name}.log", env))
        return self._processes[-1]

    def _start(self):
        key, names = self.folder / "apiserver.key", "".join(f"IP:{address}," for address in self.addresses)
        run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
            "-days", "30", "-subj", "/CN=apiserver", "-addext", f"subjectAltName={names}DNS:localhost",
            "-keyout", key, "-out", self.ca_file)
        self.tokens = {user: secrets.token_hex(16) for user in self.users}
        (self.folder / "tokens.csv").write_text(
            "".join(f"{self.tokens[user]},{user},{user},{group}\n" for user, group in self.users.items()))
        etcd = f"http://127.0.0.1:{free_port()}"
        peer = f"http://127.0.0.1:{free_port()}"
        self.etcd = self.spawn(
            "etcd", "etcd", f"--data-dir={self.folder}/etcd", "--quota-backend-bytes=8000000000",
            f"--listen-client-urls={etcd}", f"--advertise-client-urls={etcd}", f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}", f"--initial-cluster=default={peer}")
        # With DRADeviceTaints on, kube-scheduler does not start until it has listed the DeviceTaintRules.
        alpha = ["--runtime-config=resource.k8s.io/v1alpha3=true"] if self.gate_flags else []
        self.apiserver = self.spawn(
            "apiserver", "kube-apiserver", f"--etcd-servers={etcd}", f"--secure-port={self.port}",
            f"--tls-cert-file={self.ca_file}", f"--tls-private-key-file={key}",
            f"--token-auth-file={self.folder}/tokens.csv", "--service-account-issuer=https://localhost",
            f"--service-account-key-file={self.ca_file}", f"--service-account-signing-key-file={key}",
            *self.gate_flags, *alpha, *self._aggregator_flags(),
            *self.apiserver_flags(), env={"NO_PROXY": "*"})  # a webhook's Service name does not look like loopback
        self.api = Api(self.port, str(self.ca_file), self.tokens["admin"])
        self.kubeconfig = self.write_kubeconfig("admin", self.tokens["admin"])
        self.wait_ready()

    def apiserver_flags(self):
        return ["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
                "--service-cluster-ip-range=127.96.0.0/16", "--authorization-mode=RBAC",
                "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition"]

    def _aggregator_flags(self):
        for authority in ("front-proxy-ca", "client-ca"):
            self.certificate(authority, f"/CN={authority}")
        proxy, proxy_key = self.certificate("front-proxy", "/CN=front-proxy", "front-proxy-ca")
        return [f"--client-ca-file={self.folder}/client-ca.crt",
                f"--requestheader-client-ca-file={self.folder}/front-proxy-ca.crt",
                "--requestheader-allowed-names=front-proxy", "--requestheader-username-headers=X-Remote-User",
                "--requestheader-group-headers=X-Remote-Group", "--requestheader-extra-headers-prefix=X-Remote-Extra-",
                f"--proxy-client-cert-file={proxy}", f"--proxy-client-key-file={proxy_key}"]

    def certificate(self, name, subject, authority=None):
        """The paths of a new certificate and its key. Without an authority's name, it is one itself."""
        certificate, key = self.folder / f"{name}.crt", self.folder / f"{name}.key"
        signed = ["-CA", self.folder / f"{authority}.crt", "-CAkey", self.folder / f"{authority}.key",
                  "-addext", "basicConstraints=CA:FALSE"] if authority else []
        run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "30",
            "-subj", subject, "-keyout", key, "-out", certificate, *signed)
        return certificate, key

    def wait_ready(self):
        def ready():
            return not self.apiserver.alive() or self.api.raw("GET", "/readyz") and self.api.get("Namespace", "default")
        wait_until(ready, "the API server is ready", 120)
        assert self.apiserver.alive(), f"kube-apiserver exited: {self.apiserver.log.read_text()[-800:]}"

    def start_controllers(self, controllers=CONTROLLERS):
        """Call after the CRDs are in: the garbage collector discovers new kinds only every 30 s."""
        self.controllers = self.spawn(
            "controller-manager", "kube-controller-manager", f"--kubeconfig={self.kubeconfig}",
            f"--controllers={controllers}", "--leader-elect=false", "--secure-port=0",
            "--kube-api-qps=5000", "--kube-api-burst=5000", "--concurrent-job-syncs=20",
            "--pvclaimbinder-sync-period=1s", *self.gate_flags)

    def cpu_seconds(self):
        """Of etcd, the API server and the controller manager."""
        own = ("etcd", "kube-apiserver", "kube-controller-manager")
        return sum(each.cpu_seconds() for each in self._processes if Path(each.argv[0]).name in own and each.alive())

    def discover_kinds(self):
        """Has the garbage collector learn now of the CRDs that came after its start."""
        self.controllers.stop()
        self.controllers.start()

    def write_kubeconfig(self, name, token, port=None, host="127.0.0.1"):
        path = self.folder / f"{name}.kubeconfig"
        cluster = {"server": f"https://{host}:{port or self.port}", "certificate-authority": str(self.ca_file)}
        path.write_text(yaml.safe_dump({
            "apiVersion": "v1", "kind": "Config", "current-context": "rig",
            "clusters": [{"name": "rig", "cluster": cluster}],
            "users": [{"name": name, "user": {"token": token}}],
            "contexts": [{"name": "rig", "context": {"cluster": "rig", "user": name}}]}))
        return path

    def kubectl(self, *args, stdin=None):
        return run("kubectl", f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.folder}/cache", *args,
                   stdin=stdin)

    def install(self, objects):
        listing = {"apiVersion": "v1", "kind": "List", "items": objects}
        self.kubectl("apply", "--server-side", "--validate=false", "-f", "-", stdin=json.dumps(listing))
        self.kubectl("wait", "--for=condition=Established", "crd", "--all", "--timeout=60s")
