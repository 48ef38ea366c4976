"""Local storage for content-addressed files."""

import errno
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TypeVar

from django.core.files.base import ContentFile, File
from django.core.files.storage import FileSystemStorage, default_storage

from evaluations import stalls

T = TypeVar("T")
# Other programs, such as QEMU and pip, pass on only the words.
_NO_ROOM = (os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT), "the disk is full")


class StorageError(OSError):
    """The message names the cause."""


class WaitedInVainError(StorageError):
    pass


def patiently(work: Callable[[], T], *, also: tuple[type[Exception], ...] = ()) -> T:
    """In a session, wait out a full disk or a bucket that is away. `also` may report the first."""

    def may_pass(error: Exception) -> bool:
        if isinstance(error, StorageError):
            return not isinstance(error, WaitedInVainError)
        return isinstance(error, (OSError, *also)) and any(each in str(error) for each in _NO_ROOM)

    waits = stalls.current()
    try:
        return waits.outlast(work, may_pass)
    except Exception as error:
        if not (waits.patience and may_pass(error)):
            raise
        cause = f"The session waited {waits.patience:g} s for its storage, in vain: {error}"
        raise WaitedInVainError(cause) from error


def keep(path: str, content: bytes) -> None:
    """Written even if it is there: by its time a purge knows that a running session may use it."""
    patiently(lambda: default_storage.save(path, ContentFile(content)))


class AtomicFileStorage(FileSystemStorage):
    """A file appears whole or not at all, and writers of the same name do not collide."""

    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        return name

    def _save(self, name: str, content: "File[Any]") -> str:
        with whole_file(Path(self.path(name))) as file:
            file.writelines(content.chunks())
            # The trace that names it survives a power cut, so it must too.
            file.flush()
            os.fsync(file.fileno())
        return name


@contextmanager
def whole_file(path: Path) -> Iterator[IO[bytes]]:
    """What is written appears at the path whole, or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, suffix=".part")
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
