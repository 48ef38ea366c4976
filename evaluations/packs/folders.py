"""Listing a pack that lies on disk as a folder, or as one task file."""

import stat
from collections.abc import Iterable
from pathlib import Path

from evaluations.packs import checkers
from evaluations.packs.files import Member, PackFiles
from evaluations.packs.paths import is_ignored
from evaluations.packs.settings import SETTINGS_FILE
from evaluations.text import storable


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
