"""Filling a new installation from a backup."""

import shutil
import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction

from evaluations.catalog import library
from evaluations.models import Export, Host, Pack, Scan, Session, Study
from evaluations.ops.backup import databases
from evaluations.ops.backup.folder import (
    DATABASES,
    FILES,
    HOME,
    BackupRefusedError,
    database_in,
    digest_of,
    read_sums,
    write,
)
from evaluations.packs.files import Progress
from evaluations.protocol.events import failure
from evaluations.sessions.control import end_by_force
from evaluations.store.hashed_files import digest_in
from evaluations.studies import purging, withdrawal, withdrawal_marks


def take_withdrawals(old_home: Path) -> None:
    """A new home knows nothing of those that came after the backup."""
    if not (old_home / "files").is_dir():
        raise BackupRefusedError(f"{old_home} is not the home of an installation with local files.")
    marks = withdrawal_marks.FOLDER
    paths = {f"{marks}/{path.name}" for path in (old_home / "files" / marks).glob("*")}
    # An earlier release left no marks. The database may be the very thing that was lost.
    address = f"{(old_home / 'deskcraft.sqlite3').resolve().as_uri()}?mode=ro"
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(address, uri=True)) as database:
        paths |= withdrawal_marks.due_in(database)
    for path in paths:
        default_storage.save(path, ContentFile(b""))


def restore(folder: Path, progress: Progress, state: str = "") -> None:
    """The rows come last and all at once, so one that was cut short can be run again.

    A file that the backup has lost is left out, for `verify` to name.
    """
    marks = f"{FILES}/{withdrawal_marks.FOLDER}/"
    sums = read_sums(folder, state)
    sums |= {name: digest for name, digest in read_sums(folder).items() if name.startswith(marks)}
    _require_empty()
    database = database_in(sums)
    if digest_of(folder / database) != sums[database]:
        raise BackupRefusedError(f"The backup's database, {database}, is missing or damaged.")
    for done, name in enumerate(sums):
        progress("Restoring files", done, len(sums))
        part, _, path = name.partition("/")
        found = digest_of(folder / name) if part != DATABASES else None
        is_sound = found == (digest_in(path) or sums[name])
        # The bucket may have outlived the database, with a better copy.
        if part == FILES and (is_sound or (found and not default_storage.exists(path))):
            with (folder / name).open("rb") as file:
                default_storage.save(path, File(file))
        elif part == HOME and is_sound:
            write(settings.DESKCRAFT_HOME / path, [(folder / name).read_bytes()])
    with tempfile.TemporaryDirectory(dir=settings.DESKCRAFT_HOME) as scratch, transaction.atomic():
        try:
            databases.load(Path(shutil.copyfile(folder / database, Path(scratch, "database"))))
        except databases.NewerReleaseError as error:
            advice = f"The backup is from a later release, with {error}. Upgrade first."
            raise BackupRefusedError(advice) from None
        _close_what_was_under_way()
        _repeat_withdrawals()
    purging.finish_purges()


def _require_empty() -> None:
    own_packs = Pack.objects.exclude(name__in=library.bundled_names())
    others = User.objects.count() > 1
    if others or any(rows.exists() for rows in (Session.objects, Study.objects, own_packs)):
        advice = (
            "This installation holds data, which a restore would replace. "
            "Set DESKCRAFT_HOME to a new folder, and any DATABASE_URL to a new database."
        )
        withdrawal_marks.mark_all()
        if (settings.DESKCRAFT_HOME / "files" / withdrawal_marks.FOLDER).exists():
            advice += f" Add --replacing {settings.DESKCRAFT_HOME}, to keep its withdrawals."
        raise BackupRefusedError(advice)


def _repeat_withdrawals() -> None:
    """Also those that came after the backup, if this installation's storage has outlived them."""
    marks = withdrawal_marks.stored()
    for place in withdrawal_marks.places(marks, "withdrawn"):
        withdrawal.withdraw(place)
    for place in withdrawal_marks.places(marks, "purged"):
        if not place.purged_at:
            purging.begin(place)


def _close_what_was_under_way() -> None:
    end = failure("shutdown", "infrastructure", "It was running when the backup was made.")
    for session_id in Session.objects.exclude(stage="ended").values_list("id", flat=True):
        end_by_force(session_id, end)
    # A trial restore must not start spending on models.
    running = Study.objects.filter(state=Study.State.RUNNING)
    running.update(state=Study.State.PAUSED, pause_cause="It was restored from a backup.")
    Scan.objects.unfinished().update(stop_asked=True, heard_at=None)
    for model in (Export, Host):
        model.objects.all().delete()
