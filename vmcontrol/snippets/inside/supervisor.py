"""The process that runs a snippet as its child, relays for it, and kills it if the host hangs up.

The child sends a line of JSON for each action, and blocks until a byte comes back. The last line,
which is ours, says how it ended.
"""

import json
import os
import select
import signal
import socket
import threading
from contextlib import suppress

from .execution import execute

MAX_OUTPUT_CHARACTERS = 2000
CUT = "\n...\n"
_KEPT_BYTES = 990
"""Of the output's start, and as much of its end."""
_PATIENCE_SECONDS = 60
_STOP_SECONDS = 5
_AT_ONCE = 2**16


def start(source: str) -> int:
    """Give the port on which it waits for the host."""
    stop()
    stopper = socket.socket(socket.AF_UNIX)
    stopper.bind(_address())
    stopper.listen()
    listener = socket.create_server(("127.0.0.1", 0))
    if os.fork():
        return int(listener.getsockname()[1])
    os.setsid()
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):  # The server waits for the end of our output.
        os.dup2(nowhere, stream)
    host = _await_host(listener, stopper)
    ours, theirs = socket.socketpair()
    output, printed = os.pipe()
    if child := os.fork():
        theirs.close()
        os.close(printed)
        try:
            _Watch(child, host, ours, output, stopper).run()
        finally:
            os._exit(0)
    os.setpgid(0, 0)
    for each in (host, ours, stopper):
        each.close()
    os.dup2(printed, 1)
    os.dup2(printed, 2)
    # Python's own way out, which flushes the files that the snippet has left open.
    raise SystemExit(execute(source, theirs))


def stop() -> None:
    """End this display's snippet, if one runs."""
    with socket.socket(socket.AF_UNIX) as caller, suppress(OSError):
        caller.settimeout(_STOP_SECONDS)
        caller.connect(_address())
        caller.recv(1)


def _address() -> str:
    return f"\0snippet-{os.environ.get('DISPLAY', '')}"


def _await_host(listener: socket.socket, stopper: socket.socket) -> socket.socket:
    """Nothing runs until the host says so."""
    with listener, suppress(OSError):
        if select.select([listener, stopper], [], [], _PATIENCE_SECONDS)[0] == [listener]:
            host = listener.accept()[0]
            host.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if select.select([host, stopper], [], [])[0] == [host] and host.recv(1):
                return host
    os._exit(0)


class _Watch:
    def __init__(
        self,
        child: int,
        host: socket.socket,
        link: socket.socket,
        output: int,
        stopper: socket.socket,
    ) -> None:
        self._child, self._host, self._link = child, host, link
        self._output, self._stopper = output, stopper
        self._printed = b""
        self._status: int | None = None
        self._ended, self._announce = os.pipe()

    def run(self) -> None:
        with suppress(OSError):  # The child does so too, and either may come first.
            os.setpgid(self._child, self._child)
        waiter = threading.Thread(target=self._await_child, daemon=True)
        waiter.start()
        with suppress(OSError):
            self._relay()
        if self._status is None:
            with suppress(OSError):
                os.killpg(self._child, signal.SIGKILL)
            with suppress(OSError):
                os.kill(self._child, signal.SIGKILL)
            waiter.join(_STOP_SECONDS)
        self._stopper.close()
        with self._host, suppress(OSError):
            end = {"status": self._status or 0, "output": self._printed.decode(errors="replace")}
            self._host.sendall(json.dumps(end).encode() + b"\n")
        # A program that it has started would die of a broken pipe when it next prints.
        while os.read(self._output, _AT_ONCE):
            pass

    def _await_child(self) -> None:
        self._status = os.waitstatus_to_exitcode(os.waitpid(self._child, 0)[1])
        os.write(self._announce, b".")

    def _relay(self) -> None:
        """Until the child ends, or must be killed."""
        host, link, stopper = self._host.fileno(), self._link.fileno(), self._stopper.fileno()
        watched = [host, link, stopper, self._output, self._ended]
        while stopper not in (ready := select.select(watched, [], [])[0]):
            if self._ended in ready:
                if select.select([self._output], [], [], 0)[0]:
                    self._keep(os.read(self._output, _AT_ONCE))
                return
            for source in ready:
                data = os.read(source, _AT_ONCE)
                if not data and source == host:
                    return
                if not data:
                    watched.remove(source)
                elif source == self._output:
                    self._keep(data)
                else:
                    (self._link if source == host else self._host).sendall(data)

    def _keep(self, data: bytes) -> None:
        self._printed += data
        if len(self._printed) > MAX_OUTPUT_CHARACTERS:
            self._printed = (
                self._printed[:_KEPT_BYTES] + CUT.encode() + self._printed[-_KEPT_BYTES:]
            )
