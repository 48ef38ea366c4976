"""The store of files that are named by their SHA-256, such as images and evidence."""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import IO

from django.core.files.storage import default_storage

from evaluations.store.storage import keep

DIGEST = re.compile(r"[0-9a-f]{64}")
_CONTENT_TYPES = {
    "webp": "image/webp",
    "png": "image/png",
    "jpeg": "image/jpeg",
    "jpg": "image/jpeg",
    "clip": "application/octet-stream",
}
_note: ContextVar[Callable[[str], None] | None] = ContextVar("note", default=None)


@contextmanager
def noting(note: Callable[[str], None]) -> Iterator[None]:
    """Meanwhile, `note` gets the name of each file that this thread is about to store."""
    before = _note.set(note)
    try:
        yield
    finally:
        _note.reset(before)


@dataclass
class HashedFiles:
    """One folder of the store. A file's name is its digest and one of `suffixes`."""

    folder: str
    suffixes: tuple[str, ...] = ("",)

    def put(self, content: bytes, extension: str = "") -> str:
        name = name_of(content, extension)
        self._keep(self.path(name), content)
        return name

    def open(self, name: str) -> IO[bytes]:
        """Raises `FileNotFoundError` if the file is gone from storage."""
        return default_storage.open(self.path(name))

    def get(self, name: str) -> bytes:
        with self.open(name) as file:
            return file.read()

    def is_name(self, name: str) -> bool:
        return bool(DIGEST.match(name)) and name[64:] in self.suffixes

    def path(self, name: str) -> str:
        if not self.is_name(name):
            raise ValueError(f"{name!r} is not the name of a file in {self.folder}")
        return f"{self.folder}/{name[:2]}/{name}"

    def _keep(self, path: str, content: bytes) -> None:
        if note := _note.get():
            note(path.rpartition("/")[2])
        keep(path, content)


IMAGES = HashedFiles("images", tuple(f".{extension}" for extension in _CONTENT_TYPES))
"""Screens, the images that models were sent, and motion clips."""
EVIDENCE = HashedFiles("evidence")
"""What checks fetched, and what setup steps and checks printed."""
DELIVERABLES = HashedFiles("deliverables")
"""The files that agents made or changed."""
EXCHANGES = HashedFiles("exchanges", (".json",))
"""What agents sent to their models, and the replies."""
HASHED_FOLDERS = {each.folder: each for each in (IMAGES, EVIDENCE, DELIVERABLES, EXCHANGES)}
DOWNLOADS = HashedFiles("downloads")
"""What `pack fetch` stored. No trace names these, so a purge leaves them alone."""


class RedactedEvidence(HashedFiles):
    """A running session's evidence, without its secrets."""

    def __init__(self, redact: Callable[[bytes], bytes]) -> None:
        super().__init__(EVIDENCE.folder)
        self._redact = redact

    def put(self, content: bytes, extension: str = "") -> str:
        return super().put(self._redact(content), extension)


class HeldEvidence(RedactedEvidence):
    """In memory until `flush`: a check must not take a full disk for a missing file."""

    def __init__(self, redact: Callable[[bytes], bytes]) -> None:
        super().__init__(redact)
        self._held: dict[str, bytes] = {}

    def flush(self) -> None:
        while self._held:
            super()._keep(*self._held.popitem())

    def _keep(self, path: str, content: bytes) -> None:
        self._held[path] = content


def name_of(content: bytes, extension: str = "") -> str:
    return hashlib.sha256(content).hexdigest() + (extension and f".{extension}")


def content_type(image: str) -> str:
    return _CONTENT_TYPES[image.rpartition(".")[2]]


def digest_in(path: str) -> str | None:
    """The SHA-256 that the file at this path of storage must have, if it is a hashed file."""
    found = path.partition("/")[0] in (*HASHED_FOLDERS, DOWNLOADS.folder) and DIGEST.search(path)
    return found[0] if found else None
