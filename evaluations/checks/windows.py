"""Starting a program, and waiting until the next step can use it."""

import re
import time
from threading import Event

from evaluations.checks.called_programs import calls_of
from evaluations.packs.steps import Launch
from vmcontrol.errors import GuestCommandError
from vmcontrol.interfaces import Desktop, Guest

WINDOW_SECONDS = 180.0
WINDOWLESS_SECONDS = 3.0
"""A program that leaves the desktop at rest this long, as a server does, has no window to give."""

_FIRST_PROGRAM = re.compile(r"\s*(?:(?!PATH=)\w+=[\w./:,-]*\s+)*([\w./+-]+)(?:\s|$)")


def launch_and_wait(desktop: Desktop, guest: Guest, step: Launch, cancel: Event) -> str | None:
    """Gives a warning if the program never came to rest."""
    if step.shell and isinstance(step.command, str):
        _require_program(guest, step.command)
    if [call[0] for call in calls_of(step)] == ["socat"]:
        # Every browser task starts it. It has no window, and what uses its port waits for that.
        guest.launch(step.command, shell=step.shell)
        return None
    before = _windows(guest)
    guest.launch(step.command, shell=step.shell)
    started = last_busy = time.monotonic()
    earlier = None
    # Looking costs the time that a slow program needs, so it is done less and less often.
    while not cancel.wait(min(0.05 + (time.monotonic() - started) / 20, 0.5)):
        appeared = _windows(guest) - before
        seen = desktop.observe(cancel)
        now = time.monotonic()
        if not seen.settled:
            last_busy = now
        # A splash screen or a progress bar is a window too, but its program is still at work.
        ready = appeared and seen.settled and seen.webp == earlier
        if ready or now - last_busy > WINDOWLESS_SECONDS:
            break
        if now - started > WINDOW_SECONDS:
            return f"the desktop was still busy after {WINDOW_SECONDS:g} s"
        earlier = seen.webp
    return None


def _require_program(guest: Guest, line: str) -> None:
    """The shell starts whether or not the program that it is to run exists."""
    if match := _FIRST_PROGRAM.match(line):
        lookup = ["/bin/sh", "-c", 'command -v "$0"', match[1]]
        if guest.run(lookup).returncode:
            raise GuestCommandError(f"no such program: {match[1]}")


def _windows(guest: Guest) -> set[str]:
    """Each window's id and title: a program that already runs may only open a tab."""
    try:
        return set(guest.run(["wmctrl", "-l"], timeout=10).stdout.splitlines())
    except GuestCommandError:
        return set()
