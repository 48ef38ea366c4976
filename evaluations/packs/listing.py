"""Listing a pack's files: those of a folder, of one task file, or of a zip or a commit."""

import stat
import zipfile
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import IO

from evaluations.packs import checkers, limits
from evaluations.packs.errors import PackError
from evaluations.packs.files import Member, PackFiles
from evaluations.packs.git import Repository
from evaluations.packs.paths import is_ignored
from evaluations.packs.settings import SETTINGS_FILE
from evaluations.text import megabytes, storable

_ENCRYPTED = 0x1
_UTF8_NAME = 0x800
# Python unpacks the other methods with no bound on memory.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


def list_folder(root: Path, label: str) -> PackFiles:
    files = PackFiles(label, storable(root.resolve().name))
    pending = [root]
    while pending:
        for path in pending.pop().iterdir():
            if is_ignored(path.name):
                continue
            if path.is_dir() and not path.is_symlink():
                pending.append(path)
            else:
                _add(files, path.relative_to(root).as_posix(), path)
    return files


def list_commit(repository: Repository, label: str, name: str) -> PackFiles:
    """Less the files whose content this copy of the repository lacks."""
    files = PackFiles(label, name)
    sizes = repository.sizes(repository.tree.values())
    for path, blob in repository.tree.items():
        if blob in sizes:
            files.add(path, Member(sizes[blob], partial(repository.open, blob)))
    return files


def list_task_file(task: Path, assets: Iterable[str], label: str) -> PackFiles:
    """The task, and those of its assets, settings and checkers that lie beneath its folder."""
    root = task.parent.resolve()
    files = PackFiles(label, storable(root.name))
    _add(files, task.name, task.resolve())
    package = (path.relative_to(root).as_posix() for path in (root / checkers.PACKAGE).rglob("*"))
    for name in (*assets, SETTINGS_FILE, checkers.SCRIPT, checkers.REQUIREMENTS, *package):
        path = root / name
        # A downloaded task lies among the owner's own files: keep it from their hidden ones.
        if not name.startswith(".") and name not in files and path.is_file():
            if path.resolve() != path:
                raise files.refusal(name, "a pack may not hold a symbolic link")
            _add(files, name, path)
    return files


def _add(files: PackFiles, name: str, path: Path) -> None:
    status = path.lstat()
    if stat.S_ISLNK(status.st_mode):
        raise files.refusal(name, "a pack may not hold a symbolic link")
    if not stat.S_ISREG(status.st_mode):
        raise files.refusal(name, "not a regular file")
    files.add(name, Member(status.st_size, lambda: path.open("rb")))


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
