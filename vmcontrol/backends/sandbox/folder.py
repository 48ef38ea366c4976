"""The host's record of one desktop: a private folder with two sockets and its process ids.

The desktop gets the sockets as open descriptors. It never sees the folder, so it cannot swap them.
"""

import json
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import BinaryIO

from vmcontrol.files import opened, try_lock, write_whole
from vmcontrol.processes import Process

_CONNECT_SECONDS = 30


class DesktopFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._record = path / "processes.json"
        self.status = path / "status.json"
        """bubblewrap's own account, which ends with the exit status of process 1."""
        self._cgroup = path / "cgroup"
        self._facts = path / "facts.json"
        self._verdict = path / "verdict"

    def listen(self, name: str) -> socket.socket:
        with self._socket(name) as (listener, address):
            listener.bind(address)
            listener.listen(64)
            return listener

    def connect(self, name: str) -> socket.socket:
        with self._socket(name) as (channel, address):
            channel.settimeout(_CONNECT_SECONDS)
            channel.connect(address)
            return channel

    def record(self, processes: list[Process]) -> None:
        write_whole(self._record, json.dumps([asdict(process) for process in processes]))

    def processes(self) -> list[Process]:
        try:
            return [Process(**fields) for fields in json.loads(self._record.read_text())]
        except (FileNotFoundError, json.JSONDecodeError):  # A power cut can leave it empty.
            return []

    def record_facts(self, facts: dict[str, str]) -> None:
        write_whole(self._facts, json.dumps(facts))

    def facts(self) -> dict[str, str]:
        try:
            return dict(json.loads(self._facts.read_text()))
        except (FileNotFoundError, json.JSONDecodeError):
            return {}

    def record_cgroup(self, group: Path) -> None:
        write_whole(self._cgroup, str(group))

    def cgroup(self) -> Path | None:
        with suppress(FileNotFoundError):
            return Path(recorded) if (recorded := self._cgroup.read_text()) else None
        return None

    @contextmanager
    def new_watch(self) -> Iterator[BinaryIO | None]:
        """The file for a watcher's verdict, locked for as long as it lives. None if one does."""
        with self._verdict.open("ab") as verdict:
            yield verdict if try_lock(verdict.fileno()) else None

    def has_ended(self) -> bool:
        """Its watcher too, which may yet have a verdict."""
        if any(process.is_running() for process in self.processes()):
            return False
        with suppress(FileNotFoundError), self._verdict.open("rb") as verdict:
            return try_lock(verdict.fileno())
        return True

    def passed_cap(self) -> str:
        """Which one, in words. Empty if none."""
        with suppress(FileNotFoundError):
            return self._verdict.read_text().strip()
        return ""

    def ended_by_itself(self) -> bool:
        """Only the host can kill process 1. If bubblewrap was killed too, there is no status."""
        try:
            status = json.loads(self.status.read_text().splitlines()[-1])["exit-code"]
        except (OSError, LookupError, json.JSONDecodeError):
            return False
        return bool(status != 128 + signal.SIGKILL)

    @contextmanager
    def _socket(self, name: str) -> Iterator[tuple[socket.socket, str]]:
        with opened(self.path) as descriptor:
            channel = socket.socket(socket.AF_UNIX)
            try:
                # A socket's path may have 107 bytes. This one is short wherever the folder is.
                yield channel, f"/proc/self/fd/{descriptor}/{name}"
            except BaseException:
                channel.close()
                raise
