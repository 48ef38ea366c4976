"""The host's side of the guest server, over any kind of socket."""

import copy
import json
import secrets
import socket
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Self, TypeVar
from urllib.parse import urlencode

from pydantic import AliasChoices, BaseModel, Field, RootModel, ValidationError

from vmcontrol.actions import Point
from vmcontrol.errors import DesktopError, GuestCommandError
from vmcontrol.guest.server.limits import (
    COMMAND_SECONDS,
    MAX_FILE_BYTES,
    MAX_OUTPUT_BYTES,
    OPEN_SECONDS,
)
from vmcontrol.guest.transport import Connect, exchange, open_stream, send
from vmcontrol.interfaces import CommandResult, GuestReply, Seal, Tampering

_ANSWER_SECONDS = 30
_SMALL_REPLY_BYTES = 2**20
_JSON_BYTES_PER_BYTE = 6  # A control character becomes \u0001.
_TYPED_AT_ONCE = 64
_PUBLIC_ROUTES = frozenset((
    "/accessibility", "/cursor_position", "/desktop_path", "/execute", "/file", "/list_directory",
    "/platform", "/screen_size", "/screenshot", "/setup/activate_window", "/setup/close_window",
    "/setup/execute", "/setup/launch", "/setup/open_file", "/setup/upload", "/terminal",
    "/wallpaper", "/window_size",
))  # fmt: skip
_COMMAND_ROUTES = ("/execute", "/setup/execute", "/setup/launch")
_IMPORT_GUARD = Path(__file__).with_name("import_guard.py").read_text()

_Reply = TypeVar("_Reply", bound=BaseModel)
_Tampering = RootModel[tuple[list[str], bool]]


class Activity(BaseModel):
    cpu_seconds: Annotated[float, Field(allow_inf_nan=False)]
    working_threads: int
    timers: dict[str, float] | None = None
    """For each program that will soon wake, the most that it sleeps. None if we did not ask."""


class _Executed(BaseModel):
    output: str
    error: str
    returncode: int


class _Command(BaseModel):
    command: str | list[str]
    shell: bool = False


class _NumLock(BaseModel):
    on: bool


class _Typed(BaseModel):
    typed: Annotated[int, Field(ge=0)]


class _Failure(BaseModel):
    message: str = Field(validation_alias=AliasChoices("message", "error"))


class _NotFoundError(GuestCommandError):
    pass


class GuestClient:
    """Implements `Guest`, and adds what input and settling need."""

    def __init__(self, connect: Connect, token: str = "") -> None:
        self._connect = connect
        self._token = token
        self._seal: dict[str, object] | None = None

    def sealed(self, seal: Seal) -> Self:
        guest = copy.copy(self)
        call = f"install({seal.scripts!r}, {seal.modules!r}, {seal.libraries!r})"
        guest._seal = asdict(seal) | {"sitecustomize": f"{_IMPORT_GUARD}\n{call}\n"}
        return guest

    def tampering(
        self, programs: Sequence[str], modules: Sequence[str], seconds: float
    ) -> Tampering:
        asked = _json(programs=programs, modules=modules, seconds=seconds)
        return Tampering(*_parse(_Tampering, self._call("/tampering", asked)).root)

    def run(
        self, command: str | Sequence[str], *, shell: bool = False, timeout: float = COMMAND_SECONDS
    ) -> CommandResult:
        reply = self._call(
            "/execute",
            _json(command=plain_command(command), shell=shell, timeout=timeout, seal=self._seal),
            work_seconds=timeout,
            max_bytes=MAX_OUTPUT_BYTES * _JSON_BYTES_PER_BYTE + _SMALL_REPLY_BYTES,
        )
        result = _parse(_Executed, reply)
        return CommandResult(result.output, result.error, result.returncode)

    def launch(self, command: str | Sequence[str], *, shell: bool = False) -> None:
        asked = _json(command=plain_command(command), shell=shell, seal=self._seal)
        self._call("/setup/launch", asked)

    def put_file(self, path: str, content: bytes) -> None:
        if len(content) > MAX_FILE_BYTES:
            raise GuestCommandError(f"{path} is larger than {MAX_FILE_BYTES >> 20} MiB")
        self._call("/setup/upload", _upload_form(path, content), work_seconds=COMMAND_SECONDS)

    def get_file(self, path: str) -> bytes | None:
        form = urlencode({"file_path": path}, errors="replace").encode()
        try:
            return self._call(
                "/file",
                ("application/x-www-form-urlencoded", form),
                work_seconds=COMMAND_SECONDS,
                max_bytes=MAX_FILE_BYTES,
            )
        except _NotFoundError:
            return None

    def open_file(self, path: str) -> None:
        self._call("/setup/open_file", _json(path=path, seal=self._seal), work_seconds=OPEN_SECONDS)

    def activate_window(self, name: str, *, strict: bool = False, by_class: bool = False) -> bool:
        return self._tell_window("/setup/activate_window", name, strict, by_class)

    def close_window(self, name: str, *, strict: bool = False, by_class: bool = False) -> bool:
        return self._tell_window("/setup/close_window", name, strict, by_class)

    def request(
        self, method: str, path: str, body: bytes = b"", content_type: str = ""
    ) -> GuestReply:
        route = path.partition("?")[0]
        if method not in ("GET", "POST") or route not in _PUBLIC_ROUTES:
            return GuestReply(404, *_json(status="error", message=f"no such route: {route[:80]}"))
        if not (content_type.isascii() and content_type.isprintable()):
            return GuestReply(400, *_json(status="error", message="malformed content type"))
        if self._seal and method == "POST" and route in _COMMAND_ROUTES:
            return self._answer_sealed(route, body)
        return send(
            self._connect,
            method,
            route,
            (content_type, body) if method == "POST" else None,
            seconds=OPEN_SECONDS + _ANSWER_SECONDS,
            max_bytes=MAX_FILE_BYTES,
            token=self._token,
        )

    def connect(self, port: int) -> socket.socket:
        check_port(port)
        return open_stream(self._connect, port, seconds=_ANSWER_SECONDS, token=self._token)

    def activity(self, *, with_timers: bool = False) -> Activity:
        return self._ask(Activity, "/timers" if with_timers else "/activity")

    def pointer(self) -> tuple[int, int]:
        return self._ask(RootModel[Point], "/cursor_position").root

    def type_some(self, text: str) -> int:
        """Type as much of the start of `text` as the program can take now, and say how much."""
        text = text[:_TYPED_AT_ONCE]
        return min(self._ask(_Typed, "/type", _json(text=text)).typed, len(text))

    def set_num_lock(self, on: bool) -> None:
        """Without a key press, which the program would see."""
        self._ask(_NumLock, "/num_lock", _json(on=on))

    def _answer_sealed(self, route: str, body: bytes) -> GuestReply:
        """OSWorld's server would ignore the seal."""
        try:
            asked = _Command.model_validate_json(body)
            if route == "/setup/launch":
                self.launch(asked.command, shell=asked.shell)
                return GuestReply(200, *_json(status="success"))
            done = self.run(asked.command, shell=asked.shell)
        except ValidationError:
            return GuestReply(400, *_json(status="error", message="a command is needed"))
        except GuestCommandError as error:
            return GuestReply(500, *_json(status="error", message=str(error)))
        streams = {"output": done.stdout, "error": done.stderr}
        return GuestReply(200, *_json(status="success", returncode=done.returncode, **streams))

    def _tell_window(self, path: str, name: str, strict: bool, by_class: bool) -> bool:
        try:
            self._call(path, _json(window_name=name, strict=strict, by_class=by_class))
        except _NotFoundError:
            return False
        return True

    def _ask(
        self, shape: type[_Reply], path: str, content: tuple[str, bytes] | None = None
    ) -> _Reply:
        """Call a route that a working desktop never refuses."""
        try:
            return _parse(shape, self._call(path, content))
        except GuestCommandError as error:
            raise DesktopError(f"the desktop refused {path}: {error}") from error

    def _call(
        self,
        path: str,
        content: tuple[str, bytes] | None,
        *,
        work_seconds: float = 0,
        max_bytes: int = _SMALL_REPLY_BYTES,
    ) -> bytes:
        status, reply = exchange(
            self._connect,
            path,
            content,
            seconds=work_seconds + _ANSWER_SECONDS,
            max_bytes=max_bytes,
            token=self._token,
        )
        if status == 200:
            return reply
        if status == 401:
            raise DesktopError("the desktop's server refused our token")
        try:
            message = _Failure.model_validate_json(reply).message
        except ValidationError:
            message = reply[:1000].decode(errors="replace")
        raise (_NotFoundError if status == 404 else GuestCommandError)(message[:1000])


def _parse(shape: type[_Reply], reply: bytes) -> _Reply:
    try:
        return shape.model_validate_json(reply)
    except ValidationError:
        raise DesktopError(f"the desktop sent a malformed reply: {reply[:80]!r}") from None


def check_port(port: int) -> None:
    if not 0 < port < 2**16:
        raise GuestCommandError(f"{port} is not a port")


def plain_command(command: str | Sequence[str]) -> str | list[str]:
    return command if isinstance(command, str) else list(command)


def _json(**fields: object) -> tuple[str, bytes]:
    return "application/json", json.dumps(fields).encode()


def _upload_form(path: str, content: bytes) -> tuple[str, bytes]:
    boundary = secrets.token_hex(16)
    field = f"--{boundary}\r\nContent-Disposition: form-data; name="
    head = f'{field}"file_path"\r\n\r\n{path}\r\n{field}"file_data"; filename="file"\r\n\r\n'
    body = b"".join([head.encode(errors="replace"), content, f"\r\n--{boundary}--\r\n".encode()])
    return f"multipart/form-data; boundary={boundary}", body
