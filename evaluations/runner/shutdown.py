"""Word from a worker that is stopping to the processes in which its sessions run."""

import ctypes
import mmap
import time

from evaluations.protocol.state import State

GRACE_SECONDS = 25
"""For a model call, an action or a desktop's start to finish by itself."""

_asked_at = ctypes.c_double()


def share() -> None:
    """Before a worker forks. Not on import, since several workers may be forks of one process."""
    global _asked_at
    _asked_at = ctypes.c_double.from_buffer(mmap.mmap(-1, ctypes.sizeof(ctypes.c_double)))


def ask() -> None:
    _asked_at.value = _asked_at.value or time.monotonic()


def is_asked() -> bool:
    return bool(_asked_at.value)


def cuts_short(state: State) -> bool:
    """A check is never cut, since its own steps cannot run twice."""
    if not is_asked() or (state.stage == "checking" and not state.delay):
        return False
    only_waits = bool(state.delay or (state.hold and state.user != "model"))
    return only_waits or time.monotonic() - _asked_at.value > GRACE_SECONDS
