"""Importing a large upload in a worker, while a page follows its progress."""

import secrets
from typing import Any

from django.contrib.auth.models import User
from django.core.files import File
from django.core.files.storage import default_storage

from evaluations.catalog import library
from evaluations.jobs.running import Claim, JobFailedError, JobKind
from evaluations.models import Pack, Upload
from evaluations.packs import PackError
from evaluations.text import storable


def accept(file: "File[Any]", user: User, *, name: str = "", base: Pack | None = None) -> Upload:
    """Keep the file, and queue its import."""
    upload = Upload.objects.create(**keep(file), name=name, base=base, user=user)
    JOB.send(upload.pk)
    return upload


def keep(file: "File[Any]") -> dict[str, str]:
    """Store an uploaded file until a worker reads it. Returns the columns that name it."""
    stored = default_storage.save(f"uploads/{secrets.token_hex(16)}", file)
    return {"file": stored, "filename": storable(file.name or "")[-255:]}


def _import(upload: Upload, claim: Claim) -> None:
    claim.report("Finding the tasks", 0, 0)
    try:
        with default_storage.open(upload.file) as file:
            pack = library.import_upload(
                file,
                upload.filename,
                name=upload.name or None,
                base=upload.base,
                progress=claim.report,
                guard=claim.renew,
            )
    except PackError as error:
        raise JobFailedError(error) from None
    claim.finish(pack=pack)


def _delete_file(upload: Upload) -> None:
    default_storage.delete(upload.file)


JOB = JobKind(Upload, "deskcraft.import_upload", "import", _import, _delete_file)
