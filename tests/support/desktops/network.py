"""Every name and address here leads to the tests' own listener, so a broken guard does no harm."""

import socket
import threading
from contextlib import contextmanager, suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.desktops.probing import SMALL, eventually
from vmcontrol.interfaces import NetworkRules

LISTED, UNLISTED = "127.0.0.2", "127.0.0.3"
HOSTS = f"""
{LISTED} shop.test www.shop.test other.test notshop.test
{UNLISTED} inner.shop.test
::1 six.shop.test
::ffff:{UNLISTED} mapped.shop.test
"""
ALLOW = ("shop.test", "www.shop.test", LISTED)
_FETCH = """
import sys, urllib.request as web
try:
    print(web.urlopen(sys.argv[1], timeout=60).read().decode())
except web.HTTPError as error:
    print(error.code)
except OSError:
    print("unreachable")
"""
_ASK = """
import socket, sys
for line in sys.argv[1:]:
    with socket.create_connection(("127.0.0.1", 3128), 60) as proxy:
        proxy.sendall(f"{line} HTTP/1.0\\r\\n\\r\\n".encode())
        print(proxy.makefile().readline().split()[1])
"""


class Site(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.visits.append(self.path)
        body = b"x" * 3_000_000 if self.path == "/large" else b"welcome"
        self.send_response(302 if self.path == "/inward" else 200)
        self.send_header("Location", f"http://{UNLISTED}:{self.server.server_port}/")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class SiteOnSix(ThreadingHTTPServer):
    address_family = socket.AF_INET6


@contextmanager
def serving():
    """Gives the port, which is the same on each address, and the paths that were visited."""
    servers = [ThreadingHTTPServer((LISTED, 0), Site)]
    port, visits = servers[0].server_port, []
    servers += [ThreadingHTTPServer((host, port), Site) for host in (UNLISTED, "127.0.0.1")]
    with suppress(OSError):  # The host may have no IPv6.
        servers.append(SiteOnSix(("::1", port), Site))
    for server in servers:
        server.visits = visits
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield port, visits
    finally:
        for server in servers:
            server.shutdown()
            server.server_close()


def spec(mode, allow=ALLOW):
    return replace(SMALL, network=NetworkRules(mode, allow))


def fetch(desktop, url, *prefix):
    """As a program would that knows nothing of the proxy."""
    return desktop.guest.run([*prefix, "python3", "-c", _FETCH, url]).stdout.strip()


def ask(desktop, *request_lines):
    """The proxy's status for each."""
    result = desktop.guest.run(["python3", "-c", _ASK, *request_lines])
    return list(map(int, result.stdout.split()))


def requests(backend, name, count, cursor=0):
    return eventually(lambda: len((r := backend.requests(name, cursor))[0]) >= count and r)
