"""Seeing which sleeping programs mean to wake soon.

A thread sleeps in a system call until its next timer, and /proc shows that call's arguments.
"""

import math
import os
import struct
import time
from collections.abc import Callable

_LONGEST_SECONDS = 1.0
# Our own looks set the screen's timers, and the panel polls for a compositor.
_NEVER_DRAW = (b"Xtigervnc", b"tint2")
_FUTEX_WAIT, _FUTEX_WAIT_UNTIL, _FUTEX_KIND, _FUTEX_WALL_CLOCK = 0, 9, 0x7F, 0x100
_ABSOLUTE = 1

Reader = Callable[[str, list[int]], float]
"""From a process and the arguments of its call, to seconds."""


def pending(pids: list[str]) -> dict[str, float]:
    """For each program that may wake within a second, the most that it will sleep.

    One of the user's that we may not look into could wake at any moment.
    """
    found = {}
    for pid in pids:
        try:
            name = read(f"/proc/{pid}/comm").rstrip()
            seconds = math.inf if name in _NEVER_DRAW else _shortest_sleep(pid)
        except OSError:  # It ended meanwhile.
            continue
        if seconds <= _LONGEST_SECONDS:
            found[f"{pid} {name.decode(errors='replace')}"] = seconds
    return found


def read(path: str) -> bytes:
    # This runs for every thread, many times a step: bare descriptors are three times as fast.
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return os.read(descriptor, 1024)
    finally:
        os.close(descriptor)


def _shortest_sleep(pid: str) -> float:
    try:
        threads = os.listdir(f"/proc/{pid}/task")  # noqa: PTH208
        return min((_sleep(pid, thread) for thread in threads), default=math.inf)
    except PermissionError:
        status = read(f"/proc/{pid}/status")
        is_users = f"Uid:\t{os.getuid()}\t".encode() in status
        return 0 if is_users and b"(zombie)" not in status else math.inf


def _sleep(pid: str, thread: str) -> float:
    try:
        call, *arguments = read(f"/proc/{pid}/task/{thread}/syscall").split()
        if call == b"running" or not _READERS:
            return 0
        reader = _READERS.get(int(call))
        return max(0, reader(pid, [int(each, 16) for each in arguments])) if reader else math.inf
    except PermissionError:
        raise
    except (OSError, OverflowError, ValueError, struct.error):
        return math.inf


def _milliseconds(position: int) -> Reader:
    def reader(pid: str, arguments: list[int]) -> float:
        timeout = arguments[position]
        return math.inf if timeout & 0x8000_0000 else (timeout & 0xFFFF_FFFF) / 1000

    return reader


def _structure(position: int, parts_in_a_second: float = 1e9) -> Reader:
    def reader(pid: str, arguments: list[int]) -> float:
        if not arguments[position]:
            return math.inf
        memory = os.open(f"/proc/{pid}/mem", os.O_RDONLY)
        try:
            seconds, parts = struct.unpack("qq", os.pread(memory, 16, arguments[position]))
        finally:
            os.close(memory)
        return float(seconds + parts / parts_in_a_second)

    return reader


def _clock_nanosleep(pid: str, arguments: list[int]) -> float:
    clock, flags = arguments[:2]
    return _structure(2)(pid, arguments) - (time.clock_gettime(clock) if flags & _ABSOLUTE else 0)


def _futex(pid: str, arguments: list[int]) -> float:
    kind = arguments[1] & _FUTEX_KIND
    if kind not in (_FUTEX_WAIT, _FUTEX_WAIT_UNTIL):
        return math.inf
    now = time.time() if arguments[1] & _FUTEX_WALL_CLOCK else time.monotonic()
    return _structure(3)(pid, arguments) - (now if kind == _FUTEX_WAIT_UNTIL else 0)


# Each call's number on x86_64 and on aarch64.
_CALLS: dict[str, tuple[int, int | None, Reader]] = {
    "poll": (7, None, _milliseconds(2)),
    "ppoll": (271, 73, _structure(2)),
    "select": (23, None, _structure(4, 1e6)),
    "pselect6": (270, 72, _structure(4)),
    "epoll_wait": (232, None, _milliseconds(3)),
    "epoll_pwait": (281, 22, _milliseconds(3)),
    "epoll_pwait2": (441, 441, _structure(3)),
    "nanosleep": (35, 101, _structure(0)),
    "clock_nanosleep": (230, 115, _clock_nanosleep),
    "futex": (202, 98, _futex),
}
_READERS: dict[int, Reader] = {
    "x86_64": {number: reader for number, _, reader in _CALLS.values()},
    "aarch64": {number: reader for _, number, reader in _CALLS.values() if number},
}.get(os.uname().machine, {})
