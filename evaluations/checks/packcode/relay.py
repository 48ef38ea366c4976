"""A checker's only way out: to the session's guest server, and to Chrome's and VLC's ports."""

import hashlib
import json
import re
import select
import shutil
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from threading import BoundedSemaphore, Event, Lock, Thread
from urllib.parse import parse_qs

from pydantic import BaseModel, Field, ValidationError

from evaluations.checks.getters import text_mode
from evaluations.checks.packcode.environment import PATH
from evaluations.checks.packcode.inside import programs
from evaluations.checks.packcode.inside.desktop import SERVER_PORT
from evaluations.checks.recording import NotKeptError, Probe
from evaluations.packs.fields import GuestCommand
from evaluations.text import megabytes
from vmcontrol.errors import DesktopError, GuestCommandError
from vmcontrol.interfaces import CommandResult, GuestReply

MAX_CONNECTIONS = 16
MAX_REQUEST_BYTES = 16 * 2**20
_POLL_MILLISECONDS = 100
# What the agent left in a file's place. That is bad work, and no fault of the check.
_UNREADABLE = re.compile("not a regular file|Is a directory|Permission denied|Too many levels")
# Routes that a working desktop always answers. A getter turns their failure into a score of 0.
_ALWAYS_ANSWERED = ("/accessibility", "/desktop_path", "/screen_size", "/screenshot", "/wallpaper")


@dataclass
class Traffic:
    """What came of one metric's requests, which its score alone would not tell."""

    command: CommandResult | GuestCommandError | None = None
    """Of the first."""
    faults: list[str] = field(default_factory=list)
    fatal: Exception | None = None
    doubt: str = ""
    """Why a score below 1 cannot be believed."""
    host_programs: set[str] = field(default_factory=set)
    """Those that the desktop could not run for it."""


class _Program(BaseModel):
    command: list[str] = Field(min_length=1)
    files: dict[str, str]
    """The SHA-256 of each argument that is a file."""


class Relay:
    def __init__(self, listeners: Sequence[socket.socket], probe: Probe, read_only: bool) -> None:
        self.traffic = Traffic()
        self._probe = probe
        self._read_only = read_only
        self._fetched: dict[str, str] = {}  # Paths on the desktop, by their files' SHA-256.
        self._closed = Event()
        self._room = BoundedSemaphore(MAX_CONNECTIONS)
        # One call at a time, so that a checker cannot make us hold many large files.
        self._turn = Lock()
        own = [listener.dup() for listener in listeners]
        Thread(target=self._accept, args=(own,), name="relay", daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _accept(self, listeners: list[socket.socket]) -> None:
        poller = select.poll()
        by_number = {listener.fileno(): listener for listener in listeners}
        for listener in listeners:
            listener.setblocking(False)
            poller.register(listener, select.POLLIN)
        while not self._closed.is_set():
            if not self._room.acquire(timeout=_POLL_MILLISECONDS / 1000):
                continue
            try:
                ready, _ = poller.poll(_POLL_MILLISECONDS)[0]
                connection, _ = by_number[ready].accept()
            except (IndexError, OSError):
                self._room.release()
            else:
                Thread(target=self._serve, args=(connection,), name="relay", daemon=True).start()
        for listener in listeners:
            listener.close()

    def _serve(self, connection: socket.socket) -> None:
        traffic = self.traffic
        try:
            with connection:
                try:
                    port = connection.getsockname()[1]
                    if port == SERVER_PORT:
                        _Handler(connection, lambda *request: self._answer(traffic, *request))
                    else:
                        with self._probe.connect(port) as stream:
                            self._splice(connection, stream)
                except (DesktopError, NotKeptError) as error:
                    traffic.fatal = error
                except (OSError, GuestCommandError):
                    pass  # The checker sees a closed connection, as it would without a relay.
        finally:
            self._room.release()

    def _splice(self, one: socket.socket, other: socket.socket) -> None:
        def pump(source: socket.socket, target: socket.socket) -> None:
            with suppress(OSError):
                while data := source.recv(2**16):
                    target.sendall(data)
            for end in (source, target):
                with suppress(OSError):
                    end.shutdown(socket.SHUT_RDWR)

        other.settimeout(None)
        back = Thread(target=pump, args=(other, one), name="relay", daemon=True)
        back.start()
        pump(one, other)
        back.join()

    def _answer(
        self, traffic: Traffic, method: str, route: str, body: bytes, content_type: str
    ) -> GuestReply:
        with self._turn:
            if self._closed.is_set():
                return _failure(503, "the check is over")
            try:
                if (method, route) == ("POST", "/execute"):
                    return self._execute(traffic, body)
                if (method, route) == ("POST", "/file"):
                    return self._file(body)
                if (method, route) == ("POST", programs.ROUTE):
                    return self._program(traffic, body)
                return self._forward(traffic, method, route, body, content_type)
            except GuestCommandError as error:
                traffic.faults.append(str(error))
                return _failure(500, str(error))
            # A lost desktop or a full disk, which the checker would take for a missing file.
            except Exception as error:  # noqa: BLE001 (raised again by the judge)
                traffic.fatal = error
                return _failure(503, "the check cannot go on")

    def _execute(self, traffic: Traffic, body: bytes) -> GuestReply:
        try:
            wanted = GuestCommand.model_validate_json(body)
        except ValidationError:
            return _failure(400, "a command is needed")
        try:
            result = self._probe.run(wanted.command, shell=wanted.shell)
        except GuestCommandError as error:
            traffic.command = traffic.command or error
            return _failure(500, str(error))
        traffic.command = traffic.command or result
        output, complaint = text_mode(result.stdout), text_mode(result.stderr)
        return _json(
            200, status="success", output=output, error=complaint, returncode=result.returncode
        )

    def _file(self, body: bytes) -> GuestReply:
        try:
            (path,) = parse_qs(body.decode(), max_num_fields=10)["file_path"]
        except (KeyError, ValueError):
            return _failure(400, "file_path is needed")
        try:
            content = self._probe.get_file(path)
        except GuestCommandError as error:
            if not _UNREADABLE.search(str(error)):
                raise
            return _failure(500, str(error))
        if content is None:
            return _failure(404, "File not found")
        if "$" not in path:  # A command would not expand it.
            self._fetched[hashlib.sha256(content).hexdigest()] = path
        return GuestReply(200, "application/octet-stream", content)

    def _program(self, traffic: Traffic, body: bytes) -> GuestReply:
        """Run it on the desktop, on the files that were fetched. Refusing leaves it to the host."""
        try:
            wanted = _Program.model_validate_json(body)
        except ValidationError:
            return _failure(400, "a command is needed")
        name = wanted.command[0]
        paths = {word: self._fetched.get(digest, "") for word, digest in wanted.files.items()}
        try:
            if paths and all(paths.values()):
                result = self._probe.run([paths.get(word, word) for word in wanted.command])
                output = result.stdout
                for copy, original in paths.items():
                    output = output.replace(original, copy)
                return _json(200, output=output, error=result.stderr, returncode=result.returncode)
        except NotKeptError:
            pass  # The earlier check ran the host's, or asked something else.
        except GuestCommandError as error:
            if not str(error).startswith("no such program"):
                raise
        if not shutil.which(name, path=PATH):
            raise GuestCommandError(f"it runs {name}, which is not installed on the host")
        traffic.host_programs.add(name)
        return _failure(404, "the host is to run it")

    def _forward(
        self, traffic: Traffic, method: str, route: str, body: bytes, content_type: str
    ) -> GuestReply:
        if self._read_only and route.startswith("/setup/"):
            raise GuestCommandError(f"a milestone only reads the desktop, and may not use {route}")
        reply = self._probe.request(method, route, body, content_type)
        if route == "/accessibility" and b' truncated=\\"' in reply.body.partition(b">")[0]:
            traffic.doubt = "reading the accessibility tree took too long, and it was cut short"
        if reply.status != 200 and route in _ALWAYS_ANSWERED:
            cause = reply.body[:300].decode(errors="replace")
            traffic.faults.append(f"the desktop did not answer {route}: {cause}")
        return reply


class _Handler(BaseHTTPRequestHandler):
    """Serves one request on a connection."""

    def __init__(
        self, connection: socket.socket, answer: Callable[[str, str, bytes, str], GuestReply]
    ) -> None:
        self._answer = answer
        super().__init__(connection, ("checker", 0), None)  # type: ignore[arg-type]

    def do_GET(self) -> None:
        length = self.headers.get("Content-Length", "0")
        if length.isdecimal() and len(length) < 12 and int(length) <= MAX_REQUEST_BYTES:
            body, content_type = self.rfile.read(int(length)), self.headers.get("Content-Type", "")
            reply = self._answer(self.command, self.path.partition("?")[0], body, content_type)
        else:
            reply = _failure(413, f"a request holds at most {megabytes(MAX_REQUEST_BYTES)}")
        self.send_response(reply.status)
        self.send_header("Content-Type", reply.content_type)
        self.send_header("Content-Length", str(len(reply.body)))
        self.end_headers()
        self.wfile.write(reply.body)

    def do_POST(self) -> None:
        self.do_GET()

    def log_message(self, format: str, *args: object) -> None:  # noqa: A002
        pass


def _json(code: int, **fields: object) -> GuestReply:
    return GuestReply(code, "application/json", json.dumps(fields).encode())


def _failure(code: int, message: str) -> GuestReply:
    return _json(code, status="error", message=message)
