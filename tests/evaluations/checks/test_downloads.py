"""Every request here goes to the tests' own server, on loopback."""

import io
import socket
import threading

import pytest

from evaluations import download_policy
from evaluations.checks import SetupError, downloads, set_up
from evaluations.checks.downloads import DownloadError, fetch, is_public
from evaluations.download_policy import Policy
from evaluations.packs import PackError, parse_task
from evaluations.packs.files import Member, PackFiles
from tests.support.pack_samples import step
from tests.support.tasks import task

NO_FILES = PackFiles("pack")


@pytest.fixture
def site(file_site):
    return file_site


@pytest.fixture(autouse=True)
def allow(monkeypatch, tmp_path):
    def allow(reach):
        monkeypatch.setattr(download_policy, "current", Policy(reach, tmp_path / "cache"))

    allow("any")
    return allow


def test_a_file_is_fetched_once_and_then_serves_offline(site, allow):
    assert fetch(f"{site.url}/moved", NO_FILES) == b"/file from 127.0.0.1"
    allow("off")
    assert fetch(f"{site.url}/moved", NO_FILES) == b"/file from 127.0.0.1"
    with pytest.raises(DownloadError, match=r"switched off.* downloads/127\.0\.0\.1/other$"):
        fetch(f"{site.url}/other", NO_FILES)
    assert site.asked == ["/moved", "/file"]


def test_the_packs_own_copy_comes_first(site):
    files = PackFiles("pack")
    files.add("downloads/127.0.0.1/a b.txt@v=2", Member(4, lambda: io.BytesIO(b"ours")))
    assert fetch(f"{site.url}/a%20b.txt?v=2", files) == b"ours"
    assert site.asked == []


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433"])
def test_a_private_address_is_refused_however_it_is_written(site, allow, host):
    allow("public")
    with pytest.raises(DownloadError, match="is a private address"):
        fetch(f"http://{host}:{site.server_port}/file", NO_FILES)
    assert site.asked == []


def test_each_redirect_is_checked(site, allow, monkeypatch):
    allow("public")
    verdicts = iter([True])
    monkeypatch.setattr(downloads, "is_public", lambda address: next(verdicts, False))
    with pytest.raises(DownloadError, match="localhost is a private address"):
        fetch(f"{site.url}/inward", NO_FILES)
    assert site.asked == ["/inward"]


def test_a_name_is_looked_up_only_once(site, monkeypatch):
    looked_up, look_up = [], socket.getaddrinfo

    def resolve(host, *arguments, **options):
        looked_up.append(host)
        return look_up("127.0.0.1", *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    assert fetch(f"http://files.test:{site.server_port}/file", NO_FILES) == b"/file from files.test"
    assert looked_up.count("files.test") == 1


def test_which_addresses_are_public():
    private = (
        "0.0.0.0 10.1.2.3 100.64.0.1 127.9.9.9 169.254.1.1 172.16.0.1 192.168.1.1 224.0.0.1 "
        ":: ::1 ::10.0.0.1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: fd00::1 fe80::1 fec0::1"
    )
    assert [address for address in private.split() if is_public(address)] == []
    assert all(map(is_public, ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::5db8:d822"]))


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("/gone", "status 404"),
        ("/loop", "redirects more than 10 times"),
        ("/disk", "not http or https"),
        ("/cut", "complete message body"),
        ("/endless", "larger than 1 MiB"),
    ],
)
def test_a_failed_download_is_named_and_not_kept(site, monkeypatch, tmp_path, path, cause):
    monkeypatch.setattr(downloads, "MAX_FILE_BYTES", 2**20)
    with pytest.raises(DownloadError, match=cause):
        fetch(site.url + path, NO_FILES)
    assert not list(tmp_path.glob("cache/*"))


def test_a_download_has_a_time_limit(site, monkeypatch):
    monkeypatch.setattr(downloads, "DOWNLOAD_SECONDS", 0)
    with pytest.raises(DownloadError, match="took more than"):
        fetch(f"{site.url}/endless", NO_FILES)


def test_the_cache_stays_within_its_limit(site, monkeypatch, tmp_path):
    monkeypatch.setattr(downloads, "MAX_CACHE_BYTES", 40)
    for name in "abc":
        fetch(f"{site.url}/{name}", NO_FILES)
    assert len(list(tmp_path.glob("cache/*"))) == 2


def test_the_step_puts_the_file_on_the_desktop(site, desktop):
    files = [{"url": site.url + path, "path": f"/home/user/new{path}"} for path in ("/a", "/gone")]
    spec = parse_task(task(config=[step("download", files=files)]))
    with pytest.raises(SetupError, match=r"config step 1 \(download\): cannot download .*/gone"):
        set_up(spec, NO_FILES, desktop, threading.Event())
    assert desktop.guest.get_file("~/new/a") == b"/a from 127.0.0.1"


@pytest.mark.parametrize(
    ("file", "cause"),
    [({}, "url is missing"), ({"url": "file:///a"}, "url must be an http")],
)
def test_a_download_without_a_web_address_is_refused_at_import(file, cause):
    with pytest.raises(PackError, match=cause):
        parse_task(task(config=[step("download", files=[{**file, "path": "/a"}])]))
