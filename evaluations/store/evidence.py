"""The files that checks fetched, kept by their SHA-256 behind Django's storage API."""

import hashlib
import re
from collections.abc import Callable

from django.core.files.storage import default_storage

from evaluations.store.storage import keep


class StoredEvidence:
    def __init__(self, redact: Callable[[bytes], bytes] = bytes) -> None:
        self._redact = redact

    def put(self, content: bytes) -> str:
        content = self._redact(content)
        digest = hashlib.sha256(content).hexdigest()
        self._keep(digest, content)
        return digest

    def get(self, digest: str) -> bytes:
        """Raises `FileNotFoundError` if it is gone from storage."""
        with default_storage.open(_path(digest)) as file:
            return bytes(file.read())

    def _keep(self, digest: str, content: bytes) -> None:
        keep(_path(digest), content)


class HeldEvidence(StoredEvidence):
    """In memory until `flush`: a check must not take a full disk for a missing file."""

    def __init__(self, redact: Callable[[bytes], bytes]) -> None:
        super().__init__(redact)
        self._held: dict[str, bytes] = {}

    def flush(self) -> None:
        while self._held:
            super()._keep(*self._held.popitem())

    def _keep(self, digest: str, content: bytes) -> None:
        self._held[digest] = content


def _path(digest: str) -> str:
    if not re.fullmatch("[0-9a-f]{64}", digest):
        raise ValueError(f"{digest!r} is not a SHA-256")
    return f"evidence/{digest[:2]}/{digest}"
