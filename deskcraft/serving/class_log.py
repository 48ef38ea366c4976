"""What a lab's class prints, on its way to a log that holds no keys and has a limit."""

import io
import json
from contextlib import suppress
from pathlib import Path
from threading import Lock, Thread
from typing import IO

from deskcraft.serving.hidden_keys import HiddenKeys

_VARIABLE_MARK = "\x1evariable "
"""Begins a line with which `class_host` tells of a variable that the class sets."""
_MOST_BYTES = 10 * 2**20
_LONGEST_LINE = 2**16
_LONGEST_KEY = 4096
_TAIL_CHARACTERS = 600

_writing = Lock()


class ClassLog:
    """For one process. Those of one class share the file, and its older half, `NAME.log.1`."""

    def __init__(self, path: Path, output: IO[bytes], keys: HiddenKeys) -> None:
        self.path = path
        self.tail = ""
        self._keys = keys
        self._reader = Thread(target=self._read, args=[output], daemon=True)
        self._reader.start()

    def wait(self, seconds: float) -> None:
        """Until all is written, once the process has ended."""
        self._reader.join(seconds)

    def _read(self, output: IO[bytes]) -> None:
        with io.TextIOWrapper(output, "utf-8", errors="replace") as lines:
            while line := lines.readline(_LONGEST_LINE):
                if line.startswith(_VARIABLE_MARK):
                    with suppress(ValueError):
                        self._keys.learn(json.loads(line.removeprefix(_VARIABLE_MARK)))
                elif len(line) == _LONGEST_LINE:
                    # The cut may have gone through a key, whose half would not be recognised.
                    self._write(f"{self._keys.hide(line)[:-_LONGEST_KEY]} …")
                elif line.strip():
                    self._write(self._keys.hide(line).rstrip("\n"))
                while line and not line.endswith("\n"):
                    line = lines.readline(_LONGEST_LINE)

    def _write(self, line: str) -> None:
        self.tail = f"{self.tail}\n{line}"[-_TAIL_CHARACTERS:]
        # A full disk must not stop the reading, or the class would hang at its next print.
        with _writing, suppress(OSError):
            if self.path.exists() and self.path.stat().st_size > _MOST_BYTES:
                self.path.replace(f"{self.path}.1")
            with self.path.open("ab") as file:
                file.write(f"{line}\n".encode())
