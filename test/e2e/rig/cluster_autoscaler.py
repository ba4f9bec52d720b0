"""The real Cluster Autoscaler with its kwok provider, which makes Node objects and knows of no cloud."""
from pathlib import Path

import yaml

from .cluster import resources
from .process import wait_until
from .systems import documents

NAME = "cluster-autoscaler"


def _template(pool, amounts):
    room = resources({"memory": "32Gi", "pods": 110, **amounts})
    return {"apiVersion": "v1", "kind": "Node",
            "metadata": {"name": pool, "labels": {"pool": pool, "kubernetes.io/os": "linux"},
                         "annotations": {"cluster-autoscaler.kwok.nodegroup/min-count": "0"}},
            "status": {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]}}


class ClusterAutoscaler:
    UNNEEDED_SECONDS = 8

    def __init__(self, plane, folder):
        self._plane, self._binary = plane, Path(folder).resolve() / "bin" / NAME
        self._source, self._flags = Path(folder).resolve() / "src" / NAME, []

    def take_provisioning_requests(self):
        """Call before `start`."""
        crd = self._source / "apis/config/crd/autoscaling.x-k8s.io_provisioningrequests.yaml"
        self._plane.install(documents(crd.read_text()))
        # Its default, protobuf, cannot encode a ProvisioningRequest.
        self._flags += ["--enable-provisioning-requests", "--kube-api-content-type=application/json"]

    def start(self, **pools):
        """Each pool starts empty. Its nodes have the label `pool`, and these resources."""
        api = self._plane.api
        templates = {"apiVersion": "v1", "kind": "List", "items": [_template(*each) for each in pools.items()]}
        api.create("ConfigMap", "templates", "kube-system", data={"templates": yaml.safe_dump(templates)})
        api.create("ConfigMap", "kwok-provider-config", "kube-system", data={"config": yaml.safe_dump({
            "apiVersion": "v1alpha1", "readNodesFrom": "configmap", "configmap": {"name": "templates"},
            "nodegroups": {"fromNodeLabelKey": "pool"}, "nodes": {"skipTaint": True}})})
        self._plane.spawn(
            NAME, self._binary, "--cloud-provider=kwok", f"--kubeconfig={self._plane.kubeconfig}", "--v=4",
            "--leader-elect=false", "--address=127.0.0.1:0", "--scan-interval=1s", "--scale-down-delay-after-add=0s",
            f"--scale-down-unneeded-time={self.UNNEEDED_SECONDS}s", "--unremovable-node-recheck-timeout=1s",
            *self._flags,
            env={"KWOK_PROVIDER_MODE": "local", "POD_NAMESPACE": "kube-system",
                 "KUBECONFIG": str(self._plane.kubeconfig)})
        wait_until(lambda: api.get("ConfigMap", "cluster-autoscaler-status", "kube-system"), "it has started", 60)
