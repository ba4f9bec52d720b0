"""A cluster that has, or has had, v1beta1; and one whose Berth is down or uninstalled."""
import json
import subprocess

from rig.kubectl import apply, kubectl
from rig.manual import Administrator
from rig.scenario import scenario
from rig.versions import patch_crd

V1BETA1 = {"name": "v1beta1", "served": True, "storage": False,
           "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}}


def priority_class(version, value):
    return {"apiVersion": f"kueue.x-k8s.io/{version}", "kind": "WorkloadPriorityClass", "metadata": {"name": "high"},
            "value": value}


def object_that_was_applied_as_v1beta1_keeps_its_manager(c):
    crd = "workloadpriorityclasses.kueue.x-k8s.io"
    c.system.stop()
    patch_crd(c, crd, [{"op": "add", "path": "/spec/versions/-", "value": V1BETA1}])
    c.eventually(lambda: apply(c, priority_class("v1beta1", 1)).returncode == 0)
    patch_crd(c, crd, [{"op": "remove", "path": "/spec/versions/1"}])
    entry, = c.api.get("WorkloadPriorityClass", "high")["metadata"]["managedFields"]
    c.restart()
    c.eventually(lambda: c.api.get("WorkloadPriorityClass", "high")["metadata"]["managedFields"]
                 == [{**entry, "apiVersion": "kueue.x-k8s.io/v1beta2"}])
    c.kubectl("apply", "--server-side", "-f", "-", stdin=json.dumps(priority_class("v1beta2", 2)))


def berth_does_not_start_until_no_v1beta1_is_stored(c):
    crd = "cohorts.kueue.x-k8s.io"
    c.system.stop()
    patch_crd(c, crd, [{"op": "add", "path": "/spec/versions/-", "value": V1BETA1}])
    c.kubectl("patch", "crd", crd, "--subresource=status", "--type=merge",
              "-p", '{"status": {"storedVersions": ["v1beta1", "v1beta2"]}}')
    c.system.start()
    daemon = c.system.processes[0]
    c.eventually(lambda: not daemon.alive())
    last_line = daemon.log.read_text().splitlines()[-1]
    assert daemon.stop() == 1 and crd in last_line and "store-as-v1beta2.sh" in last_line
    Administrator(c, c.system, {}).follow("Stored versions")
    c.restart()


@scenario(peers="skip")
def what_v1beta1_left_is_updated_or_stops_berth(c):
    assert "kueue.x-k8s.io/v1beta1" not in kubectl(c, "api-versions").stdout
    explained = subprocess.run([c.system.binary, "explain", "--kubeconfig", c.plane.kubeconfig, "-f", "-"], text=True,
                               input=json.dumps(priority_class("v1beta1", 1)), capture_output=True)
    assert explained.returncode > 0 and "Change it to kueue.x-k8s.io/v1beta2" in explained.stderr, explained.stderr
    object_that_was_applied_as_v1beta1_keeps_its_manager(c)
    berth_does_not_start_until_no_v1beta1_is_stored(c)


@scenario(peers="skip")
def uninstalling_leaves_the_objects_until_they_are_removed_too(c):
    administrator = Administrator(c, c.system, {})
    c.node("n1")
    c.api.create("Topology", "hall", spec={"levels": [{"nodeLabel": "kubernetes.io/hostname"}]})
    c.api.create("AdmissionCheck", "budget", spec={"controllerName": "example.com/budget"})
    c.queue("team", cpu=8)
    c.job("runner", "team", cpu=1)
    c.pod("lone", labels={"kueue.x-k8s.io/queue-name": "team"}, cpu=1)
    c.eventually(lambda: c.node_of("lone") and c.running("runner") == 1)

    c.system.stop()
    administrator.follow("Uninstalling")
    assert not c.api.get("Namespace", "berth-system")
    assert c.admitted("runner") and c.running("runner") == 1 and c.api.get("ClusterQueue", "team")
    assert c.job("unqueued", "team")["spec"]["suspend"] is False

    administrator.follow("Removing the objects too")
    assert "kueue" not in c.kubectl("get", "crd")
    c.api.delete("Pod", "lone")
    c.eventually(lambda: not c.api.get("Pod", "lone"))
    # The rig expects a daemon at the end.
    c.system.install(c.plane, {})
    c.system.start()
    c.system.wait_ready()
