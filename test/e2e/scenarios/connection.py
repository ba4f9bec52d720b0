"""Reaching the API server and being reached by it: credentials, trust, bad start-up input, the certificate."""
import base64
import json
import signal
import subprocess

import yaml

from rig.control_plane import run
from rig.scenario import scenario
from rig.systems import http_get

ACCOUNT = "system:serviceaccount:berth-system:berth"
SECRET = ("Secret", "berth-webhook-cert", "berth-system")
REGISTRATIONS = [f"/apis/admissionregistration.k8s.io/v1/{kind}webhookconfigurations/berth"
                 for kind in ("mutating", "validating")]


def self_signed(c, name, subject):
    certificate, key = c.plane.folder / f"{name}.crt", c.plane.folder / f"{name}.key"
    run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "1",
        "-subj", f"/CN={subject}", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate)
    return certificate


def restart_with(c, user, **cluster):
    """Starts Berth again as that user. Returns a function that gives what it has logged since."""
    daemon, settings = c.system.processes[0], yaml.safe_load(c.system.kubeconfig.read_text())
    assert daemon.stop(signal.SIGTERM) == 0
    settings["users"][0]["user"] = user
    settings["clusters"][0]["cluster"].update(cluster)
    c.system.kubeconfig.write_text(yaml.safe_dump(settings))
    earlier = len(daemon.log.read_text())
    daemon.start()
    return lambda: daemon.log.read_text()[earlier:]


def token_in(kubeconfig):
    return yaml.safe_load(kubeconfig.read_text())["users"][0]["user"]["token"]


def ready(c):
    try:
        return http_get(c.system.health_port, "/readyz") is not None
    except OSError:
        return False


def bundles(c):
    return {webhook["clientConfig"].get("caBundle")
            for path in REGISTRATIONS for webhook in json.loads(c.api.raw("GET", path))["webhooks"]}


def webhook_answers(c):
    """The API server trusts the certificate: a dry run of a queued Job comes back suspended."""
    pod = {"restartPolicy": "Never", "containers": [{"name": "main", "image": "example.invalid/work"}]}
    job = {"apiVersion": "batch/v1", "kind": "Job", "spec": {"template": {"spec": pod}},
           "metadata": {"name": "trial", "labels": {"kueue.x-k8s.io/queue-name": "team"}}}
    return json.loads(c.api.raw("POST", c.api.path("Job") + "?dryRun=All", job))["spec"]["suspend"]


@scenario(peers="skip")
def each_kind_of_credential_is_accepted(c):
    token, plugin = token_in(c.system.kubeconfig), c.plane.folder / "plugin"
    version = "client.authentication.k8s.io/v1"
    plugin.write_text("#!/bin/sh\nprintf '%s' \"$ANSWER\"\n")
    plugin.chmod(0o755)
    answer = json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": {"token": token}})
    log = restart_with(c, {"exec": {"apiVersion": version, "command": "./plugin", "interactiveMode": "Never",
                                    "env": [{"name": "ANSWER", "value": answer}]}})
    c.system.wait_ready()

    restart_with(c, {"token": token_in(c.plane.kubeconfig), "as": ACCOUNT})
    c.system.wait_ready()

    c.plane.apiserver.stop()
    c.plane.apiserver.argv.append(f"--client-ca-file={self_signed(c, 'client', ACCOUNT)}")
    c.plane.apiserver.start()
    c.plane.wait_ready()
    restart_with(c, {"client-certificate": "client.crt", "client-key": "client.key"})
    c.system.wait_ready()
    assert token not in log()


@scenario(peers="skip")
def what_stands_in_the_way_is_named(c):
    def stays_unready(log, cause):
        c.eventually(lambda: cause in log())
        c.consistently(lambda: http_get(c.system.health_port, "/healthz") and not ready(c), 1)

    def refuses(cause, *arguments):
        done = subprocess.run([c.system.binary, *arguments], capture_output=True, text=True, timeout=30)
        assert done.returncode > 0 and cause in done.stderr and done.stderr.count("\n") == 1, done

    broken, good = c.plane.folder / "broken.yaml", ["run", "--kubeconfig", c.system.kubeconfig]
    broken.write_text("clusters: [\n")
    refuses("--frobnicate", "run", "--frobnicate")
    refuses("loud", "run", "--log-level", "loud")
    refuses("absent\\nfile", "run", "--kubeconfig", c.plane.folder / "absent\nfile")
    refuses("broken.yaml", "run", "--kubeconfig", broken)
    refuses("broken.yaml", *good, "--config", broken)
    refuses(f"{c.system.webhook_port}: Address already in use", *good, "--config", c.system.config_file)

    user = {"token": token_in(c.system.kubeconfig)}
    stays_unready(restart_with(c, {"token": "wrong"}), "does not accept Berth's credentials")
    stays_unready(restart_with(c, {"token": token_in(c.plane.kubeconfig), "as": "nobody"}), "RBAC does not let Berth")
    log = restart_with(c, user, **{"certificate-authority": str(self_signed(c, "stranger", "apiserver"))})
    stays_unready(log, "certificate is not trusted")
    assert log().count("certificate is not trusted") == 1


@scenario(peers="skip")
def certificate_is_kept_and_mended(c):
    def stored():
        return c.api.get(*SECRET)["data"]

    first = stored()
    assert bundles(c) == {first["ca.crt"]} and webhook_answers(c)
    c.restart()
    assert stored() == first and webhook_answers(c)

    for path in REGISTRATIONS:
        c.api.raw("PATCH", path, [{"op": "remove", "path": "/webhooks/0/clientConfig/caBundle"}],
                  "application/json-patch+json")
    c.eventually(lambda: bundles(c) == {first["ca.crt"]})

    spoiled = {"data": {"tls.key": base64.b64encode(b"no key").decode()}}
    c.api.raw("PATCH", c.api.path(*SECRET), spoiled, "application/merge-patch+json")
    c.restart()
    assert stored()["ca.crt"] != first["ca.crt"]
    assert bundles(c) == {stored()["ca.crt"]} and webhook_answers(c)
