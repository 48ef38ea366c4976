"""Which stored files the traces use, and freeing those that they no longer will."""

import json
import time
from collections.abc import Iterator
from datetime import datetime

from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db.models import Min, QuerySet
from django.utils import timezone

from evaluations.fleet import backends
from evaluations.models import Event, FileNote, Recheck, Session
from evaluations.protocol.events import Checkpointed, StoredFile
from evaluations.store.event_files import KINDS_WITH_FILES, NamedFile, files_of
from evaluations.store.hashed_files import HASHED_FOLDERS
from vmcontrol.interfaces import Backend, Checkpointing
from vmcontrol.naming import is_name

_DISCARDED = "discarded-checkpoints"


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
    return digests.difference(file.digest for file in _files(sessions)) if digests else set()


def writing_sessions() -> QuerySet[Session]:
    return Session.objects.exclude(stage="ended").exclude(lease_expires_at=None)


def free(doomed: QuerySet[Session]) -> bool:
    """Delete what only these sessions use. False if that must wait for `writing_sessions`."""
    if doomed.exclude(stage="ended").exists() or not _delete_files(doomed):
        return False
    _discard_checkpoints(doomed)
    return True


def named_by(sessions: QuerySet[Session]) -> set[str]:
    return {file.digest for file in _files(sessions)}


def delete_unused(digests: set[str], stored_before: datetime) -> None:
    """For after the rows have gone. A file that a running session may yet name is left."""
    oldest = writing_sessions().aggregate(at=Min("created_at"))["at"] or stored_before
    for digest in unmentioned(digests, Session.objects.all()):
        for path in _paths(digest):
            _delete(path, min(oldest, stored_before))


def _delete_files(doomed: QuerySet[Session]) -> bool:
    files = set(_files(doomed))
    transcripts = {file.digest for file in files if file.mark.form == "transcript"}
    # A running session may have stored the same content, and have yet to name it in its trace.
    oldest: datetime = writing_sessions().aggregate(at=Min("created_at"))["at"] or timezone.now()
    own = unmentioned({file.digest for file in files}, Session.objects.exclude(id__in=doomed))
    # A transcript names files of its own, so it goes after them.
    for digests in (own - transcripts, own & transcripts):
        kept = [path for each in digests for path in _paths(each) if not _delete(path, oldest)]
        if kept:
            return False
    return True


def _files(sessions: QuerySet[Session]) -> Iterator[NamedFile]:
    for rows in (Event.objects.filter(kind__in=KINDS_WITH_FILES), Recheck.objects.all()):
        bodies = rows.filter(session__in=sessions).order_by().values_list("body", flat=True)
        yield from files_of(map(json.loads, bodies.iterator(chunk_size=500)), mentions=True)
    # Of whichever kind, since `_paths` tries every folder.
    noted = FileNote.objects.filter(session__in=sessions).values_list("name", flat=True)
    yield from (NamedFile(StoredFile("evidence"), name) for name in noted.iterator())


def _paths(digest: str) -> list[str]:
    names = ((store, digest + end) for store in HASHED_FOLDERS.values() for end in store.suffixes)
    return [store.path(name) for store, name in names if store.is_name(name)]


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
