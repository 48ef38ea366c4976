"""Whether every trace reads, and every file that one names is there and unchanged."""

import hashlib
import json
import zipfile
import zlib
from dataclasses import dataclass, field
from uuid import UUID

from django.core.files.storage import default_storage

from evaluations.models import Download, Pack, Recheck, Session
from evaluations.packs.files import Progress
from evaluations.protocol import events as ev
from evaluations.protocol.fold import fold
from evaluations.store import event_files, traces
from evaluations.store.hashed_files import DOWNLOADS, digest_in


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
    urls = {DOWNLOADS.path(row.digest): row.url for row in Download.objects.exclude(digest="")}
    verdict.problems += [
        f"Download {url}: {path} {fault}" for path, url in urls.items() if (fault := _fault(path))
    ]
    verdict.files = len(seen) + len(packs) + len(urls)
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
    files = event_files.files_of(event.model_dump() for event in events)
    return {file.store.path(file.name) for file in files if file.mark.exported or not imported}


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
