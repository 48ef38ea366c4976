"""Runs inside a test machine: a guest server with only OSWorld's routes, and their habits.

As there, a command has 120 s, its output must be UTF-8, and a child that holds its pipes holds
the request.
"""

import contextlib
import json
import os
import subprocess
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs


def expand(path):
    return Path(os.path.expandvars(path)).expanduser()


def execute(body):
    try:
        done = subprocess.run(
            json.loads(body)["command"], capture_output=True, text=True, timeout=120
        )
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        return 500, {"status": "error", "message": str(error)}
    return 200, {"output": done.stdout, "error": done.stderr, "returncode": done.returncode}


def download(body):
    path = expand(parse_qs(body.decode())["file_path"][0])
    return (200, path.read_bytes()) if path.exists() else (404, {"error": "absent"})


def upload(body):
    boundary = body[: body.index(b"\r\n")]
    name, content = (part.split(b"\r\n\r\n", 1)[1][:-2] for part in body.split(boundary)[1:3])
    path = expand(name.decode())
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return 200, b"stored"


ROUTES = {
    "/execute": execute,
    "/file": download,
    "/setup/upload": upload,
    "/platform": lambda body: (200, b"Linux"),
}


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            status, reply = ROUTES.get(self.path, lambda body: (404, b"<h1>Not Found</h1>"))(body)
        except OSError as error:
            status, reply = 500, {"error": str(error)}
        data = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        with contextlib.suppress(OSError):
            self.send_response_only(status)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

    do_GET = do_POST = answer  # noqa: N815


def serve(listener):
    server = ThreadingHTTPServer(("", 0), Handler, bind_and_activate=False)
    server.socket = listener
    server.serve_forever()
