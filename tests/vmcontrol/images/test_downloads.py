import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from vmcontrol.images import ImageError, ImageStore, RecipeError, Sources, build, downloads
from vmcontrol.images.recipe import Download, Recipe

CONTENT = bytes(range(256)) * 2**13
SHA256 = hashlib.sha256(CONTENT).hexdigest()


class Maker(BaseHTTPRequestHandler):
    def do_GET(self):
        server, wanted = self.server, self.headers["Range"]
        if self.path != "/file":
            self.send_response(302 if self.path == "/moved" else 404)
            self.send_header("Location", "/file")
            self.end_headers()
            return
        server.ranges.append(wanted)
        start = int(wanted[6:-1]) if wanted and server.resumes else 0
        self.send_response(416 if start >= len(CONTENT) else 206 if start else 200)
        if server.tells_size:
            self.send_header("Content-Length", str(len(CONTENT) - start))
        self.end_headers()
        self.wfile.write(CONTENT[start : server.breaks_at])

    def log_message(self, *_):
        pass


@pytest.fixture
def maker():
    with ThreadingHTTPServer(("127.0.0.1", 0), Maker) as server:
        server.ranges, server.breaks_at, server.resumes, server.tells_size = [], None, True, True
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def cache(tmp_path):
    (tmp_path / "cache").mkdir()
    return tmp_path / "cache"


@pytest.fixture
def obtain(maker, cache):
    def obtain(path="/file", sha256=SHA256, report=lambda *_: None, **sources):
        url = f"http://127.0.0.1:{maker.server_port}{path}"
        download = Download(url=url, sha256=sha256, path="/opt/tool")
        return downloads.obtain("tool", download, cache, report, Sources(**sources)).read_bytes()

    return obtain


def test_a_file_is_fetched_once_with_progress_and_again_if_its_copy_is_damaged(
    obtain, maker, cache
):
    reports = []
    assert obtain("/moved", SHA256.upper(), lambda *each: reports.append(each)) == CONTENT
    assert reports[-1] == ("Downloading tool (MiB)", 2, 2)
    assert obtain("/elsewhere", may_download=False) == CONTENT
    (cache / SHA256).write_text("damaged")
    assert (obtain(), maker.ranges) == (CONTENT, [None, None])


@pytest.mark.parametrize("resumes", [True, False])
def test_an_interrupted_download_goes_on(obtain, maker, resumes):
    maker.breaks_at, maker.resumes = 1000, resumes
    with pytest.raises(ImageError, match=r"cannot download tool .*goes on from here.*--file tool="):
        obtain()
    maker.breaks_at = None
    assert (obtain(), maker.ranges) == (CONTENT, [None, "bytes=1000-"])


def test_a_download_that_was_stopped_at_its_very_end_is_used(obtain, cache):
    (cache / f"{SHA256}.part").write_bytes(CONTENT)
    assert obtain() == CONTENT


def test_another_file_than_the_pinned_is_refused_and_not_kept(obtain, cache):
    with pytest.raises(ImageError, match=f"its SHA-256 is {SHA256}, not 0000"):
        obtain(sha256="0" * 64)
    assert not list(cache.iterdir())


@pytest.mark.parametrize("tells_size", [True, False])
def test_a_file_past_the_limit_is_refused(obtain, maker, cache, monkeypatch, tells_size):
    monkeypatch.setattr(downloads, "MAX_BYTES", 2**20)
    maker.tells_size = tells_size
    with pytest.raises(ImageError, match="it is larger than"):
        obtain()
    assert not list(cache.iterdir())


def test_a_missing_file_names_the_status(obtain):
    with pytest.raises(ImageError, match=r"/absent: the server answered with status 404"):
        obtain("/absent")


def test_a_supplied_file_is_checked_and_kept_for_offline_builds(obtain, maker, tmp_path):
    with pytest.raises(ImageError, match="switched off"):
        obtain(may_download=False)
    (own := tmp_path / "own").write_text("another")
    with pytest.raises(ImageError, match="own is not the tool that the recipe pins"):
        obtain(supplied={"tool": own})
    own.write_bytes(CONTENT)
    assert obtain(supplied={"tool": own}) == obtain(may_download=False) == CONTENT
    assert (maker.ranges, own.read_bytes()) == ([], CONTENT)


def test_bad_downloads_stop_a_build_before_it_installs_anything(tmp_path):
    (tmp_path / "words").write_text("words")
    store = ImageStore(tmp_path / "images")
    with pytest.raises(RecipeError, match="no download 'tool' with a url"):
        build(Recipe(name="lab"), store, sources=Sources(supplied={"tool": tmp_path / "words"}))
    for place, cause in (
        ({"install": True}, "not a Debian package"),
        ({"unpack": "/a"}, "neither"),
    ):
        download = Download(file=tmp_path / "words", **place)
        with pytest.raises(ImageError, match=f"tool: it is {cause}"):
            build(Recipe(name="lab", downloads={"tool": download}), store)
    assert sorted(path.name for path in store.root.iterdir()) == [".downloads", ".packages"]
