"""Writing an export in a worker, while a page or a script follows its progress."""

import logging
import secrets
import shutil
import time
from pathlib import Path
from typing import IO

from django.conf import settings
from django.contrib.auth.models import User
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import F, Max, Q, QuerySet
from django.utils import timezone

from evaluations.accounts.people import is_researcher
from evaluations.catalog.uploads import LONGEST_SILENCE, MAX_ATTEMPTS
from evaluations.exports import FORMATS, archives
from evaluations.exports.selection import Selection, SelectionError
from evaluations.exports.writer import write_export
from evaluations.jobs import dispatch
from evaluations.models import Enrolment, Export
from evaluations.packs.files import Progress
from evaluations.text import storable

log = logging.getLogger(__name__)

REPORT_SECONDS = 0.5
PERMISSIONS = ("add_export", "view_export")
"""Either lets a researcher see exports."""


class UnavailableError(Exception):
    """The message says why the archive cannot be had."""


class _TakenAwayError(Exception):
    """The export was deleted, or another worker has it now."""


def request_export(name: str, selection: Selection, user: User) -> Export:
    """Raises `SelectionError`."""
    if name not in FORMATS:
        raise SelectionError(f"{name!r} is not one of the formats: {', '.join(FORMATS)}.")
    selection.check(user)
    asked = selection.model_dump(mode="json", exclude_defaults=True)
    export = Export.objects.create(format=name, selection=asked, user=user)
    transaction.on_commit(lambda: dispatch.write_export(export.pk))
    return export


def visible_exports(user: User) -> QuerySet[Export]:
    may_see = is_researcher(user) and any(user.has_perm(f"evaluations.{p}") for p in PERMISSIONS)
    return Export.objects.select_related("user") if may_see else Export.objects.none()


def open_archive(export: Export, user: User) -> IO[bytes]:
    """Raises `UnavailableError`."""
    discard_outdated()
    export.refresh_from_db()
    if export.state != "done":
        raise UnavailableError(export.error or f"The {export} is not finished.")
    if export.user != user and Selection(**export.selection).hidden_from(user):
        raise UnavailableError(
            "It may hold sessions that you have yet to rate, or of a study that is blind to you. "
            "Make an export of your own."
        )
    try:
        return default_storage.open(export.file)
    except FileNotFoundError:
        raise UnavailableError("Its file is gone from storage. Export again.") from None


def archive_name(export: Export) -> str:
    return f"deskcraft-{export.format}-{export.pk}.zip"


def delete(export: Export) -> None:
    """A worker that is writing it stops at its next report."""
    Export.objects.filter(pk=export.pk).exclude(state="done").update(state="failed")
    export.refresh_from_db()
    if export.file:
        default_storage.delete(export.file)
    export.delete()


def sweep() -> None:
    discard_outdated()
    for pk in _unheld().values_list("pk", flat=True):
        dispatch.write_export(pk)


def clear_scratch() -> None:
    """Of what dead workers on this host left."""
    for folder in _scratch().glob("*-*"):
        export_id, _, attempt = folder.name.partition("-")
        if export_id.isdecimal() and attempt.isdecimal() and not _held(export_id, attempt).exists():
            shutil.rmtree(folder, ignore_errors=True)


def discard_outdated() -> None:
    if latest := Enrolment.objects.aggregate(latest=Max("withdrawn_at"))["latest"]:
        for export in Export.objects.filter(state="done", created_at__lte=latest):
            default_storage.delete(export.file)
            error = "Deleted, because a rater has withdrawn since. Export again."
            Export.objects.filter(pk=export.pk).update(state="failed", file="", size=0, error=error)


def process(export_id: int) -> None:
    """Does nothing if the export is finished, or another worker has it."""
    claim = {"state": "running", "heard_at": timezone.now(), "attempts": F("attempts") + 1}
    if not _unheld().filter(pk=export_id).update(**claim):
        return
    export = Export.objects.get(pk=export_id)
    held = _held(export_id, export.attempts)
    if export.attempts > MAX_ATTEMPTS:
        held.update(state="failed", error=f"It lost its worker {MAX_ATTEMPTS} times.")
        return
    scratch = _scratch() / f"{export_id}-{export.attempts}"
    try:
        _make(export, held, scratch)
    except _TakenAwayError:
        pass
    except Exception as error:
        log.exception("The %s failed", export)
        cause = storable(f"The export failed: {type(error).__name__}: {error}")
        held.update(state="failed", error=cause)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    discard_outdated()


def _make(export: Export, held: QuerySet[Export], scratch: Path) -> None:
    report, folder, archive = _reporter(held), scratch / "dataset", scratch / "dataset.zip"
    selection = Selection(**export.selection)
    written = write_export(export.format, selection, folder, report, export.user)
    archives.zip_export(folder, archive, report)
    stored = archives.store(archive, f"exports/{secrets.token_hex(16)}.zip", report)
    outcome = {"summary": written.summary, "notes": written.notes, "size": archive.stat().st_size}
    counts = {"stage": "", "done": written.sessions, "total": written.sessions}
    if not held.update(state="done", file=stored, **outcome, **counts):
        default_storage.delete(stored)


def _scratch() -> Path:
    """Not in /tmp, which is often small or in memory."""
    return Path(settings.DESKCRAFT_HOME, "exporting")


def _held(export_id: int | str, attempt: int | str) -> QuerySet[Export]:
    return Export.objects.filter(pk=int(export_id), attempts=int(attempt), state="running")


def _unheld() -> QuerySet[Export]:
    silent = Q(heard_at=None) | Q(heard_at__lt=timezone.now() - LONGEST_SILENCE)
    return Export.objects.filter(silent, state__in=("queued", "running"))


def _reporter(held: QuerySet[Export]) -> Progress:
    reported, reported_stage = 0.0, ""

    def report(stage: str, done: int, total: int) -> None:
        nonlocal reported, reported_stage
        if stage != reported_stage or time.monotonic() - reported >= REPORT_SECONDS:
            reported, reported_stage = time.monotonic(), stage
            if not held.update(stage=stage, done=done, total=total, heard_at=timezone.now()):
                raise _TakenAwayError

    return report
