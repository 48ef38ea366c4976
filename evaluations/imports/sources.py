"""The files of a folder or a zip. None is ever unpacked to disk, and no link is followed."""

import os
import re
import stat
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

from evaluations.imports import limits
from evaluations.imports.errors import BadResultError, ImportRefusedError, PointerError, quoted
from evaluations.packs.files import Member
from evaluations.packs.listing import entry_name
from evaluations.packs.paths import is_ignored
from evaluations.text import megabytes, storable

ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OverflowError)
_ENCRYPTED = 0x1
# Python unpacks the other methods with no bound on memory.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


class Source:
    """Files by their relative path. A name from a file's content can reach only these."""

    def __init__(self, above: tuple[str, ...]) -> None:
        self.above = above
        """The names of the folders that lead to it."""
        self.unlisted: dict[str, str] = {}
        """Why each link, or folder that is closed to us, was passed over."""
        self._members: dict[str, Member] = {}

    def __contains__(self, path: str) -> bool:
        return _spelling(path) in self._members

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._members))

    def add(self, path: str, size: int, opener: Callable[[], IO[bytes]]) -> None:
        if len(self._members) >= limits.MAX_FILES:
            raise ImportRefusedError(f"it holds more than {limits.MAX_FILES:,} files")
        if path in self:
            raise ImportRefusedError(f"two files are named {quoted(path)}")
        self._members[_spelling(path)] = Member(size, opener)

    def read(self, path: str, at_most: int) -> bytes:
        with self.open(path) as file:
            size = self._members[_spelling(path)].size
            if size > at_most:
                raise BadResultError(f"{_name(path)} is over the limit of {megabytes(at_most)}")
            content = file.read(size + 1)
        refuse_pointer(content, _name(path))
        return content

    def require_content(self, path: str) -> None:
        with self.open(path) as file:
            refuse_pointer(file.read(100), _name(path))

    @contextmanager
    def open(self, path: str) -> Iterator[IO[bytes]]:
        if path not in self:
            raise BadResultError(f"{_name(path)} is missing")
        try:
            file = self._members[_spelling(path)].open()
        except (OSError, ValueError, *ZIP_FAULTS) as error:
            cause = getattr(error, "strerror", None) or error
            raise BadResultError(f"{_name(path)} cannot be read: {cause}") from None
        try:
            with file:
                yield file
        except ZIP_FAULTS as error:
            raise BadResultError(f"{_name(path)} is damaged in the zip: {error}") from None


def refuse_pointer(content: bytes, name: str) -> None:
    if content.startswith(b"version https://git-lfs.github.com/spec/"):
        raise PointerError(f"{name} is only a Git LFS pointer; fetch it with “git lfs pull”")


def list_folder(root: Path, only: Collection[str] = ()) -> Source:
    """`only` names what to list at the top, if not all of it."""
    source = Source(tuple(map(_spelling, root.resolve().parts[1:])))
    pending = [""]
    while pending:
        folder = pending.pop()
        try:
            with os.scandir(root / folder) as entries:
                for entry in entries:
                    path = folder + entry.name
                    if is_ignored(entry.name) or (only and not folder and path not in only):
                        continue
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(f"{path}/")
                    elif entry.is_file(follow_symlinks=False):
                        source.add(path, entry.stat().st_size, partial(_open, root / path))
                    else:
                        source.unlisted[path] = "it is a link or a special file, and is not read"
        except OSError as error:
            source.unlisted[folder or "."] = f"it cannot be read: {error.strerror}"
    return source


def list_zip(file: IO[bytes], name: str) -> Source:
    """The files can be read for as long as `file` is open."""
    allowance = max(limits.FREE_EXPANSION_BYTES, file.seek(0, os.SEEK_END) * limits.MAX_EXPANSION)
    try:
        archive = zipfile.ZipFile(file)
    except (ValueError, OSError, *ZIP_FAULTS):
        raise ImportRefusedError("the zip is damaged or cut short") from None
    if (size := unpacked_bytes(archive)) > allowance:
        raise ImportRefusedError(
            f"it unpacks to {megabytes(size)}, over {limits.MAX_EXPANSION} times its size"
        )
    source = Source((_spelling(Path(name).stem),))
    for entry in archive.infolist():
        path = entry_name(entry).replace("\\", "/")
        parts = [part for part in path.split("/") if part not in ("", ".")]
        if ".." in parts or re.match("/.|[A-Za-z]:/", path):
            raise ImportRefusedError(f"the path {quoted(path)} leads out of the zip")
        if path.endswith("/") or not parts or is_ignored(path):
            continue
        if stat.S_ISLNK(entry.external_attr >> 16):
            source.unlisted[path] = "it is a link, and is not read"
        else:
            source.add("/".join(parts), entry.file_size, partial(archive.open, entry))
    return source


def unpacked_bytes(archive: zipfile.ZipFile) -> int:
    """Refuses a zip that cannot be read within that size."""
    for entry in archive.infolist():
        if entry.flag_bits & _ENCRYPTED:
            raise ImportRefusedError("the zip is encrypted; make it again without a password")
        if entry.compress_type not in _METHODS:
            raise ImportRefusedError("its compression is not supported; zip it with Deflate")
    return sum(entry.file_size for entry in archive.infolist())


def _open(path: Path) -> IO[bytes]:
    return path.open("rb")


def _spelling(path: str) -> str:
    return unicodedata.normalize("NFC", storable(path))


def _name(path: str) -> str:
    return path.rpartition("/")[2][:100]
