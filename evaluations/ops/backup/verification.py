"""Whether every trace reads, and every file that one names is there and unchanged."""

import hashlib
import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from uuid import UUID

from django.core.files.storage import default_storage

from evaluations.checks.recording import transcript_files
from evaluations.models import Pack, Recheck, Session
from evaluations.packs.files import Progress
from evaluations.protocol import events as ev
from evaluations.protocol.fold import fold
from evaluations.sessions.stored_files import digest_in, path_of
from evaluations.store import traces
from evaluations.store.evidence import StoredEvidence


@dataclass
class Verdict:
    sessions: int = 0
    files: int = 0
    problems: list[str] = field(default_factory=list)


def verify(progress: Progress) -> Verdict:
    ids = list(Session.objects.order_by("created_at").values_list("id", flat=True))
    verdict, seen = Verdict(len(ids)), set[str]()
    for done, session_id in enumerate(ids):
        progress("Verifying sessions", done, len(ids))
        try:
            paths = files_of(session_id) - seen
            problems = [f"{path} {fault}" for path in sorted(paths) if (fault := _fault(path))]
        except ValueError as error:
            paths, problems = set(), [f"its trace cannot be read: {str(error).splitlines()[0]}"]
        seen |= paths
        # It may have been deleted meanwhile.
        if problems and Session.objects.filter(id=session_id).exists():
            verdict.problems += [f"Session {session_id}: {problem}" for problem in problems]
    packs = {pack.archive: pack for pack in Pack.objects.filter(placeholder=False)}
    verdict.problems += [
        f"Pack {pack}: {path} {fault}" for path, pack in packs.items() if (fault := _fault(path))
    ]
    verdict.files = len(seen) + len(packs)
    return verdict


def files_of(session_id: UUID) -> set[str]:
    """Raises `ValueError` if its trace is broken."""
    row = Session.objects.filter(id=session_id).values_list("last_seq", "imported_from").first()
    last, imported = row or (0, "")
    events = list(traces.read_events(session_id))
    if fold(events).seq < last:
        raise ValueError(f"it ends at event {len(events)} of {last}")
    rechecks = Recheck.objects.filter(session=session_id).values_list("body", flat=True)
    events += (ev.parse_event(json.loads(body)) for body in rechecks)
    named = [each for event in events for each in _named(event)]
    # Only a branch would read the inventory, so it is in no export.
    if not imported:
        named += [("deliverables", e.inventory) for e in events if isinstance(e, ev.DesktopReady)]
    return {path_of(folder, name) for folder, name in named if name}


def _named(event: ev.Event) -> Iterator[tuple[str, str | None]]:
    match event:
        case ev.ScreenObserved():
            yield from (("images", name) for name in (event.image, event.motion))
        case ev.StepTaken():
            yield from (("images", name) for name in event.images)
        case ev.DesktopReady():
            yield from (("evidence", file.sha256) for file in event.outputs)
        case ev.FilesCollected():
            yield from (("deliverables", file.stored) for file in event.files)
        case ev.CheckFinished():
            yield "evidence", event.transcript
            outputs: tuple[ev.KeptFile, ...] = ()
            # The transcript's own fault is reported.
            with suppress(FileNotFoundError, ValueError):
                outputs = transcript_files(event.transcript or "", StoredEvidence())
            yield from (("evidence", file.sha256) for file in (*event.files, *outputs))


def _fault(path: str) -> str:
    try:
        with default_storage.open(path) as file:
            if not (expected := digest_in(path)):
                return "is damaged" if zipfile.ZipFile(file).testzip() else ""
            found = hashlib.sha256()
            for chunk in file.chunks():
                found.update(chunk)
    except FileNotFoundError:
        return "is missing"
    except (zipfile.BadZipFile, zlib.error, EOFError):
        return "is damaged"
    return "" if found.hexdigest() == expected else "does not match its hash"
