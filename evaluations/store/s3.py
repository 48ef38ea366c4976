"""Files in an S3-compatible bucket, which fails in the ways that a folder does."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from django.conf import settings
from django.core.files import File
from storages.backends.s3 import S3Storage

from evaluations.store.storage import AtomicFileStorage, StorageError, patiently

_CACHE_SECONDS = 7 * 24 * 3600


class BucketStorage(S3Storage):  # type: ignore[misc]
    def get_default_settings(self) -> dict[str, Any]:
        patience = {"mode": "standard", "max_attempts": 5}
        client = Config(
            connect_timeout=5,
            read_timeout=30,
            retries=patience,
            # Many other providers refuse the checksums that Amazon's client adds by default.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        # Beyond this, a file that is being read waits on disk.
        ours = {"client_config": client, "max_memory_size": 16 * 2**20}
        return {**super().get_default_settings(), **ours}

    def exists(self, name: str) -> bool:
        with _as_os_errors():
            return bool(super().exists(name))

    def delete(self, name: str) -> None:
        with _as_os_errors():
            super().delete(name)

    def listdir(self, name: str) -> tuple[list[str], list[str]]:
        with _as_os_errors():
            folders, files = super().listdir(name)
        return folders, files

    def get_modified_time(self, name: str) -> datetime:
        with _as_os_errors():
            moment: datetime = super().get_modified_time(name)
        # Some servers keep whole seconds, and a purge must never take a file for older than it is.
        return moment.replace(microsecond=999_999)

    def _open(self, name: str, mode: str = "rb") -> "File[bytes]":
        if name.startswith("packs/"):
            return File(patiently(lambda: self._cached(name)).open("rb"))
        return patiently(lambda: self._get(name))

    def _get(self, name: str) -> "File[bytes]":
        with _as_os_errors():
            stored: File[bytes] = super()._open(name, "rb")
            # It would otherwise be fetched at the first read, where its errors are not ours.
            stored.seek(0)
        return stored

    def _cached(self, name: str) -> Path:
        """A session opens its pack again and again, and a pack can be large."""
        cache = AtomicFileStorage(settings.DESKCRAFT_HOME / "pack-cache")
        # Asked each time, so that `verify` still sees what the bucket has lost or changed.
        version = hashlib.sha256(f"{name} {self.get_modified_time(name)}".encode()).hexdigest()
        path = Path(cache.path(version))
        if not path.exists():
            for old in path.parent.glob("*"):
                with suppress(FileNotFoundError):
                    if time.time() - old.stat().st_mtime > _CACHE_SECONDS:
                        old.unlink()
            with self._get(name) as file:
                cache.save(version, file)
        path.touch()
        return path

    def _save(self, name: str, content: "File[Any]") -> str:
        with _as_os_errors():
            return str(super()._save(name, content))


@contextmanager
def _as_os_errors() -> Iterator[None]:
    try:
        yield
    except (BotoCoreError, ClientError) as error:
        code = error.response["Error"]["Code"] if isinstance(error, ClientError) else ""
        if code in ("404", "NoSuchKey"):
            raise FileNotFoundError(str(error)) from None
        raise StorageError(f"The bucket cannot be used: {error}") from error
