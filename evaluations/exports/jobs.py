"""Writing an export in a worker, while a page or a script follows its progress."""

import secrets
import shutil
from pathlib import Path
from typing import IO, TYPE_CHECKING

from django.conf import settings
from django.contrib.auth.models import User
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Max, QuerySet

from evaluations.accounts.people import is_researcher
from evaluations.exports import FORMATS
from evaluations.jobs.running import Claim, JobKind, held
from evaluations.models import Enrolment, Export

# Every worker loads this module as it starts, and few of them ever write an export.
if TYPE_CHECKING:
    from evaluations.exports.selection import Selection

PERMISSIONS = ("add_export", "view_export")
"""Either lets a researcher see exports."""


class UnavailableError(Exception):
    """The message says why the archive cannot be had."""


def request_export(name: str, selection: "Selection", user: User) -> Export:
    """Raises `SelectionError`."""
    from evaluations.exports.selection import SelectionError

    if name not in FORMATS:
        raise SelectionError(f"{name!r} is not one of the formats: {', '.join(FORMATS)}.")
    selection.check(name, user)
    asked = selection.model_dump(mode="json", exclude_defaults=True)
    export = Export.objects.create(format=name, selection=asked, user=user)
    transaction.on_commit(lambda: JOB.send(export.pk))
    return export


def visible_exports(user: User) -> QuerySet[Export]:
    may_see = is_researcher(user) and any(user.has_perm(f"evaluations.{p}") for p in PERMISSIONS)
    return Export.objects.select_related("user") if may_see else Export.objects.none()


def open_archive(export: Export, user: User) -> IO[bytes]:
    """Raises `UnavailableError`."""
    from evaluations.exports.selection import Selection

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


def clear_scratch() -> None:
    """Delete what dead workers on this host left behind."""
    for folder in _scratch().glob("*-*"):
        pk, _, claim = folder.name.partition("-")
        if pk.isdecimal() and claim.isdecimal() and not held(Export, int(pk), int(claim)).exists():
            shutil.rmtree(folder, ignore_errors=True)


def discard_outdated() -> None:
    if latest := Enrolment.objects.aggregate(latest=Max("withdrawn_at"))["latest"]:
        for export in Export.objects.filter(state="done", created_at__lte=latest):
            default_storage.delete(export.file)
            error = "Deleted, because a rater has withdrawn since. Export again."
            Export.objects.filter(pk=export.pk).update(state="failed", file="", size=0, error=error)


def _write(export: Export, claim: Claim) -> None:
    from evaluations.exports import archives
    from evaluations.exports.selection import Selection
    from evaluations.exports.writer import write_export

    scratch = _scratch() / f"{export.pk}-{export.claim}"
    folder, archive = scratch / "dataset", scratch / "dataset.zip"
    name = f"exports/{secrets.token_hex(16)}.zip"
    try:
        selection = Selection(**export.selection)
        written = write_export(export.format, selection, folder, claim.report, export.user)
        archives.zip_export(folder, archive, claim.report)
        claim.finish(
            file=archives.store(archive, name, claim.report),
            size=archive.stat().st_size,
            summary=written.summary,
            notes=written.notes,
            stage="",
            done=written.sessions,
            total=written.sessions,
        )
    except Exception:
        default_storage.delete(name)
        raise
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _scratch() -> Path:
    """Not in /tmp, which is often small or in memory."""
    return Path(settings.DESKCRAFT_HOME, "exporting")


JOB = JobKind(Export, "deskcraft.write_export", "export", _write, lambda _: discard_outdated())
