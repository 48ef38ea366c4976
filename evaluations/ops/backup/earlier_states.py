"""A backup's earlier states, which undo an accident but never a purge."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.core.files.storage import default_storage

from evaluations.models import Pack, Session
from evaluations.ops.backup import databases
from evaluations.ops.backup.folder import (
    FILES,
    BackupRefusedError,
    Sums,
    database_in,
    database_name,
    digest_of,
    earlier_states,
    list_of,
    read_sums,
    state_of,
    write_sums,
)
from evaluations.sessions import stored_files
from evaluations.store.hashed_files import DOWNLOADS, digest_in
from evaluations.store.storage import AtomicFileStorage
from evaluations.studies import purging, withdrawal_marks

# In SQL, since an earlier release may have made the state. A new row can take a deleted one's id.
_WORTH_KEEPING = {
    "sessions": "SELECT id FROM evaluations_session WHERE NOT for_audit",
    "studies": "SELECT created_at FROM evaluations_study",
    "packs": "SELECT created_at FROM evaluations_pack",
    "ratings": "SELECT session_id || rater_id FROM evaluations_rating",
    "stored agents": "SELECT name FROM evaluations_storedagent",
}


@dataclass(frozen=True)
class State:
    name: str
    only_here: dict[str, int]
    """How many of each kind it holds that no later state does."""


def tend(folder: Path, latest: Sums, problems: list[str], *, forget: bool) -> list[State]:
    """Keeps the state before the latest, and each that is the last to hold something."""
    kept: list[State] = []
    later = _holdings(folder, latest)
    for name in earlier_states(folder):
        sums = None if forget else _sound(folder, name, latest, problems)
        if sums:
            sums = _less_the_purged(folder, sums, latest)
            own = {kind: ids - later[kind] for kind, ids in _holdings(folder, sums).items()}
            if not kept or any(own.values()):
                write_sums(folder, sums, name)
                kept.append(State(name, {kind: len(ids) for kind, ids in own.items() if ids}))
                later = {kind: ids | own[kind] for kind, ids in later.items()}
                continue
        list_of(folder, name).unlink()
    return kept


def _sound(folder: Path, name: str, latest: Sums, problems: list[str]) -> Sums | None:
    try:
        sums = read_sums(folder, name)
    except BackupRefusedError:
        sums = {}
    if not sums or digest_of(folder / database_in(sums)) != sums[database_in(sums)]:
        problems.append(f"The earlier state {name} was damaged, and is no longer kept")
        return None
    # A file of both has been written anew if it had changed.
    return {path: latest.get(path, digest) for path, digest in sums.items()}


def _holdings(folder: Path, sums: Sums) -> dict[str, set[str]]:
    with _reading(folder, sums) as database:
        return {
            kind: {key for (key,) in database.execute(query)}
            for kind, query in _WORTH_KEEPING.items()
        }


def _less_the_purged(folder: Path, sums: Sums, latest: Sums) -> Sums:
    """On a copy, so that the state stays whole until its list is replaced."""
    with _reading(folder, sums) as database:
        marks = withdrawal_marks.paths_in(database, "purged_at IS NULL", "purged")
    if not (marks := {mark for mark in marks if f"{FILES}/{mark}" in latest}):
        return sums
    old, new = database_in(sums), database_name(state_of(sums))
    with tempfile.TemporaryDirectory(dir=settings.DESKCRAFT_HOME) as scratch:
        copy = Path(shutil.copyfile(folder / old, Path(scratch, "database")))
        with databases.standing_in(copy, folder / new), _files_standing_in(folder / FILES):
            for place in withdrawal_marks.places(marks, "purged"):
                purging.purge_in_backup(place)
            named = stored_files.named_by(Session.objects.all())
            archives = {
                f"{FILES}/{each}" for each in Pack.objects.values_list("archive", flat=True)
            }

    def is_used(path: str) -> bool:
        if path.startswith(f"{FILES}/packs/"):
            return path in archives
        if path.startswith(f"{FILES}/{DOWNLOADS.folder}/"):
            return True
        digest = digest_in(path.partition("/")[2])
        return digest in named if digest else path != old

    fresh = {path: digest_of(folder / path) for path in {new, *archives} - sums.keys()}
    return {path: sum_ for path, sum_ in (sums | fresh).items() if sum_ and is_used(path)}


def _reading(folder: Path, sums: Sums) -> closing[sqlite3.Connection]:
    address = (folder / database_in(sums)).resolve().as_uri()
    return closing(sqlite3.connect(f"{address}?immutable=1", uri=True))


class _SharedFiles(AtomicFileStorage):
    def delete(self, name: str) -> None:
        """Another state may use it. What none lists is pruned afterwards."""


@contextmanager
def _files_standing_in(root: Path) -> Iterator[None]:
    # Django has no other way to point its default storage elsewhere.
    proxy = vars(default_storage)
    ours, proxy["_wrapped"] = proxy["_wrapped"], _SharedFiles(root)
    try:
        yield
    finally:
        proxy["_wrapped"] = ours
