"""A loopback site whose files hold their own paths, and some of which go wrong."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Site(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        port = self.server.server_port
        moves = {
            "/moved": "/file",
            "/loop": "/loop",
            "/inward": f"http://localhost:{port}/file",
            "/disk": "file:///absent",
        }
        self.send_response(
            302 if self.path in moves else 404 if self.path in self.server.gone else 200
        )
        self.send_header("Location", moves.get(self.path, ""))
        if self.path == "/cut":
            self.send_header("Content-Length", "1000")
        self.end_headers()
        with suppress(OSError):
            self.wfile.write(f"{self.path} from {self.headers['Host'].split(':')[0]}".encode())
            while self.path == "/endless":
                self.wfile.write(bytes(1000))

    def log_message(self, *_):
        pass


@pytest.fixture
def file_site():
    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        server.gone = {"/gone"}
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
