"""An uploaded file is previewed and then imported: a small one at once, a large one in a worker."""

from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING, Any

from django.contrib.auth.models import User
from django.core.files import File
from django.core.files.storage import default_storage
from django.db.models import QuerySet
from django.utils import timezone

from evaluations.catalog import uploads
from evaluations.imports.errors import ImportRefusedError
from evaluations.imports.report import Report
from evaluations.jobs.running import Claim, JobFailedError, JobKind, restart
from evaluations.models import ResultImport

# Every worker loads this module as it starts, and few of them ever import results.
if TYPE_CHECKING:
    from evaluations.imports.batch import Options

LARGEST_DIRECT_BYTES = 16 * 1024
"""A few hundred rows of a table. Anything larger goes to a worker."""
LONGEST_WAIT = timedelta(days=7)
"""For a preview to be confirmed."""
_AGREED_TO = ("replaces", "imported", "changed", "already_stored", "removed", "set_aside")


class _OutdatedError(Exception):
    """The import would no longer do what its preview said. Holds the new preview."""


def accept(file: "File[Any]", user: User, options: "Options") -> ResultImport:
    upload = ResultImport.objects.create(**uploads.keep(file), user=user, **vars(options))
    _start(upload)
    return upload


def confirm(upload: ResultImport, replaces: str) -> None:
    """`replaces` comes from the preview that the user saw. Safe to repeat."""
    previewed = _unconfirmed().filter(pk=upload.pk, preview__isnull=False)
    if (upload.preview or {}).get("replaces") == replaces and restart(previewed, confirmed=True):
        _start(upload)


def preview_as(upload: ResultImport, name: str) -> None:
    """Under another name, with no second upload. Raises `ImportRefusedError`."""
    from evaluations.imports.batch import Options

    if restart(_unconfirmed().filter(pk=upload.pk), name=Options(name=name).name, preview=None):
        _start(upload)


def discard(upload: ResultImport) -> bool:
    """False if it has been confirmed."""
    if deleted := _unconfirmed().filter(pk=upload.pk).delete()[0]:
        default_storage.delete(upload.file)
    return bool(deleted)


def discard_expired() -> None:
    for upload in _unconfirmed().filter(created_at__lt=timezone.now() - LONGEST_WAIT):
        discard(upload)


def unfinished() -> QuerySet[ResultImport]:
    return ResultImport.objects.filter(report__isnull=True, error="")


def _unconfirmed() -> QuerySet[ResultImport]:
    return unfinished().filter(confirmed=False)


def _start(upload: ResultImport) -> None:
    is_small = default_storage.size(upload.file) <= LARGEST_DIRECT_BYTES
    (JOB.process if is_small else JOB.send)(upload.pk)


def _import(upload: ResultImport, claim: Claim) -> None:
    from evaluations.imports.batch import Options
    from evaluations.imports.importing import in_file, run_import

    def require_as_previewed(report: Report) -> None:
        if any(getattr(report, each) != (upload.preview or {}).get(each) for each in _AGREED_TO):
            raise _OutdatedError(report.as_json())

    try:
        with default_storage.open(upload.file) as file:
            report = run_import(
                in_file(file, upload.filename),
                Options(**{name: getattr(upload, name) for name in vars(Options())}),
                partial(claim.report, "Reading results"),
                dry_run=not upload.confirmed,
                before_storing=require_as_previewed,
                guard=claim.renew,
                user=upload.user,
            )
    except _OutdatedError as outdated:
        claim.finish(preview=outdated.args[0] | {"outdated": True}, confirmed=False)
    except ImportRefusedError as error:
        raise JobFailedError(f"{upload}: {error}.") from None
    else:
        column = "preview" if report.good and not upload.confirmed else "report"
        claim.finish(**{column: report.as_json()})


def _delete_file(upload: ResultImport) -> None:
    """Not after a preview, since the import will read the file again."""
    if upload.report or upload.error:
        default_storage.delete(upload.file)


JOB = JobKind(ResultImport, "deskcraft.import_results", "import", _import, _delete_file)
