"""Rewriting a recipe's archive as a plain tar that is safe to unpack in an image.

Nothing is unpacked on the host.
"""

import lzma
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from vmcontrol.images.qcow import ImageError

MAX_BYTES = 32 * 2**30
MAX_MEMBERS = 1_000_000
_MAX_LINK_BYTES = 4096
_MAX_PADDING_BYTES = 2**24
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error, EOFError, RuntimeError)

_Members = Iterator[tuple[tarfile.TarInfo, IO[bytes] | None]]


def repack(archive: Path, tar: Path, name: str) -> int:
    """All becomes root's, and readable by all. Gives how many top folders to strip: 1 or 0."""
    links: set[PurePosixPath] = set()
    tops: set[tuple[str, bool]] = set()
    size = 0
    try:
        with tarfile.open(tar, "w", format=tarfile.GNU_FORMAT) as out:
            for count, (member, content) in enumerate(_members(archive), 1):
                size += member.size
                if size > MAX_BYTES or count > MAX_MEMBERS:
                    raise ValueError(
                        f"it holds more than {MAX_BYTES >> 30} GiB or {MAX_MEMBERS:,} files"
                    )
                path = _inside(member.name, links)
                if path.parts:
                    tops.add((path.parts[0], member.isdir() or len(path.parts) > 1))
                    out.addfile(_plain(member, path, links), content)
                if member.issym():
                    links.add(path)
            if not tops:
                raise ValueError("it is empty")
    except (ValueError, *_DAMAGE) as error:
        raise ImageError(f"cannot unpack {name}: {error}") from None
    return int(len(tops) == 1 and tops.pop()[1])


def _inside(name: str, links: set[PurePosixPath]) -> PurePosixPath:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or not links.isdisjoint((path, *path.parents)):
        raise ValueError(f"{name[:200]!r} leads out of its folder")
    return path


def _plain(
    member: tarfile.TarInfo, path: PurePosixPath, links: set[PurePosixPath]
) -> tarfile.TarInfo:
    plain = tarfile.TarInfo(str(path))
    plain.mtime = member.mtime
    plain.mode = 0o755 if member.isdir() or member.mode & stat.S_IXUSR else 0o644
    if member.isfile():
        plain.size = member.size
    elif member.islnk():
        plain.type, plain.linkname = member.type, str(_inside(member.linkname, links))
    elif member.issym() or member.isdir():
        plain.type, plain.linkname = member.type, member.linkname
    else:
        raise ValueError(f"{member.name[:200]!r} is a device or a pipe")
    return plain


def _members(archive: Path) -> _Members:
    with archive.open("rb") as file:
        is_zip = file.read(2) == b"PK" and not tarfile.is_tarfile(archive)
    if is_zip:
        yield from _zip_members(archive)
    elif tarfile.is_tarfile(archive):
        with tarfile.open(archive) as tar:
            for member in tar:
                yield member, tar.extractfile(member) if member.isfile() else None
            # tarfile takes a damaged header for the end. The compression's own check comes after.
            tar.fileobj.read(_MAX_PADDING_BYTES)
    else:
        raise ValueError("it is neither a zip nor a tar archive (plain, gzip, bzip2 or xz)")


def _zip_members(archive: Path) -> _Members:
    with zipfile.ZipFile(archive) as zipped:
        for entry in zipped.infolist():
            member = tarfile.TarInfo(entry.filename)
            member.mode = entry.external_attr >> 16
            with zipped.open(entry) as content:
                if entry.is_dir():
                    member.type = tarfile.DIRTYPE
                elif stat.S_ISLNK(member.mode):
                    member.type = tarfile.SYMTYPE
                    member.linkname = content.read(_MAX_LINK_BYTES).decode()
                else:
                    member.size = entry.file_size
                yield member, content if member.isfile() else None
