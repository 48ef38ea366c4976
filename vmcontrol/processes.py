"""Naming a process so that a later one with the same id is not mistaken for it."""

import contextlib
import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path

from vmcontrol.errors import DesktopError

_END_SECONDS = 30
# Positions in /proc/PID/stat, counted from the field after the program's name.
_STATE, _PARENT, _THREADS, _STARTED = 0, 1, 17, 19


@dataclass(frozen=True)
class Process:
    pid: int
    birth: str

    @classmethod
    def find(cls, pid: int) -> "Process":
        return cls(pid, _birth(_stat(pid)))

    def parent(self) -> "Process":
        return self.find(int(_stat(self.pid)[_PARENT]))

    def is_running(self) -> bool:
        try:
            fields = _stat(self.pid)
        except (FileNotFoundError, ProcessLookupError):
            return False
        ended = fields[_STATE] in "ZX" and int(fields[_THREADS]) <= 1
        return _birth(fields) == self.birth and not ended

    def kill(self) -> None:
        if self.is_running():
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)

    def wait(self) -> None:
        deadline = time.monotonic() + _END_SECONDS
        while self.is_running():
            if time.monotonic() > deadline:
                raise DesktopError(f"process {self.pid} did not end in {_END_SECONDS} s")
            time.sleep(0.005)


def _stat(pid: int) -> list[str]:
    return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].decode().split()


def _birth(fields: list[str]) -> str:
    """The boot, and the tick within it. Unlike a time of day, this survives setting the clock."""
    return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()}/{fields[_STARTED]}"
