"""One sandboxed Python process that runs a pack's checkers, held to its limits."""

import functools
import json
import os
import select
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event

import psutil

from evaluations.checks.display import shorten
from evaluations.checks.packcode.environment import PATH, PYTHON, CheckerSetupError, PackCode
from evaluations.checks.packcode.inside import desktop, programs
from evaluations.text import megabytes
from vmcontrol.backends.sandbox import bubblewrap

_INSIDE = Path(__file__).with_name("inside")
_ROOT = "/opt/checks"
_START_SECONDS = 60
_WATCH_SECONDS = 0.2
_MAX_REPLY_BYTES = 2**20
_MAX_LOG_BYTES = 4000
_PROGRAM = f"""#!{PYTHON} -IS
import sys
sys.path.append("{_ROOT}/main")
from _deskcraft.programs import main
main("{desktop.ADDRESS}", {desktop.SERVER_PORT})
"""
_ENVIRONMENT = {
    "HOME": "/tmp",
    "LANG": "C.UTF-8",
    "PATH": PATH,
    "NUMBA_CACHE_DIR": "/tmp/numba",
    # Each of their threads would take its share of the memory and process limits.
    "NUMBA_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


@dataclass(frozen=True)
class Limits:
    seconds: float = 180
    """For each metric with its getters."""
    memory_bytes: int = 2 * 2**30
    disk_bytes: int = 2**30
    processes: int = 128
    """Threads count too."""


class CheckerStoppedError(Exception):
    """The process has ended, or must be ended. The message says why."""


class Sandbox:
    """`listeners` lie on the sandbox's own loopback: whoever serves them is its only way out."""

    def __init__(self, code: PackCode, limits: Limits) -> None:
        self._limits = limits
        self._log = b""
        self._channel, theirs = socket.socketpair()
        self.listeners: list[socket.socket] = []
        with theirs:
            try:
                self._process = _spawn(code, limits, theirs.fileno())
            except OSError as error:
                self._channel.close()
                raise CheckerSetupError(f"The checkers' sandbox cannot start: {error}") from None
        assert self._process.stdout
        self._output = self._process.stdout.fileno()
        os.set_blocking(self._output, False)
        try:
            self._take_listeners()
        except BaseException:
            self.close()
            raise

    def ask(self, request: object, cancel: Event) -> bytes:
        """Send one line of JSON, and give the line that answers it."""
        unsent = memoryview(json.dumps(request).encode() + b"\n")
        reply = b""
        deadline = time.monotonic() + self._limits.seconds
        next_look = time.monotonic() + _WATCH_SECONDS
        poller = select.poll()
        poller.register(self._output, select.POLLIN)
        while not reply.endswith(b"\n"):
            poller.register(self._channel, select.POLLIN | (select.POLLOUT if unsent else 0))
            poller.poll(_WATCH_SECONDS * 1000)
            if not self._read_output():
                with suppress(KeyError):
                    poller.unregister(self._output)
            try:
                with suppress(BlockingIOError):
                    unsent = unsent[self._channel.send(unsent) :] if unsent else unsent
                with suppress(BlockingIOError):
                    reply += self._receive()
            except OSError:
                self._read_output()
                raise CheckerStoppedError("the checker's process ended without a score") from None
            if len(reply) > _MAX_REPLY_BYTES:
                raise CheckerStoppedError("the checker's answer is too long")
            if time.monotonic() >= next_look:
                self._enforce_limits(deadline, cancel)
                next_look = time.monotonic() + _WATCH_SECONDS
        self._read_output()
        return reply

    def take_log(self) -> str:
        """The end of what was printed since the last call."""
        log, self._log = self._log, b""
        text = log[-_MAX_LOG_BYTES:].decode(errors="replace").strip()
        printable = "".join(each if each.isprintable() or each in "\n\t" else "�" for each in text)
        return ("…" if len(log) > _MAX_LOG_BYTES else "") + printable

    def close(self) -> None:
        # The first process of the sandbox's namespace is among them, and takes the rest with it.
        for process in self._descendants():
            with suppress(psutil.Error):
                process.kill()
        self._process.kill()
        self._process.wait()
        assert self._process.stdout
        self._process.stdout.close()
        for each in (self._channel, *self.listeners):
            each.close()

    def _take_listeners(self) -> None:
        """They come before any of the pack's code is loaded."""
        self._channel.settimeout(_START_SECONDS)
        with suppress(OSError):
            _, descriptors, _, _ = socket.recv_fds(self._channel, 1, 8, socket.MSG_CMSG_CLOEXEC)
            self.listeners = [socket.socket(fileno=each) for each in descriptors]
        self._channel.setblocking(False)
        if not self.listeners:
            self._read_output()
            cause = shorten(self.take_log(), 1000) or "it gave no reason"
            raise CheckerSetupError(f"The checkers' sandbox did not start: {cause}")

    def _receive(self) -> bytes:
        if more := self._channel.recv(2**16):
            return more
        raise ConnectionResetError

    def _read_output(self) -> bool:
        """False once nothing more can come."""
        try:
            more = os.read(self._output, 2**20)
        except BlockingIOError:
            return True
        self._log = (self._log + more)[-_MAX_LOG_BYTES - 1 :]
        return bool(more)

    def _enforce_limits(self, deadline: float, cancel: Event) -> None:
        limits = self._limits
        if cancel.is_set():
            raise CheckerStoppedError("the checker was cut short")
        if time.monotonic() > deadline:
            raise CheckerStoppedError(f"the checker took more than {limits.seconds:g} s")
        # The kernel limits each process; this limits their sum.
        used = 0
        for process in self._descendants():
            with suppress(psutil.Error):
                used += process.memory_info().rss
        if used > limits.memory_bytes:
            limit = megabytes(limits.memory_bytes)
            raise CheckerStoppedError(f"the checker used more than {limit} of memory")

    def _descendants(self) -> list[psutil.Process]:
        try:
            return psutil.Process(self._process.pid).children(recursive=True)
        except psutil.Error:
            return []


def try_sandbox(code: PackCode) -> None:
    """Raises `CheckerSetupError` if none can start here."""
    Sandbox(code, Limits()).close()


def _spawn(code: PackCode, limits: Limits, channel: int) -> "subprocess.Popen[bytes]":
    account = bubblewrap.account()
    sources = [str(folder) for folder in code.folders]
    launcher: list[str] = []
    if account and sources:
        launcher, sources = _as_nobody(sources, account["user"])
        account = {}
    arguments = [*bubblewrap.isolation_arguments(code.hidden), *_confinement(limits)]
    folders = [f"{_ROOT}/{number}" for number in range(len(sources))]
    for source, folder in zip(sources, folders, strict=True):
        arguments += ["--ro-bind", source, folder]
    settings = {"channel": channel, "folders": folders, **vars(limits)}
    with ExitStack() as stack:
        descriptors = [channel]
        for path, content in _files(code):
            descriptors.append(descriptor := os.memfd_create("checks"))
            stack.callback(os.close, descriptor)
            os.pwrite(descriptor, content, 0)
            mode = "0755" if path.startswith(programs.FOLDER) else "0644"
            arguments += ["--perms", mode, "--file", str(descriptor), path]
        if code.checkers.package:
            arguments += ["--setenv", "PATH", f"{programs.FOLDER}:{PATH}"]
        arguments += ["--remount-ro", "/", PYTHON, "-ISBu", f"{_ROOT}/main", json.dumps(settings)]
        return subprocess.Popen(
            [*launcher, "bwrap", *arguments],
            bufsize=0,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            pass_fds=descriptors,
            env=_ENVIRONMENT,
            cwd="/",
            umask=0o022,
            **account,
        )


def _as_nobody(sources: list[str], account: int) -> tuple[list[str], list[str]]:
    """A command that gives up root, and where that account, shut out of our home, finds these."""
    reachable = [f"/mnt/{number}" for number in range(len(sources))]
    command = ["bwrap", "--die-with-parent", "--dev-bind", "/", "/", "--tmpfs", "/mnt"]
    for source, target in zip(sources, reachable, strict=True):
        command += ["--ro-bind", source, target]
    command += ["setpriv", f"--reuid={account}", f"--regid={account}", "--clear-groups"]
    return [*command, "--inh-caps=-all"], reachable


def _confinement(limits: Limits) -> list[str]:
    known = _options()
    arguments = ["--die-with-parent"]
    # In a namespace of its own making, it could mount memory without limit.
    arguments += ["--disable-userns"] if b"--disable-userns" in known else []
    for folder, size in (("/tmp", limits.disk_bytes), ("/dev/shm", limits.disk_bytes // 16)):
        arguments += [*(["--size", str(size)] if b"--size" in known else []), "--tmpfs", folder]
    return [*arguments, "--remount-ro", "/dev", "--chdir", "/tmp"]


def _files(code: PackCode) -> Iterator[tuple[str, bytes]]:
    """Copied in, as the sandbox may be unable to read this package."""
    for source in _INSIDE.glob("*.py"):
        yield f"{_ROOT}/main/_deskcraft/{source.name}", source.read_bytes()
    yield f"{_ROOT}/main/__main__.py", b"from _deskcraft.serving import main\nmain()\n"
    yield "/etc/hosts", b"127.0.0.1 localhost\n"
    yield "/etc/passwd", b"user:x:1000:1000::/tmp:/bin/sh\n"
    for name in programs.NAMES if code.checkers.package else ():
        yield f"{programs.FOLDER}/{name}", _PROGRAM.encode()
    if code.script is not None:
        yield f"{_ROOT}/main/checks.py", code.script


@functools.cache
def _options() -> bytes:
    return subprocess.run(["bwrap", "--help"], capture_output=True, env=_ENVIRONMENT).stdout
