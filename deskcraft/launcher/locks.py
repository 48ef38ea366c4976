"""File locks, which the kernel frees however a process ends."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from deskcraft import paths
from vmcontrol.files import try_lock


def path_of(name: str) -> Path:
    return paths.home() / "run" / f"{name}.lock"


@contextmanager
def lock(name: str, *, shared: bool = False, wait: bool = True) -> Iterator[bool]:
    """Gives whether the lock was taken, which is always so with `wait`."""
    with path_of(name).open("a") as file:
        mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        if wait:
            fcntl.flock(file, mode)
        yield wait or try_lock(file.fileno(), mode)


def is_held(name: str) -> bool:
    with lock(name, wait=False) as free:
        return not free


@contextmanager
def lock_soon(name: str) -> Iterator[bool]:
    """Gives whether it was taken. It outwaits `is_held`, which takes a lock for a moment."""
    with path_of(name).open("a") as file:
        yield _take_soon(file.fileno())


def hold_for_life(name: str) -> bool:
    """Take a lock that lasts through `exec`. False if another process has it."""
    descriptor = os.open(path_of(name), os.O_WRONLY | os.O_CREAT, 0o666)
    os.set_inheritable(descriptor, True)
    if not (taken := _take_soon(descriptor)):
        os.close(descriptor)
    return taken


def _take_soon(descriptor: int) -> bool:
    for _ in range(20):
        if try_lock(descriptor):
            return True
        time.sleep(0.05)
    return False
