"""Files that a task takes from the web: the pack's own copy, else the cache, else the address."""

import functools
import hashlib
import ipaddress
import socket
import ssl
import time
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from threading import Event

import httpx2

from evaluations import download_policy
from evaluations.packs import Assets, PackError
from evaluations.packs.steps import supplied_path
from evaluations.text import megabytes
from vmcontrol.guest.server.limits import MAX_FILE_BYTES

DOWNLOAD_SECONDS = 300.0
MAX_REDIRECTS = 10
MAX_CACHE_BYTES = 8 * 2**30
_SILENCE_SECONDS = 30.0
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ipaddress.ip_network("2000::/3")


class DownloadError(Exception):
    """The file cannot be had. The message names the address and the cause."""


def fetch(url: str, assets: Assets, cancel: Event | None = None) -> bytes:
    with suppress(PackError):
        return assets.read(supplied_path(url))
    cache = download_policy.current.cache
    cached = cache and cache / hashlib.sha256(url.encode()).hexdigest()
    if cached:
        with suppress(OSError):
            content = cached.read_bytes()
            cached.touch()
            return content
    try:
        content = _get(httpx2.URL(url), cancel or Event())
    except (DownloadError, httpx2.HTTPError, httpx2.InvalidURL, OSError, UnicodeError) as error:
        raise DownloadError(
            f"cannot download {url[:300]}: {error or type(error).__name__}. "
            f"The pack can supply it as {supplied_path(url)[:300]}"
        ) from None
    if cached:
        with suppress(OSError):  # A full disk costs only the next download.
            _keep(content, cached)
    return content


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        # These forms carry an IPv4 address, which is where the traffic ends up.
        translated = ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF) if ip in _NAT64 else None
        if inner := ip.ipv4_mapped or ip.sixtofour or translated:
            return is_public(str(inner))
        if ip not in _GLOBAL_UNICAST:
            return False
    return ip.is_global and not ip.is_multicast


def _get(url: httpx2.URL, cancel: Event) -> bytes:
    if download_policy.current.reach == "off":
        raise DownloadError("downloads are switched off (DESKCRAFT_DOWNLOADS)")
    deadline = time.monotonic() + DOWNLOAD_SECONDS
    for _ in range(MAX_REDIRECTS + 1):
        # No proxy, which would look the name up again; no connection shared between two names.
        with httpx2.Client(verify=_tls(), trust_env=False, timeout=_SILENCE_SECONDS) as client:
            response = _open(client, url)
            if not response.has_redirect_location:
                return _read(response, deadline, cancel)
            url = url.join(response.headers["Location"])
    raise DownloadError(f"it redirects more than {MAX_REDIRECTS} times")


@functools.cache
def _tls() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


def _open(client: httpx2.Client, url: httpx2.URL) -> httpx2.Response:
    """Connect to an address that was checked, so that a second look-up cannot give another."""
    if url.scheme not in ("http", "https") or not url.host:
        raise DownloadError("it redirects to an address that is not http or https")
    host = url.raw_host.decode()
    addresses = [str(found[4][0]) for found in socket.getaddrinfo(host, 0, type=socket.SOCK_STREAM)]
    if download_policy.current.reach != "any" and not all(map(is_public, addresses)):
        raise DownloadError(f"{host} is a private address, which needs DESKCRAFT_DOWNLOADS=any")

    def ask(address: str) -> httpx2.Response:
        request = client.build_request(
            "GET",
            url.copy_with(host=address),
            headers={"Host": url.netloc.decode(), "Accept-Encoding": "identity"},
            extensions={"sni_hostname": host},
        )
        return client.send(request, stream=True)

    *others, last = addresses[:4]
    for address in others:
        with suppress(httpx2.ConnectError, httpx2.ConnectTimeout):
            return ask(address)
    return ask(last)


def _read(response: httpx2.Response, deadline: float, cancel: Event) -> bytes:
    if response.status_code != 200:
        raise DownloadError(f"the server answered with status {response.status_code}")
    content = bytearray()
    for chunk in response.iter_bytes():
        content += chunk
        if len(content) > MAX_FILE_BYTES:
            raise DownloadError(f"it is larger than {megabytes(MAX_FILE_BYTES)}")
        if time.monotonic() > deadline:
            raise DownloadError(f"it took more than {DOWNLOAD_SECONDS:g} seconds")
        if cancel.is_set():
            raise DownloadError("it was cancelled")
    return bytes(content)


def _keep(content: bytes, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with NamedTemporaryFile(dir=path.parent, prefix=".") as draft:
        draft.write(content)
        draft.flush()
        path.hardlink_to(draft.name)
    total = 0
    for file in sorted(path.parent.glob("[!.]*"), key=lambda each: -each.stat().st_mtime):
        total += file.stat().st_size
        if total > MAX_CACHE_BYTES:
            file.unlink()
