"""Importing a large upload in a worker, while a page follows its progress."""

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

from evaluations.catalog import library
from evaluations.jobs import dispatch
from evaluations.models import Pack, Upload
from evaluations.packs import PackError
from evaluations.packs.files import Progress
from evaluations.text import storable

log = logging.getLogger(__name__)

LONGEST_SILENCE = timedelta(minutes=5)
MAX_ATTEMPTS = 3
_REPORT_SECONDS = 0.3


def accept(file: "File[Any]", user: User, *, name: str = "", base: Pack | None = None) -> Upload:
    """Keep the file, and queue its import."""
    stored = default_storage.save(f"uploads/{secrets.token_hex(16)}", file)
    filename = storable(file.name or "")[-255:]
    upload = Upload.objects.create(file=stored, filename=filename, name=name, base=base, user=user)
    dispatch.import_upload(upload.pk)
    return upload


def redispatch_unheld() -> None:
    """For those whose message or worker was lost."""
    for upload_id in _unheld().values_list("pk", flat=True):
        dispatch.import_upload(upload_id)


def process(upload_id: int) -> None:
    """Does nothing if the upload is finished, or another worker has it."""
    claim = {"heard_at": timezone.now(), "attempts": F("attempts") + 1}
    if not _unheld().filter(pk=upload_id).update(stage="Finding the tasks", total=0, **claim):
        return
    upload = Upload.objects.get(pk=upload_id)
    unfinished = Upload.objects.filter(pk=upload_id, pack=None, error="")
    try:
        unfinished.update(pack=_import(upload))
    except PackError as error:
        unfinished.update(error=str(error))
    except Exception as error:
        log.exception("The import of %s failed", upload)
        unfinished.update(error=storable(f"The import failed: {type(error).__name__}: {error}"))
    default_storage.delete(upload.file)


def _unheld() -> QuerySet[Upload]:
    silent = Q(heard_at=None) | Q(heard_at__lt=timezone.now() - LONGEST_SILENCE)
    return Upload.objects.filter(silent, pack=None, error="")


def _import(upload: Upload) -> Pack:
    if upload.attempts > MAX_ATTEMPTS:
        raise PackError(f"{upload}: its import lost its worker {MAX_ATTEMPTS} times")
    with default_storage.open(upload.file) as file:
        return library.import_upload(
            file,
            upload.filename,
            name=upload.name or None,
            base=upload.base,
            progress=_reporter(upload),
        )


def _reporter(upload: Upload) -> Progress:
    reported = 0.0

    def report(stage: str, done: int, total: int) -> None:
        nonlocal reported
        if done == total or time.monotonic() - reported > _REPORT_SECONDS:
            reported = time.monotonic()
            row = Upload.objects.filter(pk=upload.pk)
            row.update(stage=stage, done=done, total=total, heard_at=timezone.now())

    return report
