"""What managed clusters and company networks do around Berth."""
import contextlib
import json
import os
import subprocess
import urllib.error

import yaml

from rig.api import refusal
from rig.control_plane import run
from rig.faults import Proxy, behind_proxy
from rig.scenario import scenario
from rig.systems import http_get, on_loopback
from rig.tunnel import tunnel_to

ADMISSION = "/apis/admissionregistration.k8s.io/v1"


def berth(c, *args, kubeconfig=None, **env):
    return subprocess.run([c.system.binary, *args, "--kubeconfig", kubeconfig or c.plane.kubeconfig], text=True,
                          capture_output=True, timeout=60, env={"PATH": os.environ["PATH"], **env})


def with_cluster(source, target, **fields):
    settings = yaml.safe_load(source.read_text())
    settings["clusters"][0]["cluster"].update(fields)
    target.write_text(yaml.safe_dump(settings))
    return target


def restart_api_server(c, *flags):
    c.plane.apiserver.stop()
    c.plane.apiserver.argv += flags
    c.plane.apiserver.start()
    c.plane.wait_ready()


def readiness(c):
    try:
        return http_get(c.system.health_port, "/readyz")
    except urllib.error.HTTPError as error:
        return error.read().decode()


@scenario(peers="skip")
def api_server_is_reached_through_a_proxy(c):
    """Only the proxy is ever given the server's name, which nothing could resolve."""
    c.node("n1")
    c.queue("team", cpu=1)
    hidden = {"server": "https://api.invalid", "tls-server-name": "localhost"}
    with tunnel_to(c.plane.port) as proxy:
        address = f"127.0.0.1:{proxy.server_address[1]}"
        admins = with_cluster(c.plane.kubeconfig, c.plane.folder / "hidden", **hidden)
        for scheme, words in (("http", "HTTP 407"), ("socks5", "refused the user or password")):
            url = f"{scheme}://ada:s%40cret@{address}"
            assert "team" in berth(c, "queues", kubeconfig=admins, HTTPS_PROXY=url).stdout
            refused = berth(c, "queues", kubeconfig=admins, https_proxy=f"{scheme}://ada:mistyped@{address}").stderr
            assert words in refused and address in refused and "mistyped" not in refused, refused
        assert "team" in berth(c, "queues", HTTPS_PROXY=f"http://{address}").stdout

        hidden["proxy-url"] = f"http://ada:s%40cret@{address}"
        with_cluster(c.system.kubeconfig, c.system.kubeconfig, **hidden)
        c.system.processes[0].stop()
        c.system.processes[0].start()
        c.system.wait_ready()
        c.job("work", "team", cpu=1)
        c.eventually(lambda: c.running("work") == 1)
        assert proxy.targets == {"api.invalid:443"}


@scenario(peers="skip")
def commands_impersonate_as_kubectl_does(c):
    c.queue("team", cpu=1)
    c.kubectl("create", "clusterrolebinding", "readers", "--clusterrole=berth-inspector", "--group=readers")

    def missing(*flags):
        return json.loads(berth(c, "queues", "-o", "json", *flags).stdout)["missing"]

    assert "workloads" in missing("--as", "ada")
    c.eventually(lambda: missing("--as", "ada", "--as-group", "other", "--as-group", "readers") == [])
    assert berth(c, "queues", "--as-group", "readers").returncode == 2


@scenario(peers="skip")
def new_authority_is_trusted_without_a_restart(c):
    bundle, key, certificate = (c.plane.folder / name for name in ("bundle.crt", "next.key", "next.crt"))
    bundle.write_text(c.plane.ca_file.read_text())
    for kubeconfig in (c.system.kubeconfig, c.plane.kubeconfig):
        with_cluster(kubeconfig, kubeconfig, **{"certificate-authority": str(bundle)})
    c.system.processes[0].stop()
    c.system.processes[0].start()
    c.system.wait_ready()
    run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "1",
        "-subj", "/CN=next", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate)
    bundle.write_text(certificate.read_text())
    c.api.trust(certificate)
    restart_api_server(c, f"--tls-cert-file={certificate}", f"--tls-private-key-file={key}")
    c.node("n1")
    c.pod("after", cpu=1)
    c.eventually(lambda: c.node_of("after"), 75)


@scenario(peers="skip")
def replica_is_not_ready_while_its_watches_are_dead(c):
    with behind_proxy(c) as proxy:
        proxy.close()
        c.consistently(lambda: readiness(c).startswith("ok"), 10)
        c.eventually(lambda: "is dead" in readiness(c), 70)
        assert http_get(c.system.health_port, "/healthz")
        proxy.open()
        c.eventually(lambda: readiness(c).startswith("ok"), 30)


@scenario(peers="skip")
def providers_additions_to_the_selectors_outlast_berth_and_an_upgrade(c):
    """As AKS adds them."""
    added = {"key": "kubernetes.azure.com/managedby", "operator": "NotIn", "values": ["aks"]}
    paths = [f"{ADMISSION}/{kind}webhookconfigurations/berth" for kind in ("mutating", "validating")]

    def enforce():
        """Returns whether it had nothing to write."""
        is_settled = True
        for path in paths:
            found = json.loads(c.api.raw("GET", path))
            for webhook in found["webhooks"]:
                expressions = webhook["namespaceSelector"].setdefault("matchExpressions", [])
                if added not in expressions:
                    expressions.append(added)
                    is_settled = False
            c.api.raw("PUT", f"{path}?fieldManager=admissionsenforcer", found)
        return is_settled

    c.settles(enforce)
    c.plane.install(on_loopback(c.system.manifests(), c.system.webhook_port))
    c.consistently(enforce)


@scenario(peers="skip")
def pods_are_accepted_where_a_critical_class_needs_a_quota(c):
    """As on GKE."""
    critical = {"scopeName": "PriorityClass", "operator": "In", "values": ["system-cluster-critical"]}
    file = c.plane.folder / "admission.yaml"
    file.write_text(yaml.safe_dump({
        "apiVersion": "apiserver.config.k8s.io/v1", "kind": "AdmissionConfiguration", "plugins": [{
            "name": "ResourceQuota", "configuration": {
                "apiVersion": "apiserver.config.k8s.io/v1", "kind": "ResourceQuotaConfiguration",
                "limitedResources": [{"resource": "pods", "matchScopes": [critical]}]}}]}))
    restart_api_server(c, f"--admission-control-config-file={file}")
    spec, = [obj["spec"]["template"]["spec"] for obj in c.system.manifests() if obj["kind"] == "Deployment"]
    c.api.create("Pod", "berth", "berth-system", spec=spec)
    assert "insufficient quota" in refusal(c.api.create, "Pod", "critical", "berth-system",
                                           spec={**spec, "priorityClassName": "system-cluster-critical"})


@scenario(peers="skip")
def cluster_is_checked_by_reads_alone(c):
    c.system.stop()
    c.kubectl("delete", "validatingwebhookconfiguration/berth", "mutatingwebhookconfiguration/berth")
    c.api.create("Namespace", "queueing")
    c.api.create("ConfigMap", "kueue-manager-config", "queueing", data={"controller_manager_config.yaml": (
        "apiVersion: config.kueue.x-k8s.io/v1beta2\nkind: Configuration\npprofBindAddress: ':8083'\n")})
    c.eventually(lambda: c.flavor("spot", nodeLabels={"pool": "spot"}))
    c.job("sent", "team", job_spec={"suspend": True, "managedBy": "kueue.x-k8s.io/multikueue"}, cpu=1)
    with contextlib.closing(Proxy(c.plane)) as proxy:
        proxy.open()
        kubeconfig = c.plane.write_kubeconfig("watched", c.plane.tokens["admin"], proxy.port)
        report = json.loads(berth(c, "check-cluster", "-o", "json", kubeconfig=kubeconfig).stdout)
        text = berth(c, "check-cluster", kubeconfig=kubeconfig).stdout
        assert not proxy.writes
    found = [(finding["severity"], *finding["objects"]) for finding in report["findings"]]
    assert sorted(found) == [("Breaks", "ResourceFlavor spot"),
                             *[("Changes", "ConfigMap queueing/kueue-manager-config")] * 2,
                             ("Changes", "Job default/sent")], text
    assert "1 to settle before switching, and 3 to know of" in text and not report["missing"] + report["notes"]
    c.system.start()
