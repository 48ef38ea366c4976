"""Files on the host that several processes share."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from vmcontrol.errors import DesktopError

_SPARE_BYTES = 256 * 2**20


@contextmanager
def opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def locked(folder: Path, *, shared: bool = False, wait: bool = True) -> Iterator[None]:
    """The kernel frees it however the holder ends. Without `wait`, may raise `BlockingIOError`."""
    with opened(folder) as descriptor:
        mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        fcntl.flock(descriptor, mode if wait else mode | fcntl.LOCK_NB)
        yield


def try_lock(descriptor: int, mode: int = fcntl.LOCK_EX) -> bool:
    """Whether the lock was free, and is now ours."""
    with suppress(BlockingIOError):
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
        return True
    return False


def write_whole(path: Path, text: str) -> None:
    """Readers see the old text or the new. Only the owner may read it."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".")
    try:
        with os.fdopen(descriptor, "w") as file:
            file.write(text)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


@contextmanager
def draft_folder(parent: Path) -> Iterator[Path]:
    """A hidden folder to fill and then rename. Those that a crash left behind are removed."""
    parent.mkdir(parents=True, exist_ok=True)
    remove_stale_drafts(parent)
    with ExitStack() as stack:
        with locked(parent):
            folder = Path(tempfile.mkdtemp(dir=parent, prefix=".draft-"))
            stack.enter_context(locked(folder))
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        folder.chmod(0o755)
        yield folder


def remove_stale_drafts(parent: Path) -> None:
    with suppress(FileNotFoundError), locked(parent):
        for folder in parent.glob(".draft-*"):
            with suppress(BlockingIOError, FileNotFoundError), locked(folder, wait=False):
                shutil.rmtree(folder, ignore_errors=True)


def require_space(folder: Path, needed: int, purpose: str) -> None:
    free = shutil.disk_usage(folder).free
    if free < needed + _SPARE_BYTES:
        raise DesktopError(
            f"the disk is full: {purpose} needs {(needed + _SPARE_BYTES) >> 20:,} MiB "
            f"in {folder}, and {free >> 20:,} MiB are free"
        )
