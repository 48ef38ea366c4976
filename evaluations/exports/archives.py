"""An export as one zip in storage. Progress is reported within each file, however large."""

import pickle
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import IO

from django.core.files import File
from django.core.files.storage import default_storage

from evaluations.exports.folders import CHECKSUMS, listed
from evaluations.exports.partial_export import CHUNK_BYTES
from evaluations.packs.files import Progress

_WORTH_COMPRESSING = ("", ".csv", ".json", ".jsonl", ".md", ".txt")


def zip_export(folder: Path, archive: Path, progress: Progress) -> None:
    """Each file is deleted once it is in the zip, so that the disk need not hold both."""
    total = sum(1 for _ in listed(folder / CHECKSUMS)) + 1
    names = chain(listed(folder / CHECKSUMS), [PurePosixPath(CHECKSUMS)])
    with tempfile.TemporaryFile(dir=folder) as spool, zipfile.ZipFile(archive, "w") as zipped:
        zipped.filelist = _Spooled(spool)
        for done, name in enumerate(names):
            entry = zipfile.ZipInfo.from_file(folder / name, name, strict_timestamps=False)
            if name.suffix in _WORTH_COMPRESSING:
                entry.compress_type = zipfile.ZIP_DEFLATED
            with (folder / name).open("rb") as source, zipped.open(entry, "w") as target:
                while chunk := source.read(CHUNK_BYTES):
                    target.write(chunk)
                    progress("Zipping files", done, total)
            zipped.NameToInfo.clear()
            (folder / name).unlink()


def store(archive: Path, name: str, progress: Progress) -> str:
    total = archive.stat().st_size >> 20
    with archive.open("rb") as file:
        followed = _Followed(file, lambda: progress("Storing megabytes", file.tell() >> 20, total))
        return default_storage.save(name, followed)


class _Spooled(list[zipfile.ZipInfo]):
    """A zip's directory, kept on disk until it is written. An export can have a million files."""

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool = spool
        self._count = 0

    def append(self, entry: zipfile.ZipInfo) -> None:
        pickle.dump(entry, self._spool)
        self._count += 1

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[zipfile.ZipInfo]:
        self._spool.seek(0)
        return (pickle.load(self._spool) for _ in range(self._count))


class _Followed(File):  # type: ignore[type-arg]
    def __init__(self, file: IO[bytes], pulse: Callable[[], None]) -> None:
        super().__init__(file)
        self._pulse = pulse

    def chunks(self, chunk_size: int | None = None) -> Iterator[bytes]:
        for chunk in super().chunks(chunk_size or CHUNK_BYTES):
            self._pulse()
            yield chunk
