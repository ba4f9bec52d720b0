"""Other people's admission plugins, webhooks and policies."""
import base64
import contextlib
import json
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ADMISSION = "/apis/admissionregistration.k8s.io/v1"
CACHE_SECONDS = 2  # the API server reads webhooks and policies from a cache


def on_create(resource):
    return {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": [resource]}


def restart_api_server(c, *flags):
    c.plane.apiserver.stop()
    c.plane.apiserver.argv += flags
    c.plane.apiserver.start()
    c.plane.wait_ready()
    c.restart()


@contextlib.contextmanager
def mutating_webhook(c, name, rule, patch_for, **fields):
    """`patch_for` gets each review's request. The API server calls configurations in the order of their names."""
    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["request"]
            patch = base64.b64encode(json.dumps(patch_for(request)).encode()).decode()
            response = {"uid": request["uid"], "allowed": True, "patchType": "JSONPatch", "patch": patch}
            body = json.dumps({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response})
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body.encode())

    server, tls = ThreadingHTTPServer(("127.0.0.1", 0), Handler), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(c.plane.ca_file, c.plane.folder / "apiserver.key")
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    c.api.raw("POST", f"{ADMISSION}/mutatingwebhookconfigurations", {"metadata": {"name": name}, "webhooks": [{
        "name": "policy.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None", "rules": [rule],
        "clientConfig": {"url": f"https://127.0.0.1:{server.server_port}/",
                         "caBundle": base64.b64encode(c.plane.ca_file.read_bytes()).decode()}, **fields}]})
    time.sleep(CACHE_SECONDS)
    try:
        yield
    finally:
        c.api.raw("DELETE", f"{ADMISSION}/mutatingwebhookconfigurations/{name}")
        server.shutdown()
        server.server_close()


@contextlib.contextmanager
def denying(c, resource, test, message="the house rule says no"):
    """A policy that denies each create of the resource for which the CEL expression holds."""
    root = f"{ADMISSION}/validatingadmissionpolic"
    c.api.raw("POST", root + "ies", {"metadata": {"name": "house-rule"}, "spec": {
        "matchConstraints": {"resourceRules": [on_create(resource)]},
        "validations": [{"expression": f"!({test})", "message": message}]}})
    c.api.raw("POST", root + "ybindings", {"metadata": {"name": "house-rule"},
                                           "spec": {"policyName": "house-rule", "validationActions": ["Deny"]}})
    time.sleep(CACHE_SECONDS)
    yield
    c.api.raw("DELETE", root + "ybindings/house-rule")
    c.api.raw("DELETE", root + "ies/house-rule")
