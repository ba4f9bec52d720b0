"""The chart's life on real nodes, by the manual's own commands."""
import re

from rig.real.deployment import (HOME, configuration, edit_configuration, follow, idle_job, process_status, replicas,
                                 submitting)
from rig.scenario import scenario
from rig.visibility import BERTH_API

OPENSHIFTS_USER = 1000680000


def helm(c, command, ns=HOME):
    return c.shell(f"helm --namespace {ns} {command}")


def users_objects(c):
    return c.shell("kubectl get clusterqueues,localqueues,resourceflavors,workloads.kueue.x-k8s.io,jobs,pods "
                   "-o jsonpath='{.items[*].metadata.uid}'")


def line_as_a_user_sees_it(c):
    """Through the aggregator and the Service, to one of the replicas."""
    return c.attempt(f"kubectl --as=member get --raw {BERTH_API}/namespaces/default/reports/queues").stdout


@scenario()
def install_upgrade_rollback_and_uninstall(c):
    follow(c, "With Helm", slice(1))
    c.shell("kubectl apply -f manifests/examples/queues.yaml")
    idle_job(c, "gang", 2, 3)
    c.eventually(lambda: c.running("gang") == 2, 60)
    before = users_objects(c)

    with submitting(c):
        helm(c, "upgrade berth ./manifests --reset-then-reuse-values --wait --set networkPolicy.enabled=true "
                f"--set configuration.waitForPodsReady.timeout=7m,podSecurityContext.runAsUser={OPENSHIFTS_USER}")
        assert "timeout: 7m" in configuration(c)
        assert [process_status(c, pod)["Uid"] for pod in replicas(c)] == [str(OPENSHIFTS_USER)] * 2
        helm(c, "rollback berth --wait")
    assert "timeout: 7m" not in configuration(c)
    assert [process_status(c, pod)["Uid"] for pod in replicas(c)] == ["65532"] * 2

    edit_configuration(c)
    for _ in range(2):
        follow(c, "Upgrading with Helm")
        assert "reserveAfter: 9m" in configuration(c)

    follow(c, "Uninstalling with Helm")
    assert users_objects(c) == before and not c.shell("kubectl get mutatingwebhookconfigurations -o name")

    # A new release finds the objects as they were, in whichever namespace it is.
    helm(c, "install berth ./manifests --create-namespace --wait --take-ownership "
            "--set replicas=1,visibility.enabled=true", "batch")
    idle_job(c, "next", 1, 2)
    c.eventually(lambda: c.waiting("next"))
    c.kubectl("create", "rolebinding", "member", "--clusterrole=berth-batch-user", "--user=member")
    c.eventually(lambda: re.search(r"research +1 +job/next", line_as_a_user_sees_it(c)), 60)
    c.kubectl("delete", "job", "gang")
    c.eventually(lambda: c.running("next") == 1, 60)

    # An APIService that outlasted its pods would keep the namespace for ever.
    helm(c, "uninstall berth --wait", "batch")
    c.shell("kubectl delete namespace batch --timeout=90s")
