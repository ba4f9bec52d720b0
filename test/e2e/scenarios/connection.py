"""Reaching the API server and being reached by it: credentials, trust, bad start-up input, the certificate."""
import base64
import json
import signal
import socket
import ssl
import subprocess
import time

import yaml

from rig.control_plane import run
from rig.faults import behind_proxy
from rig.scenario import scenario
from rig.systems import http_get

ACCOUNT = "system:serviceaccount:berth-system:berth"
SECRET = ("Secret", "berth-webhook-cert", "berth-system")
REGISTRATIONS = [f"/apis/admissionregistration.k8s.io/v1/{kind}webhookconfigurations/{name}"
                 for kind, name in (("mutating", "berth"), ("mutating", "zz-berth"), ("validating", "berth"))]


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


def stored_pair(c, name, days, algorithm="rsa:2048"):
    """A self-signed certificate for Berth's Service, as {file name: bytes}."""
    certificate, key = c.plane.folder / f"{name}.crt", c.plane.folder / f"{name}.key"
    run("openssl", "req", "-x509", "-newkey", algorithm, "-nodes", "-days", str(days),
        "-subj", f"/CN={name}", "-keyout", key, "-out", certificate, "-addext",
        "subjectAltName=DNS:berth-webhook.berth-system.svc")
    return {"tls.crt": certificate.read_bytes(), "tls.key": key.read_bytes(), "ca.crt": certificate.read_bytes()}


def trust(c, authority):
    for path in REGISTRATIONS:
        patch = [{"op": "add", "path": f"/webhooks/{i}/clientConfig/caBundle", "value": encoded(authority)}
                 for i in range(len(json.loads(c.api.raw("GET", path))["webhooks"]))]
        c.api.raw("PATCH", path, patch, "application/json-patch+json")


def encoded(content):
    return base64.b64encode(content).decode()


def served(c):
    return ssl.get_server_certificate(("127.0.0.1", c.system.webhook_port)).encode()


@scenario(peers="skip")
def certificate_is_renewed_without_a_gap(c):
    """Its renewal fails until Berth is serving. From then on, a new connection must be trusted at every moment."""
    def serves_only(certificate):
        for bundle in bundles(c):
            context = ssl.create_default_context(cadata=base64.b64decode(bundle).decode())
            with socket.create_connection(("127.0.0.1", c.system.webhook_port)) as plain:
                context.wrap_socket(plain, server_hostname="berth-webhook.berth-system.svc").close()
        assert webhook_answers(c)
        return served(c) == certificate

    old = stored_pair(c, "old", days=7)
    c.system.stop()
    c.api.patch(*SECRET[:2], {"data": {name: encoded(content) for name, content in old.items()}}, SECRET[2])
    trust(c, old["ca.crt"])
    with behind_proxy(c, reachable=False) as proxy:
        proxy.spoil(500, only="secrets", limit=1000, seconds=120)
        proxy.open()
        c.system.wait_ready()
        c.eventually(lambda: serves_only(old["tls.crt"]))
        proxy.spoil(limit=0)
        deadline = time.monotonic() + 60
        while serves_only(old["tls.crt"]):
            assert time.monotonic() < deadline
        assert serves_only(base64.b64decode(c.api.get(*SECRET)["data"]["tls.crt"]))


@scenario(peers="skip")
def certificate_from_a_folder_is_served_and_followed(c):
    """As cert-manager and the kubelet would provide it."""
    def mount(name, files):
        (folder / name).mkdir()
        for file, content in files.items():
            (folder / name / file).write_bytes(content)
        (folder / "next").symlink_to(name)
        (folder / "next").replace(folder / "current")

    folder, first, second = c.plane.folder, stored_pair(c, "first", days=7), stored_pair(c, "second", days=7)
    c.system.stop()
    c.api.delete(*SECRET)
    trust(c, first["ca.crt"] + second["ca.crt"])
    c.system.configure({"internalCertManagement": {"enable": False}, "webhook": {"certDir": str(folder / "current")}})
    c.system.start()
    log = c.system.processes[0].log
    c.eventually(lambda: "current/tls.crt: cannot be read" in log.read_text())
    assert not ready(c)
    mount("one", first)
    c.system.wait_ready()
    assert served(c) == first["tls.crt"] and webhook_answers(c)

    mount("mismatched", {**second, "tls.key": first["tls.key"]})
    c.consistently(lambda: served(c) == first["tls.crt"])
    mount("weak", stored_pair(c, "weak", days=7, algorithm="rsa:1024"))
    c.eventually(lambda: "OpenSSL refuses" in log.read_text())
    assert served(c) == first["tls.crt"]
    mount("two", second)
    c.eventually(lambda: served(c) == second["tls.crt"])
    assert not c.api.get(*SECRET) and bundles(c) == {encoded(first["ca.crt"] + second["ca.crt"])}
