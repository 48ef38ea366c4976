"""Our end of the process in which `class_host` runs a lab's class."""

import json
import os
import signal
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Event, Thread
from typing import Any
from uuid import uuid4

from deskcraft.serving.class_log import ClassLog
from deskcraft.serving.hidden_keys import HiddenKeys
from deskcraft.serving.session import FieldNeededError
from evaluations.agents.base import CutShortError

HOST = Path(__file__).with_name("class_host") / "start.py"
MARK = b"\x1e"
POLL_SECONDS = 0.05
GRACE_SECONDS = 2
SPELLING_SECONDS = 30


class ClassError(Exception):
    """The class failed. The message names the cause, and holds no key."""


class ProcessEndedError(ClassError):
    pass


class ClassProcess:
    def __init__(self, python: str, log: Path, options: Mapping[str, Any]) -> None:
        # Ours include the tasks' secrets and the pool's token, which no agent may see.
        environment = {k: v for k, v in os.environ.items() if not k.startswith("DESKCRAFT_")}
        self.keys = HiddenKeys(os.environ, options)
        self.traits: dict[str, Any] = {}
        """What the host found out about the class."""
        self.is_busy = False
        self._limit, self._seconds, self._deadline = "", 0.0, 0.0
        self._needed = ""
        self._stack: list[str] = []
        self._requests: SimpleQueue[dict[str, Any] | None] = SimpleQueue()
        self._replies: SimpleQueue[dict[str, Any] | None] = SimpleQueue()
        self._spellings: dict[str, SimpleQueue[dict[str, Any]]] = {}
        self._process = subprocess.Popen(
            [python, "-u", HOST],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=environment,
            start_new_session=True,
        )
        assert self._process.stderr
        self._log = ClassLog(log, self._process.stderr, self.keys)
        # Threads, because a process that hangs neither reads nor writes.
        Thread(target=self._write, daemon=True).start()
        self._reader = Thread(target=self._read, daemon=True)
        self._reader.start()

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def ask(self, method: str, seconds: float, variable: str, /, **arguments: Any) -> None:
        """Start a call of the host's. `variable` is the setting behind its limit, `seconds`."""
        self.is_busy, self._needed = True, ""
        self._limit = f"{seconds:g} seconds, the limit in {variable}"
        self._seconds, self._deadline = seconds, time.monotonic() + seconds
        self._requests.put({"do": method, **arguments})

    def answer(self, cancel: Event | None = None, readings: Mapping[str, Any] = {}) -> Any:
        """The call's value. After `CutShortError` or `FieldNeededError` it can be awaited again."""
        while True:
            if self._needed:
                if self._needed not in readings:
                    raise FieldNeededError(self._needed)
                self._requests.put({"do": "give", "value": readings[self._needed]})
                # It has been waiting for us, perhaps through a long pause.
                self._needed, self._deadline = "", time.monotonic() + self._seconds
            reply = self._next_reply(cancel)
            self._needed = reply.get("needs", "")
            if not self._needed:
                break
        self.is_busy = False
        self.keys.learn(reply["environment"])
        if "error" in reply:
            raise ClassError(self.keys.hide(reply["error"]))
        return reply["value"]

    def spell(self, actions: list[dict[str, Any]], screen: tuple[int, int]) -> dict[str, Any]:
        """It has a thread of its own in the host, so a call that is under way does not delay it."""
        ticket = uuid4().hex
        self._spellings[ticket] = SimpleQueue()
        self._requests.put({"do": "spell", "ticket": ticket, "actions": actions, "screen": screen})
        try:
            return self._spellings[ticket].get(timeout=SPELLING_SECONDS)
        except Empty:
            return {"fault": f"spell_actions gave no answer in {SPELLING_SECONDS} seconds."}
        finally:
            del self._spellings[ticket]

    def withdraw(self, cancel: Event) -> None:
        """Cut the call short, and wait until it has ended."""
        if self.is_busy:
            self._requests.put({"do": "withdraw"})
            self.answer(cancel, dict.fromkeys(("accessibility_tree", "terminal")))

    def end(self) -> None:
        """End it with all that it started. An idle one may first run its exit handlers."""
        self._requests.put(None)
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(0 if self.is_busy else GRACE_SECONDS)
        self._signal(signal.SIGKILL)
        self._process.wait()
        self._log.wait(GRACE_SECONDS)

    def _next_reply(self, cancel: Event | None) -> dict[str, Any]:
        while True:
            was_alive = self.is_alive
            with suppress(Empty):
                if reply := self._replies.get(timeout=POLL_SECONDS):
                    return reply
            if not was_alive:
                raise self._ended()
            if time.monotonic() > self._deadline:
                raise self._hung()
            if cancel and cancel.is_set():
                raise CutShortError

    def _hung(self) -> ClassError:
        self._signal(signal.SIGUSR2)
        self._reader.join(GRACE_SECONDS)
        self.end()
        return ClassError(self._with_stack(f"It hung: no answer came in {self._limit}."))

    def _ended(self) -> ProcessEndedError:
        self.end()
        self._reader.join(GRACE_SECONDS)
        code = self._process.returncode
        how = f"signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"status {code}"
        cause = self._with_stack(f"Its process ended with {how}.")
        if tail := self._log.tail.strip():
            cause += f"\nThe end of {self._log.path}:\n{tail}"
        return ProcessEndedError(cause)

    def _with_stack(self, cause: str) -> str:
        frames = [line for line in self._stack if line.startswith("  File ")]
        theirs = [line for line in frames if str(HOST) not in line and '"<frozen' not in line]
        where = ["It was here (most recent call last):", *reversed(theirs)] if theirs else []
        return self.keys.hide("\n".join([cause, *where]))

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, number)

    def _write(self) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError), self._process.stdin as requests:
            for request in iter(self._requests.get, None):
                requests.write(json.dumps(request).encode() + b"\n")
                requests.flush()

    def _read(self) -> None:
        assert self._process.stdout
        with self._process.stdout as replies:
            for line in replies:
                if line.startswith(MARK) and line.endswith(b"\n"):
                    reply = json.loads(line[1:])
                    if "ticket" not in reply:
                        self._replies.put(reply)
                    elif waiting := self._spellings.get(reply["ticket"]):
                        waiting.put(reply)
                elif line.strip():
                    self._stack.append(line.decode(errors="replace").rstrip())
