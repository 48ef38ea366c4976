"""Files that a task takes from the web: the pack's copy, a stored or cached one, or anew."""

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
from urllib.parse import urlsplit

import httpx2

from evaluations import download_policy
from evaluations.packs import Assets, PackError
from evaluations.packs.tasks import own_copy
from evaluations.text import megabytes
from vmcontrol.guest.server.limits import MAX_FILE_BYTES

DOWNLOAD_SECONDS = 300.0
MAX_REDIRECTS = 10
MAX_CACHE_BYTES = 8 * 2**30
_SILENCE_SECONDS = 30.0
_OFF = "downloads are switched off (DESKCRAFT_DOWNLOADS)"
_PRIVATE = "{} is a private address, which needs DESKCRAFT_DOWNLOADS=any"
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ipaddress.ip_network("2000::/3")


class DownloadError(Exception):
    """The file cannot be had. The message names the address and the cause."""


def fetch(url: str, assets: Assets, cancel: Event | None = None) -> bytes:
    with suppress(PackError):
        return assets.read(own_copy(url))
    for look in (download_policy.current.stored, cached):
        if (content := look(url)) is not None:
            return content
    try:
        content = get(url, cancel or Event())
    except DownloadError as error:
        remedy = f" The pack can supply it as {own_copy(url)}" if own_copy(url) else ""
        raise DownloadError(f"cannot download {shown(url)}: {error}.{remedy}") from None
    if folder := download_policy.current.cache:
        with suppress(OSError):  # A full disk costs only the next download.
            _keep(content, folder / key_of(url))
    return content


def get(url: str, cancel: Event) -> bytes:
    """From the address itself. The error gives only the cause."""
    try:
        return _get(httpx2.URL(url), cancel)
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, UnicodeError) as error:
        raise DownloadError(str(error) or type(error).__name__) from None


def cached(url: str) -> bytes | None:
    if folder := download_policy.current.cache:
        with suppress(OSError):
            content = (path := folder / key_of(url)).read_bytes()
            path.touch()
            return content
    return None


def is_cached(url: str) -> bool:
    folder = download_policy.current.cache
    return folder is not None and (folder / key_of(url)).exists()


def is_off() -> bool:
    return download_policy.current.reach == "off"


def why_barred(url: str) -> str:
    """Why it may not be fetched, as far as that shows without looking its name up."""
    with suppress(ValueError):
        host = urlsplit(url).hostname or ""
        is_private = host == "localhost" or not is_public(host)
        if is_private and download_policy.current.reach == "public":
            return _PRIVATE.format(host)
    return _OFF if is_off() else ""


def key_of(url: str) -> str:
    return hashlib.sha256(url.encode()).hexdigest()


def shown(url: str) -> str:
    return url if len(url) <= 300 else f"{url[:300]}…"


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
    if is_off():
        raise DownloadError(_OFF)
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
        raise DownloadError(_PRIVATE.format(host))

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
