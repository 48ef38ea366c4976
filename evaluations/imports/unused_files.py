"""Freeing the stored files that imports no longer use, but none that one is about to."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import IO

from django.conf import settings
from django.utils import timezone

from evaluations.sessions import stored_files

_LONGEST_IMPORT = timedelta(days=1)


@contextmanager
def storing() -> Iterator[None]:
    """An import stores its files before any trace names them."""
    with _lock_file() as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        yield


def free(digests: set[str]) -> None:
    if not digests:
        return
    with _lock_file() as file:
        stored_before = timezone.now()
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            stored_before -= _LONGEST_IMPORT
        stored_files.delete_unused(digests, stored_before)


def _lock_file() -> IO[str]:
    return Path(settings.DESKCRAFT_HOME, "importing.lock").open("a")
