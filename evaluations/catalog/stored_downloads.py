"""Downloads that are stored ahead. Every host has them, and they stay until they are removed."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import TimeoutError as PoolTimeoutError
from multiprocessing.pool import ThreadPool
from threading import Event

from django.core.files.storage import default_storage

from evaluations.checks import downloads
from evaluations.jobs.running import Claim, JobFailedError, JobKind, restart
from evaluations.models import Download, Fetch, Pack, Task
from evaluations.store.hashed_files import DOWNLOADS, name_of
from evaluations.text import counted, storable

AT_ONCE = 4
_HEARTBEAT_SECONDS = 5


class DownloadsOffError(Exception):
    """There is something to fetch, and nothing may be."""


@dataclass(frozen=True)
class Standing:
    """Of some addresses."""

    total: int
    stored: int
    size: int
    failures: list[Download]


def urls_of(tasks: Iterable[Task]) -> list[str]:
    """A task that cannot run needs none."""
    ready = (task for task in tasks if task.status == Task.Status.READY)
    return list(dict.fromkeys(url for task in ready for url in task.downloads))


def read(url: str) -> bytes | None:
    """None if it is not stored, or if storage has lost or changed it."""
    return _content(Download.objects.filter(pk=downloads.key_of(url)).first())


def standing(urls: Sequence[str]) -> Standing:
    rows = _rows(urls).values()
    stored = [row for row in rows if row.digest]
    failures = sorted((row for row in rows if not row.digest), key=lambda row: row.url)
    return Standing(len(urls), len(stored), sum(row.size for row in stored), failures)


def obstacle(task: Task) -> str:
    """Why one of the task's downloads can be neither found nor fetched, if that is so."""
    barred = {url: cause for url in task.downloads if (cause := downloads.why_barred(url))}
    if not barred:
        return ""
    stored = {url for url, row in _rows(list(barred)).items() if row.digest}
    lacking = [url for url in barred if url not in stored and not downloads.is_cached(url)]
    if not lacking:
        return ""
    more = f" and {counted(len(lacking) - 1, 'more file')}" if lacking[1:] else ""
    return (
        f"The task {task.key} needs {downloads.shown(lacking[0])}{more}, not yet stored, and "
        f"{barred[lacking[0]]}. Allow the download for one run of "
        f"`deskcraft pack fetch {shlex.quote(task.pack.name)}`."
    )


def due(urls: Sequence[str], *, again: bool = False) -> list[str]:
    """Those to fetch. Raises `DownloadsOffError`."""
    rows = {} if again else _rows(urls)
    wanted = [url for url in urls if _content(rows.get(url)) is None]
    remote = [url for url in wanted if again or not downloads.is_cached(url)]
    if remote and downloads.is_off():
        raise DownloadsOffError(
            f"{counted(len(remote), 'file')} must be fetched, and downloads are switched off. "
            "Set DESKCRAFT_DOWNLOADS=public to fetch them."
        )
    return wanted


def fetch(urls: Sequence[str], *, again: bool = False) -> Iterator[Download | None]:
    """Yields each outcome once it is recorded, and None now and then while it waits."""
    cancel = Event()

    def get(url: str) -> Download:
        row = Download(key=downloads.key_of(url), url=url)
        try:
            if again or (content := downloads.cached(url)) is None:
                content = downloads.get(url, cancel)
            row.digest, row.size = DOWNLOADS.put(content), len(content)
        except (downloads.DownloadError, OSError) as error:
            row.error = storable(str(error))
        return row

    # Its threads are daemons, so a silent server cannot hold up Ctrl+C.
    with ThreadPool(AT_ONCE) as pool:
        outcomes = pool.imap_unordered(get, urls)
        try:
            while True:
                try:
                    yield _record(outcomes.next(_HEARTBEAT_SECONDS))
                except PoolTimeoutError:
                    yield None
                except StopIteration:
                    return
        finally:
            cancel.set()


def remove(tasks: Sequence[Task], pack: Pack) -> tuple[int, int]:
    """Of these tasks, in every version. Returns how many files went, and how many others use."""
    spared = {*pack.tasks.values_list("key", flat=True)} - {task.key for task in tasks}
    urls, shared = set[str](), set[str]()
    fields = ("pack__name", "key", "status", "downloads")
    for name, key, status, used in Task.objects.values_list(*fields):
        if name == pack.name and key not in spared:
            urls.update(used)
        elif status == Task.Status.READY:
            shared.update(used)
    rows = _rows(list(urls)).values()
    for row in rows:
        if row.url not in shared:
            row.delete()
            _delete_if_unused(row.digest)
    kept = [row.url in shared for row in rows if row.digest]
    return kept.count(False), kept.count(True)


def queue(pack: Pack) -> None:
    """Have a worker fetch all that the pack lacks, unless one is doing so."""
    job, is_new = Fetch.objects.get_or_create(pack=pack)
    ended = Fetch.objects.filter(pk=job.pk, state__in=(Fetch.State.DONE, Fetch.State.FAILED))
    if is_new or restart(ended, error=""):
        JOB.send(job.pk)


def _rows(urls: Sequence[str]) -> dict[str, Download]:
    return {row.url: row for row in Download.objects.in_bulk(map(downloads.key_of, urls)).values()}


def _content(row: Download | None) -> bytes | None:
    if row and row.digest:
        with suppress(FileNotFoundError):
            content = DOWNLOADS.get(row.digest)
            return content if name_of(content) == row.digest else None
    return None


def _record(row: Download) -> Download:
    """A failure never replaces a file that is stored."""
    earlier = Download.objects.filter(pk=row.pk).first()
    if row.digest or _content(earlier) is None:
        fields = {"url": row.url, "digest": row.digest, "size": row.size, "error": row.error}
        Download.objects.update_or_create(pk=row.pk, defaults=fields)
        _delete_if_unused(earlier.digest if earlier else "")
    return row


def _delete_if_unused(digest: str) -> None:
    if digest and not Download.objects.filter(digest=digest).exists():
        default_storage.delete(DOWNLOADS.path(digest))


def _fetch_pack(job: Fetch, claim: Claim) -> None:
    try:
        urls = due(urls_of(job.pack.tasks.defer("definition")))
    except DownloadsOffError as error:
        raise JobFailedError(error) from None
    done = 0
    for outcome in fetch(urls):
        done += outcome is not None
        claim.report("Fetching", done, len(urls))
    claim.finish()


JOB = JobKind(Fetch, "deskcraft.fetch_downloads", "fetch", _fetch_pack)
