"""The limits of docs/limits.md that only the whole daemon can show."""
import base64
import contextlib
import http.client
import json
import signal
import socket
import ssl

import yaml

from rig.scenario import scenario

MIB = 1 << 20
TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
TLS.check_hostname, TLS.verify_mode = False, ssl.CERT_NONE


def review(c, obj):
    """The status and the text with which Berth's own port answers a review of that JSON."""
    body = '{"request": {"uid": "1", "operation": "CREATE", "kind": {"kind": "Pod"}, "object": %s}}' % obj
    with contextlib.closing(http.client.HTTPSConnection("127.0.0.1", c.system.webhook_port, context=TLS)) as caller:
        caller.request("POST", "/mutate-pods", body)
        answer = caller.getresponse()
        return answer.status, answer.read().decode()


def stall(c, sent_bytes):
    """A connection that has announced the largest body, and sent a part of it."""
    caller = TLS.wrap_socket(socket.create_connection(("127.0.0.1", c.system.webhook_port)))
    with contextlib.suppress(OSError):
        caller.sendall(b"POST /mutate-job HTTP/1.1\r\nContent-Length: %d\r\n\r\n" % (8 * MIB) + b" " * sent_bytes)
    return caller


@scenario(peers="skip")
def stalled_callers_starve_nobody_and_take_bounded_memory(c):
    c.node("n1")
    c.queue("team", cpu=1)
    daemon = c.system.processes[0]
    before = daemon.peak_mib()
    with contextlib.ExitStack() as callers:
        for sent_bytes in [8 * MIB - 1] * 32 + [MIB] * 224:
            callers.enter_context(stall(c, sent_bytes))
        for _ in range(300):
            callers.enter_context(socket.create_connection(("127.0.0.1", c.system.webhook_port)))
        c.job("large", "team", cpu=1, pod_annotations={"filler": "x" * 200_000})
        c.eventually(lambda: c.running("large") == 1)
    grown = daemon.peak_mib() - before
    assert grown < 160, f"grew by {grown:.0f} MiB"

    assert review(c, '{"opaque": %s}' % ("[" * 100_000 + "]" * 100_000))[0] == 200
    assert review(c, "[" * 100_000)[0] == 400
    status, text = review(c, '{"metadata": {"labels": {"kueue.x-k8s.io/queue-name": "team"}}, "spec": 1}')
    assert status == 200 and not json.loads(text)["response"]["allowed"], text


@scenario(peers="skip")
def no_secret_reaches_the_debug_log(c):
    daemon = c.system.processes[0]
    token = yaml.safe_load(c.system.kubeconfig.read_text())["users"][0]["user"]["token"]
    assert daemon.stop(signal.SIGTERM) == 0
    c.api.raw("DELETE", c.api.path("Secret", "berth-webhook-cert", "berth-system"))

    plugin, version = c.plane.folder / "plugin", "client.authentication.k8s.io/v1"
    answer = json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": {"token": token}})
    settings = yaml.safe_load(c.system.kubeconfig.read_text())
    settings["users"][0]["user"] = {"exec": {"apiVersion": version, "command": "./plugin"}}
    c.system.kubeconfig.write_text(yaml.safe_dump(settings))

    def plugin_runs(script):
        draft = plugin.with_suffix(".new")
        draft.write_text(f"#!/bin/sh\n{script}\n")
        draft.chmod(0o755)
        draft.replace(plugin)

    plugin_runs(f"echo 'cannot renew {token}' >&2; exit 1")
    daemon.argv += ["--log-level", "debug"]
    daemon.start()
    c.eventually(lambda: "exited with status 1: cannot renew" in daemon.log.read_text())
    plugin_runs(f"echo '{answer[:-1]}'")
    c.eventually(lambda: "printed no valid credential" in daemon.log.read_text())
    plugin_runs(f"set -x; echo '{answer}'")
    c.system.wait_ready()
    c.node("n1")
    c.queue("team", cpu=1)
    c.job("first", "team", cpu=1)
    c.eventually(lambda: c.running("first") == 1)

    log, key = daemon.log.read_text(), c.api.get("Secret", "berth-webhook-cert", "berth-system")["data"]["tls.key"]
    assert "debug" in log and "stored a certificate" in log
    for secret in (*token.split("."), key[100:140], base64.b64decode(key).decode().splitlines()[2]):
        assert secret not in log
