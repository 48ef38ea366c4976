"""The requests and replies that pass between Deskcraft and this process."""

from __future__ import annotations

import faulthandler
import json
import os
import queue
import signal
import threading
from contextlib import contextmanager
from typing import Any, Callable, Iterator

MARK = "\x1e"
"""Begins a reply. An interpreter's start-up may print other lines."""


class Withdrawn(BaseException):
    """Raised inside `predict`, as Ctrl-C would be, when its step is no longer wanted."""


class Channel:
    """Takes standard input and output for itself, so that the lab's prints go to the log."""

    def __init__(self) -> None:
        self._input = os.fdopen(os.dup(0), "rb")
        self._output = os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self.requests: queue.Queue[dict[str, Any] | None] = queue.Queue()
        self._readings: queue.Queue[Any] = queue.Queue()
        self._fetching = threading.Lock()
        self.spell: Callable[..., None] | None = None
        self._is_withdrawn = self._is_predicting = False
        faulthandler.enable(self._output, all_threads=False)
        # It shows where a hang is, even in native code, and then ends the process.
        faulthandler.register(signal.SIGUSR2, self._output, all_threads=False, chain=True)
        signal.signal(signal.SIGUSR1, self._withdraw)
        threading.Thread(target=self._read, daemon=True).start()

    def send(self, **reply: Any) -> None:
        self._output.write(f"\n{MARK}{json.dumps(reply)}\n".encode())
        self._output.flush()

    def fetch(self, name: str) -> Any:
        with self._fetching:
            self.send(needs=name)
            return self._readings.get()

    @contextmanager
    def withdrawable(self) -> Iterator[None]:
        self._is_predicting = True
        try:
            self._withdraw()
            yield
        finally:
            self._is_predicting = False

    def _withdraw(self, *_: object) -> None:
        if self._is_predicting and self._is_withdrawn:
            self._is_predicting = False
            raise Withdrawn

    def _read(self) -> None:
        for line in self._input:
            request = json.loads(line)
            if request["do"] == "give":
                self._readings.put(request["value"])
            elif request["do"] == "spell":
                # At once, since the session may be about to end while `predict` is still running.
                del request["do"]
                threading.Thread(target=self.spell, kwargs=request, daemon=True).start()
            elif request["do"] == "withdraw":
                self._is_withdrawn = True
                signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGUSR1)
            else:
                self._is_withdrawn, self._readings = False, queue.Queue()
                self.requests.put(request)
        self.requests.put(None)
