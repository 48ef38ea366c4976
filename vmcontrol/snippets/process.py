"""The host's end of a running snippet. Our code travels with the call, so any backend can run it.

The snippet can forge whatever is sent from its end, so each message is bounded and validated.
"""

import contextlib
import select
import socket
import time
from pathlib import Path
from threading import Event
from typing import Annotated

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from vmcontrol.actions import Action, parse_action
from vmcontrol.errors import GuestCommandError, InvalidActionError
from vmcontrol.foreign.remote_call import SYSTEM_PYTHON, packed_command
from vmcontrol.interfaces import Guest
from vmcontrol.snippets.inside.supervisor import MAX_OUTPUT_CHARACTERS

_CODE = (
    *sorted(Path(__file__).with_name("inside").glob("[a-z]*.py")),
    *(Path(__file__).parents[1] / f"guest/server/{name}.py" for name in ("errors", "x11")),
)
_START_SECONDS = 60
_END_SECONDS = 10
_POLL_SECONDS = 0.02
_MAX_MESSAGE_BYTES = 2**18


class Exit(BaseModel):
    status: int = Field(ge=-255, le=255)
    """Negative for a signal."""
    output: str = Field(max_length=MAX_OUTPUT_CHARACTERS)


class _Request(BaseModel):
    request: dict[str, object]


class _Started(BaseModel):
    result: Annotated[int, Field(gt=0, lt=2**16)]


_MESSAGE: TypeAdapter[_Request | Exit] = TypeAdapter(_Request | Exit)


class SnippetProcess:
    """Raises `GuestCommandError` when the snippet cannot start or go on."""

    def __init__(self, guest: Guest, source: str, *, isolated: bool) -> None:
        """An `isolated` one imports only the standard library, and nothing from the home."""
        python = SYSTEM_PYTHON if isolated else ("python3",)
        done = guest.run(_command(python, "start", source), timeout=_START_SECONDS)
        try:
            port = _Started.model_validate_json(done.stdout.strip().rpartition("\n")[2]).result
        except ValidationError:
            cause = (done.stderr or done.stdout).strip()[-300:] or "it gave no reason"
            raise GuestCommandError(f"Python did not start: {cause}") from None
        self._link = guest.connect(port)
        self._link.settimeout(_END_SECONDS)
        self._unread = b""
        self._is_blocked = True

    def advance(self, cancel: Event) -> Action | Exit | None:
        """Let it run until it needs an action, or ends. None if `cancel` is set: it runs on."""
        try:
            if self._is_blocked and not cancel.is_set():
                self._link.sendall(b"\n")
                self._is_blocked = False
            if (line := self._read_line(cancel)) is None:
                return None
            message = _MESSAGE.validate_json(line)
            self._is_blocked = True
            return message if isinstance(message, Exit) else parse_action(message.request)
        except InvalidActionError as error:
            raise GuestCommandError(f"It asked for no valid action: {str(error)[:300]}") from None
        except ValidationError:
            raise GuestCommandError(
                f"It sent a malformed message: {(line or b'')[:80]!r}"
            ) from None
        except OSError as error:
            raise GuestCommandError(f"The connection to it was lost: {error}") from None

    def close(self) -> None:
        """Kills it if it still runs. The other end hangs up once it has."""
        deadline = time.monotonic() + _END_SECONDS
        with self._link, contextlib.suppress(OSError):
            self._link.shutdown(socket.SHUT_WR)
            while self._link.recv(_MAX_MESSAGE_BYTES) and time.monotonic() < deadline:
                pass

    def _read_line(self, cancel: Event) -> bytes | None:
        watch = select.poll()
        watch.register(self._link, select.POLLIN)
        while b"\n" not in self._unread:
            if len(self._unread) > _MAX_MESSAGE_BYTES:
                raise GuestCommandError(f"It sent a message of over {_MAX_MESSAGE_BYTES:,} bytes.")
            if cancel.is_set():
                return None
            if watch.poll(_POLL_SECONDS * 1000):
                if not (data := self._link.recv(2**16)):
                    raise GuestCommandError("It was killed.")
                self._unread += data
        line, _, self._unread = self._unread.partition(b"\n")
        return line


def kill_any(guest: Guest) -> None:
    """End a snippet that an earlier connection has left running."""
    with contextlib.suppress(GuestCommandError):
        guest.run(_command(SYSTEM_PYTHON, "stop"), timeout=_START_SECONDS)


def _command(python: tuple[str, ...], function: str, *arguments: object) -> list[str]:
    return packed_command(python, _CODE, f"{__package__}.inside.supervisor.{function}", arguments)
