"""The schedulers that join quota and binding, and Berth as one of them: how each starts, and how it takes a gang.

A gang is a batch/v1 Job everywhere. A rival runs only the programs that admit and bind. The rig makes the objects that
the rival's other controllers and webhooks would, so the rival is not charged for those.
"""
import json
from pathlib import Path

import yaml

from .cluster import resources
from .process import free_port, wait_until
from .systems import documents

QPS = 5000


class BerthForGangs:
    def __init__(self, berth):
        self.name, self._berth = berth.name, berth

    def launch(self, c, queues, quota):
        self._berth.install(c.plane, {})
        self._berth.start()
        self._berth.wait_ready()
        self.processes = self._berth.processes
        for queue in queues:
            c.queue(queue, **quota)

    def submit(self, c, name, queue, pods, spec, requests):
        c.job(name, queue, pods, spec=spec, **requests)


def _create(api, version, kind, name, spec, ns=None):
    """Returns the new object's path."""
    path = f"/apis/{version}{f'/namespaces/{ns}' if ns else ''}/{kind.lower()}s"
    api.raw("POST", path, {"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec})
    return f"{path}/{name}"


def _install_definitions(plane, folder):
    definitions = [doc for path in sorted(folder.glob("*.yaml")) for doc in documents(path.read_text())]
    # `kubectl wait` fails on a CRD that has no conditions yet.
    wait_until(lambda: plane.install(definitions) is None, f"the CRDs in {folder} are installed", 30)


def _kubeconfig(plane, name):
    """Of a service account, as Berth's is, so that the API server treats them alike."""
    plane.api.create("ServiceAccount", name)
    plane.api.create("ClusterRoleBinding", f"rig-{name}", roleRef={"kind": "ClusterRole", "name": "cluster-admin"},
                     subjects=[{"kind": "ServiceAccount", "name": name, "namespace": "default"}])
    return str(plane.write_kubeconfig(name, plane.kubectl("create", "token", name, "--duration=2h").strip()))


class Volcano:
    """With the plugins that its chart ships, which are also those of its own gang benchmark."""
    name = "volcano"
    API = "scheduling.volcano.sh/v1beta1"

    def __init__(self, scheduler, source):
        self._scheduler, self._source = Path(scheduler).resolve(), Path(source).resolve()

    def launch(self, c, queues, quota):
        _install_definitions(c.plane, self._source / "config/crd/volcano/bases")
        for queue in queues:
            path = _create(c.api, self.API, "Queue", queue, {"weight": 1, "capability": resources(quota)})
            c.api.raw("PATCH", f"{path}/status", {"status": {"state": "Open"}}, "application/merge-patch+json")
        self.processes = [c.plane.spawn(
            self.name, self._scheduler, f"--kubeconfig={_kubeconfig(c.plane, self.name)}", "--leader-elect=false",
            f"--scheduler-conf={self._source}/installer/helm/chart/volcano/config/volcano-scheduler.conf",
            f"--kube-api-qps={QPS}", f"--kube-api-burst={QPS}", "--cache-dumper=false", "-v=0",
            env={"DEBUG_SOCKET_DIR": str(c.plane.folder)})]

    def submit(self, c, name, queue, pods, spec, requests):
        total = resources({resource: pods * amount for resource, amount in requests.items()})
        _create(c.api, self.API, "PodGroup", name, {"queue": queue, "minMember": pods, "minResources": total},
                "default")
        c.job(name, None, pods, spec={**spec, "schedulerName": "volcano"},
              pod_annotations={"scheduling.k8s.io/group-name": name}, **requests)


class Kai:
    """As its own scale tests set it up: no consolidation, and 100 binds at once."""
    name = "kai"

    def __init__(self, scheduler, binder, source):
        self._scheduler, self._binder, self._source = (Path(path).resolve() for path in (scheduler, binder, source))

    def launch(self, c, queues, quota):
        _install_definitions(c.plane, self._source / "deployments/kai-scheduler/crds")

        def add_queue(name, shares, **parent):
            # CPU is in thousandths, and -1 is unlimited.
            amounts = {"gpu": shares * quota["gpu"], "cpu": shares * quota["cpu"] * 1000, "memory": -1}
            _create(c.api, "scheduling.run.ai/v2", "Queue", name, {**parent, "resources": {
                key: {"quota": amount, "limit": amount, "overQuotaWeight": 1} for key, amount in amounts.items()}})
        add_queue("org", len(queues))
        for queue in queues:
            add_queue(queue, 1, parentQueue="org")
        env, limits = {"KUBECONFIG": _kubeconfig(c.plane, self.name)}, (f"--qps={QPS}", f"--burst={QPS}")
        self.processes = [
            c.plane.spawn("kai-scheduler", self._scheduler, *limits, "--max-consolidation-preemptees=0", "--v=0",
                          f"--listen-address=127.0.0.1:{free_port()}", f"--plugin-server-port={free_port()}", env=env),
            c.plane.spawn("kai-binder", self._binder, *limits, "--max-concurrent-reconciles=100",
                          "--zap-log-level=error", "--metrics-bind-address=0", "--health-probe-bind-address=0",
                          env=env)]

    def submit(self, c, name, queue, pods, spec, requests):
        _create(c.api, "scheduling.run.ai/v2alpha2", "PodGroup", name, {"queue": queue, "minMember": pods}, "default")
        c.job(name, None, pods, spec={**spec, "schedulerName": "kai-scheduler"},
              pod_labels={"kai.scheduler/queue": queue}, pod_annotations={"pod-group-name": name}, **requests)


class YuniKorn:
    """With the FIFO queues that its gangs call for, and without its optional history of events."""
    name = "yunikorn"

    def __init__(self, scheduler):
        self._scheduler = Path(scheduler).resolve()

    def launch(self, c, queues, quota):
        most = {"vcore" if name == "cpu" else name: amount for name, amount in resources(quota).items()}
        leaves = [{"name": queue, "resources": {"max": most}, "properties": {"application.sort.policy": "fifo"}}
                  for queue in queues]
        partition = {"name": "default", "placementrules": [{"name": "provided"}],
                     "queues": [{"name": "root", "submitacl": "*", "queues": leaves}]}
        c.api.create("ConfigMap", "yunikorn-configs", data={
            "queues.yaml": yaml.safe_dump({"partitions": [partition]}), "log.level": "WARN",
            "event.trackingEnabled": "false", "kubernetes.qps": str(QPS), "kubernetes.burst": str(QPS)})
        # In-cluster credentials would outrank the kubeconfig.
        self.processes = [c.plane.spawn(self.name, self._scheduler, env={
            "KUBECONFIG": _kubeconfig(c.plane, self.name), "NAMESPACE": "default", "KUBERNETES_SERVICE_HOST": ""})]

    def submit(self, c, name, queue, pods, spec, requests):
        group = {"name": "main", "minMember": pods, "minResource": resources(requests), **spec}
        gang = {"yunikorn.apache.org/task-group-name": "main", "yunikorn.apache.org/task-groups": json.dumps([group]),
                "yunikorn.apache.org/schedulingPolicyParameters": "gangSchedulingStyle=Hard"}
        # A task group costs a placeholder pod for each member, and one pod is whole without it.
        notes = {"yunikorn.apache.org/user.info": json.dumps({"user": queue, "groups": [queue]}),
                 **(gang if pods > 1 else {})}
        c.job(name, None, pods, spec={**spec, "schedulerName": "yunikorn"}, pod_annotations=notes,
              pod_labels={"yunikorn.apache.org/app-id": name, "yunikorn.apache.org/queue": f"root.{queue}"}, **requests)


def add_arguments(parser):
    parser.add_argument("--volcano", nargs=2, metavar=("SCHEDULER", "SOURCE"),
                        help="Volcano's scheduler and its source tree (gangs cases)")
    parser.add_argument("--kai", nargs=3, metavar=("SCHEDULER", "BINDER", "SOURCE"),
                        help="KAI's scheduler, its binder and their source tree (gangs cases)")
    parser.add_argument("--yunikorn", nargs=1, metavar="SCHEDULER", help="YuniKorn's scheduler (gangs cases)")


def chosen(args):
    given = ((Volcano, args.volcano), (Kai, args.kai), (YuniKorn, args.yunikorn))
    return [rival(*paths) for rival, paths in given if paths]
