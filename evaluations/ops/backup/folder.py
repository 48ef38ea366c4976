"""A backup's folder. Its list of checksums is replaced last, and says what the backup is."""

import hashlib
import os
import re
import secrets
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from evaluations.packs.files import Progress
from evaluations.store.storage import whole_file

CHECKSUMS = "SHA256SUMS"
MARKER = "deskcraft-backup-1"
"""An empty file, whose name holds the layout's version."""
DATABASES, FILES, HOME = "database", "files", "home"
EARLIER = "earlier"
"""Holds a list of checksums for each earlier state. All states share the files."""
_LINE = re.compile(rf"([0-9a-f]{{64}})  ((?:{DATABASES}|{FILES}|{HOME})/[^\0]+)")

Sums = dict[str, str]


class BackupRefusedError(Exception):
    """The message names the cause."""


def earlier_states(folder: Path) -> list[str]:
    """Their names, the latest first."""
    lists = (folder / EARLIER).glob(f"*.{CHECKSUMS}")
    return sorted((path.stem for path in lists), reverse=True)


def list_of(folder: Path, state: str = "") -> Path:
    return folder / EARLIER / f"{state}.{CHECKSUMS}" if state else folder / CHECKSUMS


def database_in(sums: Sums) -> str:
    return next(name for name in sums if name.startswith(DATABASES))


def database_name(state: str) -> str:
    return f"{DATABASES}/{state}-{secrets.token_hex(2)}.sqlite3"


def state_of(sums: Sums) -> str:
    """When it was made, which is its name."""
    return PurePosixPath(database_in(sums)).stem.partition("-")[0]


def read_all_sums(folder: Path) -> Sums:
    """Of every state."""
    states = (*earlier_states(folder), "")
    return {name: sum_ for state in states for name, sum_ in read_sums(folder, state).items()}


def read_sums(folder: Path, state: str = "") -> Sums:
    """By path. Of the latest state, unless an earlier one is named."""
    if not (folder / MARKER).exists():
        later = any(folder.glob("deskcraft-backup-*"))
        why = "is from a later release. Upgrade first" if later else "is not a backup's folder"
        raise BackupRefusedError(f"{folder} {why}.")
    if state and state not in (kept := earlier_states(folder)):
        names = ", ".join(kept) or "none"
        raise BackupRefusedError(f"{folder} has no earlier state {state}. It has {names}.")
    listed = list_of(folder, state)
    try:
        lines = listed.read_text("utf-8-sig", "replace").splitlines()
    except FileNotFoundError:
        raise BackupRefusedError(f"The backup in {folder} was never finished.") from None
    sums = {}
    for number, line in enumerate(lines, 1):
        if not (found := _LINE.fullmatch(line)) or ".." in PurePosixPath(found[2]).parts:
            raise BackupRefusedError(f"Line {number} of {listed} is damaged.")
        sums[found[2]] = found[1]
    if sum(path.startswith(DATABASES) for path in sums) != 1:
        raise BackupRefusedError(f"{listed} is damaged: it must name one database.")
    return sums


def write_sums(folder: Path, sums: Sums, state: str = "") -> None:
    # One flush for every file, before the list that vouches for them.
    os.sync()
    write(list_of(folder, state), (f"{sums[path]}  {path}\n".encode() for path in sorted(sums)))
    os.sync()


def write(path: Path, chunks: Iterable[bytes]) -> str:
    """Whole or not at all. Gives its SHA-256."""
    digest = hashlib.sha256()
    with whole_file(path) as file:
        for chunk in chunks:
            digest.update(chunk)
            file.write(chunk)
    return digest.hexdigest()


def digest_of(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except FileNotFoundError:
        return None


def faults(folder: Path, sums: Sums, progress: Progress) -> dict[str, str]:
    found = {}
    for done, (path, expected) in enumerate(sums.items()):
        progress("Checking the backup's files", done, len(sums))
        if (digest := digest_of(folder / path)) != expected:
            found[path] = "does not match its hash" if digest else "is missing"
    return found
