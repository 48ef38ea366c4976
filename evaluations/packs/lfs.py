"""Git LFS leaves a short pointer in place of a file's content."""

import re

from evaluations.packs.files import PackFiles

MAX_POINTER_BYTES = 1024

_POINTER = re.compile(
    rb"version https://\S+/spec/v1\r?\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\r?\nsize \d+\s*"
)


def pointed_at(content: bytes) -> str | None:
    """The SHA-256 of the real file, if this is a pointer."""
    found = _POINTER.fullmatch(content)
    return found[1].decode() if found else None


def pointer_in(files: PackFiles, path: str) -> str | None:
    is_short = path in files and files.size(path) <= MAX_POINTER_BYTES
    return pointed_at(files.read(path)) if is_short else None
