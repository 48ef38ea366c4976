"""An uploaded file is previewed and then imported: a small one at once, a large one in a worker."""

import logging
import secrets
import time
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.core.files import File
from django.core.files.storage import default_storage
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from evaluations.catalog.uploads import LONGEST_SILENCE, MAX_ATTEMPTS
from evaluations.imports.batch import Options
from evaluations.imports.errors import ImportRefusedError
from evaluations.imports.importing import in_file, run_import
from evaluations.imports.report import Progress, Report
from evaluations.jobs import dispatch
from evaluations.models import ResultImport
from evaluations.text import storable

log = logging.getLogger(__name__)

LARGEST_DIRECT_BYTES = 16 * 1024
"""A few hundred rows of a table. Anything larger goes to a worker."""
LONGEST_WAIT = timedelta(days=7)
"""For a preview to be confirmed."""
_REPORT_SECONDS = 0.3
_AGREED_TO = ("replaces", "imported", "changed", "already_stored", "removed", "set_aside")
_AFRESH = {"attempts": 0, "heard_at": None, "done": 0, "total": 0}


class _OutdatedError(Exception):
    """It would no longer do what its preview said. Holds the new one."""


def accept(file: "File[Any]", user: User, options: Options) -> ResultImport:
    upload = ResultImport.objects.create(
        file=default_storage.save(f"uploads/{secrets.token_hex(16)}", file),
        filename=storable(file.name or "")[-255:],
        user=user,
        **vars(options),
    )
    _start(upload)
    return upload


def confirm(upload: ResultImport, replaces: str) -> None:
    """`replaces` is that of the preview which was seen. Safe to repeat."""
    seen = _waiting().filter(pk=upload.pk, preview__isnull=False)
    if (upload.preview or {}).get("replaces") == replaces and seen.update(
        confirmed=True, **_AFRESH
    ):
        _start(upload)


def preview_as(upload: ResultImport, name: str) -> None:
    """Under another name, with no second upload. Raises `ImportRefusedError`."""
    if (
        _waiting()
        .filter(pk=upload.pk)
        .update(name=Options(name=name).name, preview=None, **_AFRESH)
    ):
        _start(upload)


def discard(upload: ResultImport) -> bool:
    """False if it has been confirmed."""
    if deleted := _waiting().filter(pk=upload.pk).delete()[0]:
        default_storage.delete(upload.file)
    return bool(deleted)


def redispatch_unheld() -> None:
    """For those whose message or worker was lost. A lost worker has stored nothing."""
    for upload in _waiting().filter(created_at__lt=timezone.now() - LONGEST_WAIT):
        discard(upload)
    for upload_id in _unheld().values_list("pk", flat=True):
        dispatch.import_results(upload_id)


def process(upload_id: int) -> None:
    """Does nothing if the upload is finished, waits for a person, or another worker has it."""
    claim = {"heard_at": timezone.now(), "attempts": F("attempts") + 1}
    if not _unheld().filter(pk=upload_id).update(**claim):
        return
    upload = ResultImport.objects.get(pk=upload_id)
    held = ResultImport.objects.filter(
        pk=upload_id, attempts=upload.attempts, confirmed=upload.confirmed, name=upload.name
    )
    result: dict[str, Any]
    try:
        report = _import(upload, _reporter(held))
        result = {"preview" if report.good and not upload.confirmed else "report": report.as_json()}
    except _OutdatedError as outdated:
        result = {"preview": outdated.args[0] | {"outdated": True}, "confirmed": False}
    except ImportRefusedError as error:
        result = {"error": storable(f"{upload}: {error}.")}
    except Exception as error:
        log.exception("The import of %s failed", upload)
        result = {"error": storable(f"The import failed: {type(error).__name__}: {error}")}
    if held.update(**result) and "preview" not in result:
        default_storage.delete(upload.file)


def _start(upload: ResultImport) -> None:
    if default_storage.size(upload.file) <= LARGEST_DIRECT_BYTES:
        process(upload.pk)
    else:
        dispatch.import_results(upload.pk)


def unfinished() -> QuerySet[ResultImport]:
    return ResultImport.objects.filter(report__isnull=True, error="")


def _waiting() -> QuerySet[ResultImport]:
    return unfinished().filter(confirmed=False)


def _unheld() -> QuerySet[ResultImport]:
    silent = Q(heard_at=None) | Q(heard_at__lt=timezone.now() - LONGEST_SILENCE)
    return unfinished().filter(silent, Q(preview__isnull=True) | Q(confirmed=True))


def _import(upload: ResultImport, progress: Progress) -> Report:
    if upload.attempts > MAX_ATTEMPTS:
        raise ImportRefusedError(f"its import lost its worker {MAX_ATTEMPTS} times")

    def require_as_previewed(report: Report) -> None:
        if any(getattr(report, each) != (upload.preview or {}).get(each) for each in _AGREED_TO):
            raise _OutdatedError(report.as_json())

    options = Options(**{name: getattr(upload, name) for name in vars(Options())})
    with default_storage.open(upload.file) as file:
        return run_import(
            in_file(file, upload.filename),
            options,
            progress,
            dry_run=not upload.confirmed,
            before_storing=require_as_previewed,
            user=upload.user,
        )


def _reporter(held: QuerySet[ResultImport]) -> Progress:
    reported = 0.0

    def report(done: int, total: int) -> None:
        nonlocal reported
        if done == total or time.monotonic() - reported > _REPORT_SECONDS:
            reported = time.monotonic()
            held.update(done=done, total=total, heard_at=timezone.now())

    return report
