"""Stands in for the dashboard of every Ray cluster. KubeRay reaches it as its HTTP proxy."""
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class RayDashboard:
    def __init__(self):
        self.job_status = "RUNNING"
        dashboard = self

        class Handler(BaseHTTPRequestHandler):
            def answer(self):
                self.rfile.read(int(self.headers.get("Content-Length", 0)))
                body = json.dumps(dashboard.reply_to(self.path)).encode()
                self.send_response(200)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            do_GET = do_PUT = do_POST = answer

            def log_message(self, *_):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()

    def reply_to(self, url):
        if "/api/serve/" in url:
            return {"applications": {"app": {"status": "RUNNING", "deployments": {}}}}
        return {"status": self.job_status, "stopped": True}
