"""Which stored files the traces use, and freeing those that they no longer will."""

import re
import time
from collections.abc import Iterator
from datetime import datetime

from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db.models import Min, QuerySet
from django.utils import timezone

from evaluations.fleet import backends
from evaluations.models import Event, Recheck, Session
from evaluations.protocol.events import Checkpointed
from evaluations.store.images import CONTENT_TYPES
from vmcontrol.interfaces import Backend, Checkpointing
from vmcontrol.naming import is_name

HASHED_FOLDERS = ("images", "evidence", "deliverables")
"""Each file in these is named by its SHA-256."""
_DISCARDED = "discarded-checkpoints"

# Looking for any digest also finds what a later kind of event will name.
DIGEST = re.compile(r"[0-9a-f]{64}")
_TRANSCRIPT = re.compile(r'"transcript": ?"([0-9a-f]{64})"')


def path_of(folder: str, name: str) -> str:
    return f"{folder}/{name[:2]}/{name}"


def digest_in(path: str) -> str | None:
    """What the file's SHA-256 must be, if its name tells."""
    found = path.partition("/")[0] in HASHED_FOLDERS and DIGEST.search(path)
    return found[0] if found else None


def listing(folder: str) -> Iterator[str]:
    """The path of every whole file below it."""
    try:
        folders, files = default_storage.listdir(folder)
    except FileNotFoundError:
        return
    yield from (f"{folder}/{name}" for name in files if not name.endswith(".part"))
    for name in folders:
        yield from listing(f"{folder}/{name}")


def unmentioned(digests: set[str], sessions: QuerySet[Session]) -> set[str]:
    left = set(digests)
    for body in _bodies(sessions) if left else ():
        left.difference_update(_digests(body))
    return left


def writing_sessions() -> QuerySet[Session]:
    return Session.objects.exclude(stage="ended").exclude(lease_expires_at=None)


def free(doomed: QuerySet[Session]) -> bool:
    """Delete what only these sessions use. False if that must wait for `writing_sessions`."""
    if doomed.exclude(stage="ended").exists() or not _delete_files(doomed):
        return False
    _discard_checkpoints(doomed)
    return True


def named_by(sessions: QuerySet[Session]) -> set[str]:
    return {digest for body in _bodies(sessions) for digest in _digests(body)}


def delete_unused(digests: set[str], stored_before: datetime) -> None:
    """For after the rows have gone. A file that a running session may yet name is left."""
    oldest = writing_sessions().aggregate(at=Min("created_at"))["at"] or stored_before
    for digest in unmentioned(digests, Session.objects.all()):
        for path in _paths(digest):
            _delete(path, min(oldest, stored_before))


def _delete_files(doomed: QuerySet[Session]) -> bool:
    own: set[str] = set()
    transcripts: set[str] = set()
    for body in _bodies(doomed):
        own.update(_digests(body))
        transcripts.update(_TRANSCRIPT.findall(body))
    # A running session may have stored the same content, and have yet to name it in its trace.
    oldest: datetime = writing_sessions().aggregate(at=Min("created_at"))["at"] or timezone.now()
    own = unmentioned(own, Session.objects.exclude(id__in=doomed))
    # A transcript names files of its own, so it goes after them.
    for digests in (own - transcripts, own & transcripts):
        kept = [path for each in digests for path in _paths(each) if not _delete(path, oldest)]
        if kept:
            return False
    return True


def _bodies(sessions: QuerySet[Session]) -> Iterator[str]:
    for model in (Event, Recheck):
        rows = model.objects.filter(session__in=sessions).order_by()
        yield from rows.values_list("body", flat=True).iterator(chunk_size=500)


def _digests(body: str) -> list[str]:
    named = DIGEST.findall(body)
    for digest in _TRANSCRIPT.findall(body):
        if default_storage.exists(path := path_of("evidence", digest)):
            with default_storage.open(path) as file:
                named += DIGEST.findall(file.read().decode(errors="replace"))
    return named


def _paths(digest: str) -> list[str]:
    images = [path_of("images", f"{digest}.{extension}") for extension in CONTENT_TYPES]
    return [*images, path_of("evidence", digest), path_of("deliverables", digest)]


def _delete(path: str, unless_stored_since: datetime) -> bool:
    try:
        if default_storage.get_modified_time(path) >= unless_stored_since:
            return False
    except FileNotFoundError:
        return True
    default_storage.delete(path)
    return True


def _discard_checkpoints(doomed: QuerySet[Session]) -> None:
    """This host's now. Storage tells the others, at their next sweep."""
    saved = Event.objects.filter(kind="checkpointed").values_list("body", flat=True)
    own, shared = (
        {Checkpointed.model_validate_json(body).checkpoint for body in bodies}
        for bodies in (saved.filter(session__in=doomed), saved.exclude(session__in=doomed))
    )
    for checkpoint in filter(is_name, own - shared):
        default_storage.save(f"{_DISCARDED}/{time.time():.0f}-{checkpoint}", ContentFile(b""))
    if own:
        backends.for_each_backend(discard_freed_checkpoints)


def discard_freed_checkpoints(backend: Backend) -> None:
    if not isinstance(backend, Checkpointing):
        return
    for path in listing(_DISCARDED):
        at, _, checkpoint = path.removeprefix(f"{_DISCARDED}/").partition("-")
        backend.discard(checkpoint)
        # By then every host collects it as unused.
        if time.time() - int(at) > settings.DESKCRAFT_CHECKPOINT_DAYS * 24 * 3600:
            default_storage.delete(path)
