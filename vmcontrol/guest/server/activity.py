"""How hard the desktop's programs are working."""

import contextlib
import os
import time

from . import timers

_TICK_SECONDS = 1 / os.sysconf("SC_CLK_TCK")
# Positions in /proc/PID/stat, counted from the field after the program's name.
_STATE, _CHILDREN_USER, _CHILDREN_SYSTEM, _THREADS = 0, 13, 14, 17
_WORKING = (b"R", b"D")


def measure() -> tuple[float, int]:
    """CPU seconds used so far, ended processes included, and threads that want a CPU or a disk.

    On a loaded host a starved program uses little CPU, but it still counts in the second number.
    """
    seconds, working = 0.0, 0
    own = str(os.getpid())
    for pid in _pids():
        with contextlib.suppress(OSError, IndexError):  # It ended meanwhile.
            fields = _stat(f"/proc/{pid}/stat")
            ticks = int(fields[_CHILDREN_USER]) + int(fields[_CHILDREN_SYSTEM])
            seconds += ticks * _TICK_SECONDS
            if pid != own:
                seconds += time.clock_gettime(_cpu_clock(int(pid)))
                alone = fields[_THREADS] == b"1"
                working += fields[_STATE] in _WORKING if alone else _working_threads(pid)
    return seconds, working


def pending_timers() -> dict[str, float]:
    own = str(os.getpid())
    return timers.pending([pid for pid in _pids() if pid != own])


def _pids() -> list[str]:
    return list(filter(str.isdigit, os.listdir("/proc")))  # noqa: PTH208


def _working_threads(pid: str) -> int:
    count = 0
    for thread in os.listdir(f"/proc/{pid}/task"):  # noqa: PTH208
        with contextlib.suppress(OSError, IndexError):
            count += _stat(f"/proc/{pid}/task/{thread}/stat")[_STATE] in _WORKING
    return count


def _cpu_clock(pid: int) -> int:
    """Linux's clock_getcpuclockid: nanoseconds, where /proc counts in hundredths of a second."""
    return (~pid << 3) | 2


def _stat(path: str) -> list[bytes]:
    return timers.read(path).rpartition(b")")[2].split(None, _THREADS + 1)
