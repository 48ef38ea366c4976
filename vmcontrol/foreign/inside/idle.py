"""Telling when the machine's programs are at rest."""

import time

from vmcontrol.guest.server import activity

_LOOK_EVERY = 0.012
_LOOKS = 4


def stays_idle(seconds: float, idle_share: float) -> bool:
    """Watch for so long. Between calls, our own start would count as work."""
    started, (before, _) = time.monotonic(), activity.measure()
    time.sleep(seconds)
    resting = _rests_within(_LOOKS)
    used = activity.measure()[0] - before
    return resting and used <= idle_share * (time.monotonic() - started)


def follow(seconds: float) -> None:
    """Wait until programs have handled the input so far, but no longer than this."""
    deadline = time.monotonic() + seconds
    while not _rests_within(_LOOKS) and time.monotonic() < deadline:
        pass


def _rests_within(looks: int) -> bool:
    """Nothing runs at two looks in a row. One could miss work passing between programs."""
    was_resting = False
    for _ in range(looks):
        resting = not activity.measure()[1]
        if resting and was_resting:
            return True
        was_resting = resting
        time.sleep(_LOOK_EVERY)
    return False
