"""The kustomization's life on real nodes, by the manual's own commands."""
from rig.cluster import is_true
from rig.real.deployment import (HOME, configuration, edit_configuration, follow, idle_job, process_status, replicas,
                                 submitting)
from rig.scenario import scenario


def running_pods(c):
    return {pod["metadata"]["uid"] for pod in c.api.list("Pod") if pod["status"]["phase"] == "Running"}


def roll_on_full_nodes(c):
    """Each node has one replica, of 250m, and a pod of the gang has all the rest."""
    c.kubectl("delete", "jobs", "--all", "--cascade=foreground")
    c.api.patch("ClusterQueue", "research", style="json", patch=[
        {"op": "replace", "path": "/spec/resourceGroups/0/flavors/0/resources/0/nominalQuota", "value": 8}])
    idle_job(c, "full", 2, "3750m")
    c.eventually(lambda: c.running("full") == 2, 60)
    assert c.nodes_of("full") == sorted(c.nodes)
    jobs, old = running_pods(c), {pod["metadata"]["name"] for pod in replicas(c)}
    with submitting(c):
        for verb in ("restart", "status"):
            c.shell(f"kubectl -n {HOME} rollout {verb} deployment berth")
        c.eventually(lambda: not old & {pod["metadata"]["name"] for pod in c.api.list("Pod", HOME)})
    assert running_pods(c) == jobs and len(replicas(c)) == 2


@scenario()
def install_upgrade_roll_and_delete(c):
    follow(c, "With kustomize")
    for pod in replicas(c):
        status = process_status(c, pod)
        assert [status[key] for key in ("Uid", "CapEff", "NoNewPrivs", "Seccomp")] == ["65532", "0" * 16, "1", "2"]
    c.eventually(lambda: c.running("train") == 2, 60)
    assert {pod["spec"]["schedulerName"] for pod in c.api.list("Pod")} == {"berth"}

    edit_configuration(c)
    c.eventually(lambda: c.events("berth-config", "ConfigReloaded", HOME), 60)
    follow(c, "Upgrading with kustomize")
    assert "reserveAfter: 9m" in configuration(c)

    roll_on_full_nodes(c)

    c.shell("kubectl apply -f manifests/examples/pod.yaml")
    jobs = running_pods(c)
    deleted = c.attempt("kubectl delete -k manifests", 60)
    assert "The CRD is kept, with its objects" in deleted.stderr
    c.eventually(lambda: not c.api.get("Namespace", HOME), 90)
    assert c.admitted("full") and is_true(c.api.get("ClusterQueue", "research"), "Active") and running_pods(c) == jobs
    follow(c, "Removing the objects too")
    assert not c.shell("kubectl get -k manifests --ignore-not-found -o name")
