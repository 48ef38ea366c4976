"""Saved machines, memory and disk: an image's warm state, and a desktop's checkpoints.

A saved machine has a copy of the overlay, so it depends on nothing but the image.
"""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from vmcontrol.backends.libvirt.machine import MachineFolder
from vmcontrol.errors import DesktopError
from vmcontrol.files import locked, remove_stale_drafts
from vmcontrol.naming import check_name, named_folders


@dataclass(frozen=True)
class SavedState:
    name: str
    size_bytes: int
    used_at: float


class StateCache:
    """Keeps those used last, within a budget."""

    def __init__(self, root: Path, budget_bytes: int) -> None:
        self.root = root
        self._budget_bytes = budget_bytes

    def has(self, name: str) -> bool:
        return self._path(name).is_dir()

    def states(self) -> list[SavedState]:
        """The one used longest ago comes first."""
        found = []
        for name in named_folders(self.root):
            with suppress(FileNotFoundError):
                path = self._path(name)
                found.append(
                    SavedState(name, MachineFolder(path).own_bytes(), path.stat().st_mtime)
                )
        return sorted(found, key=lambda state: state.used_at)

    @contextmanager
    def using(self, name: str) -> Iterator[MachineFolder]:
        """It is not collected meanwhile. Raises `FileNotFoundError` if it is gone."""
        with locked(self._path(name), shared=True):
            os.utime(self._path(name))
            yield MachineFolder(self._path(name))

    def add(self, name: str, draft: Path) -> None:
        size = MachineFolder(draft).own_bytes()
        if size > self._budget_bytes:
            raise DesktopError(
                f"it takes {size >> 20:,} MiB, and the whole budget is {self._budget_bytes >> 20:,}"
            )
        with locked(self.root):
            self._collect(self._budget_bytes - size, unused_since=0)
            draft.rename(self._path(name))

    def remove(self, name: str, *, wait: bool = True) -> None:
        with suppress(FileNotFoundError), locked(self._path(name), wait=wait):
            shutil.rmtree(self._path(name))

    def collect(self, unused_seconds: float) -> None:
        remove_stale_drafts(self.root)
        with suppress(FileNotFoundError), locked(self.root):
            self._collect(self._budget_bytes, time.time() - unused_seconds)

    def _collect(self, budget_bytes: int, unused_since: float) -> None:
        states = self.states()
        total = sum(state.size_bytes for state in states)
        for state in states:
            if total > budget_bytes or state.used_at < unused_since:
                with suppress(BlockingIOError):
                    self.remove(state.name, wait=False)
                    total -= state.size_bytes

    def _path(self, name: str) -> Path:
        return self.root / check_name(name, "a checkpoint")
