"""Getting the files that a recipe pins, and keeping them by their checksums."""

import shutil
from pathlib import Path

import httpx2

from vmcontrol.files import require_space
from vmcontrol.images.progress import Report
from vmcontrol.images.qcow import ImageError
from vmcontrol.images.recipe import Download, checksum
from vmcontrol.images.sources import Sources

MAX_BYTES = 8 * 2**30
_SILENCE_SECONDS = 30


def obtain(name: str, download: Download, cache: Path, report: Report, sources: Sources) -> Path:
    """The download's file, with its checksum verified. The caller has `cache` to itself."""
    if download.file:
        return _verify(name, download, download.file, str(download.file))
    kept = cache / download.sha256
    draft = kept.with_suffix(".part")
    if supplied := sources.supplied.get(name):
        require_space(cache, supplied.stat().st_size, f"keeping {name}")
        shutil.copyfile(supplied, draft)
    elif kept.is_file() and checksum(kept) == download.sha256:
        return kept
    else:
        _download(name, download.url, draft, report, sources)
    try:
        return _verify(name, download, draft, str(supplied or download.url)).replace(kept)
    finally:
        draft.unlink(missing_ok=True)


def _download(name: str, url: str, draft: Path, report: Report, sources: Sources) -> None:
    try:
        if not sources.may_download:
            raise ImageError("downloads are switched off (DESKCRAFT_DOWNLOADS)")
        _fetch(url, draft, f"Downloading {name} (MiB)", report)
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError, ImageError) as error:
        going_on = "Building again goes on from here. " * draft.exists()
        raise ImageError(
            f"cannot download {name} from {url}: {str(error).rstrip('.') or type(error).__name__}. "
            f"{going_on}If you have the file, add `--file {name}=FILE`"
        ) from None


def _verify(name: str, download: Download, file: Path, origin: str) -> Path:
    if download.sha256 and (found := checksum(file)) != download.sha256:
        raise ImageError(
            f"{origin} is not the {name} that the recipe pins: "
            f"its SHA-256 is {found}, not {download.sha256}"
        )
    return file


def _fetch(url: str, draft: Path, stage: str, report: Report) -> None:
    """Goes on from what an interrupted download left, if the server allows it."""
    done = draft.stat().st_size if draft.exists() else 0
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={done}-"} if done else {})
    with httpx2.stream(
        "GET", url, headers=headers, follow_redirects=True, timeout=_SILENCE_SECONDS
    ) as response:
        if done and response.status_code == httpx2.codes.RANGE_NOT_SATISFIABLE:
            return  # All of it had arrived.
        if response.status_code == httpx2.codes.OK:
            done = 0
        elif response.status_code != httpx2.codes.PARTIAL_CONTENT:
            raise ImageError(f"the server answered with status {response.status_code}")
        coming = int(response.headers.get("Content-Length", 0))
        total = coming and done + coming
        _check_size(total, draft)
        require_space(draft.parent, coming, "the download")
        with draft.open("ab" if done else "wb") as file:
            for chunk in response.iter_raw():
                done += file.write(chunk)
                _check_size(done, draft)
                report(stage, done >> 20, total >> 20)


def _check_size(size: int, draft: Path) -> None:
    if size > MAX_BYTES:
        draft.unlink(missing_ok=True)
        raise ImageError(f"it is larger than {MAX_BYTES >> 30} GiB")
