"""Listing a zip's files without unpacking any."""

import stat
import zipfile
from functools import partial
from typing import IO

from evaluations.packs import limits
from evaluations.packs.errors import PackError
from evaluations.packs.files import Member, PackFiles
from evaluations.text import megabytes

_ENCRYPTED = 0x1
_UTF8_NAME = 0x800
# Python unpacks the other methods with no bound on memory.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


def list_zip(file: IO[bytes], label: str) -> PackFiles:
    """The files can be read for as long as `file` is open."""
    packed_bytes = file.seek(0, 2)
    try:
        archive = zipfile.ZipFile(file)
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OverflowError, OSError):
        raise PackError(f"{label}: not a zip file, or one that is damaged or cut short") from None
    files = PackFiles(label)
    for entry in archive.infolist():
        name = entry_name(entry)
        if name.endswith(("/", "\\")):
            continue
        if stat.S_ISLNK(entry.external_attr >> 16):
            raise files.refusal(name, "a pack may not hold a symbolic link")
        if entry.flag_bits & _ENCRYPTED:
            raise files.refusal(name, "the zip is encrypted; make it again without a password")
        if entry.compress_type not in _METHODS:
            raise files.refusal(name, "unsupported compression; make the zip again with Deflate")
        files.add(name, Member(entry.file_size, partial(archive.open, entry)))
        if files.total_bytes > max(
            limits.FREE_EXPANSION_BYTES, packed_bytes * limits.MAX_EXPANSION
        ):
            raise files.refusal(
                name,
                f"the zip unpacks to {megabytes(files.total_bytes)} or more, over "
                f"{limits.MAX_EXPANSION} times its size: it looks like a zip bomb",
            )
    return files


def entry_name(entry: zipfile.ZipInfo) -> str:
    """macOS and Info-ZIP write UTF-8 names without saying so."""
    if entry.flag_bits & _UTF8_NAME:
        return entry.filename
    try:
        return entry.filename.encode("cp437").decode()
    except UnicodeError:
        return entry.filename
