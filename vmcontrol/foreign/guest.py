"""The host's side of OSWorld's guest server."""

import socket
from collections.abc import Sequence
from typing import Annotated, TypeVar

from pydantic import Field, TypeAdapter

from vmcontrol.errors import DesktopError, GuestCommandError
from vmcontrol.foreign.remote_call import UnfitMachineError, remote_call
from vmcontrol.foreign.tunnel import open_tunnel
from vmcontrol.guest.client import GuestClient, check_port, plain_command
from vmcontrol.guest.server.limits import (
    COMMAND_SECONDS,
    MAX_FILE_BYTES,
    MAX_OUTPUT_BYTES,
    OPEN_SECONDS,
)
from vmcontrol.guest.transport import exchange
from vmcontrol.interfaces import CommandResult, Tampering
from vmcontrol.keyboard import Stroke
from vmcontrol.pointer import Point, PointerState

LONGEST_COMMAND_SECONDS = 115
"""The server gives up on a remote call after 120 s."""

_JSON_BYTES_PER_BYTE = 7  # A control character becomes \\u0001.
_TYPED_AT_ONCE = 2000

_NOTHING = TypeAdapter[None](None)
_FLAG = TypeAdapter(bool)
_COUNT = TypeAdapter[int](Annotated[int, Field(ge=0)])
_PAIR = TypeAdapter(tuple[int, int])
_NAMES = TypeAdapter(list[str])
_PATH = TypeAdapter(str)
_PATH_IF_ANY = TypeAdapter[str | None](str | None)
_COMMAND_RESULT = TypeAdapter(tuple[str, str, int])
_TAMPERING = TypeAdapter(tuple[list[str], bool])

_Result = TypeVar("_Result")


class ForeignGuest(GuestClient):
    """Implements `Guest` with four routes: /platform, /execute, /file and /setup/upload."""

    def check_ready(self, seconds: float) -> None:
        """Raise `DesktopError`, saying what is not up yet. The server has `seconds` to answer."""
        status, _ = exchange(self._connect, "/platform", None, seconds=seconds, max_bytes=2**20)
        if status != 200:
            raise DesktopError(f"the guest server answered /platform with status {status}")
        if missing := self._use(_NAMES, "devices.missing_libraries"):
            raise UnfitMachineError(f"the machine lacks {' and '.join(missing)[:100]}")
        if not self._use(_FLAG, "devices.has_window_manager"):
            raise DesktopError("the machine's display has no window manager")

    def run(
        self, command: str | Sequence[str], *, shell: bool = False, timeout: float = COMMAND_SECONDS
    ) -> CommandResult:
        timeout = min(timeout, LONGEST_COMMAND_SECONDS)
        result = remote_call(
            self._connect,
            _COMMAND_RESULT,
            "programs.run",
            *(plain_command(command), shell, timeout, self._seal),
            work_seconds=timeout,
            max_bytes=(MAX_OUTPUT_BYTES + 2**20) * _JSON_BYTES_PER_BYTE,
        )
        return CommandResult(*result)

    def launch(self, command: str | Sequence[str], *, shell: bool = False) -> None:
        arguments = plain_command(command), shell, self._seal
        remote_call(self._connect, _NOTHING, "programs.launch", *arguments)

    def tampering(
        self, programs: Sequence[str], modules: Sequence[str], seconds: float
    ) -> Tampering:
        found = remote_call(
            self._connect, _TAMPERING, "programs.find_tampering", programs, modules, seconds
        )
        return Tampering(*found)

    def put_file(self, path: str, content: bytes) -> None:
        if len(content) <= MAX_FILE_BYTES:
            path = remote_call(self._connect, _PATH, "programs.clear_file", path)
        super().put_file(path, content)

    def get_file(self, path: str) -> bytes | None:
        found = remote_call(self._connect, _PATH_IF_ANY, "programs.find_file", path)
        return None if found is None else super().get_file(found)

    def open_file(self, path: str) -> None:
        remote_call(
            self._connect,
            _NOTHING,
            "programs.open_file",
            path,
            self._seal,
            work_seconds=OPEN_SECONDS,
        )

    def activate_window(self, name: str, *, strict: bool = False, by_class: bool = False) -> bool:
        return remote_call(self._connect, _FLAG, "programs.activate_window", name, strict, by_class)

    def close_window(self, name: str, *, strict: bool = False, by_class: bool = False) -> bool:
        return remote_call(self._connect, _FLAG, "programs.close_window", name, strict, by_class)

    def connect(self, port: int) -> socket.socket:
        check_port(port)
        return open_tunnel(self._connect, port)

    def take_over(self) -> tuple[int, int]:
        """Release held keys and buttons, and give the display's size."""
        return self._use(_PAIR, "devices.take_over")

    def pointer(self) -> Point:
        return self._use(_PAIR, "devices.pointer")

    def use_pointer(self, held: int, states: Sequence[PointerState]) -> None:
        self._use(_NOTHING, "devices.use_pointer", held, states)

    def use_keys(self, strokes: Sequence[Stroke]) -> None:
        keys = [(key.keysym, bool(key.scan_code), down) for key, down in strokes]
        self._use(_NOTHING, "devices.use_keys", keys)

    def set_num_lock(self, on: bool) -> None:
        self._use(_NOTHING, "devices.set_num_lock", on)

    def type_some(self, text: str) -> int:
        text = text[:_TYPED_AT_ONCE]
        return min(self._use(_COUNT, "text.type_some", text), len(text))

    def stays_idle(self, seconds: float, idle_share: float) -> bool:
        return self._use(_FLAG, "idle.stays_idle", seconds, idle_share)

    def follow(self, seconds: float) -> None:
        self._use(_NOTHING, "idle.follow", seconds)

    def _use(self, shape: TypeAdapter[_Result], function: str, *arguments: object) -> _Result:
        """A remote call that a working desktop never refuses."""
        try:
            return remote_call(self._connect, shape, function, *arguments)
        except GuestCommandError as error:
            raise DesktopError(f"the machine's display cannot be used: {error}") from error
