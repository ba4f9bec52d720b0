"""Who may read the metrics, and what the servers' TLS accepts."""
import base64
import contextlib
import http.client
import json
import socket
import ssl
from pathlib import Path

from rig.control_plane import run
from rig.faults import two_replicas
from rig.process import free_port
from rig.scenario import scenario
from rig.systems import documents, http_get

MONITORING = Path(__file__).parents[3] / "manifests/monitoring"
SERVER_NAME = "berth-webhook.berth-system.svc"


def trusting(authority):
    return ssl.create_default_context(cadata=authority)


def own_authority(c):
    return base64.b64decode(c.api.get("Secret", "berth-webhook-cert", "berth-system")["data"]["ca.crt"]).decode()


def connect(port, context):
    return context.wrap_socket(socket.create_connection(("127.0.0.1", port), 20), server_hostname=SERVER_NAME)


def scrape(port, authority, token=None):
    """The status and the body."""
    connection = http.client.HTTPConnection("127.0.0.1", port)
    with connect(port, trusting(authority)) as connection.sock:
        connection.request("GET", "/metrics", headers={"Authorization": f"Bearer {token}"} if token else {})
        reply = connection.getresponse()
        return reply.status, reply.read().decode()


def token_of(c, account, subject=None):
    """With `subject`, that one is bound to the shipped role."""
    c.api.create("ServiceAccount", account)
    if subject:
        c.kubectl("create", "clusterrolebinding", account, "--clusterrole=berth-metrics-reader", subject)
    return c.kubectl("create", "token", account).strip()


def reviews(c):
    """How many TokenReviews the API server has answered."""
    lines = c.api.raw("GET", "/metrics").splitlines()
    return sum(float(line.split()[-1]) for line in lines
               if line.startswith("apiserver_request_total{") and 'resource="tokenreviews"' in line)


def on_every_interface(port):
    return {"metrics": {"bindAddress": f":{port}"}}


@scenario(peers="skip")
def only_an_authorised_token_reads_the_metrics(c):
    port = c.system.metrics_port
    c.queue("secret-project", cpu=1)
    reader, stranger = token_of(c, "reader", "--serviceaccount=default:reader"), token_of(c, "stranger")
    c.system.configure(on_every_interface(port))
    c.restart()
    authority = own_authority(c)

    c.eventually(lambda: "secret-project" in scrape(port, authority, reader)[1])
    for token, status in ((None, 401), ("made-up", 401), (stranger, 403)):
        answer = scrape(port, authority, token)
        assert answer[0] == status and "secret-project" not in answer[1], answer
    with contextlib.suppress(OSError, http.client.HTTPException):
        raise AssertionError(f"served in plain HTTP: {http_get(port, '/metrics')[:80]}")

    before = reviews(c)
    assert before >= 3 and all(scrape(port, authority, reader)[0] == 200 for _ in range(20))
    assert reviews(c) <= before + 1
    c.kubectl("create", "clusterrolebinding", "all", "--clusterrole=berth-metrics-reader",
              "--group=system:serviceaccounts:default")
    c.eventually(lambda: scrape(port, authority, stranger)[0] == 200)
    assert reader not in c.system.processes[0].log.read_text()

    # With the RBAC of an older release, Berth runs and nobody new is let in.
    rules = json.loads(c.kubectl("get", "clusterrole", "berth", "-o", "json"))["rules"]
    c.kubectl("patch", "clusterrole", "berth", "-p",
              json.dumps({"rules": [rule for rule in rules if "tokenreviews" not in rule["resources"]]}))
    c.restart()
    assert scrape(port, authority, reader)[0] == 500


@scenario(peers="skip")
def standby_guards_its_metrics_and_its_probe_names_nobody(c):
    reader, port, health = token_of(c, "reader", "--serviceaccount=default:reader"), free_port(), free_port()
    _, standby = two_replicas(c)
    file = Path(standby.argv[-1])
    settings = documents(file.read_text())[0] | on_every_interface(port)
    file.write_text(json.dumps(settings | {"health": {"healthProbeBindAddress": f"127.0.0.1:{health}"}}))
    standby.stop()
    standby.start()
    c.eventually(lambda: http_get(health, "/readyz") == "ok\nnot acting: another replica holds the Lease\n")
    assert 'replica_role="follower"' in scrape(port, own_authority(c), reader)[1]
    assert scrape(port, own_authority(c))[0] == 401


@scenario(peers="skip")
def tls_keys_bind_both_servers(c):
    """With a certificate from a folder, as cert-manager provides it."""
    def offers(port, newest=ssl.TLSVersion.TLSv1_3, ciphers="DEFAULT", curve="prime256v1"):
        context = trusting(authority)
        context.maximum_version = newest
        context.set_ciphers(ciphers)
        context.set_ecdh_curve(curve)
        try:
            connect(port, context).close()
        except (ssl.SSLError, ConnectionError):
            return False
        return True

    def restart_with(tls):
        c.system.configure({**on_every_interface(c.system.metrics_port), "tls": tls,
                            "internalCertManagement": {"enable": False}, "webhook": {"certDir": str(folder)}})
        c.restart()

    folder, ports = c.plane.folder, (c.system.webhook_port, c.system.metrics_port)
    run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "1", "-subj", "/CN=given", "-keyout",
        folder / "tls.key", "-out", folder / "tls.crt", "-addext", f"subjectAltName=DNS:{SERVER_NAME}")
    authority, older = (folder / "tls.crt").read_text(), ssl.TLSVersion.TLSv1_2

    restart_with({"minVersion": "VersionTLS13"})
    assert all(offers(port) and not offers(port, older) for port in ports)
    assert scrape(ports[1], authority, token_of(c, "reader", "--serviceaccount=default:reader"))[0] == 200

    restart_with({"cipherSuites": ["TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305"], "curvePreferences": [23, 4588]})
    for port in ports:
        assert offers(port, older, "ECDHE-RSA-CHACHA20-POLY1305")
        assert not offers(port, older, "ECDHE-RSA-AES128-GCM-SHA256") and not offers(port, curve="secp384r1")


@scenario(peers="skip")
def service_monitor_leads_to_the_metrics_port(c):
    (service,), (monitor,) = (documents((MONITORING / name).read_text())
                              for name in ("service.yaml", "service-monitor.yaml"))
    c.kubectl("apply", "--dry-run=server", "-f", MONITORING / "service.yaml")
    shipped = {(obj["kind"], obj["metadata"]["name"]): obj for obj in c.system.manifests()}
    pod = shipped["Deployment", "berth"]["spec"]["template"]
    (endpoint,), (port,) = monitor["spec"]["endpoints"], service["spec"]["ports"]
    assert monitor["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert service["spec"]["selector"].items() <= pod["metadata"]["labels"].items()
    assert (endpoint["port"], endpoint["scheme"]) == (port["name"], "https") and endpoint["bearerTokenFile"]
    number = {each["name"]: each["containerPort"] for each in pod["spec"]["containers"][0]["ports"]}[port["targetPort"]]
    settings = documents(shipped["ConfigMap", "berth-config"]["data"]["config.yaml"])[0]
    assert settings["metrics"]["bindAddress"] == f":{number}"
