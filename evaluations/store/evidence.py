"""Storing a running session's evidence, without its secrets."""

from collections.abc import Callable

from evaluations.store.hashed_files import EVIDENCE, HashedFiles


class RedactedEvidence(HashedFiles):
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
