"""A proxy on loopback that speaks CONNECT and SOCKS 5, wants a password, and leads to one local port alone."""
import base64
import contextlib
import select
import socket
import socketserver
import threading

USER, PASSWORD = b"ada", b"s@cret"


class _Handler(socketserver.StreamRequestHandler):
    rbufsize = 0

    def handle(self):
        with contextlib.suppress(OSError):
            target = self._socks() if self.request.recv(1, socket.MSG_PEEK) == b"\5" else self._connect()
            if target:
                self.server.targets.add(target)
                self._relay()

    def _counted(self):
        return self.rfile.read(self.rfile.read(1)[0])

    def _socks(self):
        self.rfile.read(1)
        self._counted()
        self.wfile.write(b"\5\2")
        self.rfile.read(1)
        is_known = (self._counted(), self._counted()) == (USER, PASSWORD)
        self.wfile.write(b"\1\0" if is_known else b"\1\1")
        if not is_known or self.rfile.read(4) != b"\5\1\0\3":
            return None
        target = f"{self._counted().decode()}:{int.from_bytes(self.rfile.read(2))}"
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        return target

    def _connect(self):
        lines = list(iter(lambda: self.rfile.readline().strip(), b""))
        is_known = b"Proxy-Authorization: Basic " + base64.b64encode(USER + b":" + PASSWORD) in lines
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n" if is_known else b"HTTP/1.1 407 Who\r\nContent-Length: 0\r\n\r\n")
        return is_known and lines[0].split()[1].decode()

    def _relay(self):
        with socket.create_connection(("127.0.0.1", self.server.upstream)) as upstream:
            other = {upstream: self.request, self.request: upstream}
            while data := (source := select.select(list(other), [], [])[0][0]).recv(65536):
                other[source].sendall(data)


@contextlib.contextmanager
def tunnel_to(port):
    """The server's `targets` are what its callers have asked for."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Handler, bind_and_activate=False) as server:
        server.daemon_threads, server.request_queue_size, server.upstream, server.targets = True, 128, port, set()
        server.server_bind()
        server.server_activate()
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
