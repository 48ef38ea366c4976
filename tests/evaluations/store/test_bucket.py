from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from django.core.files.storage import default_storage

from evaluations import stalls
from evaluations.store.storage import StorageError, keep

pytestmark = pytest.mark.slow

FULL = b"<Error><Code>XMinioStorageFull</Code><Message>Storage is full.</Message></Error>"
UNSUPPORTED = b"<Error><Code>InvalidArgument</Code><Message>Unsupported header</Message></Error>"


class Bucket(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_PUT(self):
        content = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.refusals -= 1
        if self.server.refusals >= 0:
            self.answer(507, FULL)
        else:
            self.server.files[self.path] = content
            self.answer(200, b"")

    def do_GET(self):
        self.answer(200, self.server.files[self.path])

    do_HEAD = do_GET  # noqa: N815

    def answer(self, status, body):
        """As providers do that lack Amazon's newer checksums."""
        if any("checksum" in name.lower() for name in self.headers):
            status, body = 400, UNSUPPORTED
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", '"one"')
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)


@pytest.fixture
def bucket(settings):
    with ThreadingHTTPServer(("127.0.0.1", 0), Bucket) as server:
        server.refusals, server.files = 2, {}
        Thread(target=server.serve_forever, daemon=True).start()
        options = {"endpoint_url": f"http://127.0.0.1:{server.server_port}", "bucket_name": "files"}
        options |= {"access_key": "dummy", "secret_key": "dummy", "region_name": "us-east-1"}
        default = {"BACKEND": "evaluations.store.s3.BucketStorage", "OPTIONS": options}
        settings.STORAGES = settings.STORAGES | {"default": default}
        yield server
        server.shutdown()


def test_a_session_waits_for_a_full_bucket_and_nothing_else_does(bucket):
    with pytest.raises(StorageError, match="Storage is full"):
        keep("images/a", b"pixels")
    with stalls.waited_out(60):
        keep("images/a", b"pixels")
        assert stalls.current().seconds > 0
    assert bucket.files == {"/files/images/a": b"pixels"}


def test_a_provider_without_amazons_checksums_stores_and_serves(bucket):
    bucket.refusals = 0
    keep("images/a", b"pixels")
    with default_storage.open("images/a") as stored:
        assert stored.read() == b"pixels"
