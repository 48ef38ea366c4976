"""A pack's files, wherever they lie."""

import hashlib
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Protocol

from evaluations.packs import limits
from evaluations.packs.errors import PackError, quote
from evaluations.packs.paths import is_ignored, pack_path
from evaluations.text import megabytes

Progress = Callable[[str, int, int], None]
"""Is told the stage, and how many of how many files are done."""


def no_progress(stage: str, done: int, total: int) -> None:
    pass


class Assets(Protocol):
    def read(self, path: str) -> bytes:
        """A file, by its path from the pack's root. Raises `PackError` if it cannot be had."""


@dataclass(frozen=True)
class Member:
    size: int
    open: Callable[[], IO[bytes]]


class PackFiles:
    """Files by their path from the pack's root. Adding one enforces the limits."""

    def __init__(self, label: str, root_name: str = "") -> None:
        self.label = label
        """What messages call the pack."""
        self.root_name = root_name
        """The name of the folder that is the pack's root, if it has one."""
        self.total_bytes = 0
        self.progress: Progress = no_progress
        self._members: dict[str, Member] = {}

    def __contains__(self, path: object) -> bool:
        return path in self._members

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._members))

    def size(self, path: str) -> int:
        return self._members[path].size

    def refusal(self, name: str, cause: str) -> PackError:
        return PackError(f"{self.label}: {quote(name)}: {cause}")

    def checked_path(self, name: str) -> str:
        try:
            return pack_path(name)
        except ValueError as error:
            raise self.refusal(name, str(error)) from None

    def add(self, name: str, member: Member) -> None:
        path = self.checked_path(name)
        if is_ignored(path):
            return
        if path in self._members:
            raise self.refusal(name, "two files have this name")
        if member.size > limits.MAX_FILE_BYTES:
            size, limit = megabytes(member.size), megabytes(limits.MAX_FILE_BYTES)
            raise self.refusal(name, f"the file's size is {size}, and the limit is {limit}")
        self._members[path] = member
        self.total_bytes += member.size
        if len(self._members) > limits.MAX_FILES:
            raise PackError(f"{self.label}: a pack holds at most {limits.MAX_FILES:,} files")
        if self.total_bytes > limits.MAX_PACK_BYTES:
            limit = megabytes(limits.MAX_PACK_BYTES)
            raise self.refusal(name, f"with this file the pack is past its limit of {limit}")

    def replace(self, path: str, member: Member) -> None:
        self.total_bytes -= self._members.pop(path).size
        self.add(path, member)

    def beneath(self, folder: str) -> "PackFiles":
        """The same pack with `folder` as its root."""
        if not folder:
            return self
        inner = PackFiles(self.label, folder.rpartition("/")[2])
        inner.progress = self.progress
        for path, member in self._members.items():
            if path.startswith(f"{folder}/"):
                inner.add(path.removeprefix(f"{folder}/"), member)
        return inner

    def overlaid(self, overlay: "PackFiles") -> "PackFiles":
        """These files and the overlay's, which replace any of the same name."""
        merged = PackFiles(overlay.label, self.root_name)
        merged.progress = overlay.progress
        for path, member in (self._members | overlay._members).items():
            merged.add(path, member)
        return merged

    def read(self, path: str, at_most: int = limits.MAX_FILE_BYTES) -> bytes:
        path = self.checked_path(path)
        with self._open(path) as file:
            # The stated size bounds what a zip that lies about it can make us unpack.
            return file.read(min(at_most, self._members[path].size + 1))

    def git_blob(self, path: str, like: str) -> str:
        """The name that git would give the file's content, by the hash that made `like`."""
        digest = hashlib.sha1() if len(like) == 40 else hashlib.sha256()
        digest.update(b"blob %d\0" % self.size(path))
        with self._open(path) as file:
            while chunk := file.read(limits.MIB):
                digest.update(chunk)
        return digest.hexdigest()

    def digests(self) -> dict[str, str]:
        """Each file's SHA-256. This reads everything, and so finds any damage."""
        digests = {}
        for path in self._counted("Reading the files"):
            digest = hashlib.sha256()
            with self._open(path) as file:
                while chunk := file.read(limits.MIB):
                    digest.update(chunk)
            digests[path] = digest.hexdigest()
        return digests

    def write_zip(self, target: IO[bytes]) -> None:
        # Not compressed: most bytes in a pack are media that already are.
        with zipfile.ZipFile(target, "w") as archive:
            for path in self._counted("Storing the files"):
                with self._open(path) as file, archive.open(zipfile.ZipInfo(path), "w") as copy:
                    shutil.copyfileobj(file, copy)

    def _counted(self, stage: str) -> Iterator[str]:
        for done, path in enumerate(self, 1):
            yield path
            self.progress(stage, done, len(self._members))

    @contextmanager
    def _open(self, path: str) -> Iterator[IO[bytes]]:
        if path not in self._members:
            raise self.refusal(path, "the pack has no such file")
        try:
            file = self._members[path].open()
        except OSError as error:
            raise self.refusal(path, f"the file cannot be read: {error.strerror}") from None
        except (zipfile.BadZipFile, NotImplementedError, ValueError, OverflowError) as error:
            raise self.refusal(path, f"the zip is damaged: {error}") from None
        try:
            with file:
                yield file
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise self.refusal(path, f"the zip is damaged: {error or 'cut short'}") from None
