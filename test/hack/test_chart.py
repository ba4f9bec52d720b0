"""The Helm chart, as `helm template` renders it."""
import json
import os
import re
import shutil
import subprocess
import unittest
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[2]
MANIFESTS = ROOT / "manifests"
BERTH = ROOT / os.environ.get("BERTH_BUILD_DIR", "build") / "berth"


def run(*argv, stdin=None):
    return subprocess.run(argv, input=stdin, capture_output=True, text=True)


def template(*values, ns="berth-system"):
    return run("helm", "template", "berth", MANIFESTS, f"--namespace={ns}", *(f"--set={each}" for each in values))


def by_name(done):
    assert done.returncode == 0, done.stderr
    return {(obj["kind"], obj["metadata"]["name"]): obj for obj in yaml.load_all(done.stdout, yaml.CSafeLoader) if obj}


def pod_of(objects):
    return objects["Deployment", "berth"]["spec"]["template"]


def configuration_of(objects):
    return yaml.safe_load(objects["ConfigMap", "berth-config"]["data"]["config.yaml"])


def key_paths(schema, path=()):
    for key, below in schema.get("properties", {}).items():
        yield from key_paths(below, (*path, key)) if "properties" in below else [(*path, key)]


@unittest.skipUnless(shutil.which("helm"), "it needs helm: run hack/setup nodes")
class Chart(unittest.TestCase):
    def test_by_default_it_installs_what_the_kustomization_does(self):
        chart, plain = by_name(template()), by_name(run("kubectl", "kustomize", MANIFESTS))
        del plain["Namespace", "berth-system"]
        self.assertEqual(configuration_of(chart), configuration_of(plain))
        for objects in (chart, plain):
            del objects["ConfigMap", "berth-config"]["data"]
        for (kind, _), obj in chart.items():
            notes = obj["metadata"].pop("annotations") if kind in ("CustomResourceDefinition", "ConfigMap") else {}
            self.assertEqual(notes.get("helm.sh/resource-policy") == "keep", kind == "CustomResourceDefinition")
        del pod_of(chart)["metadata"]["annotations"]
        container, = pod_of(chart)["spec"]["containers"]
        del container["imagePullPolicy"], container["args"][3:]
        self.assertEqual(chart, plain)

    def test_visibility_adds_what_its_kustomization_does(self):
        usual, chart = (by_name(template(f"visibility.enabled={enabled}")) for enabled in ("false", "true"))
        self.assertEqual({key: obj for key, obj in chart.items() if key not in usual},
                         by_name(run("kubectl", "kustomize", MANIFESTS / "visibility")))

    def test_visibility_port_follows_the_configuration(self):
        def ports(*values):
            objects = by_name(template("networkPolicy.enabled=true", *values))
            container, = pod_of(objects)["spec"]["containers"]
            return ({port["name"]: port["containerPort"] for port in container["ports"]}.get("visibility"),
                    [rule["ports"][0]["port"] for rule in objects["NetworkPolicy", "berth"]["spec"]["ingress"]])

        self.assertEqual(ports("visibility.enabled=true", "configuration.visibilityServer.bindPort=9000"),
                         (9000, ["webhook", "metrics", "visibility"]))
        self.assertEqual(ports("configuration.webhook.port=8082"), (None, ["webhook", "metrics"]))

    def test_versions_agree(self):
        chart = yaml.safe_load((MANIFESTS / "Chart.yaml").read_text())
        self.assertEqual(run(BERTH, "--version").stdout.split()[1], chart["appVersion"])

    def test_wrong_value_is_named(self):
        for value, named in (("replcas=1", "replcas"), ("replicas=two", "/replicas"), ("image.tag=1", "/image/tag"),
                             ("image.repository=berth:1", "/image/repository"),
                             ("resources.limits.memory=2GB", "/resources/limits/memory"),
                             ("tolerations[0].efect=NoSchedule", "efect"),
                             ("configuration.scheduler.reserveAftr=1m", "reserveAftr"),
                             ("configuration.scheduler.reserveAfter=soon", "/configuration/scheduler/reserveAfter"),
                             ("configuration.integrations.frameworks={batch/jobs}", "cannot queue batch/jobs"),
                             ("configuration.webhook.port=8081", "webhook.port"),
                             ("visibility.enabled=true,configuration.webhook.port=8082", "bindPort"),
                             ("visibility.enabled=true,configuration.featureGates.VisibilityOnDemand=false", "API off"),
                             ("configuration.leaderElection.leaderElect=false", "replicas: must be 1")):
            with self.subTest(value):
                self.assertIn(named, template(value).stderr)
        self.assertIn("--namespace: must not be default", template(ns="default").stderr)

    def test_values_reach_their_objects(self):
        done = template("image.repository=example.invalid:5000/berth", f"image.digest=sha256:{'0' * 64}", "replicas=1",
                        "tolerations[0].key=system", "podLabels.team=batch", "configuration.webhook.port=10250",
                        "configuration.scheduler.claimQueuedPods=false", "priorityClassName=system-cluster-critical",
                        "certManager.enabled=true", "serviceMonitor.enabled=true", "serviceMonitor.labels.release=main",
                        "networkPolicy.enabled=true", "networkPolicy.webhookFrom[0].ipBlock.cidr=192.0.2.0/24",
                        ns="batch")
        self.assertNotIn("berth-system", done.stdout)
        objects = by_name(done)
        pod, configuration = pod_of(objects), configuration_of(objects)
        container, = pod["spec"]["containers"]
        self.assertEqual(container["image"], f"example.invalid:5000/berth@sha256:{'0' * 64}")
        self.assertIn({"name": "webhook", "containerPort": 10250}, container["ports"])
        self.assertEqual(pod["spec"]["tolerations"], [{"key": "system"}])
        self.assertEqual(pod["metadata"]["labels"]["team"], "batch")
        self.assertEqual([volume["name"] for volume in pod["spec"]["volumes"]], ["config", "certificate"])
        self.assertEqual(objects["Deployment", "berth"]["spec"]["strategy"]["rollingUpdate"]["maxUnavailable"], 0)
        self.assertEqual((configuration["namespace"], configuration["scheduler"]["claimQueuedPods"],
                          configuration["internalCertManagement"]), ("batch", False, {"enable": False}))
        self.assertEqual(objects["MutatingWebhookConfiguration", "zz-berth"]["metadata"]["annotations"],
                         {"cert-manager.io/inject-ca-from": "batch/berth-webhook"})
        self.assertEqual(objects["ServiceMonitor", "berth"]["metadata"]["labels"]["release"], "main")
        self.assertEqual(objects["NetworkPolicy", "berth"]["spec"]["ingress"][0]["from"],
                         [{"ipBlock": {"cidr": "192.0.2.0/24"}}])
        self.assertLessEqual({("ResourceQuota", "berth-critical-pods"), ("Certificate", "berth-webhook")}, set(objects))
        self.assertNotIn(("PriorityClass", "berth"), objects)
        checked = run(BERTH, "check-config", "-", stdin=yaml.safe_dump(objects["ConfigMap", "berth-config"]))
        self.assertEqual((checked.returncode, checked.stderr), (0, ""))

    def test_only_a_change_that_needs_a_restart_rolls_the_pods(self):
        usual, reloaded, restarted = (pod_of(by_name(template(*values))) for values in (
            (), ("configuration.scheduler.reserveAfter=1m",), ("configuration.scheduler.name=dock",)))
        self.assertEqual(usual, reloaded)
        self.assertNotEqual(usual, restarted)

    def test_schema_has_the_keys_that_berth_reads_and_the_manual_lists(self):
        schema = json.loads((MANIFESTS / "values.schema.json").read_text())["properties"]["configuration"]
        for path in key_paths(schema):
            setting = None
            for key in reversed(path):
                setting = {key: setting}
            setting = {"apiVersion": "berth.dev/v1", "kind": "Configuration", **setting}
            self.assertNotIn("unknown", run(BERTH, "check-config", "-", stdin=json.dumps(setting)).stderr)

        rows = re.findall(r"^\| (`[^|]*[^.]`) \|", (ROOT / "docs/configuration.md").read_text(), re.M)
        listed = {word for row in rows for word in re.findall(r"\w+", row) if not word.startswith("Config")}
        set_by_the_chart = {"namespace", "host", "certDir", "resourceNamespace", "internalCertManagement",
                            "webhookServiceName", "webhookSecretName"}
        self.assertEqual(listed - set(re.findall(r"\w+", json.dumps(schema))), set_by_the_chart)
